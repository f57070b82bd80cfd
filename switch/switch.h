/*
 * hfi-switch: one process, with one switch or a whole fabric of them.
 *
 * A port leads to a plug, where a cable from another process ends, or straight
 * to a port of another switch. Only plugs have buffers: a packet stays in the
 * one that it came by until it can cross every switch on its way at once.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef SWITCH_SWITCH_H
#define SWITCH_SWITCH_H

#include <gio/gio.h>
#include "traffic/capture.h"
#include "traffic/impair.h"
#include "fabric/cable.h"

enum {
    MAX_PORTS = 48,
    MAX_SWITCHES = 4096,
    MAX_HOPS = 64,
    UNICAST_LIDS = 0xc000,
    MULTICAST_LIDS = 8192,
    NO_ROUTE = 0xff,
    PACKET_LANES = CABLE_LANE_VL15 + 1,
};

typedef struct Fabric Fabric;
typedef struct Switch Switch;
typedef struct Port Port;
typedef struct Plug Plug;

/* Both fabrics number these alike. */
typedef enum PortState {
    PORT_NO_CHANGE, PORT_DOWN, PORT_INIT, PORT_ARMED, PORT_ACTIVE,
} PortState;

typedef enum PhysicalState {
    PHYSICAL_NO_CHANGE, PHYSICAL_SLEEP, PHYSICAL_POLLING, PHYSICAL_DISABLED,
    PHYSICAL_LINK_UP = 5,
} PhysicalState;

/* In the order of Omni-Path's PortStatus; some never move. */
typedef enum Counter {
    XMIT_DATA, RCV_DATA, XMIT_PACKETS, RCV_PACKETS, XMIT_MULTICAST,
    RCV_MULTICAST, XMIT_WAIT, CONGESTION_DISCARDS, RCV_FECN, RCV_BECN,
    XMIT_TIME_CONGESTED, XMIT_WASTED, XMIT_WAIT_DATA, RCV_BUBBLES, MARKED_FECN,
    RCV_CONSTRAINT_ERRORS, RELAY_ERRORS, XMIT_DISCARDS, XMIT_CONSTRAINT_ERRORS,
    REMOTE_PHYSICAL_ERRORS, INTEGRITY_ERRORS, RCV_ERRORS, OVERRUNS,
    CONFIG_ERRORS, RECOVERIES, LINK_DOWNS, UNCORRECTABLE_ERRORS,
    COUNTERS
} Counter;

struct Port {
    Switch *sw;
    uint8_t number;
    Port *neighbor;         /* at most one of these two */
    Plug *plug;

    PortState state;
    bool disabled;
    bool neighbor_is_armed;
    bool is_being_configured;
    bool follows_neighbor;  /* to Active */

    /* Faults */
    bool pulled;
    bool held;
    bool is_impaired;
    HfiPacketRule rules[HFI_IMPAIRMENTS];

    uint64_t counts[PACKET_LANES][COUNTERS];
};

struct Switch {
    Fabric *fabric;
    char *name;
    char *description;
    uint64_t guid;
    unsigned port_count;
    Port *ports;            /* port 0 is the switch itself */

    /* What the manager has set */
    uint32_t lid;
    uint32_t manager_lid;
    uint32_t top_lid;
    bool marks_fecn;
    GByteArray *unicast;
    GArray *multicast;      /* of uint64_t port masks */
    GHashTable *tables;

    bool port_has_changed;
    unsigned trap_timer;
    uint64_t trap_id;
    uint64_t visit;         /* the last walk that came through */
    struct Sampler *sampler;
};

struct Plug {
    Port *port;
    Cable cable;

    /* plug.c */
    GSocket *listener;      /* or else it dials @address */
    GSocketConnectable *address;
    GSocket *socket;
    unsigned read_watch;
    unsigned write_watch;
    unsigned absence;
    bool has_offered;
    bool has_warned;

    /* scheduler.c */
    bool is_ready;
    bool needs_flush;
    uint16_t waited_lanes;  /* whose first packet has had to wait */
    uint64_t last_served;
    GPtrArray *waiters;     /* plugs with a packet for this one */
    uint16_t blocked_lanes;
    uint16_t dead_lanes;    /* blocked for too long; they discard */
    int64_t blocked_since_us[PACKET_LANES];
    int64_t wait_counted_us[PACKET_LANES];
    unsigned lifetime;
};

typedef struct Agents Agents;

struct Fabric {
    WireFabric kind;
    const Agents *agents;
    GPtrArray *switches;
    GHashTable *by_name;
    GPtrArray *host_ports;  /* where a plug may go, in order */
    GPtrArray *plugs;
    bool marks_fecn;
    bool is_rebooting;
    HfiCapture capture;
    uint64_t walks;
};

/* topology.c */
void fabric_init(Fabric *fabric);
void fabric_add_lone_switch(Fabric *fabric, unsigned ports, uint64_t guid);
bool fabric_read_topology(Fabric *fabric, const char *path, Error **errp);

/* plug.c. An address with a slash is a UNIX socket, and else HOST:PORT. */
bool plug_listen(Port *port, const char *address, Error **errp);
bool plug_dial(Port *port, const char *address, Error **errp);
GSocket *listen_at(GSocketAddress *address, GSocketType type, Error **errp);
void plug_flush(Plug *plug);

/* port.c */
LinkIdentity port_neighbor(const Port *port);
PhysicalState port_physical_state(const Port *port);
/* Returns false if the port cannot go there from where it is. */
bool port_request(Port *port, PortState state, PhysicalState physical);
/* Follows the cable, and starts training if the port may. */
void port_update_link(Port *port);
void port_lose_link(Port *port);
uint64_t port_total(Port *port, Counter counter);

/* relay.c */
typedef struct Transit {
    RingPacket packet;
    PacketHeader header;
    unsigned lane;
    bool has_waited;
} Transit;

/* Returns the plug that the packet must wait for, or NULL once it is gone. */
Plug *relay_received(Port *ingress, const Transit *transit);
/* For the switch's own packets, which are lost rather than wait. */
void relay_by_lid(Switch *sw, const Transit *transit);
void relay_by_port(Port *egress, const Transit *transit);

/* scheduler.c */
/* Something has happened at this plug: packets, credit or news of the link. */
void scheduler_wake(Plug *plug);
/* The plug has something to tell its peer. */
void scheduler_touch(Plug *plug);
/* Returns false if a packet must wait. One for a dead lane need not. */
bool scheduler_may_proceed(Plug *plug, const Transit *transit);
void scheduler_count_waits(Plug *plug);
void scheduler_forget_waits(Plug *plug);

/* tables.c: what the manager writes. The LFT and MFT grow to fit. */
uint8_t *table_unicast_block(Switch *sw, unsigned first_lid, unsigned lids);
uint64_t *table_multicast_block(Switch *sw, unsigned first, unsigned lids);
/* An attribute that is only kept. It starts as zeros; @is_new may be NULL. */
void *table_kept(Port *port, uint16_t attribute, unsigned block, size_t bytes,
                 bool *is_new);

/* control.c */
#define CONTROL_SOCKET "control.sock"
bool control_listen(Fabric *fabric, Error **errp);
bool control_send(const char *request, Error **errp);

#endif
