/*
 * How each call into a card begins and ends, and how it takes packets in.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "system/runstate.h"
#include "hw/common/card.h"

/* How many packets a lane delivers before the rest of QEMU has a turn. */
#define PACKET_BUDGET 256

void hfi_card_finish(HfiCard *card)
{
    if (unlikely(card->faults.any_due) && runstate_is_running()) {
        hfi_faults_fire(&card->faults);
    }
    if (!hfi_pacer_corks(&card->pacer)) {
        hfi_port_flush(&card->port);
    }
}

bool hfi_card_must_hold(HfiCard *card, const PacketHeader *header)
{
    return unlikely(card->faults.watches_packets) &&
           hfi_faults_offer_packet(&card->faults, HFI_ON_RECEIVE, header);
}

void hfi_card_received(HfiCard *card, const PacketHeader *header)
{
    hfi_pacer_received(&card->pacer, header);
    if (unlikely(card->faults.watches_packets)) {
        hfi_faults_count_packet(&card->faults, HFI_ON_RECEIVE, header);
    }
}

static bool drain_lane(HfiCard *card, unsigned lane, HfiReceiver *receive)
{
    Cable *cable = card->port.cable;
    RingPacket packet;

    for (unsigned count = 0; cable_peek(cable, lane, &packet); count++) {
        if (count == PACKET_BUDGET) {
            hfi_port_kick(&card->port);
            break;
        }
        if (!receive(card, &packet)) {
            return true;
        }
        cable_pop(cable, lane, &packet);
    }
    return false;
}

static bool drain(HfiCard *card, HfiReceiver *receive)
{
    bool holding = drain_lane(card, CABLE_LANE_VL15, receive);

    for (unsigned lane = 0; lane < CABLE_DATA_LANES; lane++) {
        holding |= drain_lane(card, lane, receive);
    }
    return holding;
}

bool hfi_card_receive(HfiCard *card, HfiReceiver *receive)
{
    bool holding = drain(card, receive);

    if (hfi_pacer_polls(&card->pacer)) {
        return holding;
    }
    cable_want_packets(card->port.cable);
    return drain(card, receive);
}

bool hfi_card_accepts(void *opaque, hwaddr addr, unsigned size, bool is_write,
                      MemTxAttrs attrs)
{
    const HfiCard *card = opaque;

    return card->pci.qdev.realized && !card->is_half_loaded;
}
