/*
 * The HFI 100's link: training, its pacing, idle messages and going down.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "qemu/timer.h"
#include "hfi1/driver.h"

enum { SMA_ARM = 0x103, SMA_ACTIVE = 0x203, SMA_TYPE = 3, FM_BOUNCE = 39 };

#define assert_link_field(hfi, field, value) \
    g_assert_cmphex(hfi1_read_field(hfi, HFI1_FIELD_##field), ==, value)

static void set_physical_state(Hfi1 *hfi, unsigned state, unsigned reason)
{
    hfi1_command(hfi, HFI1_CMD_SET_PHYSICAL_STATE,
                 state | IN_FIELD(SET_STATE, REASON, reason));
}

static void assert_still(Hfi1 *hfi, Hfi1PhysicalState state)
{
    hfi1_expect_no_interrupt(hfi, HFI1_IS_8051);
    g_assert_cmphex(hfi1_physical_state(hfi), ==, state);
}

static void check_identities(Hfi1 *hfi)
{
    const LinkIdentity *theirs = &hfi->peer->identity;
    const LinkIdentity *ours = &hfi->peer->cable.link.peer.identity;

    assert_link_field(hfi, REMOTE_PHY, theirs->phy);
    assert_link_field(hfi, REMOTE_FABRIC, theirs->fabric);
    assert_link_field(hfi, REMOTE_WIDTHS, theirs->widths);
    assert_link_field(hfi, REMOTE_DEVICE, theirs->device);
    assert_link_field(hfi, LOCAL_LNI, IN_FIELD(LOCAL_LNI, RX_LANES, 0xf));
    g_assert_cmphex(ours->guid, ==, TEST_GUID);
    g_assert_cmphex(ours->node_type, ==, HFI1_NODE_HFI);
    g_assert_cmphex(ours->fabric, ==, 0x0031100b);
    g_assert_cmphex(ours->widths, ==, 0x00020008);
    g_assert_cmphex(ours->device, ==, 0x24f011);
}

static void test_training(Hfi1 *hfi)
{
    Peer *peer = hfi->peer;

    hfi1_link_poll(hfi, 0);
    assert_still(hfi, HFI1_PHYS_POLLING);
    peer->hesitant = true;
    peer_poll(peer);
    hfi1_link_verify(hfi);
    assert_still(hfi, HFI1_PHYS_VERIFY_CAP);
    check_identities(hfi);
    assert_csr(hfi, A_DC_LCB_STS_LINK_TRANSFER_ACTIVE, false);

    peer->hesitant = false;
    hfi1_link_init(hfi);
    assert_link_field(hfi, LOCAL_LINK_MODE, 0x08004408);
    assert_link_field(hfi, REMOTE_LNI, R_REMOTE_LNI_MGMT_ALLOWED_MASK);
    assert_link_field(hfi, LINK_QUALITY, IN_FIELD(LINK_QUALITY, QUALITY, 5));
    assert_csr(hfi, A_DC_DC8051_STS_REMOTE_GUID, peer->identity.guid);
    assert_csr(hfi, A_DC_DC8051_STS_REMOTE_NODE_TYPE, HFI1_NODE_SWITCH);
    assert_csr(hfi, A_DC_DC8051_STS_REMOTE_PORT_NO, peer->identity.port);
    assert_csr(hfi, A_DC_LCB_STS_LINK_TRANSFER_ACTIVE, true);

    /* The host may only go from Init to Armed, and from there to Active. */
    hfi1_request_logical_state(hfi, HFI1_PORT_ACTIVE);
    g_assert_cmpint(hfi1_logical_state(hfi), ==, HFI1_PORT_INIT);
    hfi1_link_activate(hfi);
    hfi1_request_logical_state(hfi, HFI1_PORT_ARMED);
    g_assert_cmpint(hfi1_logical_state(hfi), ==, HFI1_PORT_ACTIVE);
}

static uint64_t read_idle(Hfi1 *hfi)
{
    hfi1_expect_message(hfi, R_HOST_MSG_SMA_MASK);
    return hfi1_command(hfi, HFI1_CMD_READ_IDLE, SMA_TYPE);
}

static void test_idle_messages(Hfi1 *hfi)
{
    hfi1_command(hfi, HFI1_CMD_SEND_IDLE, SMA_ARM);
    peer_expect_idle(hfi->peer, SMA_ARM);

    /* The second must not overwrite the first. */
    peer_send_idle(hfi->peer, SMA_ARM);
    peer_send_idle(hfi->peer, SMA_ACTIVE);
    settle();
    g_assert_cmphex(read_idle(hfi), ==, SMA_ARM);
    g_assert_cmphex(read_idle(hfi), ==, SMA_ACTIVE);
    assert_still(hfi, HFI1_PHYS_LINK_UP);
}

/* What a quick peer sends must wait until the driver has handled link-up. */
static void test_early_traffic(Hfi1 *hfi)
{
    const Packet *smp = PACKET_SMP();

    peer_poll(hfi->peer);
    hfi1_link_poll(hfi, 0);
    hfi1_link_verify(hfi);
    WAIT_FOR(link_is_up(&hfi->peer->cable.link));
    peer_send_idle(hfi->peer, SMA_ARM);
    peer_send(hfi->peer, smp);
    queue_expect_nothing(&hfi->control);
    hfi1_link_init(hfi);
    queue_expect(&hfi->control, smp);
    g_assert_cmphex(read_idle(hfi), ==, SMA_ARM);
    hfi1_link_activate(hfi);
}

/* The Linux driver starts the link before it is ready for one. */
static void poll_before_sdma_starts(Hfi1 *hfi)
{
    slot_enable_msix(&hfi->slot);
    hfi1_write(hfi, A_CCE_DC_CTRL, 0);
    hfi1_load_firmware(hfi);
    hfi1_write(hfi, A_DC_DC8051_ERR_EN, UINT64_MAX);
    hfi1_enable_interrupt(hfi, HFI1_IS_8051);
    peer_poll(hfi->peer);
    hfi1_link_poll(hfi, 0);
    assert_still(hfi, HFI1_PHYS_POLLING);
}

static void test_waits_for_sdma(Hfi1 *hfi)
{
    poll_before_sdma_starts(hfi);
    sdma_start(hfi, &hfi->sdma[0]);
    hfi1_link_verify(hfi);
}

static void test_does_not_wait_for_ever(Hfi1 *hfi)
{
    poll_before_sdma_starts(hfi);
    qtest_clock_step(hfi->machine->qts, 10 * NANOSECONDS_PER_SECOND);
    hfi1_link_verify(hfi);
}

static void test_waits_for_recovery(Hfi1 *hfi)
{
    set_physical_state(hfi, HFI1_PHYS_OFFLINE, 0);
    hfi1_freeze(hfi);
    peer_poll(hfi->peer);
    hfi1_link_poll(hfi, 0);
    assert_still(hfi, HFI1_PHYS_POLLING);
    hfi1_unfreeze(hfi);
    hfi1_link_finish(hfi);
}

static void test_peer_bounces(Hfi1 *hfi)
{
    for (unsigned reason = FM_BOUNCE; reason < FM_BOUNCE + 10; reason++) {
        peer_offline(hfi->peer, reason);
        hfi1_expect_link_down(hfi, HFI1_DOWN_PEER_ANNOUNCED);
        assert_link_field(hfi, LINK_QUALITY,
                          IN_FIELD(LINK_QUALITY, PEER_DOWN_REASON, reason));
        hfi1_link_up(hfi);
        hfi1_check_traffic(hfi);
    }
}

static void test_host_goes_offline(Hfi1 *hfi)
{
    const Link *link = &hfi->peer->cable.link;

    set_physical_state(hfi, HFI1_PHYS_OFFLINE, FM_BOUNCE);
    assert_still(hfi, HFI1_PHYS_OFFLINE);
    g_assert_cmpint(hfi1_logical_state(hfi), ==, HFI1_PORT_DOWN);
    g_assert_cmphex((uint8_t)hfi1_read_field(hfi, HFI1_FIELD_DOWN_CAUSE), ==,
                    HFI1_DOWN_HOST_REQUEST);
    g_assert_false(link_is_up(link));
    g_assert_cmpuint(link->lost_reason, ==, FM_BOUNCE);

    set_physical_state(hfi, HFI1_PHYS_DISABLED, 0);
    peer_poll(hfi->peer);
    assert_still(hfi, HFI1_PHYS_DISABLED);
    hfi1_link_up(hfi);
    hfi1_check_traffic(hfi);

    hfi1_write(hfi, A_DC_DC8051_CFG_RST, R_DC8051_RST_CORE_MASK);
    WAIT_FOR(!link_is_up(link));
    g_assert_cmphex(link->lost_reason, ==, LINK_DOWN_UNANNOUNCED);
    hfi1_write(hfi, A_DC_DC8051_CFG_RST, 0);
}

static void test_peer_leaves_training(Hfi1 *hfi)
{
    hfi->peer->hesitant = true;
    peer_poll(hfi->peer);
    hfi1_link_poll(hfi, 0);
    hfi1_link_verify(hfi);
    peer_offline(hfi->peer, FM_BOUNCE);
    hfi1_expect_message(hfi, R_HOST_MSG_FAILED_VERIFY_CAP_MASK);
    hfi->peer->hesitant = false;
    hfi1_link_up(hfi);
}

static void test_stale_packets(Hfi1 *hfi)
{
    slot_set_bus_master(&hfi->slot, false);
    peer_send(hfi->peer, PACKET_SMP());
    set_physical_state(hfi, HFI1_PHYS_OFFLINE, 0);
    slot_set_bus_master(&hfi->slot, true);
    hfi1_link_up(hfi);
    queue_expect_nothing(&hfi->control);
}

static void test_freeze(Hfi1 *hfi)
{
    hfi1_check_traffic(hfi);
    hfi1_freeze(hfi);
    pio_send(&hfi->pio, PACKET());
    sdma_send(&hfi->sdma[0], PACKET());
    peer_send(hfi->peer, PACKET());
    peer_expect_nothing(hfi->peer);
    queue_expect_nothing(&hfi->verbs);
    g_assert_cmpuint(sdma_head(&hfi->sdma[0]), ==, 1);

    hfi1_unfreeze(hfi);
    g_assert_cmpuint(sdma_head(&hfi->sdma[0]), ==, 0);
}

static void test_loopbacks(Hfi1 *hfi)
{
    enum { LCB_LOOPBACK = 2 };

    hfi1_write(hfi, A_DC_LCB_CFG_LOOPBACK, LCB_LOOPBACK);
    hfi1_write(hfi, A_DC_DC8051_CFG_MODE,
               R_DC8051_MODE_DISABLE_SELF_GUID_CHECK_MASK);
    hfi1_link_poll(hfi, R_LINK_MODE_SERDES_LOOPBACK_MASK);
    hfi1_link_finish(hfi);
    assert_csr(hfi, A_DC_DC8051_STS_REMOTE_GUID, TEST_GUID);
    hfi1_check_traffic_to(hfi, hfi);

    set_physical_state(hfi, HFI1_PHYS_OFFLINE, 0);
    set_physical_state(hfi, HFI1_PHYS_QUICK_LINK_UP, 0);
    WAIT_FOR(hfi1_physical_state(hfi) == HFI1_PHYS_LINK_UP);
    hfi1_link_init(hfi);
    hfi1_link_activate(hfi);
    hfi1_check_traffic_to(hfi, hfi);
    peer_expect_nothing(hfi->peer);

    /* The driver leaves the LCB's loopback setting on for ordinary links. */
    set_physical_state(hfi, HFI1_PHYS_OFFLINE, 0);
    hfi1_link_up(hfi);
}

static void test_same_guid(Hfi1 *hfi)
{
    hfi->peer->identity.guid = TEST_GUID;
    peer_poll(hfi->peer);
    hfi1_link_poll(hfi, 0);
    machine_expect_log(hfi->machine, "*warning: hfi0: *both ends have GUID*");
    assert_still(hfi, HFI1_PHYS_POLLING);

    hfi->peer->identity.guid++;
    peer_poll(hfi->peer);
    hfi1_link_finish(hfi);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    hfi1_add_test("/link/training", test_training, STAGE_PROBED);
    hfi1_add_test("/link/idle-messages", test_idle_messages);
    hfi1_add_test("/link/early-traffic", test_early_traffic, STAGE_PROBED);
    hfi1_add_test("/link/waits-for-sdma", test_waits_for_sdma, STAGE_POWERED,
                  .end = STAGE_POWERED);
    hfi1_add_test("/link/does-not-wait-for-ever", test_does_not_wait_for_ever,
                  STAGE_POWERED, .end = STAGE_POWERED);
    hfi1_add_test("/link/waits-for-recovery", test_waits_for_recovery);
    hfi1_add_test("/link/peer-bounces", test_peer_bounces);
    hfi1_add_test("/link/host-goes-offline", test_host_goes_offline,
                  .end = STAGE_PROBED);
    hfi1_add_test("/link/peer-leaves-training", test_peer_leaves_training,
                  STAGE_PROBED);
    hfi1_add_test("/link/stale-packets", test_stale_packets);
    hfi1_add_test("/link/freeze", test_freeze);
    hfi1_add_test("/link/loopbacks", test_loopbacks, STAGE_PROBED);
    hfi1_add_test("/link/same-guid", test_same_guid, STAGE_PROBED);
    return g_test_run();
}
