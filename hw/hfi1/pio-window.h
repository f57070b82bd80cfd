/*
 * Omni-Path HFI 100: RAM behind a send context's plain window.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef HW_HFI1_PIO_WINDOW_H
#define HW_HFI1_PIO_WINDOW_H

#include "exec/memory.h"
#include "hw/common/port.h"
#include "hw/hfi1/regs.h"

/* The last chance to collect from a window. The card is serviced after it. */
typedef void Hfi1WindowRemapping(DeviceState *device, unsigned context);

typedef struct Hfi1PioWindow {
    MemoryRegion alias;
    unsigned blocks;        /* that are RAM now */
    unsigned wanted_blocks;
    uint64_t marker;
    int gain;               /* from having been mapped for recent packets */
} Hfi1PioWindow;

typedef struct Hfi1PioWindows {
    HfiPort *port;
    Hfi1WindowRemapping *remapping;
    MemoryRegion ram;
    uint64_t *words;
    int timer;
    int wait_ns;
    unsigned wanted;        /* how many have wanted_blocks */
    bool is_remap_due;
    Hfi1PioWindow windows[HFI1_SEND_CONTEXTS];
} Hfi1PioWindows;

bool hfi1_windows_realize(Hfi1PioWindows *all, HfiPort *port, MemoryRegion *bar,
                          Hfi1WindowRemapping *remapping, Error **errp);
void hfi1_windows_unrealize(Hfi1PioWindows *all, MemoryRegion *bar);
/* Has the card serviced once a guest should have stored so many blocks. */
void hfi1_windows_look_after(Hfi1PioWindows *all, unsigned blocks);
void hfi1_windows_look_again(Hfi1PioWindows *all);

/* Moves those @wanted words of a block that have come, and returns which. */
unsigned hfi1_window_collect(Hfi1PioWindows *all, unsigned context,
                             unsigned block, unsigned wanted, uint8_t *data);
/* Maps or unmaps the window soon, if packets like this one call for that. */
void hfi1_window_count(Hfi1PioWindows *all, unsigned context, unsigned blocks,
                       unsigned depth);
void hfi1_window_reset(Hfi1PioWindows *all, unsigned context);

static inline bool hfi1_window_has_ram(const Hfi1PioWindows *all,
                                       unsigned context)
{
    return all->windows[context].blocks;
}

#endif
