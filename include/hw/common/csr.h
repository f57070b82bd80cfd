/*
 * 64-bit control and status registers, described by tables.
 *
 * A register is one row: where it is, its reset value, what a write does to
 * each bit, and hooks for the rest. Decoding, reset, tracing and the
 * reporting of bad accesses all follow from the rows.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef HW_COMMON_CSR_H
#define HW_COMMON_CSR_H

#include "hw/qdev-core.h"
#include "exec/hwaddr.h"
#include "migration/vmstate.h"

#define CSR_BYTES 8
#define CSR_ALL_BITS UINT64_MAX

typedef struct CsrInfo CsrInfo;

typedef struct CsrAccess {
    void *device;
    const CsrInfo *info;
    unsigned index;     /* unit * elements + element */
    uint64_t *storage;  /* the masks have already been applied to it */
    uint64_t old;       /* what it held before a write */
    uint64_t value;     /* as written */
} CsrAccess;

struct CsrInfo {
    const char *name;
    uint32_t addr;
    uint32_t elements;  /* of an array of consecutive registers; 0 means 1 */
    /*
     * Where the value lives in the device, for unit 0. With none, the
     * register file keeps it.
     */
    size_t field;
    uint64_t reset;
    uint64_t rw;
    uint64_t w1c;
    uint64_t hw;        /* beside @rw bits, those that the chip sets */
    bool write_only;    /* reads as 0; it may share another row's field */
    uint64_t (*read)(const CsrAccess *access);
    void (*write)(const CsrAccess *access);
    unsigned arg;       /* for hooks that several rows share */
};

/* Rows that repeat together, once for each context or engine. */
typedef struct CsrBlock {
    const CsrInfo *rows;    /* ends with an empty row */
    unsigned domain;        /* which kind of reset reaches it */
    unsigned units;         /* 0 means 1 */
    uint32_t addr_stride;
    size_t field_stride;
} CsrBlock;

/* A row for the register whose REG64() name is @reg. */
#define CSR(reg, ...) { .name = #reg, .addr = A_##reg, __VA_ARGS__ }

/* Within a row: keep the value in this uint64_t or array of them. */
#define CSR_FIELD(type, member) \
    .field = offsetof(type, member), \
    .elements = sizeof_field(type, member) / CSR_BYTES

/* The decoded tables, which all cards of one type share. */
typedef struct CsrMap CsrMap;

CsrMap *csr_map_new(const CsrBlock *const *blocks, size_t count, hwaddr size);

typedef struct CsrFile {
    const CsrMap *map;
    DeviceState *device;
    uint64_t *values;   /* of the rows without a field */
} CsrFile;

void csr_file_init(CsrFile *file, const CsrMap *map, DeviceState *device);
void csr_file_destroy(CsrFile *file);
void csr_reset(CsrFile *file, unsigned domain);

extern const VMStateInfo vmstate_info_csr_file;

uint64_t csr_read(CsrFile *file, hwaddr addr, unsigned size);
void csr_write(CsrFile *file, hwaddr addr, uint64_t value, unsigned size);

static inline uint64_t csr_rising(const CsrAccess *access)
{
    return access->value & ~access->old;
}

#endif
