# The record of a node's processes, proof against a reused pid.
#
# SPDX-License-Identifier: GPL-2.0-or-later

import contextlib
import json
import os
import select
import signal
from pathlib import Path

from .state import PROCESSES, Lab, Member, Node

GRACE = 5


def _identity(pid: int) -> str | None:
    """Return what sets a live process apart from others with its pid."""
    try:
        stat = Path(f"/proc/{pid}/stat").read_bytes()
    except (FileNotFoundError, ProcessLookupError):
        return None
    fields = stat.rpartition(b")")[2].decode().split()
    state, threads, start_time = fields[0], fields[17], fields[19]
    if state == "Z" and threads == "1":
        return None
    boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    return f"{boot}/{start_time}"


def record(node: Member, **pids: int) -> None:
    draft = Path(node.path(PROCESSES + ".new"))
    draft.write_text(json.dumps({
        role: {"pid": pid, "identity": _identity(pid) or "gone"}
        for role, pid in pids.items()}))
    draft.rename(node.path(PROCESSES))


def running(node: Member) -> dict[str, int]:
    """Return the pids, by role, of the recorded processes that still run."""
    path = Path(node.path(PROCESSES))
    records = json.loads(path.read_text()) if path.exists() else {}
    return {role: entry["pid"] for role, entry in records.items()
            if _identity(entry["pid"]) == entry["identity"]}


def is_running(node: Member) -> bool:
    return "qemu" in running(node)


def stopped_nodes(lab: Lab) -> list[Node]:
    return [node for node in lab.nodes() if not is_running(node)]


def stop(node: Member) -> None:
    for role, pid in running(node).items():
        with contextlib.suppress(ProcessLookupError):
            pidfd = os.pidfd_open(pid)
            try:
                # The pid may have changed hands just before it was opened.
                if role in running(node):
                    _end(pidfd)
            finally:
                os.close(pidfd)


def _end(pidfd: int) -> None:
    for number in (signal.SIGTERM, signal.SIGKILL):
        signal.pidfd_send_signal(pidfd, number)
        if select.select([pidfd], [], [], GRACE)[0]:
            return
