/*
 * The InfiniBand switch's sampler, which counts over an interval.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include <infiniband/mad.h>
#include "qemu/bswap.h"
#include "agent.h"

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

MadStatus ib_samples_control(Request *r)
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
MadStatus ib_samples_result(Request *r, size_t width)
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
