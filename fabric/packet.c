/*
 * Omni-Path packet headers, in the 9B (InfiniBand) and 16B formats.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <string.h>

#include "fabric/packet.h"

#define MULTICAST_BASE_9B 0xc000
#define MULTICAST_BASE_16B 0xf00000
#define PKEY_FULL_MEMBER 0x8000
#define PERMISSIVE_LID_16B 0xffffff

static uint32_t bits(uint32_t word, unsigned start, unsigned width)
{
    return (word >> start) & ((1u << width) - 1);
}

static uint32_t load_dword(const uint8_t *bytes, size_t index)
{
    uint32_t word;

    memcpy(&word, bytes + index * sizeof(word), sizeof(word));
    return word;
}

static void parse_bth(PacketHeader *header)
{
    const uint8_t *bth = header->bytes + header->bth_end - PACKET_BTH_BYTES;
    uint32_t bth0 = GUINT32_FROM_BE(load_dword(bth, 0));
    uint32_t bth1 = GUINT32_FROM_BE(load_dword(bth, 1));
    uint32_t bth2 = GUINT32_FROM_BE(load_dword(bth, 2));

    header->pkey = bits(bth0, 0, 16);
    header->opcode = bits(bth0, 24, 8);
    header->qpn = bits(bth1, 0, 24);
    header->becn = bits(bth1, 30, 1);
    header->fecn = bits(bth1, 31, 1);
    header->psn = bits(bth2, 0, 31);
}

static void parse_9b(PacketHeader *header, const RingPacket *packet)
{
    uint32_t lrh0 = GUINT32_FROM_BE(load_dword(header->bytes, 0));
    uint32_t lrh1 = GUINT32_FROM_BE(load_dword(header->bytes, 1));

    header->dlid = bits(lrh0, 0, 16);
    header->next_header = bits(lrh0, 16, 2);
    header->sc = bits(lrh0, 28, 4) | (packet->flags & PACKET_SC4 ? 16 : 0);
    header->slid = bits(lrh1, 0, 16);
    header->stated_length = bits(lrh1, 16, 12) * sizeof(uint32_t);
    /* The ICRC is the link's to add, and travels as a flag. */
    header->wire_length = packet->length + PACKET_ICRC_BYTES;
    header->is_multicast = header->dlid >= MULTICAST_BASE_9B &&
                           header->dlid != PACKET_PERMISSIVE_LID;
    header->bth_end = PACKET_LRH_BYTES + PACKET_BTH_BYTES +
        (header->next_header == PACKET_LNH_GRH ? PACKET_GRH_BYTES : 0);
    header->is_short = packet->length < header->bth_end;
    parse_bth(header);
}

static void parse_16b(PacketHeader *header, const RingPacket *packet)
{
    uint32_t lrh0 = GUINT32_FROM_LE(load_dword(header->bytes, 0));
    uint32_t lrh1 = GUINT32_FROM_LE(load_dword(header->bytes, 1));
    uint32_t lrh2 = GUINT32_FROM_LE(load_dword(header->bytes, 2));

    header->slid = bits(lrh0, 0, 20) | bits(lrh2, 8, 4) << 20;
    header->stated_length = bits(lrh0, 20, 11) * PACKET_FLIT_BYTES;
    header->becn = bits(lrh0, 31, 1);
    header->dlid = bits(lrh1, 0, 20) | bits(lrh2, 12, 4) << 20;
    header->sc = bits(lrh1, 20, 5);
    header->fecn = bits(lrh1, 28, 1);
    header->pkey = bits(lrh2, 16, 16);
    header->wire_length = packet->length;
    header->is_multicast = header->dlid >= MULTICAST_BASE_16B &&
                           header->dlid != PERMISSIVE_LID_16B;
    header->is_short = packet->length <= PACKET_16B_HEADER_BYTES;
}

void packet_parse(PacketHeader *header, const RingPacket *packet)
{
    *header = (PacketHeader) { .is_16b = packet->flags & PACKET_16B };
    memcpy(header->bytes, packet->data, MIN(packet->length, PACKET_MAX_HEADER));
    if (header->is_16b) {
        parse_16b(header, packet);
    } else {
        parse_9b(header, packet);
    }
}

bool packet_is_management(const PacketHeader *header)
{
    enum { GSI_QPN = 1, L4_MANAGEMENT = 0x08 };

    return header->sc == PACKET_MANAGEMENT_SC ||
           (header->is_16b ?
            bits(GUINT32_FROM_LE(load_dword(header->bytes, 2)), 0, 8) ==
            L4_MANAGEMENT : header->qpn == GSI_QPN);
}

void packet_mark_fecn(uint8_t *data, const PacketHeader *header)
{
    /* Bit 28 of the 16B header's second dword, or bit 31 of the BTH's. */
    if (header->is_16b) {
        data[2 * sizeof(uint32_t) - 1] |= 1 << 4;
    } else {
        data[header->bth_end - PACKET_BTH_BYTES + sizeof(uint32_t)] |= 1 << 7;
    }
}

/* An opcode is a transport in its top three bits, and an operation. */
enum { TRANSPORT_RC, TRANSPORT_UC, TRANSPORT_UD = 3, TRANSPORT_CNP };

typedef enum Operation {
    SEND_FIRST, SEND_MIDDLE, SEND_LAST, SEND_LAST_IMM, SEND_ONLY, SEND_ONLY_IMM,
    WRITE_FIRST, WRITE_MIDDLE, WRITE_LAST, WRITE_LAST_IMM, WRITE_ONLY,
    WRITE_ONLY_IMM,
    READ_REQUEST, READ_FIRST, READ_MIDDLE, READ_LAST, READ_ONLY,
    ACKNOWLEDGE, ATOMIC_ACKNOWLEDGE, COMPARE_SWAP, FETCH_ADD, RESYNC,
    SEND_LAST_INVALIDATE, SEND_ONLY_INVALIDATE,
    OPERATIONS
} Operation;

/* The sizes of InfiniBand's extended transport headers. */
enum { IMM = 4, AETH = 4, IETH = 4, DETH = 8, ATOMIC_ACK_ETH = 8, RETH = 16,
       ATOMIC_ETH = 28 };

static const int extension_bytes[OPERATIONS] = {
    [SEND_LAST_IMM] = IMM,
    [SEND_ONLY_IMM] = IMM,
    [WRITE_FIRST] = RETH,
    [WRITE_LAST_IMM] = IMM,
    [WRITE_ONLY] = RETH,
    [WRITE_ONLY_IMM] = RETH + IMM,
    [READ_REQUEST] = RETH,
    [READ_FIRST] = AETH,
    [READ_LAST] = AETH,
    [READ_ONLY] = AETH,
    [ACKNOWLEDGE] = AETH,
    [ATOMIC_ACKNOWLEDGE] = AETH + ATOMIC_ACK_ETH,
    [COMPARE_SWAP] = ATOMIC_ETH,
    [FETCH_ADD] = ATOMIC_ETH,
    [RESYNC] = -1,
    [SEND_LAST_INVALIDATE] = IETH,
    [SEND_ONLY_INVALIDATE] = IETH,
};

int packet_extension_bytes(uint8_t opcode)
{
    Operation operation = bits(opcode, 0, 5);

    switch (bits(opcode, 5, 3)) {
    case TRANSPORT_RC:
        return operation < OPERATIONS ? extension_bytes[operation] : -1;
    case TRANSPORT_UC:
        return operation < READ_REQUEST ? extension_bytes[operation] : -1;
    case TRANSPORT_UD:
        return operation == SEND_ONLY || operation == SEND_ONLY_IMM ?
               DETH + extension_bytes[operation] : -1;
    case TRANSPORT_CNP:
        return operation ? -1 : 0;
    default:
        return -1;
    }
}

bool packet_is_continued(uint8_t opcode)
{
    const uint32_t continued = 1 << SEND_FIRST | 1 << SEND_MIDDLE |
                               1 << WRITE_FIRST | 1 << WRITE_MIDDLE |
                               1 << READ_FIRST | 1 << READ_MIDDLE;

    return bits(opcode, 5, 3) <= TRANSPORT_UC &&
           bits(continued, bits(opcode, 0, 5), 1);
}

bool packet_is_acknowledgement(uint8_t opcode)
{
    return opcode == ACKNOWLEDGE || opcode == ATOMIC_ACKNOWLEDGE;
}

unsigned packet_multicast_group(const PacketHeader *header)
{
    return header->dlid -
           (header->is_16b ? MULTICAST_BASE_16B : MULTICAST_BASE_9B);
}

bool packet_pkey_matches(uint16_t own, uint16_t pkey)
{
    return (pkey & ~PKEY_FULL_MEMBER) && !((own ^ pkey) & ~PKEY_FULL_MEMBER) &&
           ((own | pkey) & PKEY_FULL_MEMBER);
}
