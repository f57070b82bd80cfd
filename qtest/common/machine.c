/*
 * A QEMU under test: a q35 with root ports, its RAM and its log.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include <sys/wait.h>
#include "common/file.h"
#include "common/machine.h"

#define FIRST_FREE_BYTE (1 * MiB)
#define BIOS_BYTES (128 * KiB)
#define PAGE_BYTES (4 * KiB)
#define QUOTED_BINARY "QTEST_QEMU_BINARY_QUOTED"

const char *machine_binary(void)
{
    return g_getenv("QTEST_QEMU_BINARY") ?:
           g_test_get_filename(G_TEST_BUILT, "..", "qemu-hfi", NULL);
}

bool machine_line_is_aside(const char *line)
{
    /* A QEMU built with ASan says this of its coroutines. */
    return strstr(line, "ASan doesn't fully support makecontext") ||
           (g_getenv("QTEST_TRACE") &&
            g_regex_match_simple("^[a-z0-9]+_[a-z0-9_]+ ", line, 0, 0));
}

/* Returns the next whole line that is not an aside, or NULL. */
static char *next_log_line(Machine *machine)
{
    for (;;) {
        g_autofree char *line = NULL;
        size_t size = 0;
        ssize_t length;

        clearerr(machine->log);
        length = getline(&line, &size, machine->log);
        if (length <= 0) {
            return NULL;
        }
        if (line[length - 1] != '\n') {
            g_assert_no_errno(fseek(machine->log, -length, SEEK_CUR));
            return NULL;
        }
        g_strchomp(line);
        if (!machine_line_is_aside(line)) {
            return g_steal_pointer(&line);
        }
        g_test_message("%s", line);
    }
}

void machine_expect_log(Machine *machine, const char *pattern)
{
    g_autofree char *line = NULL;

    WAIT_FOR((line = next_log_line(machine)));
    if (!g_pattern_match_simple(pattern, line)) {
        g_error("QEMU logged \"%s\", not \"%s\"", line, pattern);
    }
}

unsigned machine_skip_log(Machine *machine)
{
    unsigned lines = 0;

    for (char *line; (line = next_log_line(machine)); lines++) {
        g_free(line);
    }
    return lines;
}

static void print_unread_log(void *machine)
{
    for (char *line; (line = next_log_line(machine)); g_free(line)) {
        g_printerr("QEMU's log: %s\n", line);
    }
}

static bool pump(void *party, int64_t ns)
{
    Machine *machine = party;

    if (ns) {
        qtest_clock_step(machine->qts, ns);
    }
    return false;
}

static void spawn(Machine *machine, const char *more_arguments)
{
    g_autofree char *binary = g_shell_quote(machine_binary());
    g_autoptr(GString) command = g_string_new(NULL);
    /* No code runs, and a saved state should have no firmware in it. */
    int bios = anonymous_file("bios", BIOS_BYTES);

    g_string_printf(command,
        "-M pc-q35-10.0,memory-backend=ram,acpi=off,sata=off,smbus=off,"
        "i8042=off -nodefaults -bios /dev/fd/%d -global apic.vapic=off "
        "-object memory-backend-file,id=ram,share=on,mem-path=/dev/fd/%d,"
        "size=%" PRId64 " -d guest_errors,unimp 2>>/dev/fd/%d "
        "-global ICH9-LPC.acpi-pci-hotplug-with-bridge-support=off ",
        bios, machine->ram_fd, MACHINE_RAM_BYTES, fileno(machine->log));
    for (unsigned slot = 0; slot < MACHINE_SLOTS; slot++) {
        g_string_append_printf(command,
            "-device pcie-root-port,id=rp%u,chassis=%u,addr=%u ",
            slot, slot + 1, MACHINE_FIRST_PORT + slot);
    }
    g_string_append_printf(command, "%s %s", machine->arguments,
                           more_arguments);
    /* libqtest hands the binary's name to a shell as it is. */
    g_setenv(QUOTED_BINARY, binary, true);
    machine->qts = qtest_init_with_env(QUOTED_BINARY, command->str, true);
    close(bios);
}

Machine *machine_start(const char *format, ...)
{
    Machine *machine = g_new0(Machine, 1);
    va_list values;

    va_start(values, format);
    machine->arguments = g_strdup_vprintf(format, values);
    va_end(values);

    machine->ram_fd = anonymous_file("ram", MACHINE_RAM_BYTES);
    machine->ram = mmap(NULL, MACHINE_RAM_BYTES, PROT_READ | PROT_WRITE,
                        MAP_SHARED, machine->ram_fd, 0);
    g_assert_true(machine->ram != MAP_FAILED);
    machine->allocated = FIRST_FREE_BYTE;
    machine->log = fdopen(anonymous_file("log", 0), "r");
    qtest_add_abrt_handler(print_unread_log, machine);
    spawn(machine, "");
    wait_add_party(pump, machine);
    return machine;
}

static void end_qemu(Machine *machine)
{
    pid_t qemu = qtest_pid(machine->qts);
    siginfo_t end;

    /* By itself, qtest_quit() would sleep for longer than a test takes. */
    kill(qemu, SIGTERM);
    waitid(P_PID, qemu, &end, WEXITED | WNOWAIT);
    qtest_quit(machine->qts);
}

void machine_replace(Machine *machine, const char *more_arguments)
{
    int64_t now = qtest_clock_step(machine->qts, 1);

    end_qemu(machine);
    spawn(machine, more_arguments);
    qtest_clock_set(machine->qts, now);
}

void machine_pause(Machine *machine)
{
    qtest_qmp_assert_success(machine->qts, "{'execute': 'stop'}");
}

void machine_resume(Machine *machine)
{
    qtest_qmp_assert_success(machine->qts, "{'execute': 'cont'}");
}

void machine_stop(Machine *machine)
{
    g_autofree char *unexpected_log = NULL;

    wait_remove_party(machine);
    end_qemu(machine);
    unexpected_log = next_log_line(machine);
    g_assert_cmpstr(unexpected_log, ==, NULL);
    qtest_remove_abrt_handler(machine);
    fclose(machine->log);
    munmap(machine->ram, MACHINE_RAM_BYTES);
    close(machine->ram_fd);
    g_free(machine->arguments);
    g_free(machine);
}

void *machine_alloc(Machine *machine, size_t bytes)
{
    void *memory = machine->ram + machine->allocated;

    machine->allocated += ROUND_UP(bytes, PAGE_BYTES);
    g_assert_cmpuint(machine->allocated, <=, MACHINE_RAM_BYTES);
    return memory;
}

void machine_free_from(Machine *machine, size_t address)
{
    memset(machine->ram + address, 0, machine->allocated - address);
    machine->allocated = address;
}

void machine_assert_property(Machine *machine, const char *id,
                             const char *property, const char *value)
{
    g_autoptr(QDict) reply = qtest_qmp(machine->qts,
        "{'execute': 'qom-get', 'arguments': {'path': %s, 'property': %s}}",
        id, property);

    g_assert_cmpstr(qdict_get_try_str(reply, "return"), ==, value);
}

void machine_inject(Machine *machine, const char *id, const char *faults)
{
    qtest_qmp_assert_success(machine->qts,
        "{'execute': 'qom-set', 'arguments': "
        "{'path': %s, 'property': 'fault', 'value': %s}}", id, faults);
}
