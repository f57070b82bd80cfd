/*
 * The QLE7140's send buffers.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "qemu/timer.h"
#include "qle7140/driver.h"

enum { PBC_DWS = 2, SPOILED = 5 };
enum { FLIPPED = R_AVAIL_GENERATION_MASK, BUSY = R_AVAIL_BUSY_MASK };

static void pulse(Qle *qle, uint64_t bits)
{
    qle_modify(qle, A_SEND_CTRL, 0, bits);
}

static void disarm(Qle *qle, unsigned buffer)
{
    pulse(qle, R_SEND_CTRL_DISARM_MASK |
          buffer << R_SEND_CTRL_DISARM_PIO_BUF_SHIFT);
}

static void force_report(Qle *qle)
{
    qle_modify(qle, A_SEND_CTRL, R_SEND_CTRL_PIO_BUF_AVAIL_UPD_MASK, 0);
    pulse(qle, R_SEND_CTRL_PIO_BUF_AVAIL_UPD_MASK);
}

/* Around the end of a large buffer's untrapped page, too */
static void test_last_dword_sends(Qle *qle)
{
    static const struct { unsigned buffer; size_t payload; } cases[] = {
        { 0, 0 }, { 63, 2148 }, { 64, 0 }, { 65, 2000 }, { 66, 4072 },
        { 67, 4076 }, { 68, 4080 }, { 71, 4196 },
    };

    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        const Packet *packet = PACKET(.payload_bytes = cases[i].payload);
        size_t dwords = qle_buffer_dwords(packet);
        unsigned buffer = cases[i].buffer;

        qle_fill(qle, buffer, packet, 0, dwords - 1);
        force_report(qle);
        peer_expect_nothing(qle->peer);
        g_assert_cmpuint(qle_avail(qle, buffer), ==, BUSY | FLIPPED);
        qle_fill(qle, buffer, packet, dwords - 1, dwords);
        peer_expect(qle->peer, packet);
        g_assert_cmpuint(qle_avail(qle, buffer), ==, FLIPPED);

        /* The same bytes again must not look finished before they are. */
        qle_fill(qle, buffer, packet, 0, PBC_DWS);
        peer_expect_nothing(qle->peer);
        qle_fill(qle, buffer, packet, PBC_DWS, dwords);
        peer_expect(qle->peer, packet);
        g_assert_cmpuint(qle_avail(qle, buffer), ==, 0);
    }
}

static void test_watched_packet_is_not_overtaken(Qle *qle)
{
    const Packet *first = PACKET(), *second = PACKET(.payload_bytes = 0);
    uint64_t small = qle_buffer_address(qle, 0);
    QTestState *qts = qle->machine->qts;

    qle_fill(qle, FIRST_LARGE, first, 0, PBC_DWS);
    qle_fill(qle, FIRST_LARGE, first, PBC_DWS, qle_buffer_dwords(first));
    qtest_writeq(qts, small, qle_buffer_dwords(second) - 1);
    qtest_memwrite(qts, small + QLE_PBC_BYTES, second->bytes, second->length);
    peer_expect(qle->peer, first);
    peer_expect(qle->peer, second);
}

static void test_back_pressure(Qle *qle)
{
    const Packet *full = PACKET(.payload_bytes = TEST_MTU);
    const Packet *small = PACKET(), *smp = PACKET_SMP();
    unsigned sent = 0;

    while (!qle_read(qle, A_TX_FLOW_STALL_CNT)) {
        qle_send(qle, FIRST_LARGE, full);
        g_assert_cmpuint(sent++, <=, RING_BYTES / TEST_MTU);
    }
    qle_send(qle, 0, small);
    qle_send(qle, 1, smp);
    peer_expect(qle->peer, smp);

    /* A buffer freed before the driver asks counts, but only once. */
    pulse(qle, R_SEND_CTRL_PIO_INT_BUF_AVAIL_MASK);
    qle_expect_interrupt(qle, R_INT_PIO_BUF_AVAIL_MASK);
    qle_expect_no_interrupt(qle);
    while (sent--) {
        peer_expect(qle->peer, full);
    }
    peer_expect(qle->peer, small);
    qle_expect_interrupt(qle, R_INT_PIO_BUF_AVAIL_MASK);
}

static void test_abort_and_disarm(Qle *qle)
{
    const Packet *packet = PACKET();

    qle_inject(qle, "egress-hold");
    qle_send(qle, 1, packet);
    qle_fill(qle, 2, packet, 0, PBC_DWS);
    pulse(qle, R_SEND_CTRL_ABORT_MASK);
    g_assert_cmpuint(qle_avail(qle, 1), ==, FLIPPED);
    g_assert_cmpuint(qle_avail(qle, 2), ==, BUSY | FLIPPED);
    disarm(qle, 2);
    disarm(qle, 2);
    g_assert_cmpuint(qle_avail(qle, 2), ==, FLIPPED);

    qle_fill(qle, 2, packet, PBC_DWS, qle_buffer_dwords(packet));
    qle_expect_errors(qle, R_ERR_SEND_PIO_ARM_LAUNCH_MASK);
    assert_csr(qle, A_SEND_BUF_ERR, BIT(2));
    qle_inject(qle, "egress-release");
    peer_expect_nothing(qle->peer);
}

static void check_refused(Qle *qle, const Packet *packet, const char *message,
                          uint64_t error, uint64_t counter)
{
    uint64_t before = qle_read(qle, counter);

    qle_fill(qle, SPOILED, packet, 0,
             MIN(qle_buffer_dwords(packet), QLE_SMALL_BYTES / 4));
    machine_expect_log(qle->machine, message);
    qle_expect_errors(qle, error);
    assert_csr(qle, counter, before + 1);
    assert_csr(qle, A_SEND_BUF_ERR, BIT(SPOILED));
    disarm(qle, SPOILED);
    assert_csr(qle, A_SEND_BUF_ERR, 0);
}

static void test_mistakes(Qle *qle)
{
    uint64_t usual = qle_read(qle, A_IBC_CTRL);
    const Packet *good = PACKET();

    check_refused(qle, PACKET(.cut_to = 12), "*shorter than its headers",
                  R_ERR_SEND_MIN_PKT_LEN_MASK, A_TX_MAX_MIN_LEN_ERR_CNT);
    check_refused(qle, PACKET(.payload_bytes = TEST_MTU), "*does not fit",
                  R_ERR_SEND_MAX_PKT_LEN_MASK, A_TX_MAX_MIN_LEN_ERR_CNT);
    check_refused(qle, PACKET(.length_error = 4), "*another length*",
                  R_ERR_SEND_PKT_LEN_MASK, A_TX_LEN_ERR_CNT);
    check_refused(qle, PACKET(.sc = 1), "*VL that the chip lacks",
                  R_ERR_SEND_UNSUPPORTED_VL_MASK, A_TX_UNSUP_VL_ERR_CNT);

    qle_write(qle, QLE_PIO + QLE_PIO_BYTES - sizeof(uint64_t), 0);
    machine_expect_log(qle->machine, "*send buffer 71: 8-byte write at*");
    qle_expect_errors(qle, R_ERR_INVALID_ADDR_MASK);
    disarm(qle, QLE_BUFFERS);
    machine_expect_log(qle->machine, "*no buffer 72 to disarm");

    qle_fill(qle, FIRST_LARGE, PACKET(), 0, PBC_DWS);
    settle();
    qtest_clock_step(qle->machine->qts, 10 * NANOSECONDS_PER_SECOND);
    machine_expect_log(qle->machine, "*64: its last dword never came");
    qle_expect_errors(qle, R_ERR_SEND_UNDER_RUN_MASK);
    peer_expect_nothing(qle->peer);
    qle_check_traffic(qle);

    qle_modify(qle, A_IBC_CTRL, R_IBC_CTRL_MAX_PKT_LEN_MASK, 0);
    check_refused(qle, PACKET(), "*longer than IBC_CTRL allows",
                  R_ERR_SEND_MAX_PKT_LEN_MASK, A_TX_MAX_MIN_LEN_ERR_CNT);
    qle_write(qle, A_IBC_CTRL, usual);
    qle_send(qle, SPOILED, good);
    peer_expect(qle->peer, good);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    qle_add_test("/pio/last-dword-sends", test_last_dword_sends);
    qle_add_test("/pio/not-overtaken", test_watched_packet_is_not_overtaken);
    qle_add_test("/pio/back-pressure", test_back_pressure);
    qle_add_test("/pio/abort-and-disarm", test_abort_and_disarm);
    qle_add_test("/pio/mistakes", test_mistakes);
    return g_test_run();
}
