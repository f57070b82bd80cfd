/*
 * The Omni-Path switch's subnet agent.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "qemu/bswap.h"
#include "agent.h"
#include "opa-mad.h"

enum {
    DEVICE_ID = 0x2718,
    PKEYS = 32,
    WORD_BYTES = 8,
    MAP_BYTES = 32,
    ARBITRATION_SECTIONS = 4, ARBITRATION_ENTRIES = 16,
    MFT_BLOCK_LIDS = 8,
    LINEAR_ROUTING = 1,
    DEFAULT_MULTICAST_MASKS = 1 << 3 | 4,
    GENERIC_AND_URGENT = 0x81,
    CONGESTION_THRESHOLD = 68,      /* its byte in the switch's setting */
};

/* What every port reports, in PortInfo's codes */
enum {
    TYPE_FIXED = 2,
    SPEED_25G = 2,
    WIDTH_4X = 8, ANY_WIDTH = 0xf,
    LINK_MODE_OMNI_PATH = 4 << 10 | 4 << 5 | 4,
    CRC_MODES = 3 << 8 | 3 << 4 | 1,
    FORMAT_9B = 2, FORMAT_16B = 8,
    MTU_10240 = 7,
    SHARED_BUFFERS = 1 << 3,
    BUFFER_CREDITS = 0x880,
    /* 272 credits for VL15 at first, and 64 bytes to a credit */
    BUFFER_UNITS = 0x110 << 11 | 3,
    VL15_CREDIT_RATE = 0x1f << 6,
};

static MadStatus node_info(Request *r)
{
    uint64_t guid = cpu_to_be64(r->sw->guid);
    OpaNodeInfo info = {
        OPA_VERSION, OPA_VERSION, NODE_TYPE_SWITCH, r->sw->port_count,
        .system_guid = guid, .node_guid = guid, .port_guid = guid,
        .pkey_count = cpu_to_be16(PKEYS), .device_id = cpu_to_be16(DEVICE_ID),
        .local_port_and_vendor = cpu_to_be32(r->ingress->number << 24 |
                                             VENDOR_OUI),
    };

    memcpy(r->data, &info, sizeof(info));
    r->length = sizeof(info);
    return r->is_set ? MAD_BAD_ATTRIBUTE : MAD_OK;
}

static void *kept_table(Port *port, uint16_t attribute, unsigned block,
                        size_t bytes)
{
    static const uint8_t first_pkeys[] = { 0x80, 0x01, 0x7f, 0xff };
    bool is_new;
    uint8_t *table = table_kept(port, attribute, block, bytes, &is_new);

    if (is_new && attribute == ATTR_PKEY_TABLE) {
        memcpy(table, first_pkeys, sizeof(first_pkeys));
    } else if (is_new && (attribute == ATTR_SC_TO_VLT ||
                          attribute == ATTR_SC_TO_VLNT)) {
        table[PACKET_MANAGEMENT_SC] = PACKET_MANAGEMENT_SC;
    }
    return table;
}

/* Takes in a Set, and leaves what is kept at @data. */
static void exchange(const Request *r, Port *port, unsigned block,
                     uint8_t *data, size_t bytes)
{
    agent_exchange(r, kept_table(port, r->attribute, block, bytes), data,
                   bytes);
}

static MadStatus whole_switch(Request *r, size_t bytes)
{
    exchange(r, r->sw->ports, 0, r->data, bytes);
    r->length = bytes;
    return MAD_OK;
}

static MadStatus switch_info(Request *r)
{
    OpaSwitchInfo *info = (OpaSwitchInfo *)r->data;
    Switch *sw = r->sw;

    if (r->is_set) {
        if (be32_to_cpu(info->unicast_top) >= UNICAST_LIDS) {
            return MAD_BAD_FIELD;
        }
        sw->top_lid = be32_to_cpu(info->unicast_top);
        sw->port_has_changed &= !FIELD_EX8(info->lifetime_and_change, SWITCH,
                                           PORT_CHANGED);
    }
    whole_switch(r, sizeof(*info));
    info->unicast_capacity = cpu_to_be32(UNICAST_LIDS);
    info->multicast_capacity = cpu_to_be32(MULTICAST_LIDS);
    info->lifetime_and_change = FIELD_DP8(info->lifetime_and_change, SWITCH,
                                          PORT_CHANGED, sw->port_has_changed);
    info->enforced_pkeys = cpu_to_be16(PKEYS);
    info->routing_supported = info->routing_enabled = LINEAR_ROUTING;
    info->multicast_masks = info->multicast_masks ?: DEFAULT_MULTICAST_MASKS;
    return MAD_OK;
}

static bool set_states(Request *r, Port *port, uint32_t states)
{
    port->is_being_configured |= port->state == PORT_INIT &&
                                 FIELD_EX32(r->modifier, AM, CONFIGURING);
    return !r->is_set || port_request(port, FIELD_EX32(states, STATES, STATE),
                                      FIELD_EX32(states, STATES, PHYSICAL));
}

static uint32_t states_of(const Port *port)
{
    uint32_t states = port->state;

    states = FIELD_DP32(states, STATES, PHYSICAL, port_physical_state(port));
    states = FIELD_DP32(states, STATES, NEIGHBOR_NORMAL,
                        port->neighbor_is_armed);
    return FIELD_DP32(states, STATES, CONFIGURING, port->is_being_configured);
}

static bool port_state_info(Request *r, Port *port, uint8_t *data, size_t bytes)
{
    OpaPortStateInfo *info = (OpaPortStateInfo *)data;

    if (!set_states(r, port, be32_to_cpu(info->states))) {
        return false;
    }
    info->states = cpu_to_be32(states_of(port));
    info->send_width = info->receive_width = cpu_to_be16(WIDTH_4X);
    return true;
}

static OpaChoice choice(uint16_t supported, uint16_t active)
{
    return (OpaChoice) {
        cpu_to_be16(supported), cpu_to_be16(supported), cpu_to_be16(active),
    };
}

static void describe_port(const Request *r, const Port *port, OpaPortInfo *info)
{
    LinkIdentity neighbor = port_neighbor(port);

    info->states = cpu_to_be32(states_of(port));
    info->vl_capacity = CABLE_DATA_LANES;
    info->vls = info->vls ?: CABLE_DATA_LANES;
    info->high_arbitration_capacity = ARBITRATION_ENTRIES;
    info->low_arbitration_capacity = ARBITRATION_ENTRIES;
    info->type = TYPE_FIXED;
    info->subnet_timeout &= ~R_SUBNET_CLIENT_REREGISTER_MASK;
    info->speed = choice(SPEED_25G, SPEED_25G);
    info->width = choice(WIDTH_4X, WIDTH_4X);
    info->downgrade.supported = cpu_to_be16(ANY_WIDTH);
    info->downgrade.enabled = info->downgrade.enabled ?:
                              info->downgrade.supported;
    info->downgrade.active = info->receive_width = cpu_to_be16(WIDTH_4X);
    info->link_mode = cpu_to_be16(LINK_MODE_OMNI_PATH);
    info->crc_mode = cpu_to_be16(CRC_MODES);
    info->formats_supported = cpu_to_be16(FORMAT_9B | FORMAT_16B);
    info->formats_enabled = info->formats_enabled ?: info->formats_supported;
    info->buffer_units = cpu_to_be32(
        (be32_to_cpu(info->buffer_units) & VL15_CREDIT_RATE) | BUFFER_UNITS);
    info->buffer_space = cpu_to_be16(BUFFER_CREDITS);
    info->capabilities3 = cpu_to_be16(SHARED_BUFFERS);
    info->mtu_capacity = MTU_10240;
    info->response_time = SLOW_RESPONSE;
    info->local_port = r->ingress->number;
    info->neighbor_guid = cpu_to_be64(neighbor.guid);
    info->neighbor_port = neighbor.port;
    info->neighbor_mode = extract32(neighbor.node_type, 0, 2) |
                          R_NEIGHBOR_MODE_MANAGEMENT_ALLOWED_MASK;
}

static bool port_info(Request *r, Port *port, uint8_t *data, size_t bytes)
{
    OpaPortInfo *info = (OpaPortInfo *)data;

    if (!set_states(r, port, be32_to_cpu(info->states))) {
        return false;
    }
    /* An external port has its HFI's LID, for as long as the link lasts. */
    if (port->number && port->state <= PORT_INIT &&
        !port->is_being_configured) {
        ((OpaPortInfo *)kept_table(port, r->attribute, 0, bytes))->lid = 0;
    }
    exchange(r, port, 0, data, bytes);
    port->follows_neighbor = FIELD_EX16(be16_to_cpu(info->mode), PORT_MODE,
                                        ACTIVE_OPTIMIZE);
    if (!port->number) {
        r->sw->lid = be32_to_cpu(info->lid);
        r->sw->manager_lid = be32_to_cpu(info->manager_lid);
    }
    describe_port(r, port, info);
    return true;
}

static bool port_table(Request *r, Port *port, uint8_t *data, size_t bytes)
{
    unsigned section = r->attribute == ATTR_VL_ARBITRATION ?
                       FIELD_EX32(r->modifier, AM, SECTION) : 0;

    if (section < ARBITRATION_SECTIONS) {
        exchange(r, port, section, data, bytes);
    }
    return section < ARBITRATION_SECTIONS;
}

/* From each ingress port that the modifier names, to this egress port */
static bool sc_to_sc(Request *r, Port *port, uint8_t *data, size_t bytes)
{
    unsigned first = FIELD_EX32(r->modifier, AM, INGRESS);
    unsigned last = r->is_set && FIELD_EX32(r->modifier, AM, ALL_INGRESS) ?
                    r->sw->port_count : first;

    for (unsigned i = first; i <= MIN(last, r->sw->port_count); i++) {
        exchange(r, port, i, data, bytes);
    }
    return first <= r->sw->port_count;
}

typedef bool PortHandler(Request *r, Port *port, uint8_t *data, size_t bytes);

/* A block for each of some ports; with @all, the first serves the rest too. */
static MadStatus each_port(Request *r, PortHandler *handle, size_t bytes,
                           bool all)
{
    unsigned first = FIELD_EX32(r->modifier, AM, PORT);
    unsigned count = FIELD_EX32(r->modifier, AM, COUNT);
    size_t stride = bytes > WORD_BYTES ? ROUND_UP(bytes, WORD_BYTES) : bytes;
    unsigned end = all && r->is_set ? r->sw->port_count + 1 : first + count;

    if (!count || first + count > r->sw->port_count + 1 ||
        count * stride > r->room) {
        return MAD_BAD_FIELD;
    }
    for (unsigned port = first; port < end; port++) {
        if (!handle(r, &r->sw->ports[port],
                    r->data + (port - first) % count * stride, bytes)) {
            return MAD_BAD_FIELD;
        }
    }
    r->length = count * stride;
    return MAD_OK;
}

static MadStatus port_tables(Request *r, size_t bytes)
{
    return each_port(r, port_table, bytes,
                     FIELD_EX32(r->modifier, AM, ALL_PORTS));
}

static MadStatus pkey_table(Request *r)
{
    unsigned port = FIELD_EX32(r->modifier, AM, PKEY_PORT);

    if (port > r->sw->port_count || FIELD_EX32(r->modifier, AM, PKEY_BLOCK) ||
        FIELD_EX32(r->modifier, AM, COUNT) != 1) {
        return MAD_BAD_FIELD;
    }
    r->length = PKEYS * sizeof(uint16_t);
    exchange(r, &r->sw->ports[port], 0, r->data, r->length);
    return MAD_OK;
}

static MadStatus multicast_blocks(Request *r)
{
    unsigned first = FIELD_EX32(r->modifier, AM, BLOCK) * MFT_BLOCK_LIDS;
    unsigned lids = FIELD_EX32(r->modifier, AM, COUNT) * MFT_BLOCK_LIDS;
    uint64_t *masks;

    if (!lids || first + lids > MULTICAST_LIDS ||
        lids * sizeof(*masks) > r->room) {
        return MAD_BAD_FIELD;
    }
    masks = table_multicast_block(r->sw, first, lids);
    for (size_t i = 0; i < lids; i++) {
        uint8_t *entry = r->data + i * sizeof(*masks);

        masks[i] = r->is_set ? ldq_be_p(entry) : masks[i];
        stq_be_p(entry, masks[i]);
    }
    r->length = lids * sizeof(*masks);
    return MAD_OK;
}

static MadStatus switch_congestion(Request *r)
{
    whole_switch(r, OPA_SWITCH_CONGESTION_BYTES);
    r->sw->marks_fecn = r->data[CONGESTION_THRESHOLD];
    return MAD_OK;
}

static MadStatus single_attribute(Request *r)
{
    switch (r->attribute) {
    case ATTR_NODE_DESCRIPTION:
        return agent_describe_node(r);
    case ATTR_NODE_INFO:
        return node_info(r);
    case ATTR_SWITCH_INFO:
        return switch_info(r);
    case ATTR_PORT_INFO:
        return each_port(r, port_info, sizeof(OpaPortInfo), false);
    case ATTR_PORT_STATE_INFO:
        return each_port(r, port_state_info, sizeof(OpaPortStateInfo), false);
    case ATTR_PKEY_TABLE:
        return pkey_table(r);
    case ATTR_LFT:
        return agent_unicast_blocks(r, FIELD_EX32(r->modifier, AM, BLOCK),
                                    FIELD_EX32(r->modifier, AM, COUNT));
    case ATTR_MFT:
        return multicast_blocks(r);
    case ATTR_SL_TO_SC:
    case ATTR_SC_TO_SL:
        return whole_switch(r, MAP_BYTES);
    case ATTR_SC_TO_SC:
        return each_port(r, sc_to_sc, MAP_BYTES,
                         FIELD_EX32(r->modifier, AM, ALL_EGRESS));
    case ATTR_SC_TO_VLT:
    case ATTR_SC_TO_VLNT:
        return port_tables(r, MAP_BYTES);
    case ATTR_VL_ARBITRATION:
        return port_tables(r, OPA_ARBITRATION_BYTES);
    case ATTR_BUFFER_CONTROL:
        return port_tables(r, OPA_BUFFER_CONTROL_BYTES);
    case ATTR_LED_INFO:
        return port_tables(r, WORD_BYTES);
    case ATTR_PORT_CONGESTION:
        return port_tables(r, sizeof(uint32_t));
    case ATTR_CONGESTION_INFO:
        return whole_switch(r, sizeof(uint32_t));
    case ATTR_SWITCH_CONGESTION:
        return switch_congestion(r);
    default:
        return MAD_BAD_ATTRIBUTE;
    }
}

/* Each segment gets a buffer of its own, as it may be shorter than it needs. */
static MadStatus segment(const Request *r, OpaSegment *head, size_t bytes)
{
    uint8_t data[MAD_MAX_BYTES] = {};
    Request part = {
        r->sw, r->ingress, r->is_set, be16_to_cpu(head->attribute),
        be32_to_cpu(head->modifier), data, bytes,
    };
    MadStatus status;

    memcpy(data, head + 1, bytes);
    status = single_attribute(&part);
    memcpy(head + 1, data, bytes);
    return status ?: part.length > bytes ? MAD_BAD_FIELD : MAD_OK;
}

static MadStatus aggregate(Request *r)
{
    for (unsigned left = extract32(r->modifier, 0, 8); left; left--) {
        OpaSegment *head = (OpaSegment *)(r->data + r->length);
        MadStatus status;
        size_t bytes;

        if (r->length + sizeof(*head) > r->room) {
            return MAD_BAD_FIELD;
        }
        bytes = FIELD_EX16(be16_to_cpu(head->result), SEGMENT, WORDS) *
                WORD_BYTES;
        r->length += sizeof(*head) + bytes;
        status = r->length > r->room ? MAD_BAD_FIELD : segment(r, head, bytes);
        if (status) {
            head->result |= cpu_to_be16(R_SEGMENT_ERROR_MASK);
            return status;
        }
    }
    return MAD_OK;
}

static MadStatus subnet(Request *r)
{
    return r->attribute == ATTR_AGGREGATE ? aggregate(r) : single_attribute(r);
}

static size_t notice(const Switch *sw, uint8_t *data)
{
    *(OpaNotice *)data = (OpaNotice) {
        GENERIC_AND_URGENT, .producer = cpu_to_be16(NODE_TYPE_SWITCH),
        .trap = cpu_to_be16(TRAP_LINK_CHANGED),
        .issuer_lid = cpu_to_be32(sw->lid), .lid = cpu_to_be32(sw->lid),
    };
    return sizeof(OpaNotice);
}

const Agents opa_agents = {
    .version = OPA_VERSION,
    .mad_bytes = MAD_MAX_BYTES,
    .lengths_vary = true,
    .lid_bytes = sizeof(uint32_t),
    .initial_path = 40,
    .return_path = 104,
    .directed_data = 176,
    .routed_data = 32,
    .performance_data = 24,
    /* What a real switch offers in link negotiation */
    .identity = { .node_type = 1, .phy = 0x10, .fabric = 0x0030440b,
                  .widths = 0x00020008, .device = 0xabc010 },
    .data_unit = PACKET_FLIT_BYTES,
    .ticks_per_us = 1562,   /* flit times */
    .subnet = subnet,
    .performance = opa_performance,
    .notice = notice,
};
