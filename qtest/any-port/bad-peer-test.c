/*
 * A peer that breaks the cable protocol, stalls or dies. The card or the
 * switch must say so once, hang up, and work with the next peer.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include <poll.h>
#include "qemu/atomic.h"
#include "any-port/victim.h"
#include "common/process.h"

static void send_hello(Peer *peer, WireHello hello, int fd)
{
    peer_write_frame(peer, (WireHeader) { WIRE_HELLO, .length = sizeof(hello) },
                     &hello, fd);
}

static void hang_up(Victim *v)
{
    peer_disconnect(v->peer);
    victim_expect_link_down(v);
}

static void check_link_dropped(Victim *v, const char *reason)
{
    victim_expect_hang_up(v, reason);
    victim_expect_link_down(v);
    victim_check_next_peer(v);
}

static void check_bad_hello(Victim *v, WireHello hello, const char *reason)
{
    hang_up(v);
    peer_connect_mute(v->peer);
    send_hello(v->peer, hello, -1);
    victim_expect_hang_up(v, reason);

    /* One that keeps trying is not reported again. */
    peer_connect_mute(v->peer);
    send_hello(v->peer, hello, -1);
    WAIT_FOR(v->peer->socket < 0);
    victim_check_next_peer(v);
}

static void test_handshake(Victim *v)
{
    static const char garbage[] = "GET / HTTP/1.1\r\n\r\n";
    const char *other_fabric = v->peer->fabric == WIRE_FABRIC_OMNI_PATH ?
        "*is an InfiniBand port, and this is an Omni-Path port" :
        "*is an Omni-Path port, and this is an InfiniBand port";

    check_bad_hello(v, (WireHello) { WIRE_MAGIC, 99, v->peer->fabric },
                    "*version 99, and this end version *");
    check_bad_hello(v, (WireHello) { "ELSEWISE", WIRE_VERSION },
                    "*does not speak the cable protocol");
    check_bad_hello(v, (WireHello) {
        WIRE_MAGIC, WIRE_VERSION,
        WIRE_FABRIC_OMNI_PATH + WIRE_FABRIC_INFINIBAND - v->peer->fabric,
    }, other_fabric);
    hang_up(v);
    peer_connect_mute(v->peer);
    peer_write(v->peer, garbage, strlen(garbage), -1);
    victim_expect_hang_up(v, "*does not speak the cable protocol");
    victim_check_next_peer(v);
}

/* Memory that could shrink under QEMU would kill it with SIGBUS. */
static void check_memory_refused(Victim *v, off_t size, int seals)
{
    int fd = memfd_create("rings", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    struct {
        WireHeader header;
        WireHello hello;
        WireHeader accept;
    } answer;

    g_assert_no_errno(ftruncate(fd, size));
    g_assert_no_errno(fcntl(fd, F_ADD_SEALS, seals));
    hang_up(v);
    peer_connect_mute(v->peer);
    send_hello(v->peer,
               (WireHello) { WIRE_MAGIC, WIRE_VERSION, v->peer->fabric }, fd);
    peer_write_frame(v->peer,
                     (WireHeader) { WIRE_ACCEPT, .flags = WIRE_ACCEPT_MAPPED },
                     NULL, -1);
    close(fd);
    for (size_t i = 0; i < sizeof(answer); i++) {
        g_assert_cmpint(recv(v->peer->socket, (char *)&answer + i, 1, 0), ==,
                        1);
    }
    g_assert_cmpint(answer.accept.type, ==, WIRE_ACCEPT);
    g_assert_false(answer.accept.flags & WIRE_ACCEPT_MAPPED);
    peer_disconnect(v->peer);
    victim_check_next_peer(v);
}

static void test_unsafe_memory(Victim *v)
{
    struct stat rings;

    g_assert_no_errno(fstat(cable_offer(&v->peer->cable), &rings));
    check_memory_refused(v, rings.st_size, 0);
    check_memory_refused(v, rings.st_size / 2, F_SEAL_SHRINK);
}

static void spoil_indexes(Peer *peer)
{
    memset(peer->cable.tx.memory, 0xa5, INDEX_BYTES);
    /* It may have hung up already. */
    send(peer->socket, &(WireHeader) { WIRE_DOORBELL }, sizeof(WireHeader),
         MSG_NOSIGNAL);
}

static void test_corrupt_rings(Victim *v)
{
    static const uint8_t oversize[RING_MAX_PACKET + 1];
    Cable *cable = &v->peer->cable;

    g_assert_true(cable_send(cable, 1,
                             &(RingPacket) { oversize, sizeof(oversize) }));
    check_link_dropped(v, "the peer corrupted the ring of lane 1");

    /* It takes a packet that was never sent, which would make credit. */
    cable_pop(cable, 0, &(RingPacket) {});
    victim_send(v, VICTIM_PACKET());
    check_link_dropped(v, "the peer corrupted the ring of lane 0");

    spoil_indexes(v->peer);
    check_link_dropped(v, "the peer corrupted the ring of lane *");
}

static void check_bad_frame(Victim *v, WireHeader header, const void *body,
                            const char *reason)
{
    settle();
    peer_write_frame(v->peer, header, body, -1);
    check_link_dropped(v, reason);
}

static void test_bad_frames(Victim *v)
{
    check_bad_frame(v, (WireHeader) { UINT8_MAX }, NULL,
                    "*unexpected frame of type 255*");
    check_bad_frame(v, (WireHeader) { WIRE_ACCEPT }, NULL,
                    "*unexpected frame of type 2*");
    check_bad_frame(v, (WireHeader) { WIRE_PACKET,
                                      .length = RING_MAX_PACKET + 1 }, NULL,
                    "*unexpected frame*length 16385");
    check_bad_frame(v, (WireHeader) { WIRE_PACKET, RING_LANES }, NULL,
                    "*on lane 10*");
    check_bad_frame(v, (WireHeader) { WIRE_LINK, .length = sizeof(LinkEnd) },
                    &(LinkEnd) { .phase = UINT32_MAX }, "*unknown link phase*");
    check_bad_frame(v, (WireHeader) { WIRE_CREDIT,
                                      .length = sizeof(WireCredit) },
                    &(WireCredit) { .consumed[3] = 64 },
                    "the peer invented credit on lane 3");
}

typedef struct Scribbler {
    uint8_t *lane;
    GRand *random;
    bool must_stop;
} Scribbler;

static void *scribble(void *opaque)
{
    Scribbler *s = opaque;

    while (!qatomic_read(&s->must_stop)) {
        qatomic_set(&s->lane[g_rand_int_range(s->random, 0, RING_BYTES)],
                    g_rand_int(s->random));
    }
    return NULL;
}

static void test_rewrites_mid_read(Victim *v)
{
    const Packet *packet = PACKET(.payload_bytes = 256);
    g_autoptr(GRand) random = g_rand_new_with_seed(g_test_rand_int());

    for (unsigned round = 0; round < 5; round++) {
        Scribbler s = {
            (uint8_t *)v->peer->cable.tx.memory + INDEX_BYTES, random,
        };
        GThread *thread = g_thread_new("scribbler", scribble, &s);

        for (unsigned i = 0; i < 1000; i++) {
            peer_try_send(v->peer, packet);
        }
        qatomic_set(&s.must_stop, true);
        g_thread_join(thread);
        spoil_indexes(v->peer);
        victim_expect_hang_up(v, "the peer corrupted the ring of lane *");
        victim_start_over(v);
    }
}

static void test_slow_writer(Victim *v)
{
    hang_up(v);
    v->peer->write_limit = 1;
    peer_connect(v->peer);
    peer_disconnect(v->peer);
    v->peer->write_limit = 23;
    victim_check_next_peer(v);

    /* Once the link has trained, there is time for a byte at a time. */
    v->peer->write_limit = 1;
    victim_check_traffic(v);
}

/* It stops in the middle of a frame, which holds nothing up, and then dies. */
static void test_dies_mid_frame(Victim *v)
{
    const Packet *packet = VICTIM_PACKET();

    settle();
    peer_write_frame(v->peer, (WireHeader) { WIRE_PACKET, .length = 100 }, NULL,
                     -1);
    victim_send(v, packet);
    peer_expect(v->peer, packet);
    hang_up(v);
    victim_check_next_peer(v);
}

static bool has_hung_up(int socket)
{
    return poll(&(struct pollfd) { socket }, 1, 0);
}

/* Each write to it then fails, although it never closes its end. */
static void test_refuses_to_read(Victim *v)
{
    v->peer->deaf = true;
    g_assert_no_errno(shutdown(v->peer->socket, SHUT_RD));
    victim_send(v, VICTIM_PACKET());
    WAIT_FOR(has_hung_up(v->peer->socket));
    v->peer->deaf = false;
    hang_up(v);
    victim_check_next_peer(v);
}

static void test_full_doorbell(Victim *v)
{
    v->peer->deaf = true;
    for (unsigned i = 0; i < 1000; i++) {
        const Packet *packet = VICTIM_PACKET();

        cable_want_packets(&v->peer->cable);
        victim_send(v, packet);
        peer_expect(v->peer, packet);
    }
    v->peer->deaf = false;
    hang_up(v);
    victim_check_next_peer(v);
}

/* Nothing may pile up for a peer that takes no packets. */
static void test_never_takes(Victim *v)
{
    const Packet *packet = VICTIM_PACKET(.payload_bytes = 4096);
    size_t before = 0;

    v->peer->deaf = true;
    for (size_t sent = 0; sent < FLOOD_BYTES; sent += packet->length) {
        before = before ?: sent < FLOOD_BYTES / 2 ? 0 : process_memory(v->pid);
        victim_send(v, packet);
    }
    g_assert_cmpuint(process_memory(v->pid), <, before + FLOOD_BYTES / 4);
    v->peer->deaf = false;
    peer_disconnect(v->peer);
    victim_start_over(v);
}

static void test_reconnects(Victim *v)
{
    unsigned descriptors = process_descriptors(v->pid);

    hang_up(v);
    for (unsigned i = 0; i < 1000; i++) {
        peer_connect(v->peer);
        peer_disconnect(v->peer);
    }
    victim_check_next_peer(v);
    WAIT_FOR(process_descriptors(v->pid) == descriptors);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    victim_add_test("/handshake", test_handshake, PEER_SHARED_MEMORY);
    victim_add_test("/unsafe-memory", test_unsafe_memory, PEER_SHARED_MEMORY);
    victim_add_test("/corrupt-rings", test_corrupt_rings, PEER_SHARED_MEMORY);
    victim_add_test("/bad-frames", test_bad_frames, PEER_STREAM);
    victim_add_test("/rewrites", test_rewrites_mid_read, PEER_SHARED_MEMORY);
    victim_add_test("/slow-writer", test_slow_writer, PEER_STREAM);
    victim_add_test("/dies-mid-frame", test_dies_mid_frame, PEER_STREAM);
    victim_add_test("/refuses-to-read", test_refuses_to_read, PEER_STREAM);
    victim_add_test("/full-doorbell", test_full_doorbell, PEER_SHARED_MEMORY);
    victim_add_test("/never-takes", test_never_takes, PEER_STREAM);
    victim_add_test("/reconnects", test_reconnects, PEER_SHARED_BELL);
    return g_test_run();
}
