# Start a node's QEMU and its relay.
#
# SPDX-License-Identifier: GPL-2.0-or-later

import os
import socket
import subprocess
import sys
from contextlib import ExitStack, suppress
from pathlib import Path

from . import interrupts, processes
from .config import Config
from .initramfs import write_initramfs
from .machine import PCI_NUMA_NODE_AML, Parts, qemu_command
from .scheduling import host_cores
from .state import (AGENT_SOCKET, CONSOLE_LOG, QEMU_LOG, QMP_SOCKET, SSDT,
                    STDERR_LOG, Member, Node)

# QEMU starts only once it is on record, and the relay holds its lifeline.
BEHIND_GATE = ("sh", "-c", 'read -r _ && exec "$@" </dev/null', "sh")


def remove_sockets(node: Member) -> None:
    for path in Path(node.folder).glob("*.sock"):
        path.unlink(missing_ok=True)


def _prepare_folder(node: Node) -> None:
    os.makedirs(node.folder, mode=0o700, exist_ok=True)
    remove_sockets(node)
    # The logs of the last run may be why the node is being started again.
    for log in map(node.path, (CONSOLE_LOG, QEMU_LOG, STDERR_LOG)):
        with suppress(FileNotFoundError):
            os.replace(log, log + ".old")
        Path(log).touch()


def launch(parts: Parts, config: Config, node: Node, lifeline: int) -> None:
    """Start the node. It is killed if the lifeline pipe closes unwritten."""
    _prepare_folder(node)
    write_initramfs(parts, config, node)
    Path(node.path(SSDT)).write_bytes(PCI_NUMA_NODE_AML)

    # A process that is started but not yet recorded could not be stopped.
    with interrupts.postponed(), ExitStack() as files:
        log = files.enter_context(open(node.path(STDERR_LOG), "ab"))
        qemu_end, relay_end = (files.enter_context(end)
                               for end in socket.socketpair())
        listener = files.enter_context(
            node.open_socket(AGENT_SOCKET, listen=True))
        # We listen for QEMU, so that its monitor is there from the start.
        monitor = files.enter_context(
            node.open_socket(QMP_SOCKET, listen=True))

        gate, opener = (files.enter_context(end)
                        for end in socket.socketpair())

        def spawn(command: list[str], fds: list[int], folder: str,
                  stdin: int = subprocess.DEVNULL) -> int:
            return subprocess.Popen(
                command, pass_fds=fds, cwd=folder, stdin=stdin,
                stdout=log, stderr=log, start_new_session=True,
                umask=0o077).pid

        cores = ",".join(map(str, host_cores(config, node)))
        qemu = spawn([*BEHIND_GATE, "taskset", "--cpu-list", cores,
                      *qemu_command(parts, config, node.index,
                                    qemu_end.fileno(), monitor.fileno())],
                     [qemu_end.fileno(), monitor.fileno()], node.folder,
                     gate.fileno())
        qemu_pidfd = os.pidfd_open(qemu)
        files.callback(os.close, qemu_pidfd)

        fds = [relay_end.fileno(), listener.fileno(), lifeline, qemu_pidfd]
        relay = spawn([sys.executable, "-ES", "-m", f"{__package__}.relay",
                       *map(str, fds)], fds, str(Path(__file__).parents[1]))
        processes.record(node, qemu=qemu, relay=relay)
        opener.send(b"\n")
