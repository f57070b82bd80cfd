# One command's connection to a guest's agent. The guest is untrusted.
#
# SPDX-License-Identifier: GPL-2.0-or-later

import os

from . import protocol
from .protocol import HEADER, NUMBER, frame
from .report import LabError
from .state import AGENT_SOCKET, Node

# How long a guest may say nothing when it owes an answer
PATIENCE = 30


class GuestStopped(LabError):
    def __init__(self, node: Node) -> None:
        super().__init__(f"{node.name} stopped{node.last_words()}")


class Channel:
    def __init__(self, node: Node, argv: list[str],
                 window_size: bytes = b"") -> None:
        """Start the command, on a terminal if given that terminal's size."""
        self.node = node
        self.input_credit = 0
        self.status: int | None = None
        payload = window_size + b"".join(os.fsencode(word) + b"\0"
                                         for word in argv)
        if len(payload) > protocol.MAX_PAYLOAD:
            raise LabError("the command is longer than "
                           f"{protocol.MAX_PAYLOAD} bytes")
        self.socket = node.open_socket(AGENT_SOCKET)
        self.socket.settimeout(PATIENCE)
        self.send(protocol.START_TTY if window_size else protocol.START,
                  payload)

    def send(self, kind: int, payload: bytes = b"") -> None:
        try:
            self.socket.sendall(frame(kind, payload))
        except TimeoutError:
            raise LabError(f"{self.node.name} takes no input") from None
        except ConnectionError:
            pass    # receive() says so, after what has still to be read

    def send_input(self, data: bytes) -> None:
        self.input_credit -= len(data)
        self.send(protocol.STDIN, data)

    def receive(self) -> tuple[int, bytes] | None:
        """Take one frame, and return its stream and data if it is output."""
        _, kind, length = HEADER.unpack(self._read(HEADER.size))
        payload = self._read(length)
        if kind in (protocol.STDOUT, protocol.STDERR):
            self.send(protocol.CREDIT, NUMBER.pack(length))
            return kind, payload
        number = int.from_bytes(payload[:NUMBER.size], "little")
        if kind == protocol.CREDIT:
            self.input_credit = min(self.input_credit + number,
                                    protocol.WINDOW)
        elif kind == protocol.EXIT:
            self.status = min(number, 255)
        return None

    def _read(self, length: int) -> bytes:
        data = bytearray()
        while len(data) < length:
            try:
                piece = self.socket.recv(length - len(data))
            except ConnectionError:
                piece = b""
            if not piece:
                raise GuestStopped(self.node)
            data += piece
        return bytes(data)
