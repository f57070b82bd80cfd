/*
 * Intel's IOMMU, with each page of the machine's RAM at its own address.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "qemu/bitops.h"
#include "common/iommu.h"

#define REGISTERS 0xfed90000
#define GLOBAL_COMMAND (REGISTERS + 0x18)
#define ROOT_TABLE (REGISTERS + 0x20)
#define IOTLB (REGISTERS + 0xf8)

#define SET_ROOT_TABLE BIT(30)
#define TRANSLATE BIT(31)
#define INVALIDATE_ALL (BIT_ULL(63) | BIT_ULL(60))

enum { PRESENT = 1, READ_WRITE = 3, THREE_LEVELS = 1, CARD_BUS = 1 };

static uint64_t *new_table(Machine *machine, uint64_t *entry, uint64_t flags)
{
    uint64_t *table = machine_alloc(machine, IOMMU_PAGE_BYTES);

    *entry = machine_address(machine, table) | flags;
    return table;
}

Iommu iommu_enable(Machine *machine)
{
    const size_t count = MACHINE_RAM_BYTES / IOMMU_PAGE_BYTES;
    const size_t per_table = IOMMU_PAGE_BYTES / sizeof(uint64_t);
    Iommu iommu = { machine, machine_alloc(machine, count * sizeof(uint64_t)) };
    uint64_t root;
    /* A bus's entry and a function's have two words each. */
    uint64_t *buses = new_table(machine, &root, 0);
    uint64_t *function = new_table(machine, &buses[CARD_BUS * 2], PRESENT);
    uint64_t *middle = new_table(machine, new_table(machine, function, PRESENT),
                                 READ_WRITE);

    function[1] = THREE_LEVELS;
    for (size_t i = 0; i < count; i++) {
        iommu.pages[i] = i * IOMMU_PAGE_BYTES | READ_WRITE;
    }
    for (size_t i = 0; i < count / per_table; i++) {
        middle[i] = machine_address(machine, &iommu.pages[i * per_table]) |
                    READ_WRITE;
    }
    qtest_writeq(machine->qts, ROOT_TABLE, root);
    qtest_writel(machine->qts, GLOBAL_COMMAND, SET_ROOT_TABLE);
    qtest_writel(machine->qts, GLOBAL_COMMAND, TRANSLATE);
    return iommu;
}

void iommu_set_present(Iommu *iommu, const void *page, bool present)
{
    uint64_t address = machine_address(iommu->machine, page);

    iommu->pages[address / IOMMU_PAGE_BYTES] = address | present * READ_WRITE;
    qtest_writeq(iommu->machine->qts, IOTLB, INVALIDATE_ALL);
}
