# hfi-lab exec: join a guest command to our own standard streams.
#
# SPDX-License-Identifier: GPL-2.0-or-later

import errno
import os
import select
import signal
from collections.abc import Callable

from . import protocol
from .channel import PATIENCE, Channel
from .report import LabError
from .state import Node

PING_INTERVAL = 5
STDIN = 0


def execute(node: Node, argv: list[str]) -> int:
    return pump(Channel(node, argv), {})


def pump(channel: Channel, watches: dict[int, Callable[[], None]]) -> int:
    """Move data until the command exits; also serve the watched files."""
    # In the background of a shell, get an error from its terminal, not a stop.
    signal.signal(signal.SIGTTIN, signal.SIG_IGN)
    input_open, started, silence = True, False, 0
    while channel.status is None:
        files = [channel.socket.fileno(), *watches]
        if input_open and channel.input_credit:
            files.append(STDIN)
        ready = select.select(files, [], [], PING_INTERVAL)[0]
        for file in ready:
            if file in watches:
                watches[file]()
            elif file == STDIN:
                input_open = _forward_input(channel)
            else:
                started, silence = True, 0
                if output := channel.receive():
                    _write(*output)
        if not ready:
            silence += PING_INTERVAL
            _check_on_guest(channel, started, silence)
    return channel.status


def _forward_input(channel: Channel) -> bool:
    try:
        data = os.read(STDIN, channel.input_credit)
    except OSError as error:
        if error.errno not in (errno.EIO, errno.EBADF):
            raise
        data = b""
    channel.send_input(data)
    return bool(data)


def _write(stream: int, data: bytes) -> None:
    """Write output; the protocol numbers the streams as UNIX does."""
    while data:
        # Another user of the file may have made it non-blocking.
        select.select([], [stream], [])
        data = data[os.write(stream, data):]


def _check_on_guest(channel: Channel, started: bool, silence: int) -> None:
    """Tell a quiet command from a guest that has hung."""
    from .qmp import is_paused

    name = channel.node.name
    if silence == PING_INTERVAL:
        channel.send(protocol.PING)
        if not started and is_paused(channel.node):
            raise LabError(f"{name} is paused")
    elif silence > PATIENCE and not is_paused(channel.node):
        raise LabError(f"{name} does not answer{channel.node.last_words()}")
