/*
 * Fuzzes a cable's end, whose peer garbles the stream and the shared rings.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "input.h"

/* The first is under test. The peer must survive its own mischief too. */
static Cable ends[2];

static void open_ends(bool may_share)
{
    for (size_t i = 0; i < ARRAY_SIZE(ends); i++) {
        cable_close(&ends[i]);
        cable_open(&ends[i], WIRE_FABRIC_OMNI_PATH, may_share);
    }
}

static void carry(Cable *from, Cable *to, size_t limit, Input *garbler)
{
    const uint8_t *output = NULL;
    size_t length = cable_output(from, &output);
    g_autofree uint8_t *bytes = NULL;

    length = MIN(length, limit);
    bytes = g_memdup2(output, length);
    if (garbler) {
        take_edits(garbler, bytes, length);
    }
    cable_output_written(from, length);
    cable_input(to, bytes, length, cable_offer(from));
}

static void exchange(void)
{
    for (unsigned i = 0; i < 6; i++) {
        carry(&ends[i % 2], &ends[!(i % 2)], SIZE_MAX, NULL);
    }
}

static void train(void)
{
    exchange();
    for (size_t i = 0; i < ARRAY_SIZE(ends); i++) {
        cable_link_poll(&ends[i], &(LinkIdentity) { i + 1 });
    }
    exchange();
    for (size_t i = 0; i < ARRAY_SIZE(ends); i++) {
        link_accept(&ends[i].link);
    }
    exchange();
}

static size_t ring_bytes(const Cable *end)
{
    struct stat rings;

    g_assert_no_errno(fstat(end->rx_fd, &rings));
    return rings.st_size;
}

static void garble(Input *input, Cable *end)
{
    carry(&ends[end == ends], end, take_number(input), input);
}

static void forge_frame(Input *input, Cable *end)
{
    WireHeader header;
    uint8_t body[UINT8_MAX];

    header.type = take(input, 1) % (WIRE_LEAVE + 2);
    header.lane = take_number(input);
    header.flags = take_number(input);
    header.length = take(input, 1);
    take_bytes(input, body, header.length);
    cable_input(end, (uint8_t *)&header, sizeof(header), -1);
    cable_input(end, body, header.length, -1);
}

/* On the indexes, which come first, or on the record of a packet. */
static void scribble(Input *input, Cable *end)
{
    uint8_t *target = (uint8_t *)end->rx.memory;
    size_t length = INDEX_BYTES;
    RingPacket packet;

    if (take(input, 1) % 2 &&
        ring_peek(&end->rx, take(input, 1) % RING_LANES, &packet) == RING_OK) {
        length = sizeof(uint64_t);
        target = (uint8_t *)packet.data - length;
    }
    take_edits(input, target, length);
}

static void send_packets(Input *input, Cable *end)
{
    unsigned lane = take(input, 1) % RING_LANES;
    Packet packet = *PACKET();
    RingPacket on_ring;

    take_packet(input, &packet);
    on_ring = packet_on_ring(&packet);
    for (unsigned count = take(input, 1) % 64; count; count--) {
        if (cable_has_room(end, lane, on_ring.length)) {
            cable_send(end, lane, &on_ring);
        }
    }
}

static void receive_packets(Input *input, Cable *end)
{
    const uint8_t *rings = (const uint8_t *)end->rx.memory;
    const uint8_t *limit = rings + ring_bytes(end);
    unsigned lane = take(input, 1) % RING_LANES;
    PacketHeader header;
    RingPacket packet;

    for (unsigned count = take(input, 1);
         count && cable_peek(end, lane, &packet); count--) {
        /* ASan knows nothing of a mapping's bounds. */
        g_assert_cmpuint(packet.length, <=, RING_MAX_PACKET);
        g_assert_true(end->backlogs[lane].packets.length ||
                      (packet.data >= rings &&
                       packet.data + packet.length <= limit));
        packet_parse(&header, &packet);
        cable_pop(end, lane, &packet);
    }
    cable_want_packets(end);
}

static void change_link(Input *input, Cable *end)
{
    switch (take(input, 1) % 8) {
    case 0:
        link_offline(&end->link, 0);
        break;
    case 1:
        link_lose_signal(&end->link);
        break;
    case 2:
        cable_leave(end);
        break;
    case 3:
        cable_begin_restore(end);
        cable_end_restore(end);
        break;
    case 4:
        open_ends(take(input, 1) % 2);
        break;
    case 5:
        train();
        break;
    default:
        exchange();
    }
}

static void check_next_peer(void)
{
    const Packet *packet = PACKET();
    RingPacket sent = packet_on_ring(packet), arrived;

    open_ends(false);
    for (size_t i = 0; i < ARRAY_SIZE(ends); i++) {
        cable_forget_peer(&ends[i]);
        link_offline(&ends[i].link, 0);
    }
    train();
    g_assert_true(link_is_up(&ends[0].link) && cable_send(&ends[1], 0, &sent));
    exchange();
    g_assert_true(cable_peek(&ends[0], 0, &arrived));
    g_assert_cmpmem(arrived.data, arrived.length, sent.data, sent.length);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t length)
{
    static void (*const steps[])(Input *, Cable *) = {
        garble, forge_frame, scribble, send_packets, receive_packets,
        change_link,
    };
    Input input = { data, length };

    open_ends(take(&input, 1) % 2);
    train();
    for (unsigned left = 100; left && input.length; left--) {
        Cable *end = &TAKE_ONE_OF(&input, ends);

        TAKE_ONE_OF(&input, steps)(&input, end);
    }
    check_next_peer();
    return 0;
}
