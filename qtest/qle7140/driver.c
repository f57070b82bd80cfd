/*
 * A small driver for the QLE7140.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "qemu/atomic.h"
#include "qle7140/driver.h"

#define DWORD sizeof(uint32_t)
#define TID_4K (2u << R_TID_SIZE_SHIFT)

uint64_t qle_read(Qle *qle, uint64_t csr)
{
    return qtest_readq(qle->machine->qts, qle->slot.bar + csr);
}

void qle_write(Qle *qle, uint64_t csr, uint64_t value)
{
    qtest_writeq(qle->machine->qts, qle->slot.bar + csr, value);
}

void qle_modify(Qle *qle, uint64_t csr, uint64_t clear, uint64_t set)
{
    qle_write(qle, csr, (qle_read(qle, csr) & ~clear) | set);
}

void qle_inject(Qle *qle, const char *faults)
{
    machine_inject(qle->machine, "hfi0", faults);
}

void qle_expect_interrupt(Qle *qle, uint64_t sources)
{
    WAIT_FOR(slot_take_message(&qle->slot, 0));
    assert_csr(qle, A_INT_STATUS, sources);
    qle_write(qle, A_INT_CLEAR, sources);
}

void qle_expect_no_interrupt(Qle *qle)
{
    settle();
    g_assert_false(slot_take_message(&qle->slot, 0));
}

void qle_expect_errors(Qle *qle, uint64_t errors)
{
    WAIT_FOR(qle_read(qle, A_ERR_STATUS));
    assert_csr(qle, A_ERR_STATUS, errors);
    qle_write(qle, A_ERR_CLEAR, errors);
    qle_expect_interrupt(qle, R_INT_ERROR_MASK);
}

void qle_link_command(Qle *qle, unsigned command, unsigned init_command)
{
    qle_modify(qle, A_IBC_CTRL, 0,
               command << R_IBC_CTRL_LINK_CMD_SHIFT |
               init_command << R_IBC_CTRL_LINK_INIT_CMD_SHIFT);
}

void qle_expect_link(Qle *qle, QleTraining training, QleLinkState state)
{
    uint64_t status;

    qle_expect_errors(qle, R_ERR_IB_STATUS_CHANGED_MASK);
    status = qle_read(qle, A_IBC_STATUS);
    g_assert_cmpuint(FIELD_EX64(status, IBC_STATUS, TRAINING), ==, training);
    g_assert_cmpuint(FIELD_EX64(status, IBC_STATUS, LINK_STATE), ==, state);
}

void qle_link_activate(Qle *qle)
{
    qle_expect_link(qle, QLE_LINK_UP, QLE_INIT);
    qle_link_command(qle, QLE_CMD_ARM, 0);
    qle_expect_link(qle, QLE_LINK_UP, QLE_ARMED);
    qle_link_command(qle, QLE_CMD_ACTIVATE, 0);
    qle_expect_link(qle, QLE_LINK_UP, QLE_ACTIVE);
}

void qle_link_up(Qle *qle)
{
    settle();
    peer_poll(qle->peer);
    qle_link_activate(qle);
    WAIT_FOR(link_is_up(&qle->peer->cable.link));
}

uint64_t qle_buffer_address(Qle *qle, unsigned buffer)
{
    uint64_t bases = qle_read(qle, A_SEND_PIO_BUF_BASE);

    return qle->slot.bar + (buffer < FIRST_LARGE ?
        (uint32_t)bases + buffer * QLE_SMALL_STRIDE :
        (bases >> 32) + (buffer - FIRST_LARGE) * QLE_LARGE_STRIDE);
}

void qle_fill(Qle *qle, unsigned buffer, const Packet *packet, size_t from,
              size_t to)
{
    uint64_t address = qle_buffer_address(qle, buffer);
    uint8_t bytes[QLE_PBC_BYTES + sizeof(packet->bytes)];

    stq_le_p(bytes, qle_buffer_dwords(packet) - 1);
    memcpy(bytes + QLE_PBC_BYTES, packet->bytes, packet->length);
    qtest_bufwrite(qle->machine->qts, address + from * DWORD,
                   bytes + from * DWORD, (to - from) * DWORD);
}

void qle_send(Qle *qle, unsigned buffer, const Packet *packet)
{
    qle_fill(qle, buffer, packet, 0, qle_buffer_dwords(packet));
}

unsigned qle_avail(Qle *qle, unsigned buffer)
{
    return extract64(ldq_le_p(&qle->avail[buffer / QLE_BUFFERS_PER_AVAIL_WORD]),
                     buffer % QLE_BUFFERS_PER_AVAIL_WORD * 2, 2);
}

uint32_t qle_tid(uint64_t address)
{
    return address >> QLE_TID_ADDRESS_SHIFT | TID_4K;
}

static uint32_t tid_of(Qle *qle, const void *page)
{
    return qle_tid(machine_address(qle->machine, page));
}

void qle_write_tid(Qle *qle, uint64_t slot, const void *page)
{
    qtest_writel(qle->machine->qts, qle->slot.bar + slot,
                 page ? tid_of(qle, page) : 0);
}

void qle_start_context(Qle *qle, unsigned context)
{
    QleQueue *queue = &qle->queues[context];
    Machine *machine = qle->machine;
    uint64_t tids[QLE_EAGER_ENTRIES];

    *queue = (QleQueue) {
        .entries = machine_alloc(machine, QUEUE_ENTRIES * ENTRY_DWS * DWORD),
        .buffers = machine_alloc(machine, EAGER_BUFFERS * TEST_MTU),
        .tail = machine_alloc(machine, sizeof(uint64_t)),
    };
    for (unsigned i = 0; i < QLE_EAGER_ENTRIES; i++) {
        stq_le_p(&tids[i],
                 tid_of(qle, queue->buffers + i % EAGER_BUFFERS * TEST_MTU));
    }
    qtest_bufwrite(machine->qts,
                   qle->slot.bar + QLE_EAGER_TIDS + context * sizeof(tids),
                   tids, sizeof(tids));
    qle_modify(qle, A_RCV_CTRL, BIT(context), 0);
    qle_write(qle, A_RCV_HDR_ADDR + context * sizeof(uint64_t),
              machine_address(machine, queue->entries));
    qle_write(qle, A_RCV_HDR_TAIL_ADDR + context * sizeof(uint64_t),
              machine_address(machine, queue->tail));
    qle_modify(qle, A_RCV_CTRL, 0, BIT(context) | R_RCV_CTRL_TAIL_UPD_MASK |
               BIT(R_RCV_CTRL_INTR_AVAIL_SHIFT + context));
}

uint64_t qle_psm_word(unsigned context, unsigned tid, unsigned offset_dws,
                      uint64_t flags)
{
    uint64_t word = offset_dws | (tid << R_PSM_TID_SHIFT & R_PSM_TID_MASK) |
                    (context << R_PSM_CONTEXT_SHIFT & R_PSM_CONTEXT_MASK) |
                    flags | QLE_PSM_VERSION << R_PSM_VERSION_SHIFT;
    uint16_t checksum = PACKET_LNH_BTH + packet_wire_bytes(PACKET(
        .extension_bytes = PSM_HEADER_BYTES)) / DWORD - word - (word >> 16) -
        (word >> 48);

    return FIELD_DP64(word, PSM, CHECKSUM, checksum);
}

bool qle_has_entry(Qle *qle, unsigned context)
{
    const QleQueue *queue = &qle->queues[context];

    return qatomic_load_acquire(queue->tail) !=
           queue->taken % QUEUE_ENTRIES * ENTRY_DWS;
}

uint64_t qle_expect(Qle *qle, unsigned context, const Packet *packet)
{
    QleQueue *queue = &qle->queues[context];
    unsigned head = queue->taken % QUEUE_ENTRIES * ENTRY_DWS;
    const uint8_t *entry = queue->entries + head * DWORD;
    uint64_t rhf;

    WAIT_FOR(qle_has_entry(qle, context));
    queue->taken++;
    rhf = ldq_le_p(entry);
    g_assert_cmpuint(FIELD_EX64(rhf, RHF, PACKET_DWS) * DWORD, ==,
                     packet_wire_bytes(packet));
    g_assert_cmpmem(entry + QLE_RHF_BYTES, packet->header_bytes, packet->bytes,
                    packet->header_bytes);
    if (FIELD_EX64(rhf, RHF, TYPE) != QLE_RCV_EXPECTED &&
        !(rhf & R_RHF_TID_ERR_MASK)) {
        unsigned index = queue->eager_taken++ % QLE_EAGER_ENTRIES;

        g_assert_cmpuint(FIELD_EX64(rhf, RHF, EAGER_INDEX), ==, index);
        g_assert_cmpmem(queue->buffers + index % EAGER_BUFFERS * TEST_MTU,
                        packet->payload_bytes,
                        packet->bytes + packet->header_bytes,
                        packet->payload_bytes);
        qle_write(qle, USER_CSR(RCV_EGR_INDEX_HEAD, context), index);
    }
    qle_write(qle, USER_CSR(RCV_HDR_HEAD, context),
              queue->taken % QUEUE_ENTRIES * ENTRY_DWS);
    return rhf;
}

void qle_probe(Qle *qle)
{
    slot_capture_msi(&qle->slot);
    qle->avail = machine_alloc(qle->machine, QLE_PAGE_BYTES);
    qle_write(qle, A_ERR_CLEAR, UINT64_MAX);
    qle_write(qle, A_ERR_MASK, UINT64_MAX);
    qle_write(qle, A_HW_ERR_MASK, UINT64_MAX);
    qle_write(qle, A_RCV_BTH_QP, PSM_QPN);
    qle_write(qle, A_RCV_HDR_SIZE, PSM_HEADER_DWS);
    qle_write(qle, A_RCV_HDR_CNT, QUEUE_ENTRIES);
    qle_write(qle, A_RCV_HDR_ENT_SIZE, ENTRY_DWS);
    qle_write(qle, A_RCV_PARTITION_KEY, TEST_PKEY);
    qle_write(qle, A_SEND_PIO_AVAIL_ADDR,
              machine_address(qle->machine, qle->avail));
    qle_write(qle, A_SEND_CTRL, R_SEND_CTRL_PIO_ENABLE_MASK |
              R_SEND_CTRL_PIO_BUF_AVAIL_UPD_MASK);
    qle_start_context(qle, 0);
    qle_write(qle, A_IBC_CTRL, (QLE_LARGE_BYTES / DWORD + 1) <<
              R_IBC_CTRL_MAX_PKT_LEN_SHIFT);
    qle_write(qle, A_CONTROL, R_CONTROL_LINK_ENABLE_MASK);
    qle_write(qle, A_INT_MASK, UINT64_MAX);
    qle_expect_link(qle, QLE_POLLING, QLE_DOWN);
}
