/*
 * Omni-Path's subnet attributes, as far as the switch looks into them. Fields
 * of more than a byte are big-endian.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef SWITCH_OPA_MAD_H
#define SWITCH_OPA_MAD_H

#include "hw/registerfields.h"

enum { OPA_VERSION = 0x80 };

enum {
    ATTR_SL_TO_SC = 0x17,
    ATTR_VL_ARBITRATION = 0x18,
    ATTR_LED_INFO = 0x31,
    ATTR_AGGREGATE = 0x80,
    ATTR_SC_TO_SC = 0x81,
    ATTR_SC_TO_SL = 0x82,
    ATTR_SC_TO_VLT = 0x84,
    ATTR_SC_TO_VLNT = 0x85,
    ATTR_PORT_STATE_INFO = 0x87,
    ATTR_BUFFER_CONTROL = 0x8a,
    ATTR_CONGESTION_INFO = 0x8b,
    ATTR_SWITCH_CONGESTION = 0x8d,
    ATTR_PORT_CONGESTION = 0x8e,
};

enum {
    OPA_ARBITRATION_BYTES = 256,
    OPA_BUFFER_CONTROL_BYTES = 132,
    OPA_SWITCH_CONGESTION_BYTES = 76,
};

/* The attribute modifier: most attributes use the first four. */
FIELD(AM, PORT, 0, 8)
FIELD(AM, ALL_PORTS, 8, 1)
FIELD(AM, CONFIGURING, 9, 1)
FIELD(AM, COUNT, 24, 8)
FIELD(AM, SECTION, 16, 8)
FIELD(AM, PKEY_BLOCK, 0, 11)
FIELD(AM, PKEY_PORT, 16, 8)
FIELD(AM, INGRESS, 8, 8)
FIELD(AM, ALL_EGRESS, 16, 1)
FIELD(AM, ALL_INGRESS, 17, 1)
FIELD(AM, BLOCK, 0, 24)     /* with flags that put it out of range */

FIELD(STATES, STATE, 0, 4)
FIELD(STATES, PHYSICAL, 4, 4)
FIELD(STATES, NEIGHBOR_NORMAL, 20, 1)
FIELD(STATES, CONFIGURING, 21, 1)

typedef struct QEMU_PACKED OpaNodeInfo {
    uint8_t base_version, class_version, node_type, port_count;
    uint32_t reserved;
    uint64_t system_guid, node_guid, port_guid;
    uint16_t pkey_count, device_id;
    uint32_t revision;
    uint32_t local_port_and_vendor;
} OpaNodeInfo;

typedef struct QEMU_PACKED OpaSwitchInfo {
    uint32_t unicast_capacity, port_group_capacity, multicast_capacity;
    uint32_t unicast_top, multicast_top;
    uint8_t unused[47];
    uint8_t lifetime_and_change;
    uint16_t reserved;
    uint16_t enforced_pkeys;
    uint8_t port_groups[2];
    uint8_t routing_supported, routing_enabled;
    uint8_t enhanced_port0;
    uint8_t multicast_masks;
    uint16_t adaptive_routing;
    uint32_t capabilities;
} OpaSwitchInfo;

FIELD(SWITCH, PORT_CHANGED, 2, 1)

typedef struct QEMU_PACKED OpaChoice {
    uint16_t supported, enabled, active;
} OpaChoice;

typedef struct QEMU_PACKED OpaPortInfo {
    uint32_t lid, flow_control_mask;
    uint8_t preempt_capacity, vl_capacity;
    uint16_t high_limit, preempt_limit;
    uint8_t high_arbitration_capacity, low_arbitration_capacity;
    uint32_t states;
    uint8_t type, multicast_masks, lmc, manager_sl, enforcement, vls;
    uint8_t keys_and_violations[10];
    uint32_t trap_qpn, administration_qpn;
    uint8_t neighbor_port, down_reason, neighbor_down_reason, subnet_timeout;
    OpaChoice speed, width, downgrade;
    uint16_t receive_width;
    uint16_t link_mode, crc_mode, mode;
    uint16_t formats_supported, formats_enabled;
    uint8_t flit_control[10];
    uint32_t max_lid, error_action;
    uint16_t pass_through, m_key_lease;
    uint32_t buffer_units, reserved;
    uint32_t manager_lid;
    uint64_t m_key, subnet_prefix;
    uint8_t neighbor_mtus[16], queue_lifetimes[32], addresses[32];
    uint64_t neighbor_guid;
    uint32_t capabilities;
    uint16_t reserved2, capabilities3;
    uint32_t reserved3;
    uint16_t buffer_space, replay_depth_high, diagnostic_code;
    uint8_t replay_buffer, replay_wire;
    uint8_t neighbor_mode, mtu_capacity, response_time, local_port;
    uint16_t reserved4;
} OpaPortInfo;

QEMU_BUILD_BUG_ON(sizeof(OpaPortInfo) != 242);

FIELD(PORT_MODE, ACTIVE_OPTIMIZE, 6, 1)
FIELD(NEIGHBOR_MODE, MANAGEMENT_ALLOWED, 3, 1)
FIELD(SUBNET, CLIENT_REREGISTER, 7, 1)

typedef struct QEMU_PACKED OpaPortStateInfo {
    uint32_t states;
    uint16_t send_width, receive_width;
} OpaPortStateInfo;

typedef struct QEMU_PACKED OpaSegment {
    uint16_t attribute, result;
    uint32_t modifier;
} OpaSegment;

FIELD(SEGMENT, WORDS, 0, 7)
FIELD(SEGMENT, ERROR, 15, 1)

typedef struct QEMU_PACKED OpaNotice {
    uint8_t generic_and_type, reserved;
    uint16_t producer, trap, count;
    uint32_t issuer_lid, reserved2;
    uint8_t issuer_gid[16];
    uint32_t lid;
    uint8_t unused[60];
} OpaNotice;

#endif
