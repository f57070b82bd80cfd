/*
 * A pcap file of ERF records, which Wireshark decodes.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "qapi/error.h"
#include "qemu/bswap.h"
#include "qemu/error-report.h"
#include "qemu/iov.h"
#include "traffic/capture.h"
#include "fabric/crc.h"

#define PCAP_MAGIC 0xa1b2c3d4
#define LINKTYPE_ERF 197
#define ERF_VARYING_LENGTH 0x04
#define ERF_TYPE_INFINIBAND 21
#define ERF_TYPE_OPA_SNOOP 28
#define PARTS 3

typedef struct PcapHeader {
    uint32_t magic;
    uint16_t major, minor;
    uint32_t zone, accuracy, snap_length, link_type;
} PcapHeader;

typedef struct RecordHeader {
    uint32_t seconds, microseconds, saved_length, length;

    uint64_t erf_time;      /* little-endian seconds, with 32 fraction bits */
    uint8_t erf_type;
    uint8_t erf_flags;      /* the low bits name an interface */
    uint16_t erf_length, erf_losses, erf_wire_length;   /* big-endian */
} RecordHeader;

bool hfi_capture_open(HfiCapture *capture, Error **errp)
{
    const PcapHeader header = {
        PCAP_MAGIC, .major = 2, .minor = 4, .snap_length = UINT16_MAX,
        .link_type = LINKTYPE_ERF,
    };

    if (!capture->path) {
        return true;
    }
    /* It will hold guests' data. */
    capture->fd = qemu_create(capture->path, O_WRONLY | O_TRUNC,
                              S_IRUSR | S_IWUSR, errp);
    capture->is_open = capture->fd >= 0;
    if (capture->is_open &&
        qemu_write_full(capture->fd, &header, sizeof(header)) !=
        sizeof(header)) {
        error_setg_errno(errp, errno, "Could not write '%s'", capture->path);
        hfi_capture_close(capture);
    }
    return capture->is_open;
}

void hfi_capture_close(HfiCapture *capture)
{
    if (capture->is_open) {
        close(capture->fd);
        capture->is_open = false;
    }
}

/* Unbuffered, so that the file is whole however QEMU ends. */
static void write_record(HfiCapture *capture, uint8_t erf_type, bool received,
                         const struct iovec parts[PARTS])
{
    size_t bytes = iov_size(parts, PARTS);
    size_t erf_bytes = sizeof(RecordHeader) - offsetof(RecordHeader, erf_time) +
                       bytes;
    uint64_t now = g_get_real_time();
    uint64_t seconds = now / G_USEC_PER_SEC;
    uint64_t microseconds = now % G_USEC_PER_SEC;
    RecordHeader header = {
        seconds, microseconds, erf_bytes, erf_bytes,
        cpu_to_le64(seconds << 32 | (microseconds << 32) / G_USEC_PER_SEC),
        erf_type, ERF_VARYING_LENGTH | received, cpu_to_be16(erf_bytes),
        .erf_wire_length = cpu_to_be16(bytes),
    };
    g_autofree uint8_t *record = g_malloc(sizeof(header) + bytes);

    memcpy(record, &header, sizeof(header));
    iov_to_buf(parts, PARTS, 0, record + sizeof(header), bytes);
    if (qemu_write_full(capture->fd, record, sizeof(header) + bytes) !=
        sizeof(header) + bytes) {
        error_report("capture to '%s' stopped: %s", capture->path,
                     strerror(errno));
        hfi_capture_close(capture);
    }
}

void hfi_capture_infiniband(HfiCapture *capture, bool received,
                            const RingPacket *packet)
{
    uint8_t trailer[PACKET_CRC_BYTES];

    packet_compute_crcs(packet, trailer);
    write_record(capture, ERF_TYPE_INFINIBAND, received, (struct iovec[PARTS]) {
        { (void *)packet->data, packet->length },
        { trailer, sizeof(trailer) },
    });
}

void hfi_capture_omni_path(HfiCapture *capture, bool received,
                           uint64_t pbc_or_rhf, const RingPacket *packet)
{
    struct {
        uint8_t port;
        uint8_t received;
        uint8_t reserved[6];
        uint64_t pbc_or_rhf;
    } snoop = { 1, received, .pbc_or_rhf = cpu_to_le64(pbc_or_rhf) };
    uint8_t icrc[PACKET_ICRC_BYTES] = {};

    write_record(capture, ERF_TYPE_OPA_SNOOP, received, (struct iovec[PARTS]) {
        { &snoop, sizeof(snoop) },
        { (void *)packet->data, packet->length },
        { icrc, packet->flags & PACKET_16B ? 0 : sizeof(icrc) },
    });
}

/* The parts of those words from which Wireshark learns a packet's format */
enum { RHF_9B = 2 << 12, RHF_16B = 4 << 12, PBC_9B = 0, PBC_16B = 1 << 28 };

void hfi_capture_omni_path_relayed(HfiCapture *capture, bool received,
                                   const RingPacket *packet)
{
    bool is_16b = packet->flags & PACKET_16B;

    hfi_capture_omni_path(capture, received,
                          received ? (is_16b ? RHF_16B : RHF_9B) :
                          (is_16b ? PBC_16B : PBC_9B), packet);
}
