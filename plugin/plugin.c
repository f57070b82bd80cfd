/*
 * What the devices need when they are preloaded into a stock QEMU.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include <dlfcn.h>
#include "qapi/error.h"
#include "qapi/qapi-commands-control.h"

/* QEMU has no stable ABI: any other version may lay structures out anew. */
static void require_matching_qemu(void)
{
    g_autoptr(VersionInfo) info = qmp_query_version(&error_abort);
    g_autofree char *version =
        g_strdup_printf("%" PRId64 ".%" PRId64 ".%" PRId64, info->qemu->major,
                        info->qemu->minor, info->qemu->micro);

    if (strcmp(version, QEMU_VERSION)) {
        fprintf(stderr, "qemu-hfi: built for QEMU " QEMU_VERSION ", but this "
                "is QEMU %s; run make to rebuild\n", version);
        exit(EXIT_FAILURE);
    }
}

static void remove_from_list(const char *variable, const char *entry)
{
    g_auto(GStrv) entries = g_strsplit(g_getenv(variable) ?: "", ":", -1);
    g_autoptr(GString) kept = g_string_new(NULL);

    for (char **each = entries; *each; each++) {
        if (strcmp(*each, entry)) {
            g_string_append_printf(kept, "%s%s", kept->len ? ":" : "", *each);
        }
    }
    if (kept->len) {
        /* In place: ASan gives its helpers the environment's first copy. */
        g_strlcpy(getenv(variable), kept->str, kept->len + 1);
    } else {
        g_unsetenv(variable);
    }
}

/* Any other program would die on the symbols that only QEMU defines. */
static void hide_from_children(void)
{
    g_autofree char *folder = NULL;
    g_autofree char *name = NULL;
    Dl_info self;

    dladdr(hide_from_children, &self);
    folder = g_path_get_dirname(self.dli_fname);
    name = g_path_get_basename(self.dli_fname);
    remove_from_list("LD_LIBRARY_PATH", folder);
    remove_from_list("LD_PRELOAD", name);
    remove_from_list("LD_PRELOAD", self.dli_fname);
}

static void __attribute__((constructor)) plugin_load(void)
{
    require_matching_qemu();
    hide_from_children();
}
