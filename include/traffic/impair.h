/*
 * Picking packets to spoil, the same ones for the same seed.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef TRAFFIC_IMPAIR_H
#define TRAFFIC_IMPAIR_H

#include "qemu/bitops.h"
#include "fabric/packet.h"

#define HFI_FAULT_CERTAIN BIT_ULL(32)   /* the number for a rate of 1 */

typedef enum HfiImpairment {
    HFI_DELAY,
    HFI_DROP,
    HFI_CORRUPT,
    HFI_FECN,
    HFI_IMPAIRMENTS
} HfiImpairment;

/* Which packets an impairment picks. */
typedef struct HfiPacketRule {
    uint64_t rate;
    uint64_t seed;
    uint64_t left;      /* to pick; 0 when the rule is off */
    int opcode;         /* or -1 */
    bool management;
    uint64_t seen;
    uint64_t picked;
} HfiPacketRule;

/* Hexadecimal after 0x, and else decimal, even with a leading 0 */
bool hfi_parse_number(const char *text, uint64_t max, uint64_t *number);
/* From 0 to 1 */
bool hfi_parse_rate(const char *text, uint64_t *rate);

/* A bit for each impairment. It changes nothing, as the packet may wait. */
unsigned hfi_impair_pick(const HfiPacketRule rules[HFI_IMPAIRMENTS],
                         const PacketHeader *header);
/* If need be, points @packet at a changed copy, which replaces *@copy. */
void hfi_impair_alter(uint8_t **copy, RingPacket *packet,
                      const PacketHeader *header, unsigned picked);
/* The packet has gone its way. */
void hfi_impair_count(HfiPacketRule rules[HFI_IMPAIRMENTS],
                      const PacketHeader *header, unsigned picked);

#endif
