/*
 * Saved state that is saved again, and that has been tampered with.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "common/card.h"
#include "common/migration.h"

/* Where the card's section starts; few others follow it. */
static size_t find_card(Card *card, GBytes *state)
{
    g_autofree char *name = g_strconcat("/", card->type->device, NULL);

    return state_find(state, name, strlen(name));
}

static void test_saves_the_same(Card *card)
{
    g_autoptr(GBytes) first = NULL, second = NULL;
    const uint8_t *before, *after;
    size_t start, length, other_length;

    for (unsigned i = 0; i < 12; i++) {
        card_push_traffic(card);
    }
    settle();
    first = machine_save(card->machine);
    g_assert_true(machine_load(card->machine, first));
    second = machine_save(card->machine);
    start = find_card(card, first);
    before = g_bytes_get_data(first, &length);
    after = g_bytes_get_data(second, &other_length);
    g_assert_cmpmem(before + start, length - start, after + start,
                    other_length - start);
    machine_resume(card->machine);
    card_check_recovery(card);
}

static GBytes *save_after_traffic(Card *card)
{
    GBytes *state;

    card_check_traffic(card);
    settle();
    state = machine_save(card->machine);
    /* A QEMU that saves twice leaks the first file's name. */
    g_assert_true(machine_load(card->machine, state));
    machine_resume(card->machine);
    peer_reconnect(card->peer);
    return state;
}

/* A user can go on after that, and save again. */
static void test_failed_loadvm(Card *card)
{
    /* The length of the error log, its limit, and then the card's GUID */
    static const uint8_t landmark[] = { 0, 0, 0, 0, 0x00, 0x11, 0x75 };

    machine_fail_loadvm(card->machine, landmark, sizeof(landmark), 0);
    machine_resume(card->machine);
    card_bring_up(card, STAGE_POWERED);
    card_check_traffic(card);
    g_bytes_unref(machine_save(card->machine));
}

static void check_damage(Card *card, GBytes *state, size_t offset)
{
    g_autoptr(GBytes) damaged = state_with_byte(state, offset, INT8_MAX);

    card->peer->cable.peer_is_away = true;
    if (machine_load(card->machine, damaged)) {
        machine_resume(card->machine);
        peer_reconnect(card->peer);
        card_push_traffic(card);
        card_check_recovery(card);
    } else {
        g_assert_cmpuint(machine_skip_log(card->machine), >, 0);
    }
}

/* An index is a number that traffic moves; a payload is far longer. */
static void test_damaged_indexes(Card *card)
{
    enum { CALM_BYTES = 5 };
    g_autoptr(GBytes) earlier = NULL, state = NULL;
    const uint8_t *before, *after;
    unsigned indexes = 0;
    size_t length;

    card_check_traffic(card);
    earlier = save_after_traffic(card);
    state = save_after_traffic(card);
    before = g_bytes_get_data(earlier, &length);
    after = g_bytes_get_data(state, NULL);
    g_assert_cmpuint(g_bytes_get_size(state), ==, length);
    for (size_t i = find_card(card, state); i < length; i++) {
        if (before[i] != after[i] &&
            !memcmp(before + i - CALM_BYTES, after + i - CALM_BYTES,
                    CALM_BYTES)) {
            /* The number is big-endian, so this makes it far too large. */
            check_damage(card, state, i - 1);
            indexes++;
        }
    }
    g_test_message("%u numbers", indexes);
    g_assert_cmpuint(indexes, >, 5);
    g_assert_true(machine_load(card->machine, state));
    machine_resume(card->machine);
    card_check_recovery(card);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    card_add_test("/state/saves-the-same", test_saves_the_same);
    card_add_test("/state/damaged-indexes", test_damaged_indexes);
    card_add_test("/state/failed-loadvm", test_failed_loadvm);
    return g_test_run();
}
