/*
 * One direction of a cable: a packet ring for each lane.
 *
 * Free space in a ring is that lane's credit. The memory may be shared with
 * an untrusted process, so each end keeps its own positions in private and
 * bounds whatever it reads from the other.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef FABRIC_RING_H
#define FABRIC_RING_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

enum {
    RING_LANES = 10,
    RING_BYTES = 512 * 1024,
    RING_MAX_PACKET = 16 * 1024,
};

typedef enum RingResult {
    RING_OK,
    RING_WAIT,      /* full for the producer, empty for the consumer */
    RING_CORRUPT,
} RingResult;

typedef struct RingPacket {
    const uint8_t *data;    /* the peer may still change it: read it once */
    uint32_t length;
    uint32_t flags;
} RingPacket;

typedef struct RingMemory RingMemory;

/* The producer's or the consumer's view of the rings. */
typedef struct RingEnd {
    RingMemory *memory;
    uint32_t position[RING_LANES];
} RingEnd;

/* Returns a sealed file of empty rings, or -1 with errno set. */
int ring_memory_create(void);
/* Returns NULL unless @fd is a file of rings that cannot shrink. */
RingMemory *ring_memory_map(int fd);
void ring_memory_unmap(RingMemory *memory);

/* The credit that a packet takes. */
uint32_t ring_footprint(uint32_t length);

RingResult ring_find_room(RingEnd *producer, unsigned lane, uint32_t length);
RingResult ring_push(RingEnd *producer, unsigned lane,
                     const RingPacket *packet);
RingResult ring_peek(const RingEnd *consumer, unsigned lane,
                     RingPacket *packet);
void ring_pop(RingEnd *consumer, unsigned lane, const RingPacket *packet);
void ring_discard_all(RingEnd *consumer);

/*
 * The consumer asks for a doorbell, and must then look at the rings once
 * more. Finding no room asks for one by itself.
 */
void ring_want_packets(RingEnd *consumer);
/* Whether the other end asked for a doorbell; each request is taken once. */
bool ring_take_packets_wanted(RingEnd *producer);
bool ring_take_room_wanted(RingEnd *consumer);
/*
 * A doorbell that needs no socket. The wait returns how often the bell has
 * been rung, once that is not @heard or a second has passed.
 */
void ring_bell_ring(RingMemory *memory);
uint32_t ring_bell_wait(RingMemory *memory, uint32_t heard);

#endif
