/*
 * What another process has taken from the host.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef QTEST_COMMON_PROCESS_H
#define QTEST_COMMON_PROCESS_H

#include "qemu/units.h"

/* Far more than a process's memory varies by, were it to keep all of it */
#define FLOOD_BYTES (32 * MiB)

unsigned process_descriptors(pid_t pid);
/* Resident, in bytes */
size_t process_memory(pid_t pid);

#endif
