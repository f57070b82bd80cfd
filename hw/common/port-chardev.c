/*
 * A cable to another process, over a socket chardev.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "chardev/char-socket.h"
#include "qapi/error.h"
#include "port-transport.h"

static gboolean socket_writable(void *unused, GIOCondition condition,
                                void *opaque)
{
    HfiPort *port = opaque;

    port->write_watch = 0;
    hfi_port_run(port);
    return G_SOURCE_REMOVE;
}

static size_t socket_write(HfiPort *port, const uint8_t *data, size_t length)
{
    int written;

    if (port->write_watch) {
        return 0;
    }
    written = qemu_chr_fe_write(&port->chr, data, length);
    if (written < 0 && errno != EAGAIN && SOCKET_CHARDEV(port->chr.chr)->ioc) {
        /* The chardev then reads the end, even if the peer sends none. */
        qio_channel_shutdown(SOCKET_CHARDEV(port->chr.chr)->ioc,
                             QIO_CHANNEL_SHUTDOWN_BOTH, NULL);
    }
    written = MAX(written, 0);
    if (written < length) {
        port->write_watch = qemu_chr_fe_add_watch(&port->chr,
                                                  G_IO_OUT | G_IO_HUP,
                                                  socket_writable, port);
    }
    return written;
}

static void socket_disconnect(HfiPort *port)
{
    qemu_chr_fe_disconnect(&port->chr);
}

static const HfiTransport socket_transport = {
    .write = socket_write,
    .disconnect = socket_disconnect,
};

/* Credit bounds what the peer may send, so there is always room. */
static int socket_can_read(void *opaque)
{
    return INT_MAX;
}

/* The chardev reads 4 KiB for each turn of the main loop; take the rest. */
static void read_backlog(HfiPort *port)
{
    static char buffer[RING_BYTES];
    ssize_t length = qio_channel_read(SOCKET_CHARDEV(port->chr.chr)->ioc,
                                      buffer, sizeof(buffer), NULL);

    /* The chardev finds an error or the end for itself. */
    cable_input(&port->plug, (uint8_t *)buffer, MAX(length, 0), -1);
}

static void socket_read(void *opaque, const uint8_t *data, int length)
{
    HfiPort *port = opaque;
    int fd = qemu_chr_fe_get_msgfd(&port->chr);

    cable_input(&port->plug, data, length, fd);
    if (fd >= 0) {
        close(fd);
    }
    if (length == CHR_READ_BUF_LEN) {
        read_backlog(port);
    }
    hfi_port_run(port);
}

static void socket_opened(HfiPort *port)
{
    int fd;

    /* Nagle's algorithm would hold back acknowledgements and credit. */
    qio_channel_set_delay(SOCKET_CHARDEV(port->chr.chr)->ioc, false);
    hfi_port_open(port);
    fd = cable_offer(&port->plug);
    /* Only a UNIX socket can pass it; over any other the peer sees no offer. */
    if (fd >= 0 && qemu_chr_fe_set_msgfds(&port->chr, &fd, 1) == 0) {
        hfi_port_doorbell_start(port);
    }
}

static void socket_event(void *opaque, QEMUChrEvent event)
{
    HfiPort *port = opaque;

    if (event == CHR_EVENT_OPENED) {
        socket_opened(port);
    } else if (event == CHR_EVENT_CLOSED) {
        g_clear_handle_id(&port->write_watch, g_source_remove);
        hfi_port_doorbell_stop(port);
        hfi_port_close(port);
    }
}

bool hfi_port_chardev_realize(HfiPort *port, Error **errp)
{
    ERRP_GUARD();
    Chardev *chr = qemu_chr_fe_get_driver(&port->chr);

    if (!chr) {
        return true;
    }
    if (!object_dynamic_cast(OBJECT(chr), TYPE_CHARDEV_SOCKET)) {
        error_setg(errp, "chardev '%s' is not a socket", chr->label);
        error_append_hint(errp, "Use -chardev socket,id=%s,...\n", chr->label);
        return false;
    }
    port->transport = &socket_transport;
    qemu_chr_fe_set_handlers(&port->chr, socket_can_read, socket_read,
                             socket_event, NULL, port, NULL, true);
    return true;
}

void hfi_port_chardev_unrealize(HfiPort *port)
{
    if (port->transport == &socket_transport) {
        /* The chardev outlives the card, and the peer must see it go. */
        socket_disconnect(port);
        qemu_chr_fe_deinit(&port->chr, false);
    }
}
