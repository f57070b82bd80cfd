/*
 * Runs a fuzzer inside the stock QEMU, in place of its main(), and gives the
 * qtests' drivers the part of libqtest that they use.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include <dlfcn.h>
#include "exec/address-spaces.h"
#include "exec/memory.h"
#include "qemu/main-loop.h"
#include "qemu/timer.h"
#include "system/system.h"
#include "cards.h"

/* The cards share the RAM, of which each takes a half. */
#define RAM_BYTES (32 * MiB)

Card *cards[ARRAY_SIZE(card_types)];

void qtest_memread(QTestState *s, uint64_t addr, void *data, size_t size)
{
    address_space_read_full(&address_space_memory, addr, MEMTXATTRS_UNSPECIFIED,
                            data, size);
}

void qtest_memwrite(QTestState *s, uint64_t addr, const void *data, size_t size)
{
    address_space_write(&address_space_memory, addr, MEMTXATTRS_UNSPECIFIED,
                        data, size);
}

void qtest_bufwrite(QTestState *s, uint64_t addr, const void *data, size_t size)
{
    qtest_memwrite(s, addr, data, size);
}

uint64_t qtest_readq(QTestState *s, uint64_t addr)
{
    uint64_t value;

    qtest_memread(s, addr, &value, sizeof(value));
    return value;
}

void qtest_writeq(QTestState *s, uint64_t addr, uint64_t value)
{
    qtest_memwrite(s, addr, &value, sizeof(value));
}

void qtest_writel(QTestState *s, uint64_t addr, uint32_t value)
{
    qtest_memwrite(s, addr, &value, sizeof(value));
}

void qtest_outl(QTestState *s, uint16_t addr, uint32_t value)
{
    address_space_write(&address_space_io, addr, MEMTXATTRS_UNSPECIFIED, &value,
                        sizeof(value));
}

bool run_qemu(void *unused, int64_t ns)
{
    qemu_clock_advance_virtual_time(qemu_clock_get_ns(QEMU_CLOCK_VIRTUAL) + ns);
    main_loop_wait(true);
    return false;
}

static void start_qemu(Peer **peers)
{
    g_autoptr(GString) line = g_string_new(NULL);
    char **argv;
    int argc;

    g_string_printf(line, "qemu -M q35,acpi=off,sata=off,smbus=off,i8042=off "
        "-m %" PRId64 "B -accel qtest -nodefaults -display none "
        "-global ICH9-LPC.acpi-pci-hotplug-with-bridge-support=off "
        "-d guest_errors,unimp -D /dev/null", RAM_BYTES);
    for (unsigned i = 0; i < ARRAY_SIZE(cards); i++) {
        g_string_append_printf(line,
            " -device pcie-root-port,id=rp%u,chassis=%u,addr=%u"
            " -chardev socket,id=cable%u,fd=%d,server=on,wait=off"
            " -device %s,id=hfi%u,bus=rp%u,chardev=cable%u,guid=%d",
            i, i + 1, MACHINE_FIRST_PORT + i, i, peers[i]->listener,
            card_types[i]->device, i, i, i, CARD_GUID);
    }
    g_assert_true(g_shell_parse_argv(line->str, &argc, &argv, NULL));
    qemu_init(argc, argv);
}

static int fuzz(int argc, char **argv, char **environment)
{
    static Machine machines[ARRAY_SIZE(cards)];
    Peer *peers[ARRAY_SIZE(cards)];
    hwaddr length = MiB;
    uint8_t *ram;

    /* ASan runs another program to name the frames of a stack. */
    g_strlcpy(getenv("LD_PRELOAD"), "", 1);
    for (unsigned i = 0; i < ARRAY_SIZE(cards); i++) {
        peers[i] = peer_new(PEER_SHARED_MEMORY);
    }
    start_qemu(peers);
    wait_add_party(run_qemu, machines);
    ram = address_space_map(&address_space_memory, MiB, &length, true,
                            MEMTXATTRS_UNSPECIFIED);
    for (unsigned i = 0; i < ARRAY_SIZE(cards); i++) {
        machines[i] = (Machine) {
            .ram = ram - MiB,
            .allocated = MiB + i * (RAM_BYTES / ARRAY_SIZE(cards)),
        };
        cards[i] = card_new(card_types[i], &machines[i], i, peers[i]);
        card_types[i]->link_up(cards[i], NULL);
    }
    /* QEMU would only note them, for a main loop that never looks. */
    signal(SIGINT, SIG_DFL);
    signal(SIGTERM, SIG_DFL);
    return LLVMFuzzerRunDriver(&argc, &argv, LLVMFuzzerTestOneInput);
}

int __libc_start_main(Main *qemu_main, int argc, char **argv, void *init,
                      void *fini, void *loader_fini, void *stack_end)
{
    typeof(__libc_start_main) *start = dlsym(RTLD_NEXT, __func__);

    return start(fuzz, argc, argv, init, fini, loader_fini, stack_end);
}
