/*
 * InfiniBand's invariant and variant CRCs.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <string.h>
#include <zlib.h>

#include "fabric/crc.h"

/* x^16 + x^12 + x^3 + x + 1, lowest power first */
#define VCRC_POLYNOMIAL 0xd008

/* Where the fields are that a switch or a router may change */
enum { LRH_VL = 0xf0, GRH_CLASS = 0x0f, GRH_FLOW_BYTES = 3, GRH_HOP_LIMIT = 7,
       BTH_CONGESTION = 4 };

static void mask_variant_fields(PacketHeader *header)
{
    uint8_t *grh = header->bytes + PACKET_LRH_BYTES;

    header->bytes[0] |= LRH_VL;
    header->bytes[header->bth_end - PACKET_BTH_BYTES + BTH_CONGESTION] =
        UINT8_MAX;
    if (header->next_header == PACKET_LNH_GRH) {
        memset(header->bytes, UINT8_MAX, PACKET_LRH_BYTES);
        grh[0] |= GRH_CLASS;
        memset(grh + 1, UINT8_MAX, GRH_FLOW_BYTES);
        grh[GRH_HOP_LIMIT] = UINT8_MAX;
    }
}

static uint32_t invariant_crc(const RingPacket *packet)
{
    size_t copied = MIN(packet->length, PACKET_MAX_HEADER);
    PacketHeader header;
    uint32_t crc;

    packet_parse(&header, &(RingPacket) { packet->data, packet->length });
    mask_variant_fields(&header);
    crc = crc32(crc32(0, header.bytes, copied), packet->data + copied,
                packet->length - copied);
    return packet->flags & PACKET_BAD_ICRC ? ~crc : crc;
}

static uint16_t add_to_vcrc(uint16_t crc, const uint8_t *bytes, size_t length)
{
    for (size_t i = 0; i < length; i++) {
        crc ^= bytes[i];
        for (unsigned bit = 0; bit < CHAR_BIT; bit++) {
            crc = crc >> 1 ^ (crc & 1 ? VCRC_POLYNOMIAL : 0);
        }
    }
    return crc;
}

void packet_compute_crcs(const RingPacket *packet,
                         uint8_t trailer[PACKET_CRC_BYTES])
{
    uint32_t icrc = GUINT32_TO_LE(invariant_crc(packet));
    uint16_t vcrc = add_to_vcrc(UINT16_MAX, packet->data, packet->length);

    memcpy(trailer, &icrc, sizeof(icrc));
    vcrc = GUINT16_TO_LE(~add_to_vcrc(vcrc, trailer, sizeof(icrc)));
    memcpy(trailer + sizeof(icrc), &vcrc, sizeof(vcrc));
}
