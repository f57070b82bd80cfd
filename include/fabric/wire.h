/*
 * The frames on a cable's socket; docs/cable.md describes them.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef FABRIC_WIRE_H
#define FABRIC_WIRE_H

#include "fabric/link.h"
#include "fabric/ring.h"

/* The structures here and in shared memory go to the peer as they are. */
G_STATIC_ASSERT(G_BYTE_ORDER == G_LITTLE_ENDIAN);
G_STATIC_ASSERT(sizeof(LinkEnd) == 48);

#define WIRE_MAGIC "HFICABLE"
#define WIRE_VERSION 1

typedef enum WireFabric {
    WIRE_FABRIC_OMNI_PATH = 1,
    WIRE_FABRIC_INFINIBAND,
} WireFabric;

static inline const char *wire_fabric_name(uint32_t fabric)
{
    return fabric == WIRE_FABRIC_OMNI_PATH ? "Omni-Path" :
           fabric == WIRE_FABRIC_INFINIBAND ? "InfiniBand" : "unknown";
}

typedef enum WireType {
    WIRE_HELLO = 1,     /* WireHello, with the sender's receive rings */
    WIRE_ACCEPT,        /* empty */
    WIRE_LINK,          /* LinkEnd */
    WIRE_DOORBELL,      /* empty; shared memory only */
    WIRE_PACKET,        /* a packet; stream only */
    WIRE_CREDIT,        /* WireCredit; stream only */
    WIRE_LEAVE,         /* empty */
} WireType;

/* In a WIRE_ACCEPT's flags */
enum {
    WIRE_ACCEPT_MAPPED = 1 << 0,    /* the sender has the other's rings */
    WIRE_ACCEPT_BELL = 1 << 1,      /* it waits on the bell in its own */
};

typedef struct WireHeader {
    uint8_t type;
    uint8_t lane;
    uint16_t flags;
    uint32_t length;    /* of the body that follows */
} WireHeader;

/* Every version starts with this frame, so that a mismatch can be named. */
typedef struct WireHello {
    char magic[8];
    uint32_t version;
    uint32_t fabric;
} WireHello;

typedef struct WireCredit {
    uint32_t consumed[RING_LANES];
} WireCredit;

#endif
