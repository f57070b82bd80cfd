/*
 * Either card, for the tests and fuzzers that treat them alike.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "common/card.h"

const CardType *const card_types[] = { &hfi1_card, &qle7140_card };

static Card *attach(const CardType *type, Machine *machine, unsigned slot,
                    Peer *peer)
{
    Card *card = g_new(Card, 1);

    *card = (Card) {
        type, machine, peer, .driver = g_malloc0(type->driver_bytes),
        .first_byte = machine->allocated,
    };
    type->attach(card, slot);
    if (peer) {
        peer->fabric = type->fabric;
        peer_connect(peer);
    }
    return card;
}

Card *card_new(const CardType *type, Machine *machine, unsigned slot,
               Peer *peer)
{
    Card *card = attach(type, machine, slot, peer);

    type->probe(card);
    return card;
}

void card_free(Card *card)
{
    g_free(card->driver);
    g_free(card);
}

static Card *start(const CardType *type, PeerTransport transport,
                   const char *arguments, const char *properties,
                   CardStage stage)
{
    Peer *peer = peer_new(transport);
    g_autofree char *chardev = peer_chardev_option(peer);
    Card *card = attach(type, machine_start(
        "%s %s -device %s,id=hfi0,bus=rp0,chardev=cable%s%s", arguments,
        chardev, type->device, *properties ? "," : "", properties), 0, peer);

    if (stage != STAGE_POWERED) {
        type->probe(card);
    }
    if (stage == STAGE_ACTIVE) {
        type->link_up(card, NULL);
    }
    return card;
}

Card *card_start(const CardType *type, PeerTransport transport,
                 const char *arguments)
{
    return start(type, transport, arguments, "", STAGE_ACTIVE);
}

Card *card_start_at(const CardType *type, PeerTransport transport,
                    const char *properties, CardStage stage)
{
    return start(type, transport, "", properties, stage);
}

void card_stop(Card *card)
{
    machine_stop(card->machine);
    peer_free(card->peer);
    card_free(card);
}

typedef struct CardTest {
    const CardType *type;
    void (*on_card)(Card *card);
    void (*on_type)(const CardType *type);
} CardTest;

static void run_test(const void *data)
{
    const CardTest *test = data;
    Card *card;

    if (test->on_type) {
        test->on_type(test->type);
        return;
    }
    card = card_start(test->type, PEER_SHARED_MEMORY, "");
    test->on_card(card);
    card_stop(card);
}

static void add_for_each_type(const char *path, CardTest test)
{
    for (size_t i = 0; i < ARRAY_SIZE(card_types); i++) {
        g_autofree char *name = g_strconcat(path, "/", card_types[i]->device,
                                            NULL);

        test.type = card_types[i];
        g_test_add_data_func_full(name, g_memdup2(&test, sizeof(test)),
                                  run_test, g_free);
    }
}

void card_add_test(const char *path, void (*run)(Card *card))
{
    add_for_each_type(path, (CardTest) { .on_card = run });
}

void card_add_type_test(const char *path, void (*run)(const CardType *type))
{
    add_for_each_type(path, (CardTest) { .on_type = run });
}

static void probe_again(Card *card)
{
    machine_free_from(card->machine, card->first_byte);
    card->type->attach(card, card->slot->index);
    settle();
    if (card->peer->socket < 0) {
        peer_connect(card->peer);
    }
    peer_offline(card->peer, 0);
    card->type->probe(card);
}

void card_bring_up(Card *card, CardStage stage)
{
    if (stage >= STAGE_UNPLUGGED) {
        WAIT_FOR(card->peer->socket < 0);
        qtest_qmp_device_add(card->machine->qts, card->type->device, "hfi0",
                             "{'bus': 'rp0', 'chardev': 'cable'}");
    }
    if (stage >= STAGE_POWERED) {
        probe_again(card);
    }
    if (stage >= STAGE_PROBED) {
        card->type->link_up(card, NULL);
    }
}

void card_start_over(Card *card)
{
    /* The first may only retrain PCI Express. */
    slot_bus_reset(card->slot);
    slot_bus_reset(card->slot);
    card_bring_up(card, STAGE_POWERED);
}

void card_push_traffic(Card *card)
{
    for (unsigned i = 0; i < 4; i++) {
        const Packet *packet = i % 2 ? LARGE_PACKET : SMALL_PACKET;

        peer_try_send(card->peer, packet);
        card->type->send(card, packet);
    }
}

void card_check_traffic(Card *card)
{
    const Packet *packets[] = { SMALL_PACKET, LARGE_PACKET };

    for (size_t i = 0; i < ARRAY_SIZE(packets); i++) {
        card->type->send(card, packets[i]);
        peer_expect(card->peer, packets[i]);
        peer_send(card->peer, packets[i]);
        card->type->expect(card, packets[i]);
    }
}

void card_check_recovery(Card *card)
{
    settle();
    card_start_over(card);
    machine_skip_log(card->machine);
    card_check_traffic(card);
}
