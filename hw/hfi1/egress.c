/*
 * Omni-Path HFI 100: where PIO and SDMA packets are checked and put on a lane.
 *
 * The cable has credits of its own, so the driver's buffer allocation only
 * decides whether a VL may send at all, and nothing needs arbitrating.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "hfi1.h"
#include "hw/common/trace.h"

#define CM_CTRL_RESET 0x20
#define CM_GLOBAL_CREDIT_RESET 0x94000030000ull

enum { ARBITRATION_ENTRIES = 16, AU_TABLE_WORDS = 2 };

bool hfi1_egress_has_credit_limit(const Hfi1State *s, unsigned vl)
{
    const Hfi1Egress *egress = &s->egress;
    uint64_t limits = vl == HFI1_VL15 ? egress->vl15_credit :
                      egress->vl_credit[vl];

    return FIELD_EX64(limits, SEND_CM_CREDIT_VL, DEDICATED_LIMIT) ||
           (FIELD_EX64(limits, SEND_CM_CREDIT_VL, SHARED_LIMIT) &&
            FIELD_EX64(egress->global_credit, SEND_CM_GLOBAL_CREDIT,
                       SHARED_LIMIT));
}

static Hfi1EgressResult stall(Hfi1State *s, unsigned vl)
{
    if (!hfi_pacer_is_stalled(&s->card.pacer, hfi1_vl_lane(vl))) {
        trace_hfi1_egress_stall(hfi_name(s), vl);
        s->card.statistics[HFI1_STAT_EGRESS_STALLS]++;
        hfi1_count_wait(s);
        hfi_pacer_stall(&s->card.pacer, hfi1_vl_lane(vl));
    }
    return HFI1_EGRESS_STALLED;
}

bool hfi1_egress_resume(Hfi1State *s)
{
    if (s->card.faults.egress_held) {
        return false;
    }
    if (hfi_pacer_has_stall(&s->card.pacer)) {
        hfi1_count_wait(s);
        hfi_pacer_resume(&s->card.pacer);
    }
    return true;
}

static bool is_supported(const Hfi1State *s, unsigned vl)
{
    unsigned unsupported = FIELD_EX64(s->egress.ctrl, SEND_CTRL,
                                      UNSUPPORTED_VLS);

    return vl == HFI1_VL15 || (vl < HFI1_DATA_VLS && !(unsupported & BIT(vl)));
}

static Hfi1EgressResult disallow(Hfi1State *s, uint64_t failed,
                                 unsigned counter)
{
    hfi1_count32(&s->counters.send32[counter], 1);
    s->egress.err_info |= failed;
    return HFI1_EGRESS_DISALLOWED;
}

static unsigned counter_of_checks(uint64_t failed)
{
    const uint64_t size_checks =
        R_CHECK_TOO_SMALL_IB_MASK | R_CHECK_TOO_SMALL_BYPASS_MASK |
        R_CHECK_TOO_LONG_IB_MASK | R_CHECK_TOO_LONG_BYPASS_MASK;

    if (failed & (R_CHECK_BAD_PKT_LEN_MASK | R_CHECK_BYPASS_BAD_PKT_LEN_MASK)) {
        return HFI1_SEND_LEN_ERR_CNT;
    }
    return failed & size_checks ? HFI1_SEND_MAX_MIN_LEN_ERR_CNT :
           HFI1_SEND_HEADERS_ERR_CNT;
}

/* Returns the error with which the port's state refuses a VL, or 0. */
static uint64_t link_state_error(const Hfi1State *s, unsigned vl)
{
    Hfi1LogicalState state = hfi1_logical_state(s);

    if (state == HFI1_PORT_DOWN) {
        return R_SEND_EGRESS_ERR_STATUS_LINKDOWN_MASK;
    }
    return state == HFI1_PORT_INIT && vl != HFI1_VL15 ?
           R_SEND_EGRESS_ERR_STATUS_INCORRECT_LINK_STATE_MASK : 0;
}

static Hfi1EgressResult drop(Hfi1State *s, const Hfi1Sender *sender,
                             unsigned vl)
{
    trace_hfi1_egress_drop(hfi_name(s), sender->kind, sender->index, vl);
    hfi1_count32(&s->counters.send32[HFI1_SEND_DROPPED_PKT_CNT], 1);
    return HFI1_EGRESS_GONE;
}

static uint32_t packet_flags(uint64_t pbc)
{
    const uint64_t spoils = R_PBC_TEST_BAD_ICRC_MASK | R_PBC_TEST_BAD_END_MASK;

    return (pbc & R_PBC_BYPASS_MASK ? PACKET_16B : 0) |
           (pbc & R_PBC_SC4_MASK ? PACKET_SC4 : 0) |
           (pbc & spoils ? PACKET_BAD_ICRC : 0) |
           (FIELD_EX64(pbc, PBC, INSERT_HCRC) >= HFI1_PBC_NO_HCRC ?
            PACKET_NO_HCRC : 0);
}

static HfiPacing pacing_of(const Hfi1State *s, const PacketHeader *header)
{
    if (header->is_16b) {
        return HFI_PACE_URGENT;
    }
    if (!hfi1_is_kdeth(header, s->egress.bth_qp)) {
        return HFI_PACE_BY_OPCODE;
    }
    return hfi1_kdeth_word(header) & R_KDETH_SUPPRESS_HEADER_MASK ?
           HFI_PACE_CONTINUED : HFI_PACE_URGENT;
}

Hfi1EgressResult hfi1_egress(Hfi1State *s, const Hfi1Sender *sender,
                             const uint8_t *buffer)
{
    uint64_t pbc = ldq_le_p(buffer);
    unsigned vl = FIELD_EX64(pbc, PBC, VL);
    uint32_t bytes = FIELD_EX64(pbc, PBC, LENGTH_DWS) * sizeof(uint32_t);
    RingPacket packet = {
        buffer + HFI1_PBC_BYTES, MAX(bytes, HFI1_PBC_BYTES) - HFI1_PBC_BYTES,
        packet_flags(pbc),
    };
    PacketHeader header;
    HfiSendResult result;
    uint64_t failed, error;

    if (unlikely(s->card.faults.egress_held)) {
        return stall(s, is_supported(s, vl) ? vl : 0);
    }
    /* No mistake: the driver turns VLs off under senders to change an MTU. */
    if (!is_supported(s, vl)) {
        trace_hfi1_egress_drop(hfi_name(s), sender->kind, sender->index, vl);
        return disallow(s, R_CHECK_VL_MASK, HFI1_SEND_UNSUP_VL_ERR_CNT);
    }
    packet_parse(&header, &packet);
    failed = hfi1_egress_check(s, sender->checks, pbc, &header);
    if (failed) {
        hfi_guest_error(s, "%s %u: packet with PBC 0x%" PRIx64 " fails the %s "
                        "check (SEND_EGRESS_ERR_INFO 0x%" PRIx64 ")",
                        sender->kind, sender->index, pbc,
                        hfi1_egress_check_name(failed), failed);
        return disallow(s, failed, counter_of_checks(failed));
    }

    error = link_state_error(s, vl);
    if (error) {
        hfi1_error(s, &s->egress.errors, HFI1_IS_EGRESS_ERR, error);
        return drop(s, sender, vl);
    }
    if (!(s->egress.ctrl & R_SEND_CTRL_ENABLE_MASK) ||
        !hfi1_egress_has_credit_limit(s, vl) ||
        !link_is_up(&s->card.port.cable->link)) {
        return stall(s, vl);
    }
    result = hfi_send(&s->card.faults, hfi1_vl_lane(vl), &packet, &header);
    if (result == HFI_SEND_STALLED) {
        return stall(s, vl);
    }
    if (result == HFI_SEND_LOST) {
        return drop(s, sender, vl);
    }

    trace_hfi1_egress_send(hfi_name(s), sender->kind, sender->index, vl,
                           header.dlid, header.opcode, header.qpn, header.psn,
                           header.wire_length);
    hfi1_count_sent(s, &header, hfi1_vl_lane(vl), result == HFI_SEND_MARKED);
    hfi_pacer_sent(&s->card.pacer, &header, pacing_of(s, &header));
    if (unlikely(s->card.capture.is_open)) {
        pbc |= packet.flags & PACKET_BAD_ICRC ? R_PBC_TEST_BAD_ICRC_MASK : 0;
        hfi_capture_omni_path(&s->card.capture, false, pbc, &packet);
    }
    if (pbc & R_PBC_INTERRUPT_MASK) {
        hfi1_interrupt(s, HFI1_IS_PBC);
    }
    return HFI1_EGRESS_GONE;
}

/* Stalled senders may now go on, and a new link may start to receive. */
static void flow_control_write(const CsrAccess *access)
{
    Hfi1State *s = access->device;

    hfi_port_kick(&s->card.port);
}

static const CsrInfo egress_rows[] = {
    /* The credit reset finishes at once, so its bit never reads back. */
    CSR(SEND_CTRL, HFI1_FIELD(egress.ctrl),
        .rw = R_SEND_CTRL_ENABLE_MASK | R_SEND_CTRL_VL_ARBITER_ENABLE_MASK |
              R_SEND_CTRL_UNSUPPORTED_VLS_MASK,
        .write = flow_control_write),
    CSR(SEND_HIGH_PRIORITY_LIMIT, .rw = UINT16_MAX),
    HFI1_ERROR_STATUS(SEND_EGRESS_ERR_STATUS, egress.errors,
                      HFI1_IS_EGRESS_ERR),
    HFI1_ERROR_MASK(SEND_EGRESS_ERR_MASK, egress.errors, HFI1_IS_EGRESS_ERR),
    HFI1_ERROR_CLEAR(SEND_EGRESS_ERR_CLEAR, egress.errors),
    CSR(SEND_BTH_QP, HFI1_FIELD(egress.bth_qp), .rw = R_BTH_QP_KDETH_MASK),
    CSR(SEND_STATIC_RATE_CONTROL, .rw = UINT16_MAX),
    CSR(SEND_SC2VLT, HFI1_FIELD(egress.sc2vl), .rw = CSR_ALL_BITS),
    CSR(SEND_LEN_CHECK, HFI1_FIELD(egress.len_check), .rw = CSR_ALL_BITS),
    HFI1_ERROR_STATUS(SEND_ERR_STATUS, egress.send_errors, HFI1_IS_SEND_ERR),
    HFI1_ERROR_MASK(SEND_ERR_MASK, egress.send_errors, HFI1_IS_SEND_ERR),
    HFI1_ERROR_CLEAR(SEND_ERR_CLEAR, egress.send_errors),
    CSR(SEND_LOW_PRIORITY_LIST, .elements = ARBITRATION_ENTRIES,
        .rw = UINT32_MAX),
    CSR(SEND_HIGH_PRIORITY_LIST, .elements = ARBITRATION_ENTRIES,
        .rw = UINT32_MAX),
    CSR(SEND_CM_CTRL, .reset = CM_CTRL_RESET, .rw = UINT8_MAX),
    CSR(SEND_CM_GLOBAL_CREDIT, HFI1_FIELD(egress.global_credit),
        .reset = CM_GLOBAL_CREDIT_RESET,
        .rw = R_SEND_CM_GLOBAL_CREDIT_SHARED_LIMIT_MASK |
              R_SEND_CM_GLOBAL_CREDIT_AU_MASK |
              R_SEND_CM_GLOBAL_CREDIT_TOTAL_LIMIT_MASK,
        .write = flow_control_write),
    CSR(SEND_CM_CREDIT_USED_STATUS),
    CSR(SEND_CM_TIMER_CTRL, .rw = UINT32_MAX),
    CSR(SEND_CM_LOCAL_AU_TABLE, .elements = AU_TABLE_WORDS, .rw = CSR_ALL_BITS),
    CSR(SEND_CM_REMOTE_AU_TABLE, .elements = AU_TABLE_WORDS,
        .rw = CSR_ALL_BITS),
    CSR(SEND_CM_CREDIT_VL, HFI1_FIELD(egress.vl_credit), .rw = UINT32_MAX,
        .write = flow_control_write),
    CSR(SEND_CM_CREDIT_VL15, HFI1_FIELD(egress.vl15_credit), .rw = UINT32_MAX,
        .write = flow_control_write),
    CSR(SEND_EGRESS_ERR_INFO, HFI1_FIELD(egress.err_info),
        .w1c = R_CHECK_ALL_MASK),
    CSR(SEND_EGRESS_ERR_SOURCE),
    {}
};

const CsrBlock hfi1_egress_csrs = { egress_rows };
