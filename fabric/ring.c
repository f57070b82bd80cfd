/*
 * One direction of a cable: a packet ring for each lane.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "fabric/ring.h"

#define CACHE_LINE 64

typedef struct RingRecord {
    atomic_uint length;
    atomic_uint flags;
    uint8_t data[];
} RingRecord;

/* What one end writes, kept off the other end's cache lines. */
typedef struct RingIndexes {
    _Alignas(CACHE_LINE) atomic_uint position[RING_LANES];
    _Alignas(CACHE_LINE) atomic_uint wants_doorbell;
} RingIndexes;

struct RingMemory {
    RingIndexes producer;
    RingIndexes consumer;
    _Alignas(CACHE_LINE) atomic_uint bell;
    /* A record never wraps: it runs on into the slack after the ring. */
    uint8_t lane[RING_LANES][RING_BYTES + RING_MAX_PACKET];
};

int ring_memory_create(void)
{
    int fd = memfd_create("hfi-cable", MFD_CLOEXEC | MFD_ALLOW_SEALING);

    if (fd >= 0 &&
        (ftruncate(fd, sizeof(RingMemory)) ||
         fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL))) {
        int cause = errno;

        close(fd);
        errno = cause;
        return -1;
    }
    return fd;
}

RingMemory *ring_memory_map(int fd)
{
    int seals = fcntl(fd, F_GET_SEALS);
    struct stat file;
    void *memory;

    if (seals < 0 || !(seals & F_SEAL_SHRINK) || fstat(fd, &file) ||
        file.st_size != sizeof(RingMemory)) {
        return NULL;
    }
    memory = mmap(NULL, sizeof(RingMemory), PROT_READ | PROT_WRITE,
                  MAP_SHARED, fd, 0);
    return memory == MAP_FAILED ? NULL : memory;
}

void ring_memory_unmap(RingMemory *memory)
{
    munmap(memory, sizeof(RingMemory));
}

uint32_t ring_footprint(uint32_t length)
{
    return (sizeof(RingRecord) + length + CACHE_LINE - 1) & -CACHE_LINE;
}

static uint32_t load_position(RingIndexes *indexes, unsigned lane)
{
    return atomic_load_explicit(&indexes->position[lane],
                                memory_order_acquire);
}

static void advance(RingEnd *end, RingIndexes *indexes, unsigned lane,
                    uint32_t bytes)
{
    end->position[lane] += bytes;
    atomic_store_explicit(&indexes->position[lane], end->position[lane],
                          memory_order_release);
}

static RingRecord *next_record(const RingEnd *end, unsigned lane)
{
    return (RingRecord *)&end->memory->lane[lane][end->position[lane] %
                                                  RING_BYTES];
}

/*
 * The two fences pair up: either the end that asks sees the other's new
 * position, or the other sees the request.
 */
static void want_doorbell(RingIndexes *indexes)
{
    atomic_store_explicit(&indexes->wants_doorbell, 1, memory_order_relaxed);
    atomic_thread_fence(memory_order_seq_cst);
}

static bool take_doorbell_request(RingIndexes *indexes)
{
    atomic_thread_fence(memory_order_seq_cst);
    return atomic_load_explicit(&indexes->wants_doorbell,
                                memory_order_relaxed) &&
           atomic_exchange(&indexes->wants_doorbell, 0);
}

static RingResult check_room(RingEnd *producer, unsigned lane, uint32_t bytes)
{
    uint32_t used = producer->position[lane] -
                    load_position(&producer->memory->consumer, lane);

    if (used > RING_BYTES) {
        return RING_CORRUPT;
    }
    return used + bytes > RING_BYTES ? RING_WAIT : RING_OK;
}

RingResult ring_find_room(RingEnd *producer, unsigned lane, uint32_t length)
{
    uint32_t bytes = ring_footprint(length);
    RingResult result = check_room(producer, lane, bytes);

    if (result == RING_WAIT) {
        want_doorbell(&producer->memory->producer);
        result = check_room(producer, lane, bytes);
    }
    return result;
}

RingResult ring_push(RingEnd *producer, unsigned lane,
                     const RingPacket *packet)
{
    RingResult result = ring_find_room(producer, lane, packet->length);
    RingRecord *record = next_record(producer, lane);

    if (result == RING_OK) {
        atomic_store_explicit(&record->length, packet->length,
                              memory_order_relaxed);
        atomic_store_explicit(&record->flags, packet->flags,
                              memory_order_relaxed);
        memcpy(record->data, packet->data, packet->length);
        advance(producer, &producer->memory->producer, lane,
                ring_footprint(packet->length));
    }
    return result;
}

static uint32_t bytes_queued(const RingEnd *consumer, unsigned lane)
{
    return load_position(&consumer->memory->producer, lane) -
           consumer->position[lane];
}

RingResult ring_peek(const RingEnd *consumer, unsigned lane,
                     RingPacket *packet)
{
    uint32_t queued = bytes_queued(consumer, lane);
    RingRecord *record = next_record(consumer, lane);

    if (!queued) {
        return RING_WAIT;
    }
    packet->data = record->data;
    packet->length = atomic_load_explicit(&record->length,
                                          memory_order_relaxed);
    packet->flags = atomic_load_explicit(&record->flags, memory_order_relaxed);
    if (queued > RING_BYTES || packet->length > RING_MAX_PACKET ||
        ring_footprint(packet->length) > queued) {
        return RING_CORRUPT;
    }
    return RING_OK;
}

void ring_pop(RingEnd *consumer, unsigned lane, const RingPacket *packet)
{
    advance(consumer, &consumer->memory->consumer, lane,
            ring_footprint(packet->length));
}

void ring_discard_all(RingEnd *consumer)
{
    for (unsigned lane = 0; lane < RING_LANES; lane++) {
        /* Whatever the peer claims, our position stays aligned. */
        advance(consumer, &consumer->memory->consumer, lane,
                bytes_queued(consumer, lane) & -CACHE_LINE);
    }
}

void ring_want_packets(RingEnd *consumer)
{
    want_doorbell(&consumer->memory->consumer);
}

bool ring_take_packets_wanted(RingEnd *producer)
{
    return take_doorbell_request(&producer->memory->consumer);
}

bool ring_take_room_wanted(RingEnd *consumer)
{
    return take_doorbell_request(&consumer->memory->producer);
}

void ring_bell_ring(RingMemory *memory)
{
    atomic_fetch_add(&memory->bell, 1);
    syscall(SYS_futex, &memory->bell, FUTEX_WAKE, 1);
}

uint32_t ring_bell_wait(RingMemory *memory, uint32_t heard)
{
    /* Without a limit, a peer that swallowed a ring could keep us here. */
    syscall(SYS_futex, &memory->bell, FUTEX_WAIT, heard,
            &(struct timespec) { .tv_sec = 1 });
    return atomic_load(&memory->bell);
}
