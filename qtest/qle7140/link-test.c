/*
 * The QLE7140's link.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "qle7140/driver.h"

static void test_driver_sees_down_first(Qle *qle)
{
    qle_link_command(qle, QLE_CMD_DOWN, 0);
    WAIT_FOR(!link_is_up(&qle->peer->cable.link));
    peer_poll(qle->peer);
    settle();
    g_assert_cmpint(qle->peer->cable.link.local.phase, ==, LINK_POLLING);
    qle_expect_link(qle, QLE_POLLING, QLE_DOWN);
    qle_link_activate(qle);
    assert_csr(qle, A_IB_LINK_DOWNED_CNT, 0);
}

static void test_what_each_state_passes(Qle *qle)
{
    const Packet *smp = PACKET_SMP(), *data = PACKET();

    qle_send(qle, 0, smp);
    qle_expect_errors(qle, R_ERR_SEND_DROPPED_SMP_PKT_MASK);
    peer_poll(qle->peer);
    qle_expect_link(qle, QLE_LINK_UP, QLE_INIT);
    qle_send(qle, 0, data);
    qle_expect_errors(qle, R_ERR_SEND_DROPPED_DATA_PKT_MASK);
    qle_send(qle, 0, smp);
    peer_expect(qle->peer, smp);
    peer_send(qle->peer, data);
    WAIT_FOR(qle_read(qle, A_RX_DROPPED_PKT_CNT));
    assert_csr(qle, A_TX_DROPPED_PKT_CNT, 2);

    qle_link_command(qle, QLE_CMD_ARM, 0);
    qle_expect_link(qle, QLE_LINK_UP, QLE_ARMED);
    peer_send(qle->peer, data);
    qle_expect_link(qle, QLE_LINK_UP, QLE_ACTIVE);
    qle_expect(qle, 0, data);
}

static void test_disable_and_sleep(Qle *qle)
{
    qle_link_command(qle, QLE_CMD_DOWN, QLE_CMD_DISABLE);
    qle_expect_link(qle, QLE_DISABLED, QLE_DOWN);
    settle();
    peer_poll(qle->peer);
    qle_expect_no_interrupt(qle);
    peer_offline(qle->peer, 0);
    settle();

    qle_link_command(qle, QLE_CMD_DOWN, QLE_CMD_SLEEP);
    qle_expect_link(qle, QLE_SLEEPING, QLE_DOWN);
    settle();
    g_assert_cmpint(qle->peer->cable.link.peer.phase, ==, LINK_OFFLINE);
    qle_link_up(qle);

    qle_modify(qle, A_IBC_CTRL, 0, R_IBC_CTRL_DOWN_TO_SLEEP_MASK);
    peer_offline(qle->peer, 0);
    qle_expect_link(qle, QLE_SLEEPING, QLE_DOWN);
    assert_csr(qle, A_IB_LINK_DOWNED_CNT, 1);
}

static void test_cable_pull(Qle *qle)
{
    qle_inject(qle, "cable-pull");
    qle_expect_link(qle, QLE_POLLING, QLE_DOWN);
    settle();
    peer_poll(qle->peer);
    qle_expect_no_interrupt(qle);
    peer_offline(qle->peer, 0);
    settle();
    qle_inject(qle, "cable-plug");
    qle_link_up(qle);
}

static void test_loopback(Qle *qle)
{
    const Packet *smp = PACKET_SMP();

    qle_modify(qle, A_IBC_CTRL, 0, R_IBC_CTRL_LOOPBACK_MASK);
    qle_expect_link(qle, QLE_POLLING, QLE_DOWN);
    qle_expect_link(qle, QLE_LINK_UP, QLE_INIT);
    qle_send(qle, 0, smp);
    qle_expect(qle, 0, smp);
    peer_expect_nothing(qle->peer);
    g_assert_false(link_is_up(&qle->peer->cable.link));

    qle_modify(qle, A_IBC_CTRL, R_IBC_CTRL_LOOPBACK_MASK, 0);
    qle_expect_link(qle, QLE_POLLING, QLE_DOWN);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    qle_add_test("/link/driver-sees-down-first", test_driver_sees_down_first);
    qle_add_test("/link/states", test_what_each_state_passes, STAGE_PROBED);
    qle_add_test("/link/disable-and-sleep", test_disable_and_sleep,
                 .end = STAGE_PROBED);
    qle_add_test("/link/cable-pull", test_cable_pull);
    qle_add_test("/link/loopback", test_loopback, .end = STAGE_PROBED);
    return g_test_run();
}
