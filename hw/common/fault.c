/*
 * The "fault" property, and the moment at which a fault takes effect.
 *
 * A trigger only marks its fault as due. The card applies it when it has
 * finished the register access, or before it goes on to the packet.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "qapi/error.h"
#include "qapi/visitor.h"
#include "qemu/error-report.h"
#include "qobject/qdict.h"
#include "qobject/qlist.h"
#include "system/runstate.h"
#include "hw/common/log.h"
#include "fault-internal.h"
#include "hw/common/trace.h"

void *hfi_fault_device(const HfiFault *fault)
{
    return fault->owner->port->device;
}

static void make_due(HfiFault *fault)
{
    fault->due = true;
    fault->owner->any_due = true;
}

static void delay_ended(void *opaque)
{
    HfiFault *fault = opaque;

    make_due(fault);
    hfi_port_run(fault->owner->port);
}

/* Returns whether the fault is due at once. */
static bool trigger(HfiFault *fault)
{
    fault->event = HFI_ON_NOTHING;
    if (fault->delay_us) {
        fault->timer = timer_new_us(QEMU_CLOCK_VIRTUAL, delay_ended, fault);
        timer_mod(fault->timer,
                  qemu_clock_get_us(QEMU_CLOCK_VIRTUAL) + fault->delay_us);
    } else {
        make_due(fault);
    }
    return fault->due;
}

static bool waits_for(const HfiFault *fault, HfiFaultEvent event,
                      uint64_t value)
{
    return fault->event == event && !((value ^ fault->match) & fault->mask);
}

static void register_accessed(void *opaque, const CsrAccess *access,
                              bool is_write)
{
    HfiFaults *faults = opaque;

    for (unsigned i = 0; i < faults->armed->len; i++) {
        HfiFault *fault = faults->armed->pdata[i];

        if (waits_for(fault, is_write ? HFI_ON_WRITE : HFI_ON_READ,
                      access->value) &&
            csr_name_covers(&fault->reg, access) && !fault->to_pass--) {
            trigger(fault);
        }
    }
}

bool hfi_faults_offer_packet(HfiFaults *faults, HfiFaultEvent event,
                             const PacketHeader *header)
{
    for (unsigned i = 0; i < faults->armed->len; i++) {
        HfiFault *fault = faults->armed->pdata[i];

        if (waits_for(fault, event, header->opcode) && !fault->to_pass) {
            trigger(fault);
        }
    }
    return faults->any_due;
}

void hfi_faults_count_packet(HfiFaults *faults, HfiFaultEvent event,
                             const PacketHeader *header)
{
    for (unsigned i = 0; i < faults->armed->len; i++) {
        HfiFault *fault = faults->armed->pdata[i];

        fault->to_pass -= waits_for(fault, event, header->opcode);
    }
}

/* With nothing to watch for, the fast paths test one flag. */
static void update_watches(HfiFaults *faults)
{
    unsigned events = 0;

    for (unsigned i = 0; i < faults->armed->len; i++) {
        events |= BIT(((HfiFault *)faults->armed->pdata[i])->event);
    }
    csr_watch(faults->csrs, events & (BIT(HFI_ON_READ) | BIT(HFI_ON_WRITE)) ?
              register_accessed : NULL, faults);
    faults->watches_packets = events & (BIT(HFI_ON_SEND) | BIT(HFI_ON_RECEIVE));
    for (unsigned i = 0; i < HFI_IMPAIRMENTS; i++) {
        faults->watches_packets |= faults->rules[i].left != 0;
    }
}

static bool is_possible(const HfiFault *fault, Error **errp)
{
    ERRP_GUARD();

    if (fault->kind->is_possible && !fault->kind->is_possible(fault, errp)) {
        error_prepend(errp, "%s: ", fault->kind->name);
        return false;
    }
    return true;
}

/* Takes over @fault. */
static void apply(HfiFault *fault)
{
    const char *card = hfi_name(fault->owner->port->device);
    Error *err = NULL;

    if (is_possible(fault, &err)) {
        trace_hfi_fault(card, fault->kind->name);
        fault->kind->apply(fault);
    } else {
        warn_reportf_err(err, "%s: ", card);
    }
    hfi_fault_free(fault);
}

static gboolean is_due(const void *fault, const void *unused)
{
    return ((const HfiFault *)fault)->due;
}

void hfi_faults_fire(HfiFaults *faults)
{
    unsigned index;

    faults->any_due = false;
    /* One fault may clear the others. */
    while (g_ptr_array_find_with_equal_func(faults->armed, NULL, is_due,
                                            &index)) {
        apply(g_ptr_array_steal_index(faults->armed, index));
    }
    update_watches(faults);
    hfi_port_kick(faults->port);
}

static bool must_wait(const HfiFault *fault, bool may_apply)
{
    return !may_apply || fault->event || fault->delay_us;
}

static bool can_accept(const HfiFaults *faults, const GPtrArray *parsed,
                       bool may_apply, Error **errp)
{
    unsigned waiting = faults->armed->len;

    for (unsigned i = 0; i < parsed->len; i++) {
        if (must_wait(parsed->pdata[i], may_apply)) {
            waiting++;
        } else if (!is_possible(parsed->pdata[i], errp)) {
            return false;
        }
    }
    if (waiting > HFI_FAULTS_MAX) {
        error_setg(errp, "at most %d faults can wait at once", HFI_FAULTS_MAX);
        return false;
    }
    return true;
}

static bool request(HfiFaults *faults, QObject *value, bool may_apply,
                    Error **errp)
{
    g_autoptr(GPtrArray) parsed = hfi_faults_parse(faults, value, errp);

    if (!parsed || !can_accept(faults, parsed, may_apply, errp)) {
        return false;
    }
    while (parsed->len) {
        HfiFault *fault = g_ptr_array_steal_index(parsed, 0);

        if (!must_wait(fault, may_apply)) {
            apply(fault);
            continue;
        }
        g_ptr_array_add(faults->armed, fault);
        if (!fault->event) {
            trigger(fault);
        }
    }
    update_watches(faults);
    return true;
}

static HfiFaults *faults_of(Object *obj, void *offset)
{
    return (HfiFaults *)((char *)obj + GPOINTER_TO_SIZE(offset));
}

static void set_fault(Object *obj, Visitor *v, const char *name, void *opaque,
                      Error **errp)
{
    HfiFaults *faults = faults_of(obj, opaque);
    QObject *value;

    if (!visit_type_any(v, name, &value, errp)) {
        return;
    }
    if (!DEVICE(obj)->realized) {
        qobject_unref(faults->initial);
        faults->initial = value;
        return;
    }
    /* A stopped card changes nothing; its faults wait until it runs. */
    request(faults, value, runstate_is_running(), errp);
    qobject_unref(value);
    hfi_port_run(faults->port);
}

static void get_help(Object *obj, Visitor *v, const char *name, void *opaque,
                     Error **errp)
{
    g_autofree char *help = hfi_faults_help(faults_of(obj, opaque));

    visit_type_str(v, name, &help, errp);
}

void hfi_faults_class_init(ObjectClass *oc, size_t offset)
{
    object_class_property_add(oc, "fault", "any", NULL, set_fault, NULL,
                              GSIZE_TO_POINTER(offset));
    object_class_property_set_description(oc, "fault",
        "Faults to inject, as 'KIND KEY=VALUE ...; ...'; qom-set takes more");
    object_class_property_add(oc, "fault-help", "string", get_help, NULL, NULL,
                              GSIZE_TO_POINTER(offset));
    object_class_property_set_description(oc, "fault-help",
        "The kinds of fault and their keys (read-only)");
}

QDict *hfi_faults_inspect(const HfiFaults *faults)
{
    QDict *dict = qdict_new();
    QList *armed = qlist_new();

    for (unsigned i = 0; i < faults->armed->len; i++) {
        qlist_append_str(armed,
                         ((HfiFault *)faults->armed->pdata[i])->kind->name);
    }
    qdict_put(dict, "armed", armed);
    qdict_put_bool(dict, "egress-held", faults->egress_held);
    qdict_put_int(dict, "delayed", faults->rules[HFI_DELAY].picked);
    qdict_put_int(dict, "dropped", faults->rules[HFI_DROP].picked);
    qdict_put_int(dict, "corrupted", faults->rules[HFI_CORRUPT].picked);
    qdict_put_int(dict, "marked", faults->rules[HFI_FECN].picked);
    return dict;
}

void hfi_faults_clear(HfiFaults *faults)
{
    g_ptr_array_set_size(faults->armed, 0);
    hfi_packet_faults_clear(faults);
    faults->port->pulled = false;
    faults->dma->reads_to_fail = 0;
    faults->dma->writes_to_fail = 0;
    faults->lost_interrupts = 0;
    memset(faults->queues, 0, sizeof(faults->queues));
    if (faults->class->clear) {
        faults->class->clear(faults->port->device);
    }
}

/* Those from the command line wait for the first reset to be over. */
bool hfi_faults_realize(HfiFaults *faults, Error **errp)
{
    faults->armed = g_ptr_array_new_with_free_func(hfi_fault_free);
    return !faults->initial || request(faults, faults->initial, false, errp);
}

void hfi_faults_finalize(HfiFaults *faults)
{
    g_clear_pointer(&faults->armed, g_ptr_array_unref);
    hfi_packet_faults_clear(faults);
    qobject_unref(g_steal_pointer(&faults->initial));
}
