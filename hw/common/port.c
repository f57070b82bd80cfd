/*
 * A card's fabric port: a cable end, and what it is plugged into.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "qapi/error.h"
#include "qemu/error-report.h"
#include "qemu/main-loop.h"
#include "qemu/timer.h"
#include "system/runstate.h"
#include "hw/common/log.h"
#include "port-transport.h"
#include "hw/common/trace.h"

void hfi_port_kick(HfiPort *port)
{
    qemu_bh_schedule(port->bh);
}

void hfi_port_feed(HfiPort *port, Cable *cable, const uint8_t *data,
                   size_t length, int offer)
{
    /* Input can add output, which moves @data if the cable feeds itself. */
    g_autofree uint8_t *copy = g_memdup2(data, length);

    cable_input(cable, copy, length, offer);
    hfi_port_kick(port);
}

static void close_for_good(Cable *cable)
{
    cable_close(cable);
    cable_forget_peer(cable);
}

void hfi_port_set_loopback(HfiPort *port, bool loopback)
{
    if (!loopback) {
        close_for_good(&port->loop);
    } else if (port->loop.state == CABLE_CLOSED) {
        /* A saved state can have it open behind the chip's back. */
        cable_open(&port->loop, port->fabric, true);
    }
    port->looped = loopback;
    port->cable = loopback ? &port->loop : &port->plug;
}

void hfi_port_forget_link(HfiPort *port)
{
    hfi_port_set_loopback(port, false);
    port->loop.link = (Link) {};
    link_offline(&port->plug.link, LINK_DOWN_UNANNOUNCED);
    port->plug.link.peer = (LinkEnd) {};
    cable_end_restore(&port->plug);
}

/* A stopped VM's link may be about to be replaced, as loadvm resets it. */
static size_t output_of(Cable *cable, const uint8_t **data)
{
    return runstate_is_running() ? cable_output(cable, data) :
           cable_output_quietly(cable, data);
}

static void flush_loop(HfiPort *port)
{
    const uint8_t *data;
    size_t length = output_of(&port->loop, &data);

    if (length) {
        hfi_port_feed(port, &port->loop, data, length,
                      cable_offer(&port->loop));
        cable_output_written(&port->loop, length);
    }
}

void hfi_port_flush(HfiPort *port)
{
    const uint8_t *data;
    size_t length = output_of(&port->plug, &data);

    if (port->looped) {
        flush_loop(port);
    }
    if (port->plug.state == CABLE_BROKEN) {
        hfi_port_kick(port);
    }
    if (length) {
        length = port->transport->write(port, data, length);
    }
    if (length) {
        cable_output_written(&port->plug, length);
    }
}

void hfi_port_open(HfiPort *port)
{
    trace_hfi_port_open(hfi_name(port->device));
    cable_close(&port->plug);
    cable_open(&port->plug, port->fabric, port->shm);
    hfi_port_kick(port);
}

void hfi_port_close(HfiPort *port)
{
    trace_hfi_port_close(hfi_name(port->device));
    cable_close(&port->plug);
    hfi_port_kick(port);
}

static void drop_broken_cable(HfiPort *port)
{
    /* A peer that keeps reconnecting is reported once. */
    if (!port->has_warned) {
        warn_report("%s: cable disconnected: %s", hfi_name(port->device),
                    port->plug.error);
        port->has_warned = true;
    }
    port->transport->disconnect(port);
}

static void absence_ended(void *opaque)
{
    HfiPort *port = opaque;

    cable_forget_peer(&port->plug);
    hfi_port_kick(port);
}

/* A peer that is away but still connected is merely paused. */
static void time_absence(HfiPort *port)
{
    if (!port->plug.peer_is_away || port->plug.state != CABLE_CLOSED) {
        if (timer_pending(port->absence)) {
            timer_del(port->absence);
        }
    } else if (!timer_pending(port->absence)) {
        timer_mod(port->absence,
                  qemu_clock_get_ms(QEMU_CLOCK_VIRTUAL) + CABLE_MAX_ABSENCE_MS);
    }
}

void hfi_port_run(void *opaque)
{
    HfiPort *port = opaque;
    MemReentrancyGuard *guard = &port->device->mem_reentrancy_guard;

    hfi_port_flush(port);
    if (port->plug.state == CABLE_BROKEN) {
        drop_broken_cable(port);
    }
    port->has_warned &= !link_is_up(&port->plug.link);
    if (runstate_is_running()) {
        time_absence(port);
        /* The card's own interrupt may unplug it. */
        object_ref(port->device);
        guard->engaged_in_io = true;
        port->service(port->device);
        guard->engaged_in_io = false;
        object_unref(port->device);
    }
}

static void run_state_changed(void *opaque, bool running, RunState state)
{
    if (running) {
        hfi_port_kick(opaque);
    } else {
        /* The card may be holding back news of its last packets. */
        hfi_port_flush(opaque);
    }
}

const char *hfi_port_cable_mode(const HfiPort *port)
{
    static const char *const names[] = {
        [CABLE_CLOSED] = "disconnected",
        [CABLE_AWAITING_HELLO] = "connecting",
        [CABLE_AWAITING_ACCEPT] = "connecting",
        [CABLE_SHARED_MEMORY] = "shared-memory",
        [CABLE_STREAM] = "stream",
        [CABLE_BROKEN] = "disconnected",
    };

    return hfi_port_has_cable(port) ? names[port->plug.state] : "none";
}

void hfi_port_describe_properties(ObjectClass *oc)
{
    object_class_property_set_description(oc, "chardev",
        "ID of the socket chardev that cables the port to another QEMU");
    object_class_property_set_description(oc, "peer",
        "ID of the card in this QEMU that the port is cabled to");
    object_class_property_set_description(oc, "shm",
        "Let a cable on a UNIX socket upgrade to shared memory");
}

bool hfi_port_realize(HfiPort *port, DeviceState *device,
                      void (*service)(DeviceState *device), Error **errp)
{
    if (port->peer_id && qemu_chr_fe_backend_connected(&port->chr)) {
        error_setg(errp, "a port has one cable: give 'chardev' or 'peer', "
                   "not both");
        return false;
    }
    port->device = device;
    port->service = service;
    port->cable = &port->plug;
    /* hfi_port_run() engages the guard, for the chardev's calls as well. */
    port->bh = qemu_bh_new(hfi_port_run, port);
    port->absence = timer_new_ms(QEMU_CLOCK_VIRTUAL, absence_ended, port);
    port->run_state = qemu_add_vm_change_state_handler(run_state_changed, port);
    if (!hfi_port_local_realize(port, errp) ||
        !hfi_port_chardev_realize(port, errp)) {
        hfi_port_unrealize(port);
        return false;
    }
    return true;
}

void hfi_port_unrealize(HfiPort *port)
{
    hfi_port_chardev_unrealize(port);
    hfi_port_local_unrealize(port);
    close_for_good(&port->plug);
    close_for_good(&port->loop);
    qemu_del_vm_change_state_handler(port->run_state);
    g_clear_pointer(&port->bh, qemu_bh_delete);
    g_clear_pointer(&port->absence, timer_free);
}
