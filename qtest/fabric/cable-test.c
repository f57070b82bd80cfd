/*
 * Random tests of two cable ends, joined in memory.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "common/packet.h"

typedef struct End {
    Cable cable;
    uint32_t sent[RING_LANES];
    uint32_t received[RING_LANES];
} End;

static uint8_t pool[2 * RING_MAX_PACKET];

/* Both ends can work out a lane's nth packet. */
static RingPacket nth_packet(unsigned lane, uint32_t n)
{
    uint32_t hash = (n * RING_LANES + lane) * 2654435761u;

    return (RingPacket) {
        pool + n % RING_MAX_PACKET, hash % (RING_MAX_PACKET + 1), (uint16_t)n,
    };
}

/* Moves up to @limit bytes, and returns how many. */
static size_t carry(Cable *from, Cable *to, size_t limit)
{
    const uint8_t *bytes = NULL;
    size_t length = MIN(limit, cable_output(from, &bytes));

    cable_input(to, bytes, length, cable_offer(from));
    cable_output_written(from, length);
    return length;
}

static void carry_all(End *ends)
{
    while (carry(&ends[0].cable, &ends[1].cable, SIZE_MAX) +
           carry(&ends[1].cable, &ends[0].cable, SIZE_MAX)) {
        continue;
    }
}

static End *ends_new(bool one_shares, bool other_shares)
{
    End *ends = g_new0(End, 2);

    random_bytes(pool, sizeof(pool));
    cable_open(&ends[0].cable, WIRE_FABRIC_OMNI_PATH, one_shares);
    cable_open(&ends[1].cable, WIRE_FABRIC_OMNI_PATH, other_shares);
    carry_all(ends);
    return ends;
}

static void ends_free(End *ends)
{
    cable_close(&ends[0].cable);
    cable_close(&ends[1].cable);
    g_free(ends);
}

static bool send_next(End *end, unsigned lane)
{
    RingPacket packet = nth_packet(lane, end->sent[lane]);
    bool sent = cable_send(&end->cable, lane, &packet);

    end->sent[lane] += sent;
    return sent;
}

static bool receive_next(End *end, unsigned lane)
{
    RingPacket expected = nth_packet(lane, end->received[lane]);
    RingPacket packet;

    if (!cable_peek(&end->cable, lane, &packet)) {
        return false;
    }
    g_assert_cmpmem(packet.data, packet.length, expected.data, expected.length);
    g_assert_cmpuint(packet.flags, ==, expected.flags);
    cable_pop(&end->cable, lane, &packet);
    end->received[lane]++;
    return true;
}

static void test_negotiation(void)
{
    for (unsigned offers = 0; offers < 4; offers++) {
        End *ends = ends_new(offers & 1, offers & 2);
        CableState state = offers == 3 ? CABLE_SHARED_MEMORY : CABLE_STREAM;

        g_assert_cmpint(ends[0].cable.state, ==, state);
        g_assert_cmpint(ends[1].cable.state, ==, state);
        ends_free(ends);
    }
}

static void drain(End *from, End *to, unsigned lane)
{
    while (receive_next(to, lane)) {
        continue;
    }
    g_assert_cmpuint(to->received[lane], ==, from->sent[lane]);
}

static void test_lossless(const void *shares)
{
    End *ends = ends_new(shares, shares);

    for (unsigned step = 0; step < 40000; step++) {
        unsigned side = g_test_rand_bit();
        unsigned lane = g_test_rand_int_range(0, RING_LANES);

        switch (g_test_rand_int_range(0, 4)) {
        case 0:
            receive_next(&ends[side], lane);
            break;
        case 1:
            carry(&ends[side].cable, &ends[!side].cable,
                  g_test_rand_int_range(1, 2 << g_test_rand_int_range(0, 18)));
            break;
        default:
            send_next(&ends[side], lane);
        }
    }
    for (unsigned i = 0; i < 2 * RING_LANES; i++) {
        carry_all(ends);
        drain(&ends[i % 2], &ends[!(i % 2)], i / 2);
        carry_all(ends);
        /* A drained lane has its credit back. */
        g_assert_true(send_next(&ends[i % 2], i / 2));
    }
    ends_free(ends);
}

static void test_doorbells(void)
{
    End *ends = ends_new(true, true);
    Cable *sender = &ends[0].cable, *receiver = &ends[1].cable;

    g_assert_true(send_next(&ends[0], 0));
    g_assert_cmpuint(carry(sender, receiver, SIZE_MAX), ==, 0);
    cable_want_packets(receiver);
    g_assert_true(send_next(&ends[0], 0));
    g_assert_cmpuint(carry(sender, receiver, SIZE_MAX), ==, sizeof(WireHeader));

    g_assert_true(receive_next(&ends[1], 0));
    g_assert_cmpuint(carry(receiver, sender, SIZE_MAX), ==, 0);
    while (send_next(&ends[0], 0)) {
        g_assert_cmpuint(carry(sender, receiver, SIZE_MAX), ==, 0);
    }
    g_assert_true(receive_next(&ends[1], 0));
    g_assert_cmpuint(carry(receiver, sender, SIZE_MAX), ==, sizeof(WireHeader));
    ends_free(ends);
}

/* A damaged stream either still parses or breaks with a reason. */
static void test_damaged_stream(void)
{
    unsigned broken = 0;

    for (unsigned round = 0; round < 200; round++) {
        End *ends = ends_new(false, false);
        Cable *receiver = &ends[1].cable;
        const uint8_t *bytes;
        size_t length;
        RingPacket packet;

        cable_link_poll(&ends[0].cable, &(LinkIdentity) {});
        cable_send(&ends[0].cable, 0, &(RingPacket) { pool, 8 });
        length = cable_output(&ends[0].cable, &bytes);
        ((uint8_t *)bytes)[g_test_rand_int_range(0, length)] =
            g_test_rand_int();
        carry_all(ends);
        if (receiver->state != CABLE_STREAM) {
            broken++;
            g_assert_cmpint(receiver->state, ==, CABLE_BROKEN);
            g_assert_nonnull(receiver->error);
            g_assert_false(cable_peek(receiver, 0, &packet));
            g_assert_false(send_next(&ends[1], 0));
        }
        ends_free(ends);
    }
    g_assert_cmpuint(broken, >, 0);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/cable/negotiation", test_negotiation);
    g_test_add_data_func("/cable/lossless/shared-memory", GINT_TO_POINTER(true),
                         test_lossless);
    g_test_add_data_func("/cable/lossless/stream", NULL, test_lossless);
    g_test_add_func("/cable/doorbells", test_doorbells);
    g_test_add_func("/cable/damaged-stream", test_damaged_stream);
    return g_test_run();
}
