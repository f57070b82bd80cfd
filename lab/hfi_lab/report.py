# What hfi-lab tells its user: progress and errors.
#
# SPDX-License-Identifier: GPL-2.0-or-later

import os
import sys

LOG_END_SIZE = 32 * 1024


class LabError(Exception):
    """A failure whose message is all that the user needs to see."""


def say(message: str) -> None:
    print(f"hfi-lab: {message}", file=sys.stderr, flush=True)


def printable(data: bytes) -> str:
    """Make a guest's text safe for the user's terminal."""
    text = data.decode(errors="replace").replace("\r", "")
    return "".join(c if c.isprintable() or c in "\n\t" else "?" for c in text)


def quote(lines: list[str]) -> str:
    """Indent lines so that they can follow a message."""
    return "".join(f"\n    {line}" for line in lines)


def log_end(path: str) -> list[str]:
    with open(path, "rb") as log:
        log.seek(max(0, log.seek(0, os.SEEK_END) - LOG_END_SIZE))
        return printable(log.read(LOG_END_SIZE)).strip().splitlines()


def print_columns(rows: list[list[str]], indent: str = "") -> None:
    widths = [max(map(len, column)) for column in zip(*rows)]
    for row in rows:
        print(indent + "  ".join(map(str.ljust, row, widths)).rstrip())
