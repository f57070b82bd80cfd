/*
 * InfiniPath QLE7140: saved state.
 *
 * Registers are saved by address (see csr.c), so this lists only what the
 * guest cannot read. Users keep snapshots: add to it through subsections.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "qle7140.h"

static bool link_state_is_known(void *opaque, int version_id)
{
    const QleLink *link = opaque;

    if (link->training == QLE_LINK_UP) {
        return link->state >= QLE_INIT && link->state <= QLE_ACTIVE;
    }
    return link->state == QLE_DOWN &&
           (link->training == QLE_DISABLED || link->training == QLE_POLLING ||
            link->training == QLE_SLEEPING);
}

static const VMStateDescription vmstate_link = {
    .name = "qle7140-link",
    .fields = (const VMStateField[]) {
        VMSTATE_UINT8(training, QleLink),
        VMSTATE_UINT8(state, QleLink),
        VMSTATE_VALIDATE("the link's state is known", link_state_is_known),
        VMSTATE_TIMER_PTR(patience, QleLink),
        VMSTATE_END_OF_LIST()
    },
};

static bool buffer_is_valid(void *opaque, int version_id)
{
    const QleBuffer *buffer = opaque;

    /* Even in a small buffer, that length stays within the chip's memory. */
    return buffer->state < QLE_BUFFER_STATES &&
           buffer->dwords * DWORD < QLE_LARGE_BYTES &&
           (buffer->dwords || (buffer->state != QLE_BUFFER_WATCHED &&
                               buffer->state != QLE_BUFFER_QUEUED));
}

static const VMStateDescription vmstate_buffer = {
    .name = "qle7140-send-buffer",
    .fields = (const VMStateField[]) {
        VMSTATE_UINT8(state, QleBuffer),
        VMSTATE_UINT16(dwords, QleBuffer),
        VMSTATE_VALIDATE("the send buffer is possible", buffer_is_valid),
        VMSTATE_BOOL(generation, QleBuffer),
        VMSTATE_UINT32(marker, QleBuffer),
        VMSTATE_INT64(watched_since_us, QleBuffer),
        VMSTATE_UINT64(turn, QleBuffer),
        VMSTATE_END_OF_LIST()
    },
};

static const VMStateDescription vmstate_context = {
    .name = "qle7140-receive-context",
    .fields = (const VMStateField[]) {
        VMSTATE_BOOL(wants_interrupt, QleContext),
        VMSTATE_BOOL(stalled, QleContext),
        VMSTATE_END_OF_LIST()
    },
};

static int qle_post_load(void *opaque, int version_id)
{
    QleState *s = opaque;

    hfi_card_post_load(&s->card);
    /* When the VM runs, what was queued is found, and goes first. */
    s->pio.any_queued = true;
    hfi_pacer_stall(&s->card.pacer, 0);
    hfi_pacer_stall(&s->card.pacer, CABLE_LANE_VL15);
    return 0;
}

const VMStateDescription vmstate_qle7140 = {
    .name = TYPE_QLE7140,
    .version_id = 1,
    .minimum_version_id = 1,
    .pre_save = hfi_card_pre_save,
    .pre_load = hfi_card_pre_load,
    .post_load = qle_post_load,
    .fields = (const VMStateField[]) {
        VMSTATE_PCI_DEVICE(card.pci, QleState),
        VMSTATE_STRUCT(card.pci.exp.aer_log, QleState, 0, vmstate_pcie_aer_log,
                       PCIEAERLog),
        VMSTATE_UINT64(card.guid, QleState),
        VMSTATE_SINGLE(card.csrs, QleState, 0, vmstate_info_csr_file, CsrFile),
        VMSTATE_STRUCT(card.port, QleState, 0, vmstate_hfi_port, HfiPort),
        VMSTATE_UINT32(interrupts.signalled, QleState),
        VMSTATE_STRUCT(board.eeprom, QleState, 0, vmstate_qle_eeprom,
                       QleEeprom),
        VMSTATE_STRUCT(link, QleState, 0, vmstate_link, QleLink),

        VMSTATE_STRUCT_ARRAY(pio.buffers, QleState, QLE_BUFFERS, 0,
                             vmstate_buffer, QleBuffer),
        VMSTATE_UINT64(pio.next_turn, QleState),
        VMSTATE_BOOL(pio.freed, QleState),
        VMSTATE_BUFFER_POINTER_UNSAFE(pio.memory, QleState, 0, QLE_PIO_BYTES),

        VMSTATE_STRUCT_ARRAY(rx.contexts, QleState, QLE_CONTEXTS, 0,
                             vmstate_context, QleContext),
        VMSTATE_UINT32_2DARRAY(rx.eager, QleState, QLE_CONTEXTS,
                               QLE_EAGER_ENTRIES),
        VMSTATE_UINT32_2DARRAY(rx.expected, QleState, QLE_CONTEXTS,
                               QLE_EXPECTED_ENTRIES),
        VMSTATE_END_OF_LIST()
    },
};
