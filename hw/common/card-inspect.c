/*
 * The read-only properties that show what a card is doing.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "qapi/error.h"
#include "qapi/visitor.h"
#include "qobject/qdict.h"
#include "qobject/qlist.h"
#include "hw/common/card.h"

QDict *hfi_inspect_row(QList *list, const char *key, unsigned index)
{
    QDict *row = qdict_new();

    qdict_put_int(row, key, index);
    qlist_append(list, row);
    return row;
}

void hfi_inspect_guid(QDict *dict, const char *key, uint64_t guid)
{
    g_autofree char *text = g_strdup_printf("0x%016" PRIx64, guid);

    qdict_put_str(dict, key, text);
}

static void get_inspect(Object *obj, Visitor *v, const char *name, void *opaque,
                        Error **errp)
{
    HfiCard *card = HFI_CARD(obj);
    g_autoptr(QDict) sections = qdict_new();
    QObject *value = QOBJECT(sections);
    QDict *link;

    if (!DEVICE(obj)->realized) {
        error_setg(errp, "the card is not realized");
        return;
    }
    if (card->is_half_loaded) {
        error_setg(errp, "the card's saved state was refused; it is reset "
                   "when the VM runs");
        return;
    }
    link = qdict_new();
    qdict_put_str(link, "cable", card->port.looped ? "loopback" :
                  hfi_port_cable_mode(&card->port));
    hfi_inspect_guid(link, "guid", card->guid);
    qdict_put(sections, "link", link);
    qdict_put(sections, "errors", csr_inspect(&card->csrs, CSR_ERROR));
    qdict_put(sections, "counters", csr_inspect(&card->csrs, CSR_COUNTER));
    qdict_put(sections, "faults", hfi_faults_inspect(&card->faults));
    HFI_CARD_GET_CLASS(obj)->inspect(card, sections, link);
    visit_type_any(v, name, &value, errp);
}

static void get_statistics(Object *obj, Visitor *v, const char *name,
                           void *opaque, Error **errp)
{
    const char *const *names = HFI_CARD_GET_CLASS(obj)->statistic_names;
    uint64_t *value = HFI_CARD(obj)->statistics;

    if (visit_start_struct(v, name, NULL, 0, errp)) {
        while (*names && visit_type_uint64(v, *names, value++, errp)) {
            names++;
        }
        visit_end_struct(v, NULL);
    }
}

static char *get_cable_mode(Object *obj, Error **errp)
{
    return g_strdup(hfi_port_cable_mode(&HFI_CARD(obj)->port));
}

void hfi_inspect_class_init(ObjectClass *oc)
{
    object_class_property_add_str(oc, "cable-mode", get_cable_mode, NULL);
    object_class_property_set_description(oc, "cable-mode",
        "How the cable carries packets now (read-only)");
    object_class_property_add(oc, "statistics", "struct", get_statistics, NULL,
                              NULL, NULL);
    object_class_property_set_description(oc, "statistics",
        "How often each of the chip's paths has been used (read-only)");
    object_class_property_add(oc, "inspect", "struct", get_inspect, NULL, NULL,
                              NULL);
    object_class_property_set_description(oc, "inspect",
        "The card's state, decoded (read-only)");
}
