/*
 * Files that a test shares with QEMU.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef QTEST_COMMON_FILE_H
#define QTEST_COMMON_FILE_H

/* QEMU inherits it, and nothing is left on disk however a test ends. */
int anonymous_file(const char *name, size_t bytes);
/* By which a QEMU that is already running can open it. */
char *anonymous_file_path(int fd);
GBytes *read_file(const char *path);

#endif
