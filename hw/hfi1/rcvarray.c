/*
 * Omni-Path HFI 100: the RcvArray, whose entries are the buffers that payloads
 * go to. A context uses some as an eager ring, and others by TID.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "hfi1.h"
#include "hw/common/trace.h"

/* As far as the RHF's offset reaches. */
#define MAX_EAGER_BYTES (BIT(R_RHF_EAGER_OFFSET_LENGTH) * HFI1_EAGER_ALIGN)

enum { TID_FIRST = 1, TID_SECOND, LARGE_OFFSET_UNIT = 64 };

typedef struct Buffer {
    dma_addr_t addr;
    size_t size;    /* 0 if the entry is invalid */
} Buffer;

static size_t decode_size(unsigned code)
{
    return code ? (size_t)HFI1_RCV_PAGE_BYTES << (code - 1) : 0;
}

static Buffer buffer_at(const Hfi1Rx *rx, uint64_t range, size_t index)
{
    size_t place = FIELD_EX64(range, RCV_ARRAY_RANGE, BASE) *
                   HFI1_RCV_ARRAY_GROUP + index;

    if (index >= hfi1_array_entries(range) || place >= HFI1_RCV_ARRAY_ENTRIES) {
        return (Buffer) {};
    }
    return (Buffer) {
        FIELD_EX64(rx->array[place], RCV_ARRAY, PAGE) * HFI1_RCV_PAGE_BYTES,
        decode_size(FIELD_EX64(rx->array[place], RCV_ARRAY, SIZE)),
    };
}

static size_t payload_bytes(const Hfi1Arrival *arrival)
{
    return arrival->packet.length - arrival->header_bytes;
}

static const uint8_t *payload(const Hfi1Arrival *arrival)
{
    return arrival->packet.data + arrival->header_bytes;
}

static void flag_invalid_tid(Hfi1State *s, Hfi1Arrival *arrival)
{
    hfi1_count32(&s->counters.rcv32[HFI1_RCV_TID_VALID_ERR_CNT], 1);
    arrival->rhf |= R_RHF_TID_ERR_MASK;
}

static Buffer eager_buffer(const Hfi1Rx *rx, const Hfi1RcvContext *rc)
{
    Buffer buffer = buffer_at(rx, rc->egr_ctrl, rc->egr_index_tail);
    size_t limit = decode_size(FIELD_EX64(rc->ctrl, RCV_CTXT_CTRL,
                                          EGR_BUF_SIZE)) ?: MAX_EAGER_BYTES;

    buffer.size = MIN(buffer.size, limit);
    return buffer;
}

/* The tail stays on a buffer until a payload does not fit in it. */
static bool make_eager_room(Hfi1State *s, Hfi1RcvContext *rc, size_t bytes)
{
    uint64_t next = rc->egr_index_tail + 1;

    if (!rc->egr_offset_tail ||
        (!(rc->ctrl & R_RCV_CTXT_CTRL_ONE_PACKET_PER_BUFFER_MASK) &&
         rc->egr_offset_tail * HFI1_EAGER_ALIGN + bytes <=
         eager_buffer(&s->rx, rc).size)) {
        return true;
    }
    next = next < hfi1_array_entries(rc->egr_ctrl) ? next : 0;
    if (next == rc->egr_index_head) {
        return false;
    }
    s->card.statistics[HFI1_STAT_EAGER_BUFFERS]++;
    s->card.statistics[HFI1_STAT_EAGER_WRAPS] += !next;
    rc->egr_index_tail = next;
    rc->egr_offset_tail = 0;
    return true;
}

bool hfi1_eager_store(Hfi1State *s, Hfi1Arrival *arrival)
{
    Hfi1RcvContext *rc = &s->rx.contexts[arrival->context];
    size_t bytes = payload_bytes(arrival);
    bool has_room = !bytes || make_eager_room(s, rc, bytes);
    Buffer buffer = eager_buffer(&s->rx, rc);

    /* Network contexts read these even when no buffer was used. */
    arrival->rhf = FIELD_DP64(arrival->rhf, RHF, EAGER_INDEX,
                              rc->egr_index_tail);
    arrival->rhf = FIELD_DP64(arrival->rhf, RHF, EAGER_OFFSET,
                              rc->egr_offset_tail);
    if (!bytes || !has_room) {
        return has_room;
    }
    if (bytes > buffer.size) {
        hfi_guest_error(s, "RCV_ARRAY: eager buffer %" PRIu64 " of context %u "
                        "has %zu bytes for a payload of %zu",
                        rc->egr_index_tail, arrival->context, buffer.size,
                        bytes);
        flag_invalid_tid(s, arrival);
        return true;
    }
    hfi_dma_write(&s->card.dma, "RCV_ARRAY",
                  buffer.addr + rc->egr_offset_tail * HFI1_EAGER_ALIGN,
                  payload(arrival), bytes);
    rc->egr_offset_tail += DIV_ROUND_UP(bytes, HFI1_EAGER_ALIGN);
    arrival->rhf |= R_RHF_USE_EAGER_MASK;
    return true;
}

/* A TID names one entry of a pair, or both as a single range. */
typedef struct TidRange {
    Buffer buffers[2];
    size_t offset;
} TidRange;

static TidRange tid_range(const Hfi1Rx *rx, const Hfi1Arrival *arrival)
{
    uint64_t range = rx->contexts[arrival->context].tid_ctrl;
    uint64_t kdeth = arrival->kdeth;
    size_t first = FIELD_EX64(kdeth, KDETH, TID) * 2;
    unsigned which = FIELD_EX64(kdeth, KDETH, TID_CTRL);

    return (TidRange) {
        .buffers = {
            which & TID_FIRST ? buffer_at(rx, range, first) : (Buffer) {},
            which & TID_SECOND ? buffer_at(rx, range, first + 1) : (Buffer) {},
        },
        .offset = FIELD_EX64(kdeth, KDETH, OFFSET) *
                  (kdeth & R_KDETH_LARGE_OFFSET_MASK ? LARGE_OFFSET_UNIT :
                   sizeof(uint32_t)),
    };
}

bool hfi1_expected_fits(const Hfi1State *s, const Hfi1Arrival *arrival)
{
    TidRange tid = tid_range(&s->rx, arrival);
    bool first_is_missing = !tid.buffers[0].size &&
        (FIELD_EX64(arrival->kdeth, KDETH, TID_CTRL) & TID_FIRST);

    return !payload_bytes(arrival) ||
           (!first_is_missing && tid.offset + payload_bytes(arrival) <=
                                 tid.buffers[0].size + tid.buffers[1].size);
}

void hfi1_expected_store(Hfi1State *s, Hfi1Arrival *arrival)
{
    TidRange tid = tid_range(&s->rx, arrival);
    const uint8_t *data = payload(arrival);
    size_t bytes = payload_bytes(arrival);

    if (!hfi1_expected_fits(s, arrival)) {
        flag_invalid_tid(s, arrival);
        return;
    }
    trace_hfi1_expected_store(hfi_name(s), arrival->context,
                              FIELD_EX64(arrival->kdeth, KDETH, TID),
                              tid.offset, bytes);
    for (size_t i = 0; i < ARRAY_SIZE(tid.buffers); i++) {
        size_t skipped = MIN(tid.offset, tid.buffers[i].size);
        size_t part = MIN(bytes, tid.buffers[i].size - skipped);

        if (part) {
            hfi_dma_write(&s->card.dma, "RCV_ARRAY",
                          tid.buffers[i].addr + skipped, data, part);
        }
        tid.offset -= skipped;
        data += part;
        bytes -= part;
    }
}

static uint64_t array_read(void *opaque, hwaddr addr, unsigned size)
{
    const Hfi1State *s = opaque;

    return s->rx.array[addr / CSR_BYTES];
}

static void array_write(void *opaque, hwaddr addr, uint64_t value,
                        unsigned size)
{
    Hfi1State *s = opaque;

    /* The driver pads its write-combined bursts with writes to be ignored. */
    if (value & R_RCV_ARRAY_WRITE_ENABLE_MASK) {
        trace_hfi1_rcv_array_write(hfi_name(s), addr / CSR_BYTES, value);
        s->rx.array[addr / CSR_BYTES] =
            value & (R_RCV_ARRAY_PAGE_MASK | R_RCV_ARRAY_SIZE_MASK);
    }
}

const MemoryRegionOps hfi1_rcv_array_ops = {
    .read = array_read,
    .write = array_write,
    .endianness = DEVICE_LITTLE_ENDIAN,
    .valid = { .min_access_size = CSR_BYTES, .max_access_size = CSR_BYTES,
               .accepts = hfi_card_accepts },
    .impl = { .min_access_size = CSR_BYTES, .max_access_size = CSR_BYTES },
};
