/*
 * InfiniPath QLE7140: a receive context's header queue and its TIDs.
 *
 * A real chip drops what finds no room. A guest can be far slower than its
 * peer, so here verbs packets wait on their lane instead. PSM's are dropped,
 * or one stopped process would hold up the whole port.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "qle7140.h"
#include "hw/common/trace.h"

static uint64_t queue_dwords(const QleRx *rx)
{
    return rx->hdr_cnt * rx->hdr_ent_size;
}

static uint64_t next_tail(const QleRx *rx, const QleContext *rc)
{
    uint64_t tail = rc->hdr_tail + rx->hdr_ent_size;

    return tail < queue_dwords(rx) ? tail : 0;
}

static unsigned eager_index(uint64_t position)
{
    return position % QLE_EAGER_ENTRIES;
}

static void offer_interrupt(QleState *s, unsigned context)
{
    QleContext *rc = &s->rx.contexts[context];

    if (rc->wants_interrupt && rc->hdr_head != rc->hdr_tail &&
        (FIELD_EX64(s->rx.ctrl, RCV_CTRL, INTR_AVAIL) & BIT(context))) {
        rc->wants_interrupt = false;
        s->interrupts.sources.status |= BIT(R_INT_RCV_AVAIL_SHIFT + context);
    }
}

/* Returns false if the TID is invalid, or the payload does not fit in it. */
static bool store_payload(QleState *s, const QleArrival *arrival, uint32_t tid,
                          size_t offset)
{
    size_t bytes = arrival->packet.length - arrival->header_bytes;
    unsigned size = FIELD_EX32(tid, TID, SIZE);
    dma_addr_t buffer = FIELD_EX32(tid, TID, ADDRESS);

    if (!bytes) {
        return true;
    }
    if (!size || size > QLE_TID_LARGEST_SIZE || offset + bytes > KiB << size) {
        return false;
    }
    hfi_dma_write(&s->card.dma, "a TID",
                  (buffer << QLE_TID_ADDRESS_SHIFT) + offset,
                  arrival->packet.data + arrival->header_bytes, bytes);
    return true;
}

static bool store_expected(QleState *s, const QleArrival *arrival)
{
    unsigned tid = FIELD_EX64(arrival->psm, PSM, TID);

    return tid < QLE_EXPECTED_ENTRIES &&
           store_payload(s, arrival, s->rx.expected[arrival->context][tid],
                         FIELD_EX64(arrival->psm, PSM, OFFSET_DWS) * DWORD);
}

/* It takes an entry even if it has no payload. */
static bool store_eager(QleState *s, const QleArrival *arrival)
{
    QleContext *rc = &s->rx.contexts[arrival->context];
    unsigned index = eager_index(rc->egr_index_tail);

    rc->egr_index_tail = eager_index(index + 1);
    s->card.statistics[QLE_STAT_EAGER_WRAPS] += !rc->egr_index_tail;
    if (!store_payload(s, arrival, s->rx.eager[arrival->context][index], 0)) {
        hfi_guest_error(s, "context %u: eager TID %u is invalid or too small",
                        arrival->context, index);
        return false;
    }
    return true;
}

static void write_entry(QleState *s, const QleArrival *arrival)
{
    QleContext *rc = &s->rx.contexts[arrival->context];
    HfiQueueFaults *faults = &s->card.faults.queues[arrival->context];
    uint8_t entry[QLE_RHF_BYTES + PACKET_MAX_HEADER];
    uint64_t rhf = arrival->rhf;

    rhf |= hfi_fault_strikes(&faults->flagged_entries) ? faults->flags : 0;
    rhf = FIELD_DP64(rhf, RHF, PACKET_DWS, arrival->header.wire_length / DWORD);
    rhf = FIELD_DP64(rhf, RHF, TYPE, arrival->type);
    if (arrival->type != QLE_RCV_EXPECTED) {
        rhf = FIELD_DP64(rhf, RHF, EAGER_INDEX,
                         eager_index(rc->egr_index_tail - 1));
    }
    trace_qle_hdrq_entry(hfi_name(s), arrival->context, rc->hdr_tail, rhf);
    stq_le_p(entry, rhf);
    memcpy(entry + QLE_RHF_BYTES, arrival->header.bytes, arrival->header_bytes);
    hfi_dma_write(&s->card.dma, "RCV_HDR_ADDR",
                  rc->hdr_addr + rc->hdr_tail * DWORD, entry,
                  QLE_RHF_BYTES + arrival->header_bytes);

    rc->hdr_tail = next_tail(&s->rx, rc);
    s->card.statistics[QLE_STAT_HEADER_QUEUE_WRAPS] += !rc->hdr_tail;
    s->card.statistics[QLE_STAT_EXPECTED_PACKETS + arrival->type]++;
    if (s->rx.ctrl & R_RCV_CTRL_TAIL_UPD_MASK) {
        hfi_dma_write_le64(&s->card.dma, "RCV_HDR_TAIL_ADDR", rc->hdr_tail_addr,
                           rc->hdr_tail);
    }
    offer_interrupt(s, arrival->context);
    if (arrival->psm & R_PSM_URGENT_MASK) {
        s->interrupts.sources.status |=
            BIT(R_INT_RCV_URGENT_SHIFT + arrival->context);
    }
}

static void overflow(QleState *s, unsigned context, uint64_t error)
{
    qle_error(s, error);
    qle_count(s, A_RX_HDR_EGR_OVFL_CNT + context * CSR_BYTES);
}

bool qle_context_receive(QleState *s, QleArrival *arrival)
{
    QleRx *rx = &s->rx;
    QleContext *rc = &rx->contexts[arrival->context];
    HfiQueueFaults *faults = &s->card.faults.queues[arrival->context];
    bool is_expected = arrival->type == QLE_RCV_EXPECTED;
    bool queue_is_full = next_tail(rx, rc) == rc->hdr_head ||
                         faults->seems_full;
    bool eager_is_full = !is_expected &&
        eager_index(rc->egr_index_tail + 1) == rc->egr_index_head;
    bool overflows = hfi_fault_strikes(&faults->overflows);
    bool waits = (queue_is_full || eager_is_full) && !overflows &&
                 arrival->type == QLE_RCV_IB;

    s->card.statistics[QLE_STAT_RECEIVE_STALLS] += waits && !rc->stalled;
    rc->stalled = waits;
    if (waits) {
        return false;
    }
    if (queue_is_full || overflows) {
        overflow(s, arrival->context, R_ERR_RCV_HDR_FULL_MASK);
        qle_rx_drop(s, "header queue full");
        return true;
    }
    if (QLE_RHF_BYTES + arrival->header_bytes > rx->hdr_ent_size * DWORD) {
        hfi_guest_error(s, "RCV_HDR_ENT_SIZE: %" PRIu64 " dwords cannot hold a "
                        "header of %u bytes", rx->hdr_ent_size,
                        arrival->header_bytes);
        qle_error(s, R_ERR_RCV_HDR_LEN_MASK);
        qle_rx_drop(s, "entry too small");
        return true;
    }

    if (eager_is_full) {
        overflow(s, arrival->context, R_ERR_RCV_EGR_FULL_MASK);
        qle_count(s, A_RX_TID_FULL_ERR_CNT);
        arrival->rhf |= R_RHF_TID_ERR_MASK;
    } else if (!(is_expected ? store_expected : store_eager)(s, arrival)) {
        qle_error(s, R_ERR_RCV_BAD_TID_MASK);
        qle_count(s, A_RX_TID_VALID_ERR_CNT);
        arrival->rhf |= R_RHF_TID_ERR_MASK;
    }
    write_entry(s, arrival);
    return true;
}

void qle_context_rewind(QleState *s, unsigned context)
{
    QleContext *rc = &s->rx.contexts[context];

    *rc = (QleContext) { rc->hdr_addr, rc->hdr_tail_addr };
}

static void head_write(const CsrAccess *access)
{
    QleState *s = access->device;
    QleContext *rc = &s->rx.contexts[access->index];

    if (qle_context_is_enabled(s, access->index) &&
        (rc->hdr_head >= queue_dwords(&s->rx) ||
         rc->hdr_head % s->rx.hdr_ent_size)) {
        hfi_guest_error(s, "RCV_HDR_HEAD[%u]: %" PRIu64 " is not an entry's "
                        "start", access->index, rc->hdr_head);
    }
    rc->wants_interrupt |= !!FIELD_EX64(access->value, RCV_HDR_HEAD,
                                        INTERRUPT_AFTER);
    if (s->rx.holding) {
        qle_rx_service(DEVICE(s));
    }
    offer_interrupt(s, access->index);
}

static void eager_head_write(const CsrAccess *access)
{
    QleState *s = access->device;

    if (s->rx.holding) {
        qle_rx_service(DEVICE(s));
    }
}

#define CONTEXT_FIELD(member) QLE_FIELD(rx.contexts[0].member)

static const CsrInfo context_rows[] = {
    CSR(RCV_HDR_ADDR, CONTEXT_FIELD(hdr_addr), .rw = QLE_DMA_ADDR_MASK),
    CSR(RCV_HDR_TAIL_ADDR, CONTEXT_FIELD(hdr_tail_addr),
        .rw = QLE_DMA_ADDR_MASK),
    {}
};

static const CsrInfo user_rows[] = {
    CSR(RCV_HDR_TAIL, CONTEXT_FIELD(hdr_tail)),
    CSR(RCV_HDR_HEAD, CONTEXT_FIELD(hdr_head), .rw = R_RCV_HDR_HEAD_HEAD_MASK,
        .takes_low_half = true, .write = head_write),
    CSR(RCV_EGR_INDEX_TAIL, CONTEXT_FIELD(egr_index_tail)),
    CSR(RCV_EGR_INDEX_HEAD, CONTEXT_FIELD(egr_index_head),
        .rw = QLE_EAGER_ENTRIES - 1, .takes_low_half = true,
        .write = eager_head_write),
    {}
};

const CsrBlock qle_context_csrs = {
    context_rows, .units = QLE_CONTEXTS, .addr_stride = CSR_BYTES,
    .field_stride = sizeof(QleContext),
};

const CsrBlock qle_user_csrs = {
    user_rows, .units = QLE_CONTEXTS, .addr_stride = QLE_PAGE_BYTES,
    .field_stride = sizeof(QleContext),
};

/* A TID is the low half of its slot. */
static uint64_t tid_read(void *opaque, hwaddr addr, unsigned size)
{
    return addr % QLE_TID_SLOT_BYTES ? 0 :
           ((uint32_t *)opaque)[addr / QLE_TID_SLOT_BYTES];
}

static void tid_write(void *opaque, hwaddr addr, uint64_t value, unsigned size)
{
    if (!(addr % QLE_TID_SLOT_BYTES)) {
        ((uint32_t *)opaque)[addr / QLE_TID_SLOT_BYTES] = value;
    }
}

static const MemoryRegionOps tid_ops = {
    .read = tid_read,
    .write = tid_write,
    .endianness = DEVICE_LITTLE_ENDIAN,
    .valid = { .min_access_size = DWORD, .max_access_size = CSR_BYTES },
    .impl.max_access_size = CSR_BYTES,
};

void qle_contexts_reset(QleState *s)
{
    for (unsigned context = 0; context < QLE_CONTEXTS; context++) {
        qle_context_rewind(s, context);
    }
    memset(s->rx.eager, 0, sizeof(s->rx.eager));
    memset(s->rx.expected, 0, sizeof(s->rx.expected));
}

void qle_contexts_realize(QleState *s)
{
    QleRx *rx = &s->rx;

    memory_region_init_io(&rx->eager_region, OBJECT(s), &tid_ops, rx->eager,
                          "qle7140.eager",
                          sizeof(rx->eager) / DWORD * QLE_TID_SLOT_BYTES);
    memory_region_init_io(&rx->expected_region, OBJECT(s), &tid_ops,
                          rx->expected, "qle7140.expected",
                          sizeof(rx->expected) / DWORD * QLE_TID_SLOT_BYTES);
    memory_region_add_subregion(&s->bar, QLE_EAGER_TIDS, &rx->eager_region);
    memory_region_add_subregion(&s->bar, QLE_EXPECTED_TIDS,
                                &rx->expected_region);
}

void qle_contexts_unrealize(QleState *s)
{
    memory_region_del_subregion(&s->bar, &s->rx.eager_region);
    memory_region_del_subregion(&s->bar, &s->rx.expected_region);
}
