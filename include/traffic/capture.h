/*
 * A pcap file of ERF records, which Wireshark decodes.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef TRAFFIC_CAPTURE_H
#define TRAFFIC_CAPTURE_H

#include "fabric/ring.h"

typedef struct HfiCapture {
    char *path;     /* a property */
    int fd;
    bool is_open;
} HfiCapture;

bool hfi_capture_open(HfiCapture *capture, Error **errp);
void hfi_capture_close(HfiCapture *capture);

void hfi_capture_infiniband(HfiCapture *capture, bool received,
                            const RingPacket *packet);
/* Wireshark shows the sender's PBC, or the receiver's RHF. */
void hfi_capture_omni_path(HfiCapture *capture, bool received,
                           uint64_t pbc_or_rhf, const RingPacket *packet);
/* For a switch, which has neither. */
void hfi_capture_omni_path_relayed(HfiCapture *capture, bool received,
                                   const RingPacket *packet);

#endif
