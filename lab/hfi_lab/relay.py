# A node's helper process: share its agent's one port among many clients.
#
# SPDX-License-Identifier: GPL-2.0-or-later

import asyncio
import contextlib
import itertools
import os
import random
import signal
import socket
import sys

from . import protocol
from .protocol import HEADER, frame

# A guest that keeps to its credits stays below this even in one-byte frames.
MAX_BACKLOG = 2 * (HEADER.size + 1) * protocol.WINDOW


async def read_frame(reader: asyncio.StreamReader) -> tuple[int, int, bytes]:
    channel, kind, length = HEADER.unpack(
        await reader.readexactly(HEADER.size))
    if length > protocol.MAX_PAYLOAD:
        raise ConnectionError("oversized frame")
    return channel, kind, await reader.readexactly(length)


class Relay:
    def __init__(self, guest: asyncio.StreamWriter) -> None:
        self.guest = guest
        self.clients: dict[int, asyncio.StreamWriter] = {}
        # A restored guest may still run the commands of an earlier relay.
        self.channels = itertools.count(random.randrange(2 ** 31))

    async def serve_client(self, reader: asyncio.StreamReader,
                           writer: asyncio.StreamWriter) -> None:
        channel = next(self.channels)
        self.clients[channel] = writer
        with contextlib.suppress(EOFError, ConnectionError):
            while True:
                _, kind, payload = await read_frame(reader)
                self.guest.write(frame(kind, payload, channel))
                await self.guest.drain()
        del self.clients[channel]
        writer.close()
        self.guest.write(frame(protocol.CANCEL, channel=channel))

    async def serve_guest(self, reader: asyncio.StreamReader) -> None:
        while True:
            channel, kind, payload = await read_frame(reader)
            client = self.clients.get(channel)
            if not client or client.is_closing():
                continue
            if client.transport.get_write_buffer_size() > MAX_BACKLOG:
                client.transport.abort()
            else:
                client.write(frame(kind, payload))


def watch_lifeline(lifeline: int, qemu_pidfd: int) -> None:
    """End QEMU if whoever is starting the lab dies before it is up."""
    def on_readable() -> None:
        loop.remove_reader(lifeline)
        if not os.read(lifeline, 1):
            with contextlib.suppress(ProcessLookupError):
                signal.pidfd_send_signal(qemu_pidfd, signal.SIGKILL)

    loop = asyncio.get_running_loop()
    loop.add_reader(lifeline, on_readable)


async def main(port: int, listener: int, lifeline: int,
               qemu_pidfd: int) -> None:
    watch_lifeline(lifeline, qemu_pidfd)
    reader, writer = await asyncio.open_connection(
        sock=socket.socket(fileno=port))
    writer.transport.set_write_buffer_limits(MAX_BACKLOG)
    relay = Relay(writer)
    await asyncio.start_unix_server(relay.serve_client,
                                    sock=socket.socket(fileno=listener),
                                    backlog=socket.SOMAXCONN)
    with contextlib.suppress(EOFError, ConnectionError):
        await relay.serve_guest(reader)
    # Exiting closes every connection, which is how the clients find out.
    os._exit(0)


if __name__ == "__main__":
    asyncio.run(main(*map(int, sys.argv[1:])))
