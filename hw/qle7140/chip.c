/*
 * InfiniPath QLE7140: the blocks put together behind BAR 0.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "qle7140.h"
#include "hw/common/trace.h"

/* Board 2, software interface 2, architecture 2, chip 4.2 */
#define REVISION 0x202020402ull

static void control_write(const CsrAccess *access)
{
    QleState *s = access->device;

    if (access->value & R_CONTROL_RESET_MASK) {
        qle_chip_reset(s);
        qle_error(s, R_ERR_RESET_NEGATED_MASK);
        return;
    }
    if ((access->value ^ access->old) & R_CONTROL_LINK_ENABLE_MASK) {
        qle_link_enable(s, access->value & R_CONTROL_LINK_ENABLE_MASK);
    }
    /* It may have thawed. */
    hfi_port_kick(&s->card.port);
}

static const CsrInfo chip_rows[] = {
    CSR(REVISION, .reset = REVISION),
    CSR(CONTROL, QLE_FIELD(control),
        .rw = R_CONTROL_FREEZE_MASK | R_CONTROL_LINK_ENABLE_MASK,
        .write = control_write),
    CSR(PAGE_ALIGN, .reset = QLE_PAGE_BYTES),
    CSR(PORT_CNT, .reset = QLE_CONTEXTS),
    CSR(SEND_REG_BASE),
    CSR(USER_REG_BASE, .reset = QLE_USER),
    CSR(CNTR_REG_BASE, .reset = QLE_COUNTERS),
    CSR(SCRATCH, .rw = CSR_ALL_BITS),
    CSR(HW_DIAG_CTRL, QLE_FIELD(diag_ctrl), .rw = CSR_ALL_BITS),
    {}
};

static const CsrBlock chip_csrs = { chip_rows };

static const CsrBlock *const csr_blocks[] = {
    &chip_csrs, &qle_interrupt_csrs, &qle_board_csrs, &qle_link_csrs,
    &qle_pio_csrs, &qle_rx_csrs, &qle_context_csrs, &qle_user_csrs,
    &qle_counter_csrs,
};

static const CsrField csr_fields[] = {
#include "qle7140-fields.c.inc"
    {}
};

void qle_chip_finish(QleState *s)
{
    hfi_card_finish(&s->card);
    qle_interrupts_send(s);
}

void qle_chip_service(DeviceState *device)
{
    QleState *s = qle_of(device);

    /* What the peer sent before it took the link down still arrives. */
    if (!link_is_up(&s->card.port.cable->link)) {
        qle_rx_service(device);
    }
    qle_link_service(s);
    qle_rx_service(device);
    qle_pio_service(s);
    qle_chip_finish(s);
}

static uint64_t csr_region_read(void *opaque, hwaddr addr, unsigned size)
{
    QleState *s = opaque;
    uint64_t value;

    qle_pio_collect(s);
    value = csr_read(&s->card.csrs, addr, size);
    qle_chip_finish(s);
    return value;
}

static void csr_region_write(void *opaque, hwaddr addr, uint64_t value,
                             unsigned size)
{
    QleState *s = opaque;

    qle_pio_collect(s);
    csr_write(&s->card.csrs, addr, value, size);
    qle_chip_finish(s);
}

static const MemoryRegionOps csr_ops = {
    .read = csr_region_read,
    .write = csr_region_write,
    .endianness = DEVICE_LITTLE_ENDIAN,
    .valid = { .max_access_size = CSR_BYTES, .accepts = hfi_card_accepts },
    .impl.max_access_size = CSR_BYTES,
};

void qle_chip_reset(QleState *s)
{
    trace_qle_reset(hfi_name(s));
    csr_reset(&s->card.csrs, 0);
    s->interrupts.signalled = 0;
    qle_board_update(s);
    qle_link_reset(s);
    qle_pio_reset(s);
    hfi_pacer_reset(&s->card.pacer);
    qle_contexts_reset(s);
    /* The peer is told from the main loop. */
    hfi_port_kick(&s->card.port);
}

bool qle_chip_realize(QleState *s, Error **errp)
{
    static const CsrMap *map;

    if (!qle_pio_realize(s, errp)) {
        return false;
    }
    map = map ?: csr_map_new(csr_blocks, ARRAY_SIZE(csr_blocks), QLE_PIO,
                             csr_fields);
    csr_file_init(&s->card.csrs, map, DEVICE(s));
    memory_region_init_io(&s->csr_region, OBJECT(s), &csr_ops, s, "qle7140.csr",
                          QLE_PIO);
    memory_region_add_subregion_overlap(&s->bar, 0, &s->csr_region, -1);
    qle_contexts_realize(s);
    qle_link_realize(s);
    qle_eeprom_init(&s->board.eeprom, s->card.guid,
                    extract64(s->card.guid, 0, HFI_GUID_SERIAL_BITS));
    return true;
}

void qle_chip_unrealize(QleState *s)
{
    qle_link_unrealize(s);
    qle_contexts_unrealize(s);
    qle_pio_unrealize(s);
    memory_region_del_subregion(&s->bar, &s->csr_region);
}
