/*
 * Packets for tests, built without the model's own parser.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef QTEST_COMMON_PACKET_H
#define QTEST_COMMON_PACKET_H

#include "fabric/cable.h"
#include "fabric/packet.h"

enum {
    TEST_LID = 0x42,        /* of both ends, so a packet may go either way */
    TEST_PKEY = 0x8001,
    TEST_QPN = 2,
    MULTICAST_LID = 0xc001,
    RC_SEND_ONLY = 0x04,
    UD_SEND_ONLY = 0x64,
    DETH_BYTES = 8,
    L4_IB_LOCAL = 0x09,
};

typedef struct Packet {
    /* What to build */
    uint32_t flags;         /* PACKET_16B and the like */
    uint8_t sc;
    uint32_t dlid;
    uint32_t slid;
    uint16_t pkey;
    bool fecn;
    bool becn;
    size_t payload_bytes;   /* random, and different in each packet */
    int length_error;       /* added to the length that the header states */
    size_t cut_to;          /* unless 0, the packet ends after so many bytes */

    /* 9B only */
    PacketNextHeader next_header;
    uint8_t opcode;
    uint32_t qpn;
    uint32_t psn;
    size_t extension_bytes; /* of header after the BTH */
    uint64_t extension;     /* how those start, little-endian */

    /* 16B only */
    uint8_t l4;
    uint16_t entropy;

    /* What was built */
    size_t header_bytes;
    size_t length;
    uint8_t bytes[RING_MAX_PACKET];
} Packet;

const Packet *packet_build(Packet *packet);

/*
 * An RC send that an Active card accepts, with the given fields changed. It
 * lasts until the end of the enclosing block.
 */
#define PACKET(...) packet_build(&(Packet) { \
    .dlid = TEST_LID, .slid = TEST_LID, .pkey = TEST_PKEY, .qpn = TEST_QPN, \
    .next_header = PACKET_LNH_BTH, .opcode = RC_SEND_ONLY, .l4 = L4_IB_LOCAL, \
    .payload_bytes = 32, __VA_ARGS__ })

#define PACKET_BYPASS(...) PACKET(.flags = PACKET_16B, __VA_ARGS__)
#define PACKET_SMP(...) PACKET(.sc = PACKET_MANAGEMENT_SC, .qpn = 0, \
    .opcode = UD_SEND_ONLY, .extension_bytes = DETH_BYTES, \
    .dlid = PACKET_PERMISSIVE_LID, .slid = PACKET_PERMISSIVE_LID, __VA_ARGS__)

/* Tests map SC15 to VL15, and the other SCs round the data VLs. */
static inline unsigned sc_lane(unsigned sc)
{
    return sc == PACKET_MANAGEMENT_SC ? CABLE_LANE_VL15 : sc % CABLE_DATA_LANES;
}

/* With the ICRC, which a 9B packet's bytes leave out. */
static inline size_t packet_wire_bytes(const Packet *packet)
{
    return packet->length +
           (packet->flags & PACKET_16B ? 0 : PACKET_ICRC_BYTES);
}

static inline RingPacket packet_on_ring(const Packet *packet)
{
    return (RingPacket) { packet->bytes, packet->length, packet->flags };
}

/* From GLib's test generator, so that --seed repeats them. */
void random_bytes(void *bytes, size_t length);

#endif
