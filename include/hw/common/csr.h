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
    uint64_t value;     /* as written or read */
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
    bool takes_low_half;    /* a 4-byte write stands for the whole */
    bool write_only;    /* reads as 0; it may share another row's field */
    uint64_t (*read)(const CsrAccess *access);
    void (*write)(const CsrAccess *access);
    /* An error register has this, to set bits as the chip would. */
    void (*raise)(const CsrAccess *access);
    bool is_counter;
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

#define CSR_COUNTER32(reg, ...) \
    CSR(reg, .is_counter = true, .rw = UINT32_MAX, __VA_ARGS__)
#define CSR_COUNTER64(reg, ...) \
    CSR(reg, .is_counter = true, .rw = UINT64_MAX, __VA_ARGS__)

/* A list of these ends with an empty one; see scripts/register-fields.py. */
typedef struct CsrField {
    uint32_t addr;
    const char *name;
    uint8_t shift;
    uint8_t length;
} CsrField;

/* The decoded tables, which all cards of one type share. */
typedef struct CsrMap CsrMap;

CsrMap *csr_map_new(const CsrBlock *const *blocks, size_t count, hwaddr size,
                    const CsrField *fields);

typedef void CsrWatcher(void *opaque, const CsrAccess *access, bool is_write);

typedef struct CsrFile {
    const CsrMap *map;
    DeviceState *device;
    uint64_t *values;   /* of the rows without a field */
    CsrWatcher *watcher;
    void *watcher_opaque;
} CsrFile;

void csr_file_init(CsrFile *file, const CsrMap *map, DeviceState *device);
void csr_file_destroy(CsrFile *file);
void csr_reset(CsrFile *file, unsigned domain);

extern const VMStateInfo vmstate_info_csr_file;

bool csr_exists(const CsrFile *file, hwaddr addr);
uint64_t csr_read(CsrFile *file, hwaddr addr, unsigned size);
void csr_write(CsrFile *file, hwaddr addr, uint64_t value, unsigned size);

static inline uint64_t csr_rising(const CsrAccess *access)
{
    return access->value & ~access->old;
}

/* For a write hook: reports a changed value as the driver's mistake. */
void csr_forbid_change(const CsrAccess *access, const char *circumstance);

static inline void csr_watch(CsrFile *file, CsrWatcher *watcher, void *opaque)
{
    file->watcher = watcher;
    file->watcher_opaque = opaque;
}

/* csr-names.c */

typedef enum CsrKind { CSR_ANY, CSR_COUNTER, CSR_ERROR } CsrKind;

#define CSR_EVERY_INDEX UINT_MAX

typedef struct CsrName {
    const CsrInfo *info;
    unsigned row;
    unsigned index;
} CsrName;

/* Parses NAME or NAME[INDEX]. */
bool csr_find(const CsrFile *file, const char *text, CsrKind kind,
              CsrName *name, Error **errp);
/* A name without an index gives the first. */
CsrAccess csr_name_access(CsrFile *file, const CsrName *name);

static inline bool csr_name_covers(const CsrName *name, const CsrAccess *access)
{
    return name->info == access->info &&
           (name->index == CSR_EVERY_INDEX || name->index == access->index);
}

const CsrField *csr_next_field(const CsrFile *file, const CsrInfo *info,
                               const CsrField *previous);
/* The registers of a kind that are not 0. */
QDict *csr_inspect(CsrFile *file, CsrKind kind);

#endif
