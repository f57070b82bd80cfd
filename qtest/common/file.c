/*
 * Files that a test shares with QEMU.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "common/file.h"

int anonymous_file(const char *name, size_t bytes)
{
    int fd = memfd_create(name, 0);

    g_assert_no_errno(fd);
    g_assert_no_errno(ftruncate(fd, bytes));
    return fd;
}

char *anonymous_file_path(int fd)
{
    return g_strdup_printf("/proc/%d/fd/%d", getpid(), fd);
}

GBytes *read_file(const char *path)
{
    char *contents;
    size_t length;

    g_assert_true(g_file_get_contents(path, &contents, &length, NULL));
    return g_bytes_new_take(contents, length);
}
