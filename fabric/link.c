/*
 * Link training between the two ends of a cable.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "fabric/link.h"

static void set_phase(Link *link, LinkPhase phase)
{
    link->local.phase = phase;
    link->changed = true;
}

static bool peer_is_available(const Link *link)
{
    return link->peer.phase == LINK_POLLING ||
           (link->peer.phase != LINK_OFFLINE &&
            link->peer.partner == link->local.attempt);
}

static void follow_peer(Link *link)
{
    if (link->local.phase == LINK_POLLING) {
        if (peer_is_available(link)) {
            link->local.partner = link->peer.attempt;
            link->just_paired = true;
            set_phase(link, LINK_PAIRED);
        }
    } else if (link->local.phase != LINK_OFFLINE &&
               (!peer_is_available(link) ||
                link->peer.attempt != link->local.partner)) {
        link->lost_reason = link->peer.down_reason;
        link_offline(link, LINK_DOWN_UNANNOUNCED);
    }
}

void link_poll(Link *link, const LinkIdentity *identity)
{
    link->local.identity = *identity;
    link->local.attempt++;
    set_phase(link, LINK_POLLING);
    follow_peer(link);
}

void link_accept(Link *link)
{
    if (link->local.phase == LINK_PAIRED) {
        set_phase(link, LINK_ACCEPTED);
    }
}

void link_offline(Link *link, uint32_t reason)
{
    if (link->local.phase >= LINK_PAIRED) {
        link->local.down_reason = reason;
    }
    if (link->local.phase != LINK_OFFLINE) {
        set_phase(link, LINK_OFFLINE);
    }
}

void link_lose_signal(Link *link)
{
    link->lost_reason = LINK_DOWN_UNANNOUNCED;
    link_offline(link, LINK_DOWN_UNANNOUNCED);
}

void link_peer_changed(Link *link, const LinkEnd *peer)
{
    link->peer = *peer;
    follow_peer(link);
}

void link_peer_gone(Link *link)
{
    link_peer_changed(link, &(LinkEnd) {
        .phase = LINK_OFFLINE,
        .down_reason = LINK_DOWN_UNANNOUNCED,
    });
}
