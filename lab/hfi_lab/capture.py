# Run a command of the lab's own in a guest, and collect its output.
#
# SPDX-License-Identifier: GPL-2.0-or-later

import select
import time

from . import protocol
from .channel import Channel
from .report import LabError, printable, quote
from .state import Node

MAX_OUTPUT = 1024 * 1024


class CommandFailed(LabError):
    def __init__(self, node: Node, status: int, output: bytes) -> None:
        super().__init__(f"{node.name} failed; its logs are in {node.folder}"
                         + quote(printable(output).strip().splitlines()[-12:]))
        self.status = status


def capture(node: Node, *argv: str, timeout: float) -> str:
    """Return the command's standard output; it has to succeed in time."""
    deadline = time.monotonic() + timeout
    output = {protocol.STDOUT: b"", protocol.STDERR: b""}
    channel = Channel(node, list(argv))
    with channel.socket:
        channel.send_input(b"")
        while channel.status is None:
            left = deadline - time.monotonic()
            if left <= 0 or not select.select([channel.socket], [], [],
                                              left)[0]:
                raise LabError(f"{node.name} timed out after {timeout:g} s"
                               + node.last_words())
            if received := channel.receive():
                stream, data = received
                output[stream] = (output[stream] + data)[-MAX_OUTPUT:]
    if channel.status:
        raise CommandFailed(node, channel.status, output[protocol.STDERR]
                            or output[protocol.STDOUT])
    return printable(output[protocol.STDOUT])
