/*
 * InfiniPath QLE7140: where a packet is checked and put on its lane.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "qle7140.h"
#include "hw/common/trace.h"

typedef struct Refusal {
    const char *reason;
    uint64_t error;
    hwaddr counter;
} Refusal;

static Refusal check(const QleState *s, const PacketHeader *header)
{
    if (header->is_short) {
        return (Refusal) { "is shorter than its headers",
            R_ERR_SEND_MIN_PKT_LEN_MASK, A_TX_MAX_MIN_LEN_ERR_CNT };
    }
    if (header->wire_length > qle_max_packet_bytes(s)) {
        return (Refusal) { "is longer than IBC_CTRL allows",
            R_ERR_SEND_MAX_PKT_LEN_MASK, A_TX_MAX_MIN_LEN_ERR_CNT };
    }
    if (header->wire_length != header->stated_length) {
        return (Refusal) { "has another length in its LRH",
            R_ERR_SEND_PKT_LEN_MASK, A_TX_LEN_ERR_CNT };
    }
    if (header->sc && header->sc != QLE_VL15) {
        return (Refusal) { "is on a VL that the chip lacks",
            R_ERR_SEND_UNSUPPORTED_VL_MASK, A_TX_UNSUP_VL_ERR_CNT };
    }
    return (Refusal) {};
}

static QleEgressResult drop(QleState *s, unsigned buffer)
{
    trace_qle_egress_drop(hfi_name(s), buffer);
    qle_count(s, A_TX_DROPPED_PKT_CNT);
    return QLE_EGRESS_GONE;
}

static bool may_send(const QleState *s, unsigned lane)
{
    /* Nothing overtakes a packet that is waiting on the same lane. */
    return (s->pio.ctrl & R_SEND_CTRL_PIO_ENABLE_MASK) && !qle_is_frozen(s) &&
           !s->card.faults.egress_held &&
           !hfi_pacer_is_stalled(&s->card.pacer, lane) &&
           link_is_up(&s->card.port.cable->link);
}

QleEgressResult qle_egress(QleState *s, unsigned buffer, RingPacket *packet)
{
    HfiCard *card = &s->card;
    HfiSendResult result;
    PacketHeader header;
    Refusal refusal;
    unsigned lane;

    packet_parse(&header, packet);
    refusal = check(s, &header);
    if (refusal.reason) {
        hfi_guest_error(s, "send buffer %u: a packet of %u bytes %s", buffer,
                        header.wire_length, refusal.reason);
        qle_error(s, refusal.error);
        qle_count(s, refusal.counter);
        return QLE_EGRESS_REFUSED;
    }
    lane = header.sc ? CABLE_LANE_VL15 : 0;
    if (s->link.state < (header.sc ? QLE_INIT : QLE_ACTIVE)) {
        qle_error(s, header.sc ? R_ERR_SEND_DROPPED_SMP_PKT_MASK :
                  R_ERR_SEND_DROPPED_DATA_PKT_MASK);
        return drop(s, buffer);
    }

    result = may_send(s, lane) ?
             hfi_send(&card->faults, lane, packet, &header) : HFI_SEND_STALLED;
    if (result == HFI_SEND_STALLED) {
        if (!hfi_pacer_has_stall(&card->pacer)) {
            qle_count(s, A_TX_FLOW_STALL_CNT);
        }
        hfi_pacer_stall(&card->pacer, lane);
        return QLE_EGRESS_STALLED;
    }
    if (result == HFI_SEND_LOST) {
        return drop(s, buffer);
    }

    trace_qle_egress_send(hfi_name(s), buffer, header.sc, header.dlid,
                          header.opcode, header.qpn, header.psn,
                          header.wire_length);
    qle_count_packet(s, A_TX_DATA_PKT_CNT, A_TX_DWORD_CNT, &header);
    hfi_pacer_sent(&card->pacer, &header,
                   qle_is_psm(s, &header) ? HFI_PACE_URGENT :
                   HFI_PACE_BY_OPCODE);
    if (unlikely(card->capture.is_open)) {
        hfi_capture_infiniband(&card->capture, false, packet);
    }
    return QLE_EGRESS_GONE;
}
