/*
 * Omni-Path HFI 100: link training and idle messages, as the 8051's firmware
 * shows them to the host.
 *
 * Real training takes seconds, and the driver relies on that: a link that
 * came up at once would overtake its probe, or its recovery from a freeze.
 * So we look for a partner only when the registers show that work done, or
 * after as long as a real link would have taken.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "qemu/error-report.h"
#include "hfi1.h"
#include "hw/common/trace.h"

#define REAL_TRAINING_MS 5000
#define ALL_LANES MAKE_64BIT_MASK(0, HFI1_LINK_LANES)

enum { BEST_QUALITY = 5 };

static void set_state(Hfi1State *s, Hfi1PhysicalState state)
{
    trace_hfi1_physical_state(hfi_name(s), state);
    s->link.state = state;
}

static void look_for_partner(Hfi1State *s)
{
    uint32_t mode = hfi1_8051_field(s, HFI1_FIELD_LOCAL_LINK_MODE);
    uint32_t tx = hfi1_8051_field(s, HFI1_FIELD_TX_SETTINGS);

    cable_link_poll(s->card.port.cable, &(LinkIdentity) {
        .guid = s->card.guid,
        .node_type = HFI1_NODE_HFI,
        .port = HFI1_PORT_NUMBER,
        .phy = hfi1_8051_field(s, HFI1_FIELD_LOCAL_PHY),
        .fabric = hfi1_8051_field(s, HFI1_FIELD_LOCAL_FABRIC),
        .widths = FIELD_DP32(FIELD_EX32(mode, LINK_MODE, WIDTHS), REMOTE_WIDTHS,
                             RATES, FIELD_EX32(tx, TX_SETTINGS, RATES)),
        .device = hfi1_8051_field(s, HFI1_FIELD_LOCAL_DEVICE),
    });
}

static void learn_partner(Hfi1State *s)
{
    const LinkIdentity *peer = &s->card.port.cable->link.peer.identity;

    hfi1_8051_set_field(s, HFI1_FIELD_REMOTE_PHY, peer->phy);
    hfi1_8051_set_field(s, HFI1_FIELD_REMOTE_FABRIC, peer->fabric);
    hfi1_8051_set_field(s, HFI1_FIELD_REMOTE_WIDTHS, peer->widths);
    hfi1_8051_set_field(s, HFI1_FIELD_REMOTE_DEVICE, peer->device);
    hfi1_8051_set_field(s, HFI1_FIELD_REMOTE_LNI,
                        R_REMOTE_LNI_MGMT_ALLOWED_MASK);
    hfi1_8051_set_field(s, HFI1_FIELD_LOCAL_LNI,
                        ALL_LANES << R_LOCAL_LNI_RX_LANES_SHIFT);
    s->link.remote_guid = peer->guid;
    s->link.remote_node_type = FIELD_EX32(peer->node_type, REMOTE_NODE_TYPE,
                                          TYPE);
    s->link.remote_port = FIELD_EX32(peer->port, REMOTE_PORT_NO, PORT);
}

static void partner_found(Hfi1State *s)
{
    if (s->card.port.cable->link.peer.identity.guid == s->card.guid &&
        !(s->firmware.mode & R_DC8051_MODE_DISABLE_SELF_GUID_CHECK_MASK)) {
        warn_report_once("%s: the link stays down, because both ends have "
                         "GUID 0x%016" PRIx64, hfi_name(s), s->card.guid);
        return;
    }
    learn_partner(s);
    set_state(s, HFI1_PHYS_VERIFY_CAP);
    if (s->link.quick) {
        link_accept(&s->card.port.cable->link);
    } else {
        hfi1_8051_post(s, R_HOST_MSG_VERIFY_CAP_MASK);
    }
}

static void come_up(Hfi1State *s)
{
    uint32_t mode = hfi1_8051_field(s, HFI1_FIELD_LOCAL_LINK_MODE);

    mode = FIELD_DP32(mode, LINK_MODE, TX_LANE_COUNT, HFI1_LINK_LANES);
    mode = FIELD_DP32(mode, LINK_MODE, RX_LANE_COUNT, HFI1_LINK_LANES);
    hfi1_8051_set_field(s, HFI1_FIELD_LOCAL_LINK_MODE, mode);
    hfi1_8051_set_field(s, HFI1_FIELD_LINK_QUALITY,
                        BEST_QUALITY << R_LINK_QUALITY_QUALITY_SHIFT);
    s->card.statistics[HFI1_STAT_LINK_UPS]++;
    s->rx.awaiting_host = true;
    set_state(s, HFI1_PHYS_LINK_UP);
    hfi1_dc_set_logical_state(s, HFI1_PORT_INIT);
    hfi1_8051_post(s, R_HOST_MSG_LINK_UP_MASK);
}

/* @reason is the peer's if it announced this, else ours for the peer. */
static void go_offline(Hfi1State *s, unsigned cause, uint32_t reason)
{
    if (s->link.state == HFI1_PHYS_LINK_UP) {
        hfi1_8051_set_field(s, HFI1_FIELD_DOWN_CAUSE, cause);
        hfi1_8051_set_field(s, HFI1_FIELD_LINK_QUALITY,
                            cause != HFI1_DOWN_PEER_ANNOUNCED ? 0 :
                            FIELD_DP32(0, LINK_QUALITY, PEER_DOWN_REASON,
                                       reason));
        hfi1_dc_set_logical_state(s, HFI1_PORT_DOWN);
        hfi1_error(s, &s->dc.errors, HFI1_IS_DCC, R_DCC_ERR_FLG_LINK_MASK);
    }
    link_offline(&s->card.port.cable->link, reason);
    hfi_port_set_loopback(&s->card.port, false);
    hfi1_8051_withdraw(s, R_HOST_MSG_VERIFY_CAP_MASK | R_HOST_MSG_LINK_UP_MASK |
                       R_HOST_MSG_SMA_MASK);
    s->link.idle_message_unread = false;
    timer_del(s->link.patience);
    set_state(s, HFI1_PHYS_OFFLINE);
    /* Senders that were waiting for credit now drop their packets. */
    hfi_port_kick(&s->card.port);
}

void hfi1_link_stop(Hfi1State *s)
{
    go_offline(s, HFI1_DOWN_HOST_REQUEST, LINK_DOWN_UNANNOUNCED);
}

static void partner_lost(Hfi1State *s)
{
    uint32_t reason = s->card.port.cable->link.lost_reason;
    bool was_up = s->link.state == HFI1_PHYS_LINK_UP;

    if (hfi1_8051_withdraw(s, R_HOST_MSG_VERIFY_CAP_MASK)) {
        /* The host never knew of this partner. */
        set_state(s, HFI1_PHYS_POLLING);
        return;
    }
    go_offline(s, reason == LINK_DOWN_UNANNOUNCED ? HFI1_DOWN_SIGNAL_LOST :
               HFI1_DOWN_PEER_ANNOUNCED, reason);
    hfi1_8051_post(s, was_up ? R_HOST_MSG_LINK_DOWN_MASK :
                   R_HOST_MSG_FAILED_VERIFY_CAP_MASK);
}

void hfi1_link_service(Hfi1State *s)
{
    const Link *link = &s->card.port.cable->link;

    if ((s->link.state == HFI1_PHYS_VERIFY_CAP ||
         s->link.state == HFI1_PHYS_LINK_UP) &&
        link->local.phase == LINK_OFFLINE) {
        partner_lost(s);
    }
    if (s->link.state == HFI1_PHYS_POLLING) {
        if (link->local.phase == LINK_OFFLINE && !s->link.host_busy &&
            (s->card.port.looped || !s->card.port.pulled)) {
            look_for_partner(s);
        }
        if (link->local.phase == LINK_PAIRED &&
            hfi_fault_strikes(&s->mischief.failed_trainings)) {
            hfi1_link_stop(s);
            hfi1_8051_post(s, R_HOST_MSG_FAILED_VERIFY_CAP_MASK);
        } else if (link->local.phase == LINK_PAIRED) {
            partner_found(s);
        }
    }
    if (s->link.state == HFI1_PHYS_VERIFY_CAP && link_is_up(link)) {
        come_up(s);
    }
}

void hfi1_link_downgrade(Hfi1State *s, unsigned lanes)
{
    uint32_t tx = hfi1_8051_field(s, HFI1_FIELD_TX_SETTINGS);
    uint32_t working = MAKE_64BIT_MASK(0, lanes);

    hfi1_8051_set_field(s, HFI1_FIELD_TX_SETTINGS,
                        FIELD_DP32(tx, TX_SETTINGS, LANES, working));
    hfi1_8051_set_field(s, HFI1_FIELD_LOCAL_LNI,
                        working << R_LOCAL_LNI_RX_LANES_SHIFT);
    hfi1_8051_post(s, R_HOST_MSG_WIDTH_DOWNGRADED_MASK);
}

void hfi1_link_host_finished(Hfi1State *s, Hfi1HostWork work)
{
    if (s->link.host_busy & work) {
        s->link.host_busy &= ~work;
        hfi_port_kick(&s->card.port);
    }
}

static void patience_ended(void *opaque)
{
    Hfi1State *s = opaque;

    hfi1_link_host_finished(s, s->link.host_busy);
}

static void start_polling(Hfi1State *s, bool loopback)
{
    hfi1_link_stop(s);
    hfi_port_set_loopback(&s->card.port, loopback);
    set_state(s, HFI1_PHYS_POLLING);
    s->link.host_busy |= HFI1_HOST_STARTING_POLL;
    timer_mod(s->link.patience,
              qemu_clock_get_ms(QEMU_CLOCK_VIRTUAL) + REAL_TRAINING_MS);
}

bool hfi1_link_request(Hfi1State *s, unsigned state, uint8_t reason)
{
    uint32_t mode = hfi1_8051_field(s, HFI1_FIELD_LOCAL_LINK_MODE);

    switch (state) {
    case HFI1_PHYS_POLLING:
        start_polling(s, mode & R_LINK_MODE_SERDES_LOOPBACK_MASK);
        s->link.quick = false;
        return true;
    case HFI1_PHYS_QUICK_LINK_UP:
        start_polling(s, s->dc.lcb_loopback);
        s->link.quick = true;
        return true;
    case HFI1_PHYS_LINK_UP:
        /* If the partner has just gone, a message already says so. */
        if (s->link.state == HFI1_PHYS_VERIFY_CAP) {
            link_accept(&s->card.port.cable->link);
            hfi_port_kick(&s->card.port);
        }
        return true;
    case HFI1_PHYS_OFFLINE:
    case HFI1_PHYS_DISABLED:
        go_offline(s, HFI1_DOWN_HOST_REQUEST, reason);
        set_state(s, state);
        return true;
    default:
        return false;
    }
}

/* Like any idle flit, the message is lost if there is no link to carry it. */
void hfi1_link_send_idle(Hfi1State *s, uint64_t message)
{
    if (s->link.state == HFI1_PHYS_LINK_UP) {
        cable_send_idle(s->card.port.cable, message);
    }
}

/* The host has room for one message, so the next waits until it is read. */
void hfi1_link_receive_idle(Hfi1State *s)
{
    if (!s->link.idle_message_unread &&
        cable_take_idle(s->card.port.cable, &s->link.idle_message)) {
        s->link.idle_message_unread = true;
        hfi1_8051_post(s, R_HOST_MSG_SMA_MASK);
    }
}

uint64_t hfi1_link_read_idle(Hfi1State *s)
{
    s->link.idle_message_unread = false;
    hfi_port_kick(&s->card.port);
    return s->link.idle_message;
}

static uint64_t state_read(const CsrAccess *access)
{
    Hfi1State *s = access->device;

    /* The driver reads the state once it is ready to hear of a partner. */
    hfi1_link_host_finished(s, HFI1_HOST_STARTING_POLL);
    return FIELD_DP64(s->link.state, CUR_STATE, FIRMWARE,
                      hfi1_8051_is_running(s) ? HFI1_FIRMWARE_READY : 0);
}

static const CsrInfo link_rows[] = {
    CSR(DC_DC8051_STS_CUR_STATE, .read = state_read),
    CSR(DC_DC8051_STS_REMOTE_GUID, HFI1_FIELD(link.remote_guid)),
    CSR(DC_DC8051_STS_REMOTE_NODE_TYPE, HFI1_FIELD(link.remote_node_type)),
    CSR(DC_DC8051_STS_REMOTE_PORT_NO, HFI1_FIELD(link.remote_port)),
    CSR(DC_DC8051_STS_LOCAL_FM_SECURITY),
    CSR(DC_DC8051_STS_REMOTE_FM_SECURITY),
    {}
};

const CsrBlock hfi1_link_csrs = { link_rows, HFI1_RESET_DC };

void hfi1_link_realize(Hfi1State *s)
{
    s->link.patience = timer_new_ms(QEMU_CLOCK_VIRTUAL, patience_ended, s);
}

void hfi1_link_unrealize(Hfi1State *s)
{
    g_clear_pointer(&s->link.patience, timer_free);
}
