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
        reason = printable(output[protocol.STDERR]
                           or output[protocol.STDOUT]).strip()
        raise LabError(f"{node.name} failed; its logs are in {node.folder}"
                       + quote(reason.splitlines()[-12:]))
    return printable(output[protocol.STDOUT])
