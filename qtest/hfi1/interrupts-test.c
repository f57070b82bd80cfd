/*
 * The HFI 100's interrupt controller.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "hfi1/driver.h"

enum { SOURCE = HFI1_IS_RCV_AVAIL + 70, VECTOR = HFI1_MSIX_VECTORS - 1 };

static void route(Hfi1 *hfi, unsigned source, unsigned vector, bool enabled)
{
    hfi1_write_table(hfi, A_CCE_INT_MAP, BITS_PER_BYTE, source, vector);
    hfi1_write_table(hfi, A_CCE_INT_MASK, 1, source, enabled);
}

static void check_status_latches_while_masked(Hfi1 *hfi)
{
    for (unsigned word = 0; word < HFI1_INT_WORDS; word++) {
        hfi1_write(hfi, ARRAY_CSR(CCE_INT_FORCE, word), UINT64_MAX);
        assert_csr(hfi, ARRAY_CSR(CCE_INT_STATUS, word), UINT64_MAX);
        assert_csr(hfi, ARRAY_CSR(CCE_INT_CLEAR, word), 0);
        hfi1_write(hfi, ARRAY_CSR(CCE_INT_CLEAR, word), UINT32_MAX);
        assert_csr(hfi, ARRAY_CSR(CCE_INT_STATUS, word), ~0ull << 32);
        hfi1_write(hfi, ARRAY_CSR(CCE_INT_CLEAR, word), UINT64_MAX);
    }
    g_assert_false(slot_take_message(&hfi->slot, 0));
}

static void test_every_source(Hfi1 *hfi)
{
    slot_enable_msix(&hfi->slot);
    for (unsigned vector = 0; vector < HFI1_MSIX_VECTORS; vector++) {
        slot_capture_vector(&hfi->slot, vector);
    }
    check_status_latches_while_masked(hfi);
    for (unsigned source = 0; source < HFI1_INT_SOURCES; source++) {
        /* An odd step reaches every vector, in no simple order. */
        unsigned vector = source * 37 % HFI1_MSIX_VECTORS;

        route(hfi, source, vector, true);
        g_assert_false(slot_take_message(&hfi->slot, vector));
        hfi1_force_interrupt(hfi, source);
        g_assert_true(slot_take_message(&hfi->slot, vector));
        hfi1_write(hfi, ARRAY_CSR(CCE_INT_CLEAR, source / 64), UINT64_MAX);
    }
}

static void test_edge_per_source(Hfi1 *hfi)
{
    Slot *slot = &hfi->slot;

    slot_capture_vector(slot, VECTOR);
    route(hfi, SOURCE, VECTOR, true);
    hfi1_force_interrupt(hfi, SOURCE);
    g_assert_true(slot_take_message(slot, VECTOR));
    hfi1_force_interrupt(hfi, SOURCE);
    route(hfi, SOURCE, VECTOR, true);
    g_assert_false(slot_take_message(slot, VECTOR));

    /* Another source on the vector has its own edge, here by unmasking. */
    route(hfi, SOURCE + 1, VECTOR, false);
    hfi1_force_interrupt(hfi, SOURCE + 1);
    g_assert_false(slot_take_message(slot, VECTOR));
    route(hfi, SOURCE + 1, VECTOR, true);
    g_assert_true(slot_take_message(slot, VECTOR));

    /* The receive handler clears, and forces if packets remain. */
    hfi1_write(hfi, ARRAY_CSR(CCE_INT_CLEAR, SOURCE / 64),
               BIT_ULL(SOURCE % 64));
    g_assert_false(slot_take_message(slot, VECTOR));
    hfi1_force_interrupt(hfi, SOURCE);
    g_assert_true(slot_take_message(slot, VECTOR));
}

static void test_masked_vector(Hfi1 *hfi)
{
    const uint64_t pending = ARRAY_CSR(CCE_MSIX_PBA, VECTOR / 64);

    slot_capture_vector(&hfi->slot, VECTOR);
    slot_mask_vector(&hfi->slot, VECTOR, true);
    route(hfi, SOURCE, VECTOR, true);
    hfi1_force_interrupt(hfi, SOURCE);
    g_assert_false(slot_take_message(&hfi->slot, VECTOR));
    assert_csr(hfi, pending, BIT_ULL(VECTOR % 64));
    slot_mask_vector(&hfi->slot, VECTOR, false);
    g_assert_true(slot_take_message(&hfi->slot, VECTOR));
    assert_csr(hfi, pending, 0);
}

/* An engine's three sources have one handler, which gets one message. */
static void test_blocked(Hfi1 *hfi)
{
    const uint64_t blocked = ARRAY_CSR(CCE_INT_BLOCKED, HFI1_IS_SDMA / 64);

    hfi1_enable_interrupt(hfi, HFI1_IS_SDMA);
    hfi1_enable_interrupt(hfi, HFI1_IS_SDMA_IDLE);
    hfi1_enable_interrupt(hfi, HFI1_IS_SDMA_IDLE + 1);
    hfi1_force_interrupt(hfi, HFI1_IS_SDMA);
    hfi1_force_interrupt(hfi, HFI1_IS_SDMA_IDLE);
    hfi1_force_interrupt(hfi, HFI1_IS_SDMA_IDLE + 1);
    hfi1_expect_interrupt(hfi, HFI1_IS_SDMA_IDLE + 1);
    hfi1_expect_no_interrupt(hfi, HFI1_IS_SDMA_IDLE);
    assert_csr(hfi, blocked, BIT_ULL(HFI1_IS_SDMA_IDLE % 64));
    hfi1_expect_interrupt(hfi, HFI1_IS_SDMA);
    hfi1_expect_interrupt(hfi, HFI1_IS_SDMA_IDLE);
    assert_csr(hfi, blocked, 0);
}

static void cause_pio_error(Hfi1 *hfi)
{
    hfi1_write(hfi, HFI1_PIO + IN_FIELD(PIO_ADDR, CONTEXT, HFI1_SEND_CONTEXTS),
               0);
    machine_expect_log(hfi->machine, "hfi0: *context 160*does not exist");
    assert_csr(hfi, A_SEND_PIO_ERR_STATUS,
               R_SEND_PIO_ERR_STATUS_WRITE_BAD_CTXT_MASK);
}

static void test_second_level(Hfi1 *hfi)
{
    hfi1_enable_interrupt(hfi, HFI1_IS_PIO_ERR);
    cause_pio_error(hfi);
    hfi1_expect_no_interrupt(hfi, HFI1_IS_PIO_ERR);
    hfi1_write(hfi, A_SEND_PIO_ERR_MASK, UINT64_MAX);
    hfi1_expect_interrupt(hfi, HFI1_IS_PIO_ERR);

    /* It is a pulse: status that stays set must not cause a storm. */
    hfi1_expect_no_interrupt(hfi, HFI1_IS_PIO_ERR);
    hfi1_write(hfi, A_SEND_PIO_ERR_CLEAR, UINT64_MAX);
    assert_csr(hfi, A_SEND_PIO_ERR_STATUS, 0);
    cause_pio_error(hfi);
    hfi1_expect_interrupt(hfi, HFI1_IS_PIO_ERR);
    hfi1_write(hfi, A_SEND_PIO_ERR_CLEAR, UINT64_MAX);
}

static void test_counters(Hfi1 *hfi)
{
    static const unsigned bounds[HFI1_INT_COUNTERS + 1] = {
        HFI1_IS_CCE_ERR, HFI1_IS_SDMA, HFI1_IS_PBC, HFI1_IS_RCV_AVAIL,
        HFI1_IS_RCV_URGENT, HFI1_IS_SEND_CREDIT,
        HFI1_IS_SEND_CREDIT + HFI1_SEND_CONTEXTS,
    };

    for (unsigned kind = 0; kind < HFI1_INT_COUNTERS; kind++) {
        unsigned first = bounds[kind], last = bounds[kind + 1] - 1;

        hfi1_write(hfi, ARRAY_CSR(CCE_INT_COUNTER_ARRAY32, kind), UINT32_MAX);
        hfi1_enable_interrupt(hfi, first);
        hfi1_enable_interrupt(hfi, last);
        hfi1_force_interrupt(hfi, first);
        hfi1_force_interrupt(hfi, last);
        assert_csr(hfi, ARRAY_CSR(CCE_INT_COUNTER_ARRAY32, kind), 1);
    }
}

/* A message is a memory write, which the guest may aim anywhere. */
static void test_message_resets_card(Hfi1 *hfi)
{
    unsigned source = HFI1_IS_RCV_AVAIL + hfi->verbs.index;
    uint64_t control = hfi->slot.card.address + PCI_EXP_DEVCTL +
                       config_find_capability(&hfi->slot.card, PCI_CAP_ID_EXP);

    hfi->verbs.ctrl |= R_RCV_CTXT_CTRL_INTR_AVAIL_MASK;
    queue_restart(&hfi->verbs);
    hfi1_enable_interrupt(hfi, source);
    slot_aim_vector(&hfi->slot, hfi->vectors[source], control,
                    PCI_EXP_DEVCTL_BCR_FLR);
    peer_send(hfi->peer, PACKET());
    WAIT_FOR(!link_is_up(&hfi->peer->cable.link));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    hfi1_add_test("/interrupts/every-source", test_every_source, STAGE_POWERED,
                  .end = STAGE_POWERED);
    hfi1_add_test("/interrupts/edge-per-source", test_edge_per_source);
    hfi1_add_test("/interrupts/masked-vector", test_masked_vector);
    hfi1_add_test("/interrupts/blocked", test_blocked);
    hfi1_add_test("/interrupts/second-level", test_second_level);
    hfi1_add_test("/interrupts/counters", test_counters);
    hfi1_add_test("/interrupts/message-resets-card", test_message_resets_card,
                  .end = STAGE_POWERED);
    return g_test_run();
}
