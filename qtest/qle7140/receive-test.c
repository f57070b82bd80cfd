/*
 * The QLE7140's receive port, header queues and TIDs.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "qle7140/driver.h"

#define psm_word(...) qle_psm_word(USER, __VA_ARGS__)

enum { USER = 1, RC_WRITE_ONLY = 0x0a, RETH_BYTES = 16 };

static uint64_t deliver(Qle *qle, unsigned context, const Packet *packet)
{
    peer_send(qle->peer, packet);
    return qle_expect(qle, context, packet);
}

static void test_headers_and_wraps(Qle *qle)
{
    deliver(qle, 0, PACKET(.next_header = PACKET_LNH_GRH));
    deliver(qle, 0, PACKET(.opcode = RC_WRITE_ONLY,
                           .extension_bytes = RETH_BYTES));
    deliver(qle, 0, PACKET_SMP());
    for (unsigned i = 0; i < QLE_EAGER_ENTRIES; i++) {
        uint64_t rhf = deliver(qle, 0, PACKET(.payload_bytes = i % 3 * 4));

        g_assert_cmpuint(FIELD_EX64(rhf, RHF, TYPE), ==, QLE_RCV_IB);
    }
    assert_csr(qle, USER_CSR(RCV_EGR_INDEX_TAIL, 0), 3);
}

static void test_interrupt(Qle *qle)
{
    const Packet *packet = PACKET();

    qle_write(qle, USER_CSR(RCV_HDR_HEAD, 0), INTERRUPT_AFTER_ONE);
    qle_expect_no_interrupt(qle);
    peer_send(qle->peer, packet);
    qle_expect_interrupt(qle, BIT(R_INT_RCV_AVAIL_SHIFT));
    peer_send(qle->peer, packet);
    qle_expect_no_interrupt(qle);
    qle_write(qle, USER_CSR(RCV_HDR_HEAD, 0), INTERRUPT_AFTER_ONE | ENTRY_DWS);
    qle_expect_interrupt(qle, BIT(R_INT_RCV_AVAIL_SHIFT));
    qle_expect(qle, 0, packet);
    qle_expect(qle, 0, packet);
}

static void test_verbs_wait_for_room(Qle *qle)
{
    const Packet *packet = PACKET();

    for (unsigned i = 0; i < 2 * QUEUE_ENTRIES; i++) {
        peer_send(qle->peer, packet);
    }
    settle();
    assert_csr(qle, A_RX_DATA_PKT_CNT, QUEUE_ENTRIES - 1);
    for (unsigned i = 0; i < 2 * QUEUE_ENTRIES; i++) {
        qle_expect(qle, 0, packet);
    }
    qle_write(qle, USER_CSR(RCV_EGR_INDEX_HEAD, 0), 2 * QUEUE_ENTRIES + 1);
    peer_send(qle->peer, packet);
    settle();
    assert_csr(qle, A_RX_DATA_PKT_CNT, 2 * QUEUE_ENTRIES);
    qle_write(qle, USER_CSR(RCV_EGR_INDEX_HEAD, 0), 0);
    qle_expect(qle, 0, packet);
    assert_csr(qle, A_RX_HDR_EGR_OVFL_CNT, 0);
}

static void check_placed(Qle *qle, const Packet *packet, const uint8_t *place)
{
    g_assert_false(deliver(qle, USER, packet) & R_RHF_TID_ERR_MASK);
    g_assert_cmpmem(place, packet->payload_bytes,
                    packet->bytes + packet->header_bytes,
                    packet->payload_bytes);
}

static void test_psm(Qle *qle)
{
    const uint64_t slot = QLE_EXPECTED_TIDS +
        (USER * QLE_EXPECTED_ENTRIES + 7) * QLE_TID_SLOT_BYTES;
    const Packet *expected = PACKET_PSM(psm_word(7, 100, 0));
    uint8_t *page = machine_alloc(qle->machine, QLE_PAGE_BYTES);
    uint64_t rhf;

    qle_start_context(qle, USER);
    rhf = deliver(qle, USER, PACKET_PSM(psm_word(QLE_PSM_EAGER_TID, 0,
                                                 R_PSM_URGENT_MASK)));
    g_assert_cmpuint(FIELD_EX64(rhf, RHF, TYPE), ==, QLE_RCV_EAGER);
    qle_expect_interrupt(qle, BIT(R_INT_RCV_URGENT_SHIFT + USER));

    g_assert_true(deliver(qle, USER, expected) & R_RHF_TID_ERR_MASK);
    qle_expect_errors(qle, R_ERR_RCV_BAD_TID_MASK);
    qle_write_tid(qle, slot, page);
    check_placed(qle, expected, page + 400);

    /* Past the end of the page, and of the TIDs */
    deliver(qle, USER, PACKET_PSM(psm_word(7, 1020, 0)));
    deliver(qle, USER, PACKET_PSM(psm_word(QLE_EXPECTED_ENTRIES, 0, 0)));
    assert_csr(qle, A_RX_TID_VALID_ERR_CNT, 3);
    qle_expect_errors(qle, R_ERR_RCV_BAD_TID_MASK);

    memset(page, 0, QLE_PAGE_BYTES);
    check_placed(qle, expected, page + 400);
}

static void test_psm_overflows(Qle *qle)
{
    const Packet *packet = PACKET_PSM(psm_word(QLE_PSM_EAGER_TID, 0, 0));

    qle_start_context(qle, USER);
    qle_write(qle, USER_CSR(RCV_EGR_INDEX_HEAD, USER), 1);
    g_assert_true(deliver(qle, USER, packet) & R_RHF_TID_ERR_MASK);
    qle_expect_errors(qle, R_ERR_RCV_EGR_FULL_MASK);

    /* PSM writes its heads as dwords. */
    qtest_writel(qle->machine->qts,
                 qle->slot.bar + USER_CSR(RCV_EGR_INDEX_HEAD, USER), 0);
    for (unsigned i = 0; i < QUEUE_ENTRIES; i++) {
        peer_send(qle->peer, packet);
    }
    qle_expect_errors(qle, R_ERR_RCV_HDR_FULL_MASK);
    assert_csr(qle, A_RX_HDR_EGR_OVFL_CNT + USER * sizeof(uint64_t), 2);

    for (unsigned i = 1; i < QUEUE_ENTRIES; i++) {
        qle_expect(qle, USER, packet);
    }
    g_assert_false(deliver(qle, USER, packet) & R_RHF_TID_ERR_MASK);
}

static void check_dropped(Qle *qle, const Packet *packet, uint64_t error,
                          uint64_t counter)
{
    uint64_t before = qle_read(qle, counter);

    peer_send(qle->peer, packet);
    WAIT_FOR(qle_read(qle, counter) == before + 1);
    if (error) {
        qle_expect_errors(qle, error);
    }
    /* It has left nothing in the queue. */
    deliver(qle, 0, PACKET_SMP());
}

static void test_bad_packets(Qle *qle)
{
    uint64_t psm = psm_word(QLE_PSM_EAGER_TID, 0, 0);

    check_dropped(qle, PACKET(.cut_to = 8), R_ERR_RCV_MIN_PKT_LEN_MASK,
                  A_RX_MAX_MIN_LEN_ERR_CNT);
    check_dropped(qle, PACKET(.payload_bytes = 8192),
                  R_ERR_RCV_MAX_PKT_LEN_MASK, A_RX_MAX_MIN_LEN_ERR_CNT);
    check_dropped(qle, PACKET(.length_error = 4), R_ERR_RCV_SHORT_PKT_LEN_MASK,
                  A_RX_LEN_ERR_CNT);
    check_dropped(qle, PACKET(.opcode = RC_WRITE_ONLY, .payload_bytes = 0),
                  R_ERR_RCV_HDR_LEN_MASK, A_RX_LEN_ERR_CNT);
    check_dropped(qle, PACKET(.sc = 2), R_ERR_RCV_UNSUPPORTED_VL_MASK,
                  A_RX_DROPPED_PKT_CNT);
    check_dropped(qle, PACKET_PSM(psm ^ R_PSM_VERSION_MASK),
                  R_ERR_RCV_BAD_VERSION_MASK, A_RX_DROPPED_PKT_CNT);
    check_dropped(qle, PACKET_PSM(psm ^ 1), R_ERR_RCV_HDR_MASK,
                  A_RX_DROPPED_PKT_CNT);
    check_dropped(qle, PACKET_PSM(psm), 0, A_RX_DROPPED_PKT_CNT);
    qle_inject(qle, "rx-overflow");
    check_dropped(qle, PACKET(), R_ERR_RCV_HDR_FULL_MASK,
                  A_RX_HDR_EGR_OVFL_CNT);

    g_assert_true(deliver(qle, 0, PACKET(.flags = PACKET_BAD_ICRC)) &
                  R_RHF_ICRC_ERR_MASK);
    qle_expect_errors(qle, R_ERR_RCV_ICRC_MASK);
    qle_inject(qle, "rhf-error flag=vcrc");
    g_assert_true(deliver(qle, 0, PACKET()) & R_RHF_VCRC_ERR_MASK);
}

static void test_partitions_and_contexts(Qle *qle)
{
    qle_write(qle, A_RCV_PARTITION_KEY, 0x0003800200008001);
    deliver(qle, 0, PACKET(.pkey = 0x0002));
    deliver(qle, 0, PACKET(.pkey = 0x8003));
    deliver(qle, 0, PACKET(.pkey = 0x7fff));
    check_dropped(qle, PACKET(.pkey = 0x0003), 0, A_RX_PKEY_MISMATCH_CNT);
    check_dropped(qle, PACKET(.pkey = 0x8000), 0, A_RX_PKEY_MISMATCH_CNT);
    qle_modify(qle, A_RCV_CTRL, 0, R_RCV_CTRL_PARTITION_KEY_DISABLE_MASK);
    deliver(qle, 0, PACKET(.pkey = 0x8009));

    qle_start_context(qle, 1);
    qle_modify(qle, A_RCV_BTH_QP, 0, BIT(R_RCV_BTH_QP_CONTEXT_MASK_SHIFT));
    deliver(qle, 1, PACKET(.qpn = 6));
    deliver(qle, 0, PACKET(.qpn = 5));
    deliver(qle, 0, PACKET(.qpn = 0xffffff, .dlid = MULTICAST_LID));
    qle_write(qle, A_RCV_BTH_QP, PSM_QPN);
}

static void test_mistakes(Qle *qle)
{
    qle_write_tid(qle, QLE_EAGER_TIDS, NULL);
    g_assert_true(deliver(qle, 0, PACKET()) & R_RHF_TID_ERR_MASK);
    machine_expect_log(qle->machine, "*context 0: eager TID 0 is invalid*");
    qle_write(qle, USER_CSR(RCV_HDR_HEAD, 0), 1);
    machine_expect_log(qle->machine, "*RCV_HDR_HEAD[0]: 1 is not an entry*");
    qle_write(qle, A_RCV_HDR_ENT_SIZE, 0);
    qle_write(qle, USER_CSR(RCV_HDR_HEAD, 0), 1);
    machine_expect_log(qle->machine, "*is not an entry*");
    peer_send(qle->peer, PACKET());
    machine_expect_log(qle->machine, "*0 dwords cannot hold a header*");

    qle_write(qle, A_RCV_HDR_ENT_SIZE, ENTRY_DWS);
    qle_start_context(qle, 0);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    qle_add_test("/receive/headers-and-wraps", test_headers_and_wraps);
    qle_add_test("/receive/interrupt", test_interrupt);
    qle_add_test("/receive/verbs-wait", test_verbs_wait_for_room);
    qle_add_test("/receive/psm", test_psm);
    qle_add_test("/receive/psm-overflows", test_psm_overflows);
    qle_add_test("/receive/bad-packets", test_bad_packets);
    qle_add_test("/receive/partitions", test_partitions_and_contexts);
    qle_add_test("/receive/mistakes", test_mistakes);
    return g_test_run();
}
