/*
 * Omni-Path HFI 100: the blocks put together behind BAR 0.
 *
 * The card works within the guest's accesses, and when its port calls
 * hfi1_chip_service(); both hold QEMU's big lock.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "hfi1.h"
#include "hw/common/trace.h"

static const CsrBlock *const csr_blocks[] = {
    &hfi1_cce_csrs, &hfi1_interrupt_csrs,
    &hfi1_asic_csrs, &hfi1_misc_csrs, &hfi1_eprom_csrs, &hfi1_qsfp_csrs,
    &hfi1_dc_csrs, &hfi1_8051_csrs, &hfi1_link_csrs,
    &hfi1_egress_csrs, &hfi1_pio_csrs, &hfi1_send_context_csrs,
    &hfi1_sdma_csrs, &hfi1_sdma_engine_csrs,
    &hfi1_rx_csrs, &hfi1_rcv_context_csrs, &hfi1_rcv_user_csrs,
    &hfi1_counter_csrs, &hfi1_port_counter_csrs,
};

static const CsrField csr_fields[] = {
#include "hfi1-fields.c.inc"
    {}
};

void hfi1_chip_finish(Hfi1State *s)
{
    hfi_card_finish(&s->card);
    hfi1_interrupts_send(s);
}

void hfi1_chip_service(DeviceState *device)
{
    Hfi1State *s = hfi1_of(device);

    /* What the peer sent before it took the link down still arrives. */
    if (!link_is_up(&s->card.port.plug.link)) {
        hfi1_rx_service(s);
        hfi1_qsfp_update(s);
    }
    hfi1_link_service(s);
    hfi1_rx_service(s);
    if (hfi1_egress_resume(s)) {
        hfi1_pio_resume(s);
        hfi1_sdma_resume(s);
    }
    hfi1_chip_finish(s);
}

static uint64_t csr_region_read(void *opaque, hwaddr addr, unsigned size)
{
    Hfi1State *s = opaque;
    /* No access overtakes the stores before it. */
    bool has_looked = hfi1_pio_look(s);
    uint64_t value = csr_read(&s->card.csrs, addr, size);

    if (unlikely(has_looked || s->card.faults.any_due)) {
        hfi1_chip_finish(s);
    }
    return value;
}

static void csr_region_write(void *opaque, hwaddr addr, uint64_t value,
                             unsigned size)
{
    Hfi1State *s = opaque;

    hfi1_pio_look(s);
    csr_write(&s->card.csrs, addr, value, size);
    hfi1_chip_finish(s);
}

static const MemoryRegionOps csr_ops = {
    .read = csr_region_read,
    .write = csr_region_write,
    .endianness = DEVICE_LITTLE_ENDIAN,
    .valid = { .max_access_size = CSR_BYTES, .accepts = hfi_card_accepts },
    .impl.max_access_size = CSR_BYTES,
};

void hfi1_chip_reset(Hfi1State *s, Hfi1ResetCause cause)
{
    trace_hfi1_reset(hfi_name(s), cause);
    if (cause == HFI1_CARD_RESET) {
        csr_reset(&s->card.csrs, HFI1_RESET_ASIC);
    }
    hfi1_dc_reset(s);
    csr_reset(&s->card.csrs, HFI1_RESET_CORE);
    bitmap_zero(s->cce.vectors_due, HFI1_MSIX_VECTORS);
    if (cause != HFI1_RETRAINING_RESET) {
        hfi1_qsfp_reset(s);
    }
    hfi1_pio_reset(s);
    hfi1_sdma_reset(s);
    hfi_pacer_reset(&s->card.pacer);
    hfi1_rx_reset(s);
    s->link.host_busy = HFI1_HOST_STARTING_SDMA;
    /* The peer is told from the main loop. */
    hfi_port_kick(&s->card.port);
}

bool hfi1_chip_realize(Hfi1State *s, Error **errp)
{
    static const CsrMap *map;

    if (!hfi1_pio_realize(s, errp)) {
        return false;
    }
    map = map ?: csr_map_new(csr_blocks, ARRAY_SIZE(csr_blocks), HFI1_PIO,
                             csr_fields);
    csr_file_init(&s->card.csrs, map, DEVICE(s));

    memory_region_init_io(&s->csr_region, OBJECT(s), &csr_ops, s, "hfi1.csr",
                          HFI1_PIO);
    memory_region_init_io(&s->rcv_array_region, OBJECT(s), &hfi1_rcv_array_ops,
                          s, "hfi1.rcvarray", sizeof(s->rx.array));
    memory_region_add_subregion_overlap(&s->bar, 0, &s->csr_region, -1);
    memory_region_add_subregion(&s->bar, HFI1_RCV_ARRAY, &s->rcv_array_region);

    hfi1_qsfp_realize(s);
    hfi1_link_realize(s);
    return true;
}

void hfi1_chip_unrealize(Hfi1State *s)
{
    bitmap_zero(s->cce.vectors_due, HFI1_MSIX_VECTORS);
    hfi1_link_unrealize(s);
    hfi1_qsfp_unrealize(s);
    hfi1_pio_unrealize(s);
    /* Each holds a reference to the card, which would never be finalized. */
    memory_region_del_subregion(&s->bar, &s->csr_region);
    memory_region_del_subregion(&s->bar, &s->rcv_array_region);
}
