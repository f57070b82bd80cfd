/*
 * Between the port and its transports.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef HW_COMMON_PORT_TRANSPORT_H
#define HW_COMMON_PORT_TRANSPORT_H

#include "hw/common/port.h"

/* Gives one of the port's cables the output of a cable in this QEMU. */
void hfi_port_feed(HfiPort *port, Cable *cable, const uint8_t *data,
                   size_t length, int offer);
void hfi_port_open(HfiPort *port);
void hfi_port_close(HfiPort *port);

bool hfi_port_chardev_realize(HfiPort *port, Error **errp);
void hfi_port_chardev_unrealize(HfiPort *port);

void hfi_port_doorbell_start(HfiPort *port);
void hfi_port_doorbell_stop(HfiPort *port);

bool hfi_port_local_realize(HfiPort *port, Error **errp);
void hfi_port_local_unrealize(HfiPort *port);
void hfi_port_local_reconnect(HfiPort *port);

#endif
