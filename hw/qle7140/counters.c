/*
 * InfiniPath QLE7140: the counters. Four have 64 bits, and the rest wrap at 32.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "qle7140.h"

#define PLACE(counter) (((counter) - QLE_COUNTERS) / CSR_BYTES)

void qle_count(QleState *s, hwaddr counter)
{
    s->counters[PLACE(counter)] = (uint32_t)(s->counters[PLACE(counter)] + 1);
}

void qle_count_packet(QleState *s, hwaddr packets, hwaddr dwords,
                      const PacketHeader *header)
{
    s->counters[PLACE(packets)]++;
    s->counters[PLACE(dwords)] += header->wire_length / DWORD;
}

static void counter_write(const CsrAccess *access)
{
    QleState *s = access->device;

    if (!(s->diag_ctrl & R_HW_DIAG_CTRL_COUNTER_WR_ENABLE_MASK)) {
        csr_forbid_change(access, "HW_DIAG_CTRL keeps counters read-only");
        *access->storage = access->old;
    }
}

#define KEPT(reg) \
    .field = offsetof(QleState, counters[PLACE(A_##reg)]), \
    .write = counter_write
#define NARROW(reg, ...) CSR_COUNTER32(reg, KEPT(reg), __VA_ARGS__)
#define WIDE(reg) CSR_COUNTER64(reg, KEPT(reg))

static const CsrInfo counter_rows[] = {
    NARROW(LB_INT_CNT),
    NARROW(LB_FLOW_STALL_CNT),
    NARROW(TX_UNSUP_VL_ERR_CNT),
    WIDE(TX_DATA_PKT_CNT),
    NARROW(TX_FLOW_PKT_CNT),
    WIDE(TX_DWORD_CNT),
    NARROW(TX_LEN_ERR_CNT),
    NARROW(TX_MAX_MIN_LEN_ERR_CNT),
    NARROW(TX_UNDERRUN_CNT),
    NARROW(TX_FLOW_STALL_CNT),
    NARROW(TX_DROPPED_PKT_CNT),
    NARROW(RX_DROPPED_PKT_CNT),
    WIDE(RX_DATA_PKT_CNT),
    NARROW(RX_FLOW_PKT_CNT),
    WIDE(RX_DWORD_CNT),
    NARROW(RX_LEN_ERR_CNT),
    NARROW(RX_MAX_MIN_LEN_ERR_CNT),
    NARROW(RX_ICRC_ERR_CNT),
    NARROW(RX_VCRC_ERR_CNT),
    NARROW(RX_FLOW_CTRL_ERR_CNT),
    NARROW(RX_BAD_FORMAT_CNT),
    NARROW(RX_LINK_PROBLEM_CNT),
    NARROW(RX_EBP_CNT),
    NARROW(RX_LPCRC_ERR_CNT),
    NARROW(RX_BUF_OVFL_CNT),
    NARROW(RX_TID_FULL_ERR_CNT),
    NARROW(RX_TID_VALID_ERR_CNT),
    NARROW(RX_PKEY_MISMATCH_CNT),
    NARROW(RX_HDR_EGR_OVFL_CNT, .elements = QLE_CONTEXTS),
    NARROW(IB_STATUS_CHANGE_CNT),
    NARROW(IB_LINK_ERR_RECOVERY_CNT),
    NARROW(IB_LINK_DOWNED_CNT),
    NARROW(IB_SYMBOL_ERR_CNT),
    {}
};

const CsrBlock qle_counter_csrs = { counter_rows };
