/*
 * Omni-Path HFI 100: putting off what is costly to do for every packet.
 *
 * A real engine is still busy when the driver adds the next packet. Ours has
 * always finished, so it would go idle, interrupt and wake the peer each
 * time, which takes longer than the packet does. Instead:
 *
 * - The peer is woken at the end of a message, or of a large part of one.
 * - A sender that keeps going without waiting for answers earns batches of
 *   several messages. Once they are long, it looks for answers between
 *   batches, and is not woken for them.
 * - An idle interrupt waits for the next packet from the peer, which is what
 *   most senders need before they can complete anything. In a stream, so
 *   does the progress interrupt.
 *
 * A timer bounds all three. If it finds that the sender was left waiting, the
 * card is prompt for a while.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "hfi1.h"

#define MAX_DELAY_US 1000
#define WAITING_US (MAX_DELAY_US / 3)
#define PART_BYTES (128 * KiB)
#define BATCH_BYTES (RING_BYTES / 2)
#define PROMPT_MESSAGES 256

/* The streak that earns a batch one more message */
#define STREAK_PER_MESSAGE 8
#define REWARDED_BYTES (16 * KiB)
#define POLLING_STREAK (8 * STREAK_PER_MESSAGE)
#define MAX_STREAK (64 * STREAK_PER_MESSAGE)

static int64_t now_us(void)
{
    return qemu_clock_get_us(QEMU_CLOCK_VIRTUAL);
}

static void start_timer(Hfi1Moderation *m)
{
    /* Moving a timer wakes the main loop, so one run serves many packets. */
    if (!timer_pending(m->timer)) {
        m->messages = !m->mid_message;
        timer_mod(m->timer, now_us() + MAX_DELAY_US);
    }
}

bool hfi1_moderation_is_streaming(const Hfi1State *s)
{
    return s->moderation.streak >= STREAK_PER_MESSAGE;
}

void hfi1_moderation_sent(Hfi1State *s, const PacketHeader *header)
{
    Hfi1Moderation *m = &s->moderation;
    bool is_kdeth = hfi1_is_kdeth(header, s->egress.bth_qp);
    /* Someone is probably polling for these. */
    bool is_urgent = header->is_16b || is_kdeth ||
                     packet_is_acknowledgement(header->opcode) ||
                     packet_is_management(header);

    m->mid_message = !header->is_16b &&
        (is_kdeth ? hfi1_kdeth_word(header) & R_KDETH_SUPPRESS_HEADER_MASK :
         packet_is_continued(header->opcode));
    m->streak = MIN(m->streak + (is_urgent ? 0 : m->reward), MAX_STREAK);
    m->reward = 0;
    m->message_bytes += header->wire_length;
    m->unannounced += header->wire_length;
    m->must_announce |= m->unannounced >=
        (hfi1_moderation_is_streaming(s) && !is_urgent ? BATCH_BYTES :
         PART_BYTES);
    if (hfi1_moderation_is_streaming(s)) {
        m->last_sent_us = now_us();
    }
    if (!m->mid_message) {
        m->messages++;
        m->batched++;
        if (m->batched == 1 && !is_urgent) {
            m->reward = 1 + m->message_bytes / REWARDED_BYTES;
        }
        m->message_bytes = 0;
        m->must_announce |= is_urgent ||
                            m->batched > m->streak / STREAK_PER_MESSAGE;
    }
}

bool hfi1_moderation_corks(Hfi1State *s)
{
    Hfi1Moderation *m = &s->moderation;

    if (m->unannounced && !m->must_announce && !s->egress.stalled_lanes) {
        start_timer(m);
        return true;
    }
    if (m->unannounced && m->polls) {
        hfi1_rx_service(s);
    }
    m->unannounced = 0;
    m->batched = 0;
    m->must_announce = false;
    return false;
}

bool hfi1_moderation_polls(Hfi1State *s)
{
    Hfi1Moderation *m = &s->moderation;

    m->polls = m->streak >= POLLING_STREAK && !s->egress.stalled_lanes &&
               timer_pending(m->timer);
    return m->polls;
}

static void report_idle_engines(Hfi1State *s)
{
    for (Hfi1Moderation *m = &s->moderation; m->idle_engines;
         m->idle_engines &= m->idle_engines - 1) {
        hfi1_sdma_report_idle(s, ctz32(m->idle_engines));
    }
}

void hfi1_moderation_idle(Hfi1State *s, unsigned engine)
{
    Hfi1Moderation *m = &s->moderation;

    m->idle_engines |= BIT(engine);
    if (m->prompt && !m->mid_message && !hfi1_moderation_is_streaming(s)) {
        m->prompt--;
        report_idle_engines(s);
    } else {
        start_timer(m);
    }
}

void hfi1_moderation_received(Hfi1State *s)
{
    s->moderation.reward = 0;
    report_idle_engines(s);
}

static void delay_ended(void *opaque)
{
    Hfi1State *s = opaque;
    Hfi1Moderation *m = &s->moderation;
    bool is_waiting = now_us() - m->last_sent_us > WAITING_US;

    if (m->idle_engines && m->messages == 1 && !m->mid_message) {
        m->prompt = PROMPT_MESSAGES;
    }
    if ((m->batched || m->polls) && is_waiting) {
        m->streak = m->streak / 2 - STREAK_PER_MESSAGE;
        if (!hfi1_moderation_is_streaming(s)) {
            m->streak = -PROMPT_MESSAGES;
        }
    }
    if (!is_waiting) {
        /* Here, it does not cost a turn of the main loop. */
        start_timer(m);
    }
    if (m->idle_engines || m->unannounced || m->polls) {
        m->must_announce = true;
        report_idle_engines(s);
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
