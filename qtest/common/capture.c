/*
 * Reading a capture of Omni-Path packets.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "qemu/bswap.h"
#include "common/capture.h"

typedef struct QEMU_PACKED CaptureHeader {
    uint32_t magic;
    uint16_t major, minor;
    uint32_t zone, accuracy, snap_length, link_type;
} CaptureHeader;

typedef struct QEMU_PACKED CaptureRecord {
    uint32_t seconds, microseconds, saved_length, length;
    uint64_t erf_time;
    uint8_t erf_type, erf_flags;
    uint16_t erf_length, erf_losses, erf_wire_length;
    uint8_t port, received, reserved[6];
    uint64_t pbc_or_rhf;
    uint8_t packet[];
} CaptureRecord;

const uint8_t *capture_first_record(GBytes *file)
{
    enum { LINKTYPE_ERF = 197 };
    const CaptureHeader *header = g_bytes_get_data(file, NULL);

    g_assert_cmphex(header->magic, ==, 0xa1b2c3d4);
    g_assert_cmpuint(header->link_type, ==, LINKTYPE_ERF);
    return (const uint8_t *)(header + 1);
}

uint64_t capture_check_record(const uint8_t **next, bool received,
                              const Packet *packet)
{
    enum { ERF_OPA_SNC = 28 };
    const CaptureRecord *record = (const CaptureRecord *)*next;
    size_t bytes = sizeof(*record) + packet_wire_bytes(packet);
    size_t erf_bytes = bytes - offsetof(CaptureRecord, erf_time);

    g_assert_cmpuint(record->saved_length, ==, erf_bytes);
    g_assert_cmpuint(record->length, ==, erf_bytes);
    g_assert_cmpuint(record->erf_time >> 32, ==, record->seconds);
    g_assert_cmpuint(record->erf_type, ==, ERF_OPA_SNC);
    g_assert_cmpuint(be16_to_cpu(record->erf_length), ==, erf_bytes);
    g_assert_cmpuint(be16_to_cpu(record->erf_wire_length), ==,
                     bytes - offsetof(CaptureRecord, port));
    g_assert_cmpuint(record->received, ==, received);
    g_assert_cmpmem(record->packet, packet->length, packet->bytes,
                    packet->length);
    *next += bytes;
    return record->pbc_or_rhf;
}
