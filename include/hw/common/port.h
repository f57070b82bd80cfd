/*
 * A card's fabric port: a cable end, and what it is plugged into.
 *
 * The port knows no registers. It calls the card's service function, from
 * the main loop and only while the VM runs, whenever the link may have
 * changed, a packet may have come or credit may have returned.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef HW_COMMON_PORT_H
#define HW_COMMON_PORT_H

#include "chardev/char-fe.h"
#include "hw/qdev-properties.h"
#include "hw/qdev-properties-system.h"
#include "qemu/notify.h"
#include "fabric/cable.h"

typedef struct HfiPort HfiPort;

/* How a cable's bytes travel. */
typedef struct HfiTransport {
    /* Takes as much of @data as it can without blocking. */
    size_t (*write)(HfiPort *port, const uint8_t *data, size_t length);
    void (*disconnect)(HfiPort *port);
} HfiTransport;

struct HfiPort {
    /* Properties */
    CharBackend chr;
    char *peer_id;
    bool shm;

    DeviceState *device;
    void (*service)(DeviceState *device);
    Cable plug;         /* the end of the cable in the socket */
    Cable loop;         /* the port's internal loopback */
    Cable *cable;       /* whichever of the two the card is using */
    const HfiTransport *transport;  /* NULL with no cable in the socket */
    QEMUBH *bh;
    VMChangeStateEntry *run_state;
    char *last_error;

    /* port-chardev.c */
    guint write_watch;

    /* port-local.c */
    HfiPort *peer;
    Notifier machine_done;
    QLIST_ENTRY(HfiPort) next;
};

void hfi_port_describe_properties(ObjectClass *oc);

bool hfi_port_realize(HfiPort *port, DeviceState *device,
                      void (*service)(DeviceState *device), Error **errp);
void hfi_port_unrealize(HfiPort *port);

static inline bool hfi_port_has_cable(const HfiPort *port)
{
    return port->transport;
}

const char *hfi_port_cable_mode(const HfiPort *port);

/* The link must be offline. */
void hfi_port_set_loopback(HfiPort *port, bool loopback);

/* Tells the peer what has changed. Call it after using the cable. */
void hfi_port_flush(HfiPort *port);
/* Has the service function called soon. */
void hfi_port_kick(HfiPort *port);

#endif
