/*
 * One end of a cable: lossless lanes and link training over a byte stream.
 *
 * This does no I/O and never blocks. Its owner feeds it what the socket
 * gave, and writes out what cable_output() returns.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef FABRIC_CABLE_H
#define FABRIC_CABLE_H

#include "fabric/backlog.h"
#include "fabric/wire.h"

enum {
    CABLE_DATA_LANES = 8,
    CABLE_LANE_VL15 = CABLE_DATA_LANES,
    CABLE_LANE_IDLE,    /* the link layer's own messages */
};

/* How long a migrating peer may take to connect again. */
enum { CABLE_MAX_ABSENCE_MS = 10000 };

typedef enum CableState {
    CABLE_CLOSED,
    CABLE_AWAITING_HELLO,
    CABLE_AWAITING_ACCEPT,
    CABLE_SHARED_MEMORY,
    CABLE_STREAM,
    CABLE_BROKEN,       /* @error says why; the owner must close it */
} CableState;

typedef struct Cable {
    /* These outlive any one connection. */
    Link link;
    Backlog backlogs[RING_LANES];   /* delivered before what the rings hold */
    bool peer_is_away;      /* the link waits for it, even with no connection */

    CableState state;
    char *error;
    /*
     * Set this after opening, to be woken by ring_bell_wait() on the offered
     * rings and not by input.
     */
    bool listens_to_bell;

    /* Private from here on. */
    WireFabric fabric;
    bool may_share;
    bool peer_was_heard;    /* on this connection, and it said @heard */
    LinkEnd heard;
    bool peer_listens_to_bell;
    int rx_fd;
    RingEnd rx;
    RingEnd tx;             /* on a stream, positions without memory */
    bool pushed;            /* since the last look at the doorbell requests */
    bool popped;

    RingEnd stream_rx;      /* fills our own rings from WIRE_PACKET frames */
    WireCredit credit_given;
    WireCredit credit_received;

    struct {
        WireHeader header;
        uint8_t body[RING_MAX_PACKET];
    } frame;
    size_t frame_filled;

    GByteArray *output;
    size_t output_written;
} Cable;

/* A zeroed Cable is closed. */
void cable_open(Cable *cable, WireFabric fabric, bool may_share);
void cable_close(Cable *cable);

/* The descriptor to send with the first byte of output, or -1. */
int cable_offer(const Cable *cable);
/* @fd is the descriptor that came with @data, or -1; the caller keeps it. */
void cable_input(Cable *cable, const uint8_t *data, size_t length, int fd);
/* Brings the output up to date, and returns how much there is to write. */
size_t cable_output(Cable *cable, const uint8_t **data);
/* Likewise, but leaves out news of the link. */
size_t cable_output_quietly(Cable *cable, const uint8_t **data);
void cable_output_written(Cable *cable, size_t length);

/*
 * Returns false if the lane has no credit. Try again after the next input
 * or written output.
 */
bool cable_send(Cable *cable, unsigned lane, const RingPacket *packet);
bool cable_has_room(Cable *cable, unsigned lane, uint32_t length);
/* A packet stays at the head of its lane, holding credit, until popped. */
bool cable_peek(Cable *cable, unsigned lane, RingPacket *packet);
void cable_pop(Cable *cable, unsigned lane, const RingPacket *packet);
/* Makes the next packet cause input. Peek at every lane again afterwards. */
void cable_want_packets(Cable *cable);

/* A message of the link layer, which is lost if its lane is full */
void cable_send_idle(Cable *cable, uint64_t message);
bool cable_take_idle(Cable *cable, uint64_t *message);

void cable_link_poll(Cable *cable, const LinkIdentity *identity);

/*
 * For saving an end and continuing it elsewhere. To leave is to move what the
 * rings hold to the backlogs, and to ask the peer to keep the link until the
 * next news of it. The link and backlogs are overwritten within a restore.
 */
void cable_leave(Cable *cable);
void cable_begin_restore(Cable *cable);
void cable_end_restore(Cable *cable);
/* Stops waiting for a peer that is away, and frees the backlogs. */
void cable_forget_peer(Cable *cable);

#endif
