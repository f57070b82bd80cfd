/*
 * Where a cable from another process ends: its socket.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include <gio/gunixfdmessage.h>
#include <gio/gunixsocketaddress.h>
#include <glib-unix.h>
#include <netinet/tcp.h>
#include "qapi/error.h"
#include "qemu/error-report.h"
#include "switch.h"

#define REDIAL_MS 200

static void await_peer(Plug *plug);

static gboolean absence_ended(void *opaque)
{
    Plug *plug = opaque;

    plug->absence = 0;
    cable_forget_peer(&plug->cable);
    scheduler_wake(plug);
    return G_SOURCE_REMOVE;
}

static void disconnect(Plug *plug)
{
    GPtrArray *plugs = plug->port->sw->fabric->plugs;

    g_clear_handle_id(&plug->read_watch, g_source_remove);
    g_clear_handle_id(&plug->write_watch, g_source_remove);
    g_clear_object(&plug->socket);
    cable_close(&plug->cable);
    if (plug->cable.peer_is_away) {
        plug->absence = g_timeout_add(CABLE_MAX_ABSENCE_MS, absence_ended,
                                      plug);
    }
    port_update_link(plug->port);
    /* One of them may have been refused for having this peer's GUID. */
    for (unsigned i = 0; i < plugs->len; i++) {
        scheduler_wake(plugs->pdata[i]);
    }
    await_peer(plug);
}

/* Returns the descriptor that came, or -1, and frees the messages. */
static int take_descriptor(GSocketControlMessage **messages, int count)
{
    int fd = -1;

    for (int i = 0; i < count; i++) {
        if (G_IS_UNIX_FD_MESSAGE(messages[i]) && fd < 0) {
            GUnixFDList *list =
                g_unix_fd_message_get_fd_list(G_UNIX_FD_MESSAGE(messages[i]));

            fd = g_unix_fd_list_get_length(list) ?
                 g_unix_fd_list_get(list, 0, NULL) : -1;
        }
        g_object_unref(messages[i]);
    }
    g_free(messages);
    return fd;
}

static gboolean socket_readable(int unused, GIOCondition condition,
                                void *opaque)
{
    static uint8_t bytes[RING_BYTES / 2];
    Plug *plug = opaque;
    GSocketControlMessage **messages = NULL;
    int count = 0, fd;
    ssize_t length = g_socket_receive_message(
        plug->socket, NULL, &(GInputVector) { bytes, sizeof(bytes) }, 1,
        &messages, &count, NULL, NULL, NULL);

    if (length <= 0) {
        disconnect(plug);
        return G_SOURCE_REMOVE;
    }
    fd = take_descriptor(messages, count);
    cable_input(&plug->cable, bytes, length, fd);
    if (fd >= 0) {
        close(fd);
    }
    scheduler_wake(plug);
    return G_SOURCE_CONTINUE;
}

static gboolean socket_writable(int unused, GIOCondition condition,
                                void *opaque)
{
    Plug *plug = opaque;

    plug->write_watch = 0;
    scheduler_wake(plug);
    return G_SOURCE_REMOVE;
}

static bool is_local(const Plug *plug)
{
    return g_socket_get_family(plug->socket) == G_SOCKET_FAMILY_UNIX;
}

static size_t write_socket(Plug *plug, const uint8_t *data, size_t length)
{
    g_autoptr(GSocketControlMessage) offer = NULL;
    g_autoptr(GError) error = NULL;
    ssize_t written;

    if (!plug->has_offered && cable_offer(&plug->cable) >= 0) {
        offer = g_unix_fd_message_new();
        g_unix_fd_message_append_fd(G_UNIX_FD_MESSAGE(offer),
                                    cable_offer(&plug->cable), NULL);
    }
    written = g_socket_send_message(plug->socket, NULL,
                                    &(GOutputVector) { data, length }, 1,
                                    &offer, offer != NULL, 0, NULL, &error);
    if (error && error->code != G_IO_ERROR_WOULD_BLOCK) {
        /* Reading then finds the end, even if the peer sends none. */
        g_socket_shutdown(plug->socket, true, true, NULL);
    }
    plug->has_offered |= written > 0;
    return MAX(written, 0);
}

void plug_flush(Plug *plug)
{
    const uint8_t *data;
    size_t length = cable_output(&plug->cable, &data), written;

    if (length && !plug->write_watch) {
        written = write_socket(plug, data, length);
        cable_output_written(&plug->cable, written);
        if (written < length) {
            plug->write_watch = g_unix_fd_add(g_socket_get_fd(plug->socket),
                                              G_IO_OUT, socket_writable, plug);
        } else if (plug->cable.state == CABLE_STREAM && plug->waiters->len &&
                   length > RING_BYTES) {
            /* They may have been waiting for this, and not for credit. */
            scheduler_wake(plug);
        }
    }
    if (plug->cable.state == CABLE_BROKEN) {
        if (!plug->has_warned) {
            warn_report("%s:%u: cable disconnected: %s", plug->port->sw->name,
                        plug->port->number, plug->cable.error);
            plug->has_warned = true;
        }
        disconnect(plug);
    }
}

static void connected(Plug *plug, GSocket *socket)
{
    plug->socket = socket;
    plug->has_offered = false;
    g_socket_set_blocking(socket, false);
    if (!is_local(plug)) {
        g_socket_set_option(socket, IPPROTO_TCP, TCP_NODELAY, true, NULL);
        g_socket_set_keepalive(socket, true);
    }
    g_clear_handle_id(&plug->absence, g_source_remove);
    cable_open(&plug->cable, plug->port->sw->fabric->kind, is_local(plug));
    plug->read_watch = g_unix_fd_add(g_socket_get_fd(socket), G_IO_IN,
                                     socket_readable, plug);
    scheduler_wake(plug);
}

/* A second caller waits its turn, as the target of a migration must. */
static gboolean peer_calls(int unused, GIOCondition condition, void *opaque)
{
    Plug *plug = opaque;
    GSocket *socket = g_socket_accept(plug->listener, NULL, NULL);

    if (socket) {
        connected(plug, socket);
    }
    return !socket;
}

static void dialled(GObject *client, GAsyncResult *result, void *opaque)
{
    GSocketConnection *connection =
        g_socket_client_connect_finish(G_SOCKET_CLIENT(client), result, NULL);

    if (connection) {
        /* The connection would close its socket as it goes. */
        int fd = dup(g_socket_get_fd(
            g_socket_connection_get_socket(connection)));

        g_object_unref(connection);
        connected(opaque, g_socket_new_from_fd(fd, NULL));
    } else {
        await_peer(opaque);
    }
}

static gboolean dial(void *opaque)
{
    g_autoptr(GSocketClient) client = g_socket_client_new();

    g_socket_client_set_enable_proxy(client, false);
    g_socket_client_connect_async(client, ((Plug *)opaque)->address, NULL,
                                  dialled, opaque);
    return G_SOURCE_REMOVE;
}

static void await_peer(Plug *plug)
{
    if (plug->listener) {
        g_unix_fd_add(g_socket_get_fd(plug->listener), G_IO_IN, peer_calls,
                      plug);
    } else {
        g_timeout_add(REDIAL_MS, dial, plug);
    }
}

static void add_plug(Port *port, GSocket *listener, GSocketConnectable *address)
{
    port->plug = g_new(Plug, 1);
    *port->plug = (Plug) {
        port, .listener = listener, .address = address,
        .waiters = g_ptr_array_new(),
    };
    g_ptr_array_add(port->sw->fabric->plugs, port->plug);
    await_peer(port->plug);
}

static GSocketConnectable *parse_address(const char *text, Error **errp)
{
    GSocketConnectable *address;

    if (strchr(text, '/')) {
        return G_SOCKET_CONNECTABLE(g_unix_socket_address_new(text));
    }
    address = g_network_address_parse(text, 0, NULL);
    if (!address || !g_network_address_get_port(G_NETWORK_ADDRESS(address))) {
        error_setg(errp, "'%s' is neither HOST:PORT nor a path with a slash",
                   text);
        g_clear_object(&address);
    }
    return address;
}

static bool is_abandoned(GSocketAddress *address, GSocketType type)
{
    g_autoptr(GSocket) probe = g_socket_new(G_SOCKET_FAMILY_UNIX, type, 0,
                                            NULL);
    g_autoptr(GError) error = NULL;

    g_socket_set_blocking(probe, false);
    return !g_socket_connect(probe, address, NULL, &error) &&
           error->code == G_IO_ERROR_CONNECTION_REFUSED;
}

GSocket *listen_at(GSocketAddress *address, GSocketType type, Error **errp)
{
    GError *error = NULL;
    GSocket *socket = g_socket_new(g_socket_address_get_family(address), type,
                                   G_SOCKET_PROTOCOL_DEFAULT, &error);
    struct stat old;

    if (G_IS_UNIX_SOCKET_ADDRESS(address)) {
        const char *path =
            g_unix_socket_address_get_path(G_UNIX_SOCKET_ADDRESS(address));

        if (!lstat(path, &old) && S_ISSOCK(old.st_mode) &&
            is_abandoned(address, type)) {
            unlink(path);
        }
    }
    if (!socket || !g_socket_bind(socket, address, true, &error) ||
        (type == G_SOCKET_TYPE_STREAM && !g_socket_listen(socket, &error))) {
        error_setg(errp, "cannot listen: %s", error->message);
        g_error_free(error);
        g_clear_object(&socket);
        return NULL;
    }
    g_socket_set_blocking(socket, false);
    return socket;
}

bool plug_listen(Port *port, const char *address, Error **errp)
{
    g_autoptr(GSocketConnectable) parsed = parse_address(address, errp);
    g_autoptr(GSocketAddressEnumerator) candidates = NULL;
    g_autoptr(GSocketAddress) first = NULL;
    GSocket *listener;

    if (!parsed) {
        return false;
    }
    candidates = g_socket_connectable_enumerate(parsed);
    first = g_socket_address_enumerator_next(candidates, NULL, NULL);
    if (!first) {
        error_setg(errp, "cannot resolve '%s'", address);
        return false;
    }
    listener = listen_at(first, G_SOCKET_TYPE_STREAM, errp);
    if (listener) {
        add_plug(port, listener, NULL);
    }
    return listener;
}

bool plug_dial(Port *port, const char *address, Error **errp)
{
    GSocketConnectable *parsed = parse_address(address, errp);

    if (parsed) {
        add_plug(port, NULL, parsed);
    }
    return parsed;
}
