/*
 * Resets, hot-plug and failures to realize, all under traffic.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "common/card.h"
#include "common/process.h"

static void reset_function(Card *card)
{
    slot_function_reset(card->slot);
}

static void reset_bus(Card *card)
{
    slot_bus_reset(card->slot);
}

static void reset_machine(Card *card)
{
    qtest_system_reset(card->machine->qts);
}

static void test_resets(Card *card)
{
    void (*const resets[])(Card *) = {
        card->type->reset_chip, reset_bus, reset_machine, reset_function,
    };
    /* The QLE7140 is older than the last of them. */
    size_t count = ARRAY_SIZE(resets) - (card->type == &qle7140_card);

    for (size_t i = 0; i < count; i++) {
        card_push_traffic(card);
        resets[i](card);
        WAIT_FOR(!link_is_up(&card->peer->cable.link));
        card_bring_up(card, STAGE_POWERED);
        card_check_traffic(card);
    }
}

static void check_replug(Card *card)
{
    card_bring_up(card, STAGE_UNPLUGGED);
    machine_skip_log(card->machine);
    card_check_traffic(card);
}

static void test_replug(Card *card)
{
    pid_t qemu = qtest_pid(card->machine->qts);
    unsigned descriptors = process_descriptors(qemu);

    for (unsigned i = 0; i < 3; i++) {
        card_push_traffic(card);
        slot_unplug(card->slot, "hfi0");
        check_replug(card);
    }
    g_assert_cmpuint(process_descriptors(qemu), ==, descriptors);
}

/* As with a second vCPU, the later accesses were decoded before it went. */
static void test_access_outlives_card(Card *card)
{
    card->type->aim_interrupts(card, slot_power_switch(card->slot), SLOT_OFF);
    qtest_memset(card->machine->qts, card->slot->bar + card->type->alarm,
                 UINT8_MAX, 1024);
    slot_await_removal(card->slot, "hfi0");
    check_replug(card);
}

static void test_error_report_removes_card(Card *card)
{
    slot_aim_error_reports(card->slot, slot_power_switch(card->slot), SLOT_OFF);
    machine_inject(card->machine, "hfi0", "aer; drop");
    slot_await_removal(card->slot, "hfi0");
    check_replug(card);
}

static void refuse(Card *card, const char *property, const char *value)
{
    qobject_unref(qtest_qmp_assert_failure_ref(card->machine->qts,
        "{'execute': 'device_add', 'arguments': "
        "{'driver': %s, 'bus': 'rp1', %s: %s}}", card->type->device, property,
        value));
}

/* Each fails at another step of realizing the card. */
static void test_failed_hot_plug(Card *card)
{
    pid_t qemu = qtest_pid(card->machine->qts);
    unsigned descriptors = process_descriptors(qemu);

    refuse(card, "chardev", "cable");
    refuse(card, "peer", "hfi0");
    refuse(card, "peer", "absent");
    refuse(card, "pcie-speed", "16");
    refuse(card, "fault", "melt");
    refuse(card, "capture", "");
    g_assert_cmpuint(process_descriptors(qemu), ==, descriptors);
    card_check_traffic(card);
}

/* Both send before either receives. */
static void check_exchange(Card *cards[2])
{
    enum { PACKETS = 40 };
    const Packet *packet = LARGE_PACKET;

    cards[0]->type->link_up(cards[0], cards[1]);
    for (unsigned i = 0; i < PACKETS; i++) {
        cards[0]->type->send(cards[i % 2], packet);
    }
    for (unsigned i = 0; i < PACKETS; i++) {
        cards[0]->type->expect(cards[i % 2], packet);
    }
}

static void test_two_cards(const CardType *type)
{
    static const char *const ids[] = { "hfi0", "hfi1" };
    static const char *const ports[] = { "rp0", "rp1" };
    Machine *machine = machine_start("-device %s,id=hfi0,bus=rp0,peer=hfi1 "
                                     "-device %s,id=hfi1,bus=rp1",
                                     type->device, type->device);
    Card *cards[2];

    cards[0] = card_new(type, machine, 0, NULL);
    cards[1] = card_new(type, machine, 1, NULL);
    check_exchange(cards);
    for (unsigned i = 0; i < 2; i++) {
        type->send(cards[!i], LARGE_PACKET);
        slot_unplug(cards[i]->slot, ids[i]);
        card_free(cards[i]);
        type->expect_link_down(cards[!i]);
        qtest_qmp_device_add(machine->qts, type->device, ids[i],
                             "{'bus': %s, 'peer': %s}", ports[i], ids[!i]);
        cards[i] = card_new(type, machine, i, NULL);
        check_exchange(cards);
    }
    card_free(cards[0]);
    card_free(cards[1]);
    machine_stop(machine);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    card_add_test("/life/resets", test_resets);
    card_add_test("/life/replug", test_replug);
    card_add_test("/life/access-outlives-card", test_access_outlives_card);
    card_add_test("/life/error-report-removes-card",
                  test_error_report_removes_card);
    card_add_test("/life/failed-hot-plug", test_failed_hot_plug);
    card_add_type_test("/life/two-cards", test_two_cards);
    return g_test_run();
}
