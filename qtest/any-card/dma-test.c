/*
 * Where, when and in what order the card reaches into the machine.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "qemu/cutils.h"
#include "common/card.h"
#include "common/iommu.h"

#define MARK 0x4d21

static Card *start_with_neighbor(const CardType *type, Slot *neighbor)
{
    g_autofree char *second = g_strdup_printf("-device %s,bus=rp1",
                                              type->device);
    Card *card = card_start(type, PEER_SHARED_MEMORY, second);

    slot_init(neighbor, card->machine, 1);
    return card;
}

/* @bait would keep whatever reached it. */
static void check_dma_refused(Card *card, uint64_t bait)
{
    QTestState *qts = card->machine->qts;
    uint64_t before = qtest_readq(qts, bait);

    card->type->aim_dma(card, bait);
    machine_skip_log(card->machine);
    card_push_traffic(card);
    machine_expect_log(card->machine, "hfi0: *: DMA write*failed");
    settle();
    g_assert_cmphex(qtest_readq(qts, bait), ==, before);
    card_check_recovery(card);
}

static void test_dma_at_devices(const CardType *type)
{
    Slot neighbor;
    Card *card = start_with_neighbor(type, &neighbor);

    check_dma_refused(card, card->slot->bar + type->scratch);
    check_dma_refused(card, neighbor.bar + type->scratch);
    check_dma_refused(card, card->slot->card.address + PCI_BASE_ADDRESS_0);
    card_stop(card);
}

static void interrupt_at(Card *card, uint64_t address, uint16_t data)
{
    card->type->aim_interrupts(card, address, data);
    peer_send(card->peer, SMALL_PACKET);
}

static void test_messages_at_devices(const CardType *type)
{
    Slot neighbor;
    Card *card = start_with_neighbor(type, &neighbor);

    interrupt_at(card, card->slot->bar + type->scratch, MARK);
    machine_expect_log(card->machine, "*Blocked re-entrant IO*");
    g_assert_cmphex(card_read(card, type->scratch), ==, 0);
    card_check_recovery(card);

    interrupt_at(card, neighbor.bar + type->alarm, MARK);
    card_check_recovery(card);

    interrupt_at(card, card->slot->card.address + PCI_COMMAND, 0);
    WAIT_FOR(!config_read(&card->slot->card, PCI_COMMAND, 2));
    card_check_recovery(card);
    card_stop(card);
}

static GBytes *copy_memory(const Machine *machine)
{
    return g_bytes_new(machine->ram, machine->allocated);
}

/* What arrives after @stop is delivered after @go, and not a byte sooner. */
static void check_gate(Card *card, void (*stop)(Card *), void (*go)(Card *))
{
    const Packet *packets[] = { LARGE_PACKET, SMALL_PACKET, LARGE_PACKET };
    uint32_t *message = machine_alloc(card->machine, sizeof(*message));
    g_autoptr(GBytes) before = NULL, after = NULL;

    peer_send(card->peer, packets[0]);
    card->type->expect(card, packets[0]);
    card->type->aim_interrupts(card, machine_address(card->machine, message),
                               MARK);
    stop(card);
    before = copy_memory(card->machine);
    peer_send(card->peer, packets[1]);
    peer_send(card->peer, packets[2]);
    settle();
    after = copy_memory(card->machine);
    g_assert_true(g_bytes_equal(before, after));

    go(card);
    WAIT_FOR(*message == MARK);
    card->type->expect(card, packets[1]);
    card->type->expect(card, packets[2]);
    card_check_traffic(card);
}

static void pause_vm(Card *card)
{
    machine_pause(card->machine);
}

static void resume_vm(Card *card)
{
    machine_resume(card->machine);
}

static void test_paused(Card *card)
{
    check_gate(card, pause_vm, resume_vm);
}

static void forbid_mastering(Card *card)
{
    slot_set_bus_master(card->slot, false);
}

static void allow_mastering(Card *card)
{
    slot_set_bus_master(card->slot, true);
}

static void test_bus_mastering(Card *card)
{
    check_gate(card, forbid_mastering, allow_mastering);
}

static void test_iommu(const CardType *type)
{
    Card *card = card_start(type, PEER_SHARED_MEMORY, IOMMU_ARGUMENTS);
    Iommu iommu = iommu_enable(card->machine);
    uint8_t *pages = machine_alloc(card->machine, 2 * IOMMU_PAGE_BYTES);
    uint8_t *hole = pages + IOMMU_PAGE_BYTES;

    card->first_byte = card->machine->allocated;
    for (size_t lead = 0; lead <= sizeof(uint64_t); lead += sizeof(uint64_t)) {
        /* It is used, so that a stale translation would reach it. */
        iommu_set_present(&iommu, hole, true);
        type->aim_dma(card, machine_address(card->machine, hole - lead));
        card_push_traffic(card);
        WAIT_FOR(!buffer_is_zero(hole, IOMMU_PAGE_BYTES));
        settle();

        iommu_set_present(&iommu, hole, false);
        memset(hole, 0, IOMMU_PAGE_BYTES);
        machine_skip_log(card->machine);
        peer_send(card->peer, LARGE_PACKET);
        settle();
        g_assert_cmpuint(machine_skip_log(card->machine), >, 0);
        g_assert_true(buffer_is_zero(hole, IOMMU_PAGE_BYTES));
        card_check_recovery(card);
    }
    card_stop(card);
}

/* It looks at each payload the moment that the card announces it. */
static void test_polling_guest(Card *card)
{
    for (unsigned i = 0; i < 500; i++) {
        const Packet *packet = LARGE_PACKET;

        peer_send(card->peer, packet);
        while (!card->type->has_packet(card)) {
            g_thread_yield();
        }
        card->type->expect(card, packet);
    }
    card_check_traffic(card);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    card_add_type_test("/dma/at-devices", test_dma_at_devices);
    card_add_type_test("/dma/messages-at-devices", test_messages_at_devices);
    card_add_test("/dma/paused", test_paused);
    card_add_test("/dma/bus-mastering", test_bus_mastering);
    card_add_type_test("/dma/iommu", test_iommu);
    card_add_test("/dma/polling-guest", test_polling_guest);
    return g_test_run();
}
