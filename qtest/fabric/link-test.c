/*
 * Random tests of link training.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "fabric/link.h"

typedef struct End {
    Link link;
    GQueue in_flight;   /* states that the other end has yet to see */
} End;

static void publish(End *end)
{
    if (end->link.changed) {
        end->link.changed = false;
        g_queue_push_tail(&end->in_flight,
                          g_memdup2(&end->link.local, sizeof(LinkEnd)));
    }
}

static bool deliver(End *from, End *to)
{
    g_autofree LinkEnd *state = g_queue_pop_head(&from->in_flight);

    if (state) {
        link_peer_changed(&to->link, state);
    }
    return state;
}

static void exchange_all(End *ends)
{
    do {
        publish(&ends[0]);
        publish(&ends[1]);
    } while (deliver(&ends[0], &ends[1]) + deliver(&ends[1], &ends[0]));
}

static void start_polling(End *ends, unsigned side)
{
    link_poll(&ends[side].link, &(LinkIdentity) { .guid = side + 1 });
}

static void take_random_step(End *ends)
{
    unsigned side = g_test_rand_bit();
    Link *link = &ends[side].link;

    switch (g_test_rand_int_range(0, 8)) {
    case 0:
        link_offline(link, 0);
        break;
    case 1:
        start_polling(ends, side);
        break;
    case 2 ... 3:
        link_accept(link);
        break;
    case 4 ... 5:
        publish(&ends[side]);
        break;
    default:
        deliver(&ends[!side], &ends[side]);
    }
    if (link_is_up(link)) {
        g_assert_cmpuint(link->local.partner, ==, link->peer.attempt);
        g_assert_cmpuint(link->peer.partner, ==, link->local.attempt);
    }
}

/* Like drivers, both ends poll when offline and accept any partner. */
static void train(End *ends)
{
    for (unsigned round = 0; round < 3; round++) {
        for (unsigned side = 0; side < 2; side++) {
            if (ends[side].link.local.phase == LINK_OFFLINE) {
                start_polling(ends, side);
            }
            link_accept(&ends[side].link);
        }
        exchange_all(ends);
    }
    for (unsigned side = 0; side < 2; side++) {
        g_assert_true(link_is_up(&ends[side].link));
        g_assert_cmpuint(ends[!side].link.peer.identity.guid, ==, side + 1);
    }
}

static void test_converges(void)
{
    End ends[2] = {};

    for (unsigned round = 0; round < 20000; round++) {
        for (unsigned steps = g_test_rand_int_range(1, 20); steps; steps--) {
            take_random_step(ends);
        }
        exchange_all(ends);
        g_assert_cmpint(link_is_up(&ends[0].link), ==,
                        link_is_up(&ends[1].link));
        train(ends);
    }
}

static void test_going_down(void)
{
    enum { REASON = 39 };
    End ends[2] = {};
    const Link *other = &ends[1].link;

    /* Only the latest state travels, and that still shows the bounce. */
    train(ends);
    link_offline(&ends[0].link, REASON);
    start_polling(ends, 0);
    exchange_all(ends);
    g_assert_cmpint(other->local.phase, ==, LINK_OFFLINE);
    g_assert_cmpuint(other->lost_reason, ==, REASON);

    train(ends);
    link_peer_gone(&ends[1].link);
    g_assert_cmpint(other->local.phase, ==, LINK_OFFLINE);
    g_assert_cmpuint(other->lost_reason, ==, LINK_DOWN_UNANNOUNCED);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/link/converges", test_converges);
    g_test_add_func("/link/going-down", test_going_down);
    return g_test_run();
}
