/*
 * Management packets: directed routes, answers and traps.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "qemu/bswap.h"
#include "qemu/cutils.h"
#include "agent.h"

#define TRAP_REPEAT_MS 500
#define GSI_QKEY 0x80010000
#define MANAGEMENT_PKEY 0xffff
#define RETURNING 0x8000

enum { UD_SEND_ONLY = 0x64, LAST_HOP = 63 };

typedef struct QEMU_PACKED Headers {
    uint8_t lane;
    uint8_t level_and_next;
    uint16_t dlid, dwords, slid;

    uint8_t opcode;
    uint8_t padding;
    uint16_t pkey;
    uint32_t qpn, psn;

    uint32_t qkey, source_qpn;
} Headers;

/* A management packet, on its way out. Its multi-byte fields are big-endian. */
typedef struct Message {
    Headers headers;
    Mad mad;
    size_t length;
    unsigned lane;
} Message;

static void send_message(Message *m, Switch *sw, Port *egress, uint16_t dlid,
                         uint16_t slid)
{
    size_t padded = ROUND_UP(m->length, sizeof(uint32_t));
    uint8_t bytes[sizeof(Headers) + MAD_MAX_BYTES];
    Transit transit = { { bytes, sizeof(Headers) + padded }, .lane = m->lane };

    m->headers.dlid = cpu_to_be16(dlid);
    m->headers.slid = cpu_to_be16(slid);
    m->headers.dwords = cpu_to_be16((transit.packet.length +
                                     PACKET_ICRC_BYTES) / sizeof(uint32_t));
    m->headers.level_and_next = (m->headers.level_and_next & ~0xf) |
                                PACKET_LNH_BTH;
    m->headers.padding = (padded - m->length) << 4;
    memcpy(bytes, &m->headers, sizeof(Headers));
    memcpy(bytes + sizeof(Headers), &m->mad, padded);
    packet_parse(&transit.header, &transit.packet);
    if (egress) {
        relay_by_port(egress, &transit);
    } else {
        relay_by_lid(sw, &transit);
    }
}

static void send_routed(Message *m, Switch *sw, uint16_t dlid)
{
    send_message(m, sw, NULL, dlid, sw->lid);
}

static bool send_directed(Message *m, Switch *sw, unsigned port)
{
    if (!port || port > sw->port_count) {
        return false;
    }
    send_message(m, sw, &sw->ports[port], PACKET_PERMISSIVE_LID,
                 PACKET_PERMISSIVE_LID);
    return true;
}

/* Turns a request into its answer. */
static void answer(Message *m, Port *ingress, size_t data,
                   MadStatus (*handle)(Request *request))
{
    const Agents *agents = ingress->sw->fabric->agents;
    Request request = {
        ingress->sw, ingress, m->mad.method == METHOD_SET,
        be16_to_cpu(m->mad.attribute), be32_to_cpu(m->mad.modifier),
        m->mad.bytes + data, agents->mad_bytes - data,
    };
    uint32_t qpn = m->headers.qpn;
    MadStatus status;

    if (m->mad.base_version != agents->version ||
        m->mad.class_version != agents->version) {
        status = MAD_BAD_VERSION;
    } else if (m->mad.method != METHOD_GET && !request.is_set) {
        status = MAD_BAD_METHOD;
    } else {
        status = handle ? handle(&request) : MAD_BAD_ATTRIBUTE;
    }
    m->mad.method = METHOD_GET_RESPONSE;
    m->mad.status = cpu_to_be16(status);
    m->length = !agents->lengths_vary ? agents->mad_bytes :
                status ? MAX(m->length, data) : data + request.length;
    m->headers.qpn = m->headers.source_qpn;
    m->headers.source_qpn = qpn;
}

/* From the last hop that is still to be taken, or else by LID. */
static bool send_back(Message *m, Switch *sw)
{
    const Agents *agents = sw->fabric->agents;
    uint16_t slid = ldn_be_p(m->mad.bytes + DR_SLID, agents->lid_bytes);

    if (m->mad.hop) {
        return send_directed(m, sw,
                             m->mad.bytes[agents->return_path + m->mad.hop]);
    }
    if (slid != PACKET_PERMISSIVE_LID) {
        send_routed(m, sw, slid);
    }
    return slid != PACKET_PERMISSIVE_LID;
}

static bool follow_directed_route(Message *m, Port *ingress)
{
    const Agents *agents = ingress->sw->fabric->agents;
    Mad *mad = &m->mad;

    if (mad->hops > LAST_HOP || mad->hop > mad->hops) {
        return false;
    }
    if (be16_to_cpu(mad->status) & RETURNING) {
        return mad->hop-- && send_back(m, ingress->sw);
    }
    /* A route may start here, if the packet came by LID. */
    if (mad->hop) {
        mad->bytes[agents->return_path + mad->hop] = ingress->number;
    }
    if (mad->hop < mad->hops) {
        return send_directed(m, ingress->sw,
                             mad->bytes[agents->initial_path + ++mad->hop]);
    }
    if (mad->method & METHOD_RESPONSE) {
        return false;
    }
    answer(m, ingress, agents->directed_data, agents->subnet);
    mad->status |= cpu_to_be16(RETURNING);
    return send_back(m, ingress->sw);
}

static bool unpack(Message *m, const Agents *agents, const Transit *transit)
{
    const PacketHeader *header = &transit->header;
    size_t start = header->bth_end + packet_extension_bytes(UD_SEND_ONLY);
    size_t transport = sizeof(Headers) - PACKET_LRH_BYTES;

    if (header->is_16b || header->opcode != UD_SEND_ONLY ||
        !packet_is_management(header) ||
        (transit->packet.flags & PACKET_BAD_ICRC) ||
        transit->packet.length < start + offsetof(Mad, modifier) ||
        transit->packet.length > start + agents->mad_bytes) {
        return false;
    }
    m->length = transit->packet.length - start;
    m->lane = transit->lane;
    memcpy(&m->headers, header->bytes, PACKET_LRH_BYTES);
    memcpy(&m->headers.opcode, header->bytes + start - transport, transport);
    memcpy(&m->mad, transit->packet.data + start, m->length);
    return true;
}

static bool handle(Message *m, Port *ingress, const PacketHeader *header)
{
    Switch *sw = ingress->sw;
    const Agents *agents = sw->fabric->agents;
    bool is_subnet = m->lane == CABLE_LANE_VL15;

    if (is_subnet && m->mad.class == CLASS_DIRECTED) {
        return follow_directed_route(m, ingress);
    }
    if (is_subnet != (m->mad.class == CLASS_SUBNET) ||
        (m->mad.method & METHOD_RESPONSE) || m->mad.method == METHOD_TRAP ||
        header->dlid == PACKET_PERMISSIVE_LID) {
        return false;
    }
    if (m->mad.method == METHOD_REPRESS) {
        if ((uint32_t)be64_to_cpu(m->mad.id) == (uint32_t)sw->trap_id) {
            g_clear_handle_id(&sw->trap_timer, g_source_remove);
        }
        return true;
    }
    if (is_subnet) {
        answer(m, ingress, agents->routed_data, agents->subnet);
    } else {
        answer(m, ingress, agents->performance_data,
               m->mad.class == CLASS_PERFORMANCE ? agents->performance : NULL);
        m->headers.qkey = cpu_to_be32(GSI_QKEY);
    }
    send_routed(m, sw, header->slid);
    return true;
}

void agent_receive(Port *ingress, const Transit *transit)
{
    Message m = {};

    if (!unpack(&m, ingress->sw->fabric->agents, transit) ||
        !handle(&m, ingress, &transit->header)) {
        ingress->counts[transit->lane][RELAY_ERRORS]++;
    }
}

static gboolean send_trap(void *opaque)
{
    Switch *sw = opaque;
    const Agents *agents = sw->fabric->agents;
    Message m = {
        { PACKET_MANAGEMENT_SC << 4, .opcode = UD_SEND_ONLY,
          .pkey = MANAGEMENT_PKEY },
        { { agents->version, CLASS_SUBNET, agents->version, METHOD_TRAP,
            .id = cpu_to_be64(sw->trap_id),
            .attribute = cpu_to_be16(ATTR_NOTICE) } },
        .lane = CABLE_LANE_VL15,
    };
    size_t length = agents->notice(sw, m.mad.bytes + agents->routed_data);

    m.length = agents->lengths_vary ? agents->routed_data + length :
               agents->mad_bytes;
    sw->trap_timer = g_timeout_add(TRAP_REPEAT_MS, send_trap, sw);
    send_routed(&m, sw, sw->manager_lid);
    return G_SOURCE_REMOVE;
}

void agent_start_trap(Switch *sw)
{
    if (sw->lid && sw->manager_lid) {
        sw->trap_id++;
        g_clear_handle_id(&sw->trap_timer, g_source_remove);
        sw->trap_timer = g_timeout_add(0, send_trap, sw);
    }
}

void agent_exchange(const Request *request, void *kept, void *data,
                    size_t bytes)
{
    if (request->is_set) {
        memcpy(kept, data, bytes);
    }
    memcpy(data, kept, bytes);
}

MadStatus agent_describe_node(Request *request)
{
    if (request->is_set) {
        return MAD_BAD_ATTRIBUTE;
    }
    strpadcpy((char *)request->data, DESCRIPTION_BYTES,
              request->sw->description, '\0');
    request->length = DESCRIPTION_BYTES;
    return MAD_OK;
}

MadStatus agent_unicast_blocks(Request *request, unsigned first,
                               unsigned blocks)
{
    size_t lids = blocks * LFT_BLOCK_LIDS;
    uint8_t *table;

    if (!blocks || lids > request->room ||
        (uint64_t)first + blocks > UNICAST_LIDS / LFT_BLOCK_LIDS) {
        return MAD_BAD_FIELD;
    }
    table = table_unicast_block(request->sw, first * LFT_BLOCK_LIDS, lids);
    agent_exchange(request, table, request->data, lids);
    request->length = lids;
    return MAD_OK;
}
