/*
 * 64-bit control and status registers, described by tables.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "qemu/bitops.h"
#include "qemu/error-report.h"
#include "qemu/units.h"
#include "migration/qemu-file-types.h"
#include "hw/common/log.h"
#include "csr-internal.h"
#include "hw/common/trace.h"

#define PAGE_BYTES (4 * KiB)
#define END_OF_REGISTERS UINT32_MAX

static hwaddr address_of(const CsrRow *row, unsigned index)
{
    return row->info->addr + index / row->elements * row->block->addr_stride +
           index % row->elements * CSR_BYTES;
}

static void map_row(CsrMap *map, const CsrBlock *block, const CsrInfo *info)
{
    unsigned units = block->units ?: 1;
    CsrRow row = { info, block, info->elements ?: 1 };

    assert(units <= UINT8_MAX + 1 && row.elements <= UINT8_MAX + 1);
    row.count = units * row.elements;
    if (!info->field) {
        row.first_value = map->values;
        map->values += row.count;
    }
    for (unsigned index = 0; index < row.count; index++) {
        CsrSlot slot = {
            map->rows->len, index / row.elements, index % row.elements,
        };
        hwaddr addr = address_of(&row, index);
        CsrSlot **page = &map->pages[addr / PAGE_BYTES];

        if (!*page) {
            *page = g_new0(CsrSlot, PAGE_BYTES / CSR_BYTES);
        }
        assert(!(*page)[addr % PAGE_BYTES / CSR_BYTES].row);
        (*page)[addr % PAGE_BYTES / CSR_BYTES] = slot;
    }
    g_array_append_val(map->rows, row);
}

CsrMap *csr_map_new(const CsrBlock *const *blocks, size_t count, hwaddr size,
                    const CsrField *fields)
{
    CsrMap *map = g_new0(CsrMap, 1);

    map->size = size;
    map->fields = fields;
    map->pages = g_new0(CsrSlot *, DIV_ROUND_UP(size, PAGE_BYTES));
    map->rows = g_array_new(false, true, sizeof(CsrRow));
    g_array_set_size(map->rows, 1);
    for (size_t i = 0; i < count; i++) {
        for (const CsrInfo *info = blocks[i]->rows; info->name; info++) {
            map_row(map, blocks[i], info);
        }
    }
    return map;
}

void csr_file_init(CsrFile *file, const CsrMap *map, DeviceState *device)
{
    *file = (CsrFile) { map, device, g_new0(uint64_t, map->values) };
}

void csr_file_destroy(CsrFile *file)
{
    g_clear_pointer(&file->values, g_free);
}

static void reset_row(CsrFile *file, const CsrRow *row)
{
    for (unsigned index = 0; index < row->count; index++) {
        *csr_storage(file, row, index) = row->info->reset;
    }
}

void csr_reset(CsrFile *file, unsigned domain)
{
    for (unsigned i = 1; i < file->map->rows->len; i++) {
        const CsrRow *row = csr_row(file, i);

        if (row->block->domain == domain) {
            reset_row(file, row);
        }
    }
}

static CsrSlot slot_at(const CsrFile *file, hwaddr addr)
{
    const CsrSlot *page = file->map->pages[addr / PAGE_BYTES];

    return page ? page[addr % PAGE_BYTES / CSR_BYTES] : (CsrSlot) {};
}

bool csr_exists(const CsrFile *file, hwaddr addr)
{
    return slot_at(file, addr).row;
}

static inline bool decode(CsrFile *file, hwaddr addr, CsrAccess *access)
{
    CsrSlot slot = slot_at(file, addr);
    const CsrRow *row = csr_row(file, slot.row);

    if (!slot.row) {
        hfi_guest_error(file->device, "no register at offset 0x%" HWADDR_PRIx,
                        addr);
        return false;
    }
    *access = (CsrAccess) {
        .device = file->device,
        .info = row->info,
        .index = slot.unit * row->elements + slot.element,
        .storage = csr_element(file, row, slot.unit, slot.element),
    };
    return true;
}

static void trace_access(CsrFile *file, const CsrAccess *access, bool is_write)
{
    g_autofree char *fields = csr_describe(file, access->info, access->value);

    (is_write ? trace_hfi_csr_write : trace_hfi_csr_read)(
        hfi_name(file->device), access->info->name, access->index,
        access->value, fields);
}

static inline void observe(CsrFile *file, const CsrAccess *access,
                           bool is_write)
{
    if (is_write ? trace_event_get_state_backends(TRACE_HFI_CSR_WRITE) :
        trace_event_get_state_backends(TRACE_HFI_CSR_READ)) {
        trace_access(file, access, is_write);
    }
    if (unlikely(file->watcher)) {
        file->watcher(file->watcher_opaque, access, is_write);
    }
}

uint64_t csr_read(CsrFile *file, hwaddr addr, unsigned size)
{
    CsrAccess access;

    if (!decode(file, addr, &access)) {
        return 0;
    }
    if (access.info->read) {
        access.value = access.info->read(&access);
    } else if (!access.info->write_only) {
        access.value = *access.storage;
    }
    observe(file, &access, false);
    return extract64(access.value, addr % CSR_BYTES * BITS_PER_BYTE,
                     size * BITS_PER_BYTE);
}

void csr_write(CsrFile *file, hwaddr addr, uint64_t value, unsigned size)
{
    const CsrInfo *info;
    CsrAccess access;

    if (!decode(file, addr, &access)) {
        return;
    }
    info = access.info;
    access.value = value;
    observe(file, &access, true);
    if (size != CSR_BYTES && !(info->takes_low_half &&
                               size == CSR_BYTES / 2 && !(addr % CSR_BYTES))) {
        hfi_guest_error(file->device, "%s[%u]: %u-byte write to a 64-bit "
                        "register", info->name, access.index, size);
        return;
    }
    if (!(info->rw | info->w1c) && !info->write) {
        hfi_guest_error(file->device, "%s[%u]: write of 0x%" PRIx64 " to a "
                        "read-only register", info->name, access.index, value);
        return;
    }

    access.old = *access.storage;
    *access.storage = (access.old & ~info->rw & ~(value & info->w1c)) |
                      (value & info->rw);
    if (info->write) {
        info->write(&access);
    }
}

void csr_forbid_change(const CsrAccess *access, const char *circumstance)
{
    if (*access->storage != access->old) {
        hfi_guest_error(access->device, "%s[%u]: changed from 0x%" PRIx64
                        " to 0x%" PRIx64 " while %s", access->info->name,
                        access->index, access->old, *access->storage,
                        circumstance);
    }
}

/*
 * Saved as the address and value of each register that differs from its reset
 * value. Addresses are the chip's, so the tables are free to change.
 */
static int csr_file_put(QEMUFile *f, void *opaque, size_t size,
                        const VMStateField *field, JSONWriter *description)
{
    CsrFile *file = opaque;

    for (unsigned i = 1; i < file->map->rows->len; i++) {
        const CsrRow *row = csr_row(file, i);

        for (unsigned index = 0; index < row->count; index++) {
            uint64_t value = *csr_storage(file, row, index);

            if (value != row->info->reset && !row->info->write_only) {
                qemu_put_be32(f, address_of(row, index));
                qemu_put_be64(f, value);
            }
        }
    }
    qemu_put_be32(f, END_OF_REGISTERS);
    return 0;
}

/* Whether software could have left the value there, if only it writes it. */
static bool is_possible(const CsrInfo *info, uint64_t value)
{
    return !info->rw || !((value ^ info->reset) &
                          ~(info->rw | info->w1c | info->hw));
}

static int csr_file_get(QEMUFile *f, void *opaque, size_t size,
                        const VMStateField *field)
{
    CsrFile *file = opaque;
    CsrAccess access;
    uint32_t addr;

    for (unsigned i = 1; i < file->map->rows->len; i++) {
        reset_row(file, csr_row(file, i));
    }
    while ((addr = qemu_get_be32(f)) != END_OF_REGISTERS) {
        uint64_t value = qemu_get_be64(f);

        if (qemu_file_get_error(f)) {
            return qemu_file_get_error(f);
        }
        if (addr >= file->map->size || addr % CSR_BYTES ||
            !decode(file, addr, &access)) {
            error_report("saved state has an unknown register at 0x%x", addr);
            return -EINVAL;
        }
        if (!is_possible(access.info, value)) {
            error_report("saved state has the impossible value 0x%" PRIx64
                         " in %s[%u]", value, access.info->name, access.index);
            return -EINVAL;
        }
        *access.storage = value;
    }
    return 0;
}

const VMStateInfo vmstate_info_csr_file = {
    .name = "hfi-registers",
    .get = csr_file_get,
    .put = csr_file_put,
};
