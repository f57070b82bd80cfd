/*
 * The HFI 100's counter registers.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "qemu/timer.h"
#include "hfi1/driver.h"

#define SEND64(index) ARRAY_CSR(SEND_COUNTER_ARRAY64, index)
#define RCV64(index) ARRAY_CSR(RCV_COUNTER_ARRAY64, index)

typedef struct Tally {
    uint64_t packets;
    uint64_t dwords;
    uint64_t flits;
    uint64_t fecn;
    uint64_t becn;
    uint64_t multicast;
} Tally;

static void count(Tally *tally, const Packet *packet)
{
    tally->packets++;
    tally->dwords += packet_wire_bytes(packet) / sizeof(uint32_t);
    tally->flits += DIV_ROUND_UP(packet_wire_bytes(packet), PACKET_FLIT_BYTES);
    tally->fecn += packet->fecn;
    tally->becn += packet->becn;
    tally->multicast += packet->dlid == MULTICAST_LID;
}

static void assert_sent(Hfi1 *hfi, const Tally *total, const Tally *vls)
{
    assert_csr(hfi, A_DCC_PRF_PORT_XMIT_PKTS_CNT, total->packets);
    assert_csr(hfi, A_DCC_PRF_PORT_XMIT_DATA_CNT, total->flits);
    assert_csr(hfi, A_DCC_PRF_PORT_XMIT_MULTICAST_CNT, total->multicast);
    assert_csr(hfi, SEND64(HFI1_SEND_DATA_PKT_CNT), total->packets);
    assert_csr(hfi, SEND64(HFI1_SEND_DWORD_CNT), total->dwords);
    for (unsigned vl = 0; vl < HFI1_COUNTED_VLS; vl++) {
        assert_csr(hfi, SEND64(HFI1_SEND_DATA_VL0_CNT + vl), vls[vl].flits);
        assert_csr(hfi, SEND64(HFI1_SEND_DATA_PKT_VL0_CNT + vl),
                   vls[vl].packets);
    }
}

static void assert_received(Hfi1 *hfi, const Tally *total, const Tally *vls)
{
    assert_csr(hfi, A_DCC_PRF_PORT_RCV_PKTS_CNT, total->packets);
    assert_csr(hfi, A_DCC_PRF_PORT_RCV_DATA_CNT, total->flits);
    assert_csr(hfi, A_DCC_PRF_PORT_RCV_MULTICAST_PKT_CNT, total->multicast);
    assert_csr(hfi, A_DCC_PRF_PORT_RCV_FECN_CNT, total->fecn);
    assert_csr(hfi, A_DCC_PRF_PORT_RCV_BECN_CNT, total->becn);
    assert_csr(hfi, RCV64(HFI1_RCV_DATA_PKT_CNT), total->packets);
    assert_csr(hfi, RCV64(HFI1_RCV_DWORD_CNT), total->dwords);
    for (unsigned vl = 0; vl < HFI1_COUNTED_VLS; vl++) {
        const Tally *t = &vls[vl];

        assert_csr(hfi, ARRAY_CSR(DCC_PRF_PORT_VL_RCV_DATA_CNT, vl), t->flits);
        assert_csr(hfi, ARRAY_CSR(DCC_PRF_PORT_VL_RCV_PKTS_CNT, vl),
                   t->packets);
        assert_csr(hfi, ARRAY_CSR(DCC_PRF_PORT_VL_RCV_FECN_CNT, vl), t->fecn);
        assert_csr(hfi, ARRAY_CSR(DCC_PRF_PORT_VL_RCV_BECN_CNT, vl), t->becn);
    }
}

static void test_traffic(Hfi1 *hfi)
{
    /* Indexed by whether the packets were received. */
    Tally total[2] = {}, vls[2][HFI1_COUNTED_VLS] = {};

    hfi1_write(hfi, A_RCV_VL15, hfi->verbs.index);
    hfi1_write(hfi, A_RCV_MULTICAST, hfi->verbs.index);
    for (unsigned i = 0; i < 200; i++) {
        const Packet *packet = PACKET(
            .sc = g_test_rand_int_range(0, 32),
            .dlid = g_test_rand_bit() ? TEST_LID : MULTICAST_LID,
            .fecn = g_test_rand_bit(), .becn = g_test_rand_bit(),
            .payload_bytes = g_test_rand_int_range(0, 64) * sizeof(uint32_t));
        bool received = g_test_rand_bit();

        count(&total[received], packet);
        count(&vls[received][sc_lane(packet->sc)], packet);
        if (received) {
            queue_check_delivery(&hfi->verbs, packet);
            continue;
        }
        if (i % 2) {
            pio_send(&hfi->pio, packet);
        } else {
            sdma_send(&hfi->sdma[0], packet);
        }
        peer_expect(hfi->peer, packet);
    }

    /* One that ever went down would stick at all ones in the driver. */
    peer_offline(hfi->peer, 0);
    hfi1_expect_link_down(hfi, HFI1_DOWN_PEER_ANNOUNCED);
    hfi1_link_up(hfi);
    assert_sent(hfi, &total[false], vls[false]);
    assert_received(hfi, &total[true], vls[true]);
}

static void test_widths(Hfi1 *hfi)
{
    static const struct {
        uint64_t csr;
        unsigned bits;
    } counters[] = {
        { A_DCC_PRF_PORT_XMIT_PKTS_CNT, 64 },
        { A_DCC_PRF_PORT_RCV_PKTS_CNT, 64 },
        { SEND64(HFI1_SEND_DATA_PKT_CNT), 64 },
        { RCV64(HFI1_RCV_DATA_PKT_CNT), 64 },
        { ARRAY_CSR(RCV_COUNTER_ARRAY32, HFI1_RCV_ICRC_ERR_CNT), 32 },
        { A_SEND_DMA_DESC_FETCHED_CNT, 32 },
    };
    const Packet *good = PACKET();
    const Packet *damaged = PACKET(.flags = PACKET_BAD_ICRC,
                                   .payload_bytes = 0);

    for (size_t i = 0; i < ARRAY_SIZE(counters); i++) {
        uint64_t top = MAKE_64BIT_MASK(0, counters[i].bits);

        for (unsigned bits = 32; bits <= 64; bits += 32) {
            uint64_t start = MAKE_64BIT_MASK(0, bits);

            hfi1_write(hfi, counters[i].csr, start);
            assert_csr(hfi, counters[i].csr, start & top);
            sdma_send(&hfi->sdma[0], good);
            peer_expect(hfi->peer, good);
            peer_send(hfi->peer, damaged);
            queue_expect_header(&hfi->verbs, damaged, R_RHF_ICRC_ERR_MASK);
            assert_csr(hfi, counters[i].csr, (start + 1) & top);
        }
    }
}

static void test_wait(Hfi1 *hfi)
{
    enum { VL = 4, CYCLES = 1000000, CYCLE_PS = 1242 };
    const Packet *packet = PACKET(.sc = VL);
    uint64_t waited;

    hfi1_write(hfi, ARRAY_CSR(SEND_CM_CREDIT_VL, VL), 0);
    settle();
    pio_send(&hfi->pio, packet);
    qtest_clock_step(hfi->machine->qts, CYCLES / 1000 * CYCLE_PS);
    assert_csr(hfi, SEND64(HFI1_SEND_WAIT_CNT), CYCLES);
    assert_csr(hfi, SEND64(HFI1_SEND_WAIT_VL0_CNT + VL), CYCLES);
    assert_csr(hfi, SEND64(HFI1_SEND_WAIT_VL0_CNT), 0);

    hfi1_link_activate(hfi);
    peer_expect(hfi->peer, packet);
    waited = hfi1_read(hfi, SEND64(HFI1_SEND_WAIT_CNT));
    qtest_clock_step(hfi->machine->qts, SCALE_MS);
    assert_csr(hfi, SEND64(HFI1_SEND_WAIT_CNT), waited);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    hfi1_add_test("/counters/traffic", test_traffic);
    hfi1_add_test("/counters/widths", test_widths);
    hfi1_add_test("/counters/wait", test_wait);
    return g_test_run();
}
