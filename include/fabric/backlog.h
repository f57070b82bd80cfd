/*
 * Received packets that outlive their rings, across a save or a reconnection.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef FABRIC_BACKLOG_H
#define FABRIC_BACKLOG_H

#include "fabric/ring.h"

enum { BACKLOG_BYTES = 4 * RING_BYTES };

/* A zeroed Backlog is empty. */
typedef struct Backlog {
    GQueue packets;     /* of RingPacket */
    uint32_t bytes;
} Backlog;

/* Copies the packet, unless there is no room for it. */
bool backlog_push(Backlog *backlog, const RingPacket *packet);
void backlog_pop(Backlog *backlog);
void backlog_clear(Backlog *backlog);

static inline const RingPacket *backlog_peek(const Backlog *backlog)
{
    return backlog->packets.head ? backlog->packets.head->data : NULL;
}

#endif
