/*
 * Which plug is served when.
 *
 * A packet with no room ahead of it stays at the head of its lane. So that a
 * stopped guest cannot hold its senders for ever, a lane that has taken
 * nothing for a lifetime discards until it has room again.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "agent.h"

/* Far longer than managers ask for, since a guest can be off its CPU so long */
#define LIFETIME_MS 2000
#define PACKETS_PER_TURN 256
/* Before the sockets are looked at again */
#define TURNS 64

static GQueue ready, touched;
static unsigned runner;
static uint64_t turns_taken;

static gboolean run(void *unused);

static void start_runner(void)
{
    runner = runner ?: g_idle_add_full(G_PRIORITY_DEFAULT, run, NULL, NULL);
}

void scheduler_touch(Plug *plug)
{
    if (!plug->needs_flush) {
        plug->needs_flush = true;
        g_queue_push_tail(&touched, plug);
        start_runner();
    }
}

static void make_ready(Plug *plug)
{
    if (!plug->is_ready) {
        plug->is_ready = true;
        g_queue_push_tail(&ready, plug);
        start_runner();
    }
}

static int least_recently_served(const void *one, const void *other)
{
    uint64_t a = (*(Plug **)one)->last_served;
    uint64_t b = (*(Plug **)other)->last_served;

    return (a > b) - (a < b);
}

void scheduler_wake(Plug *plug)
{
    g_ptr_array_sort(plug->waiters, least_recently_served);
    for (unsigned i = 0; i < plug->waiters->len; i++) {
        make_ready(plug->waiters->pdata[i]);
    }
    g_ptr_array_set_size(plug->waiters, 0);
    make_ready(plug);
}

void scheduler_count_waits(Plug *plug)
{
    int64_t now = plug->blocked_lanes ? g_get_monotonic_time() : 0;
    Port *port = plug->port;

    for (unsigned lane = 0; lane < PACKET_LANES; lane++) {
        if (plug->blocked_lanes & BIT(lane)) {
            port->counts[lane][XMIT_WAIT] +=
                (now - plug->wait_counted_us[lane]) *
                port->sw->fabric->agents->ticks_per_us;
            plug->wait_counted_us[lane] = now;
        }
    }
}

void scheduler_forget_waits(Plug *plug)
{
    scheduler_count_waits(plug);
    plug->blocked_lanes = 0;
    plug->dead_lanes = 0;
    scheduler_wake(plug);
}

static gboolean check_lifetimes(void *opaque)
{
    Plug *plug = opaque;
    int64_t limit = g_get_monotonic_time() -
                    LIFETIME_MS * G_TIME_SPAN_MILLISECOND;

    scheduler_count_waits(plug);
    for (unsigned lane = 0; lane < PACKET_LANES; lane++) {
        if ((plug->blocked_lanes & BIT(lane)) &&
            plug->blocked_since_us[lane] <= limit) {
            plug->blocked_lanes &= ~BIT(lane);
            plug->dead_lanes |= BIT(lane);
            scheduler_wake(plug);
        }
    }
    plug->lifetime = plug->blocked_lanes ? plug->lifetime : 0;
    return plug->lifetime != 0;
}

bool scheduler_may_proceed(Plug *plug, const Transit *transit)
{
    unsigned lane = transit->lane;

    if (!plug->port->held &&
        cable_has_room(&plug->cable, lane, transit->packet.length)) {
        if (unlikely(plug->blocked_lanes & BIT(lane))) {
            scheduler_count_waits(plug);
            plug->blocked_lanes &= ~BIT(lane);
        }
        plug->dead_lanes &= ~BIT(lane);
        return true;
    }
    /* The cable may have broken just now. */
    scheduler_touch(plug);
    if (!((plug->blocked_lanes | plug->dead_lanes) & BIT(lane))) {
        plug->blocked_lanes |= BIT(lane);
        plug->blocked_since_us[lane] = g_get_monotonic_time();
        plug->wait_counted_us[lane] = plug->blocked_since_us[lane];
        plug->lifetime = plug->lifetime ?:
                         g_timeout_add(LIFETIME_MS / 4, check_lifetimes, plug);
    }
    return plug->dead_lanes & BIT(lane);
}

static void serve_lane(Plug *plug, unsigned lane)
{
    Transit transit;

    transit.lane = lane;
    for (unsigned count = 0; plug->port->state != PORT_DOWN &&
         cable_peek(&plug->cable, lane, &transit.packet); count++) {
        uint32_t attempt = plug->cable.link.local.attempt;
        Plug *obstacle;

        if (count == PACKETS_PER_TURN) {
            make_ready(plug);
            return;
        }
        packet_parse(&transit.header, &transit.packet);
        transit.has_waited = plug->waited_lanes & BIT(lane);
        obstacle = relay_received(plug->port, &transit);
        plug->waited_lanes = deposit32(plug->waited_lanes, lane, 1, !!obstacle);
        if (obstacle) {
            if (!g_ptr_array_find(obstacle->waiters, plug, NULL)) {
                g_ptr_array_add(obstacle->waiters, plug);
            }
            return;
        }
        /* The packet may have told its own port to train again. */
        if (attempt != plug->cable.link.local.attempt ||
            plug->cable.state == CABLE_BROKEN) {
            return;
        }
        cable_pop(&plug->cable, lane, &transit.packet);
        plug->last_served = turns_taken;
    }
}

static void serve(Plug *plug)
{
    turns_taken++;
    /* Whatever comes after this rings the doorbell. */
    cable_want_packets(&plug->cable);
    port_update_link(plug->port);
    for (unsigned lane = PACKET_LANES; lane--;) {
        serve_lane(plug, lane);
    }
}

static gboolean run(void *unused)
{
    Plug *plug;

    for (unsigned i = 0; i < TURNS && (plug = g_queue_pop_head(&ready)); i++) {
        plug->is_ready = false;
        serve(plug);
        while ((plug = g_queue_pop_head(&touched))) {
            plug->needs_flush = false;
            plug_flush(plug);
        }
    }
    if (!ready.length && touched.length) {
        make_ready(g_queue_peek_head(&touched));
    }
    runner = ready.length ? runner : 0;
    return runner != 0;
}
