/*
 * A card's only access to guest memory.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef HW_COMMON_DMA_H
#define HW_COMMON_DMA_H

#include "hw/pci/pci_device.h"

typedef struct HfiDma {
    PCIDevice *device;
    /* Injected faults */
    uint32_t reads_to_fail;
    uint32_t writes_to_fail;
    bool failure_was_injected;
} HfiDma;

static inline bool hfi_dma_enabled(const PCIDevice *dev)
{
    return dev->config[PCI_COMMAND] & PCI_COMMAND_MASTER;
}

/*
 * These reach RAM only, so a guest cannot aim them at registers. A failure
 * is logged against @source: the register or structure that gave @addr.
 */
bool hfi_dma_read(HfiDma *dma, const char *source, dma_addr_t addr,
                  void *buffer, size_t length);
bool hfi_dma_write(HfiDma *dma, const char *source, dma_addr_t addr,
                   const void *buffer, size_t length);
/* A word that the guest polls: seen whole, and after all earlier writes. */
bool hfi_dma_write_le64(HfiDma *dma, const char *source, dma_addr_t addr,
                        uint64_t value);

#endif
