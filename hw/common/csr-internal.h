/*
 * The decoded register tables.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef HW_COMMON_CSR_INTERNAL_H
#define HW_COMMON_CSR_INTERNAL_H

#include "hw/common/csr.h"

typedef struct CsrRow {
    const CsrInfo *info;
    const CsrBlock *block;
    unsigned elements;
    unsigned count;         /* over all units */
    size_t first_value;     /* in CsrFile.values, without a field */
} CsrRow;

typedef struct CsrSlot {
    uint16_t row;           /* 0 where there is no register */
    uint8_t unit;
    uint8_t element;
} CsrSlot;

struct CsrMap {
    GArray *rows;
    CsrSlot **pages;        /* the space is large and nearly empty */
    hwaddr size;
    size_t values;
    const CsrField *fields;
};

static inline const CsrRow *csr_row(const CsrFile *file, unsigned row)
{
    return &g_array_index(file->map->rows, CsrRow, row);
}

static inline uint64_t *csr_element(CsrFile *file, const CsrRow *row,
                                    unsigned unit, unsigned element)
{
    if (!row->info->field) {
        return &file->values[row->first_value + (size_t)unit * row->elements +
                             element];
    }
    return (uint64_t *)((char *)file->device + row->info->field +
                        unit * row->block->field_stride) + element;
}

static inline uint64_t *csr_storage(CsrFile *file, const CsrRow *row,
                                    unsigned index)
{
    return csr_element(file, row, index / row->elements, index % row->elements);
}

/* The fields that are not 0, as "NAME NAME=0x2". */
char *csr_describe(const CsrFile *file, const CsrInfo *info, uint64_t value);

#endif
