/*
 * Cables between real cards, and what a guest or its host does to one.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "hfi1/driver.h"

#define CARD(n, options) \
    "-device hfi1,id=hfi" #n ",bus=rp" #n options " "

static void probe(Hfi1 *hfi, Machine *machine, unsigned slot)
{
    hfi1_attach(hfi, machine, slot);
    hfi1_probe(hfi);
}

/* Both ends send more than the cable holds before either receives. */
static void check_bulk_traffic(Hfi1 *one, Hfi1 *other)
{
    const Packet *packet = PACKET(.payload_bytes = TEST_MTU);
    Hfi1 *cards[] = { one, other };
    const unsigned count = 2 * (SDMA_RING_SIZE / 2 - 1);

    for (unsigned i = 0; i < count; i++) {
        sdma_send(&cards[i % 2]->sdma[1], packet);
    }
    for (unsigned i = 0; i < count; i++) {
        queue_expect(&cards[i % 2]->verbs, packet);
    }
    hfi1_check_traffic_to(one, other);
    hfi1_check_traffic_to(other, one);
}

static void test_two_cards(const void *options)
{
    Machine *machine = machine_start(CARD(0, ",peer=hfi1%s") CARD(1, ""),
                                     (const char *)options);
    Hfi1 one, other;

    probe(&one, machine, 0);
    probe(&other, machine, 1);
    hfi1_link_up_pair(&one, &other);
    assert_csr(&one, A_DC_DC8051_STS_REMOTE_GUID,
               hfi1_read(&other, A_DC_DC8051_CFG_LOCAL_GUID));
    check_bulk_traffic(&one, &other);
    machine_stop(machine);
}

static void test_self_loop(const void *options)
{
    Machine *machine = machine_start(CARD(0, ",peer=hfi0%s"),
                                     (const char *)options);
    Hfi1 hfi;

    probe(&hfi, machine, 0);
    hfi1_write(&hfi, A_DC_DC8051_CFG_MODE,
               R_DC8051_MODE_DISABLE_SELF_GUID_CHECK_MASK);
    hfi1_link_up(&hfi);
    check_bulk_traffic(&hfi, &hfi);
    machine_stop(machine);
}

/* A second QEMU takes the mock peer's place, twice over. */
static void test_two_qemus(Hfi1 *hfi)
{
    peer_disconnect(hfi->peer);
    for (unsigned life = 0; life < 2; life++) {
        int fd = peer_dial(hfi->peer);
        Machine *machine;
        Hfi1 other;

        g_assert_no_errno(fcntl(fd, F_SETFD, 0));
        machine = machine_start("-chardev socket,id=cable,fd=%d "
                                CARD(0, ",chardev=cable"), fd);
        close(fd);
        probe(&other, machine, 0);
        hfi1_link_up_pair(hfi, &other);
        machine_assert_property(machine, "hfi0", "cable-mode",
                                hfi->peer->transport == PEER_TCP ? "stream" :
                                "shared-memory");
        check_bulk_traffic(hfi, &other);
        machine_stop(machine);
        hfi1_expect_link_down(hfi, HFI1_DOWN_SIGNAL_LOST);
    }
    peer_connect(hfi->peer);
}

static void test_peer_returns(Hfi1 *hfi)
{
    for (unsigned i = 0; i < 10; i++) {
        hfi1_check_traffic(hfi);
        sdma_send(&hfi->sdma[0], PACKET());
        peer_disconnect(hfi->peer);
        hfi1_expect_link_down(hfi, HFI1_DOWN_SIGNAL_LOST);
        machine_assert_property(hfi->machine, "hfi0", "cable-mode",
                                "disconnected");
        peer_connect(hfi->peer);
        hfi1_link_up(hfi);
    }
}

static void test_bus_mastering(Hfi1 *hfi)
{
    const Packet *packet = PACKET();

    slot_set_bus_master(&hfi->slot, false);
    peer_send(hfi->peer, packet);
    sdma_send(&hfi->sdma[0], packet);
    pio_send(&hfi->pio, packet);
    queue_expect_nothing(&hfi->verbs);
    g_assert_cmpuint(sdma_head(&hfi->sdma[0]), ==, 0);

    slot_set_bus_master(&hfi->slot, true);
    queue_expect(&hfi->verbs, packet);
    peer_expect(hfi->peer, packet);
    peer_expect(hfi->peer, packet);
    WAIT_FOR(FIELD_EX64(*hfi->pio.credit, CREDIT, COUNTER) == 1);
}

static void expect_failed_dma(Hfi1 *hfi, const char *source)
{
    g_autofree char *message = g_strdup_printf("hfi0: %s: DMA *failed", source);

    machine_expect_log(hfi->machine, message);
}

static void test_dma_at_own_bar(Hfi1 *hfi)
{
    /* These registers would keep whatever reached them. */
    uint64_t bait = hfi->slot.bar + A_RCV_RSM_MAP_TABLE;
    const Packet *packet = PACKET();

    hfi1_write(hfi, UNIT_CSR(SEND_CTXT_CREDIT_RETURN_ADDR, hfi->pio.index),
               bait);
    pio_send(&hfi->pio, packet);
    expect_failed_dma(hfi, "SEND_CTXT_CREDIT_RETURN_ADDR");
    hfi1_write(hfi, A_SEND_DMA_HEAD_ADDR, bait);
    sdma_send(&hfi->sdma[0], packet);
    expect_failed_dma(hfi, "SEND_DMA_HEAD_ADDR");
    hfi1_write(hfi, A_SEND_DMA_BASE_ADDR, bait);
    machine_expect_log(hfi->machine, "*while the engine is enabled");
    sdma_send(&hfi->sdma[0], packet);
    expect_failed_dma(hfi, "SEND_DMA_BASE_ADDR");
    machine_expect_log(hfi->machine, "hfi0: SDMA engine 0: *cannot be read");
    sdma_expect_halt(&hfi->sdma[0], R_SDMA_ERR_MEM_READ_MASK);

    hfi1_write(hfi, A_RCV_CTXT_CTRL, 0);
    hfi1_write(hfi, A_RCV_HDR_ADDR, bait);
    hfi1_write(hfi, A_RCV_HDR_TAIL_ADDR, bait);
    queue_restart(&hfi->control);
    queue_map_address(&hfi->control, 0, bait, HFI1_RCV_PAGE_BYTES);
    peer_send(hfi->peer, PACKET_SMP(.payload_bytes = HFI1_RCV_PAGE_BYTES));
    expect_failed_dma(hfi, "RCV_ARRAY");
    expect_failed_dma(hfi, "RCV_HDR_ADDR");
    expect_failed_dma(hfi, "RCV_HDR_ADDR");
    expect_failed_dma(hfi, "RCV_HDR_TAIL_ADDR");
    for (unsigned i = 0; i < HFI1_MAP_ENTRIES / sizeof(uint64_t); i++) {
        assert_csr(hfi, ARRAY_CSR(RCV_RSM_MAP_TABLE, i), 0);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_data_func("/cable/two-cards/shared-memory", "", test_two_cards);
    g_test_add_data_func("/cable/two-cards/stream", ",shm=off", test_two_cards);
    g_test_add_data_func("/cable/self-loop/shared-memory", "", test_self_loop);
    g_test_add_data_func("/cable/self-loop/stream", ",shm=off", test_self_loop);
    hfi1_add_test("/cable/two-qemus/unix", test_two_qemus, STAGE_PROBED,
                  .end = STAGE_PROBED);
    hfi1_add_test("/cable/two-qemus/tcp", test_two_qemus, STAGE_PROBED,
                  PEER_TCP, .end = STAGE_PROBED);
    hfi1_add_test("/cable/peer-returns/shared-memory", test_peer_returns,
                  .transport = PEER_SHARED_BELL);
    hfi1_add_test("/cable/peer-returns/stream", test_peer_returns,
                  .transport = PEER_STREAM);
    hfi1_add_test("/cable/bus-mastering", test_bus_mastering);
    hfi1_add_test("/cable/dma-at-own-bar", test_dma_at_own_bar,
                  .end = STAGE_POWERED);
    return g_test_run();
}
