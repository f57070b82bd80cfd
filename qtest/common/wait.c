/*
 * Waiting for QEMUs and mock peers, which move only while a test waits.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "qemu/timer.h"
#include "common/wait.h"

#define TIMEOUT_US (20 * G_USEC_PER_SEC)
#define ROUND_NS (250 * SCALE_US)

enum {
    /* Time enough for a deferred interrupt, and far short of a timeout. */
    CLOCKED_ROUNDS = 100,
    /* Each is a pass of QEMU's main loop, and a full lane takes several. */
    QUIET_ROUNDS = 10,
    BACK_OFF_US = 500,
};

static GHashTable *pumps;

void wait_add_party(WaitPump *pump, void *party)
{
    pumps = pumps ?: g_hash_table_new(NULL, NULL);
    g_hash_table_insert(pumps, party, pump);
}

void wait_remove_party(void *party)
{
    g_hash_table_remove(pumps, party);
}

static bool pump_all(int64_t ns)
{
    GHashTableIter each;
    void *party, *pump;
    bool busy = false;

    g_hash_table_iter_init(&each, pumps);
    while (g_hash_table_iter_next(&each, &party, &pump)) {
        busy |= ((WaitPump *)pump)(party, ns);
    }
    return busy;
}

static void check_deadline(Wait *wait)
{
    int64_t now = g_get_monotonic_time();

    wait->deadline = wait->deadline ?: now + TIMEOUT_US;
    if (now > wait->deadline) {
        g_error("timed out waiting at %s", wait->what);
    }
}

void wait_round(Wait *wait)
{
    bool clocked = wait->rounds++ < CLOCKED_ROUNDS;

    check_deadline(wait);
    if (!pump_all(clocked ? ROUND_NS : 0) && !clocked) {
        g_usleep(BACK_OFF_US);
    }
}

void settle(void)
{
    Wait wait = { "settle()" };

    while (wait.rounds < QUIET_ROUNDS) {
        check_deadline(&wait);
        wait.rounds = pump_all(ROUND_NS) ? 0 : wait.rounds + 1;
    }
}
