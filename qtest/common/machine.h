/*
 * A QEMU under test: a q35 with root ports, its RAM and its log.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef QTEST_COMMON_MACHINE_H
#define QTEST_COMMON_MACHINE_H

#include "qemu/units.h"
#include "libqtest.h"
#include "common/wait.h"

#define MACHINE_RAM_BYTES (128 * MiB)

/* The root ports are rp0 and rp1, at PCI devices 1 and 2. */
enum { MACHINE_SLOTS = 2, MACHINE_FIRST_PORT = 1 };

typedef struct Machine {
    QTestState *qts;
    uint8_t *ram;
    size_t allocated;
    FILE *log;
    int ram_fd;
    char *arguments;
} Machine;

/* QTEST_QEMU_BINARY, or else the qemu-hfi that was built with this test. */
const char *machine_binary(void);

Machine *machine_start(const char *format, ...) G_GNUC_PRINTF(1, 2);
/* Fails the test if the log has a line that nothing expected. */
void machine_stop(Machine *machine);

/* Ends QEMU, and starts another like it with the same RAM and clock. */
void machine_replace(Machine *machine, const char *more_arguments);

void machine_pause(Machine *machine);
void machine_resume(Machine *machine);

/* Zeroed, page-aligned guest memory, which the test can use directly. */
void *machine_alloc(Machine *machine, size_t bytes);
void machine_free_from(Machine *machine, size_t address);

static inline uint64_t machine_address(const Machine *machine, const void *ram)
{
    return (const uint8_t *)ram - machine->ram;
}

/*
 * The log has QEMU's warnings and "-d guest_errors,unimp". This waits for its
 * next line, which must match the glob @pattern.
 */
void machine_expect_log(Machine *machine, const char *pattern);
/* Returns how many lines there were. */
unsigned machine_skip_log(Machine *machine);
/* No test need expect these: trace events, and what ASan always says. */
bool machine_line_is_aside(const char *line);

void machine_assert_property(Machine *machine, const char *id,
                             const char *property, const char *value);

/* Takes faults as docs/faults.md writes them. */
void machine_inject(Machine *machine, const char *id, const char *faults);

#endif
