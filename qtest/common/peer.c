/*
 * The far end of a card's cable, played by the test over a socket.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include <linux/sockios.h>
#include <sys/ioctl.h>
#include "qapi/error.h"
#include "qemu/sockets.h"
#include "common/peer.h"

/* What a real switch reports */
static const LinkIdentity switch_identity = {
    .guid = 0x0011750102abcdef, .node_type = 1, .port = 7, .phy = 0x10,
    .fabric = 0x0030440b, .widths = 0x00020008, .device = 0xabc010,
};

typedef union Descriptor {
    struct cmsghdr header;
    char space[CMSG_SPACE(sizeof(int))];
} Descriptor;

static ssize_t send_with_fd(Peer *peer, const void *bytes, size_t length,
                            int fd)
{
    struct iovec data = { (void *)bytes, length };
    struct msghdr message = { .msg_iov = &data, .msg_iovlen = 1 };
    Descriptor descriptor = {
        .header = { CMSG_LEN(sizeof(fd)), SOL_SOCKET, SCM_RIGHTS },
    };

    if (fd >= 0) {
        memcpy(CMSG_DATA(&descriptor.header), &fd, sizeof(fd));
        message.msg_control = &descriptor;
        message.msg_controllen = sizeof(descriptor);
    }
    return sendmsg(peer->socket, &message, MSG_DONTWAIT | MSG_NOSIGNAL);
}

/* Returns whether there was anything to write. */
static bool write_socket(Peer *peer)
{
    const uint8_t *bytes;
    size_t length = cable_output(&peer->cable, &bytes);
    ssize_t written;

    if (!length) {
        return false;
    }
    written = send_with_fd(peer, bytes,
                           MIN(length, peer->write_limit ?: length),
                           peer->offered ? -1 : cable_offer(&peer->cable));
    if (written > 0) {
        peer->offered = true;
        cable_output_written(&peer->cable, written);
    }
    return true;
}

/* Returns whether there was anything to read. */
static bool read_socket(Peer *peer)
{
    uint8_t bytes[RING_MAX_PACKET];
    struct iovec data = { bytes, sizeof(bytes) };
    Descriptor descriptor;
    struct msghdr message = {
        .msg_iov = &data, .msg_iovlen = 1,
        .msg_control = &descriptor, .msg_controllen = sizeof(descriptor),
    };
    ssize_t length = recvmsg(peer->socket, &message,
                             MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
    int fd = -1;

    if (length <= 0) {
        if (!length || errno != EAGAIN) {
            peer_disconnect(peer);
        }
        return false;
    }
    if (CMSG_FIRSTHDR(&message)) {
        memcpy(&fd, CMSG_DATA(&descriptor.header), sizeof(fd));
    }
    cable_input(&peer->cable, bytes, length, fd);
    g_assert_cmpstr(peer->cable.error, ==, NULL);
    if (fd >= 0) {
        close(fd);
    }
    return true;
}

static bool pump(void *party, int64_t ns)
{
    Peer *peer = party;
    bool busy = false;
    int unread = 0;

    while (peer->socket >= 0 && !peer->deaf && read_socket(peer)) {
        busy = true;
    }
    if (peer->socket < 0) {
        return false;
    }
    if (!peer->hesitant) {
        link_accept(&peer->cable.link);
    }
    busy |= write_socket(peer);
    g_assert_no_errno(ioctl(peer->socket, SIOCOUTQ, &unread));
    return busy || unread;
}

/* The kernel picks the address, so that tests can run side by side. */
static int listen_anywhere(PeerTransport transport)
{
    struct sockaddr_in tcp = {
        AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK),
    };
    struct sockaddr local = { AF_UNIX };
    bool is_tcp = transport == PEER_TCP;
    int fd = socket(is_tcp ? AF_INET : AF_UNIX, SOCK_STREAM, 0);

    g_assert_no_errno(fd);
    g_assert_no_errno(is_tcp ? bind(fd, (struct sockaddr *)&tcp, sizeof(tcp)) :
                      bind(fd, &local, sizeof(local.sa_family)));
    g_assert_no_errno(listen(fd, 1));
    return fd;
}

Peer *peer_new(PeerTransport transport)
{
    Peer *peer = g_new0(Peer, 1);

    peer->fabric = WIRE_FABRIC_OMNI_PATH;
    peer->identity = switch_identity;
    peer->transport = transport;
    peer->listener = listen_anywhere(transport);
    peer->socket = -1;
    wait_add_party(pump, peer);
    return peer;
}

Peer *peer_new_for(const char *path)
{
    Peer *peer = peer_new(PEER_SHARED_MEMORY);

    peer->path = g_strdup(path);
    return peer;
}

void peer_free(Peer *peer)
{
    wait_remove_party(peer);
    peer_disconnect(peer);
    close(peer->listener);
    g_free(peer->path);
    g_free(peer);
}

char *peer_chardev_option(const Peer *peer)
{
    return g_strdup_printf("-chardev socket,id=cable,fd=%d,server=on,wait=off",
                           peer->listener);
}

int peer_dial(const Peer *peer)
{
    struct sockaddr_storage storage = {};
    struct sockaddr *address = (struct sockaddr *)&storage;
    socklen_t length = sizeof(storage);
    int fd;

    if (peer->path) {
        return unix_connect(peer->path, &error_abort);
    }
    g_assert_no_errno(getsockname(peer->listener, address, &length));
    fd = qemu_socket(address->sa_family, SOCK_STREAM, 0);
    g_assert_no_errno(connect(fd, address, length));
    socket_set_nodelay(fd);
    return fd;
}

void peer_connect_mute(Peer *peer)
{
    g_assert_cmpint(peer->socket, <, 0);
    peer->socket = peer_dial(peer);
    peer->offered = false;
}

void peer_connect(Peer *peer)
{
    bool shares = peer->transport <= PEER_SHARED_BELL;

    peer_connect_mute(peer);
    cable_open(&peer->cable, peer->fabric, shares);
    WAIT_FOR(peer->cable.state > CABLE_AWAITING_ACCEPT);
    g_assert_cmpint(peer->cable.state, ==,
                    shares ? CABLE_SHARED_MEMORY : CABLE_STREAM);
    peer->cable.peer_listens_to_bell &= peer->transport == PEER_SHARED_BELL;
    settle();
}

void peer_reconnect(Peer *peer)
{
    WAIT_FOR(peer->socket < 0);
    peer_connect(peer);
}

void peer_disconnect(Peer *peer)
{
    if (peer->socket >= 0) {
        close(peer->socket);
        peer->socket = -1;
    }
    cable_close(&peer->cable);
}

void peer_write(Peer *peer, const void *bytes, size_t length, int fd)
{
    g_assert_cmpint(send_with_fd(peer, bytes, length, fd), ==, length);
}

void peer_write_frame(Peer *peer, WireHeader header, const void *body, int fd)
{
    g_autoptr(GByteArray) frame = g_byte_array_new();

    g_byte_array_append(frame, (uint8_t *)&header, sizeof(header));
    g_byte_array_append(frame, body, body ? header.length : 0);
    peer_write(peer, frame->data, frame->len, fd);
}

void peer_flush(Peer *peer)
{
    pump(peer, 0);
}

void peer_poll(Peer *peer)
{
    pump(peer, 0);
    cable_link_poll(&peer->cable, &peer->identity);
    write_socket(peer);
}

void peer_offline(Peer *peer, uint32_t reason)
{
    link_offline(&peer->cable.link, reason);
    write_socket(peer);
}

static bool send_on_lane(Peer *peer, unsigned lane, RingPacket packet)
{
    bool sent = cable_send(&peer->cable, lane, &packet);

    write_socket(peer);
    return sent;
}

bool peer_try_send(Peer *peer, const Packet *packet)
{
    return send_on_lane(peer, sc_lane(packet->sc), packet_on_ring(packet));
}

void peer_send(Peer *peer, const Packet *packet)
{
    WAIT_FOR(peer_try_send(peer, packet));
}

void peer_send_idle(Peer *peer, uint64_t message)
{
    RingPacket flit = { (uint8_t *)&message, sizeof(message) };

    WAIT_FOR(send_on_lane(peer, CABLE_LANE_IDLE, flit));
}

static uint32_t expect_on_lane(Peer *peer, unsigned lane, const void *bytes,
                               size_t length)
{
    RingPacket arrived;

    WAIT_FOR(cable_peek(&peer->cable, lane, &arrived));
    g_assert_cmpmem(arrived.data, arrived.length, bytes, length);
    cable_pop(&peer->cable, lane, &arrived);
    write_socket(peer);
    return arrived.flags;
}

uint32_t peer_expect(Peer *peer, const Packet *packet)
{
    uint32_t flags = expect_on_lane(peer, sc_lane(packet->sc), packet->bytes,
                                    packet->length);

    /* Only KDETH has a header CRC, so most packets lack one. */
    g_assert_cmphex(flags | PACKET_NO_HCRC, ==, packet->flags | PACKET_NO_HCRC);
    return flags;
}

void peer_expect_idle(Peer *peer, uint64_t message)
{
    expect_on_lane(peer, CABLE_LANE_IDLE, &message, sizeof(message));
}

void peer_expect_nothing(Peer *peer)
{
    RingPacket arrived;

    settle();
    for (unsigned lane = 0; lane < RING_LANES; lane++) {
        g_assert_false(cable_peek(&peer->cable, lane, &arrived));
    }
}

void peer_discard(Peer *peer)
{
    RingPacket arrived;

    for (unsigned lane = 0; lane < RING_LANES; lane++) {
        while (cable_peek(&peer->cable, lane, &arrived)) {
            cable_pop(&peer->cable, lane, &arrived);
        }
    }
}
