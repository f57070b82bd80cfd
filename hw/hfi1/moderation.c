/*
 * Omni-Path HFI 100: putting off what is costly to do for every packet.
 *
 * A real engine is still busy when the driver adds the next packet. Ours has
 * always finished, so it would go idle, interrupt and wake the peer each
 * time, which takes longer than the packet does. Instead:
 *
 * - The peer is woken at the end of a message, or of a large part of one.
 * - An idle interrupt waits for the next packet from the peer, which is what
 *   most senders need before they can complete anything.
 *
 * A timer bounds both. If it finds that a sender was waiting for its lone
 * message to complete, idle interrupts are prompt for a while.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "hfi1.h"

#define MAX_DELAY_US 1000
#define MAX_UNANNOUNCED_BYTES (RING_BYTES / 2)
#define PROMPT_MESSAGES 256

static void start_timer(Hfi1Moderation *m)
{
    /* Moving a timer wakes the main loop, so one run serves many packets. */
    if (!timer_pending(m->timer)) {
        m->messages = !m->mid_message;
        timer_mod(m->timer,
                  qemu_clock_get_us(QEMU_CLOCK_VIRTUAL) + MAX_DELAY_US);
    }
}

static bool is_mid_message(const Hfi1State *s, const PacketHeader *header)
{
    if (header->is_16b) {
        return false;
    }
    return hfi1_is_kdeth(header, s->egress.bth_qp) ?
           hfi1_kdeth_word(header) & R_KDETH_SUPPRESS_HEADER_MASK :
           packet_is_continued(header->opcode);
}

void hfi1_moderation_sent(Hfi1State *s, const PacketHeader *header)
{
    Hfi1Moderation *m = &s->moderation;

    m->mid_message = is_mid_message(s, header);
    m->messages += !m->mid_message;
    m->unannounced += header->wire_length;
    m->must_announce |= !m->mid_message ||
                        m->unannounced >= MAX_UNANNOUNCED_BYTES;
}

bool hfi1_moderation_corks(Hfi1State *s)
{
    Hfi1Moderation *m = &s->moderation;

    if (m->unannounced && !m->must_announce && !s->egress.stalled_lanes) {
        start_timer(m);
        return true;
    }
    m->unannounced = 0;
    m->must_announce = false;
    return false;
}

void hfi1_moderation_idle(Hfi1State *s, unsigned engine)
{
    Hfi1Moderation *m = &s->moderation;

    m->idle_engines |= BIT(engine);
    if (m->prompt && !m->mid_message) {
        m->prompt--;
        hfi1_moderation_release(s);
    } else {
        start_timer(m);
    }
}

void hfi1_moderation_release(Hfi1State *s)
{
    for (Hfi1Moderation *m = &s->moderation; m->idle_engines;
         m->idle_engines &= m->idle_engines - 1) {
        hfi1_sdma_report_idle(s, ctz32(m->idle_engines));
    }
}

static void delay_ended(void *opaque)
{
    Hfi1State *s = opaque;
    Hfi1Moderation *m = &s->moderation;

    if (m->idle_engines && m->messages == 1 && !m->mid_message) {
        m->prompt = PROMPT_MESSAGES;
    }
    if (m->idle_engines || m->unannounced) {
        m->must_announce = true;
        hfi1_moderation_release(s);
        hfi_port_run(&s->port);
    }
}

void hfi1_moderation_reset(Hfi1State *s)
{
    timer_del(s->moderation.timer);
    s->moderation = (Hfi1Moderation) { .timer = s->moderation.timer };
}

void hfi1_moderation_realize(Hfi1State *s)
{
    s->moderation.timer = timer_new_us(QEMU_CLOCK_VIRTUAL, delay_ended, s);
}

void hfi1_moderation_unrealize(Hfi1State *s)
{
    g_clear_pointer(&s->moderation.timer, timer_free);
}
