/*
 * Forwarding, by the tables that the manager wrote.
 *
 * A packet's way is walked twice: first to see that every plug at its ends
 * has room, and then to count it and send it.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "qemu/host-utils.h"
#include "agent.h"

typedef struct Walk {
    uint64_t id;
    bool is_trial;
    unsigned hops;
    Plug *obstacle;
} Walk;

static void cross(Walk *walk, Switch *sw, Port *ingress,
                  const Transit *transit);

static void count(Walk *walk, Port *port, const Transit *transit,
                  Counter counter)
{
    port->counts[transit->lane][counter] += !walk->is_trial;
}

/* @first is XMIT_DATA or RCV_DATA. */
static void count_packet(Port *port, const Transit *transit, Counter first)
{
    uint64_t *counts = port->counts[transit->lane] + first;
    const PacketHeader *header = &transit->header;

    counts[XMIT_DATA] += DIV_ROUND_UP(header->wire_length,
                                      port->sw->fabric->agents->data_unit);
    counts[XMIT_PACKETS]++;
    counts[XMIT_MULTICAST] += header->is_multicast;
}

static bool is_management_lane(const Transit *transit)
{
    return transit->lane == CABLE_LANE_VL15;
}

static void enter(Walk *walk, Port *ingress, const Transit *transit)
{
    const PacketHeader *header = &transit->header;
    uint64_t *counts = ingress->counts[transit->lane];

    if (!walk->is_trial) {
        count_packet(ingress, transit, RCV_DATA);
        counts[RCV_FECN] += header->fecn;
        counts[RCV_BECN] += header->becn;
        /* It is passed on all the same, as a cut-through switch must. */
        counts[RCV_ERRORS] += !!(transit->packet.flags & PACKET_BAD_ICRC);
    }
    if (header->is_short || header->wire_length != header->stated_length ||
        (header->is_16b &&
         ingress->sw->fabric->kind != WIRE_FABRIC_OMNI_PATH)) {
        count(walk, ingress, transit, RCV_ERRORS);
    } else if (ingress->state == PORT_INIT && !is_management_lane(transit)) {
        count(walk, ingress, transit, RELAY_ERRORS);
    } else {
        cross(walk, ingress->sw, ingress, transit);
    }
}

static void depart(Walk *walk, Port *egress, const Transit *transit)
{
    if (egress->neighbor) {
        if (!walk->is_trial) {
            count_packet(egress, transit, XMIT_DATA);
        }
        enter(walk, egress->neighbor, transit);
    } else if (walk->is_trial) {
        if (!scheduler_may_proceed(egress->plug, transit)) {
            walk->obstacle = egress->plug;
        }
    } else if (!egress->held &&
               cable_send(&egress->plug->cable, transit->lane,
                          &transit->packet)) {
        count_packet(egress, transit, XMIT_DATA);
        scheduler_touch(egress->plug);
    } else {
        count(walk, egress, transit, XMIT_DISCARDS);
        count(walk, egress, transit, CONGESTION_DISCARDS);
    }
}

static void depart_altered(Walk *walk, Port *egress, const Transit *transit,
                           bool is_congested)
{
    unsigned picked = hfi_impair_pick(egress->rules, &transit->header);
    Transit altered = *transit;
    uint8_t *copy = NULL;

    hfi_impair_count(egress->rules, &transit->header, picked);
    if (picked & BIT(HFI_DROP)) {
        count(walk, egress, transit, XMIT_DISCARDS);
        return;
    }
    if (is_congested || (picked & BIT(HFI_FECN))) {
        picked |= BIT(HFI_FECN);
        altered.header.fecn = true;
        count(walk, egress, transit, MARKED_FECN);
    }
    hfi_impair_alter(&copy, &altered.packet, &transit->header, picked);
    depart(walk, egress, &altered);
    g_free(copy);
}

static void leave(Walk *walk, Port *egress, const Transit *transit)
{
    Switch *sw = egress->sw;
    bool is_congested = transit->has_waited && egress->plug &&
                        (sw->marks_fecn || sw->fabric->marks_fecn) &&
                        !packet_is_management(&transit->header);

    if (egress->state < (is_management_lane(transit) ? PORT_INIT :
                         PORT_ARMED)) {
        count(walk, egress, transit, XMIT_DISCARDS);
    } else if ((is_congested || egress->is_impaired) && !walk->is_trial) {
        depart_altered(walk, egress, transit, is_congested);
    } else {
        depart(walk, egress, transit);
    }
}

/* A mask of ports, in which port 0 is the switch's own agents. */
static uint64_t look_up(const Switch *sw, const Transit *transit)
{
    const PacketHeader *header = &transit->header;
    unsigned port;

    if (header->is_multicast) {
        unsigned group = packet_multicast_group(header);

        return group < sw->multicast->len ?
               g_array_index(sw->multicast, uint64_t, group) &
               MAKE_64BIT_MASK(1, sw->port_count) : 0;
    }
    if (header->dlid == PACKET_PERMISSIVE_LID ||
        (header->dlid == sw->lid && sw->lid)) {
        return BIT_ULL(0);
    }
    port = header->dlid < sw->unicast->len && header->dlid <= sw->top_lid ?
           sw->unicast->data[header->dlid] : NO_ROUTE;
    return port <= MIN(sw->port_count, MAX_PORTS) ? BIT_ULL(port) : 0;
}

static void cross(Walk *walk, Switch *sw, Port *ingress, const Transit *transit)
{
    uint64_t ports = look_up(sw, transit);
    bool is_looping = sw->visit == walk->id || walk->hops == MAX_HOPS;

    ports &= ~BIT_ULL(ingress->number);
    if (is_looping || (!ports && !transit->header.is_multicast)) {
        count(walk, ingress, transit, RELAY_ERRORS);
        return;
    }
    sw->visit = walk->id;
    walk->hops++;
    for (; ports && !walk->obstacle; ports &= ports - 1) {
        if (!(ports & BIT_ULL(0))) {
            leave(walk, &sw->ports[ctz64(ports)], transit);
        } else if (!walk->is_trial) {
            agent_receive(ingress, transit);
        }
    }
    walk->hops--;
}

static Walk new_walk(Switch *sw, bool is_trial)
{
    return (Walk) { ++sw->fabric->walks, is_trial };
}

static void capture(Fabric *fabric, bool received, const RingPacket *packet)
{
    if (likely(!fabric->capture.is_open)) {
        return;
    }
    if (fabric->kind == WIRE_FABRIC_INFINIBAND) {
        hfi_capture_infiniband(&fabric->capture, received, packet);
    } else {
        hfi_capture_omni_path_relayed(&fabric->capture, received, packet);
    }
}

Plug *relay_received(Port *ingress, const Transit *transit)
{
    Walk walk = new_walk(ingress->sw, true);

    enter(&walk, ingress, transit);
    if (walk.obstacle) {
        return walk.obstacle;
    }
    capture(ingress->sw->fabric, true, &transit->packet);
    walk = new_walk(ingress->sw, false);
    enter(&walk, ingress, transit);
    return NULL;
}

void relay_by_lid(Switch *sw, const Transit *transit)
{
    Walk walk = new_walk(sw, false);

    capture(sw->fabric, false, &transit->packet);
    cross(&walk, sw, &sw->ports[0], transit);
}

void relay_by_port(Port *egress, const Transit *transit)
{
    Walk walk = new_walk(egress->sw, false);

    capture(egress->sw->fabric, false, &transit->packet);
    leave(&walk, egress, transit);
}
