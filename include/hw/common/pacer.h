/*
 * Putting off what is costly to do for every packet; pacer.c says how.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef HW_COMMON_PACER_H
#define HW_COMMON_PACER_H

#include "qemu/timer.h"
#include "hw/common/port.h"
#include "fabric/packet.h"

typedef struct HfiPacerOps {
    /* Takes in whatever packets have come. */
    void (*poll)(DeviceState *device);
    /* Raises the interrupt that hfi_pacer_idle() put off. */
    void (*report_idle)(DeviceState *device, unsigned engine);
} HfiPacerOps;

typedef struct HfiPacer {
    HfiPort *port;
    const HfiPacerOps *ops;
    QEMUTimer *timer;

    uint16_t stalled_lanes; /* those that lack credit */
    uint16_t idle_engines;  /* whose interrupt is put off */
    uint16_t prompt;        /* how many more messages are not put off */
    uint32_t messages;      /* sent since the timer started */
    uint32_t unannounced;   /* bytes that the peer has not been woken for */
    int batched;            /* the whole messages among them */
    int streak;             /* of going on without an answer; < 0 is a debt */
    int64_t last_sent_us;   /* kept only while streaming */
    int reward;             /* for sending again before anything arrives */
    uint32_t message_bytes;
    bool polls;             /* the peer has not been asked to wake us */
    bool must_announce;
    bool mid_message;
} HfiPacer;

void hfi_pacer_realize(HfiPacer *pacer, HfiPort *port, const HfiPacerOps *ops);
void hfi_pacer_unrealize(HfiPacer *pacer);
void hfi_pacer_reset(HfiPacer *pacer);

/* What the chip knows of a packet, beyond its InfiniBand headers. */
typedef enum HfiPacing {
    HFI_PACE_BY_OPCODE,
    HFI_PACE_URGENT,    /* someone is probably polling for it */
    HFI_PACE_CONTINUED, /* likewise, but more of its message follows */
} HfiPacing;

void hfi_pacer_sent(HfiPacer *pacer, const PacketHeader *header,
                    HfiPacing pacing);
void hfi_pacer_idle(HfiPacer *pacer, unsigned engine);
void hfi_pacer_received(HfiPacer *pacer, const PacketHeader *header);

/* Nothing is put off while a lane is stalled, which lasts until the resume. */
void hfi_pacer_stall(HfiPacer *pacer, unsigned lane);
void hfi_pacer_resume(HfiPacer *pacer);

static inline bool hfi_pacer_is_stalled(const HfiPacer *pacer, unsigned lane)
{
    return pacer->stalled_lanes & BIT(lane);
}

static inline bool hfi_pacer_has_stall(const HfiPacer *pacer)
{
    return pacer->stalled_lanes;
}

bool hfi_pacer_is_streaming(const HfiPacer *pacer);
/* Whether the peer can wait to hear of the packets just sent. */
bool hfi_pacer_corks(HfiPacer *pacer);
/* Whether the card will soon look for packets without being woken. */
bool hfi_pacer_polls(HfiPacer *pacer);

#endif
