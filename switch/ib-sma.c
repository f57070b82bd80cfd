/*
 * The InfiniBand switch's subnet agent.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include <infiniband/mad.h>
#include "qemu/bswap.h"
#include "agent.h"

enum {
    PKEYS = 8,
    DEFAULT_PKEY = 0xffff,
    WIDTH_4X = 2, WIDTH_1X_OR_4X = 3, SPEED_SDR = 1, MTU_4096 = 5, ONE_VL = 1,
    HAS_TRAPS = 1 << 3, HAS_SYSTEM_GUID = 1 << 11,
    MFT_BLOCK_LIDS = 32, MFT_POSITION_PORTS = 16,
    NOTICE_URGENT = 1,
};

static MadStatus node_info(Request *r)
{
    uint8_t *data = r->data;

    if (r->is_set) {
        return MAD_BAD_ATTRIBUTE;
    }
    memset(data, 0, IB_SMP_DATA_SIZE);
    mad_set_field(data, 0, IB_NODE_BASE_VERS_F, 1);
    mad_set_field(data, 0, IB_NODE_CLASS_VERS_F, 1);
    mad_set_field(data, 0, IB_NODE_TYPE_F, NODE_TYPE_SWITCH);
    mad_set_field(data, 0, IB_NODE_NPORTS_F, r->sw->port_count);
    mad_set_field64(data, 0, IB_NODE_SYSTEM_GUID_F, r->sw->guid);
    mad_set_field64(data, 0, IB_NODE_GUID_F, r->sw->guid);
    mad_set_field64(data, 0, IB_NODE_PORT_GUID_F, r->sw->guid);
    mad_set_field(data, 0, IB_NODE_PARTITION_CAP_F, PKEYS);
    mad_set_field(data, 0, IB_NODE_LOCAL_PORT_F, r->ingress->number);
    mad_set_field(data, 0, IB_NODE_VENDORID_F, VENDOR_OUI);
    return MAD_OK;
}

/* Takes in a Set, and leaves what is kept in the request's data. */
static void exchange(Request *r, Port *port, unsigned block)
{
    uint8_t *kept = table_kept(port, r->attribute, block, IB_SMP_DATA_SIZE,
                               NULL);

    agent_exchange(r, kept, r->data, IB_SMP_DATA_SIZE);
}

static MadStatus switch_info(Request *r)
{
    Switch *sw = r->sw;
    unsigned top = mad_get_field(r->data, 0, IB_SW_LINEAR_FDB_TOP_F);

    if (r->is_set) {
        if (top >= UNICAST_LIDS) {
            return MAD_BAD_FIELD;
        }
        sw->top_lid = top;
        sw->port_has_changed &= !mad_get_field(r->data, 0,
                                               IB_SW_STATE_CHANGE_F);
    }
    exchange(r, sw->ports, 0);
    mad_set_field(r->data, 0, IB_SW_LINEAR_FDB_CAP_F, UNICAST_LIDS);
    mad_set_field(r->data, 0, IB_SW_MCAST_FDB_CAP_F, MULTICAST_LIDS);
    mad_set_field(r->data, 0, IB_SW_STATE_CHANGE_F, sw->port_has_changed);
    return MAD_OK;
}

static void describe_port(const Request *r, const Port *port)
{
    const struct { enum MAD_FIELDS field; uint32_t value; } facts[] = {
        { IB_PORT_CAPMASK_F, port->number ? 0 : HAS_TRAPS | HAS_SYSTEM_GUID },
        { IB_PORT_LOCAL_PORT_F, r->ingress->number },
        { IB_PORT_LINK_WIDTH_ENABLED_F, WIDTH_1X_OR_4X },
        { IB_PORT_LINK_WIDTH_SUPPORTED_F, WIDTH_1X_OR_4X },
        { IB_PORT_LINK_WIDTH_ACTIVE_F, WIDTH_4X },
        { IB_PORT_LINK_SPEED_ENABLED_F, SPEED_SDR },
        { IB_PORT_LINK_SPEED_SUPPORTED_F, SPEED_SDR },
        { IB_PORT_LINK_SPEED_ACTIVE_F, SPEED_SDR },
        { IB_PORT_STATE_F, port->state },
        { IB_PORT_PHYS_STATE_F, port_physical_state(port) },
        { IB_PORT_LINK_DOWN_DEF_F, PHYSICAL_POLLING },
        { IB_PORT_VL_CAP_F, ONE_VL },
        { IB_PORT_OPER_VLS_F, ONE_VL },
        { IB_PORT_MTU_CAP_F, MTU_4096 },
        { IB_PORT_NEIGHBOR_MTU_F,
          mad_get_field(r->data, 0, IB_PORT_NEIGHBOR_MTU_F) ?: MTU_4096 },
        { IB_PORT_GUID_CAP_F, 0 },
        { IB_PORT_CLIENT_REREG_F, 0 },
        { IB_PORT_RESP_TIME_VAL_F, SLOW_RESPONSE },
    };

    for (size_t i = 0; i < ARRAY_SIZE(facts); i++) {
        mad_set_field(r->data, 0, facts[i].field, facts[i].value);
    }
}

static MadStatus port_info(Request *r)
{
    unsigned number = extract32(r->modifier, 0, 8);
    Port *port = &r->sw->ports[MIN(number, r->sw->port_count)];

    if (number > r->sw->port_count ||
        (r->is_set &&
         !port_request(port, mad_get_field(r->data, 0, IB_PORT_STATE_F),
                       mad_get_field(r->data, 0, IB_PORT_PHYS_STATE_F)))) {
        return MAD_BAD_FIELD;
    }
    exchange(r, port, 0);
    if (!number) {
        r->sw->lid = mad_get_field(r->data, 0, IB_PORT_LID_F);
        r->sw->manager_lid = mad_get_field(r->data, 0, IB_PORT_SMLID_F);
    }
    describe_port(r, port);
    return MAD_OK;
}

static MadStatus pkey_table(Request *r)
{
    bool is_new;
    uint16_t *keys;

    if (r->modifier) {
        return MAD_BAD_FIELD;
    }
    keys = table_kept(r->sw->ports, r->attribute, 0, IB_SMP_DATA_SIZE, &is_new);
    keys[0] = is_new ? DEFAULT_PKEY : keys[0];
    exchange(r, r->sw->ports, 0);
    return MAD_OK;
}

static MadStatus multicast_block(Request *r)
{
    unsigned first = extract32(r->modifier, 0, 9) * MFT_BLOCK_LIDS;
    unsigned shift = extract32(r->modifier, 28, 4) * MFT_POSITION_PORTS;
    uint64_t *masks;

    if (first >= MULTICAST_LIDS || shift > r->sw->port_count) {
        return MAD_BAD_FIELD;
    }
    masks = table_multicast_block(r->sw, first, MFT_BLOCK_LIDS);
    for (size_t i = 0; i < MFT_BLOCK_LIDS; i++) {
        uint8_t *entry = r->data + i * sizeof(uint16_t);

        if (r->is_set) {
            masks[i] = deposit64(masks[i], shift, MFT_POSITION_PORTS,
                                 lduw_be_p(entry));
        }
        stw_be_p(entry, masks[i] >> shift);
    }
    return MAD_OK;
}

static MadStatus subnet(Request *r)
{
    switch (r->attribute) {
    case ATTR_NODE_DESCRIPTION:
        return agent_describe_node(r);
    case ATTR_NODE_INFO:
        return node_info(r);
    case ATTR_SWITCH_INFO:
        return switch_info(r);
    case ATTR_PORT_INFO:
        return port_info(r);
    case ATTR_PKEY_TABLE:
        return pkey_table(r);
    case ATTR_LFT:
        return agent_unicast_blocks(r, r->modifier, 1);
    case ATTR_MFT:
        return multicast_block(r);
    default:
        return MAD_BAD_ATTRIBUTE;
    }
}

static size_t notice(const Switch *sw, uint8_t *data)
{
    mad_set_field(data, 0, IB_NOTICE_IS_GENERIC_F, true);
    mad_set_field(data, 0, IB_NOTICE_TYPE_F, NOTICE_URGENT);
    mad_set_field(data, 0, IB_NOTICE_PRODUCER_F, NODE_TYPE_SWITCH);
    mad_set_field(data, 0, IB_NOTICE_TRAP_NUMBER_F, TRAP_LINK_CHANGED);
    mad_set_field(data, 0, IB_NOTICE_ISSUER_LID_F, sw->lid);
    mad_set_field(data, 0, IB_NOTICE_DATA_LID_F, sw->lid);
    return IB_SMP_DATA_SIZE;
}

const Agents ib_agents = {
    .version = 1,
    .mad_bytes = IB_MAD_SIZE,
    .lid_bytes = sizeof(uint16_t),
    .initial_path = 128,
    .return_path = 192,
    .directed_data = IB_SMP_DATA_OFFS,
    .routed_data = IB_SMP_DATA_OFFS,
    .performance_data = IB_PC_DATA_OFFS,
    .identity = { .node_type = NODE_TYPE_SWITCH },
    .data_unit = 4,
    .ticks_per_us = 250,    /* symbol times */
    .subnet = subnet,
    .performance = ib_performance,
    .notice = notice,
};
