/*
 * A peer that overruns the HFI 100's lanes, or leaves them full; any-port/ has
 * the other bad peers.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "hfi1/driver.h"

static void test_ignores_credit(Hfi1 *hfi)
{
    const Packet *packet = PACKET(.payload_bytes = TEST_MTU);
    Cable *cable = &hfi->peer->cable;

    slot_set_bus_master(&hfi->slot, false);
    while (peer_try_send(hfi->peer, packet)) {
        continue;
    }
    cable->credit_received.consumed[0] = cable->tx.position[0];
    g_assert_true(peer_try_send(hfi->peer, packet));
    machine_expect_log(hfi->machine, "*sent on lane 0 without credit");
    WAIT_FOR(hfi->peer->socket < 0);
    slot_set_bus_master(&hfi->slot, true);

    hfi1_probe(hfi);
    peer_connect(hfi->peer);
    hfi1_link_up(hfi);
}

/* QEMU must neither block on a full socket nor buffer without end. */
static void test_stops_reading(Hfi1 *hfi)
{
    enum { PACKETS_PER_LANE = RING_BYTES / TEST_MTU - 1 };
    Packet packets[HFI1_DATA_VLS];
    unsigned left = 0;

    hfi->peer->deaf = true;
    for (unsigned vl = 0; vl < HFI1_DATA_VLS; vl++) {
        packets[vl] = *PACKET(.sc = vl, .payload_bytes = TEST_MTU);
        for (unsigned i = 0; i < PACKETS_PER_LANE; i++) {
            sdma_send(&hfi->sdma[vl], &packets[vl]);
        }
        left += sdma_head(&hfi->sdma[vl]);
    }
    g_assert_cmpuint(left, <, HFI1_DATA_VLS * PACKETS_PER_LANE);
    queue_check_delivery(&hfi->verbs, PACKET());

    hfi->peer->deaf = false;
    for (unsigned i = 0; i < HFI1_DATA_VLS * PACKETS_PER_LANE; i++) {
        peer_expect(hfi->peer, &packets[i % HFI1_DATA_VLS]);
    }
}

static void test_random_packets(Hfi1 *hfi)
{
    enum { PACKETS = 2000 };

    hfi->control.ctrl = 0;
    hfi->verbs.ctrl = 0;
    queue_restart(&hfi->control);
    queue_restart(&hfi->verbs);
    for (unsigned i = 0; i < PACKETS; i++) {
        size_t length = g_test_rand_int_range(1, 40) * sizeof(uint32_t);
        Packet packet = *PACKET_KDETH(hfi->verbs.index, 0, .cut_to = length);

        for (unsigned edits = g_test_rand_int_range(0, 6); edits; edits--) {
            packet.bytes[g_test_rand_int_range(0, 32)] = g_test_rand_int();
        }
        packet.flags = g_test_rand_bit() ? 0 : g_test_rand_int();
        peer_send(hfi->peer, &packet);
        if (i % 16 == 0) {
            queue_restart(&hfi->control);
            queue_restart(&hfi->verbs);
        }
    }
    WAIT_FOR(hfi1_read(hfi, A_DCC_PRF_PORT_RCV_PKTS_CNT) == PACKETS);
    queue_restart(&hfi->verbs);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    hfi1_add_test("/bad-peer/ignores-credit", test_ignores_credit,
                  .transport = PEER_STREAM);
    hfi1_add_test("/bad-peer/stops-reading", test_stops_reading,
                  .transport = PEER_STREAM);
    hfi1_add_test("/bad-peer/random-packets", test_random_packets);
    return g_test_run();
}
