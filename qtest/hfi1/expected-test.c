/*
 * The HFI 100's expected receive, and its TID flows.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "hfi1/driver.h"

enum { CONTEXT = 77, TID = 2, FLOW = 21, GENERATION = 0xabcde };
enum { FIRST = 1, SECOND, BOTH };
enum { FIRST_BYTES = 4 * KiB, SECOND_BYTES = 8 * KiB, PAYLOAD = 256 };

#define FLOW_CSR (USER_CSR(RCV_TID_FLOW_TABLE, CONTEXT) + \
                  FLOW * sizeof(uint64_t))
#define EXPECTED(tid, which, word, ...) \
    PACKET_KDETH(CONTEXT | IN_FIELD(KDETH_QP, FLOW, FLOW), \
                 IN_FIELD(KDETH, TID, tid) | (word) | \
                 IN_FIELD(KDETH, TID_CTRL, which), \
                 .payload_bytes = PAYLOAD, __VA_ARGS__)

/* A context with one pair of TID buffers, which are not adjacent */
typedef struct Receiver {
    ReceiveQueue queue;
    uint8_t *first;
    uint8_t *second;
} Receiver;

static Receiver start_receiver(Hfi1 *hfi, uint64_t ctrl)
{
    Receiver r = { { CONTEXT, ctrl } };

    r.second = machine_alloc(hfi->machine, SECOND_BYTES);
    r.first = machine_alloc(hfi->machine, FIRST_BYTES);
    queue_start(hfi, &r.queue);
    queue_map_buffer(&r.queue, QUEUE_BUFFERS + 2 * TID, r.first, FIRST_BYTES);
    queue_map_buffer(&r.queue, QUEUE_BUFFERS + 2 * TID + 1, r.second,
                     SECOND_BYTES);
    return r;
}

/* Checks that part of a payload is at @place, and wipes it. */
static void take_payload(uint8_t *place, const Packet *packet, size_t from,
                         size_t to)
{
    g_assert_cmpmem(place, to - from,
                    packet->bytes + packet->header_bytes + from, to - from);
    memset(place, 0, to - from);
}

static void assert_nothing_else_stored(const Receiver *r)
{
    static const uint8_t zeros[SECOND_BYTES];

    g_assert_cmpmem(r->first, FIRST_BYTES, zeros, FIRST_BYTES);
    g_assert_cmpmem(r->second, SECOND_BYTES, zeros, SECOND_BYTES);
}

static void deliver(Receiver *r, const Packet *packet, uint64_t errors)
{
    peer_send(r->queue.hfi->peer, packet);
    assert_field(queue_expect_header(&r->queue, packet, errors), RHF, TYPE,
                 HFI1_RCV_EXPECTED);
}

static void check_placed(Receiver *r, uint8_t *place, const Packet *packet)
{
    deliver(r, packet, 0);
    take_payload(place, packet, 0, PAYLOAD);
    assert_nothing_else_stored(r);
}

static void check_refused(Receiver *r, uint64_t errors, const Packet *packet)
{
    deliver(r, packet, errors);
    assert_nothing_else_stored(r);
}

static uint64_t at_dword(size_t offset)
{
    return IN_FIELD(KDETH, OFFSET, offset / sizeof(uint32_t));
}

static void test_placement(Hfi1 *hfi)
{
    enum { LAST = FIRST_BYTES - PAYLOAD, BEFORE_GAP = 100 };
    const Packet *straddling = EXPECTED(TID, BOTH,
                                        at_dword(FIRST_BYTES - BEFORE_GAP));
    Receiver r = start_receiver(hfi, 0);

    check_placed(&r, r.first + LAST, EXPECTED(TID, FIRST, at_dword(LAST)));
    check_placed(&r, r.second + 4, EXPECTED(TID, SECOND, at_dword(4)));
    check_placed(&r, r.second + 64,
                 EXPECTED(TID, BOTH, R_KDETH_LARGE_OFFSET_MASK |
                                     (FIRST_BYTES / 64 + 1)));
    deliver(&r, straddling, 0);
    take_payload(r.first + FIRST_BYTES - BEFORE_GAP, straddling, 0, BEFORE_GAP);
    take_payload(r.second, straddling, BEFORE_GAP, PAYLOAD);

    check_refused(&r, R_RHF_TID_ERR_MASK,
                  EXPECTED(TID, FIRST, at_dword(LAST + 4)));
    check_refused(&r, R_RHF_TID_ERR_MASK, EXPECTED(TID - 1, FIRST, 0));
    /* The next context's entries are out of reach. */
    queue_map_buffer(&r.queue, QUEUE_BUFFERS + QUEUE_TID_ENTRIES, r.first,
                     FIRST_BYTES);
    check_refused(&r, R_RHF_TID_ERR_MASK,
                  EXPECTED(QUEUE_TID_ENTRIES / 2, FIRST, 0));
    queue_map_buffer(&r.queue, QUEUE_BUFFERS + 2 * TID, r.first, 0);
    check_refused(&r, R_RHF_TID_ERR_MASK, EXPECTED(TID, BOTH, 0));
    assert_csr(hfi, ARRAY_CSR(RCV_COUNTER_ARRAY32, HFI1_RCV_TID_VALID_ERR_CNT),
               4);
    check_refused(&r, R_RHF_ICRC_ERR_MASK,
                  EXPECTED(TID, SECOND, 0, .flags = PACKET_BAD_ICRC));
    check_placed(&r, r.second, EXPECTED(TID, SECOND, 0));
}

static uint32_t psn(unsigned generation, unsigned sequence)
{
    return IN_FIELD(TID_FLOW, GENERATION, generation) |
           IN_FIELD(TID_FLOW, SEQUENCE, sequence);
}

static uint64_t flow(unsigned sequence, uint64_t flags)
{
    return psn(GENERATION, sequence) | R_TID_FLOW_VALID_MASK | flags;
}

/* Sends a packet that asks for its header to be suppressed. */
static void check_flow(Receiver *r, uint32_t number, bool payload, int code,
                       uint64_t flow_afterwards)
{
    const Packet *packet = EXPECTED(TID, FIRST, R_KDETH_SUPPRESS_HEADER_MASK,
                                    .psn = number);

    if (code < 0) {
        peer_send(r->queue.hfi->peer, packet);
        queue_expect_nothing(&r->queue);
    } else {
        deliver(r, packet, IN_FIELD(RHF, TYPE_ERR, code));
    }
    take_payload(r->first, packet, 0, payload ? PAYLOAD : 0);
    assert_nothing_else_stored(r);
    assert_csr(r->queue.hfi, FLOW_CSR, flow_afterwards);
}

enum { NO_HEADER = -1, GOOD_HEADER };

static void test_flow_in_order(Hfi1 *hfi)
{
    const uint64_t suppress = R_TID_FLOW_SUPPRESS_HEADERS_MASK;
    const unsigned last = R_TID_FLOW_SEQUENCE_MASK;
    Receiver r = start_receiver(hfi, R_RCV_CTXT_CTRL_TID_FLOW_ENABLE_MASK |
                                     R_RCV_CTXT_CTRL_INTR_AVAIL_MASK);

    hfi1_enable_interrupt(hfi, HFI1_IS_RCV_AVAIL + CONTEXT);
    hfi1_write(hfi, FLOW_CSR, flow(last, suppress));
    check_flow(&r, psn(GENERATION, last), true, NO_HEADER, flow(0, suppress));
    hfi1_expect_no_interrupt(hfi, HFI1_IS_RCV_AVAIL + CONTEXT);
    check_placed(&r, r.first,
                 EXPECTED(TID, FIRST, 0, .psn = psn(GENERATION, 0)));
    assert_csr(hfi, FLOW_CSR, flow(1, suppress));
    hfi1_write(hfi, FLOW_CSR, flow(1, 0));
    check_flow(&r, psn(GENERATION, 1), true, GOOD_HEADER, flow(2, 0));

    /* libfabric's opx zeroes the table, and still expects delivery. */
    hfi1_write(hfi, FLOW_CSR, 0);
    check_flow(&r, psn(1, 1), true, GOOD_HEADER, 0);
    hfi1_write(hfi, FLOW_CSR, flow(1, suppress));
    hfi1_modify(hfi, UNIT_CSR(RCV_CTXT_CTRL, CONTEXT),
                R_RCV_CTXT_CTRL_TID_FLOW_ENABLE_MASK, 0);
    check_flow(&r, psn(1, 7), true, GOOD_HEADER, flow(1, suppress));
}

static void test_flow_errors(Hfi1 *hfi)
{
    const uint64_t bad_sequence = R_TID_FLOW_SEQ_MISMATCH_MASK;
    const uint64_t bad_generation = R_TID_FLOW_GEN_MISMATCH_MASK;
    const uint64_t keep = R_TID_FLOW_KEEP_AFTER_SEQ_ERR_MASK;
    const uint64_t next = psn(GENERATION + 1, 0) | R_TID_FLOW_VALID_MASK;
    Receiver r = start_receiver(hfi, R_RCV_CTXT_CTRL_TID_FLOW_ENABLE_MASK);

    hfi1_write(hfi, FLOW_CSR, flow(5, 0));
    check_flow(&r, psn(GENERATION, 6), false, NO_HEADER, flow(5, bad_sequence));
    /* The mismatch sticks until it is cleared by writing 1. */
    hfi1_write(hfi, FLOW_CSR, flow(5, keep));
    check_flow(&r, psn(GENERATION, 5), true, HFI1_RTE_FLOW_SEQUENCE,
               flow(5, keep | bad_sequence));
    hfi1_write(hfi, FLOW_CSR, flow(5, bad_sequence));
    check_flow(&r, psn(GENERATION, 5), true, GOOD_HEADER, flow(6, 0));

    for (unsigned kept = 0; kept < 4; kept++) {
        bool header = kept & 1, payload = kept & 2;
        uint64_t entry = flow(6, bad_generation |
            IN_FIELD(TID_FLOW, KEEP_ON_GEN_ERR, header) |
            IN_FIELD(TID_FLOW, KEEP_PAYLOAD_ON_GEN_ERR, payload));

        hfi1_write(hfi, FLOW_CSR, entry);
        check_flow(&r, psn(GENERATION + 1, 6), payload,
                   header ? HFI1_RTE_FLOW_GENERATION : NO_HEADER, entry);
    }
    assert_csr(hfi, ARRAY_CSR(RCV_COUNTER_ARRAY32,
                              HFI1_RCV_TID_FLOW_SEQ_MISMATCH_CNT), 2);
    assert_csr(hfi, ARRAY_CSR(RCV_COUNTER_ARRAY32,
                              HFI1_RCV_TID_FLOW_GEN_MISMATCH_CNT), 4);

    /* The driver recovers by starting the flow's next generation. */
    hfi1_write(hfi, FLOW_CSR, next | bad_generation);
    check_flow(&r, psn(GENERATION + 1, 0), true, GOOD_HEADER, next + 1);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    hfi1_add_test("/expected/placement", test_placement);
    hfi1_add_test("/expected/flow-in-order", test_flow_in_order);
    hfi1_add_test("/expected/flow-errors", test_flow_errors);
    return g_test_run();
}
