/*
 * Omni-Path HFI 100: TID flows, by which the chip checks the order of expected
 * packets so that software need not see their headers.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "hfi1.h"
#include "hw/common/trace.h"

static void judge_in_order(Hfi1FlowVerdict *verdict, const Hfi1Arrival *arrival)
{
    uint64_t flow = *verdict->flow;

    verdict->keep_header = !(flow & R_TID_FLOW_SUPPRESS_HEADERS_MASK) ||
                           !(arrival->kdeth & R_KDETH_SUPPRESS_HEADER_MASK);
    verdict->new_flow = FIELD_DP64(flow, TID_FLOW, SEQUENCE, flow + 1);
}

Hfi1FlowVerdict hfi1_flow_judge(Hfi1State *s, const Hfi1Arrival *arrival)
{
    Hfi1RcvContext *rc = &s->rx.contexts[arrival->context];
    uint64_t *entry = &rc->flows[FIELD_EX32(arrival->header.qpn, KDETH_QP,
                                            FLOW)];
    uint64_t flow = *entry;
    uint64_t difference = flow ^ arrival->header.psn;
    Hfi1FlowVerdict verdict = { .keep_header = true, .keep_payload = true };

    /* Nothing in a damaged packet can be trusted. */
    if (arrival->rhf & R_RHF_ICRC_ERR_MASK) {
        verdict.keep_payload = false;
        return verdict;
    }
    if (!(rc->ctrl & R_RCV_CTXT_CTRL_TID_FLOW_ENABLE_MASK) ||
        !(flow & R_TID_FLOW_VALID_MASK)) {
        return verdict;
    }

    if (difference & R_TID_FLOW_GENERATION_MASK) {
        verdict.flow = entry;
        verdict.error = HFI1_RTE_FLOW_GENERATION;
        verdict.keep_header = flow & R_TID_FLOW_KEEP_ON_GEN_ERR_MASK;
        verdict.keep_payload = flow & R_TID_FLOW_KEEP_PAYLOAD_ON_GEN_ERR_MASK;
        verdict.new_flow = flow | R_TID_FLOW_GEN_MISMATCH_MASK;
    } else if ((difference & R_TID_FLOW_SEQUENCE_MASK) ||
               (flow & R_TID_FLOW_SEQ_MISMATCH_MASK)) {
        verdict.flow = entry;
        verdict.error = HFI1_RTE_FLOW_SEQUENCE;
        verdict.keep_header = flow & R_TID_FLOW_KEEP_AFTER_SEQ_ERR_MASK;
        verdict.keep_payload = verdict.keep_header;
        verdict.new_flow = flow | R_TID_FLOW_SEQ_MISMATCH_MASK;
    } else if (hfi1_expected_fits(s, arrival)) {
        verdict.flow = entry;
        judge_in_order(&verdict, arrival);
    }
    return verdict;
}

void hfi1_flow_apply(Hfi1State *s, const Hfi1FlowVerdict *verdict,
                     Hfi1Arrival *arrival)
{
    if (verdict->keep_payload) {
        hfi1_expected_store(s, arrival);
    }
    if (verdict->flow) {
        *verdict->flow = verdict->new_flow;
    }
    if (verdict->error) {
        trace_hfi1_flow_error(hfi_name(s), arrival->context,
                              arrival->header.psn, verdict->new_flow);
        arrival->rhf = FIELD_DP64(arrival->rhf, RHF, TYPE_ERR, verdict->error);
        hfi1_count32(&s->counters.rcv32[
                         verdict->error == HFI1_RTE_FLOW_SEQUENCE ?
                         HFI1_RCV_TID_FLOW_SEQ_MISMATCH_CNT :
                         HFI1_RCV_TID_FLOW_GEN_MISMATCH_CNT], 1);
    } else if (!verdict->keep_header) {
        s->card.statistics[HFI1_STAT_SUPPRESSED_HEADERS]++;
    }
}
