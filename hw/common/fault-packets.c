/*
 * Faults of the cable, and of the packets that a port puts on it.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "qapi/error.h"
#include "fault-internal.h"

static bool must_wait(HfiFaults *faults, unsigned lane)
{
    int64_t *until = &faults->delayed_until_us[lane];
    int64_t now = qemu_clock_get_us(QEMU_CLOCK_VIRTUAL);

    *until = *until ?: now + faults->delay_us;
    if (now >= *until) {
        return false;
    }
    faults->delay_timer = faults->delay_timer ?:
        timer_new_us(QEMU_CLOCK_VIRTUAL, hfi_port_run, faults->port);
    timer_mod_anticipate(faults->delay_timer, *until);
    return true;
}

HfiSendResult hfi_faults_send(HfiFaults *faults, unsigned lane,
                              RingPacket *packet, const PacketHeader *header)
{
    unsigned picked = hfi_impair_pick(faults->rules, header);

    if (hfi_faults_offer_packet(faults, HFI_ON_SEND, header) ||
        ((picked & BIT(HFI_DELAY)) && must_wait(faults, lane))) {
        return HFI_SEND_STALLED;
    }
    hfi_impair_alter(&faults->altered, packet, header, picked);
    if (!(picked & BIT(HFI_DROP)) &&
        !cable_send(faults->port->cable, lane, packet)) {
        return HFI_SEND_STALLED;
    }

    hfi_faults_count_packet(faults, HFI_ON_SEND, header);
    hfi_impair_count(faults->rules, header, picked);
    if (picked & BIT(HFI_DELAY)) {
        faults->delayed_until_us[lane] = 0;
    }
    if (picked & BIT(HFI_DROP)) {
        return HFI_SEND_LOST;
    }
    return picked & BIT(HFI_FECN) ? HFI_SEND_MARKED : HFI_SEND_DONE;
}

static void impair(const HfiFault *fault)
{
    HfiPacketRule *rule = &fault->owner->rules[fault->kind->arg];

    *rule = (HfiPacketRule) {
        .rate = hfi_fault_number(fault, "rate"),
        .seed = hfi_fault_number(fault, "seed"),
        .left = hfi_fault_text(fault, "count") ?
                hfi_fault_number(fault, "count") : UINT64_MAX,
        .opcode = hfi_fault_text(fault, "opcode") ?
                  (int)hfi_fault_number(fault, "opcode") : -1,
        .management = hfi_fault_number(fault, "mgmt"),
        .picked = rule->picked,
    };
    rule->left = rule->rate ? rule->left : 0;
}

static void delay(const HfiFault *fault)
{
    HfiFaults *faults = fault->owner;

    faults->delay_us = hfi_fault_number(fault, "us");
    memset(faults->delayed_until_us, 0, sizeof(faults->delayed_until_us));
    impair(fault);
}

static void hold_egress(const HfiFault *fault)
{
    fault->owner->egress_held = true;
    fault->owner->shows_occupancy = hfi_fault_number(fault, "occupancy");
}

static void release_egress(const HfiFault *fault)
{
    fault->owner->egress_held = false;
    fault->owner->shows_occupancy = false;
}

static void bounce_link(const HfiFault *fault)
{
    link_lose_signal(&fault->owner->port->cable->link);
}

static bool has_cable(const HfiFault *fault, Error **errp)
{
    if (!fault->owner->port->transport) {
        error_setg(errp, "the port has no cable");
        return false;
    }
    return true;
}

static void move_cable(const HfiFault *fault)
{
    HfiPort *port = fault->owner->port;

    port->pulled = fault->kind->arg;
    if (port->pulled) {
        link_lose_signal(&port->plug.link);
    }
}

void hfi_packet_faults_clear(HfiFaults *faults)
{
    for (unsigned i = 0; i < HFI_IMPAIRMENTS; i++) {
        faults->rules[i].left = 0;
    }
    faults->egress_held = false;
    faults->shows_occupancy = false;
    g_clear_pointer(&faults->delay_timer, timer_free);
    g_clear_pointer(&faults->altered, g_free);
}

#define RULE_KEYS(...) { \
    { "rate", HFI_KEY_RATE, .preset = "1" }, \
    HFI_NUMBER_KEY("seed", UINT64_MAX, "0"), \
    HFI_NUMBER_KEY("count", UINT64_MAX, NULL), \
    HFI_NUMBER_KEY("opcode", UINT8_MAX, NULL), \
    HFI_CHOICE_KEY("mgmt", hfi_fault_off_on, "off"), \
    __VA_ARGS__ \
}

const HfiFaultKind hfi_packet_faults[] = {
    { "cable-pull", "The cable comes out of this port", move_cable,
      .is_possible = has_cable, .arg = true },
    { "cable-plug", "The cable goes back in", move_cable,
      .is_possible = has_cable, .arg = false },
    { "link-bounce", "Both ends lose the signal for a moment", bounce_link },
    { "drop", "Packets leaving this port are lost; rate=0 ends it", impair,
      RULE_KEYS(), .arg = HFI_DROP },
    { "corrupt", "They have a flipped bit and a bad ICRC", impair, RULE_KEYS(),
      .arg = HFI_CORRUPT },
    { "fecn", "They are marked as having met congestion", impair, RULE_KEYS(),
      .arg = HFI_FECN },
    { "delay", "They wait, and so do those behind them", delay,
      RULE_KEYS(HFI_NUMBER_KEY("us", HFI_FAULT_MAX_US, "1000")),
      .arg = HFI_DELAY },
    { "egress-hold", "Nothing leaves, and no credit or descriptor comes back",
      hold_egress, { HFI_CHOICE_KEY("occupancy", hfi_fault_off_on, "off") } },
    { "egress-release", "Packets leave again", release_egress },
    {}
};
