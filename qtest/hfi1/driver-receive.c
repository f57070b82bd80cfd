/*
 * The tests' HFI 100 driver: header queues and eager buffers.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "qemu/atomic.h"
#include "hfi1/driver.h"

#define DWORD sizeof(uint32_t)

static unsigned size_code(size_t bytes)
{
    return ctz64(bytes / HFI1_RCV_PAGE_BYTES) + 1;
}

static unsigned array_base(const ReceiveQueue *queue)
{
    return queue->index * (QUEUE_BUFFERS + QUEUE_TID_ENTRIES);
}

static uint64_t array_range(unsigned base, unsigned count)
{
    return IN_FIELD(RCV_ARRAY_RANGE, BASE, base / HFI1_RCV_ARRAY_GROUP) |
           IN_FIELD(RCV_ARRAY_RANGE, COUNT, count / HFI1_RCV_ARRAY_GROUP);
}

void queue_map_address(ReceiveQueue *queue, unsigned entry, uint64_t address,
                       size_t bytes)
{
    hfi1_write(queue->hfi,
               HFI1_RCV_ARRAY + (array_base(queue) + entry) * sizeof(uint64_t),
               R_RCV_ARRAY_WRITE_ENABLE_MASK |
               IN_FIELD(RCV_ARRAY, PAGE, address / HFI1_RCV_PAGE_BYTES) |
               IN_FIELD(RCV_ARRAY, SIZE, bytes ? size_code(bytes) : 0));
}

void queue_map_buffer(ReceiveQueue *queue, unsigned entry, void *buffer,
                      size_t bytes)
{
    queue_map_address(queue, entry,
                      machine_address(queue->hfi->machine, buffer), bytes);
}

void queue_restart(ReceiveQueue *queue)
{
    uint64_t ctrl = UNIT_CSR(RCV_CTXT_CTRL, queue->index);

    hfi1_write(queue->hfi, ctrl, 0);
    memset(queue->entries, 0, QUEUE_ENTRIES * queue->entry_dws * DWORD);
    queue->taken = 0;
    queue->eager_head = 0;
    queue_release(queue);
    hfi1_write(queue->hfi, ctrl, queue->ctrl | R_RCV_CTXT_CTRL_ENABLE_MASK |
               IN_FIELD(RCV_CTXT_CTRL, EGR_BUF_SIZE,
                        size_code(queue->buffer_bytes)));
}

void queue_start(Hfi1 *hfi, ReceiveQueue *queue)
{
    static const uint8_t entry_codes[] = {
        [2] = HFI1_ENTRY_2_DWS, [16] = HFI1_ENTRY_16_DWS,
        [32] = HFI1_ENTRY_32_DWS,
    };
    Machine *machine = hfi->machine;
    unsigned i = queue->index;

    queue->hfi = hfi;
    queue->entry_dws = queue->entry_dws ?: 32;
    queue->buffer_bytes = queue->buffer_bytes ?: 16 * KiB;
    queue->entries = machine_alloc(machine,
                                   QUEUE_ENTRIES * queue->entry_dws * DWORD);
    queue->buffers = machine_alloc(machine,
                                   QUEUE_BUFFERS * queue->buffer_bytes);
    queue->tail = machine_alloc(machine, sizeof(*queue->tail));

    hfi1_write(hfi, UNIT_CSR(RCV_CTXT_CTRL, i), 0);
    for (unsigned entry = 0; entry < QUEUE_BUFFERS; entry++) {
        queue_map_buffer(queue, entry,
                         queue->buffers + entry * queue->buffer_bytes,
                         queue->buffer_bytes);
    }
    hfi1_write(hfi, UNIT_CSR(RCV_EGR_CTRL, i),
               array_range(array_base(queue), QUEUE_BUFFERS));
    hfi1_write(hfi, UNIT_CSR(RCV_TID_CTRL, i),
               array_range(array_base(queue) + QUEUE_BUFFERS,
                           QUEUE_TID_ENTRIES));
    hfi1_write(hfi, UNIT_CSR(RCV_HDR_ADDR, i),
               machine_address(machine, queue->entries));
    hfi1_write(hfi, UNIT_CSR(RCV_HDR_TAIL_ADDR, i),
               machine_address(machine, queue->tail));
    hfi1_write(hfi, UNIT_CSR(RCV_HDR_CNT, i), QUEUE_ENTRIES / HFI1_HDRQ_GROUP);
    hfi1_write(hfi, UNIT_CSR(RCV_HDR_ENT_SIZE, i),
               entry_codes[queue->entry_dws]);
    hfi1_write(hfi, UNIT_CSR(RCV_HDR_SIZE, i), KDETH_HEADER_BYTES / DWORD);
    queue_restart(queue);
}

static unsigned head_dws(const ReceiveQueue *queue)
{
    return queue->taken % QUEUE_ENTRIES * queue->entry_dws;
}

static uint8_t *next_entry(const ReceiveQueue *queue)
{
    return queue->entries + head_dws(queue) * DWORD;
}

static size_t rhf_offset(const ReceiveQueue *queue)
{
    return queue->entry_dws * DWORD - HFI1_RHF_BYTES;
}

static uint64_t next_rhf(const ReceiveQueue *queue)
{
    return qatomic_load_acquire((uint64_t *)(next_entry(queue) +
                                             rhf_offset(queue)));
}

bool queue_has_entry(const ReceiveQueue *queue)
{
    return FIELD_EX64(next_rhf(queue), RHF, SEQUENCE) ==
           queue->taken % HFI1_RHF_LAST_SEQUENCE + 1;
}

Received queue_take(ReceiveQueue *queue)
{
    Received entry = {};
    size_t offset;

    WAIT_FOR(queue_has_entry(queue));
    entry.rhf = next_rhf(queue);
    offset = FIELD_EX64(entry.rhf, RHF, HEADER_OFFSET) * DWORD;
    entry.header = next_entry(queue) + offset;
    entry.header_bytes = rhf_offset(queue) - offset;
    if (entry.rhf & R_RHF_USE_EAGER_MASK) {
        queue->eager_head = FIELD_EX64(entry.rhf, RHF, EAGER_INDEX);
        g_assert_cmpuint(queue->eager_head, <, QUEUE_BUFFERS);
        entry.payload = queue->buffers +
            queue->eager_head * queue->buffer_bytes +
            FIELD_EX64(entry.rhf, RHF, EAGER_OFFSET) * HFI1_EAGER_ALIGN;
    }
    queue->taken++;
    return entry;
}

static Received take_header(ReceiveQueue *queue, const Packet *packet,
                            uint64_t errors)
{
    Received entry = queue_take(queue);

    g_assert_cmphex(entry.rhf & RHF_ERRORS, ==, errors);
    g_assert_cmpmem(entry.header, entry.header_bytes, packet->bytes,
                    packet->header_bytes);
    assert_field(entry.rhf, RHF, PACKET_DWS, packet_wire_bytes(packet) / DWORD);
    assert_field(entry.rhf, RHF, SC4, !!(packet->flags & PACKET_SC4));
    return entry;
}

uint64_t queue_take_packet(ReceiveQueue *queue, const Packet *packet)
{
    Received entry = take_header(queue, packet, 0);

    g_assert_cmpmem(entry.payload, entry.payload ? packet->payload_bytes : 0,
                    packet->bytes + packet->header_bytes,
                    packet->payload_bytes);
    assert_field(entry.rhf, RHF, USE_EAGER, !!packet->payload_bytes);
    return entry.rhf;
}

void queue_release(ReceiveQueue *queue)
{
    hfi1_write(queue->hfi, USER_CSR(RCV_EGR_INDEX_HEAD, queue->index),
               queue->eager_head);
    hfi1_write(queue->hfi, USER_CSR(RCV_HDR_HEAD, queue->index),
               head_dws(queue));
}

uint64_t queue_expect(ReceiveQueue *queue, const Packet *packet)
{
    uint64_t rhf = queue_take_packet(queue, packet);

    queue_release(queue);
    return rhf;
}

uint64_t queue_expect_header(ReceiveQueue *queue, const Packet *packet,
                             uint64_t errors)
{
    Received entry = take_header(queue, packet, errors);

    g_assert_null(entry.payload);
    queue_release(queue);
    return entry.rhf;
}

void queue_fill(ReceiveQueue *queue)
{
    for (unsigned i = 1; i < QUEUE_ENTRIES; i++) {
        const Packet *packet = PACKET();

        peer_send(queue->hfi->peer, packet);
        queue_take_packet(queue, packet);
    }
}

void queue_expect_nothing(ReceiveQueue *queue)
{
    settle();
    g_assert_false(queue_has_entry(queue));
    assert_csr(queue->hfi, USER_CSR(RCV_HDR_TAIL, queue->index),
               head_dws(queue));
}

uint64_t queue_check_delivery(ReceiveQueue *queue, const Packet *packet)
{
    peer_send(queue->hfi->peer, packet);
    return queue_expect(queue, packet);
}
