/*
 * Omni-Path HFI 100: the layout of BAR 0, and of what the chip reads and
 * writes in host memory. Registers have the names that the driver uses.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef HW_HFI1_REGS_H
#define HW_HFI1_REGS_H

#include "qemu/bitops.h"
#include "qemu/units.h"
#include "hw/registerfields.h"

#define HFI1_DEVICE_ID 0x24f0
#define HFI1_BAR_BYTES (64 * MiB)
/* Of the rings and words that registers point to */
#define HFI1_DMA_ADDR_MASK MAKE_64BIT_MASK(3, 45)

enum {
    HFI1_CCE = 0,
    HFI1_ASIC = 0x400000,
    HFI1_MISC = 0x500000,
    HFI1_DCC = 0x600000,
    HFI1_LCB = 0x601000,
    HFI1_8051 = 0x602000,
    HFI1_RXE = 0x1000000,
    HFI1_RCV_CTXT = 0x1100000,
    HFI1_RCV_ARRAY = 0x1200000,
    HFI1_RCV_USER = 0x1300000,
    HFI1_TXE = 0x1800000,
    HFI1_SEND_CTXT = 0x1900000,
    HFI1_SDMA = 0x1a00000,
    HFI1_PIO = 0x2000000,
};

enum {
    HFI1_CTXT_STRIDE = 0x100,   /* of contexts' and engines' registers */
    HFI1_RCV_USER_STRIDE = 0x1000,
    HFI1_QSFP_STRIDE = 0x40,
};

enum {
    HFI1_RCV_CONTEXTS = 160,
    HFI1_SEND_CONTEXTS = 160,
    HFI1_SDMA_ENGINES = 16,
    HFI1_MSIX_VECTORS = 256,
    HFI1_RCV_ARRAY_ENTRIES = 65536,
    HFI1_PORT_NUMBER = 1,
    HFI1_DATA_VLS = 8,
    HFI1_VL15 = 15,
    HFI1_COUNTED_VLS = HFI1_DATA_VLS + 1,   /* VL15 comes last */
};

#include "hw/hfi1/regs-control.h"
#include "hw/hfi1/regs-link.h"
#include "hw/hfi1/regs-receive.h"
#include "hw/hfi1/regs-send.h"

#endif
