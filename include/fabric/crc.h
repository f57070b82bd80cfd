/*
 * InfiniBand's invariant and variant CRCs. A cable carries neither.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef FABRIC_CRC_H
#define FABRIC_CRC_H

#include "fabric/packet.h"

enum { PACKET_CRC_BYTES = PACKET_ICRC_BYTES + 2 };

/* Both, as they follow the packet on a real link. */
void packet_compute_crcs(const RingPacket *packet,
                         uint8_t trailer[PACKET_CRC_BYTES]);

#endif
