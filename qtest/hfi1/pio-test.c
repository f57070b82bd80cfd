/*
 * The HFI 100's send contexts and their credits.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "hfi1/driver.h"

enum { CONTEXT = 13, DEPTH = 18 };

/* Exactly fills so many blocks. */
#define PACKET_OF_BLOCKS(count) PACKET(.payload_bytes = \
    (count) * HFI1_PIO_BLOCK_BYTES - HFI1_PBC_BYTES - PACKET_LRH_BYTES - \
    PACKET_BTH_BYTES)

static SendContext start_context(Hfi1 *hfi, unsigned threshold)
{
    SendContext sc = { CONTEXT, HFI1_PIO_BLOCKS - DEPTH, DEPTH, threshold };

    pio_start(hfi, &sc);
    return sc;
}

static void force_credits(SendContext *sc, bool level)
{
    hfi1_write(sc->hfi, UNIT_CSR(SEND_CTXT_CREDIT_FORCE, sc->index), level);
}

/* Long enough for the credit counter to wrap as well as the ring. */
static void test_wrap(Hfi1 *hfi)
{
    SendContext sc = start_context(hfi, 1);

    for (size_t payload = 0; sc.filled <= R_CREDIT_COUNTER_MASK + DEPTH;
         payload = (payload + 52) % 1128) {
        pio_check_delivery(&sc, PACKET(.payload_bytes = payload));
        g_assert_cmphex(*sc.credit, ==, R_CREDIT_DUE_TO_THRESHOLD_MASK |
                                        (sc.filled & R_CREDIT_COUNTER_MASK));
    }
    pio_check_delivery(&sc, PACKET_OF_BLOCKS(DEPTH));
}

static void test_every_context(Hfi1 *hfi)
{
    SendContext contexts[HFI1_SEND_CONTEXTS];
    const Packet *packet = PACKET_OF_BLOCKS(2);

    for (unsigned i = 0; i < HFI1_SEND_CONTEXTS; i++) {
        contexts[i] = (SendContext) { i, i * DEPTH, DEPTH, 1 };
        pio_start(hfi, &contexts[i]);
        pio_write_block(&contexts[i], 0, hfi1_pbc(packet), packet, 0);
    }
    for (unsigned i = 0; i < HFI1_SEND_CONTEXTS; i++) {
        g_assert_cmphex(*contexts[i].credit, ==, 0);
        pio_write_block(&contexts[i], 0, hfi1_pbc(packet), packet, 1);
        peer_expect(hfi->peer, packet);
        assert_field(*contexts[i].credit, CREDIT, COUNTER, 2);
    }

    /* The last of them took its place. */
    pio_start(hfi, &hfi->pio);
}

static void test_out_of_order(Hfi1 *hfi)
{
    SendContext *sc = &hfi->pio;
    const Packet *first = PACKET_OF_BLOCKS(3);
    const Packet *second = PACKET_OF_BLOCKS(2);
    uint64_t pbc = hfi1_pbc(first);

    pio_write_block(sc, 3, hfi1_pbc(second), second, 1);
    pio_write_block(sc, 3, hfi1_pbc(second), second, 0);
    pio_write_block(sc, 0, pbc, first, 2);
    pio_write_block(sc, 0, pbc, first, 0);
    for (int offset = HFI1_PIO_BLOCK_BYTES - sizeof(pbc); offset >= 0;
         offset -= sizeof(pbc)) {
        peer_expect_nothing(hfi->peer);
        qtest_writeq(hfi->machine->qts, pio_address(sc, 1, false) + offset,
                     ldq_le_p(first->bytes + HFI1_PIO_BLOCK_BYTES -
                              HFI1_PBC_BYTES + offset));
    }
    peer_expect(hfi->peer, first);
    peer_expect(hfi->peer, second);
    assert_field(*sc->credit, CREDIT, COUNTER, 5);
    sc->filled = pio_blocks(first) + pio_blocks(second);
}

static void test_credit_return(Hfi1 *hfi)
{
    SendContext sc = start_context(hfi, 4);
    const Packet *packet = PACKET_OF_BLOCKS(1);

    pio_check_delivery(&sc, PACKET_OF_BLOCKS(3));
    assert_csr(hfi, UNIT_CSR(SEND_CTXT_CREDIT_STATUS, CONTEXT),
               IN_FIELD(SEND_CTXT_CREDIT_STATUS, FREE, 3));
    g_assert_cmphex(*sc.credit, ==, 0);
    pio_check_delivery(&sc, packet);
    pio_check_delivery(&sc, packet);
    assert_csr(hfi, UNIT_CSR(SEND_CTXT_CREDIT_STATUS, CONTEXT),
               IN_FIELD(SEND_CTXT_CREDIT_STATUS, FREE, 5) | 4);
    g_assert_cmphex(*sc.credit, ==, 4 | R_CREDIT_DUE_TO_THRESHOLD_MASK);
    pio_send_with_pbc(&sc, hfi1_pbc(packet) | R_PBC_CREDIT_RETURN_MASK, packet);
    peer_expect(hfi->peer, packet);
    g_assert_cmphex(*sc.credit, ==, 6 | R_CREDIT_DUE_TO_PBC_MASK);

    /* With no threshold, only the rising edge of a force returns them. */
    sc = start_context(hfi, 0);
    pio_check_delivery(&sc, PACKET_OF_BLOCKS(DEPTH));
    g_assert_cmphex(*sc.credit, ==, 0);
    force_credits(&sc, true);
    pio_check_delivery(&sc, packet);
    force_credits(&sc, true);
    g_assert_cmphex(*sc.credit, ==, DEPTH | R_CREDIT_DUE_TO_FORCE_MASK);
}

static void test_credit_interrupt(Hfi1 *hfi)
{
    const unsigned source = HFI1_IS_SEND_CREDIT + CONTEXT;
    SendContext sc = start_context(hfi, DEPTH);
    const Packet *packet = PACKET_OF_BLOCKS(2);

    hfi1_enable_interrupt(hfi, source);
    pio_check_delivery(&sc, PACKET_OF_BLOCKS(DEPTH));
    hfi1_expect_no_interrupt(hfi, source);

    /* The driver sleeps on this although every credit is already back. */
    hfi1_modify(hfi, UNIT_CSR(SEND_CTXT_CREDIT_CTRL, CONTEXT), 0,
                R_SEND_CTXT_CREDIT_CTRL_INTERRUPT_MASK);
    pio_write_block(&sc, 0, hfi1_pbc(packet), packet, 0);
    force_credits(&sc, true);
    hfi1_expect_interrupt(hfi, source);

    /* It also hears of blocks that were still queued at the force. */
    pio_write_block(&sc, 0, hfi1_pbc(packet), packet, 1);
    hfi1_expect_interrupt(hfi, source);
    assert_field(*sc.credit, CREDIT, COUNTER, DEPTH + 2);
    sc.filled += pio_blocks(packet);

    /* While nothing can leave, it sleeps and does not spin. */
    hfi1_inject(hfi, "egress-hold");
    pio_send(&sc, packet);
    force_credits(&sc, false);
    force_credits(&sc, true);
    hfi1_expect_no_interrupt(hfi, source);
    hfi1_inject(hfi, "egress-release");
    hfi1_expect_interrupt(hfi, source);
    peer_expect(hfi->peer, packet);
    peer_expect(hfi->peer, packet);
}

static void check_halt(SendContext *sc, uint64_t error, const char *message)
{
    machine_expect_log(sc->hfi->machine, message);
    /* A halted context discards what a writer goes on to store. */
    sc->filled = 0;
    pio_send(sc, PACKET());
    peer_expect_nothing(sc->hfi->peer);
    pio_expect_halt(sc, error);
    pio_check_delivery(sc, PACKET_OF_BLOCKS(DEPTH));
    assert_field(*sc->credit, CREDIT, COUNTER, DEPTH);
}

static void fill_block(SendContext *sc, unsigned block, bool sop)
{
    qtest_memset(sc->hfi->machine->qts, pio_address(sc, block, sop), 1,
                 HFI1_PIO_BLOCK_BYTES);
}

static void test_halts(Hfi1 *hfi)
{
    QTestState *qts = hfi->machine->qts;
    SendContext sc = start_context(hfi, 1);
    const Packet *packet = PACKET_OF_BLOCKS(2);
    const Packet *oversize = PACKET_OF_BLOCKS(DEPTH + 1);

    fill_block(&sc, 0, false);
    check_halt(&sc, R_SEND_CTXT_ERR_INCONSISTENT_SOP_MASK,
               "hfi0: send context 13: *without the SOP window");
    pio_write_block(&sc, 0, hfi1_pbc(packet), packet, 0);
    fill_block(&sc, 1, true);
    check_halt(&sc, R_SEND_CTXT_ERR_INCONSISTENT_SOP_MASK,
               "*through the SOP window");

    qtest_writel(qts, pio_address(&sc, 0, true), 0);
    check_halt(&sc, R_SEND_CTXT_ERR_CROSSES_BOUNDARY_MASK,
               "*4-byte PIO write*");
    fill_block(&sc, DEPTH, false);
    check_halt(&sc, R_SEND_CTXT_ERR_OUT_OF_BOUNDS_MASK,
               "*beyond its 18 blocks");
    fill_block(&sc, 1, false);
    fill_block(&sc, 1, false);
    check_halt(&sc, R_SEND_CTXT_ERR_OVERFLOW_MASK, "*without credit");

    pio_write_block(&sc, 0, 0, packet, 0);
    check_halt(&sc, R_SEND_CTXT_ERR_DISALLOWED_PACKET_MASK, "*needs 0 of*");
    pio_write_block(&sc, 0, hfi1_pbc(oversize), oversize, 0);
    check_halt(&sc, R_SEND_CTXT_ERR_DISALLOWED_PACKET_MASK, "*needs 19 of*");
}

static void test_bad_setup(Hfi1 *hfi)
{
    SendContext sc = { CONTEXT, HFI1_PIO_BLOCKS - 1, DEPTH };

    pio_start(hfi, &sc);
    machine_expect_log(hfi->machine, "hfi0: SEND_CTXT_CTRL[13]: *do not fit");
    pio_send(&sc, PACKET_OF_BLOCKS(2));
    sc = start_context(hfi, 1);
    hfi1_modify(hfi, UNIT_CSR(SEND_CTXT_CTRL, CONTEXT),
                R_SEND_CTXT_CTRL_ENABLE_MASK, 0);
    pio_send(&sc, PACKET());
    peer_expect_nothing(hfi->peer);

    hfi1_write(hfi, A_SEND_PIO_INIT_CTXT, R_SEND_PIO_INIT_CTXT_SINGLE_MASK |
               IN_FIELD(SEND_PIO_INIT_CTXT, CONTEXT, HFI1_SEND_CONTEXTS));
    machine_expect_log(hfi->machine, "hfi0: SEND_PIO_INIT_CTXT: *context 160");
    assert_field(hfi1_read(hfi, A_SEND_PIO_INIT_CTXT), SEND_PIO_INIT_CTXT,
                 ERROR, true);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    hfi1_add_test("/pio/wrap", test_wrap);
    hfi1_add_test("/pio/every-context", test_every_context);
    hfi1_add_test("/pio/out-of-order", test_out_of_order);
    hfi1_add_test("/pio/credit-return", test_credit_return);
    hfi1_add_test("/pio/credit-interrupt", test_credit_interrupt);
    hfi1_add_test("/pio/halts", test_halts);
    hfi1_add_test("/pio/bad-setup", test_bad_setup);
    return g_test_run();
}
