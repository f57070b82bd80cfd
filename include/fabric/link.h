/*
 * Link training between the two ends of a cable.
 *
 * Each end publishes its whole state, and only the latest copy matters. So
 * an end that was slow or paused cannot miss a step, and nothing queues.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef FABRIC_LINK_H
#define FABRIC_LINK_H

#include <stdbool.h>
#include <stdint.h>

typedef enum LinkPhase {
    LINK_OFFLINE,
    LINK_POLLING,   /* looking for a partner */
    LINK_PAIRED,    /* found one; the host is checking its abilities */
    LINK_ACCEPTED,  /* the link is up once both ends are here */
} LinkPhase;

/* What an end tells its partner about itself. */
typedef struct LinkIdentity {
    uint64_t guid;
    uint32_t node_type;
    uint32_t port;
    /* The capability words of Omni-Path's link negotiation. */
    uint32_t phy;
    uint32_t fabric;
    uint32_t widths;
    uint32_t device;
} LinkIdentity;

#define LINK_DOWN_UNANNOUNCED UINT32_MAX

typedef struct LinkEnd {
    LinkIdentity identity;
    uint32_t phase;
    uint32_t attempt;       /* counts this end's entries into LINK_POLLING */
    uint32_t partner;       /* the other end's attempt, once paired */
    uint32_t down_reason;   /* why this end last took a link down */
} LinkEnd;

typedef struct Link {
    LinkEnd local;
    LinkEnd peer;
    uint32_t lost_reason;   /* the peer's reason for the last link lost */
    bool changed;           /* @local has yet to be published */
    bool just_paired;       /* what the lanes hold is from an earlier link */
} Link;

void link_poll(Link *link, const LinkIdentity *identity);
void link_accept(Link *link);
void link_offline(Link *link, uint32_t reason);
void link_lose_signal(Link *link);

void link_peer_changed(Link *link, const LinkEnd *peer);
void link_peer_gone(Link *link);

static inline bool link_is_up(const Link *link)
{
    return link->local.phase == LINK_ACCEPTED &&
           link->peer.phase == LINK_ACCEPTED;
}

#endif
