/*
 * The InfiniBand switch's performance agent.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include <infiniband/mad.h>
#include "qemu/bswap.h"
#include "agent.h"

enum {
    ATTR_SAMPLES_RESULT_EXTENDED = 0x1e,
    ALL_PORTS = 0xff,
    HAS_ALL_PORT_SELECT = 1 << 8, HAS_EXTENDED_WIDTH = 1 << 9,
    HAS_XMIT_WAIT = 1 << 12,
    SLOW_RESPONSE = 18,
};

/* A field of PortCounters or PortCountersExtended, in select bit order */
typedef struct Field {
    enum MAD_FIELDS field;
    unsigned width;
    Counter counter;
    Counter less;       /* unless 0, what is taken off it */
} Field;

#define NEVER_MOVES UNCORRECTABLE_ERRORS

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

enum { SAMPLE_DONE, SAMPLE_WAITING, SAMPLE_RUNNING };
enum {
    SAMPLE_COUNTERS = 15,
    MICROSECOND_TICK = 249,     /* one less than its symbol times */
    WIDTH_32 = 4,
    /* Each counter takes the five mandatory selectors, and no others. */
    MANDATORY = 1, MANDATORY_9 = 0111111111, MANDATORY_5 = 011111,
    EXTENDED_WIDTH_64 = 2 << 6,
};

typedef struct Sampler {
    Switch *sw;
    uint8_t control[IB_PC_DATA_SZ];     /* as the last Set gave it */
    unsigned status;
    uint64_t counts[SAMPLE_COUNTERS];
} Sampler;

static unsigned control_field(Sampler *s, enum MAD_FIELDS field)
{
    return mad_get_field(s->control, 0, field);
}

static uint64_t sampled(Sampler *s, unsigned index)
{
    static const Counter selectable[] = {
        NEVER_MOVES, XMIT_DATA, RCV_DATA, XMIT_PACKETS, RCV_PACKETS, XMIT_WAIT,
    };
    unsigned selector = control_field(s, IB_PSC_COUNTER_SEL0_F + index);

    return port_total(&s->sw->ports[control_field(s, IB_PSC_PORT_SELECT_F)],
                      selectable[selector < ARRAY_SIZE(selectable) ?
                                 selector : 0]);
}

static void after(Sampler *s, enum MAD_FIELDS ticks, GSourceFunc then)
{
    g_timeout_add(DIV_ROUND_UP((uint64_t)control_field(s, ticks),
                               G_TIME_SPAN_MILLISECOND), then, s);
}

/* The first call takes a baseline, and the second the difference. */
static gboolean take_reading(void *opaque)
{
    Sampler *s = opaque;

    for (unsigned i = 0; i < SAMPLE_COUNTERS; i++) {
        s->counts[i] = sampled(s, i) - s->counts[i];
    }
    s->status = s->status == SAMPLE_WAITING ? SAMPLE_RUNNING : SAMPLE_DONE;
    if (s->status == SAMPLE_RUNNING) {
        after(s, IB_PSC_SAMPLE_INTVL_F, take_reading);
    }
    return G_SOURCE_REMOVE;
}

static Sampler *sampler_of(Switch *sw)
{
    if (!sw->sampler) {
        sw->sampler = g_new0(Sampler, 1);
        sw->sampler->sw = sw;
    }
    return sw->sampler;
}

static MadStatus samples_control(Request *r)
{
    Sampler *s = sampler_of(r->sw);

    if (r->modifier ||
        mad_get_field(r->data, 0, IB_PSC_PORT_SELECT_F) > r->sw->port_count) {
        return MAD_BAD_FIELD;
    }
    /* A Set during a sample is ignored, and the tag shows whose that is. */
    if (r->is_set && s->status == SAMPLE_DONE) {
        *s = (Sampler) { r->sw, .status = SAMPLE_WAITING };
        memcpy(s->control, r->data, sizeof(s->control));
        after(s, IB_PSC_SAMPLE_START_F, take_reading);
    }
    memcpy(r->data, s->control, sizeof(s->control));
    mad_set_field(r->data, 0, IB_PSC_TICK_F, MICROSECOND_TICK);
    mad_set_field(r->data, 0, IB_PSC_COUNTER_WIDTH_F, WIDTH_32);
    mad_set_field(r->data, 0, IB_PSC_COUNTER_MASK0_F, MANDATORY);
    mad_set_field(r->data, 0, IB_PSC_COUNTER_MASKS1TO9_F, MANDATORY_9);
    mad_set_field(r->data, 0, IB_PSC_COUNTER_MASKS10TO14_F, MANDATORY_5);
    mad_set_field(r->data, 0, IB_PSC_SAMPLE_STATUS_F, s->status);
    return MAD_OK;
}

/* A tag and a status, and from @width bytes on, the counts. */
static MadStatus samples_result(Request *r, size_t width)
{
    Sampler *s = sampler_of(r->sw);

    if (r->is_set) {
        return MAD_BAD_ATTRIBUTE;
    }
    memset(r->data, 0, r->room);
    stw_be_p(r->data, control_field(s, IB_PSC_TAG_F));
    stw_be_p(r->data + sizeof(uint16_t), s->status);
    if (width == sizeof(uint64_t)) {
        r->data[sizeof(uint32_t)] = EXTENDED_WIDTH_64;
    }
    for (unsigned i = 0; s->status == SAMPLE_DONE && i < SAMPLE_COUNTERS; i++) {
        stn_be_p(r->data + (i + 1) * width, width,
                 MIN(s->counts[i], MAKE_64BIT_MASK(0, width * BITS_PER_BYTE)));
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
        return samples_control(r);
    case IB_GSI_PORT_SAMPLES_RESULT:
        return samples_result(r, sizeof(uint32_t));
    case ATTR_SAMPLES_RESULT_EXTENDED:
        return samples_result(r, sizeof(uint64_t));
    default:
        return MAD_BAD_ATTRIBUTE;
    }
}
