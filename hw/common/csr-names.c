/*
 * Registers and their fields by name, for people.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "qapi/error.h"
#include "qemu/bitops.h"
#include "qemu/cutils.h"
#include "qobject/qdict.h"
#include "qobject/qnum.h"
#include "csr-internal.h"

static bool is_of_kind(const CsrInfo *info, CsrKind kind)
{
    return kind == CSR_ANY || (kind == CSR_COUNTER && info->is_counter) ||
           (kind == CSR_ERROR && info->raise);
}

static bool parse_index(const char *text, const CsrRow *row, CsrName *name,
                        Error **errp)
{
    const char *end;
    uint64_t index;

    name->index = CSR_EVERY_INDEX;
    if (!*text) {
        return true;
    }
    if (parse_uint(text + 1, &end, 10, &index) || strcmp(end, "]") ||
        index >= row->count) {
        error_setg(errp, "the index of %s is not one of [0]..[%u]",
                   row->info->name, row->count - 1);
        return false;
    }
    name->index = index;
    return true;
}

bool csr_find(const CsrFile *file, const char *text, CsrKind kind,
              CsrName *name, Error **errp)
{
    static const char *const nouns[] = {
        [CSR_ANY] = "register", [CSR_COUNTER] = "counter",
        [CSR_ERROR] = "error register",
    };
    g_autofree char *wanted = g_strndup(text, strcspn(text, "["));
    g_autoptr(GString) names = g_string_new(NULL);

    for (unsigned i = 1; i < file->map->rows->len; i++) {
        const CsrRow *row = csr_row(file, i);

        if (!is_of_kind(row->info, kind)) {
            continue;
        }
        if (!g_ascii_strcasecmp(row->info->name, wanted)) {
            *name = (CsrName) { row->info, i };
            return parse_index(text + strlen(wanted), row, name, errp);
        }
        g_string_append_printf(names, " %s", row->info->name);
    }
    error_setg(errp, "there is no %s '%s'; there are:%s", nouns[kind], wanted,
               names->str);
    return false;
}

CsrAccess csr_name_access(CsrFile *file, const CsrName *name)
{
    unsigned index = name->index == CSR_EVERY_INDEX ? 0 : name->index;

    return (CsrAccess) {
        file->device, name->info, index,
        csr_storage(file, csr_row(file, name->row), index),
    };
}

const CsrField *csr_next_field(const CsrFile *file, const CsrInfo *info,
                               const CsrField *previous)
{
    const CsrField *field = previous ? previous + 1 : file->map->fields;

    while (field->name && field->addr != info->addr) {
        field++;
    }
    return field->name ? field : NULL;
}

char *csr_describe(const CsrFile *file, const CsrInfo *info, uint64_t value)
{
    GString *text = g_string_new(NULL);

    for (const CsrField *field = NULL;
         (field = csr_next_field(file, info, field));) {
        uint64_t bits = extract64(value, field->shift, field->length);

        if (bits) {
            g_string_append_printf(text, " %s", field->name);
        }
        if (bits && field->length > 1) {
            g_string_append_printf(text, "=0x%" PRIx64, bits);
        }
    }
    return g_strchug(g_string_free(text, false));
}

static QObject *inspect_value(const CsrFile *file, const CsrInfo *info,
                              uint64_t value)
{
    g_autofree char *fields = NULL;
    QDict *error;

    if (info->is_counter) {
        return QOBJECT(qnum_from_uint(value));
    }
    error = qdict_new();
    fields = csr_describe(file, info, value);
    qdict_put(error, "value", qnum_from_uint(value));
    qdict_put_str(error, "fields", fields);
    return QOBJECT(error);
}

QDict *csr_inspect(CsrFile *file, CsrKind kind)
{
    QDict *dict = qdict_new();

    for (unsigned i = 1; i < file->map->rows->len; i++) {
        const CsrRow *row = csr_row(file, i);

        for (unsigned index = 0;
             is_of_kind(row->info, kind) && index < row->count; index++) {
            uint64_t value = *csr_storage(file, row, index);
            g_autofree char *key = row->count == 1 ? g_strdup(row->info->name) :
                g_strdup_printf("%s[%u]", row->info->name, index);

            if (value) {
                qdict_put_obj(dict, key, inspect_value(file, row->info, value));
            }
        }
    }
    return dict;
}
