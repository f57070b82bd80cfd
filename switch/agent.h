/*
 * The switch's management agents, and what differs between the two fabrics.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef SWITCH_AGENT_H
#define SWITCH_AGENT_H

#include "switch.h"

enum { MAD_MAX_BYTES = 2048, DR_SLID = 32 };
enum { SLOW_RESPONSE = 18 /* 1 s */ };
enum { CLASS_SUBNET = 0x01, CLASS_PERFORMANCE = 0x04, CLASS_DIRECTED = 0x81 };
enum { METHOD_GET = 1, METHOD_SET, METHOD_TRAP = 5, METHOD_REPRESS = 7,
       METHOD_RESPONSE = 0x80, METHOD_GET_RESPONSE };

typedef union Mad {
    struct {
        uint8_t base_version, class, class_version, method;
        uint16_t status;
        uint8_t hop, hops;
        uint64_t id;
        uint16_t attribute, reserved;
        uint32_t modifier;
    };
    uint8_t bytes[MAD_MAX_BYTES];
} Mad;

typedef enum MadStatus {
    MAD_OK = 0,
    MAD_BAD_VERSION = 0x04,
    MAD_BAD_METHOD = 0x08,
    MAD_BAD_ATTRIBUTE = 0x0c,
    MAD_BAD_FIELD = 0x1c,
} MadStatus;

/* The attributes that both fabrics number alike */
enum {
    ATTR_CLASS_PORT_INFO = 0x01,
    ATTR_NOTICE = 0x02,
    ATTR_NODE_DESCRIPTION = 0x10,
    ATTR_NODE_INFO = 0x11,
    ATTR_SWITCH_INFO = 0x12,
    ATTR_PORT_INFO = 0x15,
    ATTR_PKEY_TABLE = 0x16,
    ATTR_LFT = 0x19,
    ATTR_MFT = 0x1b,
};

enum {
    NODE_TYPE_SWITCH = 2,
    DESCRIPTION_BYTES = 64,
    LFT_BLOCK_LIDS = 64,
    TRAP_LINK_CHANGED = 128,
    VENDOR_OUI = 0x001175,
};

typedef struct Request {
    Switch *sw;
    Port *ingress;
    bool is_set;
    uint16_t attribute;
    uint32_t modifier;
    uint8_t *data;      /* the request's, to be replaced by the answer */
    size_t room;
    size_t length;      /* of the answer, where that can vary */
} Request;

struct Agents {
    uint8_t version;            /* of a MAD, and of each class */
    size_t mad_bytes;           /* at most */
    bool lengths_vary;
    /* Offsets in a MAD */
    size_t lid_bytes;           /* of DrSLID, and of DrDLID after it */
    size_t initial_path, return_path;
    size_t directed_data, routed_data, performance_data;

    LinkIdentity identity;
    unsigned data_unit;         /* in bytes */
    unsigned ticks_per_us;      /* of XmitWait */

    MadStatus (*subnet)(Request *request);
    MadStatus (*performance)(Request *request);
    /* Writes the notice of a changed link, and returns its length. */
    size_t (*notice)(const Switch *sw, uint8_t *data);
};

extern const Agents ib_agents, opa_agents;
MadStatus ib_performance(Request *request);
MadStatus opa_performance(Request *request);

/* ib-sampler.c */
#define NEVER_MOVES UNCORRECTABLE_ERRORS
MadStatus ib_samples_control(Request *r);
MadStatus ib_samples_result(Request *r, size_t width);

/* agent.c */
void agent_receive(Port *ingress, const Transit *transit);
/* Tells the manager of a changed link, again and again until it answers. */
void agent_start_trap(Switch *sw);
/* A Set stores @data in @kept, and either way it is answered from there. */
void agent_exchange(const Request *request, void *kept, void *data,
                    size_t bytes);
MadStatus agent_describe_node(Request *request);
MadStatus agent_unicast_blocks(Request *request, unsigned first,
                               unsigned blocks);

#endif
