/*
 * A port of either card or of the switch, with a mock peer on its cable.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef QTEST_ANY_PORT_VICTIM_H
#define QTEST_ANY_PORT_VICTIM_H

#include "common/card.h"
#include "switch/rig.h"

typedef struct Victim {
    Peer *peer;
    pid_t pid;
    Card *card;     /* or else */
    Rig *rig;
} Victim;

/* Runs a test on an Active port of each kind. */
void victim_add_test(const char *path, void (*run)(Victim *victim),
                     PeerTransport transport);

/* It must give this reason, once, and hang up. */
void victim_expect_hang_up(Victim *victim, const char *reason);
void victim_expect_link_down(Victim *victim);
/* Forgets whatever packets have reached it. */
void victim_start_over(Victim *victim);
/* Connects the peer, brings the link to Active, and checks traffic. */
void victim_check_next_peer(Victim *victim);
void victim_check_traffic(Victim *victim);

/* What the victim accepts from the peer, and sends to it */
#define VICTIM_PACKET(...) PACKET(.dlid = 2, .slid = 1, __VA_ARGS__)
void victim_send(Victim *victim, const Packet *packet);

#endif
