# The frames between hfi-lab and a guest's agent; see guest/agent.c.
#
# SPDX-License-Identifier: GPL-2.0-or-later

import struct

# Channel, kind and payload length. A client sends channel 0, and the relay
# puts in the number that it gave the client's connection.
HEADER = struct.Struct("<III")
NUMBER = struct.Struct("<I")
WINDOW_SIZE = struct.Struct("<HHHH")    # struct winsize

MAX_PAYLOAD = 256 * 1024

# The data that may be under way in each direction of a channel. The agent
# starts with this much credit, and grants as much once the command runs.
WINDOW = 256 * 1024

STDIN = 0       # data; an empty frame ends the stream
STDOUT = 1      # data
STDERR = 2      # data
START = 3       # the command's words, each ending in NUL
START_TTY = 4   # a window size, then the words
RESIZE = 5      # a window size
CREDIT = 6      # a number of bytes that the other end may send
EXIT = 7        # the status, or 128 plus the signal
CANCEL = 8      # kill the command's session
PING = 9        # the agent sends it back


def frame(kind: int, payload: bytes = b"", channel: int = 0) -> bytes:
    return HEADER.pack(channel, kind, len(payload)) + payload
