/*
 * The InfiniBand switch's performance agent.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include <infiniband/mad.h>
#include "agent.h"

enum {
    ATTR_SAMPLES_RESULT_EXTENDED = 0x1e,
    ALL_PORTS = 0xff,
    HAS_ALL_PORT_SELECT = 1 << 8, HAS_EXTENDED_WIDTH = 1 << 9,
    HAS_XMIT_WAIT = 1 << 12,
};

/* A field of PortCounters or PortCountersExtended, in select bit order */
typedef struct Field {
    enum MAD_FIELDS field;
    unsigned width;
    Counter counter;
    Counter less;       /* unless 0, what is taken off it */
} Field;

static const Field basic[] = {
    { IB_PC_ERR_SYM_F, 16, NEVER_MOVES },
    { IB_PC_LINK_RECOVERS_F, 8, RECOVERIES },
    { IB_PC_LINK_DOWNED_F, 8, LINK_DOWNS },
    { IB_PC_ERR_RCV_F, 16, RCV_ERRORS },
    { IB_PC_ERR_PHYSRCV_F, 16, REMOTE_PHYSICAL_ERRORS },
    { IB_PC_ERR_SWITCH_REL_F, 16, RELAY_ERRORS },
    { IB_PC_XMT_DISCARDS_F, 16, XMIT_DISCARDS },
    { IB_PC_ERR_XMTCONSTR_F, 8, XMIT_CONSTRAINT_ERRORS },
    { IB_PC_ERR_RCVCONSTR_F, 8, RCV_CONSTRAINT_ERRORS },
    { IB_PC_ERR_LOCALINTEG_F, 4, INTEGRITY_ERRORS },
    { IB_PC_ERR_EXCESS_OVR_F, 4, OVERRUNS },
    { IB_PC_VL15_DROPPED_F, 16, NEVER_MOVES },
    { IB_PC_XMT_BYTES_F, 32, XMIT_DATA },
    { IB_PC_RCV_BYTES_F, 32, RCV_DATA },
    { IB_PC_XMT_PKTS_F, 32, XMIT_PACKETS },
    { IB_PC_RCV_PKTS_F, 32, RCV_PACKETS },
    /* The first bit of CounterSelect2 */
    { IB_PC_XMT_WAIT_F, 32, XMIT_WAIT },
    {}
};

static const Field extended[] = {
    { IB_PC_EXT_XMT_BYTES_F, 64, XMIT_DATA },
    { IB_PC_EXT_RCV_BYTES_F, 64, RCV_DATA },
    { IB_PC_EXT_XMT_PKTS_F, 64, XMIT_PACKETS },
    { IB_PC_EXT_RCV_PKTS_F, 64, RCV_PACKETS },
    { IB_PC_EXT_XMT_UPKTS_F, 64, XMIT_PACKETS, XMIT_MULTICAST },
    { IB_PC_EXT_RCV_UPKTS_F, 64, RCV_PACKETS, RCV_MULTICAST },
    { IB_PC_EXT_XMT_MPKTS_F, 64, XMIT_MULTICAST },
    { IB_PC_EXT_RCV_MPKTS_F, 64, RCV_MULTICAST },
    {}
};

/* The ports' own counts run free, for samples; clearing moves a baseline. */
static uint64_t read_field(Request *r, Port *port, const Field *fields,
                           unsigned index, bool clears)
{
    uint64_t *baselines = table_kept(port, r->attribute | BIT(15), 0,
                                     ARRAY_SIZE(basic) * sizeof(uint64_t),
                                     NULL);
    uint64_t count = port_total(port, fields[index].counter) -
        (fields[index].less ? port_total(port, fields[index].less) : 0);

    baselines[index] = clears ? count : baselines[index];
    return count - baselines[index];
}

static MadStatus counters(Request *r, const Field *fields)
{
    unsigned selected = mad_get_field(r->data, 0, IB_PC_PORT_SELECT_F);
    unsigned first = selected == ALL_PORTS ? 1 : selected;
    unsigned last = selected == ALL_PORTS ? r->sw->port_count : selected;
    uint32_t clears = !r->is_set ? 0 :
        mad_get_field(r->data, 0, IB_PC_COUNTER_SELECT_F) |
        mad_get_field(r->data, 0, IB_PC_COUNTER_SELECT2_F) << 16;

    if (last > r->sw->port_count) {
        return MAD_BAD_FIELD;
    }
    memset(r->data, 0, r->room);
    mad_set_field(r->data, 0, IB_PC_PORT_SELECT_F, selected);
    for (unsigned i = 0; fields[i].width; i++) {
        uint64_t sum = 0;

        for (unsigned port = first; port <= last; port++) {
            sum += read_field(r, &r->sw->ports[port], fields, i,
                              clears & BIT(i));
        }
        if (fields[i].width == 64) {
            mad_set_field64(r->data, 0, fields[i].field, sum);
        } else {
            mad_set_field(r->data, 0, fields[i].field,
                          MIN(sum, MAKE_64BIT_MASK(0, fields[i].width)));
        }
    }
    return MAD_OK;
}

static MadStatus class_port_info(Request *r)
{
    memset(r->data, 0, r->room);
    mad_set_field(r->data, 0, IB_CPI_BASEVER_F, 1);
    mad_set_field(r->data, 0, IB_CPI_CLASSVER_F, 1);
    mad_set_field(r->data, 0, IB_CPI_CAPMASK_F,
                  HAS_ALL_PORT_SELECT | HAS_EXTENDED_WIDTH | HAS_XMIT_WAIT);
    mad_set_field(r->data, 0, IB_CPI_RESP_TIME_VALUE_F, SLOW_RESPONSE);
    return MAD_OK;
}

MadStatus ib_performance(Request *r)
{
    switch (r->attribute) {
    case ATTR_CLASS_PORT_INFO:
        return class_port_info(r);
    case IB_GSI_PORT_COUNTERS:
        return counters(r, basic);
    case IB_GSI_PORT_COUNTERS_EXT:
        return counters(r, extended);
    case IB_GSI_PORT_SAMPLES_CONTROL:
        return ib_samples_control(r);
    case IB_GSI_PORT_SAMPLES_RESULT:
        return ib_samples_result(r, sizeof(uint32_t));
    case ATTR_SAMPLES_RESULT_EXTENDED:
        return ib_samples_result(r, sizeof(uint64_t));
    default:
        return MAD_BAD_ATTRIBUTE;
    }
}
