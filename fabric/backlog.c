/*
 * Received packets that outlive their rings, across a save or a reconnection.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <string.h>

#include "fabric/backlog.h"

typedef struct Entry {
    RingPacket packet;
    uint8_t data[];
} Entry;

bool backlog_push(Backlog *backlog, const RingPacket *packet)
{
    Entry *entry;

    if (packet->length > RING_MAX_PACKET ||
        backlog->bytes + ring_footprint(packet->length) > BACKLOG_BYTES) {
        return false;
    }
    entry = g_malloc(sizeof(*entry) + packet->length);
    entry->packet = (RingPacket) { entry->data, packet->length, packet->flags };
    memcpy(entry->data, packet->data, packet->length);
    g_queue_push_tail(&backlog->packets, entry);
    backlog->bytes += ring_footprint(packet->length);
    return true;
}

void backlog_pop(Backlog *backlog)
{
    g_autofree RingPacket *packet = g_queue_pop_head(&backlog->packets);

    backlog->bytes -= ring_footprint(packet->length);
}

void backlog_clear(Backlog *backlog)
{
    g_queue_clear_full(&backlog->packets, g_free);
    backlog->bytes = 0;
}
