/*
 * Putting off what is costly to do for every packet.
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
#include "qemu/host-utils.h"
#include "qemu/units.h"
#include "hw/common/pacer.h"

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

static void start_timer(HfiPacer *pacer)
{
    /* Moving a timer wakes the main loop, so one run serves many packets. */
    if (!timer_pending(pacer->timer)) {
        pacer->messages = !pacer->mid_message;
        timer_mod(pacer->timer, now_us() + MAX_DELAY_US);
    }
}

bool hfi_pacer_is_streaming(const HfiPacer *pacer)
{
    return pacer->streak >= STREAK_PER_MESSAGE;
}

void hfi_pacer_sent(HfiPacer *pacer, const PacketHeader *header,
                    HfiPacing pacing)
{
    bool is_urgent = pacing != HFI_PACE_BY_OPCODE ||
                     packet_is_acknowledgement(header->opcode) ||
                     packet_is_management(header);

    pacer->mid_message = pacing == HFI_PACE_BY_OPCODE ?
                         packet_is_continued(header->opcode) :
                         pacing == HFI_PACE_CONTINUED;
    pacer->streak = MIN(pacer->streak + (is_urgent ? 0 : pacer->reward),
                        MAX_STREAK);
    pacer->reward = 0;
    pacer->message_bytes += header->wire_length;
    pacer->unannounced += header->wire_length;
    pacer->must_announce |= pacer->unannounced >=
        (hfi_pacer_is_streaming(pacer) && !is_urgent ? BATCH_BYTES :
         PART_BYTES);
    if (hfi_pacer_is_streaming(pacer)) {
        pacer->last_sent_us = now_us();
    }
    if (!pacer->mid_message) {
        pacer->messages++;
        pacer->batched++;
        if (pacer->batched == 1 && !is_urgent) {
            pacer->reward = 1 + pacer->message_bytes / REWARDED_BYTES;
        }
        pacer->message_bytes = 0;
        pacer->must_announce |= is_urgent ||
            pacer->batched > pacer->streak / STREAK_PER_MESSAGE;
    }
}

void hfi_pacer_stall(HfiPacer *pacer, unsigned lane)
{
    pacer->stalled_lanes |= BIT(lane);
}

void hfi_pacer_resume(HfiPacer *pacer)
{
    pacer->stalled_lanes = 0;
}

bool hfi_pacer_corks(HfiPacer *pacer)
{
    if (pacer->unannounced && !pacer->must_announce && !pacer->stalled_lanes) {
        start_timer(pacer);
        return true;
    }
    if (pacer->unannounced && pacer->polls) {
        pacer->ops->poll(pacer->port->device);
    }
    pacer->unannounced = 0;
    pacer->batched = 0;
    pacer->must_announce = false;
    return false;
}

bool hfi_pacer_polls(HfiPacer *pacer)
{
    pacer->polls = pacer->streak >= POLLING_STREAK && !pacer->stalled_lanes &&
                   timer_pending(pacer->timer);
    return pacer->polls;
}

static void report_idle_engines(HfiPacer *pacer)
{
    for (; pacer->idle_engines;
         pacer->idle_engines &= pacer->idle_engines - 1) {
        pacer->ops->report_idle(pacer->port->device,
                                ctz32(pacer->idle_engines));
    }
}

void hfi_pacer_idle(HfiPacer *pacer, unsigned engine)
{
    pacer->idle_engines |= BIT(engine);
    if (pacer->prompt && !pacer->mid_message &&
        !hfi_pacer_is_streaming(pacer)) {
        pacer->prompt--;
        report_idle_engines(pacer);
    } else {
        start_timer(pacer);
    }
}

void hfi_pacer_received(HfiPacer *pacer, const PacketHeader *header)
{
    /* A slow stream is acknowledged between messages, and still earns 1. */
    pacer->reward = pacer->reward && packet_is_acknowledgement(header->opcode);
    report_idle_engines(pacer);
}

static void delay_ended(void *opaque)
{
    HfiPacer *pacer = opaque;
    bool is_waiting = now_us() - pacer->last_sent_us > WAITING_US;

    if (pacer->idle_engines && pacer->messages == 1 && !pacer->mid_message) {
        pacer->prompt = PROMPT_MESSAGES;
    }
    if ((pacer->batched || pacer->polls) && is_waiting) {
        pacer->streak = pacer->streak / 2 - STREAK_PER_MESSAGE;
        if (!hfi_pacer_is_streaming(pacer)) {
            pacer->streak = -PROMPT_MESSAGES;
        }
    }
    if (!is_waiting) {
        /* Here, it does not cost a turn of the main loop. */
        start_timer(pacer);
    }
    if (pacer->idle_engines || pacer->unannounced || pacer->polls) {
        pacer->must_announce = true;
        report_idle_engines(pacer);
        hfi_port_run(pacer->port);
    }
}

void hfi_pacer_reset(HfiPacer *pacer)
{
    timer_del(pacer->timer);
    *pacer = (HfiPacer) { pacer->port, pacer->ops, pacer->timer };
}

void hfi_pacer_realize(HfiPacer *pacer, HfiPort *port, const HfiPacerOps *ops)
{
    *pacer = (HfiPacer) {
        port, ops, timer_new_us(QEMU_CLOCK_VIRTUAL, delay_ended, pacer),
    };
}

void hfi_pacer_unrealize(HfiPacer *pacer)
{
    g_clear_pointer(&pacer->timer, timer_free);
}
