/*
 * What another process has taken from the host.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "common/process.h"

unsigned process_descriptors(pid_t pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/fd", pid);
    g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
    unsigned count = 0;

    while (g_dir_read_name(folder)) {
        count++;
    }
    return count;
}

size_t process_memory(pid_t pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/statm", pid);
    g_autofree char *pages = NULL;

    g_assert_true(g_file_get_contents(path, &pages, NULL, NULL));
    return g_ascii_strtoull(strchr(pages, ' '), NULL, 10) *
           qemu_real_host_page_size();
}
