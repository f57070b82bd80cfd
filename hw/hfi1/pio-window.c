/*
 * Omni-Path HFI 100: RAM behind a send context's plain window.
 *
 * Trapping every store allows some 60 MB/s. So a context that keeps sending
 * large packets has RAM mapped over its plain window, with a random marker in
 * each free word. The SOP window still traps, and the other words are
 * collected when they differ from the marker. Nothing announces the last of
 * them, so a timer looks; small packets are better off without that.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include <sys/timerfd.h>
#include "qapi/error.h"
#include "qemu/guest-random.h"
#include "qemu/madvise.h"
#include "qemu/main-loop.h"
#include "hw/core/cpu.h"
#include "hw/common/log.h"
#include "hw/common/trace.h"
#include "pio-window.h"

#define WINDOW_BYTES (HFI1_PIO_MAX_DEPTH * HFI1_PIO_BLOCK_BYTES)
#define PAGE_BLOCKS (qemu_real_host_page_size() / HFI1_PIO_BLOCK_BYTES)
#define BLOCK_WORDS (HFI1_PIO_BLOCK_BYTES / sizeof(uint64_t))

/* QEMU and KVM have room for only so many parts of the memory map. */
#define MAX_MAPPED 16

/* What a look and a change of the memory map cost, in trapped blocks */
#define LOOK_COST 20
#define REMAP_COST 512

/* A look that comes too soon takes the core from the guest. */
#define FIRST_LOOK_NS (10 * SCALE_US)
#define BLOCK_NS 100
#define LONGEST_WAIT_NS SCALE_MS

static uint64_t *block_words(Hfi1PioWindows *all, size_t context, size_t block)
{
    return all->words + (context * HFI1_PIO_MAX_DEPTH + block) * BLOCK_WORDS;
}

unsigned hfi1_window_collect(Hfi1PioWindows *all, unsigned context,
                             unsigned block, unsigned wanted, uint8_t *data)
{
    uint64_t *words = block_words(all, context, block);
    uint64_t marker = all->windows[context].marker;
    unsigned found = 0;

    if (block >= all->windows[context].blocks) {
        return 0;
    }
    for (size_t i = 0; i < BLOCK_WORDS; i++) {
        uint64_t word = qatomic_read(&words[i]);

        if ((wanted & BIT(i)) && word != marker) {
            stq_he_p(data + i * sizeof(word), word);
            qatomic_set(&words[i], marker);
            found |= BIT(i);
        }
    }
    return found;
}

/* Whoever has a window can read its marker, so no two have the same. */
static void mark(Hfi1PioWindows *all, unsigned context)
{
    Hfi1PioWindow *window = &all->windows[context];
    uint64_t *words = block_words(all, context, 0);

    if (window->blocks) {
        qemu_guest_getrandom_nofail(&window->marker, sizeof(window->marker));
    }
    for (size_t i = 0; i < window->blocks * BLOCK_WORDS; i++) {
        qatomic_set(&words[i], window->marker);
    }
}

static void remap_window(Hfi1PioWindows *all, unsigned context)
{
    Hfi1PioWindow *window = &all->windows[context];

    trace_hfi1_pio_window(hfi_name(all->port->device), context,
                          window->wanted_blocks);
    all->remapping(all->port->device, context);
    window->blocks = window->wanted_blocks;
    mark(all, context);
    memory_region_set_size(&window->alias,
                           (uint64_t)window->blocks * HFI1_PIO_BLOCK_BYTES);
    memory_region_set_enabled(&window->alias, window->blocks);
    hfi_port_kick(all->port);
}

static void remap(CPUState *cpu, run_on_cpu_data data)
{
    BQL_LOCK_GUARD();
    Hfi1PioWindows *all = data.host_ptr;
    DeviceState *device = all->port->device;

    all->is_remap_due = false;
    memory_region_transaction_begin();
    for (unsigned i = 0; device->realized && i < HFI1_SEND_CONTEXTS; i++) {
        if (all->windows[i].blocks != all->windows[i].wanted_blocks) {
            remap_window(all, i);
        }
    }
    memory_region_transaction_commit();
    object_unref(device);
}

/* A vCPU that ran on would send stores to the wrong region, or lose them. */
static void want_blocks(Hfi1PioWindows *all, Hfi1PioWindow *window,
                        unsigned blocks)
{
    unsigned others = all->wanted - !!window->wanted_blocks;

    if (others == MAX_MAPPED) {
        return;
    }
    all->wanted = others + !!blocks;
    window->wanted_blocks = blocks;
    if (blocks != window->blocks && !all->is_remap_due) {
        all->is_remap_due = true;
        object_ref(all->port->device);
        async_safe_run_on_cpu(first_cpu, remap, RUN_ON_CPU_HOST_PTR(all));
    }
}

void hfi1_window_count(Hfi1PioWindows *all, unsigned context, unsigned blocks,
                       unsigned depth)
{
    Hfi1PioWindow *window = &all->windows[context];

    if (blocks == 1) {
        return;
    }
    window->gain = CLAMP(window->gain + (int)blocks - LOOK_COST, 0, REMAP_COST);
    if (!window->gain) {
        want_blocks(all, window, 0);
    } else if (window->gain == REMAP_COST) {
        /* A last part of a page still traps, as do stores beyond the ring. */
        want_blocks(all, window, ROUND_DOWN(depth, PAGE_BLOCKS));
    }
}

void hfi1_window_reset(Hfi1PioWindows *all, unsigned context)
{
    Hfi1PioWindow *window = &all->windows[context];

    mark(all, context);
    window->gain = 0;
    want_blocks(all, window, 0);
}

static void start_timer(Hfi1PioWindows *all, int wait_ns)
{
    all->wait_ns = wait_ns;
    /* Moving a QEMUTimer would cost a further turn of the main loop. */
    timerfd_settime(all->timer, 0,
                    &(struct itimerspec) { .it_value.tv_nsec = all->wait_ns },
                    NULL);
}

void hfi1_windows_look_after(Hfi1PioWindows *all, unsigned blocks)
{
    start_timer(all, FIRST_LOOK_NS + blocks * BLOCK_NS);
}

void hfi1_windows_look_again(Hfi1PioWindows *all)
{
    start_timer(all, CLAMP(all->wait_ns * 2, FIRST_LOOK_NS, LONGEST_WAIT_NS));
}

static void timer_ended(void *opaque)
{
    Hfi1PioWindows *all = opaque;
    uint64_t expiries;

    if (read(all->timer, &expiries, sizeof(expiries)) > 0) {
        hfi_port_run(all->port);
    }
}

bool hfi1_windows_realize(Hfi1PioWindows *all, HfiPort *port, MemoryRegion *bar,
                          Hfi1WindowRemapping *remapping, Error **errp)
{
    Object *owner = memory_region_owner(bar);

    all->port = port;
    all->remapping = remapping;
    /* What it holds is collected and saved with the card. */
    if (!memory_region_init_ram_nomigrate(
            &all->ram, owner, "hfi1.windows",
            (uint64_t)HFI1_SEND_CONTEXTS * WINDOW_BYTES, errp)) {
        return false;
    }
    all->timer = timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK | TFD_CLOEXEC);
    if (all->timer < 0) {
        error_setg_errno(errp, errno, "cannot create a timer");
        return false;
    }
    qemu_set_fd_handler(all->timer, timer_ended, NULL, all);
    all->words = memory_region_get_ram_ptr(&all->ram);
    /* One huge page would be more than a guest's contexts ever touch. */
    qemu_madvise(all->words, memory_region_size(&all->ram),
                 QEMU_MADV_NOHUGEPAGE);
    for (size_t i = 0; i < HFI1_SEND_CONTEXTS; i++) {
        g_autofree char *name = g_strdup_printf("hfi1.window%zu", i);
        MemoryRegion *alias = &all->windows[i].alias;

        memory_region_init_alias(alias, owner, name, &all->ram,
                                 i * WINDOW_BYTES, WINDOW_BYTES);
        memory_region_set_enabled(alias, false);
        memory_region_add_subregion_overlap(bar, HFI1_PIO + i * WINDOW_BYTES,
                                            alias, 1);
    }
    return true;
}

void hfi1_windows_unrealize(Hfi1PioWindows *all, MemoryRegion *bar)
{
    qemu_set_fd_handler(all->timer, NULL, NULL, NULL);
    close(all->timer);
    for (size_t i = 0; i < HFI1_SEND_CONTEXTS; i++) {
        memory_region_del_subregion(bar, &all->windows[i].alias);
    }
}
