/*
 * A guest that gives the card lengths and indexes that no driver would.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "common/card.h"

enum { EDGES = 4 };

static unsigned edge(unsigned last, unsigned which)
{
    const unsigned edges[EDGES] = { 0, last, last + 1, UINT_MAX };

    return edges[which];
}

static void test_pbc_lengths(Card *card)
{
    for (unsigned i = 0; i < EDGES; i++) {
        card->type->send_with_length(card, LARGE_PACKET,
                                     edge(card->type->last_pbc_length, i));
        peer_expect_nothing(card->peer);
        card_check_recovery(card);
    }
}

static void test_contexts_and_tids(Card *card)
{
    for (unsigned i = 0; i < EDGES * EDGES; i++) {
        Packet packet;

        card->type->prepare_expected(card, &packet,
                                     edge(card->type->last_context, i / EDGES),
                                     edge(card->type->last_tid, i % EDGES));
        peer_send(card->peer, &packet);
        card_check_recovery(card);
    }
}

static void change_under_traffic(Card *card, uint64_t csr, uint64_t value)
{
    card_push_traffic(card);
    settle();
    card_write(card, csr, value);
    card_push_traffic(card);
    card_check_recovery(card);
}

static void test_live_rings(Card *card)
{
    for (const uint64_t *csr = card->type->sizes; *csr; csr++) {
        uint64_t usual = card_read(card, *csr);

        change_under_traffic(card, *csr, 0);
        change_under_traffic(card, *csr, 1);
        change_under_traffic(card, *csr, usual + 1);
        /* Whichever field is the size, this shrinks it. */
        change_under_traffic(card, *csr, usual >> 4 | (usual & 1));
        change_under_traffic(card, *csr, UINT64_MAX);
    }
}

static void touch_at_every_size(QTestState *qts, uint64_t address)
{
    qtest_writeb(qts, address, ~qtest_readb(qts, address));
    qtest_writew(qts, address, ~qtest_readw(qts, address));
    qtest_writel(qts, address, ~qtest_readl(qts, address));
    qtest_writeq(qts, address, ~qtest_readq(qts, address));
}

static void sweep(Card *card)
{
    enum { PARTS = 512 };
    size_t part = card->type->bar_bytes / PARTS;
    uint8_t *bytes = g_malloc(part);
    QTestState *qts = card->machine->qts;

    for (uint64_t at = card->slot->bar;
         at < card->slot->bar + card->type->bar_bytes; at += part) {
        touch_at_every_size(qts, at);
        touch_at_every_size(qts, at + part - 1);
        qtest_bufread(qts, at, bytes, part);
        qtest_memset(qts, at, UINT8_MAX, part);
    }
    g_free(bytes);
}

static void test_whole_bar(Card *card)
{
    g_free(qtest_hmp(card->machine->qts, "log none"));
    card_push_traffic(card);
    sweep(card);
    slot_bus_reset(card->slot);
    sweep(card);
    card_check_recovery(card);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    card_add_test("/extremes/pbc-lengths", test_pbc_lengths);
    card_add_test("/extremes/contexts-and-tids", test_contexts_and_tids);
    card_add_test("/extremes/live-rings", test_live_rings);
    card_add_test("/extremes/whole-bar", test_whole_bar);
    return g_test_run();
}
