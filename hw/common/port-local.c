/*
 * A cable between two cards in one QEMU, or from a card to itself.
 *
 * The two ends speak the same protocol as over a socket. Writing only feeds
 * the other end's cable; its card runs later, so sending never recurses.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "qapi/error.h"
#include "system/system.h"
#include "hw/common/log.h"
#include "port-transport.h"

static QLIST_HEAD(, HfiPort) ports = QLIST_HEAD_INITIALIZER(ports);

static size_t local_write(HfiPort *port, const uint8_t *data, size_t length)
{
    hfi_port_feed(port->peer, &port->peer->plug, data, length,
                  cable_offer(&port->plug));
    return length;
}

static void local_disconnect(HfiPort *port)
{
    HfiPort *peer = port->peer;

    hfi_port_close(port);
    hfi_port_close(peer);
    port->peer = NULL;
    peer->peer = NULL;
}

static const HfiTransport local_transport = {
    .write = local_write,
    .disconnect = local_disconnect,
};

static void plug(HfiPort *port, HfiPort *peer)
{
    port->transport = &local_transport;
    port->peer = peer;
    hfi_port_open(port);
}

void hfi_port_local_reconnect(HfiPort *port)
{
    if (port->peer) {
        hfi_port_open(port);
        hfi_port_open(port->peer);
    }
}

static bool connect_to_peer(HfiPort *port, Error **errp)
{
    HfiPort *peer;

    QLIST_FOREACH(peer, &ports, next) {
        if (!g_strcmp0(peer->device->id, port->peer_id)) {
            break;
        }
    }
    if (!peer) {
        error_setg(errp, "peer '%s' is not the ID of a card in this QEMU",
                   port->peer_id);
        return false;
    }
    if (peer->fabric != port->fabric) {
        error_setg(errp, "peer '%s' is an %s port, and this is an %s port",
                   port->peer_id, wire_fabric_name(peer->fabric),
                   wire_fabric_name(port->fabric));
        return false;
    }
    if (port->peer == peer) {
        return true;    /* each card names the other */
    }
    if (port->peer) {
        error_setg(errp, "peer '%s': this card is already cabled to '%s'",
                   port->peer_id, hfi_name(port->peer->device));
        return false;
    }
    if (peer->peer || qemu_chr_fe_backend_connected(&peer->chr)) {
        error_setg(errp, "peer '%s' already has a cable", port->peer_id);
        return false;
    }
    plug(port, peer);
    plug(peer, port);
    return true;
}

static void machine_done(Notifier *notifier, void *data)
{
    connect_to_peer(container_of(notifier, HfiPort, machine_done),
                    &error_fatal);
}

bool hfi_port_local_realize(HfiPort *port, Error **errp)
{
    QLIST_INSERT_HEAD(&ports, port, next);
    if (!port->peer_id) {
        return true;
    }
    if (phase_check(PHASE_MACHINE_READY)) {
        return connect_to_peer(port, errp);
    }
    /* The peer may come later on the command line. */
    port->machine_done.notify = machine_done;
    qemu_add_machine_init_done_notifier(&port->machine_done);
    return true;
}

void hfi_port_local_unrealize(HfiPort *port)
{
    if (port->peer) {
        local_disconnect(port);
    }
    if (port->machine_done.notify) {
        qemu_remove_machine_init_done_notifier(&port->machine_done);
    }
    QLIST_REMOVE(port, next);
}
