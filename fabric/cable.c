/*
 * One end of a cable: lossless lanes and link training over a byte stream.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "fabric/cable.h"

/*
 * A peer that stops reading must not make the output grow, even if it goes
 * on granting credit. Control frames get room beyond what packets may fill.
 */
#define PACKET_OUTPUT_LIMIT (1024 * 1024)
#define CONTROL_OUTPUT_LIMIT (PACKET_OUTPUT_LIMIT + 2 * RING_MAX_PACKET)

/* A sender that waits for credit has far more than this outstanding. */
#define CREDIT_BATCH (RING_BYTES / 4)

G_STATIC_ASSERT(CABLE_LANE_IDLE + 1 == RING_LANES);

static bool is_connected(const Cable *cable)
{
    return cable->state == CABLE_SHARED_MEMORY || cable->state == CABLE_STREAM;
}

static void clear_backlogs(Cable *cable)
{
    for (unsigned lane = 0; lane < RING_LANES; lane++) {
        backlog_clear(&cable->backlogs[lane]);
    }
}

static void move_rings_to_backlogs(Cable *cable)
{
    RingPacket packet;

    for (unsigned lane = 0; is_connected(cable) && lane < RING_LANES; lane++) {
        while (ring_peek(&cable->rx, lane, &packet) == RING_OK &&
               backlog_push(&cable->backlogs[lane], &packet)) {
            ring_pop(&cable->rx, lane, &packet);
            cable->popped = true;
        }
    }
}

void cable_forget_peer(Cable *cable)
{
    cable->peer_is_away = false;
    clear_backlogs(cable);
    link_peer_gone(&cable->link);
}

static G_GNUC_PRINTF(2, 3) void fail(Cable *cable, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    cable->error = g_strdup_vprintf(format, args);
    va_end(args);
    cable->state = CABLE_BROKEN;
    cable_forget_peer(cable);
}

static size_t unwritten(const Cable *cable)
{
    return cable->output->len - cable->output_written;
}

static void queue_frame(Cable *cable, WireHeader header, const void *body)
{
    g_byte_array_append(cable->output, (uint8_t *)&header, sizeof(header));
    g_byte_array_append(cable->output, body, header.length);
}

void cable_open(Cable *cable, WireFabric fabric, bool may_share)
{
    WireHello hello = { WIRE_MAGIC, WIRE_VERSION, fabric };

    cable->fabric = fabric;
    cable->may_share = may_share;
    cable->output = g_byte_array_new();
    cable->rx_fd = ring_memory_create();
    if (cable->rx_fd >= 0) {
        cable->rx.memory = ring_memory_map(cable->rx_fd);
    }
    if (!cable->rx.memory) {
        fail(cable, "cannot allocate its rings: %s", g_strerror(errno));
        return;
    }
    cable->stream_rx.memory = cable->rx.memory;
    cable->state = CABLE_AWAITING_HELLO;
    queue_frame(cable, (WireHeader) { WIRE_HELLO, .length = sizeof(hello) },
                &hello);
}

void cable_close(Cable *cable)
{
    if (cable->state == CABLE_CLOSED) {
        return;
    }
    if (cable->peer_is_away) {
        move_rings_to_backlogs(cable);
    } else {
        cable_forget_peer(cable);
    }
    g_clear_pointer(&cable->rx.memory, ring_memory_unmap);
    g_clear_pointer(&cable->tx.memory, ring_memory_unmap);
    if (cable->rx_fd >= 0) {
        close(cable->rx_fd);
    }
    g_byte_array_unref(cable->output);
    g_free(cable->error);
    memset(&cable->state, 0, sizeof(*cable) - offsetof(Cable, state));
}

int cable_offer(const Cable *cable)
{
    return cable->may_share ? cable->rx_fd : -1;
}

static void discard_packets(Cable *cable)
{
    clear_backlogs(cable);
    if (is_connected(cable)) {
        ring_discard_all(&cable->rx);
        cable->popped = true;
    }
}

/*
 * The peer queued an earlier link's packets before the state that paired
 * us, and sends no new ones until we accept: all that is here is stale.
 */
static void discard_stale_packets(Cable *cable)
{
    if (cable->link.just_paired) {
        cable->link.just_paired = false;
        discard_packets(cable);
    }
}

static void follow_peer(Cable *cable)
{
    cable->peer_is_away = false;
    link_peer_changed(&cable->link, &cable->heard);
    discard_stale_packets(cable);
}

void cable_leave(Cable *cable)
{
    move_rings_to_backlogs(cable);
    if (is_connected(cable) && unwritten(cable) < CONTROL_OUTPUT_LIMIT) {
        queue_frame(cable, (WireHeader) { WIRE_LEAVE }, NULL);
        cable->link.changed = true;
    }
}

void cable_begin_restore(Cable *cable)
{
    discard_packets(cable);
}

void cable_end_restore(Cable *cable)
{
    cable->link.changed = true;
    if (cable->peer_was_heard) {
        follow_peer(cable);
    } else {
        cable->peer_is_away = cable->link.peer.phase != LINK_OFFLINE;
    }
}

void cable_link_poll(Cable *cable, const LinkIdentity *identity)
{
    link_poll(&cable->link, identity);
    discard_stale_packets(cable);
}

static void receive_hello(Cable *cable, int fd)
{
    WireHello hello;

    memcpy(&hello, cable->frame.body, sizeof(hello));
    if (memcmp(hello.magic, WIRE_MAGIC, sizeof(hello.magic))) {
        fail(cable, "the peer does not speak the cable protocol");
    } else if (hello.version != WIRE_VERSION) {
        fail(cable, "the peer speaks cable protocol version %u, and this "
             "end version %u", hello.version, WIRE_VERSION);
    } else if (hello.fabric != cable->fabric) {
        fail(cable, "the peer is an %s port, and this is an %s port",
             wire_fabric_name(hello.fabric), wire_fabric_name(cable->fabric));
    } else {
        if (cable->may_share && fd >= 0) {
            cable->tx.memory = ring_memory_map(fd);
        }
        cable->state = CABLE_AWAITING_ACCEPT;
        queue_frame(cable, (WireHeader) {
            WIRE_ACCEPT,
            .flags = (cable->tx.memory ? WIRE_ACCEPT_MAPPED : 0) |
                     (cable->listens_to_bell ? WIRE_ACCEPT_BELL : 0),
        }, NULL);
    }
}

static void receive_accept(Cable *cable, int fd)
{
    if (!(cable->frame.header.flags & WIRE_ACCEPT_MAPPED)) {
        g_clear_pointer(&cable->tx.memory, ring_memory_unmap);
    }
    cable->peer_listens_to_bell = cable->frame.header.flags & WIRE_ACCEPT_BELL;
    cable->state = cable->tx.memory ? CABLE_SHARED_MEMORY : CABLE_STREAM;
    cable->link.changed = true;
}

static void receive_link(Cable *cable, int fd)
{
    memcpy(&cable->heard, cable->frame.body, sizeof(cable->heard));
    cable->peer_was_heard = cable->heard.phase <= LINK_ACCEPTED;
    if (cable->peer_was_heard) {
        follow_peer(cable);
    } else {
        fail(cable, "the peer is in unknown link phase %u", cable->heard.phase);
    }
}

static void receive_leave(Cable *cable, int fd)
{
    cable->peer_was_heard = false;
    cable->peer_is_away = true;
}

static void receive_packet(Cable *cable, int fd)
{
    const WireHeader *header = &cable->frame.header;
    RingPacket packet = { cable->frame.body, header->length, header->flags };

    if (header->lane >= RING_LANES ||
        ring_push(&cable->stream_rx, header->lane, &packet) != RING_OK) {
        fail(cable, "the peer sent on lane %u without credit", header->lane);
    }
}

static void receive_credit(Cable *cable, int fd)
{
    WireCredit *credit = &cable->credit_received;

    memcpy(credit, cable->frame.body, sizeof(*credit));
    for (unsigned lane = 0; lane < RING_LANES; lane++) {
        if (cable->tx.position[lane] - credit->consumed[lane] > RING_BYTES) {
            fail(cable, "the peer invented credit on lane %u", lane);
            return;
        }
    }
}

#define IN_STATE(state) (1u << CABLE_##state)

static const struct FrameRule {
    unsigned states;
    uint32_t min_length;
    uint32_t max_length;
    void (*receive)(Cable *cable, int fd);
} frame_rules[] = {
    [WIRE_HELLO] = { IN_STATE(AWAITING_HELLO), sizeof(WireHello),
                     sizeof(WireHello), receive_hello },
    [WIRE_ACCEPT] = { IN_STATE(AWAITING_ACCEPT), 0, 0, receive_accept },
    [WIRE_LINK] = { IN_STATE(SHARED_MEMORY) | IN_STATE(STREAM),
                    sizeof(LinkEnd), sizeof(LinkEnd), receive_link },
    [WIRE_DOORBELL] = { IN_STATE(SHARED_MEMORY) },
    [WIRE_PACKET] = { IN_STATE(STREAM), 0, RING_MAX_PACKET, receive_packet },
    [WIRE_CREDIT] = { IN_STATE(STREAM), sizeof(WireCredit),
                      sizeof(WireCredit), receive_credit },
    [WIRE_LEAVE] = { IN_STATE(SHARED_MEMORY) | IN_STATE(STREAM), 0, 0,
                     receive_leave },
};

static bool check_frame_header(Cable *cable)
{
    const WireHeader *header = &cable->frame.header;

    if (header->type < G_N_ELEMENTS(frame_rules)) {
        const struct FrameRule *rule = &frame_rules[header->type];

        if ((rule->states & (1u << cable->state)) &&
            header->length >= rule->min_length &&
            header->length <= rule->max_length) {
            return true;
        }
    }
    if (cable->state == CABLE_AWAITING_HELLO) {
        fail(cable, "the peer does not speak the cable protocol");
    } else {
        fail(cable, "the peer sent an unexpected frame of type %u and "
             "length %u", header->type, header->length);
    }
    return false;
}

static size_t frame_size(const Cable *cable)
{
    return sizeof(WireHeader) + (cable->frame_filled < sizeof(WireHeader) ?
                                 0 : cable->frame.header.length);
}

void cable_input(Cable *cable, const uint8_t *data, size_t length, int fd)
{
    while (length && cable->state != CABLE_CLOSED &&
           cable->state != CABLE_BROKEN) {
        size_t part = MIN(length, frame_size(cable) - cable->frame_filled);

        memcpy((uint8_t *)&cable->frame + cable->frame_filled, data, part);
        cable->frame_filled += part;
        data += part;
        length -= part;

        if (cable->frame_filled == sizeof(WireHeader) &&
            !check_frame_header(cable)) {
            return;
        }
        if (cable->frame_filled == frame_size(cable)) {
            const struct FrameRule *rule =
                &frame_rules[cable->frame.header.type];

            cable->frame_filled = 0;
            if (rule->receive) {
                rule->receive(cable, fd);
            }
        }
    }
}

static void queue_doorbell(Cable *cable)
{
    bool wanted = cable->pushed && ring_take_packets_wanted(&cable->tx);

    wanted |= cable->popped && ring_take_room_wanted(&cable->rx);
    if (wanted && cable->peer_listens_to_bell) {
        ring_bell_ring(cable->tx.memory);
    } else if (wanted && !unwritten(cable)) {
        /* Output that is still waiting would wake the peer anyway. */
        queue_frame(cable, (WireHeader) { WIRE_DOORBELL }, NULL);
    }
}

static void queue_credit(Cable *cable)
{
    WireCredit *credit = &cable->credit_given;

    for (unsigned lane = 0; cable->popped && lane < RING_LANES; lane++) {
        if (cable->rx.position[lane] - credit->consumed[lane] >= CREDIT_BATCH) {
            memcpy(credit->consumed, cable->rx.position, sizeof(*credit));
            queue_frame(cable, (WireHeader) {
                WIRE_CREDIT, .length = sizeof(*credit),
            }, credit);
        }
    }
}

static void queue_control_frames(Cable *cable, bool with_link)
{
    if (with_link && cable->link.changed) {
        cable->link.changed = false;
        queue_frame(cable, (WireHeader) {
            WIRE_LINK, .length = sizeof(LinkEnd),
        }, &cable->link.local);
    }
    if (cable->state == CABLE_SHARED_MEMORY) {
        queue_doorbell(cable);
    } else {
        queue_credit(cable);
    }
    cable->pushed = false;
    cable->popped = false;
}

static size_t output(Cable *cable, const uint8_t **data, bool with_link)
{
    if (cable->state == CABLE_CLOSED) {
        return 0;
    }
    if (is_connected(cable) && unwritten(cable) < CONTROL_OUTPUT_LIMIT) {
        queue_control_frames(cable, with_link);
    }
    *data = cable->output->data + cable->output_written;
    return unwritten(cable);
}

size_t cable_output(Cable *cable, const uint8_t **data)
{
    return output(cable, data, true);
}

size_t cable_output_quietly(Cable *cable, const uint8_t **data)
{
    return output(cable, data, false);
}

void cable_output_written(Cable *cable, size_t length)
{
    cable->output_written += length;
    /* Moving no more than was written keeps the cost linear. */
    if (cable->output_written >= unwritten(cable)) {
        g_byte_array_remove_range(cable->output, 0, cable->output_written);
        cable->output_written = 0;
    }
}

static RingResult find_room_on_stream(Cable *cable, unsigned lane,
                                      uint32_t length)
{
    uint32_t end = cable->tx.position[lane] + ring_footprint(length);

    return end - cable->credit_received.consumed[lane] > RING_BYTES ||
           unwritten(cable) > PACKET_OUTPUT_LIMIT ? RING_WAIT : RING_OK;
}

static RingResult send_on_stream(Cable *cable, unsigned lane,
                                 const RingPacket *packet)
{
    if (find_room_on_stream(cable, lane, packet->length) != RING_OK) {
        return RING_WAIT;
    }
    cable->tx.position[lane] += ring_footprint(packet->length);
    queue_frame(cable, (WireHeader) {
        WIRE_PACKET, lane, packet->flags, packet->length,
    }, packet->data);
    return RING_OK;
}

static bool ring_succeeded(Cable *cable, unsigned lane, RingResult result)
{
    if (result == RING_CORRUPT) {
        fail(cable, "the peer corrupted the ring of lane %u", lane);
    }
    return result == RING_OK;
}

bool cable_has_room(Cable *cable, unsigned lane, uint32_t length)
{
    return is_connected(cable) && !cable->peer_is_away &&
           ring_succeeded(cable, lane, cable->state == CABLE_STREAM ?
                          find_room_on_stream(cable, lane, length) :
                          ring_find_room(&cable->tx, lane, length));
}

bool cable_send(Cable *cable, unsigned lane, const RingPacket *packet)
{
    cable->pushed = true;
    return is_connected(cable) && !cable->peer_is_away &&
           ring_succeeded(cable, lane, cable->state == CABLE_STREAM ?
                          send_on_stream(cable, lane, packet) :
                          ring_push(&cable->tx, lane, packet));
}

bool cable_peek(Cable *cable, unsigned lane, RingPacket *packet)
{
    const RingPacket *earlier = backlog_peek(&cable->backlogs[lane]);

    if (earlier) {
        *packet = *earlier;
        return true;
    }
    return is_connected(cable) &&
           ring_succeeded(cable, lane, ring_peek(&cable->rx, lane, packet));
}

void cable_pop(Cable *cable, unsigned lane, const RingPacket *packet)
{
    if (backlog_peek(&cable->backlogs[lane])) {
        backlog_pop(&cable->backlogs[lane]);
    } else {
        ring_pop(&cable->rx, lane, packet);
        cable->popped = true;
    }
}

void cable_want_packets(Cable *cable)
{
    if (cable->state == CABLE_SHARED_MEMORY) {
        ring_want_packets(&cable->rx);
    }
}

void cable_send_idle(Cable *cable, uint64_t message)
{
    cable_send(cable, CABLE_LANE_IDLE,
               &(RingPacket) { (uint8_t *)&message, sizeof(message) });
}

bool cable_take_idle(Cable *cable, uint64_t *message)
{
    RingPacket flit;

    if (!cable_peek(cable, CABLE_LANE_IDLE, &flit)) {
        return false;
    }
    *message = 0;
    if (flit.length == sizeof(*message)) {
        memcpy(message, flit.data, sizeof(*message));
    }
    cable_pop(cable, CABLE_LANE_IDLE, &flit);
    return true;
}
