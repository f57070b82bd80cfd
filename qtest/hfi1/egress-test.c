/*
 * The HFI 100's egress: integrity checks, link state and back-pressure.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "hfi1/driver.h"

enum { ENGINE = 5, JOB_KEY = 0x1234, FORBIDDEN_VL = 3, LIMITED_VL = 6 };
enum { LIMITED_PAYLOAD = 256, LIMIT_DWS = (LIMITED_PAYLOAD + 24) / 4 };

#define KEYED(key) PACKET_KDETH(1, IN_FIELD(KDETH, JOB_KEY, key))

/* Contexts and engines have their checks at the same offsets. */
static void write_check(Hfi1 *hfi, uint64_t context_csr, uint64_t value)
{
    hfi1_write(hfi, context_csr + hfi->pio.index * HFI1_CTXT_STRIDE, value);
    hfi1_write(hfi, context_csr - A_SEND_CTXT_CHECK_ENABLE +
                    UNIT_CSR(SEND_DMA_CHECK_ENABLE, ENGINE), value);
}

static void configure_checks(Hfi1 *hfi)
{
    write_check(hfi, A_SEND_CTXT_CHECK_VL, BIT(FORBIDDEN_VL));
    write_check(hfi, A_SEND_CTXT_CHECK_JOB_KEY,
                JOB_KEY | IN_FIELD(CHECK_KEY, MASK, 0xfffe));
    write_check(hfi, A_SEND_CTXT_CHECK_PARTITION_KEY, TEST_PKEY);
    write_check(hfi, A_SEND_CTXT_CHECK_SLID,
                TEST_LID | IN_FIELD(CHECK_KEY, MASK, 0xfffe));
    write_check(hfi, A_SEND_CTXT_CHECK_OPCODE,
                0xc0 | IN_FIELD(CHECK_OPCODE, MASK, 0xc0));
    hfi1_write(hfi, ARRAY_CSR(SEND_LEN_CHECK, 0), UINT64_MAX);
    hfi1_write(hfi, ARRAY_CSR(SEND_LEN_CHECK, 1),
               IN_FIELD(SEND_LEN_CHECK, VL15, LIMIT_DWS) |
               (uint64_t)LIMIT_DWS <<
               LIMITED_VL % 4 * R_SEND_LEN_CHECK_VL_LENGTH);
    hfi1_write(hfi, A_SEND_EGRESS_ERR_MASK, UINT64_MAX);
    hfi1_enable_interrupt(hfi, HFI1_IS_EGRESS_ERR);
}

static void check_passes(Hfi1 *hfi, uint64_t checks, const Packet *packet)
{
    write_check(hfi, A_SEND_CTXT_CHECK_ENABLE, checks);
    pio_check_delivery(&hfi->pio, packet);
    sdma_send(&hfi->sdma[ENGINE], packet);
    peer_expect(hfi->peer, packet);
}

/* With every check on but the two that admit only KDETH packets */
static void check_verbs_pass(Hfi1 *hfi)
{
    check_passes(hfi, R_CHECK_ALL_MASK &
                 ~(R_CHECK_OPCODE_MASK | R_CHECK_NON_KDETH_MASK), PACKET());
}

static void expect_egress_error(Hfi1 *hfi, uint64_t error)
{
    hfi1_expect_interrupt(hfi, HFI1_IS_EGRESS_ERR);
    assert_csr(hfi, A_SEND_EGRESS_ERR_STATUS, error);
    hfi1_write(hfi, A_SEND_EGRESS_ERR_CLEAR, error);
}

static void expect_failure(Hfi1 *hfi, const char *sender, const char *name,
                           uint64_t check)
{
    g_autofree char *message =
        g_strdup_printf("hfi0: %s *fails the %s check*", sender, name);

    machine_expect_log(hfi->machine, message);
    assert_csr(hfi, A_SEND_EGRESS_ERR_INFO, check);
    hfi1_write(hfi, A_SEND_EGRESS_ERR_INFO, check);
    assert_csr(hfi, A_SEND_EGRESS_ERR_INFO, 0);
}

/* A context halts; an engine drops the packet and goes on. */
static void check_fails(Hfi1 *hfi, const char *name, uint64_t check,
                        const Packet *packet, uint64_t pbc_change)
{
    uint64_t pbc = hfi1_pbc(packet) ^ pbc_change;

    write_check(hfi, A_SEND_CTXT_CHECK_ENABLE, check | R_CHECK_ENABLE_MASK);
    pio_send_with_pbc(&hfi->pio, pbc, packet);
    expect_failure(hfi, "send context", name, check);
    pio_expect_halt(&hfi->pio, R_SEND_CTXT_ERR_DISALLOWED_PACKET_MASK);

    sdma_send_with_pbc(&hfi->sdma[ENGINE], pbc, packet);
    expect_failure(hfi, "SDMA engine", name, check);
    expect_egress_error(hfi, IN_FIELD(SEND_EGRESS_ERR_STATUS, SDMA_DISALLOWED,
                                      BIT(ENGINE)));
    sdma_wait_idle(&hfi->sdma[ENGINE]);
    peer_expect_nothing(hfi->peer);
}

#define PASSES(name, packet) \
    check_passes(hfi, R_CHECK_##name##_MASK | R_CHECK_ENABLE_MASK, packet)
#define FAILS_WITH_PBC(name, packet, change) \
    check_fails(hfi, #name, R_CHECK_##name##_MASK, packet, change)
#define FAILS(name, packet) FAILS_WITH_PBC(name, packet, 0)

static void test_key_checks(Hfi1 *hfi)
{
    configure_checks(hfi);
    PASSES(VL, PACKET(.sc = FORBIDDEN_VL - 1));
    FAILS(VL, PACKET(.sc = FORBIDDEN_VL));
    PASSES(JOB_KEY, KEYED(JOB_KEY + 1));
    PASSES(JOB_KEY, PACKET());
    FAILS(JOB_KEY, KEYED(JOB_KEY + 2));
    FAILS(JOB_KEY, KEYED(HFI1_PERMISSIVE_JOB_KEY));
    write_check(hfi, A_SEND_CTXT_CHECK_JOB_KEY,
                R_CHECK_KEY_MASK_MASK | R_CHECK_KEY_ALLOW_PERMISSIVE_MASK);
    PASSES(JOB_KEY, KEYED(HFI1_PERMISSIVE_JOB_KEY));
    PASSES(PARTITION_KEY, PACKET());
    FAILS(PARTITION_KEY, PACKET(.pkey = TEST_PKEY + 1));
    PASSES(SLID, PACKET(.slid = TEST_LID + 1));
    PASSES(SLID, PACKET_SMP());
    PASSES(SLID, PACKET_BYPASS(.slid = 0x123456));
    FAILS(SLID, PACKET(.slid = TEST_LID + 2));
    PASSES(OPCODE, KEYED(JOB_KEY));
    FAILS(OPCODE, PACKET());

    /* One bit turns them all off. */
    check_passes(hfi, R_CHECK_ALL_MASK & ~R_CHECK_ENABLE_MASK, PACKET());
    check_verbs_pass(hfi);
}

static void test_format_checks(Hfi1 *hfi)
{
    const uint64_t other_vl = IN_FIELD(PBC, VL, 1);

    configure_checks(hfi);
    hfi1_write_table(hfi, A_SEND_SC2VLT, BITS_PER_BYTE, 3, 0);
    PASSES(VL_MAPPING, PACKET(.sc = 16 + 3));
    FAILS_WITH_PBC(VL_MAPPING, PACKET(), other_vl);
    PASSES(BYPASS_VL_MAPPING, PACKET_BYPASS(.sc = 16 + 3));
    FAILS_WITH_PBC(BYPASS_VL_MAPPING, PACKET_BYPASS(), other_vl);
    check_verbs_pass(hfi);
    FAILS(RAW, PACKET(.next_header = PACKET_LNH_RAW));
    FAILS(RAW_IPV6, PACKET(.next_header = PACKET_LNH_RAW_IPV6));
    FAILS(GRH, PACKET(.next_header = PACKET_LNH_GRH));
    FAILS(BYPASS, PACKET_BYPASS());
    FAILS(KDETH, KEYED(JOB_KEY));
    PASSES(NON_KDETH, KEYED(JOB_KEY));
    FAILS(NON_KDETH, PACKET());
    FAILS_WITH_PBC(PBC_TEST, PACKET(), R_PBC_TEST_BAD_ICRC_MASK);
    FAILS_WITH_PBC(PBC_TEST, PACKET(), R_PBC_TEST_BAD_END_MASK);
    FAILS_WITH_PBC(PBC_STATIC_RATE, PACKET(), IN_FIELD(PBC, STATIC_RATE, 1));
    check_verbs_pass(hfi);
}

static void test_length_checks(Hfi1 *hfi)
{
    configure_checks(hfi);
    PASSES(TOO_SMALL_IB, PACKET(.payload_bytes = 0));
    FAILS(TOO_SMALL_IB, PACKET(.cut_to = 16));
    PASSES(TOO_SMALL_BYPASS, PACKET_BYPASS(.payload_bytes = 8));
    FAILS(TOO_SMALL_BYPASS, PACKET_BYPASS(.cut_to = 8));
    PASSES(TOO_LONG_IB,
           PACKET(.sc = LIMITED_VL, .payload_bytes = LIMITED_PAYLOAD));
    FAILS(TOO_LONG_IB,
          PACKET(.sc = LIMITED_VL, .payload_bytes = LIMITED_PAYLOAD + 4));
    PASSES(TOO_LONG_IB, PACKET_SMP());
    FAILS(TOO_LONG_IB, PACKET_SMP(.payload_bytes = LIMITED_PAYLOAD));
    PASSES(TOO_LONG_BYPASS, PACKET_BYPASS(.sc = LIMITED_VL));
    FAILS(TOO_LONG_BYPASS,
          PACKET_BYPASS(.sc = LIMITED_VL,
                        .payload_bytes = 2 * LIMITED_PAYLOAD));
    FAILS(BAD_PKT_LEN, PACKET(.length_error = -4));
    PASSES(BYPASS_BAD_PKT_LEN, PACKET_BYPASS());
    FAILS(BYPASS_BAD_PKT_LEN, PACKET_BYPASS(.length_error = 8));

    assert_csr(hfi, ARRAY_CSR(SEND_COUNTER_ARRAY32,
                              HFI1_SEND_MAX_MIN_LEN_ERR_CNT), 10);
    assert_csr(hfi, ARRAY_CSR(SEND_COUNTER_ARRAY32, HFI1_SEND_LEN_ERR_CNT), 4);
    check_verbs_pass(hfi);
}

static void test_pbc_requests(Hfi1 *hfi)
{
    const Packet *spoiled = PACKET(.flags = PACKET_BAD_ICRC);
    const Packet *kdeth = KEYED(JOB_KEY);

    hfi1_enable_interrupt(hfi, HFI1_IS_PBC);
    pio_send_with_pbc(&hfi->pio, hfi1_pbc(spoiled) | R_PBC_TEST_BAD_ICRC_MASK,
                      spoiled);
    g_assert_true(peer_expect(hfi->peer, spoiled) & PACKET_NO_HCRC);
    hfi1_expect_no_interrupt(hfi, HFI1_IS_PBC);
    pio_send_with_pbc(&hfi->pio, hfi1_pbc(kdeth) | R_PBC_INTERRUPT_MASK, kdeth);
    g_assert_false(peer_expect(hfi->peer, kdeth) & PACKET_NO_HCRC);
    hfi1_expect_interrupt(hfi, HFI1_IS_PBC);
}

/* The packet goes nowhere, and its credits and descriptors come back. */
static void check_dropped(Hfi1 *hfi, const Packet *packet)
{
    const uint64_t counter = ARRAY_CSR(SEND_COUNTER_ARRAY32,
                                       HFI1_SEND_DROPPED_PKT_CNT);

    hfi1_write(hfi, counter, 0);
    pio_send(&hfi->pio, packet);
    sdma_send(&hfi->sdma[ENGINE], packet);
    peer_expect_nothing(hfi->peer);
    g_assert_cmphex(*hfi->pio.credit, ==,
                    hfi->pio.filled | R_CREDIT_DUE_TO_THRESHOLD_MASK);
    sdma_wait_idle(&hfi->sdma[ENGINE]);
    assert_csr(hfi, counter, 2);
}

static void test_link_state(Hfi1 *hfi)
{
    configure_checks(hfi);
    check_dropped(hfi, PACKET_SMP());
    expect_egress_error(hfi, R_SEND_EGRESS_ERR_STATUS_LINKDOWN_MASK);

    peer_poll(hfi->peer);
    hfi1_link_poll(hfi, 0);
    hfi1_link_verify(hfi);
    hfi1_link_init(hfi);
    check_dropped(hfi, PACKET());
    expect_egress_error(hfi,
                        R_SEND_EGRESS_ERR_STATUS_INCORRECT_LINK_STATE_MASK);
    check_passes(hfi, 0, PACKET_SMP());
    peer_send(hfi->peer, PACKET(.dlid = MULTICAST_LID));
    queue_expect_nothing(&hfi->control);
    assert_csr(hfi, A_DCC_ERR_DROPPED_PKT_CNT, 1);

    hfi1_link_activate(hfi);
}

/* A correct driver can cause this, so nothing is logged. */
static void test_unsupported_vl(Hfi1 *hfi)
{
    hfi1_modify(hfi, A_SEND_CTRL, 0,
                IN_FIELD(SEND_CTRL, UNSUPPORTED_VLS, BIT(FORBIDDEN_VL)));
    pio_send(&hfi->pio, PACKET(.sc = FORBIDDEN_VL));
    pio_expect_halt(&hfi->pio, R_SEND_CTXT_ERR_DISALLOWED_PACKET_MASK);
    peer_expect_nothing(hfi->peer);
    assert_csr(hfi, ARRAY_CSR(SEND_COUNTER_ARRAY32, HFI1_SEND_UNSUP_VL_ERR_CNT),
               1);
}

static void check_held_without(Hfi1 *hfi, uint64_t csr)
{
    const Packet *packet = PACKET();
    uint64_t value = hfi1_read(hfi, csr);

    hfi1_write(hfi, csr, 0);
    pio_send(&hfi->pio, packet);
    sdma_send(&hfi->sdma[ENGINE], packet);
    peer_expect_nothing(hfi->peer);
    hfi1_write(hfi, csr, value);
    peer_expect(hfi->peer, packet);
    peer_expect(hfi->peer, packet);
}

static void test_held_by_host(Hfi1 *hfi)
{
    check_held_without(hfi, A_SEND_CTRL);
    check_held_without(hfi, A_SEND_CM_CREDIT_VL);
}

/* Returns how many packets it took to stall the engine, that one included. */
static unsigned fill_lane(SdmaRing *ring, const Packet *packet)
{
    unsigned sent = 0;

    do {
        g_assert_cmpuint(sent++, <, SDMA_RING_SIZE - 2);
        sdma_send(ring, packet);
    } while (sdma_head(ring) == ring->queued % SDMA_RING_SIZE);
    return sent;
}

static void test_back_pressure(Hfi1 *hfi)
{
    const Packet *bulk = PACKET(.sc = 2, .payload_bytes = 4096 + 1024);
    SdmaRing *ring = &hfi->sdma[ENGINE];
    unsigned sent = fill_lane(ring, bulk);

    pio_send(&hfi->pio, bulk);
    settle();
    g_assert_cmphex(*hfi->pio.credit, ==, 0);
    g_assert_cmpuint(sdma_head(ring), ==, sent - 1);
    for (unsigned sc = 0; sc <= PACKET_MANAGEMENT_SC; sc++) {
        const Packet *other = PACKET(.sc = sc);

        if (sc_lane(sc) != sc_lane(bulk->sc)) {
            sdma_send(&hfi->sdma[0], other);
            peer_expect(hfi->peer, other);
        }
    }

    for (unsigned i = 0; i <= sent; i++) {
        peer_expect(hfi->peer, bulk);
    }
    peer_expect_nothing(hfi->peer);
    assert_field(*hfi->pio.credit, CREDIT, COUNTER, hfi->pio.filled);
    sdma_wait_idle(ring);
}

static void test_engines_take_turns(Hfi1 *hfi)
{
    const Packet *packet = PACKET(.payload_bytes = TEST_MTU);
    SdmaRing *busy = &hfi->sdma[0], *other = &hfi->sdma[ENGINE];
    unsigned sent = fill_lane(busy, packet);

    sdma_send(busy, packet);
    sdma_send(other, packet);
    for (unsigned i = 0; i < 2; i++) {
        peer_expect(hfi->peer, packet);
        settle();
    }
    g_assert_cmpuint(sdma_head(other), ==, 1);
    while (sent--) {
        peer_expect(hfi->peer, packet);
    }
}

static void test_link_down_ends_stall(Hfi1 *hfi)
{
    SdmaRing *ring = &hfi->sdma[ENGINE];

    fill_lane(ring, PACKET(.payload_bytes = TEST_MTU));
    peer_offline(hfi->peer, 0);
    sdma_wait_idle(ring);
    hfi1_expect_link_down(hfi, HFI1_DOWN_PEER_ANNOUNCED);
    hfi1_link_up(hfi);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    hfi1_add_test("/egress/key-checks", test_key_checks);
    hfi1_add_test("/egress/format-checks", test_format_checks);
    hfi1_add_test("/egress/length-checks", test_length_checks);
    hfi1_add_test("/egress/pbc-requests", test_pbc_requests);
    hfi1_add_test("/egress/link-state", test_link_state, STAGE_PROBED);
    hfi1_add_test("/egress/held-by-host", test_held_by_host);
    hfi1_add_test("/egress/back-pressure/shared-memory", test_back_pressure,
                  .transport = PEER_SHARED_BELL);
    hfi1_add_test("/egress/back-pressure/stream", test_back_pressure,
                  .transport = PEER_STREAM);
    hfi1_add_test("/egress/engines-take-turns", test_engines_take_turns);
    hfi1_add_test("/egress/link-down-ends-stall", test_link_down_ends_stall);
    hfi1_add_test("/egress/unsupported-vl", test_unsupported_vl);
    return g_test_run();
}
