/*
 * Omni-Path HFI 100: the counter registers. Each wraps at its width, and the
 * driver clears it by writing 0.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "qemu/host-utils.h"
#include "hfi1.h"

#define CYCLE_PS 1242

enum { VL_BITS = 4 };

static unsigned flits_of(const PacketHeader *header)
{
    return DIV_ROUND_UP(header->wire_length, PACKET_FLIT_BYTES);
}

void hfi1_count_sent(Hfi1State *s, const PacketHeader *header, unsigned lane,
                     bool marked)
{
    Hfi1Counters *counters = &s->counters;
    unsigned flits = flits_of(header);

    counters->send64[HFI1_SEND_DATA_PKT_CNT]++;
    counters->send64[HFI1_SEND_DWORD_CNT] +=
        header->wire_length / sizeof(uint32_t);
    counters->send64[HFI1_SEND_DATA_PKT_VL0_CNT + lane]++;
    counters->send64[HFI1_SEND_DATA_VL0_CNT + lane] += flits;
    counters->xmit_packets++;
    counters->xmit_flits += flits;
    counters->xmit_multicast += header->is_multicast;
    counters->marked_fecn.total += marked;
    counters->marked_fecn.vl[lane] += marked;
    counters->lcb_tx_flits += flits;
}

static void count_on_vl(Hfi1VlCounter *counter, unsigned vl, unsigned amount)
{
    counter->total += amount;
    if (vl < HFI1_DATA_VLS || vl == HFI1_VL15) {
        counter->vl[hfi1_vl_lane(vl)] += amount;
    }
}

void hfi1_count_received(Hfi1State *s, const PacketHeader *header,
                         bool bad_icrc)
{
    Hfi1Counters *counters = &s->counters;
    unsigned vl = hfi1_table_entry(s->dc.sc_vl_table, header->sc, VL_BITS);

    counters->rcv64[HFI1_RCV_DATA_PKT_CNT]++;
    counters->rcv64[HFI1_RCV_DWORD_CNT] +=
        header->wire_length / sizeof(uint32_t);
    hfi1_count32(&counters->rcv32[HFI1_RCV_ICRC_ERR_CNT], bad_icrc);
    count_on_vl(&counters->rcv_packets, vl, 1);
    count_on_vl(&counters->rcv_flits, vl, flits_of(header));
    count_on_vl(&counters->rcv_fecn, vl, header->fecn);
    count_on_vl(&counters->rcv_becn, vl, header->becn);
    counters->rcv_multicast += header->is_multicast;
    counters->lcb_rx_flits += flits_of(header);
}

void hfi1_count_wait(Hfi1State *s)
{
    Hfi1Counters *counters = &s->counters;
    int64_t now = qemu_clock_get_ns(QEMU_CLOCK_VIRTUAL);
    uint64_t cycles = muldiv64(MAX(now - counters->wait_counted_ns, 0), 1000,
                               CYCLE_PS);

    counters->wait_counted_ns = now;
    for (unsigned lane = 0; lane < HFI1_COUNTED_VLS; lane++) {
        if (hfi_pacer_is_stalled(&s->card.pacer, lane)) {
            counters->send64[HFI1_SEND_WAIT_VL0_CNT + lane] += cycles;
        }
    }
    if (hfi_pacer_has_stall(&s->card.pacer)) {
        counters->send64[HFI1_SEND_WAIT_CNT] += cycles;
    }
}

/* A stall that is still going on has been waiting all along. */
static uint64_t send_counter_read(const CsrAccess *access)
{
    hfi1_count_wait(access->device);
    return *access->storage;
}

#define COUNTS(member) HFI1_FIELD(counters.member)

static const CsrInfo counter_rows[] = {
    CSR_COUNTER32(CCE_COUNTER_ARRAY32, .elements = HFI1_CCE_COUNTERS),
    CSR_COUNTER32(SEND_COUNTER_ARRAY32, COUNTS(send32)),
    CSR_COUNTER64(SEND_COUNTER_ARRAY64, COUNTS(send64),
                  .read = send_counter_read),
    CSR_COUNTER32(RCV_COUNTER_ARRAY32, COUNTS(rcv32)),
    CSR_COUNTER64(RCV_COUNTER_ARRAY64, COUNTS(rcv64)),
    {}
};

const CsrBlock hfi1_counter_csrs = { counter_rows };

/* Those without a field count what does not happen on our cable. */
static const CsrInfo port_counter_rows[] = {
    CSR_COUNTER64(DCC_ERR_UNCORRECTABLE_CNT),
    CSR_COUNTER64(DCC_ERR_PORTRCV_ERR_CNT, COUNTS(rcv_errors)),
    CSR_COUNTER64(DCC_ERR_FMCONFIG_ERR_CNT),
    CSR_COUNTER64(DCC_ERR_RCVREMOTE_PHY_ERR_CNT),
    CSR_COUNTER64(DCC_ERR_DROPPED_PKT_CNT, COUNTS(rcv_dropped)),
    CSR_COUNTER64(DCC_PRF_PORT_XMIT_MULTICAST_CNT, COUNTS(xmit_multicast)),
    CSR_COUNTER64(DCC_PRF_PORT_RCV_MULTICAST_PKT_CNT, COUNTS(rcv_multicast)),
    CSR_COUNTER64(DCC_PRF_PORT_XMIT_CORRECTABLE_CNT),
    CSR_COUNTER64(DCC_PRF_PORT_RCV_CORRECTABLE_CNT),
    CSR_COUNTER64(DCC_PRF_RX_FLOW_CRTL_CNT),
    CSR_COUNTER64(DCC_PRF_TX_FLOW_CRTL_CNT),
    CSR_COUNTER64(DCC_PRF_PORT_XMIT_DATA_CNT, COUNTS(xmit_flits)),
    CSR_COUNTER64(DCC_PRF_PORT_RCV_DATA_CNT, COUNTS(rcv_flits.total)),
    CSR_COUNTER64(DCC_PRF_PORT_XMIT_PKTS_CNT, COUNTS(xmit_packets)),
    CSR_COUNTER64(DCC_PRF_PORT_RCV_PKTS_CNT, COUNTS(rcv_packets.total)),
    CSR_COUNTER64(DCC_PRF_PORT_VL_RCV_DATA_CNT, COUNTS(rcv_flits.vl)),
    CSR_COUNTER64(DCC_PRF_PORT_VL_RCV_PKTS_CNT, COUNTS(rcv_packets.vl)),
    CSR_COUNTER64(DCC_PRF_PORT_RCV_FECN_CNT, COUNTS(rcv_fecn.total)),
    CSR_COUNTER64(DCC_PRF_PORT_VL_RCV_FECN_CNT, COUNTS(rcv_fecn.vl)),
    CSR_COUNTER64(DCC_PRF_PORT_RCV_BECN_CNT, COUNTS(rcv_becn.total)),
    CSR_COUNTER64(DCC_PRF_PORT_VL_RCV_BECN_CNT, COUNTS(rcv_becn.vl)),
    CSR_COUNTER64(DCC_PRF_PORT_RCV_BUBBLE_CNT),
    CSR_COUNTER64(DCC_PRF_PORT_VL_RCV_BUBBLE_CNT, .elements = HFI1_COUNTED_VLS),
    CSR_COUNTER64(DCC_PRF_PORT_MARK_FECN_CNT, COUNTS(marked_fecn.total)),
    CSR_COUNTER64(DCC_PRF_PORT_VL_MARK_FECN_CNT, COUNTS(marked_fecn.vl)),

    CSR_COUNTER64(DC_LCB_ERR_INFO_TOTAL_CRC_ERR),
    CSR_COUNTER64(DC_LCB_ERR_INFO_CRC_ERR_LN, .elements = HFI1_LINK_LANES),
    CSR_COUNTER64(DC_LCB_ERR_INFO_CRC_ERR_MULTI_LN),
    CSR_COUNTER64(DC_LCB_ERR_INFO_TX_REPLAY_CNT),
    CSR_COUNTER64(DC_LCB_ERR_INFO_RX_REPLAY_CNT),
    CSR_COUNTER64(DC_LCB_ERR_INFO_SEQ_CRC_CNT),
    CSR_COUNTER64(DC_LCB_ERR_INFO_ESCAPE_0_ONLY_CNT),
    CSR_COUNTER64(DC_LCB_ERR_INFO_ESCAPE_0_PLUS1_CNT),
    CSR_COUNTER64(DC_LCB_ERR_INFO_ESCAPE_0_PLUS2_CNT),
    CSR_COUNTER64(DC_LCB_ERR_INFO_REINIT_FROM_PEER_CNT),
    CSR_COUNTER64(DC_LCB_ERR_INFO_SBE_CNT),
    CSR_COUNTER64(DC_LCB_ERR_INFO_MISC_FLG_CNT),
    CSR_COUNTER64(DC_LCB_PRF_GOOD_LTP_CNT),
    CSR_COUNTER64(DC_LCB_PRF_ACCEPTED_LTP_CNT),
    CSR_COUNTER64(DC_LCB_PRF_RX_FLIT_CNT, COUNTS(lcb_rx_flits)),
    CSR_COUNTER64(DC_LCB_PRF_TX_FLIT_CNT, COUNTS(lcb_tx_flits)),
    CSR_COUNTER64(DC_LCB_PRF_CLK_CNTR),
    CSR_COUNTER64(DC_LCB_PG_DBG_FLIT_CRDTS_CNT),
    CSR_COUNTER64(DC_LCB_PG_STS_PAUSE_COMPLETE_CNT),
    CSR_COUNTER64(DC_LCB_PG_STS_TX_SBE_CNT),
    CSR_COUNTER64(DC_LCB_PG_STS_TX_MBE_CNT),
    {}
};

const CsrBlock hfi1_port_counter_csrs = { port_counter_rows, HFI1_RESET_DC };
