/*
 * Each kind of fault, as the driver sees it and recovers from it.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "qemu/timer.h"
#include "hfi1/driver.h"

static void expect_both_ends_down(Hfi1 *hfi)
{
    hfi1_expect_link_down(hfi, HFI1_DOWN_SIGNAL_LOST);
    WAIT_FOR(!link_is_up(&hfi->peer->cable.link));
    g_assert_cmphex(hfi->peer->cable.link.lost_reason, ==,
                    LINK_DOWN_UNANNOUNCED);
}

static void test_cable(Hfi1 *hfi)
{
    hfi1_inject(hfi, "link-bounce");
    expect_both_ends_down(hfi);
    hfi1_link_up(hfi);

    hfi1_write(hfi, A_ASIC_QSFP_CLEAR, R_QSFP_PINS_MASK);
    hfi1_inject(hfi, "cable-pull");
    expect_both_ends_down(hfi);
    assert_pin(hfi, PRESENT_N, true);
    assert_field(hfi1_read(hfi, A_ASIC_QSFP_STATUS), QSFP, PRESENT_N, true);
    peer_poll(hfi->peer);
    hfi1_link_poll(hfi, 0);
    hfi1_expect_no_interrupt(hfi, HFI1_IS_8051);
    hfi1_inject(hfi, "cable-plug");
    assert_pin(hfi, PRESENT_N, false);
    hfi1_link_finish(hfi);
}

static void test_drop(Hfi1 *hfi)
{
    hfi1_inject(hfi, "drop count=2");
    pio_check_delivery(&hfi->pio, PACKET_SMP());
    pio_check_delivery(&hfi->pio, PACKET(.qpn = 1));
    pio_send(&hfi->pio, PACKET());
    sdma_send(&hfi->sdma[0], PACKET());
    pio_check_delivery(&hfi->pio, PACKET());
    assert_csr(hfi, ARRAY_CSR(SEND_COUNTER_ARRAY32, HFI1_SEND_DROPPED_PKT_CNT),
               2);
    assert_field(*hfi->pio.credit, CREDIT, COUNTER, hfi->pio.filled);

    hfi1_inject(hfi, "drop mgmt=on opcode=0x%x", UD_SEND_ONLY);
    pio_send(&hfi->pio, PACKET_SMP());
    pio_check_delivery(&hfi->pio, PACKET());
    hfi1_inject(hfi, "drop rate=0");
    pio_check_delivery(&hfi->pio, PACKET_SMP());
}

/* Returns which of 64 packets are lost. */
static uint64_t losses(Hfi1 *hfi, unsigned seed)
{
    Cable *cable = &hfi->peer->cable;
    uint64_t lost = UINT64_MAX;
    PacketHeader header;
    RingPacket packet;

    hfi1_inject(hfi, "drop rate=0.25 seed=%u", seed);
    for (unsigned psn = 0; psn < 64; psn++) {
        pio_send(&hfi->pio, PACKET(.psn = psn));
    }
    settle();
    while (cable_peek(cable, 0, &packet)) {
        packet_parse(&header, &packet);
        lost &= ~BIT_ULL(header.psn);
        cable_pop(cable, 0, &packet);
    }
    return lost;
}

static void test_seed(Hfi1 *hfi)
{
    uint64_t lost = losses(hfi, 7);

    g_assert_true(ctpop64(lost) >= 8 && ctpop64(lost) <= 24);
    g_assert_cmphex(losses(hfi, 8), !=, lost);
    g_assert_cmphex(losses(hfi, 7), ==, lost);
    hfi1_inject(hfi, "clear");
}

static void test_corrupt_and_fecn(Hfi1 *hfi)
{
    Packet spoiled = *PACKET();
    Packet bypass = *PACKET_BYPASS();

    hfi1_inject(hfi, "corrupt count=1");
    pio_send(&hfi->pio, &spoiled);
    spoiled.flags |= PACKET_BAD_ICRC;
    spoiled.bytes[spoiled.length - 1] ^= 1;
    peer_expect(hfi->peer, &spoiled);

    hfi1_inject(hfi, "fecn count=2");
    pio_send(&hfi->pio, &bypass);
    memcpy(bypass.bytes, PACKET_BYPASS(.fecn = true)->bytes,
           bypass.header_bytes);
    peer_expect(hfi->peer, &bypass);
    pio_send(&hfi->pio, PACKET(.payload_bytes = 0));
    peer_expect(hfi->peer, PACKET(.payload_bytes = 0, .fecn = true));
    assert_csr(hfi, A_DCC_PRF_PORT_MARK_FECN_CNT, 2);
}

static void test_delay(Hfi1 *hfi)
{
    const Packet *first = PACKET(), *behind = PACKET(.opcode = UD_SEND_ONLY);

    hfi1_inject(hfi, "delay us=1000000 opcode=0x%x", RC_SEND_ONLY);
    sdma_send(&hfi->sdma[0], first);
    sdma_send(&hfi->sdma[0], behind);
    pio_check_delivery(&hfi->pio, PACKET(.sc = 1, .opcode = UD_SEND_ONLY));
    qtest_clock_step(hfi->machine->qts, 900 * SCALE_MS);
    peer_expect_nothing(hfi->peer);
    qtest_clock_step(hfi->machine->qts, 100 * SCALE_MS);
    peer_expect(hfi->peer, first);
    peer_expect(hfi->peer, behind);
    hfi1_inject(hfi, "clear");
}

static void test_egress_hold(Hfi1 *hfi)
{
    for (unsigned occupancy = false; occupancy <= true; occupancy++) {
        const Packet *packet = PACKET();
        uint64_t credit = *hfi->pio.credit;

        hfi1_inject(hfi, "egress-hold occupancy=%s", occupancy ? "on" : "off");
        pio_send(&hfi->pio, packet);
        sdma_send(&hfi->sdma[occupancy], packet);
        peer_expect_nothing(hfi->peer);
        g_assert_cmphex(*hfi->pio.credit, ==, credit);
        g_assert_cmpuint(sdma_head(&hfi->sdma[occupancy]), ==, 0);
        assert_csr(hfi, ARRAY_CSR(SEND_EGRESS_CTXT_STATUS, hfi->pio.index),
                   occupancy);
        hfi1_inject(hfi, "egress-release");
        peer_expect(hfi->peer, packet);
        peer_expect(hfi->peer, packet);
    }
}

static void expect_freeze(Hfi1 *hfi, unsigned source, uint64_t status_csr)
{
    hfi1_expect_interrupt(hfi, source);
    g_assert_cmphex(hfi1_read(hfi, status_csr), !=, 0);
    assert_csr(hfi, A_CCE_STATUS, R_CCE_STATUS_FROZE_MASK);
    hfi1_unfreeze(hfi);
}

static void test_halts(Hfi1 *hfi)
{
    hfi1_write(hfi, A_SEND_PIO_ERR_MASK, UINT64_MAX);
    hfi1_enable_interrupt(hfi, HFI1_IS_PIO_ERR);
    hfi1_inject(hfi, "freeze");
    expect_freeze(hfi, HFI1_IS_PIO_ERR, A_SEND_PIO_ERR_STATUS);
    hfi1_inject(hfi, "send-halt context=%u", hfi->pio.index);
    pio_expect_halt(&hfi->pio, R_SEND_CTXT_ERR_INCONSISTENT_SOP_MASK);
    hfi1_inject(hfi, "sdma-halt engine=9");
    sdma_expect_halt(&hfi->sdma[9], R_SDMA_ERR_TIMEOUT_MASK);
}

static void test_error_bits(Hfi1 *hfi)
{
    hfi1_enable_interrupt(hfi, HFI1_IS_CCE_ERR);
    hfi1_inject(hfi, "error-bit register=CCE_ERR_STATUS bit=40");
    assert_csr(hfi, A_CCE_ERR_STATUS, BIT_ULL(40));
    hfi1_expect_no_interrupt(hfi, HFI1_IS_CCE_ERR);
    hfi1_write(hfi, A_CCE_ERR_MASK, UINT64_MAX);
    hfi1_expect_interrupt(hfi, HFI1_IS_CCE_ERR);
    assert_csr(hfi, A_CCE_STATUS, 0);

    hfi1_write(hfi, A_SEND_DMA_ERR_MASK, UINT64_MAX);
    hfi1_enable_interrupt(hfi, HFI1_IS_SDMA_ERR);
    hfi1_inject(hfi, "error-bit register=SEND_DMA_ERR_STATUS bit=0");
    expect_freeze(hfi, HFI1_IS_SDMA_ERR, A_SEND_DMA_ERR_STATUS);
    hfi1_inject(hfi, "error-bit register=SEND_DMA_ENG_ERR_STATUS[4] "
                "bit=gen_mismatch");
    sdma_expect_halt(&hfi->sdma[4], R_SDMA_ERR_GEN_MISMATCH_MASK);
    hfi1_inject(hfi, "error-bit register=SEND_CTXT_ERR_STATUS[%u] bit=OVERFLOW",
                hfi->pio.index);
    pio_expect_halt(&hfi->pio, R_SEND_CTXT_ERR_OVERFLOW_MASK);
}

static void test_header_flags(Hfi1 *hfi)
{
    static const struct {
        const char *name;
        uint64_t flag;
    } flags[] = {
        { "kdeth-length", R_RHF_KDETH_LEN_ERR_MASK },
        { "dc-uncorrectable", R_RHF_DC_UNC_ERR_MASK },
        { "dc", R_RHF_DC_ERR_MASK }, { "tid", R_RHF_TID_ERR_MASK },
        { "length", R_RHF_LEN_ERR_MASK }, { "ecc", R_RHF_ECC_ERR_MASK },
        { "icrc", R_RHF_ICRC_ERR_MASK }, { "type", IN_FIELD(RHF, TYPE_ERR, 1) },
    };
    const Packet *packet = PACKET(.payload_bytes = 0);
    ReceiveQueue *control = &hfi->control;

    for (size_t i = 0; i < ARRAY_SIZE(flags); i++) {
        hfi1_inject(hfi, "rhf-error context=1 flag=%s", flags[i].name);
        peer_send(hfi->peer, packet);
        queue_expect_header(&hfi->verbs, packet, flags[i].flag);
    }
    queue_check_delivery(&hfi->verbs, packet);

    /* The tail shows an entry whose number is wrong, and the driver skips. */
    hfi1_inject(hfi, "bad-rhf-seq context=0");
    peer_send(hfi->peer, PACKET_SMP());
    WAIT_FOR(*control->tail == control->entry_dws);
    g_assert_cmpuint(FIELD_EX64(ldq_le_p(control->entries - HFI1_RHF_BYTES +
                                         *control->tail * sizeof(uint32_t)),
                                RHF, SEQUENCE), >, 1);
    control->taken++;
    queue_check_delivery(control, PACKET_SMP());
}

static void test_receive_queue(Hfi1 *hfi)
{
    const uint64_t overflows = UNIT_CSR(RCV_HDR_OVFL_CNT, hfi->verbs.index);
    const Packet *packet = PACKET();

    hfi1_inject(hfi, "rx-stall context=1");
    peer_send(hfi->peer, packet);
    queue_expect_nothing(&hfi->verbs);
    hfi1_inject(hfi, "rx-resume context=1");
    queue_expect(&hfi->verbs, packet);

    hfi1_inject(hfi, "rx-overflow context=1 count=2");
    peer_send(hfi->peer, PACKET());
    peer_send(hfi->peer, PACKET());
    queue_check_delivery(&hfi->verbs, packet);
    assert_csr(hfi, overflows, 2);

    hfi->verbs.ctrl = 0;
    queue_restart(&hfi->verbs);
    hfi1_inject(hfi, "rx-stall context=1");
    peer_send(hfi->peer, packet);
    WAIT_FOR(hfi1_read(hfi, overflows) == 3);
    hfi1_inject(hfi, "rx-resume context=1");
}

static void test_interrupts(Hfi1 *hfi)
{
    enum { SOURCE = HFI1_IS_RCV_AVAIL, OTHER };
    const uint64_t status = ARRAY_CSR(CCE_INT_STATUS, SOURCE / 64);

    hfi1_enable_interrupt(hfi, SOURCE);
    hfi1_enable_interrupt(hfi, OTHER);
    hfi1_inject(hfi, "spurious-interrupt source=%u", SOURCE);
    g_assert_true(slot_take_message(&hfi->slot, hfi->vectors[SOURCE]));
    assert_csr(hfi, status, 0);

    hfi1_inject(hfi, "lost-interrupt source=%u", SOURCE);
    hfi1_force_interrupt(hfi, OTHER);
    hfi1_expect_interrupt(hfi, OTHER);
    hfi1_force_interrupt(hfi, SOURCE);
    hfi1_expect_no_interrupt(hfi, SOURCE);
    assert_csr(hfi, status, BIT_ULL(SOURCE % 64));
    hfi1_enable_interrupt(hfi, SOURCE);
    hfi1_force_interrupt(hfi, SOURCE);
    hfi1_expect_interrupt(hfi, SOURCE);
}

static void test_firmware(Hfi1 *hfi)
{
    hfi1_inject(hfi, "8051-timeout count=2; auth-fail; link-fail");
    g_assert_cmphex(hfi1_try_command(hfi, HFI1_CMD_MISC, 0), ==, 0);
    g_assert_cmphex(hfi1_try_command(hfi, HFI1_CMD_MISC, 0), ==, 0);

    hfi1_write(hfi, A_MISC_CFG_RSA_CMD, HFI1_RSA_START);
    assert_field(hfi1_read(hfi, A_MISC_CFG_FW_CTRL), MISC_CFG_FW_CTRL,
                 RSA_STATUS, HFI1_RSA_FAILED);
    assert_csr(hfi, A_MISC_ERR_STATUS, R_MISC_ERR_STATUS_FW_AUTH_FAILED_MASK);
    hfi1_load_firmware(hfi);

    peer_poll(hfi->peer);
    hfi1_link_poll(hfi, 0);
    hfi1_expect_message(hfi, R_HOST_MSG_FAILED_VERIFY_CAP_MASK);
    settle();
    hfi1_link_up(hfi);

    hfi1_inject(hfi, "lane-fail lanes=3");
    hfi1_expect_message(hfi, R_HOST_MSG_WIDTH_DOWNGRADED_MASK);
    assert_field(hfi1_read_field(hfi, HFI1_FIELD_TX_SETTINGS), TX_SETTINGS,
                 LANES, 1);
    assert_field(hfi1_read_field(hfi, HFI1_FIELD_LOCAL_LNI), LOCAL_LNI,
                 RX_LANES, 1);
}

static void test_module(Hfi1 *hfi)
{
    /* SFF-8636's flags */
    static const struct {
        const char *name;
        uint8_t offset, flag;
    } alarms[] = {
        { "hot", 6, 0x80 }, { "cold", 6, 0x40 }, { "high-voltage", 7, 0x80 },
        { "low-voltage", 7, 0x40 }, { "low-rx-power", 9, 0x40 },
    };

    for (size_t i = 0; i < ARRAY_SIZE(alarms); i++) {
        qsfp_read_byte(hfi, QSFP_STATUS);
        assert_pin(hfi, INT_N, true);
        hfi1_inject(hfi, "qsfp-alarm alarm=%s", alarms[i].name);
        assert_pin(hfi, INT_N, false);
        g_assert_cmphex(qsfp_read_byte(hfi, alarms[i].offset), ==,
                        alarms[i].flag);
        g_assert_cmphex(qsfp_read_byte(hfi, alarms[i].offset), ==, 0);
    }
    hfi1_inject(hfi, "i2c-fail us=1000");
    g_assert_false(qsfp_answers(hfi, HFI1_QSFP_I2C_ADDRESS));
    qtest_clock_step(hfi->machine->qts, 1000 * SCALE_US);
    g_assert_true(qsfp_answers(hfi, HFI1_QSFP_I2C_ADDRESS));
}

static void test_overheat(Hfi1 *hfi)
{
    hfi1_enable_interrupt(hfi, HFI1_IS_TCRIT);
    hfi1_inject(hfi, "overheat celsius=104");
    assert_field(hfi1_read(hfi, A_ASIC_STS_THERM), ASIC_STS_THERM, CURRENT,
                 104 * 4);
    hfi1_expect_no_interrupt(hfi, HFI1_IS_TCRIT);
    hfi1_inject(hfi, "overheat celsius=105");
    hfi1_expect_interrupt(hfi, HFI1_IS_TCRIT);

    /* The driver leaves the chip frozen until it is loaded again. */
    hfi1_freeze(hfi);
    hfi1_inject(hfi, "overheat celsius=50");
}

static void test_pci_express(Hfi1 *hfi)
{
    const PciConfig *card = &hfi->slot.card;

    hfi1_inject(hfi, "dma-fail direction=read");
    sdma_send(&hfi->sdma[0], PACKET());
    sdma_expect_halt(&hfi->sdma[0], R_SDMA_ERR_MEM_READ_MASK);
    hfi1_inject(hfi, "dma-fail direction=write");
    pio_check_delivery(&hfi->pio, PACKET());
    settle();
    g_assert_cmphex(*hfi->pio.credit, ==, 0);

    hfi1_inject(hfi, "aer error=bad-dllp; aer error=poisoned-tlp");
    g_assert_cmphex(config_read(card, CAP_AER + PCI_ERR_COR_STATUS, 4), ==,
                    PCI_ERR_COR_BAD_DLLP);
    g_assert_cmphex(config_read(card, CAP_AER + PCI_ERR_UNCOR_STATUS, 4), ==,
                    PCI_ERR_UNC_POISON_TLP);
}

static void test_counter(Hfi1 *hfi)
{
    hfi1_inject(hfi, "counter name=DcXmitPkts set=0x%" PRIx64, UINT64_MAX - 1);
    hfi1_inject(hfi, "counter name=DCC_PRF_PORT_XMIT_PKTS_CNT add=1");
    assert_csr(hfi, A_DCC_PRF_PORT_XMIT_PKTS_CNT, UINT64_MAX);
    hfi1_inject(hfi, "counter name=RxICrcErr add=0x100000005");
    assert_csr(hfi, ARRAY_CSR(RCV_COUNTER_ARRAY32, HFI1_RCV_ICRC_ERR_CNT), 5);
    hfi1_inject(hfi, "counter name=RxICrcErr,32 add=1");
    assert_csr(hfi, ARRAY_CSR(RCV_COUNTER_ARRAY32, HFI1_RCV_ICRC_ERR_CNT), 6);
}

static void test_unplug(Hfi1 *hfi)
{
    const PciConfig *port = &hfi->slot.port;
    unsigned status = config_find_capability(port, PCI_CAP_ID_EXP) +
                      PCI_EXP_SLTSTA;

    /* Faults that are waiting go with the card. */
    hfi1_inject(hfi, "delay; freeze after=1000000; freeze on=receive");
    pio_send(&hfi->pio, PACKET());
    hfi1_inject(hfi, "unplug");
    WAIT_FOR(config_read(port, status, 2) & PCI_EXP_SLTSTA_ABP);
    slot_release(&hfi->slot, "hfi0");
    qtest_clock_step(hfi->machine->qts, 20 * NANOSECONDS_PER_SECOND);
    WAIT_FOR(hfi->peer->socket < 0);
}

static void test_clear(Hfi1 *hfi)
{
    hfi1_inject(hfi, "drop; corrupt; fecn; delay us=1000000; egress-hold; "
                "rx-stall context=1; dma-fail; 8051-timeout; i2c-fail; "
                "freeze on=send; freeze after=1000");
    hfi1_inject(hfi, "clear");
    settle();
    hfi1_command(hfi, HFI1_CMD_MISC, 0);
    g_assert_true(qsfp_answers(hfi, HFI1_QSFP_I2C_ADDRESS));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    hfi1_add_test("/faults/cable", test_cable);
    hfi1_add_test("/faults/drop", test_drop);
    hfi1_add_test("/faults/seed", test_seed);
    hfi1_add_test("/faults/corrupt-and-fecn", test_corrupt_and_fecn);
    hfi1_add_test("/faults/delay", test_delay);
    hfi1_add_test("/faults/egress-hold", test_egress_hold);
    hfi1_add_test("/faults/halts", test_halts);
    hfi1_add_test("/faults/error-bits", test_error_bits);
    hfi1_add_test("/faults/header-flags", test_header_flags);
    hfi1_add_test("/faults/receive-queue", test_receive_queue);
    hfi1_add_test("/faults/interrupts", test_interrupts);
    hfi1_add_test("/faults/firmware", test_firmware, STAGE_PROBED);
    hfi1_add_test("/faults/module", test_module);
    hfi1_add_test("/faults/overheat", test_overheat, .end = STAGE_POWERED);
    hfi1_add_test("/faults/pci-express", test_pci_express);
    hfi1_add_test("/faults/counter", test_counter);
    hfi1_add_test("/faults/unplug", test_unplug, .end = STAGE_UNPLUGGED);
    hfi1_add_test("/faults/clear", test_clear);
    return g_test_run();
}
