/*
 * InfiniPath QLE7140: the link's state machine.
 *
 * A real link takes so long to train that the driver always sees it down
 * first, and the driver counts on that. Ours waits until it has looked.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "qle7140.h"
#include "hw/common/trace.h"

#define PATIENCE_MS 5000

enum { NODE_TYPE_ADAPTER = 1, PORT_NUMBER = 1, SERDES_WORDS = 2 };

static void set_state(QleState *s, QleTraining training, QleLinkState state)
{
    trace_qle_link_state(hfi_name(s), training, state);
    s->link.training = training;
    s->link.state = state;
    qle_count(s, A_IB_STATUS_CHANGE_CNT);
    qle_error(s, R_ERR_IB_STATUS_CHANGED_MASK);
}

static void go_down(QleState *s, QleTraining training)
{
    link_offline(&s->card.port.cable->link, LINK_DOWN_UNANNOUNCED);
    set_state(s, s->control & R_CONTROL_LINK_ENABLE_MASK ? training :
              QLE_DISABLED, QLE_DOWN);
    timer_mod(s->link.patience,
              qemu_clock_get_ms(QEMU_CLOCK_VIRTUAL) + PATIENCE_MS);
    hfi_port_kick(&s->card.port);
}

static void go_down_by_default(QleState *s)
{
    go_down(s, s->link.ctrl & R_IBC_CTRL_DOWN_TO_SLEEP_MASK ? QLE_SLEEPING :
            QLE_POLLING);
}

/* Nothing else tells a new link to poll. */
void qle_link_enable(QleState *s, bool enabled)
{
    go_down(s, enabled ? QLE_POLLING : QLE_DISABLED);
}

void qle_link_activate(QleState *s)
{
    if (s->link.state == QLE_ARMED) {
        set_state(s, QLE_LINK_UP, QLE_ACTIVE);
    }
}

static bool may_train(const QleState *s)
{
    const HfiPort *port = &s->card.port;

    if (timer_pending(s->link.patience) ||
        !(port->looped || hfi_port_has_cable(port))) {
        return false;
    }
    return s->link.training == QLE_POLLING ||
           (s->link.training == QLE_SLEEPING &&
            port->cable->link.peer.phase == LINK_POLLING);
}

void qle_link_service(QleState *s)
{
    Cable *cable = s->card.port.cable;

    if (s->link.training == QLE_LINK_UP) {
        if (!link_is_up(&cable->link)) {
            qle_count(s, A_IB_LINK_DOWNED_CNT);
            go_down_by_default(s);
        }
        return;
    }
    if (cable->link.local.phase == LINK_OFFLINE && may_train(s)) {
        cable_link_poll(cable, &(LinkIdentity) {
            s->card.guid, NODE_TYPE_ADAPTER, PORT_NUMBER,
        });
    }
    link_accept(&cable->link);
    if (link_is_up(&cable->link)) {
        s->card.statistics[QLE_STAT_LINK_UPS]++;
        set_state(s, QLE_LINK_UP, QLE_INIT);
    }
}

void qle_link_realize(QleState *s)
{
    s->link.patience = timer_new_ms(QEMU_CLOCK_VIRTUAL, hfi_port_run,
                                    &s->card.port);
}

void qle_link_unrealize(QleState *s)
{
    g_clear_pointer(&s->link.patience, timer_free);
}

void qle_link_reset(QleState *s)
{
    link_offline(&s->card.port.cable->link, LINK_DOWN_UNANNOUNCED);
    hfi_port_set_loopback(&s->card.port, false);
    s->link.training = QLE_DISABLED;
    s->link.state = QLE_DOWN;
    timer_del(s->link.patience);
}

static uint64_t status_read(const CsrAccess *access)
{
    QleState *s = access->device;
    uint64_t status = FIELD_DP64(s->link.training, IBC_STATUS, LINK_STATE,
                                 s->link.state);

    /* The handler clears the error, and then reads this. */
    if (timer_pending(s->link.patience) &&
        !(s->interrupts.errors.status & R_ERR_IB_STATUS_CHANGED_MASK)) {
        timer_del(s->link.patience);
        hfi_port_kick(&s->card.port);
    }
    if (s->link.training == QLE_LINK_UP) {
        status |= R_IBC_STATUS_TX_READY_MASK |
                  (s->pio.any_queued ? 0 : R_IBC_STATUS_TX_CREDIT_OK_MASK);
    }
    return status;
}

static void change_loopback(QleState *s)
{
    bool was_disabled = s->link.training == QLE_DISABLED;

    go_down(s, was_disabled ? QLE_DISABLED : QLE_POLLING);
    hfi_port_set_loopback(&s->card.port,
                          s->link.ctrl & R_IBC_CTRL_LOOPBACK_MASK);
}

static void ctrl_write(const CsrAccess *access)
{
    static const QleTraining commanded[] = {
        [QLE_CMD_DISABLE] = QLE_DISABLED, [QLE_CMD_POLL] = QLE_POLLING,
        [QLE_CMD_SLEEP] = QLE_SLEEPING,
    };
    QleState *s = access->device;
    unsigned init_command = FIELD_EX64(access->value, IBC_CTRL, LINK_INIT_CMD);
    unsigned command = FIELD_EX64(access->value, IBC_CTRL, LINK_CMD);

    if ((access->value ^ access->old) & R_IBC_CTRL_LOOPBACK_MASK) {
        change_loopback(s);
    }
    if (init_command) {
        go_down(s, commanded[init_command]);
    } else if (command == QLE_CMD_DOWN && s->link.state != QLE_DOWN) {
        go_down_by_default(s);
    } else if (command == QLE_CMD_ARM && s->link.state != QLE_DOWN) {
        set_state(s, QLE_LINK_UP, QLE_ARMED);
    } else if (command == QLE_CMD_ACTIVATE) {
        qle_link_activate(s);
    }
}

static const CsrInfo link_rows[] = {
    CSR(IBC_STATUS, .read = status_read),
    /* The commands act once, and do not read back. */
    CSR(IBC_CTRL, QLE_FIELD(link.ctrl),
        .rw = R_IBC_CTRL_FLOW_CONTROL_MASK | R_IBC_CTRL_MAX_PKT_LEN_MASK |
              R_IBC_CTRL_PHYERR_THRESHOLD_MASK |
              R_IBC_CTRL_OVERRUN_THRESHOLD_MASK | R_IBC_CTRL_CREDIT_SCALE_MASK |
              R_IBC_CTRL_DOWN_TO_SLEEP_MASK | R_IBC_CTRL_LOOPBACK_MASK,
        .write = ctrl_write),
    CSR(SERDES_CFG, .elements = SERDES_WORDS, .rw = CSR_ALL_BITS),
    CSR(SERDES_STAT),
    CSR(XGXS_CFG, .rw = CSR_ALL_BITS),
    {}
};

const CsrBlock qle_link_csrs = { link_rows };
