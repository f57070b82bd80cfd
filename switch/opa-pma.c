/*
 * The Omni-Path switch's performance agent.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "qemu/bswap.h"
#include "qemu/host-utils.h"
#include "agent.h"
#include "opa-mad.h"

enum {
    ATTR_PORT_STATUS = 0x40, ATTR_CLEAR_PORT_STATUS, ATTR_DATA_COUNTERS,
    ATTR_ERROR_COUNTERS, ATTR_ERROR_INFO,
};

enum {
    BEST_QUALITY = 5,
    VL15 = 15,
    CLASS_PORT_INFO_BYTES = 80,
    ERROR_INFO_BYTES = 64,      /* after a port's number */
};

typedef struct QEMU_PACKED Selection {
    uint64_t high_ports[3], ports;
    uint32_t mask;              /* of VLs, or of what to clear */
    uint32_t reserved;
} Selection;

/* Writes an answer, and goes on counting its length if there is no room. */
static void put(Request *r, size_t bytes, uint64_t value)
{
    if (r->length + bytes <= r->room) {
        stn_be_p(r->data + r->length, bytes,
                 MIN(value, MAKE_64BIT_MASK(0, bytes * BITS_PER_BYTE)));
    }
    r->length += bytes;
}

static void put_zeros(Request *r, size_t bytes)
{
    while (bytes--) {
        put(r, 1, 0);
    }
}

static void put_totals(Request *r, Port *port, Counter first, Counter last)
{
    for (Counter each = first; each <= last; each++) {
        put(r, each == UNCORRECTABLE_ERRORS ? 1 : each >= RECOVERIES ? 4 : 8,
            port_total(port, each));
    }
}

/* For each VL in the mask, its data counters, its discards, or both */
static void put_vls(Request *r, const Port *port, uint32_t vls, bool data,
                    bool discards)
{
    static const uint64_t none[COUNTERS];

    for (; vls; vls &= vls - 1) {
        unsigned vl = ctz32(vls);
        const uint64_t *counts = vl == VL15 ? port->counts[CABLE_LANE_VL15] :
            vl < CABLE_DATA_LANES ? port->counts[vl] : none;

        for (Counter each = XMIT_DATA; data && each <= MARKED_FECN; each++) {
            if (each != XMIT_MULTICAST && each != RCV_MULTICAST) {
                put(r, sizeof(uint64_t), counts[each]);
            }
        }
        if (discards) {
            put(r, sizeof(uint64_t), counts[XMIT_DISCARDS]);
        }
    }
}

static unsigned quality(const Port *port)
{
    return port->state == PORT_DOWN ? 0 : BEST_QUALITY;
}

static MadStatus port_status(Request *r)
{
    Port *port = &r->sw->ports[MIN(r->data[0], r->sw->port_count)];
    uint32_t vls = ldl_be_p(r->data + sizeof(uint32_t));

    if (r->data[0] > r->sw->port_count) {
        return MAD_BAD_FIELD;
    }
    r->length = sizeof(uint64_t);
    put_totals(r, port, XMIT_DATA, UNCORRECTABLE_ERRORS);
    put(r, 1, quality(port));
    put_zeros(r, 6);
    put_vls(r, port, vls, true, true);
    return MAD_OK;
}

static void clear_counters(Request *r, Port *port, uint32_t mask)
{
    port_total(port, XMIT_WAIT);
    for (unsigned lane = 0; lane < PACKET_LANES; lane++) {
        for (Counter each = 0; each < COUNTERS; each++) {
            port->counts[lane][each] *= !(mask & BIT(31 - each));
        }
    }
}

static void data_counters(Request *r, Port *port, uint32_t vls)
{
    uint64_t errors = 0;

    put(r, 1, port->number);
    put_zeros(r, 6);
    put(r, 1, quality(port));
    put_totals(r, port, XMIT_DATA, MARKED_FECN);
    for (Counter each = RCV_CONSTRAINT_ERRORS; each < COUNTERS; each++) {
        errors += port_total(port, each);
    }
    put(r, sizeof(errors), errors);
    put_vls(r, port, vls, true, false);
}

static void error_counters(Request *r, Port *port, uint32_t vls)
{
    put(r, 1, port->number);
    put_zeros(r, 7);
    put_totals(r, port, RCV_CONSTRAINT_ERRORS, UNCORRECTABLE_ERRORS);
    put_zeros(r, 7);
    put_vls(r, port, vls, false, true);
}

/* The switch counts errors, and keeps no details of them. */
static void error_info(Request *r, Port *port, uint32_t mask)
{
    put(r, 1, port->number);
    put_zeros(r, 7 + ERROR_INFO_BYTES);
}

static MadStatus each_port(Request *r,
                           void (*handle)(Request *, Port *, uint32_t mask))
{
    Selection selection = *(Selection *)r->data;
    uint64_t ports = be64_to_cpu(selection.ports);

    if (!ports || ports >> r->sw->port_count > 1) {
        return MAD_BAD_FIELD;
    }
    r->length = sizeof(selection);
    for (; ports; ports &= ports - 1) {
        handle(r, &r->sw->ports[ctz64(ports)], be32_to_cpu(selection.mask));
    }
    return MAD_OK;
}

static MadStatus class_port_info(Request *r)
{
    put(r, 1, OPA_VERSION);
    put(r, 1, OPA_VERSION);
    put(r, sizeof(uint16_t), 0);
    put(r, sizeof(uint32_t), SLOW_RESPONSE);
    put_zeros(r, CLASS_PORT_INFO_BYTES - r->length);
    return MAD_OK;
}

static MadStatus dispatch(Request *r)
{
    if (r->attribute != ATTR_ERROR_INFO &&
        r->is_set != (r->attribute == ATTR_CLEAR_PORT_STATUS)) {
        return MAD_BAD_ATTRIBUTE;
    }
    switch (r->attribute) {
    case ATTR_CLASS_PORT_INFO:
        return class_port_info(r);
    case ATTR_PORT_STATUS:
        return port_status(r);
    case ATTR_CLEAR_PORT_STATUS:
        return each_port(r, clear_counters);
    case ATTR_DATA_COUNTERS:
        return each_port(r, data_counters);
    case ATTR_ERROR_COUNTERS:
        return each_port(r, error_counters);
    case ATTR_ERROR_INFO:
        return each_port(r, error_info);
    default:
        return MAD_BAD_ATTRIBUTE;
    }
}

MadStatus opa_performance(Request *r)
{
    return dispatch(r) ?: r->length > r->room ? MAD_BAD_FIELD : MAD_OK;
}
