/*
 * InfiniPath QLE7140: packets for Wireshark, with the CRCs that the cable omits.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "fabric/crc.h"
#include "qle7140.h"

#define ERF_TYPE_INFINIBAND 21

void qle_capture(QleState *s, bool received, const RingPacket *packet)
{
    uint8_t trailer[PACKET_CRC_BYTES];

    packet_compute_crcs(packet, trailer);
    hfi_capture_write(&s->card.capture, ERF_TYPE_INFINIBAND, received,
                      (struct iovec[HFI_CAPTURE_PARTS]) {
        { (void *)packet->data, packet->length },
        { trailer, sizeof(trailer) },
    });
}
