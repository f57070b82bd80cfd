/*
 * Saving and loading a port: its end of the link, and the packets that it has
 * received but not yet delivered.
 *
 * The connection is not saved. Whichever one the port has next carries on
 * the link, if the far end turns out to be the partner that was saved.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "qemu/error-report.h"
#include "migration/qemu-file-types.h"
#include "port-transport.h"

static int backlog_put(QEMUFile *f, void *opaque, size_t size,
                       const VMStateField *field, JSONWriter *description)
{
    const Backlog *backlog = opaque;

    qemu_put_be32(f, backlog->packets.length);
    for (GList *each = backlog->packets.head; each; each = each->next) {
        const RingPacket *packet = each->data;

        qemu_put_be32(f, packet->flags);
        qemu_put_be32(f, packet->length);
        qemu_put_buffer(f, packet->data, packet->length);
    }
    return 0;
}

static int backlog_get(QEMUFile *f, void *opaque, size_t size,
                       const VMStateField *field)
{
    uint8_t data[RING_MAX_PACKET];
    RingPacket packet = { data };

    for (uint32_t count = qemu_get_be32(f); count; count--) {
        packet.flags = qemu_get_be32(f);
        packet.length = qemu_get_be32(f);
        if (packet.length > RING_MAX_PACKET ||
            qemu_get_buffer(f, data, packet.length) != packet.length ||
            !backlog_push(opaque, &packet)) {
            error_report("a saved packet is cut short or too long, or there "
                         "are too many");
            return -EINVAL;
        }
    }
    return 0;
}

static const VMStateInfo vmstate_info_backlog = {
    .name = "hfi-backlog",
    .get = backlog_get,
    .put = backlog_put,
};

static bool phase_is_valid(void *opaque, int version_id)
{
    return ((const LinkEnd *)opaque)->phase <= LINK_ACCEPTED;
}

static const VMStateDescription vmstate_link_end = {
    .name = "hfi-link-end",
    .fields = (const VMStateField[]) {
        VMSTATE_UINT64(identity.guid, LinkEnd),
        VMSTATE_UINT32(identity.node_type, LinkEnd),
        VMSTATE_UINT32(identity.port, LinkEnd),
        VMSTATE_UINT32(identity.phy, LinkEnd),
        VMSTATE_UINT32(identity.fabric, LinkEnd),
        VMSTATE_UINT32(identity.widths, LinkEnd),
        VMSTATE_UINT32(identity.device, LinkEnd),
        VMSTATE_UINT32(phase, LinkEnd),
        VMSTATE_UINT32(attempt, LinkEnd),
        VMSTATE_UINT32(partner, LinkEnd),
        VMSTATE_UINT32(down_reason, LinkEnd),
        VMSTATE_VALIDATE("the link phase is known", phase_is_valid),
        VMSTATE_END_OF_LIST()
    },
};

static int cable_pre_load(void *opaque)
{
    cable_begin_restore(opaque);
    return 0;
}

static int cable_post_load(void *opaque, int version_id)
{
    cable_end_restore(opaque);
    return 0;
}

static const VMStateDescription vmstate_cable = {
    .name = "hfi-cable",
    .pre_load = cable_pre_load,
    .post_load = cable_post_load,
    .fields = (const VMStateField[]) {
        VMSTATE_STRUCT(link.local, Cable, 0, vmstate_link_end, LinkEnd),
        VMSTATE_STRUCT(link.peer, Cable, 0, vmstate_link_end, LinkEnd),
        VMSTATE_UINT32(link.lost_reason, Cable),
        VMSTATE_ARRAY(backlogs, Cable, RING_LANES, 0, vmstate_info_backlog,
                      Backlog),
        VMSTATE_END_OF_LIST()
    },
};

static int port_pre_save(void *opaque)
{
    HfiPort *port = opaque;

    cable_leave(port->cable);
    hfi_port_flush(port);
    return 0;
}

/* What a cable in this QEMU remembers of its far end is about to be stale. */
static int port_pre_load(void *opaque)
{
    HfiPort *port = opaque;

    hfi_port_set_loopback(port, false);
    hfi_port_local_reconnect(port);
    return 0;
}

static int port_post_load(void *opaque, int version_id)
{
    HfiPort *port = opaque;

    if (port->looped) {
        hfi_port_set_loopback(port, true);
    }
    return 0;
}

const VMStateDescription vmstate_hfi_port = {
    .name = "hfi-port",
    .pre_save = port_pre_save,
    .pre_load = port_pre_load,
    .post_load = port_post_load,
    .fields = (const VMStateField[]) {
        VMSTATE_BOOL(looped, HfiPort),
        VMSTATE_STRUCT(plug, HfiPort, 0, vmstate_cable, Cable),
        VMSTATE_STRUCT(loop, HfiPort, 0, vmstate_cable, Cable),
        VMSTATE_END_OF_LIST()
    },
};
