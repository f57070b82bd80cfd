/*
 * Omni-Path HFI 100: saved state.
 *
 * Registers are saved by address (see csr.c), so this lists only what the
 * guest cannot read. Users keep snapshots: add to it through subsections.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "hw/pci/msix.h"
#include "hfi1.h"

static bool link_state_is_known(void *opaque, int version_id)
{
    switch (((const Hfi1Link *)opaque)->state) {
    case HFI1_PHYS_POLLING:
    case HFI1_PHYS_DISABLED:
    case HFI1_PHYS_VERIFY_CAP:
    case HFI1_PHYS_LINK_UP:
    case HFI1_PHYS_OFFLINE:
        return true;
    default:
        return false;
    }
}

static const VMStateDescription vmstate_link = {
    .name = "hfi1-link",
    .fields = (const VMStateField[]) {
        VMSTATE_UINT8(state, Hfi1Link),
        VMSTATE_VALIDATE("the physical state is known", link_state_is_known),
        VMSTATE_UINT8(host_busy, Hfi1Link),
        VMSTATE_BOOL(quick, Hfi1Link),
        VMSTATE_TIMER_PTR(patience, Hfi1Link),
        VMSTATE_BOOL(idle_message_unread, Hfi1Link),
        VMSTATE_UINT64(idle_message, Hfi1Link),
        VMSTATE_END_OF_LIST()
    },
};

static bool ring_position_is_valid(void *opaque, int version_id)
{
    const Hfi1SendContext *sc = opaque;
    unsigned depth = FIELD_EX64(sc->ctrl, SEND_CTXT_CTRL, DEPTH);

    return sc->head < MAX(depth, 1) && sc->complete <= depth;
}

static const VMStateDescription vmstate_send_context = {
    .name = "hfi1-send-context",
    .fields = (const VMStateField[]) {
        VMSTATE_UINT16(head, Hfi1SendContext),
        VMSTATE_UINT16(complete, Hfi1SendContext),
        VMSTATE_VALIDATE("the head is in the ring", ring_position_is_valid),
        VMSTATE_UINT16(freed, Hfi1SendContext),
        VMSTATE_UINT16(returned, Hfi1SendContext),
        VMSTATE_END_OF_LIST()
    },
};

static const VMStateDescription vmstate_sdma_engine = {
    .name = "hfi1-sdma-engine",
    .fields = (const VMStateField[]) {
        VMSTATE_UINT8(generation, Hfi1SdmaEngine),
        VMSTATE_UINT32(unreported, Hfi1SdmaEngine),
        VMSTATE_UINT8_2DARRAY(headers, Hfi1SdmaEngine, HFI1_AHG_SLOTS,
                              HFI1_AHG_HEADER_BYTES),
        VMSTATE_END_OF_LIST()
    },
};

static bool sequence_is_valid(void *opaque, int version_id)
{
    return ((const Hfi1RcvContext *)opaque)->sequence <= HFI1_RHF_LAST_SEQUENCE;
}

static const VMStateDescription vmstate_rcv_context = {
    .name = "hfi1-receive-context",
    .fields = (const VMStateField[]) {
        VMSTATE_UINT8(sequence, Hfi1RcvContext),
        VMSTATE_VALIDATE("the sequence is at most 13", sequence_is_valid),
        VMSTATE_BOOL(stalled, Hfi1RcvContext),
        VMSTATE_END_OF_LIST()
    },
};

static int hfi1_pre_save(void *opaque)
{
    hfi_card_pre_save(opaque);
    for (unsigned context = 0; context < HFI1_SEND_CONTEXTS; context++) {
        hfi1_pio_collect(opaque, context);
    }
    return 0;
}

static int hfi1_post_load(void *opaque, int version_id)
{
    Hfi1State *s = opaque;

    hfi_card_post_load(&s->card);
    /* When the VM runs, each sender finds out whether it has work left. */
    bitmap_fill(s->pio.stalled, HFI1_SEND_CONTEXTS);
    s->sdma.stalled = MAKE_64BIT_MASK(0, HFI1_SDMA_ENGINES);
    return 0;
}

const VMStateDescription vmstate_hfi1 = {
    .name = TYPE_HFI1,
    .version_id = 1,
    .minimum_version_id = 1,
    .pre_save = hfi1_pre_save,
    .pre_load = hfi_card_pre_load,
    .post_load = hfi1_post_load,
    .fields = (const VMStateField[]) {
        VMSTATE_PCI_DEVICE(card.pci, Hfi1State),
        VMSTATE_MSIX(card.pci, Hfi1State),
        VMSTATE_STRUCT(card.pci.exp.aer_log, Hfi1State, 0,
                       vmstate_pcie_aer_log, PCIEAERLog),
        VMSTATE_UINT64(card.guid, Hfi1State),
        VMSTATE_SINGLE(card.csrs, Hfi1State, 0, vmstate_info_csr_file, CsrFile),
        VMSTATE_STRUCT(card.port, Hfi1State, 0, vmstate_hfi_port, HfiPort),
        VMSTATE_STRUCT(qsfp, Hfi1State, 0, vmstate_hfi1_qsfp, Hfi1Qsfp),
        VMSTATE_STRUCT(link, Hfi1State, 0, vmstate_link, Hfi1Link),

        VMSTATE_BOOL(firmware.authenticated, Hfi1State),
        VMSTATE_UINT64(firmware.messages_due, Hfi1State),
        VMSTATE_BUFFER(firmware.data_ram, Hfi1State),
        VMSTATE_BUFFER(firmware.code_ram, Hfi1State),

        VMSTATE_STRUCT_ARRAY(pio.contexts, Hfi1State, HFI1_SEND_CONTEXTS, 0,
                             vmstate_send_context, Hfi1SendContext),
        VMSTATE_UINT16_ARRAY(pio.written, Hfi1State, HFI1_PIO_BLOCKS),
        VMSTATE_BUFFER(pio.memory, Hfi1State),
        VMSTATE_STRUCT_ARRAY(sdma.engines, Hfi1State, HFI1_SDMA_ENGINES, 0,
                             vmstate_sdma_engine, Hfi1SdmaEngine),
        VMSTATE_UINT16(card.pacer.idle_engines, Hfi1State),
        VMSTATE_TIMER_PTR(card.pacer.timer, Hfi1State),

        VMSTATE_STRUCT_ARRAY(rx.contexts, Hfi1State, HFI1_RCV_CONTEXTS, 0,
                             vmstate_rcv_context, Hfi1RcvContext),
        VMSTATE_BOOL(rx.awaiting_host, Hfi1State),
        VMSTATE_UINT64_ARRAY(rx.array, Hfi1State, HFI1_RCV_ARRAY_ENTRIES),
        VMSTATE_END_OF_LIST()
    },
};
