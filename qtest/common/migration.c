/*
 * Saving a machine's devices, and loading them into a new QEMU.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include <zlib.h>
#include "common/file.h"
#include "common/migration.h"

static bool status_is(Machine *machine, const char *status)
{
    g_autoptr(QDict) migration = qtest_qmp_assert_success_ref(
        machine->qts, "{'execute': 'query-migrate'}");

    return !g_strcmp0(qdict_get_try_str(migration, "status"), status);
}

/* Returns the URI of the file. */
static char *prepare(Machine *machine, int fd)
{
    g_autofree char *path = anonymous_file_path(fd);

    qtest_qmp_assert_success(machine->qts,
        "{'execute': 'migrate-set-capabilities', 'arguments': {'capabilities': "
        "[{'capability': 'x-ignore-shared', 'state': true}]}}");
    return g_strconcat("file:", path, NULL);
}

static bool succeeds(Machine *machine)
{
    WAIT_FOR(status_is(machine, "completed") || status_is(machine, "failed"));
    return status_is(machine, "completed");
}

GBytes *machine_save(Machine *machine)
{
    int fd = anonymous_file("state", 0);
    g_autofree char *uri = prepare(machine, fd);
    GBytes *state;

    machine_pause(machine);
    qtest_qmp_assert_success(machine->qts,
        "{'execute': 'migrate', 'arguments': {'uri': %s}}", uri);
    g_assert_true(succeeds(machine));
    state = read_file(uri + strlen("file:"));
    close(fd);
    return state;
}

bool machine_load(Machine *machine, GBytes *state)
{
    int fd = anonymous_file("state", 0);
    size_t length = g_bytes_get_size(state);
    g_autofree char *uri = NULL;
    bool loaded;

    g_assert_cmpint(qemu_write_full(fd, g_bytes_get_data(state, NULL), length),
                    ==, length);
    machine_replace(machine, "-S -incoming defer");
    uri = prepare(machine, fd);
    qtest_qmp_assert_success(machine->qts,
        "{'execute': 'migrate-incoming', "
        "'arguments': {'uri': %s, 'exit-on-error': false}}", uri);
    loaded = succeeds(machine);
    close(fd);
    return loaded;
}

void machine_expect_refusal(Machine *machine, GBytes *state,
                            const char *pattern)
{
    g_assert_false(machine_load(machine, state));
    machine_expect_log(machine, pattern);
    machine_skip_log(machine);
}

void machine_migrate(Machine *machine)
{
    g_autoptr(GBytes) state = machine_save(machine);

    g_assert_true(machine_load(machine, state));
    machine_resume(machine);
}

size_t state_find(GBytes *state, const void *bytes, size_t length)
{
    size_t size;
    const uint8_t *start = g_bytes_get_data(state, &size);
    const uint8_t *found = memmem(start, size, bytes, length);

    g_assert_nonnull(found);
    return found - start;
}

GBytes *state_with_byte(GBytes *state, size_t offset, uint8_t value)
{
    size_t size = g_bytes_get_size(state);
    uint8_t *bytes = g_memdup2(g_bytes_get_data(state, NULL), size);

    bytes[offset] = value;
    return g_bytes_new_take(bytes, size);
}

static bool job_is_dismissed(QTestState *qts)
{
    g_autoptr(QDict) reply = qtest_qmp(
        qts, "{'execute': 'job-dismiss', 'arguments': {'id': 'format'}}");

    return qdict_haskey(reply, "return");
}

static void add_disk(QTestState *qts, const char *path)
{
    qtest_qmp_assert_success(qts, "{'execute': 'blockdev-add', 'arguments': "
        "{'driver': 'file', 'node-name': 'file', 'filename': %s}}", path);
    qtest_qmp_assert_success(qts, "{'execute': 'blockdev-create', 'arguments': "
        "{'job-id': 'format', "
        "'options': {'driver': 'qcow2', 'file': 'file', 'size': 0}}}");
    WAIT_FOR(job_is_dismissed(qts));
    qtest_qmp_assert_success(qts, "{'execute': 'blockdev-add', 'arguments': "
        "{'driver': 'qcow2', 'node-name': 'disk', 'file': 'file'}}");
}

void machine_fail_loadvm(Machine *machine, const void *landmark, size_t length,
                         int offset)
{
    int fd = anonymous_file("disk", 0);
    g_autofree char *path = anonymous_file_path(fd);
    g_autofree char *errors = NULL;
    g_autoptr(GBytes) disk = NULL;

    /* QEMU's own savevm and loadvm leak. */
    g_setenv("LSAN_OPTIONS", "detect_leaks=0", true);
    machine_migrate(machine);
    g_unsetenv("LSAN_OPTIONS");
    add_disk(machine->qts, path);
    g_free(qtest_hmp(machine->qts, "savevm damaged"));
    disk = read_file(path);
    g_assert_cmpint(pwrite(fd, &(uint8_t) { INT8_MAX }, 1,
                           state_find(disk, landmark, length) + offset), ==, 1);
    errors = qtest_hmp(machine->qts, "loadvm damaged");
    g_assert_nonnull(strstr(errors, "error while loading state"));
    close(fd);
}

GBytes *read_fixture(const char *name)
{
    gzFile file = gzopen(g_test_get_filename(G_TEST_DIST, "fixtures", name,
                                             NULL), "rb");
    GByteArray *state = g_byte_array_new();
    uint8_t chunk[64 * KiB];

    g_assert_nonnull(file);
    for (int length; (length = gzread(file, chunk, sizeof(chunk))) > 0;) {
        g_byte_array_append(state, chunk, length);
    }
    gzclose(file);
    return g_byte_array_free_to_bytes(state);
}

void machine_write_fixture(Machine *machine)
{
    const char *path = g_getenv("QTEST_NEW_FIXTURE");

    if (path) {
        g_autoptr(GBytes) state = machine_save(machine);
        gzFile file = gzopen(path, "wb9");

        g_assert_nonnull(file);
        gzwrite(file, g_bytes_get_data(state, NULL), g_bytes_get_size(state));
        g_assert_cmpint(gzclose(file), ==, Z_OK);
    }
}
