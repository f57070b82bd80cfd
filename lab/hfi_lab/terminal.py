# hfi-lab shell: join a guest's pseudo-terminal to the user's terminal.
#
# SPDX-License-Identifier: GPL-2.0-or-later

import os
import signal
import termios
import tty

from . import protocol
from .channel import Channel
from .execute import STDIN, execute, pump
from .state import Node


def _window_size() -> bytes:
    return protocol.WINDOW_SIZE.pack(*termios.tcgetwinsize(STDIN), 0, 0)


def shell(node: Node) -> int:
    if not os.isatty(STDIN):
        return execute(node, ["bash"])

    resized, wakeup = os.pipe2(os.O_NONBLOCK)
    signal.signal(signal.SIGWINCH, lambda *_: None)
    signal.set_wakeup_fd(wakeup)
    term = os.environ.get("TERM", "dumb")
    channel = Channel(node, ["env", f"TERM={term}", "bash", "--login"],
                      _window_size())

    def resize() -> None:
        os.read(resized, 4096)
        channel.send(protocol.RESIZE, _window_size())

    settings = termios.tcgetattr(STDIN)
    try:
        tty.setraw(STDIN, termios.TCSANOW)
        return pump(channel, {resized: resize})
    finally:
        termios.tcsetattr(STDIN, termios.TCSADRAIN, settings)
