/*
 * The HFI 100's header queues and eager buffers.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "hfi1/driver.h"

enum { PAGE = HFI1_RCV_PAGE_BYTES };

/* Starts the context that verbs packets go to anew, with one-page buffers. */
static ReceiveQueue *configure(Hfi1 *hfi, uint64_t ctrl, unsigned entry_dws)
{
    hfi->verbs = (ReceiveQueue) { hfi->verbs.index, ctrl, entry_dws, PAGE };
    queue_start(hfi, &hfi->verbs);
    return &hfi->verbs;
}

static void test_sequence_wrap(Hfi1 *hfi)
{
    for (unsigned dws = 16; dws <= 32; dws *= 2) {
        ReceiveQueue *queue = configure(hfi, 0, dws);

        /* Every sequence number comes to every place in the queue. */
        for (unsigned i = 0; i <= QUEUE_ENTRIES * HFI1_RHF_LAST_SEQUENCE; i++) {
            assert_field(queue_check_delivery(queue, PACKET(.psn = i)), RHF,
                         SEQUENCE, i % 13 + 1);
            assert_csr(hfi, USER_CSR(RCV_HDR_TAIL, queue->index),
                       (i + 1) % QUEUE_ENTRIES * dws);
        }
        g_assert_cmphex(*queue->tail, ==, 0);
    }
}

static void test_dma_tail(Hfi1 *hfi)
{
    ReceiveQueue *queue = configure(hfi, R_RCV_CTXT_CTRL_TAIL_UPD_MASK, 32);

    for (unsigned i = 1; i <= 2 * QUEUE_ENTRIES + 1; i++) {
        const Packet *packet = PACKET();

        peer_send(hfi->peer, packet);
        WAIT_FOR(*queue->tail == i % QUEUE_ENTRIES * queue->entry_dws);
        queue_expect(queue, packet);
    }
}

static void check_placed(ReceiveQueue *queue, size_t bytes, unsigned index,
                         unsigned offset)
{
    uint64_t rhf = queue_check_delivery(queue, PACKET(.payload_bytes = bytes));

    assert_field(rhf, RHF, EAGER_INDEX, index);
    assert_field(rhf, RHF, EAGER_OFFSET, offset / HFI1_EAGER_ALIGN);
}

static void test_eager_packing(Hfi1 *hfi)
{
    ReceiveQueue *queue = configure(hfi, 0, 32);

    check_placed(queue, 4, 0, 0);
    /* The ICRC is not stored. */
    g_assert_cmphex(ldl_le_p(queue->buffers + 4), ==, 0);
    check_placed(queue, 64, 0, 64);
    check_placed(queue, 68, 0, 128);
    check_placed(queue, 0, 0, 256);
    check_placed(queue, PAGE - 256, 0, 256);
    check_placed(queue, 4, 1, 0);
    check_placed(queue, PAGE - 60, 2, 0);
    for (unsigned i = 3; i < 3 * QUEUE_BUFFERS; i++) {
        check_placed(queue, PAGE / 2, i % QUEUE_BUFFERS, 0);
        check_placed(queue, PAGE / 2 - 4, i % QUEUE_BUFFERS, PAGE / 2);
        assert_csr(hfi, USER_CSR(RCV_EGR_INDEX_TAIL, queue->index),
                   i % QUEUE_BUFFERS);
    }

    /* Enabling it again starts everything over. */
    queue = configure(hfi, R_RCV_CTXT_CTRL_ONE_PACKET_PER_BUFFER_MASK, 32);
    for (unsigned i = 0; i <= QUEUE_BUFFERS; i++) {
        check_placed(queue, 4, i % QUEUE_BUFFERS, 0);
    }
}

static void test_context_limits_buffers(Hfi1 *hfi)
{
    hfi1_modify(hfi, UNIT_CSR(RCV_CTXT_CTRL, hfi->verbs.index),
                R_RCV_CTXT_CTRL_EGR_BUF_SIZE_MASK,
                IN_FIELD(RCV_CTXT_CTRL, EGR_BUF_SIZE, 1));
    check_placed(&hfi->verbs, PAGE, 0, 0);
    check_placed(&hfi->verbs, 4, 1, 0);
    queue_restart(&hfi->verbs);
}

/* The model takes these in several turns, with no more doorbells. */
static void test_long_batch(Hfi1 *hfi)
{
    const Packet *packet = PACKET();
    unsigned sent = 0;

    configure(hfi, 0, 32);
    machine_pause(hfi->machine);
    while (peer_try_send(hfi->peer, packet)) {
        sent++;
    }
    settle();
    machine_resume(hfi->machine);
    WAIT_FOR(hfi1_read(hfi, A_DCC_PRF_PORT_RCV_PKTS_CNT) == sent);
    assert_csr(hfi, UNIT_CSR(RCV_HDR_OVFL_CNT, hfi->verbs.index),
               sent - (QUEUE_ENTRIES - 1));
    for (unsigned i = 1; i < QUEUE_ENTRIES; i++) {
        queue_expect(&hfi->verbs, packet);
    }
}

static void test_bad_setup(Hfi1 *hfi)
{
    ReceiveQueue *queue = configure(hfi, 0, 32);
    const Packet *large = PACKET(.payload_bytes = PAGE + 4);
    const Packet *small = PACKET();

    peer_send(hfi->peer, large);
    queue_expect_header(queue, large, R_RHF_TID_ERR_MASK);
    machine_expect_log(hfi->machine, "hfi0: RCV_ARRAY: *has 4096 bytes*");
    queue_map_buffer(queue, 0, queue->buffers, 0);
    peer_send(hfi->peer, small);
    queue_expect_header(queue, small, R_RHF_TID_ERR_MASK);
    machine_expect_log(hfi->machine, "hfi0: RCV_ARRAY: *has 0 bytes*");

    queue = configure(hfi, 0, 2);
    peer_send(hfi->peer, small);
    machine_expect_log(hfi->machine, "hfi0: RCV_HDR_ENT_SIZE[1]: *not fit*");
    queue_expect_nothing(queue);

    /* The driver pads its bursts with zeros, over live entries. */
    queue = configure(hfi, 0, 32);
    qtest_memset(hfi->machine->qts, hfi->slot.bar + HFI1_RCV_ARRAY, 0, PAGE);
    queue_check_delivery(queue, small);
}

/* Releases nothing. The buffer being filled is the tail, so all are used. */
static void fill_buffers(ReceiveQueue *queue)
{
    for (unsigned i = 0; i < QUEUE_BUFFERS; i++) {
        const Packet *packet = PACKET(.payload_bytes = PAGE);

        peer_send(queue->hfi->peer, packet);
        queue_take_packet(queue, packet);
    }
}

static void test_header_queue_full_drops(Hfi1 *hfi)
{
    ReceiveQueue *queue =
        configure(hfi, R_RCV_CTXT_CTRL_DONT_DROP_EGR_FULL_MASK, 32);

    queue_fill(queue);
    peer_send(hfi->peer, PACKET());
    peer_send(hfi->peer, PACKET());
    WAIT_FOR(hfi1_read(hfi, UNIT_CSR(RCV_HDR_OVFL_CNT, queue->index)) == 2);
    queue_release(queue);
    queue_expect_nothing(queue);
    queue_check_delivery(queue, PACKET());
    /* The driver bounces the link when this one rises. */
    assert_csr(hfi, ARRAY_CSR(RCV_COUNTER_ARRAY32, HFI1_RCV_BUF_OVFL_CNT), 0);
}

static void test_eager_full_drops(Hfi1 *hfi)
{
    ReceiveQueue *queue =
        configure(hfi, R_RCV_CTXT_CTRL_DONT_DROP_RHQ_FULL_MASK, 32);
    const Packet *empty = PACKET(.payload_bytes = 0);
    const Packet *lost = PACKET();

    fill_buffers(queue);
    peer_send(hfi->peer, empty);
    queue_take_packet(queue, empty);
    peer_send(hfi->peer, lost);
    queue_expect_header(queue, lost, R_RHF_TID_ERR_MASK);
    assert_csr(hfi, ARRAY_CSR(RCV_COUNTER_ARRAY32, HFI1_RCV_TID_FULL_ERR_CNT),
               1);
    check_placed(queue, 4, 0, 0);
}

/* The queue is full. Nothing may be lost, and VL15 must not be held up. */
static void check_holds(ReceiveQueue *queue, uint64_t head_csr, uint64_t head)
{
    Hfi1 *hfi = queue->hfi;
    const Packet *first = PACKET();
    const Packet *more = PACKET(.payload_bytes = PAGE);
    unsigned waiting = 0;

    peer_send(hfi->peer, first);
    while (peer_try_send(hfi->peer, more)) {
        g_assert_cmpuint(++waiting, <, RING_BYTES / PAGE);
    }
    queue_expect_nothing(queue);
    g_assert_false(peer_try_send(hfi->peer, more));
    queue_check_delivery(&hfi->control, PACKET_SMP());

    hfi1_write(hfi, head_csr, head);
    queue_expect(queue, first);
    while (waiting--) {
        queue_expect(queue, more);
    }
    queue_check_delivery(queue, PACKET());
    assert_csr(hfi, UNIT_CSR(RCV_HDR_OVFL_CNT, queue->index), 0);
}

static void test_header_queue_full_holds(Hfi1 *hfi)
{
    ReceiveQueue *queue = configure(hfi, QUEUE_NO_DROP, 32);

    queue_fill(queue);
    check_holds(queue, USER_CSR(RCV_HDR_HEAD, queue->index), queue->entry_dws);
}

static void test_eager_full_holds(Hfi1 *hfi)
{
    ReceiveQueue *queue = configure(hfi, QUEUE_NO_DROP, 32);

    fill_buffers(queue);
    check_holds(queue, USER_CSR(RCV_EGR_INDEX_HEAD, queue->index), 1);
    g_assert_cmpuint(hfi1_read(hfi, ARRAY_CSR(RCV_COUNTER_ARRAY32,
                                              HFI1_RCV_CONTEXT_EGR_STALL_CNT)),
                     >, 0);
}

static void test_hold_ends(Hfi1 *hfi)
{
    const Packet *behind = PACKET(.dlid = MULTICAST_LID);

    queue_fill(&hfi->verbs);
    peer_send(hfi->peer, PACKET());
    peer_send(hfi->peer, behind);
    queue_expect_nothing(&hfi->control);
    queue_restart(&hfi->verbs);
    queue_expect(&hfi->control, behind);

    queue_fill(&hfi->verbs);
    peer_send(hfi->peer, PACKET());
    queue_expect_nothing(&hfi->verbs);
    hfi1_freeze(hfi);
    WAIT_FOR(hfi1_read(hfi, A_DCC_PRF_PORT_RCV_PKTS_CNT) ==
             2 * QUEUE_ENTRIES + 1);
    hfi1_unfreeze(hfi);
}

static void test_interrupts(Hfi1 *hfi)
{
    unsigned context = hfi->verbs.index;
    unsigned available = HFI1_IS_RCV_AVAIL + context;
    unsigned urgent = HFI1_IS_RCV_URGENT + context;

    hfi1_enable_interrupt(hfi, available);
    hfi1_enable_interrupt(hfi, urgent);
    queue_check_delivery(&hfi->verbs,
                         PACKET_KDETH(context, R_KDETH_INTERRUPT_MASK));
    hfi1_expect_interrupt(hfi, urgent);
    hfi1_expect_no_interrupt(hfi, available);

    configure(hfi, R_RCV_CTXT_CTRL_INTR_AVAIL_MASK, 32);
    for (unsigned i = 0; i < 2; i++) {
        const Packet *packet = PACKET_KDETH(context, 0);

        peer_send(hfi->peer, packet);
        hfi1_expect_interrupt(hfi, available);
        queue_expect(&hfi->verbs, packet);
        hfi1_expect_no_interrupt(hfi, available);
    }
    hfi1_expect_no_interrupt(hfi, urgent);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    hfi1_add_test("/receive/sequence-wrap", test_sequence_wrap);
    hfi1_add_test("/receive/dma-tail", test_dma_tail);
    hfi1_add_test("/receive/eager-packing", test_eager_packing);
    hfi1_add_test("/receive/context-limits-buffers",
                  test_context_limits_buffers);
    hfi1_add_test("/receive/long-batch", test_long_batch, NO_WAKE_UPS);
    hfi1_add_test("/receive/bad-setup", test_bad_setup);
    hfi1_add_test("/receive/header-queue-full/drops",
                  test_header_queue_full_drops);
    hfi1_add_test("/receive/header-queue-full/holds",
                  test_header_queue_full_holds);
    hfi1_add_test("/receive/eager-full/drops", test_eager_full_drops);
    hfi1_add_test("/receive/eager-full/holds", test_eager_full_holds,
                  .transport = PEER_STREAM);
    hfi1_add_test("/receive/hold-ends", test_hold_ends);
    hfi1_add_test("/receive/interrupts", test_interrupts);
    return g_test_run();
}
