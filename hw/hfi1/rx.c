/*
 * Omni-Path HFI 100: the receive port, which takes packets off the lanes.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "hfi1.h"
#include "hw/common/trace.h"

static bool is_for_this_port(const Hfi1State *s, const PacketHeader *header)
{
    uint64_t config = s->dc.port_config1;

    /* The manager must reach a port that has no LID; 16B LIDs do not fit. */
    return header->sc == PACKET_MANAGEMENT_SC || header->is_16b ||
           header->is_multicast || header->dlid == PACKET_PERMISSIVE_LID ||
           !((header->dlid ^ config) &
             FIELD_EX64(config, DCC_CFG_PORT_CONFIG1, DLID_MASK));
}

/* Returns why the port refuses a packet, or NULL. */
static const char *screen(Hfi1State *s, const PacketHeader *header)
{
    if (header->is_short) {
        hfi1_count32(&s->counters.rcv32[HFI1_RCV_SHORT_ERR_CNT], 1);
        hfi1_dc_receive_error(s, header, HFI1_PORTRCV_TOO_SHORT);
        return "too short";
    }
    if (header->stated_length != header->wire_length) {
        hfi1_count32(&s->counters.rcv32[HFI1_RCV_LENGTH_ERR_CNT], 1);
        hfi1_dc_receive_error(s, header, HFI1_PORTRCV_BAD_LENGTH);
        return "wrong length";
    }
    if (header->wire_length > R_RHF_PACKET_DWS_MASK * sizeof(uint32_t)) {
        hfi1_dc_receive_error(s, header, HFI1_PORTRCV_TOO_LONG);
        return "too long";
    }
    if (hfi1_logical_state(s) == HFI1_PORT_INIT &&
        header->sc != PACKET_MANAGEMENT_SC) {
        s->counters.rcv_dropped++;
        return "port not armed";
    }
    if (!is_for_this_port(s, header)) {
        hfi1_dc_receive_error(s, header, HFI1_PORTRCV_BAD_DLID);
        return "wrong DLID";
    }
    if (hfi1_is_frozen(s) || !(s->rx.ctrl & R_RCV_CTRL_PORT_ENABLE_MASK)) {
        return "port disabled";
    }
    return NULL;
}

static bool receive(HfiCard *card, const RingPacket *packet)
{
    Hfi1State *s = container_of(card, Hfi1State, card);
    Hfi1Arrival arrival;
    const PacketHeader *header = &arrival.header;
    const char *refusal;

    arrival.packet = *packet;
    arrival.type = packet->flags & PACKET_16B ? HFI1_RCV_BYPASS : HFI1_RCV_IB;
    arrival.rhf = (packet->flags & PACKET_BAD_ICRC ? R_RHF_ICRC_ERR_MASK : 0) |
                  (packet->flags & PACKET_SC4 ? R_RHF_SC4_MASK : 0);
    packet_parse(&arrival.header, packet);
    if (hfi_card_must_hold(card, header)) {
        return false;
    }
    refusal = screen(s, header) ?: hfi1_rx_route(&s->rx, &arrival);
    if (refusal) {
        hfi1_rx_drop(s, refusal);
    } else if (!hfi1_context_receive(s, &arrival)) {
        return false;
    }
    trace_hfi1_rx_packet(hfi_name(s), header->sc, header->slid, header->opcode,
                         header->qpn, header->psn, header->wire_length);
    hfi1_count_received(s, header, packet->flags & PACKET_BAD_ICRC);
    hfi_card_received(card, header);
    if (unlikely(s->card.capture.is_open)) {
        hfi_capture_omni_path(&card->capture, true, hfi1_arrival_rhf(&arrival),
                              packet);
    }
    return true;
}

void hfi1_rx_drop(Hfi1State *s, const char *reason)
{
    trace_hfi1_rx_drop(hfi_name(s), reason);
    s->card.statistics[HFI1_STAT_RECEIVE_DROPS]++;
}

/*
 * A real peer could not answer a new link before the driver has enabled the
 * port and, last of all, given VL15 its credits.
 */
static bool host_is_ready(Hfi1State *s)
{
    if (s->rx.awaiting_host && (s->rx.ctrl & R_RCV_CTRL_PORT_ENABLE_MASK) &&
        hfi1_egress_has_credit_limit(s, HFI1_VL15)) {
        s->rx.awaiting_host = false;
    }
    return !s->rx.awaiting_host && hfi_dma_enabled(&s->card.pci);
}

void hfi1_rx_service(Hfi1State *s)
{
    if (s->link.state == HFI1_PHYS_LINK_UP && host_is_ready(s)) {
        s->rx.holding = hfi_card_receive(&s->card, receive);
        hfi1_link_receive_idle(s);
    }
}

void hfi1_rx_poll(DeviceState *device)
{
    hfi1_rx_service(hfi1_of(device));
}

void hfi1_rx_retry(Hfi1State *s)
{
    if (s->rx.holding) {
        hfi1_rx_service(s);
    }
}

void hfi1_rx_reset(Hfi1State *s)
{
    memset(s->rx.array, 0, sizeof(s->rx.array));
    for (unsigned context = 0; context < HFI1_RCV_CONTEXTS; context++) {
        s->rx.contexts[context].sequence = 0;
    }
}

static void ctrl_write(const CsrAccess *access)
{
    Hfi1State *s = access->device;

    /* Enabling the port is the last step of recovery from a freeze. */
    if ((access->value & R_RCV_CTRL_PORT_ENABLE_MASK) && !hfi1_is_frozen(s)) {
        hfi1_link_host_finished(s, HFI1_HOST_RECOVERING);
    }
    hfi_port_kick(&s->card.port);
}

static const CsrInfo rx_rows[] = {
    CSR(RCV_CTRL, HFI1_FIELD(rx.ctrl), .rw = R_RCV_CTRL_ALL_MASK,
        .write = ctrl_write),
    CSR(RCV_STATUS, .reset = R_RCV_STATUS_RBUF_INIT_DONE_MASK),
    CSR(RCV_CONTEXTS, .reset = HFI1_RCV_CONTEXTS),
    CSR(RCV_ARRAY_CNT, .reset = HFI1_RCV_ARRAY_ENTRIES),
    CSR(RCV_BTH_QP, HFI1_FIELD(rx.bth_qp), .rw = R_BTH_QP_KDETH_MASK),
    CSR(RCV_MULTICAST, HFI1_FIELD(rx.multicast), .rw = UINT8_MAX),
    CSR(RCV_BYPASS, HFI1_FIELD(rx.bypass),
        .rw = R_RCV_BYPASS_CONTEXT_MASK | R_RCV_BYPASS_HDR_DWS_MASK),
    CSR(RCV_VL15, HFI1_FIELD(rx.vl15), .rw = UINT8_MAX),
    CSR(RCV_ERR_INFO, .w1c = CSR_ALL_BITS),
    HFI1_ERROR_STATUS(RCV_ERR_STATUS, rx.errors, HFI1_IS_RCV_ERR),
    HFI1_ERROR_MASK(RCV_ERR_MASK, rx.errors, HFI1_IS_RCV_ERR),
    HFI1_ERROR_CLEAR(RCV_ERR_CLEAR, rx.errors),
    CSR(RCV_QP_MAP_TABLE, HFI1_FIELD(rx.qp_map), .rw = CSR_ALL_BITS),
    CSR(RCV_PARTITION_KEY, HFI1_FIELD(rx.partition_keys), .rw = CSR_ALL_BITS),
    CSR(RCV_RSM_CFG, HFI1_FIELD(rx.rsm_cfg),
        .rw = R_RCV_RSM_CFG_ENABLE_MASK | R_RCV_RSM_CFG_OFFSET_MASK |
              R_RCV_RSM_CFG_PACKET_TYPE_MASK),
    CSR(RCV_RSM_SELECT, HFI1_FIELD(rx.rsm_select), .rw = CSR_ALL_BITS),
    CSR(RCV_RSM_MATCH, HFI1_FIELD(rx.rsm_match), .rw = UINT32_MAX),
    CSR(RCV_RSM_MAP_TABLE, HFI1_FIELD(rx.rsm_map), .rw = CSR_ALL_BITS),
    {}
};

const CsrBlock hfi1_rx_csrs = { rx_rows };
