/*
 * Intel's IOMMU, with each page of the machine's RAM at its own address.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef QTEST_COMMON_IOMMU_H
#define QTEST_COMMON_IOMMU_H

#include "common/machine.h"

#define IOMMU_ARGUMENTS "-device intel-iommu,intremap=off,aw-bits=39"

enum { IOMMU_PAGE_BYTES = 4096 };

typedef struct Iommu {
    Machine *machine;
    uint64_t *pages;
} Iommu;

/* For the card in the first slot */
Iommu iommu_enable(Machine *machine);
void iommu_set_present(Iommu *iommu, const void *page, bool present);

#endif
