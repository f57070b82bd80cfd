/*
 * From what the user asked for to faults, or to an error that gives the
 * choices; and the help text, from the same tables.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "qapi/error.h"
#include "qemu/cutils.h"
#include "qobject/qbool.h"
#include "qobject/qdict.h"
#include "qobject/qnum.h"
#include "qobject/qstring.h"
#include "fault-internal.h"

#define MAX_TEXT_BYTES 16384
#define SPACES " \t\r\n"

const char *const hfi_fault_off_on[] = { "off", "on", NULL };

enum { AFTER, ON, NTH, MATCH, MASK };

static const HfiFaultKey timing_keys[HFI_FAULT_KEYS] = {
    [AFTER] = HFI_NUMBER_KEY("after", HFI_FAULT_MAX_US, NULL),
    [ON] = { "on", HFI_KEY_TEXT },
    [NTH] = HFI_NUMBER_KEY("nth", UINT64_MAX, NULL),
    [MATCH] = HFI_NUMBER_KEY("match", UINT64_MAX, NULL),
    [MASK] = HFI_NUMBER_KEY("mask", UINT64_MAX, NULL),
};

static int key_index(const HfiFaultKey *keys, const char *name)
{
    for (int i = 0; i < HFI_FAULT_KEYS && keys[i].name; i++) {
        if (!g_ascii_strcasecmp(keys[i].name, name)) {
            return i;
        }
    }
    return -1;
}

static const HfiFaultValue *value_of(const HfiFault *fault, const char *key)
{
    int index = key_index(fault->kind->keys, key);

    assert(index >= 0);
    return &fault->values[index];
}

const char *hfi_fault_text(const HfiFault *fault, const char *key)
{
    return value_of(fault, key)->text;
}

uint64_t hfi_fault_number(const HfiFault *fault, const char *key)
{
    return value_of(fault, key)->number;
}

static void clear_values(HfiFaultValue *values)
{
    for (int i = 0; i < HFI_FAULT_KEYS; i++) {
        g_free(values[i].text);
    }
}

void hfi_fault_free(void *opaque)
{
    HfiFault *fault = opaque;

    clear_values(fault->values);
    timer_free(fault->timer);
    g_free(fault);
}

static GPtrArray *all_kinds(const HfiFaults *faults)
{
    const HfiFaultKind *tables[] = {
        hfi_packet_faults, faults->class->kinds, hfi_card_faults,
    };
    GPtrArray *kinds = g_ptr_array_new();

    for (size_t i = 0; i < ARRAY_SIZE(tables); i++) {
        for (const HfiFaultKind *kind = tables[i]; kind->name; kind++) {
            g_ptr_array_add(kinds, (void *)kind);
        }
    }
    return kinds;
}

static const HfiFaultKind *find_kind(const HfiFaults *faults, const char *name,
                                     Error **errp)
{
    g_autoptr(GPtrArray) kinds = all_kinds(faults);
    g_autoptr(GString) names = g_string_new(NULL);

    for (unsigned i = 0; i < kinds->len; i++) {
        const HfiFaultKind *kind = kinds->pdata[i];

        if (!g_ascii_strcasecmp(kind->name, name)) {
            return kind;
        }
        g_string_append_printf(names, " %s", kind->name);
    }
    error_setg(errp, "%s has no fault '%s'; it has:%s",
               object_get_typename(OBJECT(faults->port->device)), name,
               names->str);
    return NULL;
}

static char *describe_values(const HfiFaultKey *key)
{
    switch (key->type) {
    case HFI_KEY_NUMBER:
        return key->max == UINT64_MAX ? g_strdup("NUMBER") :
               g_strdup_printf("0..%" PRIu64, key->max);
    case HFI_KEY_RATE:
        return g_strdup("0.0..1.0");
    case HFI_KEY_CHOICE:
        return g_strjoinv("|", (char **)key->choices);
    default:
        return g_strdup("NAME");
    }
}

static bool parse_value(const HfiFaultKey *key, HfiFaultValue *value)
{
    switch (key->type) {
    case HFI_KEY_NUMBER:
        return hfi_parse_number(value->text, key->max, &value->number);
    case HFI_KEY_RATE:
        return hfi_parse_rate(value->text, &value->number);
    case HFI_KEY_CHOICE:
        while (key->choices[value->number] &&
               g_ascii_strcasecmp(key->choices[value->number], value->text)) {
            value->number++;
        }
        return key->choices[value->number];
    default:
        return true;
    }
}

static bool parse_values(const HfiFaultKey *keys, HfiFaultValue *values,
                         Error **errp)
{
    for (int i = 0; i < HFI_FAULT_KEYS && keys[i].name; i++) {
        g_autofree char *valid = describe_values(&keys[i]);

        values[i].text = values[i].text ?: g_strdup(keys[i].preset);
        if (!values[i].text && keys[i].required) {
            error_setg(errp, "%s= is missing", keys[i].name);
            return false;
        }
        if (values[i].text && !parse_value(&keys[i], &values[i])) {
            error_setg(errp, "%s=%s is not one of %s", keys[i].name,
                       values[i].text, valid);
            return false;
        }
    }
    return true;
}

static void append_key_names(GString *text, const HfiFaultKey *keys)
{
    for (int i = 0; i < HFI_FAULT_KEYS && keys[i].name; i++) {
        g_string_append_printf(text, " %s", keys[i].name);
    }
}

static bool assign(HfiFault *fault, HfiFaultValue *timing, const char *setting,
                   Error **errp)
{
    g_auto(GStrv) pair = g_strsplit(setting, "=", 2);
    int own = key_index(fault->kind->keys, pair[0]);
    int common = key_index(timing_keys, pair[0]);
    HfiFaultValue *value;

    if (!pair[1]) {
        error_setg(errp, "'%s' is not KEY=VALUE", setting);
        return false;
    }
    if (own < 0 && common < 0) {
        g_autoptr(GString) names = g_string_new(NULL);

        append_key_names(names, fault->kind->keys);
        append_key_names(names, timing_keys);
        error_setg(errp, "there is no key '%s'; there are:%s", pair[0],
                   names->str);
        return false;
    }
    value = own >= 0 ? &fault->values[own] : &timing[common];
    if (value->text) {
        error_setg(errp, "%s= is given twice", pair[0]);
        return false;
    }
    value->text = g_strdup(pair[1]);
    return true;
}

static bool parse_event(HfiFault *fault, const char *text, Error **errp)
{
    const char *reg;

    if (!g_ascii_strcasecmp(text, "send")) {
        fault->event = HFI_ON_SEND;
    } else if (!g_ascii_strcasecmp(text, "receive")) {
        fault->event = HFI_ON_RECEIVE;
    } else if (stristart(text, "read:", &reg)) {
        fault->event = HFI_ON_READ;
        return csr_find(fault->owner->csrs, reg, CSR_ANY, &fault->reg, errp);
    } else if (stristart(text, "write:", &reg)) {
        fault->event = HFI_ON_WRITE;
        return csr_find(fault->owner->csrs, reg, CSR_ANY, &fault->reg, errp);
    } else {
        error_setg(errp, "on=%s is not one of "
                   "send|receive|read:REGISTER|write:REGISTER", text);
        return false;
    }
    if (fault->match > UINT8_MAX) {
        error_setg(errp, "match= for a packet is an opcode, 0..255");
        return false;
    }
    return true;
}

static bool parse_timing(HfiFault *fault, HfiFaultValue *timing, Error **errp)
{
    if (!parse_values(timing_keys, timing, errp)) {
        return false;
    }
    if (!timing[ON].text &&
        (timing[NTH].text || timing[MATCH].text || timing[MASK].text)) {
        error_setg(errp, "nth=, match= and mask= need on=");
        return false;
    }
    if (timing[NTH].text && !timing[NTH].number) {
        error_setg(errp, "nth= counts from 1");
        return false;
    }
    fault->delay_us = timing[AFTER].number;
    fault->to_pass = MAX(timing[NTH].number, 1) - 1;
    fault->match = timing[MATCH].number;
    fault->mask = timing[MASK].text ? timing[MASK].number :
                  timing[MATCH].text ? UINT64_MAX : 0;
    return !timing[ON].text || parse_event(fault, timing[ON].text, errp);
}

/* @words are the kind and its settings. */
static bool parse_fault(HfiFaults *faults, GPtrArray *words, GPtrArray *parsed,
                        Error **errp)
{
    ERRP_GUARD();
    const HfiFaultKind *kind = find_kind(faults, words->pdata[0], errp);
    HfiFaultValue timing[HFI_FAULT_KEYS] = {};
    HfiFault *fault;
    bool ok = true;

    if (!kind) {
        return false;
    }
    fault = g_new(HfiFault, 1);
    *fault = (HfiFault) { faults, kind };
    g_ptr_array_add(parsed, fault);
    for (unsigned i = 1; ok && i < words->len; i++) {
        ok = assign(fault, timing, words->pdata[i], errp);
    }
    ok = ok && parse_values(kind->keys, fault->values, errp) &&
         parse_timing(fault, timing, errp) &&
         (!kind->check || kind->check(fault, errp));
    clear_values(timing);
    if (!ok) {
        error_prepend(errp, "%s: ", kind->name);
    }
    return ok;
}

static bool parse_text(HfiFaults *faults, const char *text, GPtrArray *parsed,
                       Error **errp)
{
    g_auto(GStrv) requests = NULL;

    if (strlen(text) > MAX_TEXT_BYTES) {
        error_setg(errp, "faults are limited to %d bytes", MAX_TEXT_BYTES);
        return false;
    }
    requests = g_strsplit(text, ";", -1);
    for (char **request = requests; *request; request++) {
        g_autoptr(GPtrArray) words = g_ptr_array_new();
        char *rest;

        for (char *word = strtok_r(*request, SPACES, &rest); word;
             word = strtok_r(NULL, SPACES, &rest)) {
            g_ptr_array_add(words, word);
        }
        if (words->len && !parse_fault(faults, words, parsed, errp)) {
            return false;
        }
    }
    return true;
}

static char *scalar_text(QObject *value)
{
    switch (qobject_type(value)) {
    case QTYPE_QSTRING:
        return g_strdup(qstring_get_str(qobject_to(QString, value)));
    case QTYPE_QNUM:
        return qnum_to_string(qobject_to(QNum, value));
    case QTYPE_QBOOL:
        return g_strdup(hfi_fault_off_on[qbool_get_bool(qobject_to(QBool,
                                                                   value))]);
    default:
        return NULL;
    }
}

static bool parse_dict(HfiFaults *faults, const QDict *dict, GPtrArray *parsed,
                       Error **errp)
{
    g_autoptr(GPtrArray) words = g_ptr_array_new_with_free_func(g_free);
    const char *kind = dict ? qdict_get_try_str(dict, "kind") : NULL;

    if (!kind) {
        error_setg(errp, "a fault is a text, or an object with a \"kind\"");
        return false;
    }
    g_ptr_array_add(words, g_strdup(kind));
    for (const QDictEntry *entry = qdict_first(dict); entry;
         entry = qdict_next(dict, entry)) {
        g_autofree char *text = scalar_text(entry->value);

        if (!text) {
            error_setg(errp, "'%s' must be a string, a number or a boolean",
                       entry->key);
            return false;
        }
        if (strcmp(entry->key, "kind")) {
            g_ptr_array_add(words, g_strconcat(entry->key, "=", text, NULL));
        }
    }
    return parse_fault(faults, words, parsed, errp);
}

GPtrArray *hfi_faults_parse(HfiFaults *faults, QObject *request, Error **errp)
{
    g_autoptr(GPtrArray) parsed =
        g_ptr_array_new_with_free_func(hfi_fault_free);
    QString *text = qobject_to(QString, request);

    if (text ? !parse_text(faults, qstring_get_str(text), parsed, errp) :
        !parse_dict(faults, qobject_to(QDict, request), parsed, errp)) {
        return NULL;
    }
    return g_steal_pointer(&parsed);
}

char *hfi_faults_help(const HfiFaults *faults)
{
    g_autoptr(GPtrArray) kinds = all_kinds(faults);
    GString *help = g_string_new(NULL);

    for (unsigned i = 0; i < kinds->len; i++) {
        const HfiFaultKind *kind = kinds->pdata[i];

        g_string_append_printf(help, "%-19s %s\n", kind->name, kind->help);
        for (const HfiFaultKey *key = kind->keys;
             key < kind->keys + HFI_FAULT_KEYS && key->name; key++) {
            g_autofree char *valid = describe_values(key);

            g_string_append_printf(help, "%21s %s=%s", "", key->name, valid);
            if (key->preset) {
                g_string_append_printf(help, " (default: %s)", key->preset);
            } else if (key->required) {
                g_string_append(help, " (required)");
            }
            g_string_append_c(help, '\n');
        }
    }
    g_string_append(help,
        "\nAny fault can wait for its moment:\n"
        "  on=send|receive|read:REGISTER|write:REGISTER\n"
        "  match=VALUE mask=BITS  only packets with that opcode, or accesses "
        "with that value\n"
        "  nth=N                  the Nth of them, and not the first\n"
        "  after=MICROSECONDS     that much later, in the guest's time\n");
    return g_string_free(help, false);
}
