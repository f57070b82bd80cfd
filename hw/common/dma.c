/*
 * A card's only access to guest memory.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "hw/common/dma.h"
#include "hw/common/log.h"

static bool transfer(HfiDma *dma, const char *source, dma_addr_t addr,
                     void *buffer, size_t length, DMADirection direction)
{
    const MemTxAttrs ram_only = { .memory = true };
    PCIDevice *dev = dma->device;
    uint32_t *to_fail = direction == DMA_DIRECTION_TO_DEVICE ?
                        &dma->reads_to_fail : &dma->writes_to_fail;

    dma->failure_was_injected = *to_fail;
    if (unlikely(*to_fail)) {
        --*to_fail;
        return false;
    }
    if (pci_dma_rw(dev, addr, buffer, length, direction, ram_only) !=
        MEMTX_OK) {
        hfi_guest_error(dev, "%s: DMA %s of %zu bytes at 0x%" PRIx64 " failed",
                        source,
                        direction == DMA_DIRECTION_TO_DEVICE ? "read" : "write",
                        length, addr);
        return false;
    }
    return true;
}

bool hfi_dma_read(HfiDma *dma, const char *source, dma_addr_t addr,
                  void *buffer, size_t length)
{
    return transfer(dma, source, addr, buffer, length, DMA_DIRECTION_TO_DEVICE);
}

bool hfi_dma_write(HfiDma *dma, const char *source, dma_addr_t addr,
                   const void *buffer, size_t length)
{
    return transfer(dma, source, addr, (void *)buffer, length,
                    DMA_DIRECTION_FROM_DEVICE);
}

bool hfi_dma_write_le64(HfiDma *dma, const char *source, dma_addr_t addr,
                        uint64_t value)
{
    uint64_t word = cpu_to_le64(value);

    /* pci_dma_rw() starts with the barrier that orders this write. */
    return hfi_dma_write(dma, source, addr, &word, sizeof(word));
}
