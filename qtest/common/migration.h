/*
 * Saving a machine's devices, and loading them into a new QEMU.
 *
 * Guest RAM is shared with the test, and stays where it is.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef QTEST_COMMON_MIGRATION_H
#define QTEST_COMMON_MIGRATION_H

#include "common/machine.h"

/* Leaves the machine paused. */
GBytes *machine_save(Machine *machine);
/* Replaces QEMU with a paused one. Returns whether that took the state. */
bool machine_load(Machine *machine, GBytes *state);
/* Likewise, and it must refuse the state with this first line in its log. */
void machine_expect_refusal(Machine *machine, GBytes *state,
                            const char *pattern);
/* In a new QEMU, spoils a snapshot's byte; loadvm then leaves it paused. */
void machine_fail_loadvm(Machine *machine, const void *landmark, size_t length,
                         int offset);
/* Saves and loads, and then it runs again. */
void machine_migrate(Machine *machine);

size_t state_find(GBytes *state, const void *bytes, size_t length);
GBytes *state_with_byte(GBytes *state, size_t offset, uint8_t value);

/* A state that an earlier release saved, from qtest/fixtures. */
GBytes *read_fixture(const char *name);
/* Saves one to $QTEST_NEW_FIXTURE, if that is set. */
void machine_write_fixture(Machine *machine);

#endif
