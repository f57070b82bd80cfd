/*
 * A pcap file of ERF records, which Wireshark decodes.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef HW_COMMON_CAPTURE_H
#define HW_COMMON_CAPTURE_H

typedef struct HfiCapture {
    char *path;     /* a property */
    int fd;
    bool is_open;
} HfiCapture;

bool hfi_capture_open(HfiCapture *capture, Error **errp);
void hfi_capture_close(HfiCapture *capture);

enum { HFI_CAPTURE_PARTS = 3 };

void hfi_capture_write(HfiCapture *capture, uint8_t erf_type, bool received,
                       const struct iovec parts[HFI_CAPTURE_PARTS]);

#endif
