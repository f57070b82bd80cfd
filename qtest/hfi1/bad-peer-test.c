/*
 * A peer that breaks the cable protocol. The card must say so once, hang up,
 * and work with the next peer.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "hfi1/driver.h"

static const WireHello good_hello = {
    WIRE_MAGIC, WIRE_VERSION, WIRE_FABRIC_OMNI_PATH,
};

static void send_hello(Peer *peer, WireHello hello, int fd)
{
    peer_write_frame(peer, (WireHeader) { WIRE_HELLO, .length = sizeof(hello) },
                     &hello, fd);
}

static void hang_up(Hfi1 *hfi)
{
    peer_disconnect(hfi->peer);
    hfi1_expect_link_down(hfi, HFI1_DOWN_SIGNAL_LOST);
}

static void check_next_peer(Hfi1 *hfi)
{
    peer_connect(hfi->peer);
    hfi1_link_up(hfi);
    hfi1_check_traffic(hfi);
}

static void expect_hang_up(Hfi1 *hfi, const char *reason)
{
    g_autofree char *message =
        g_strdup_printf("*warning: hfi0: cable disconnected: %s", reason);

    machine_expect_log(hfi->machine, message);
    WAIT_FOR(hfi->peer->socket < 0);
}

static void check_link_dropped(Hfi1 *hfi, const char *reason)
{
    expect_hang_up(hfi, reason);
    hfi1_expect_link_down(hfi, HFI1_DOWN_SIGNAL_LOST);
    check_next_peer(hfi);
}

static void check_bad_hello(Hfi1 *hfi, WireHello hello, const char *reason)
{
    hang_up(hfi);
    peer_connect_mute(hfi->peer);
    send_hello(hfi->peer, hello, -1);
    expect_hang_up(hfi, reason);

    /* One that keeps trying is not reported again. */
    peer_connect_mute(hfi->peer);
    send_hello(hfi->peer, hello, -1);
    WAIT_FOR(hfi->peer->socket < 0);
    check_next_peer(hfi);
}

static void test_handshake(Hfi1 *hfi)
{
    static const char garbage[] = "GET / HTTP/1.1\r\n\r\n";

    check_bad_hello(hfi, (WireHello) { WIRE_MAGIC, 99, WIRE_FABRIC_OMNI_PATH },
                    "*version 99, and this end version *");
    check_bad_hello(hfi, (WireHello) { "ELSEWISE", WIRE_VERSION },
                    "*does not speak the cable protocol");
    check_bad_hello(hfi, (WireHello) { WIRE_MAGIC, WIRE_VERSION,
                                       WIRE_FABRIC_INFINIBAND },
                    "*is an InfiniBand port, and this is an Omni-Path port");
    hang_up(hfi);
    peer_connect_mute(hfi->peer);
    peer_write(hfi->peer, garbage, strlen(garbage), -1);
    expect_hang_up(hfi, "*does not speak the cable protocol");
    check_next_peer(hfi);
}

/* Memory that could shrink under QEMU would kill it with SIGBUS. */
static void check_memory_refused(Hfi1 *hfi, off_t size, int seals)
{
    int fd = memfd_create("rings", MFD_CLOEXEC | MFD_ALLOW_SEALING);

    g_assert_no_errno(ftruncate(fd, size));
    g_assert_no_errno(fcntl(fd, F_ADD_SEALS, seals));
    hang_up(hfi);
    peer_connect_mute(hfi->peer);
    send_hello(hfi->peer, good_hello, fd);
    peer_write_frame(hfi->peer,
                     (WireHeader) { WIRE_ACCEPT, .flags = WIRE_ACCEPT_MAPPED },
                     NULL, -1);
    close(fd);
    settle();
    machine_assert_property(hfi->machine, "hfi0", "cable-mode", "stream");
    peer_disconnect(hfi->peer);
    check_next_peer(hfi);
}

static void test_unsafe_memory(Hfi1 *hfi)
{
    struct stat rings;

    g_assert_no_errno(fstat(cable_offer(&hfi->peer->cable), &rings));
    check_memory_refused(hfi, rings.st_size, 0);
    check_memory_refused(hfi, rings.st_size / 2, F_SEAL_SHRINK);
}

static void test_corrupt_rings(Hfi1 *hfi)
{
    static const uint8_t oversize[RING_MAX_PACKET + 1];
    Cable *cable = &hfi->peer->cable;

    g_assert_true(cable_send(cable, 1,
                             &(RingPacket) { oversize, sizeof(oversize) }));
    check_link_dropped(hfi, "the peer corrupted the ring of lane 1");

    /* It takes a packet that was never sent, which would make credit. */
    cable_pop(cable, 2, &(RingPacket) {});
    pio_send(&hfi->pio, PACKET(.sc = 2));
    check_link_dropped(hfi, "the peer corrupted the ring of lane 2");

    memset(cable->tx.memory, 0xa5, 4 * KiB);
    peer_write_frame(hfi->peer, (WireHeader) { WIRE_DOORBELL }, NULL, -1);
    check_link_dropped(hfi, "the peer corrupted the ring of lane *");
}

static void check_bad_frame(Hfi1 *hfi, WireHeader header, const void *body,
                            const char *reason)
{
    settle();
    peer_write_frame(hfi->peer, header, body, -1);
    check_link_dropped(hfi, reason);
}

static void test_bad_frames(Hfi1 *hfi)
{
    check_bad_frame(hfi, (WireHeader) { UINT8_MAX }, NULL,
                    "*unexpected frame of type 255*");
    check_bad_frame(hfi, (WireHeader) { WIRE_ACCEPT }, NULL,
                    "*unexpected frame of type 2*");
    check_bad_frame(hfi, (WireHeader) { WIRE_PACKET,
                                        .length = RING_MAX_PACKET + 1 }, NULL,
                    "*unexpected frame*length 16385");
    check_bad_frame(hfi, (WireHeader) { WIRE_PACKET, RING_LANES }, NULL,
                    "*on lane 10*");
    check_bad_frame(hfi, (WireHeader) { WIRE_LINK, .length = sizeof(LinkEnd) },
                    &(LinkEnd) { .phase = UINT32_MAX }, "*unknown link phase*");
    check_bad_frame(hfi, (WireHeader) { WIRE_CREDIT,
                                        .length = sizeof(WireCredit) },
                    &(WireCredit) { .consumed[3] = 64 },
                    "the peer invented credit on lane 3");
}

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
    expect_hang_up(hfi, "the peer sent on lane 0 without credit");
    slot_set_bus_master(&hfi->slot, true);

    hfi1_probe(hfi);
    check_next_peer(hfi);
}

static void test_slow_writer(Hfi1 *hfi)
{
    hang_up(hfi);
    hfi->peer->write_limit = 1;
    peer_connect(hfi->peer);
    hfi->peer->write_limit = 7;
    hfi1_link_up(hfi);
    queue_check_delivery(&hfi->verbs, PACKET());

    /* It dies with most of this frame unwritten. */
    peer_send(hfi->peer, PACKET());
    hang_up(hfi);
    hfi->peer->write_limit = 0;
    check_next_peer(hfi);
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
    hfi1_check_traffic(hfi);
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
    hfi1_check_traffic(hfi);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    hfi1_add_test("/bad-peer/handshake", test_handshake);
    hfi1_add_test("/bad-peer/unsafe-memory", test_unsafe_memory);
    hfi1_add_test("/bad-peer/corrupt-rings", test_corrupt_rings);
    hfi1_add_test("/bad-peer/bad-frames", test_bad_frames,
                  .transport = PEER_STREAM);
    hfi1_add_test("/bad-peer/ignores-credit", test_ignores_credit,
                  .transport = PEER_STREAM);
    hfi1_add_test("/bad-peer/slow-writer", test_slow_writer,
                  .transport = PEER_STREAM);
    hfi1_add_test("/bad-peer/stops-reading", test_stops_reading,
                  .transport = PEER_STREAM);
    hfi1_add_test("/bad-peer/random-packets", test_random_packets);
    return g_test_run();
}
