/*
 * The far end of a card's cable, played by the test over a socket.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef QTEST_COMMON_PEER_H
#define QTEST_COMMON_PEER_H

#include "common/packet.h"
#include "common/wait.h"

typedef enum PeerTransport {
    PEER_SHARED_MEMORY, /* with doorbell frames, which settle() can follow */
    PEER_SHARED_BELL,   /* with the bell in that memory, as between QEMUs */
    PEER_STREAM,        /* a UNIX socket, on which it refuses to share */
    PEER_TCP,
} PeerTransport;

/* Shared memory starts with these, and the first lane follows. */
enum { INDEX_BYTES = 320 };

typedef struct Peer {
    Cable cable;
    WireFabric fabric;
    LinkIdentity identity;
    PeerTransport transport;

    /* Ways to misbehave */
    bool hesitant;      /* it finds a partner, and does not accept it */
    bool deaf;          /* it does not read its socket */
    size_t write_limit; /* unless 0, the most that it writes in one go */

    char *path;         /* of a socket to dial, or else */
    int listener;       /* QEMU accepts on this */
    int socket;         /* -1 while disconnected */
    bool offered;
} Peer;

Peer *peer_new(PeerTransport transport);
/* One that dials a socket of the switch's. */
Peer *peer_new_for(const char *path);
void peer_free(Peer *peer);

/* QEMU's option for a chardev "cable" that this peer can connect to. */
char *peer_chardev_option(const Peer *peer);
/* A new connection to that chardev, for something else to speak on. */
int peer_dial(const Peer *peer);

/* Connects, and completes the handshake. */
void peer_connect(Peer *peer);
/* Likewise, to the QEMU that has replaced the last. */
void peer_reconnect(Peer *peer);
/* Connects and says nothing, leaving that to peer_write(). */
void peer_connect_mute(Peer *peer);
void peer_disconnect(Peer *peer);
/* Writes past the cable's own framing, with a descriptor unless it is -1. */
void peer_write(Peer *peer, const void *bytes, size_t length, int fd);
void peer_write_frame(Peer *peer, WireHeader header, const void *body, int fd);

/* Tells the far end of what was done to the cable directly. */
void peer_flush(Peer *peer);

/* Looks for a partner, and accepts the one that it finds. */
void peer_poll(Peer *peer);
void peer_offline(Peer *peer, uint32_t reason);

/* Returns false if the lane has no credit. */
bool peer_try_send(Peer *peer, const Packet *packet);
void peer_send(Peer *peer, const Packet *packet);
void peer_send_idle(Peer *peer, uint64_t message);

/* Waits for the lane's next packet, which must be this. Returns its flags. */
uint32_t peer_expect(Peer *peer, const Packet *packet);
void peer_expect_idle(Peer *peer, uint64_t message);
void peer_expect_nothing(Peer *peer);
void peer_discard(Peer *peer);

#endif
