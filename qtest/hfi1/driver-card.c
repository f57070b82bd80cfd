/*
 * The tests' HFI 100 driver, as one of either card.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "hfi1/driver.h"

enum { PIO_THRESHOLD = 256, VERBS = 1, PIO = HFI1_SEND_CONTEXTS - 1 };

static void attach(Card *card, unsigned slot)
{
    Hfi1 *hfi = card->driver;

    hfi1_attach(hfi, card->machine, slot);
    hfi->peer = card->peer;
    card->slot = &hfi->slot;
}

static void probe(Card *card)
{
    hfi1_probe(card->driver);
}

static void link_up(Card *card, Card *other)
{
    if (other) {
        hfi1_link_up_pair(card->driver, other->driver);
    } else {
        hfi1_link_up(card->driver);
    }
}

static void expect_link_down(Card *card)
{
    hfi1_expect_link_down(card->driver, HFI1_DOWN_SIGNAL_LOST);
}

static void reset_chip(Card *card)
{
    hfi1_write(card->driver, A_CCE_DC_CTRL, R_CCE_DC_CTRL_RESET_MASK);
}

static void send_packet(Card *card, const Packet *packet)
{
    Hfi1 *hfi = card->driver;

    if (packet->payload_bytes > PIO_THRESHOLD) {
        sdma_send(&hfi->sdma[0], packet);
    } else {
        pio_send(&hfi->pio, packet);
    }
}

static void send_with_length(Card *card, const Packet *packet, unsigned length)
{
    uint64_t pbc = (hfi1_pbc(packet) & ~R_PBC_LENGTH_DWS_MASK) |
                   IN_FIELD(PBC, LENGTH_DWS, length);
    Hfi1 *hfi = card->driver;

    sdma_send_with_pbc(&hfi->sdma[0], pbc, packet);
    pio_send_with_pbc(&hfi->pio, pbc, packet);
}

static bool has_packet(Card *card)
{
    return queue_has_entry(&((Hfi1 *)card->driver)->verbs);
}

static void expect(Card *card, const Packet *packet)
{
    queue_expect(&((Hfi1 *)card->driver)->verbs, packet);
}

static void prepare_expected(Card *card, Packet *packet, unsigned context,
                             unsigned tid)
{
    ReceiveQueue queue = { context };

    if (context < HFI1_RCV_CONTEXTS) {
        queue_start(card->driver, &queue);
        queue_map_buffer(&queue, QUEUE_BUFFERS, queue.buffers,
                         queue.buffer_bytes);
    }
    *packet = *PACKET_KDETH(IN_FIELD(KDETH_QP, CONTEXT, context),
                            IN_FIELD(KDETH, TID, tid) |
                            IN_FIELD(KDETH, TID_CTRL, 1));
}

static void aim_dma(Card *card, uint64_t address)
{
    Hfi1 *hfi = card->driver;
    const Packet *expected = PACKET_KDETH(VERBS, IN_FIELD(KDETH, TID_CTRL, 1));

    hfi1_write(hfi, UNIT_CSR(SEND_CTXT_CREDIT_RETURN_ADDR, PIO), address);
    hfi1_write(hfi, UNIT_CSR(SEND_DMA_HEAD_ADDR, 0), address);
    hfi1_write(hfi, UNIT_CSR(RCV_HDR_ADDR, VERBS), address);
    hfi1_write(hfi, UNIT_CSR(RCV_HDR_TAIL_ADDR, VERBS), address);
    hfi1_modify(hfi, UNIT_CSR(RCV_CTXT_CTRL, VERBS), 0,
                R_RCV_CTXT_CTRL_TAIL_UPD_MASK);
    for (unsigned entry = 0; entry <= QUEUE_BUFFERS; entry++) {
        queue_map_address(&hfi->verbs, entry, address, hfi->verbs.buffer_bytes);
    }

    /* Ordinary traffic would not use these three. */
    hfi1_write(hfi, UNIT_CSR(SEND_DMA_BASE_ADDR, 1), address);
    sdma_send(&hfi->sdma[1], expected);
    sdma_queue(&hfi->sdma[2], address, HFI1_PIO_BLOCK_BYTES,
               SDMA_FIRST | SDMA_LAST, 0);
    sdma_write_tail(&hfi->sdma[2]);
    peer_try_send(hfi->peer, expected);
}

static void aim_interrupts(Card *card, uint64_t address, uint16_t data)
{
    Hfi1 *hfi = card->driver;

    hfi1_modify(hfi, UNIT_CSR(RCV_CTXT_CTRL, VERBS), 0,
                R_RCV_CTXT_CTRL_INTR_AVAIL_MASK);
    hfi1_enable_interrupt(hfi, HFI1_IS_RCV_AVAIL + VERBS);
    for (unsigned vector = 1; vector <= hfi->vectors_used; vector++) {
        slot_aim_vector(&hfi->slot, vector, address, data);
    }
}

const CardType hfi1_card = {
    "hfi1", WIRE_FABRIC_OMNI_PATH, HFI1_BAR_BYTES, sizeof(Hfi1),
    .scratch = A_CCE_SCRATCH,
    .alarm = A_CCE_INT_FORCE,
    .sizes = (const uint64_t[]) {
        UNIT_CSR(SEND_CTXT_CTRL, PIO), A_SEND_DMA_LEN_GEN, A_SEND_DMA_TAIL,
        UNIT_CSR(RCV_HDR_CNT, VERBS), UNIT_CSR(RCV_HDR_ENT_SIZE, VERBS),
        UNIT_CSR(RCV_EGR_CTRL, VERBS), UNIT_CSR(RCV_TID_CTRL, VERBS),
        USER_CSR(RCV_HDR_HEAD, VERBS), USER_CSR(RCV_EGR_INDEX_HEAD, VERBS),
        A_RCV_QP_MAP_TABLE, 0,
    },
    .last_pbc_length = RING_MAX_PACKET / sizeof(uint32_t) - 1,
    .last_context = HFI1_RCV_CONTEXTS - 1,
    .last_tid = QUEUE_TID_ENTRIES / 2 - 1,
    attach, probe, link_up, expect_link_down, reset_chip, send_packet,
    send_with_length, has_packet, expect, prepare_expected, aim_dma,
    aim_interrupts,
};
