/*
 * Omni-Path HFI 100: receive contexts and their header queues.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "hfi1.h"
#include "hw/common/trace.h"

#define DWORD sizeof(uint32_t)

static unsigned entry_dwords(const Hfi1RcvContext *rc)
{
    static const uint8_t dwords[R_RCV_HDR_ENT_SIZE_CODE_MASK + 1] = {
        [HFI1_ENTRY_2_DWS] = 2,
        [HFI1_ENTRY_16_DWS] = 16,
        [HFI1_ENTRY_32_DWS] = 32,
    };

    return dwords[FIELD_EX64(rc->hdr_ent_size, RCV_HDR_ENT_SIZE, CODE)];
}

static uint32_t queue_dwords(const Hfi1RcvContext *rc)
{
    return rc->hdr_cnt * HFI1_HDRQ_GROUP * entry_dwords(rc);
}

static uint32_t next_tail(const Hfi1RcvContext *rc)
{
    uint32_t next = rc->hdr_tail + entry_dwords(rc);

    return next < queue_dwords(rc) ? next : 0;
}

static bool queue_is_full(const Hfi1RcvContext *rc)
{
    return next_tail(rc) == FIELD_EX64(rc->hdr_head, RCV_HDR_HEAD, HEAD);
}

static unsigned next_sequence(unsigned sequence)
{
    return sequence % HFI1_RHF_LAST_SEQUENCE + 1;
}

/* The guest polls the RHF or the tail, so each follows what it announces. */
static void write_entry(Hfi1State *s, const Hfi1Arrival *arrival)
{
    Hfi1RcvContext *rc = &s->rx.contexts[arrival->context];
    size_t rhf_offset = entry_dwords(rc) * DWORD - HFI1_RHF_BYTES;
    size_t header_offset = rhf_offset - arrival->header_bytes;
    dma_addr_t entry = rc->hdr_addr + rc->hdr_tail * DWORD;
    HfiQueueFaults *faults = &s->card.faults.queues[arrival->context];
    uint32_t *wrong_sequences = &s->mischief.wrong_sequences[arrival->context];
    uint64_t rhf = hfi1_arrival_rhf(arrival);

    rc->sequence = next_sequence(rc->sequence);
    rhf = FIELD_DP64(rhf, RHF, SEQUENCE,
                     hfi_fault_strikes(wrong_sequences) ?
                     next_sequence(rc->sequence) : rc->sequence);
    if (hfi_fault_strikes(&faults->flagged_entries)) {
        rhf |= faults->flags;
    }
    rhf = FIELD_DP64(rhf, RHF, HEADER_OFFSET, header_offset / DWORD);
    trace_hfi1_hdrq_entry(hfi_name(s), arrival->context, rc->hdr_tail, rhf);
    hfi_dma_write(&s->card.dma, "RCV_HDR_ADDR", entry + header_offset,
                  arrival->header.bytes, arrival->header_bytes);
    hfi_dma_write_le64(&s->card.dma, "RCV_HDR_ADDR", entry + rhf_offset, rhf);

    rc->hdr_tail = next_tail(rc);
    s->card.statistics[HFI1_STAT_HEADER_ENTRIES]++;
    s->card.statistics[HFI1_STAT_HEADER_QUEUE_WRAPS] += !rc->hdr_tail;
    if (rc->ctrl & R_RCV_CTXT_CTRL_TAIL_UPD_MASK) {
        s->card.statistics[HFI1_STAT_DATA_TAIL_WRITES] +=
            arrival->context != HFI1_CONTROL_CONTEXT;
        hfi_dma_write_le64(&s->card.dma, "RCV_HDR_TAIL_ADDR",
                           rc->hdr_tail_addr, rc->hdr_tail);
    }
    /* The real timeout is under a microsecond: a batch is all that we merge. */
    if (rc->ctrl & R_RCV_CTXT_CTRL_INTR_AVAIL_MASK) {
        hfi1_interrupt(s, HFI1_IS_RCV_AVAIL + arrival->context);
    }
}

/* Returns why the context refuses a packet, or NULL. */
static const char *screen(Hfi1State *s, const Hfi1Arrival *arrival)
{
    const Hfi1RcvContext *rc = &s->rx.contexts[arrival->context];

    if (!(rc->ctrl & R_RCV_CTXT_CTRL_ENABLE_MASK)) {
        return "context disabled";
    }
    if (arrival->is_kdeth &&
        (rc->key_ctrl & R_RCV_KEY_CTRL_JOB_KEY_ENABLE_MASK) &&
        FIELD_EX64(arrival->kdeth, KDETH, JOB_KEY) !=
        FIELD_EX64(rc->key_ctrl, RCV_KEY_CTRL, JOB_KEY)) {
        return "wrong job key";
    }
    if (!rc->hdr_cnt ||
        arrival->header_bytes + HFI1_RHF_BYTES > entry_dwords(rc) * DWORD) {
        hfi_guest_error(s, "RCV_HDR_ENT_SIZE[%u]: a %u-byte header does not "
                        "fit in a queue of %" PRIu64 " %u-dword entries",
                        arrival->context, arrival->header_bytes,
                        rc->hdr_cnt * HFI1_HDRQ_GROUP, entry_dwords(rc));
        return "entry too small";
    }
    return NULL;
}

static bool hold(Hfi1State *s, unsigned context, bool for_eager_buffer)
{
    Hfi1RcvContext *rc = &s->rx.contexts[context];

    if (!rc->stalled) {
        trace_hfi1_rx_hold(hfi_name(s), context, for_eager_buffer);
        rc->stalled = true;
        s->card.statistics[HFI1_STAT_RECEIVE_STALLS]++;
        hfi1_count32(&s->counters.rcv32[HFI1_RCV_CONTEXT_EGR_STALL_CNT],
                     for_eager_buffer);
    }
    return false;
}

bool hfi1_context_receive(Hfi1State *s, Hfi1Arrival *arrival)
{
    Hfi1RcvContext *rc = &s->rx.contexts[arrival->context];
    const char *refusal = screen(s, arrival);
    HfiQueueFaults *faults = &s->card.faults.queues[arrival->context];
    Hfi1FlowVerdict verdict = { .keep_header = true };
    bool overflows;

    if (refusal) {
        hfi1_rx_drop(s, refusal);
        return true;
    }
    if (arrival->type == HFI1_RCV_EXPECTED) {
        verdict = hfi1_flow_judge(s, arrival);
    }
    overflows = hfi_fault_strikes(&faults->overflows);
    if (overflows ||
        (verdict.keep_header && (queue_is_full(rc) || faults->seems_full))) {
        if (!overflows &&
            (rc->ctrl & R_RCV_CTXT_CTRL_DONT_DROP_RHQ_FULL_MASK)) {
            return hold(s, arrival->context, false);
        }
        hfi1_count32(&rc->hdr_ovfl_cnt, 1);
        hfi1_rx_drop(s, "header queue full");
        return true;
    }

    if (arrival->type == HFI1_RCV_EXPECTED) {
        hfi1_flow_apply(s, &verdict, arrival);
    } else if (!hfi1_eager_store(s, arrival)) {
        if (rc->ctrl & R_RCV_CTXT_CTRL_DONT_DROP_EGR_FULL_MASK) {
            return hold(s, arrival->context, true);
        }
        hfi1_count32(&s->counters.rcv32[HFI1_RCV_TID_FULL_ERR_CNT], 1);
        arrival->rhf |= R_RHF_TID_ERR_MASK;
    }

    rc->stalled = false;
    s->card.statistics[HFI1_STAT_EXPECTED_PACKETS + arrival->type]++;
    if (arrival->rsm_rule < HFI1_RSM_RULES) {
        s->card.statistics[HFI1_STAT_RSM_MATCHES + arrival->rsm_rule]++;
    }
    if (verdict.keep_header) {
        write_entry(s, arrival);
    }
    if (arrival->is_kdeth && (arrival->kdeth & R_KDETH_INTERRUPT_MASK)) {
        hfi1_interrupt(s, HFI1_IS_RCV_URGENT + arrival->context);
    }
    return true;
}

static void ctrl_write(const CsrAccess *access)
{
    Hfi1State *s = access->device;
    Hfi1RcvContext *rc = &s->rx.contexts[access->index];

    if (csr_rising(access) & R_RCV_CTXT_CTRL_ENABLE_MASK) {
        rc->hdr_tail = 0;
        rc->sequence = 0;
        rc->egr_index_tail = 0;
        rc->egr_offset_tail = 0;
        rc->stalled = false;
    }
    hfi1_rx_retry(s);
}

static void queue_setting_write(const CsrAccess *access)
{
    const Hfi1State *s = access->device;

    if (s->rx.contexts[access->index].ctrl & R_RCV_CTXT_CTRL_ENABLE_MASK) {
        csr_forbid_change(access, "the context is enabled");
    }
}

/* Distances compare the same modulo 2^32 as modulo the ring's size. */
static void move_head(const CsrAccess *access, uint32_t tail, uint32_t size,
                      uint32_t step)
{
    Hfi1State *s = access->device;
    uint32_t head = *access->storage;
    uint32_t old = access->old;

    if ((s->rx.contexts[access->index].ctrl & R_RCV_CTXT_CTRL_ENABLE_MASK) &&
        head != old &&
        (head >= size || head % step || head - old > tail - old)) {
        hfi_guest_error(s, "%s[%u]: moved from %u to %u, which is not an entry "
                        "up to the tail at %u", access->info->name,
                        access->index, old, head, tail);
    }
    hfi1_rx_retry(s);
}

static void header_head_write(const CsrAccess *access)
{
    const Hfi1State *s = access->device;
    const Hfi1RcvContext *rc = &s->rx.contexts[access->index];

    move_head(access, rc->hdr_tail, queue_dwords(rc), entry_dwords(rc));
}

static void eager_head_write(const CsrAccess *access)
{
    const Hfi1State *s = access->device;
    const Hfi1RcvContext *rc = &s->rx.contexts[access->index];

    move_head(access, rc->egr_index_tail, hfi1_array_entries(rc->egr_ctrl), 1);
}

#define CONTEXT_FIELD(member) HFI1_FIELD(rx.contexts[0].member)
#define ARRAY_RANGE (R_RCV_ARRAY_RANGE_BASE_MASK | R_RCV_ARRAY_RANGE_COUNT_MASK)

static const CsrInfo context_rows[] = {
    CSR(RCV_CTXT_CTRL, CONTEXT_FIELD(ctrl),
        .rw = R_RCV_CTXT_CTRL_FLAGS_MASK | R_RCV_CTXT_CTRL_EGR_BUF_SIZE_MASK,
        .write = ctrl_write),
    CSR(RCV_CTXT_STATUS),
    CSR(RCV_EGR_CTRL, CONTEXT_FIELD(egr_ctrl), .rw = ARRAY_RANGE,
        .write = queue_setting_write),
    CSR(RCV_TID_CTRL, CONTEXT_FIELD(tid_ctrl), .rw = ARRAY_RANGE,
        .write = queue_setting_write),
    CSR(RCV_KEY_CTRL, CONTEXT_FIELD(key_ctrl),
        .rw = R_RCV_KEY_CTRL_JOB_KEY_MASK | R_RCV_KEY_CTRL_JOB_KEY_ENABLE_MASK),
    CSR(RCV_HDR_ADDR, CONTEXT_FIELD(hdr_addr), .rw = HFI1_DMA_ADDR_MASK,
        .write = queue_setting_write),
    CSR(RCV_HDR_CNT, CONTEXT_FIELD(hdr_cnt), .rw = R_RCV_HDR_CNT_GROUPS_MASK,
        .write = queue_setting_write),
    CSR(RCV_HDR_ENT_SIZE, CONTEXT_FIELD(hdr_ent_size),
        .rw = R_RCV_HDR_ENT_SIZE_CODE_MASK,
        .write = queue_setting_write),
    CSR(RCV_HDR_SIZE, CONTEXT_FIELD(hdr_size),
        .rw = R_RCV_HDR_SIZE_KDETH_DWS_MASK),
    CSR(RCV_HDR_TAIL_ADDR, CONTEXT_FIELD(hdr_tail_addr),
        .rw = HFI1_DMA_ADDR_MASK),
    CSR(RCV_AVAIL_TIME_OUT, .rw = UINT8_MAX),
    CSR_COUNTER32(RCV_HDR_OVFL_CNT, CONTEXT_FIELD(hdr_ovfl_cnt)),
    {}
};

const CsrBlock hfi1_rcv_context_csrs = {
    context_rows,
    .units = HFI1_RCV_CONTEXTS,
    .addr_stride = HFI1_CTXT_STRIDE,
    .field_stride = sizeof(Hfi1RcvContext),
};

static const CsrInfo user_rows[] = {
    CSR(RCV_HDR_TAIL, CONTEXT_FIELD(hdr_tail)),
    CSR(RCV_HDR_HEAD, CONTEXT_FIELD(hdr_head),
        .rw = R_RCV_HDR_HEAD_HEAD_MASK | R_RCV_HDR_HEAD_COUNTER_MASK,
        .write = header_head_write),
    CSR(RCV_EGR_INDEX_TAIL, CONTEXT_FIELD(egr_index_tail)),
    CSR(RCV_EGR_INDEX_HEAD, CONTEXT_FIELD(egr_index_head),
        .rw = R_RCV_EGR_INDEX_HEAD_HEAD_MASK, .write = eager_head_write),
    CSR(RCV_EGR_OFFSET_TAIL, CONTEXT_FIELD(egr_offset_tail)),
    CSR(RCV_TID_FLOW_TABLE, CONTEXT_FIELD(flows),
        .rw = R_TID_FLOW_SEQUENCE_MASK | R_TID_FLOW_GENERATION_MASK |
              R_TID_FLOW_FLAGS_MASK,
        .w1c = R_TID_FLOW_SEQ_MISMATCH_MASK | R_TID_FLOW_GEN_MISMATCH_MASK),
    {}
};

const CsrBlock hfi1_rcv_user_csrs = {
    user_rows,
    .units = HFI1_RCV_CONTEXTS,
    .addr_stride = HFI1_RCV_USER_STRIDE,
    .field_stride = sizeof(Hfi1RcvContext),
};
