/*
 * The tests' QLE7140 driver, as one of either card.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "qle7140/driver.h"

static void attach(Card *card, unsigned slot)
{
    Qle *qle = card->driver;

    *qle = (Qle) { card->machine, .peer = card->peer };
    slot_init(&qle->slot, card->machine, slot);
    card->slot = &qle->slot;
}

static void probe(Card *card)
{
    qle_probe(card->driver);
}

static void link_up(Card *card, Card *other)
{
    if (!other) {
        qle_link_up(card->driver);
        return;
    }
    qle_link_activate(card->driver);
    qle_link_activate(other->driver);
}

static void expect_link_down(Card *card)
{
    /* A packet may have been on its way out. */
    WAIT_FOR(card_read(card, A_ERR_STATUS) & R_ERR_IB_STATUS_CHANGED_MASK);
    card_write(card, A_ERR_CLEAR, R_ERR_SEND_DROPPED_DATA_PKT_MASK);
    qle_expect_link(card->driver, QLE_POLLING, QLE_DOWN);
}

static void reset_chip(Card *card)
{
    qle_write(card->driver, A_CONTROL, R_CONTROL_RESET_MASK);
}

static void send_packet(Card *card, const Packet *packet)
{
    Qle *qle = card->driver;

    qle_send(qle, qle->sent++ % QLE_LARGE_BUFFERS +
             (QLE_PBC_BYTES + packet->length > QLE_SMALL_BYTES) * FIRST_LARGE,
             packet);
}

static void send_with_length(Card *card, const Packet *packet, unsigned length)
{
    for (unsigned buffer = 0; buffer <= FIRST_LARGE; buffer += FIRST_LARGE) {
        qtest_writeq(card->machine->qts,
                     qle_buffer_address(card->driver, buffer), length);
        qle_fill(card->driver, buffer, packet, QLE_PBC_BYTES / sizeof(uint32_t),
                 qle_buffer_dwords(packet));
    }
}

static bool has_packet(Card *card)
{
    return qle_has_entry(card->driver, 0);
}

static void expect(Card *card, const Packet *packet)
{
    g_assert_false(qle_expect(card->driver, 0, packet) & R_RHF_TID_ERR_MASK);
}

static void prepare_expected(Card *card, Packet *packet, unsigned context,
                             unsigned tid)
{
    if (context < QLE_CONTEXTS) {
        qle_start_context(card->driver, context);
        qle_write_tid(card->driver, QLE_EXPECTED_TIDS +
                      context * QLE_EXPECTED_ENTRIES * QLE_TID_SLOT_BYTES,
                      machine_alloc(card->machine, QLE_PAGE_BYTES));
    }
    *packet = *PACKET_PSM(qle_psm_word(context, tid, 0, 0));
}

static void aim_dma(Card *card, uint64_t address)
{
    Qle *qle = card->driver;

    qle_write(qle, A_SEND_PIO_AVAIL_ADDR, address);
    qle_write(qle, A_RCV_HDR_ADDR, address);
    qle_write(qle, A_RCV_HDR_TAIL_ADDR, address);
    for (unsigned i = 0; i < QUEUE_ENTRIES; i++) {
        qle_write(qle, QLE_EAGER_TIDS + i * QLE_TID_SLOT_BYTES,
                  qle_tid(address));
    }
}

static void aim_interrupts(Card *card, uint64_t address, uint16_t data)
{
    slot_aim_msi(card->slot, address, data);
    qle_modify(card->driver, USER_CSR(RCV_HDR_HEAD, 0), 0, INTERRUPT_AFTER_ONE);
}

const CardType qle7140_card = {
    "qle7140", WIRE_FABRIC_INFINIBAND, QLE_BAR_BYTES, sizeof(Qle),
    .scratch = A_SCRATCH,
    .alarm = A_IBC_CTRL,
    .sizes = (const uint64_t[]) {
        A_RCV_HDR_CNT, A_RCV_HDR_ENT_SIZE, A_RCV_HDR_SIZE, A_IBC_CTRL,
        A_SEND_CTRL, A_RCV_HDR_HEAD, A_RCV_EGR_INDEX_HEAD, QLE_EAGER_TIDS, 0,
    },
    .last_pbc_length = QLE_LARGE_BYTES / sizeof(uint32_t) - 1,
    .last_context = QLE_CONTEXTS - 1,
    .last_tid = QLE_EXPECTED_ENTRIES - 1,
    attach, probe, link_up, expect_link_down, reset_chip, send_packet,
    send_with_length, has_packet, expect, prepare_expected, aim_dma,
    aim_interrupts,
};
