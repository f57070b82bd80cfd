/*
 * InfiniPath QLE7140: the receive port, which screens packets and picks their
 * context. It knows no LID; the driver filters.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "qle7140.h"
#include "hw/common/trace.h"

#define PKEY_PARTITION 0x7fff
#define MULTICAST_QPN 0xffffff
#define LRH_VERSION_MASK 0x0f

static const char *refuse(QleState *s, const char *reason, uint64_t error,
                          hwaddr counter)
{
    qle_error(s, error);
    qle_count(s, counter);
    return reason;
}

static bool is_in_partition(const QleRx *rx, uint16_t pkey)
{
    /* The driver never puts the default partition in the register. */
    if ((rx->ctrl & R_RCV_CTRL_PARTITION_KEY_DISABLE_MASK) ||
        (pkey & PKEY_PARTITION) == PKEY_PARTITION) {
        return true;
    }
    for (unsigned i = 0; i < QLE_PARTITION_KEYS; i++) {
        if (packet_pkey_matches(extract64(rx->partition_keys, i * 16, 16),
                                pkey)) {
            return true;
        }
    }
    return false;
}

/* Returns why the port refuses a packet, or NULL. */
static const char *screen(QleState *s, const PacketHeader *header)
{
    if (header->is_short) {
        return refuse(s, "too short", R_ERR_RCV_MIN_PKT_LEN_MASK,
                      A_RX_MAX_MIN_LEN_ERR_CNT);
    }
    if (header->wire_length > qle_max_packet_bytes(s)) {
        return refuse(s, "too long", R_ERR_RCV_MAX_PKT_LEN_MASK,
                      A_RX_MAX_MIN_LEN_ERR_CNT);
    }
    if (header->wire_length != header->stated_length) {
        return refuse(s, "wrong length",
                      header->wire_length > header->stated_length ?
                      R_ERR_RCV_LONG_PKT_LEN_MASK :
                      R_ERR_RCV_SHORT_PKT_LEN_MASK, A_RX_LEN_ERR_CNT);
    }
    if (header->bytes[0] & LRH_VERSION_MASK) {
        return refuse(s, "unknown link version", R_ERR_RCV_FORMAT_MASK,
                      A_RX_BAD_FORMAT_CNT);
    }
    if (header->sc == QLE_VL15) {
        return NULL;
    }
    if (header->sc) {
        return refuse(s, "unsupported VL", R_ERR_RCV_UNSUPPORTED_VL_MASK,
                      A_RX_DROPPED_PKT_CNT);
    }
    if (s->link.state == QLE_INIT) {
        return refuse(s, "port not armed", 0, A_RX_DROPPED_PKT_CNT);
    }
    qle_link_activate(s);
    return is_in_partition(&s->rx, header->pkey) ? NULL :
           refuse(s, "wrong P_Key", 0, A_RX_PKEY_MISMATCH_CNT);
}

static void route_verbs(const QleRx *rx, QleArrival *arrival)
{
    const PacketHeader *header = &arrival->header;

    arrival->type = QLE_RCV_IB;
    arrival->header_bytes = header->bth_end +
                            MAX(packet_extension_bytes(header->opcode), 0);
    if (header->qpn != MULTICAST_QPN) {
        arrival->context = header->qpn >> 1 &
                           FIELD_EX64(rx->bth_qp, RCV_BTH_QP, CONTEXT_MASK);
    }
}

static bool psm_checksum_is_right(const QleArrival *arrival)
{
    uint16_t sum = arrival->header.next_header +
                   arrival->header.stated_length / DWORD;

    for (unsigned shift = 0; shift < 64; shift += 16) {
        sum -= extract64(arrival->psm, shift, 16);
    }
    return !sum;
}

static const char *route_psm(QleState *s, QleArrival *arrival)
{
    const PacketHeader *header = &arrival->header;

    arrival->psm = ldq_le_p(header->bytes + header->bth_end);
    arrival->type = FIELD_EX64(arrival->psm, PSM, TID) == QLE_PSM_EAGER_TID ?
                    QLE_RCV_EAGER : QLE_RCV_EXPECTED;
    arrival->context = FIELD_EX64(arrival->psm, PSM, CONTEXT);
    arrival->header_bytes = header->bth_end + s->rx.hdr_size * DWORD;
    if (FIELD_EX64(arrival->psm, PSM, VERSION) != QLE_PSM_VERSION) {
        return refuse(s, "unknown PSM version", R_ERR_RCV_BAD_VERSION_MASK,
                      A_RX_DROPPED_PKT_CNT);
    }
    return psm_checksum_is_right(arrival) ? NULL :
           refuse(s, "wrong PSM checksum", R_ERR_RCV_HDR_MASK,
                  A_RX_DROPPED_PKT_CNT);
}

static const char *route(QleState *s, QleArrival *arrival)
{
    const char *refusal = NULL;

    if (qle_is_psm(s, &arrival->header)) {
        refusal = route_psm(s, arrival);
    } else {
        route_verbs(&s->rx, arrival);
    }
    if (refusal) {
        return refusal;
    }
    if (arrival->header_bytes > MIN(arrival->packet.length,
                                    PACKET_MAX_HEADER)) {
        return refuse(s, "headers cut short", R_ERR_RCV_HDR_LEN_MASK,
                      A_RX_LEN_ERR_CNT);
    }
    return arrival->context < QLE_CONTEXTS &&
           qle_context_is_enabled(s, arrival->context) ? NULL :
           refuse(s, "context disabled", 0, A_RX_DROPPED_PKT_CNT);
}

void qle_rx_drop(QleState *s, const char *reason)
{
    trace_qle_rx_drop(hfi_name(s), reason);
    s->card.statistics[QLE_STAT_RECEIVE_DROPS]++;
}

static bool receive(HfiCard *card, const RingPacket *packet)
{
    QleState *s = container_of(card, QleState, card);
    /* The other flags are Omni-Path's. */
    bool bad_icrc = packet->flags & PACKET_BAD_ICRC;
    QleArrival arrival = {
        { packet->data, packet->length, bad_icrc ? PACKET_BAD_ICRC : 0 },
        .rhf = bad_icrc ? R_RHF_ICRC_ERR_MASK : 0,
    };
    const PacketHeader *header = &arrival.header;
    const char *refusal;

    packet_parse(&arrival.header, &arrival.packet);
    if (hfi_card_must_hold(card, header)) {
        return false;
    }
    refusal = screen(s, header) ?: route(s, &arrival);
    if (refusal) {
        qle_rx_drop(s, refusal);
    } else if (!qle_context_receive(s, &arrival)) {
        return false;
    } else if (bad_icrc) {
        qle_error(s, R_ERR_RCV_ICRC_MASK);
        qle_count(s, A_RX_ICRC_ERR_CNT);
    }
    trace_qle_rx_packet(hfi_name(s), header->sc, header->slid, header->opcode,
                        header->qpn, header->psn, header->wire_length);
    qle_count_packet(s, A_RX_DATA_PKT_CNT, A_RX_DWORD_CNT, header);
    hfi_card_received(card, header);
    if (unlikely(card->capture.is_open)) {
        hfi_capture_infiniband(&card->capture, true, &arrival.packet);
    }
    return true;
}

void qle_rx_service(DeviceState *device)
{
    QleState *s = qle_of(device);

    if (s->link.training == QLE_LINK_UP && !qle_is_frozen(s) &&
        hfi_dma_enabled(&s->card.pci)) {
        s->rx.holding = hfi_card_receive(&s->card, receive);
    }
}

static void ctrl_write(const CsrAccess *access)
{
    QleState *s = access->device;

    for (unsigned context = 0; context < QLE_CONTEXTS; context++) {
        if (csr_rising(access) & BIT(R_RCV_CTRL_PORT_ENABLE_SHIFT + context)) {
            qle_context_rewind(s, context);
        }
    }
    if (s->rx.holding) {
        hfi_port_kick(&s->card.port);
    }
}

static const CsrInfo rx_rows[] = {
    CSR(RCV_CTRL, QLE_FIELD(rx.ctrl),
        .rw = R_RCV_CTRL_PORT_ENABLE_MASK | R_RCV_CTRL_INTR_AVAIL_MASK |
              R_RCV_CTRL_PARTITION_KEY_DISABLE_MASK | R_RCV_CTRL_TAIL_UPD_MASK,
        .write = ctrl_write),
    CSR(RCV_BTH_QP, QLE_FIELD(rx.bth_qp),
        .rw = R_RCV_BTH_QP_QP_MASK | R_RCV_BTH_QP_CONTEXT_MASK_MASK),
    CSR(RCV_HDR_SIZE, QLE_FIELD(rx.hdr_size), .rw = UINT8_MAX),
    CSR(RCV_HDR_CNT, QLE_FIELD(rx.hdr_cnt), .rw = UINT16_MAX),
    CSR(RCV_HDR_ENT_SIZE, QLE_FIELD(rx.hdr_ent_size), .rw = UINT8_MAX),
    CSR(RCV_TID_BASE, .reset = QLE_EXPECTED_TIDS),
    CSR(RCV_TID_CNT, .reset = QLE_EXPECTED_ENTRIES),
    CSR(RCV_EGR_BASE, .reset = QLE_EAGER_TIDS),
    CSR(RCV_EGR_CNT, .reset = QLE_EAGER_ENTRIES),
    CSR(RCV_PARTITION_KEY, QLE_FIELD(rx.partition_keys), .rw = CSR_ALL_BITS),
    CSR(RCV_PKT_LED_CNT, .rw = CSR_ALL_BITS),
    {}
};

const CsrBlock qle_rx_csrs = { rx_rows };
