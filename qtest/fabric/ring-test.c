/*
 * Random tests of the packet rings.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "common/packet.h"

typedef struct Rings {
    RingEnd producer;
    RingEnd consumer;
    size_t bytes;
} Rings;

static Rings rings_new(void)
{
    int fd = ring_memory_create();
    RingMemory *memory = ring_memory_map(fd);
    Rings rings = { { memory }, { memory }, lseek(fd, 0, SEEK_END) };

    g_assert_nonnull(memory);
    g_assert_cmpint(ftruncate(fd, 0), <, 0);
    close(fd);
    return rings;
}

/* What a lane should hold; a packet's flags say where in @pool it is from. */
typedef struct Lane {
    GQueue packets;
    uint32_t used;
} Lane;

static uint8_t pool[2 * RING_MAX_PACKET];

static void push(Rings *rings, unsigned lane, Lane *model)
{
    unsigned start = g_test_rand_int_range(0, RING_MAX_PACKET);
    RingPacket packet = {
        pool + start, RING_MAX_PACKET >> g_test_rand_int_range(0, 16), start,
    };
    bool fits = model->used + ring_footprint(packet.length) <= RING_BYTES;

    g_assert_cmpint(ring_push(&rings->producer, lane, &packet), ==,
                    fits ? RING_OK : RING_WAIT);
    g_assert_cmpint(ring_take_room_wanted(&rings->consumer), ==, !fits);
    if (fits) {
        g_queue_push_tail(&model->packets, g_memdup2(&packet, sizeof(packet)));
        model->used += ring_footprint(packet.length);
    }
}

static void pop(Rings *rings, unsigned lane, Lane *model)
{
    g_autofree RingPacket *sent = g_queue_pop_head(&model->packets);
    RingPacket packet;

    g_assert_cmpint(ring_peek(&rings->consumer, lane, &packet), ==,
                    sent ? RING_OK : RING_WAIT);
    if (sent) {
        g_assert_cmpmem(packet.data, packet.length, sent->data, sent->length);
        g_assert_cmpuint(packet.flags, ==, sent->flags);
        ring_pop(&rings->consumer, lane, &packet);
        model->used -= ring_footprint(packet.length);
    }
}

static void test_is_a_queue(void)
{
    Rings rings = rings_new();
    Lane models[RING_LANES] = {};

    random_bytes(pool, sizeof(pool));
    /* Phases of mostly pushing and mostly popping fill and empty each lane. */
    for (unsigned step = 0; step < 100000; step++) {
        unsigned lane = g_test_rand_int_range(0, RING_LANES);
        bool filling = step / 5000 % 2 == 0;

        if (filling == !!g_test_rand_int_range(0, 5)) {
            push(&rings, lane, &models[lane]);
        } else {
            pop(&rings, lane, &models[lane]);
        }
    }
    for (unsigned lane = 0; lane < RING_LANES; lane++) {
        push(&rings, lane, &models[lane]);
        g_queue_clear_full(&models[lane].packets, g_free);
    }
    ring_discard_all(&rings.consumer);
    for (unsigned lane = 0; lane < RING_LANES; lane++) {
        pop(&rings, lane, &models[lane]);
    }
    ring_memory_unmap(rings.producer.memory);
}

static void test_doorbell_request(void)
{
    Rings rings = rings_new();

    g_assert_false(ring_take_packets_wanted(&rings.producer));
    ring_want_packets(&rings.consumer);
    g_assert_true(ring_take_packets_wanted(&rings.producer));
    g_assert_false(ring_take_packets_wanted(&rings.producer));
    ring_bell_ring(rings.producer.memory);
    g_assert_cmpuint(ring_bell_wait(rings.consumer.memory, 0), ==, 1);
    ring_memory_unmap(rings.producer.memory);
}

/* Whatever the other end writes, a packet lies within the memory. */
static void test_scribbled_on(void)
{
    Rings rings = rings_new();
    uint32_t *words = (uint32_t *)rings.consumer.memory;
    unsigned results[RING_CORRUPT + 1] = {};

    for (size_t i = 0; i < rings.bytes / sizeof(*words); i++) {
        words[i] = i * 2654435761u % (2 * RING_MAX_PACKET);
    }
    for (unsigned step = 0; step < 100000; step++) {
        unsigned lane = g_test_rand_int_range(0, RING_LANES);
        RingPacket packet;
        RingResult result;

        /* The memory starts with the producer's positions. */
        words[lane] = rings.consumer.position[lane] +
                      g_test_rand_int_range(-RING_BYTES, 2 * RING_BYTES);
        result = ring_peek(&rings.consumer, lane, &packet);
        results[result]++;
        if (result == RING_OK) {
            g_assert_cmpuint(packet.length, <=, RING_MAX_PACKET);
            g_assert_cmpuint(packet.data + packet.length - (uint8_t *)words, <=,
                             rings.bytes);
            ring_pop(&rings.consumer, lane, &packet);
        } else {
            ring_discard_all(&rings.consumer);
        }
    }
    g_assert_true(results[RING_OK] && results[RING_CORRUPT]);
    ring_memory_unmap(rings.producer.memory);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/ring/is-a-queue", test_is_a_queue);
    g_test_add_func("/ring/doorbell-request", test_doorbell_request);
    g_test_add_func("/ring/scribbled-on", test_scribbled_on);
    return g_test_run();
}
