/*
 * Messages that name the card they are about.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef HW_COMMON_LOG_H
#define HW_COMMON_LOG_H

#include "hw/qdev-core.h"
#include "qemu/log.h"

/* Cheap enough for a trace point's arguments: no checked cast. */
static inline const char *hfi_name(const void *device)
{
    const DeviceState *dev = device;

    return dev->id ?: dev->canonical_path;
}

#define hfi_guest_error(device, format, ...) \
    qemu_log_mask(LOG_GUEST_ERROR, "%s: " format "\n", hfi_name(device), \
                  ## __VA_ARGS__)

#define hfi_unimplemented(device, format, ...) \
    qemu_log_mask(LOG_UNIMP, "%s: " format " is not implemented\n", \
                  hfi_name(device), ## __VA_ARGS__)

#endif
