/*
 * A port's link and its states.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "qemu/error-report.h"
#include "agent.h"

/* The idle messages by which an Omni-Path port tells of its state */
enum { IDLE_ARMED = 0x103, IDLE_ACTIVE = 0x203 };

static LinkIdentity identity_of(const Port *port)
{
    LinkIdentity identity = port->sw->fabric->agents->identity;

    identity.guid = port->sw->guid;
    identity.port = port->number;
    return identity;
}

LinkIdentity port_neighbor(const Port *port)
{
    if (port->state == PORT_DOWN || !port->number) {
        return (LinkIdentity) {};
    }
    return port->plug ? port->plug->cable.link.peer.identity :
           identity_of(port->neighbor);
}

PhysicalState port_physical_state(const Port *port)
{
    return port->disabled ? PHYSICAL_DISABLED :
           port->state == PORT_DOWN ? PHYSICAL_POLLING : PHYSICAL_LINK_UP;
}

static void hear(Port *port, uint64_t message)
{
    port->neighbor_is_armed |= message == IDLE_ARMED;
    if (message == IDLE_ACTIVE && port->follows_neighbor &&
        port->state == PORT_ARMED) {
        port_request(port, PORT_ACTIVE, PHYSICAL_NO_CHANGE);
    }
}

static void tell_neighbor(Port *port, uint64_t message)
{
    if (port->neighbor) {
        hear(port->neighbor, message);
    } else if (port->sw->fabric->kind == WIRE_FABRIC_OMNI_PATH) {
        cable_send_idle(&port->plug->cable, message);
        scheduler_touch(port->plug);
    }
}

static void set_link(Port *port, bool is_up)
{
    if (is_up == (port->state != PORT_DOWN)) {
        return;
    }
    port->state = is_up ? PORT_INIT : PORT_DOWN;
    port->counts[0][LINK_DOWNS] += !is_up;
    port->neighbor_is_armed = false;
    port->is_being_configured = false;
    port->sw->port_has_changed = true;
    agent_start_trap(port->sw);
    if (port->plug) {
        scheduler_forget_waits(port->plug);
    }
}

static bool may_train(const Port *port)
{
    return !port->disabled && !port->pulled && !port->sw->fabric->is_rebooting;
}

/* Returns the name of what already has the GUID of this plug's peer. */
static char *find_twin(const Plug *plug)
{
    const LinkIdentity *peer = &plug->cable.link.peer.identity;
    const Fabric *fabric = plug->port->sw->fabric;

    for (unsigned i = 0; i < fabric->plugs->len; i++) {
        const Port *other = ((Plug *)fabric->plugs->pdata[i])->port;
        LinkIdentity known = port_neighbor(other);

        if (other != plug->port && other->state != PORT_DOWN &&
            known.guid == peer->guid && known.port == peer->port) {
            return g_strdup_printf("the peer of %s:%u", other->sw->name,
                                   other->number);
        }
    }
    for (unsigned i = 0; i < fabric->switches->len; i++) {
        const Switch *sw = fabric->switches->pdata[i];

        if (sw->guid == peer->guid) {
            return g_strdup(sw->name);
        }
    }
    return NULL;
}

static void consider_peer(Plug *plug)
{
    g_autofree char *twin = find_twin(plug);

    if (!twin) {
        link_accept(&plug->cable.link);
    } else if (!plug->has_warned) {
        warn_report("%s:%u stays down: its peer has GUID 0x%016" PRIx64 ", and "
                    "so has %s", plug->port->sw->name, plug->port->number,
                    plug->cable.link.peer.identity.guid, twin);
        plug->has_warned = true;
    }
}

static void update_plug(Plug *plug)
{
    Cable *cable = &plug->cable;
    LinkIdentity identity = identity_of(plug->port);
    uint64_t message;

    if (cable->link.local.phase == LINK_OFFLINE) {
        set_link(plug->port, false);
        if (may_train(plug->port)) {
            cable_link_poll(cable, &identity);
        }
    }
    if (cable->link.local.phase == LINK_PAIRED) {
        consider_peer(plug);
    }
    set_link(plug->port, link_is_up(&cable->link));
    plug->has_warned &= plug->port->state == PORT_DOWN;
    /* One at a time, since a peer could send them for ever. */
    if (plug->port->state != PORT_DOWN && cable_take_idle(cable, &message)) {
        hear(plug->port, message);
        scheduler_wake(plug);
    }
    scheduler_touch(plug);
}

void port_update_link(Port *port)
{
    if (port->plug) {
        update_plug(port->plug);
    } else if (port->neighbor) {
        bool is_up = may_train(port) && may_train(port->neighbor);

        set_link(port, is_up);
        set_link(port->neighbor, is_up);
    }
}

void port_lose_link(Port *port)
{
    if (port->plug) {
        link_lose_signal(&port->plug->cable.link);
    } else if (port->neighbor) {
        set_link(port, false);
        set_link(port->neighbor, false);
    }
    port_update_link(port);
}

bool port_request(Port *port, PortState state, PhysicalState physical)
{
    if (!port->number) {
        return true;    /* it is always Active */
    }
    if (physical > PHYSICAL_DISABLED ||
        (physical && state > PORT_DOWN) || state > PORT_ACTIVE) {
        return false;
    }
    if (physical || state == PORT_DOWN) {
        port->disabled = physical ? physical == PHYSICAL_DISABLED :
                         port->disabled;
        port_lose_link(port);
    } else if (state > PORT_INIT && state == port->state + 1) {
        port->state = state;
        tell_neighbor(port, state == PORT_ARMED ? IDLE_ARMED : IDLE_ACTIVE);
    } else if (state && state != port->state) {
        return false;
    }
    return true;
}

uint64_t port_total(Port *port, Counter counter)
{
    uint64_t total = 0;

    if (port->plug) {
        scheduler_count_waits(port->plug);
    }
    for (unsigned lane = 0; lane < PACKET_LANES; lane++) {
        total += port->counts[lane][counter];
    }
    return total;
}
