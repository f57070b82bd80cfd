/*
 * qemu-hfi's command line: each mistake gives one clear message.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include <glib/gstdio.h>
#include "common/file.h"
#include "common/machine.h"

/*
 * The monitor's "quit" ends a QEMU that wrongly starts. One that was built from
 * Debian's source has no firmware of its own.
 */
#define RUN "echo quit | \"$0\" -nodefaults -display none -accel qtest " \
            "-monitor stdio -L /usr/share/seabios -L /usr/share/qemu "
#define Q35 RUN "-M q35 "

typedef struct Mistake {
    const char *name;
    const char *command;    /* for a shell in an empty folder */
    const char *message;    /* a glob for the first line */
    unsigned hint_lines;
} Mistake;

static const Mistake mistakes[] = {
    { "bad-guid", Q35 "-device hfi1,guid=x", "*'guid' expects*" },
    { "bad-stepping", Q35 "-device hfi1,stepping=C9", "*'stepping'*'C9'" },
    { "bad-medium", Q35 "-device hfi1,medium=string", "*'medium'*'string'" },
    { "bad-speed", Q35 "-device hfi1,pcie-speed=16",
      "*pcie-speed must be 2_5, 5 or 8" },
    { "unknown-property", Q35 "-device hfi1,colour=red", "*colour' not found" },
    { "no-express", RUN "-M pc -device hfi1", "*needs a PCI Express slot", 1 },
    { "missing-chardev", Q35 "-device hfi1,chardev=cable",
      "*chardev' can't find value 'cable'" },
    { "missing-socket", Q35 "-chardev socket,id=cable,path=absent.sock "
      "-device hfi1,chardev=cable", "*'absent.sock': No such file*" },
    { "not-a-socket", Q35 "-chardev null,id=cable -device hfi1,chardev=cable",
      "*chardev 'cable' is not a socket", 1 },
    { "two-cables", Q35 "-chardev null,id=cable "
      "-device hfi1,id=a,chardev=cable,peer=a", "*'chardev' or 'peer'*" },
    { "missing-peer", Q35 "-device hfi1,peer=b", "*peer 'b' is not the ID*" },
    { "peer-taken", Q35 "-device hfi1,id=a -device hfi1,peer=a "
      "-device hfi1,peer=a", "*peer 'a' already has a cable" },
    { "other-fabric", Q35 "-device pcie-root-port,id=rp "
      "-device qle7140,bus=rp,id=a -device hfi1,peer=a",
      "*peer 'a' is an InfiniBand port, and this is an Omni-Path port" },
    { "root-bus", Q35 "-device qle7140", "*needs bus= a pcie-root-port*" },
    { "bad-fault", Q35 "-device hfi1,fault=melt", "*no fault 'melt'*" },
    { "bad-capture", Q35 "-device hfi1,capture=absent/file",
      "*'absent/file': No such file*" },
};

static const Mistake wrapper_mistakes[] = {
    { "missing-qemu", "QEMU_HFI_BINARY=./absent \"$0\"",
      "qemu-hfi: cannot run ./absent;*" },
    { "mismatched-qemu",
      "printf '#!/bin/sh\\necho QEMU emulator version 7.2.0\\n' >old; "
      "chmod +x old; QEMU_HFI_BINARY=./old \"$0\"",
      "qemu-hfi: built for QEMU *, but ./old is QEMU 7.2.0; run make*" },
};

/* Returns the exit status. */
static int run(const char *command, char **output, char **errors)
{
    g_autofree char *binary = g_canonicalize_filename(machine_binary(), NULL);
    g_autofree char *folder = g_dir_make_tmp("qemu-hfi-XXXXXX", NULL);
    g_autofree char *script = g_build_filename(folder, "old", NULL);
    const char *argv[] = { "/bin/sh", "-c", command, binary, NULL };
    int status;

    g_assert_true(g_spawn_sync(folder, (char **)argv, NULL, 0, NULL, NULL,
                               output, errors, &status, NULL));
    g_unlink(script);
    g_assert_no_errno(g_rmdir(folder));
    g_assert_true(WIFEXITED(status));
    return WEXITSTATUS(status);
}

static void test_mistake(const void *data)
{
    const Mistake *mistake = data;
    g_autofree char *output = NULL;
    g_autofree char *errors = NULL;
    g_auto(GStrv) lines = NULL;
    char **message;

    g_assert_cmpint(run(mistake->command, &output, &errors), ==, EXIT_FAILURE);
    g_test_message("%s", g_strchomp(errors));
    lines = g_strsplit(errors, "\n", -1);
    message = lines + (lines[0] && machine_line_is_aside(lines[0]));
    g_assert_cmpuint(g_strv_length(message), ==, 1 + mistake->hint_lines);
    g_assert_true(g_pattern_match_simple(mistake->message, message[0]));
}

static void test_help(void)
{
    static const char *const properties[] = {
        "chardev", "peer", "shm", "guid", "stepping", "pcie-speed", "medium",
        "capture", "fault",
    };
    g_autofree char *output = NULL;

    g_assert_cmpint(run("\"$0\" -device hfi1,help", &output, NULL), ==, 0);
    for (size_t i = 0; i < ARRAY_SIZE(properties); i++) {
        g_autofree char *described =
            g_strdup_printf("^ +%s=<\\w+> +- \\w", properties[i]);

        g_assert_true(g_regex_match_simple(described, output, G_REGEX_MULTILINE,
                                           0));
    }
}

static void test_wrapper(void)
{
    g_autoptr(GBytes) program = read_file(machine_binary());

    if (!g_str_has_prefix(g_bytes_get_data(program, NULL), "#!")) {
        g_test_skip("this QEMU has the cards built in");
        return;
    }
    for (size_t i = 0; i < ARRAY_SIZE(wrapper_mistakes); i++) {
        test_mistake(&wrapper_mistakes[i]);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    for (size_t i = 0; i < ARRAY_SIZE(mistakes); i++) {
        g_autofree char *path = g_strconcat("/startup/", mistakes[i].name,
                                            NULL);

        g_test_add_data_func(path, &mistakes[i], test_mistake);
    }
    g_test_add_func("/startup/wrapper", test_wrapper);
    g_test_add_func("/startup/help", test_help);
    return g_test_run();
}
