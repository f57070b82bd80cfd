/*
 * Omni-Path packet headers, in the 9B (InfiniBand) and 16B formats.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef FABRIC_PACKET_H
#define FABRIC_PACKET_H

#include "fabric/ring.h"

/* What a real link carries outside a packet's bytes. */
enum {
    PACKET_16B = 1 << 0,
    PACKET_SC4 = 1 << 1,        /* the top bit of a 9B service channel */
    PACKET_BAD_ICRC = 1 << 2,
    PACKET_NO_HCRC = 1 << 3,    /* the sender computed no KDETH header CRC */
};

enum {
    PACKET_LRH_BYTES = 8,
    PACKET_GRH_BYTES = 40,
    PACKET_BTH_BYTES = 12,
    PACKET_16B_HEADER_BYTES = 16,
    PACKET_ICRC_BYTES = 4,
    PACKET_FLIT_BYTES = 8,
    PACKET_MAX_HEADER = 128,

    PACKET_MANAGEMENT_SC = 15,
    PACKET_PERMISSIVE_LID = 0xffff,
};

typedef enum PacketNextHeader {
    PACKET_LNH_RAW,
    PACKET_LNH_RAW_IPV6,
    PACKET_LNH_BTH,
    PACKET_LNH_GRH,
} PacketNextHeader;

typedef struct PacketHeader {
    uint8_t bytes[PACKET_MAX_HEADER];   /* a private copy, padded with zeros */
    uint32_t wire_length;       /* in bytes, with the ICRC */
    uint32_t stated_length;     /* what the header claims for that */
    uint32_t dlid;
    uint32_t slid;
    uint16_t pkey;
    uint8_t sc;
    bool is_16b;
    bool is_short;              /* it ends before its headers do */
    bool is_multicast;
    bool fecn;
    bool becn;

    /* 9B only */
    PacketNextHeader next_header;
    uint8_t bth_end;
    uint8_t opcode;
    uint32_t qpn;
    uint32_t psn;
} PacketHeader;

void packet_parse(PacketHeader *header, const RingPacket *packet);

/* Whether it is for the subnet or the general services agent. */
bool packet_is_management(const PacketHeader *header);
/* @data is the packet, which is not short. */
void packet_mark_fecn(uint8_t *data, const PacketHeader *header);

/* The size of the headers after the BTH, or -1 for an unknown opcode. */
int packet_extension_bytes(uint8_t opcode);
/* Whether more packets of the same message follow one with this opcode. */
bool packet_is_continued(uint8_t opcode);
bool packet_is_acknowledgement(uint8_t opcode);
/* Counted from 0, for a header that has @is_multicast */
unsigned packet_multicast_group(const PacketHeader *header);
/* Whether a port that has the key @own accepts a packet with @pkey */
bool packet_pkey_matches(uint16_t own, uint16_t pkey);

#endif
