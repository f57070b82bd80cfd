/*
 * A card's fabric port: a cable end, and what it is plugged into.
 *
 * The port knows no registers. It calls the card's service function, under
 * the big lock and only while the VM runs, whenever the link may have
 * changed, a packet may have come or credit may have returned.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef HW_COMMON_PORT_H
#define HW_COMMON_PORT_H

#include "chardev/char-fe.h"
#include "hw/qdev-properties.h"
#include "hw/qdev-properties-system.h"
#include "migration/vmstate.h"
#include "qemu/notify.h"
#include "fabric/cable.h"

typedef struct HfiPort HfiPort;
typedef struct HfiDoorbell HfiDoorbell;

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

    WireFabric fabric;
    DeviceState *device;
    void (*service)(DeviceState *device);
    Cable plug;         /* the end of the cable in the socket */
    Cable loop;         /* the port's internal loopback */
    Cable *cable;       /* whichever of the two the card is using */
    bool looped;
    bool pulled;        /* by a fault; the connection stays */
    const HfiTransport *transport;  /* NULL with no cable in the socket */
    QEMUBH *bh;
    VMChangeStateEntry *run_state;
    QEMUTimer *absence;     /* of a peer that has asked us to wait */
    bool has_warned;        /* since the link was last up */

    /* port-chardev.c */
    guint write_watch;
    HfiDoorbell *doorbell;

    /* port-local.c */
    HfiPort *peer;
    Notifier machine_done;
    QLIST_ENTRY(HfiPort) next;
};

extern const VMStateDescription vmstate_hfi_port;

void hfi_port_describe_properties(ObjectClass *oc);

bool hfi_port_realize(HfiPort *port, DeviceState *device,
                      void (*service)(DeviceState *device), Error **errp);
void hfi_port_unrealize(HfiPort *port);

static inline bool hfi_port_has_cable(const HfiPort *port)
{
    return port->transport && !port->pulled;
}

const char *hfi_port_cable_mode(const HfiPort *port);

/* The link must be offline. */
void hfi_port_set_loopback(HfiPort *port, bool loopback);

void hfi_port_forget_link(HfiPort *port);

/* Tells the peer what has changed. Call it after using the cable. */
void hfi_port_flush(HfiPort *port);
/* Has the service function called soon. */
void hfi_port_kick(HfiPort *port);
/*
 * Calls it now, for this HfiPort, as a timer can. Not from within the card,
 * which may be gone afterwards.
 */
void hfi_port_run(void *opaque);

#endif
