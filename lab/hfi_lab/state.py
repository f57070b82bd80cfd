# Where a lab keeps its files, and how to reach its sockets.
#
# SPDX-License-Identifier: GPL-2.0-or-later

import os
import socket

from .report import LabError, log_end, quote

# In a node's folder, which is also its QEMU's working directory
AGENT_SOCKET = "agent.sock"
QMP_SOCKET = "qmp.sock"
GDB_SOCKET = "gdb.sock"
CONSOLE_LOG = "console.log"
QEMU_LOG = "qemu.log"
STDERR_LOG = "stderr.log"
INITRAMFS = "initramfs.cpio"
INITRAMFS_FILES = "initramfs"
MIGRATION = "migration"
SSDT = "ssdt.aml"
PROCESSES = "processes.json"

CRASH_MARKS = ("BUG", "Oops", "general protection fault", "Kernel panic")


class Member:
    """A part of the lab that has processes, and a folder."""

    def __init__(self, lab: "Lab", name: str) -> None:
        self.name = name
        self.folder = os.path.join(lab.folder, name)

    def path(self, name: str) -> str:
        return os.path.join(self.folder, name)


class Node(Member):
    def __init__(self, lab: "Lab", index: int) -> None:
        super().__init__(lab, f"n{index}")
        self.index = index

    def open_socket(self, name: str, listen: bool = False) -> socket.socket:
        """Connect to a socket in the node's folder, or listen there."""
        sock = socket.socket(socket.AF_UNIX)
        folder = os.open(self.folder, os.O_PATH)
        # The folder's own path may be too long for a socket address.
        address = f"/proc/self/fd/{folder}/{name}"
        try:
            if listen:
                os.fchmod(sock.fileno(), 0o700)
                sock.bind(address)
                sock.listen(socket.SOMAXCONN)
            else:
                sock.connect(address)
        except (FileNotFoundError, ConnectionRefusedError):
            raise LabError(f"{self.name} is not running"
                           + self.last_words()) from None
        finally:
            os.close(folder)
        return sock

    def last_words(self) -> str:
        """Say where the logs are; quote the crash, or else their ends."""
        console = log_end(self.path(CONSOLE_LOG))
        crash = next((number for number, line in enumerate(console)
                      if any(mark in line for mark in CRASH_MARKS)), None)
        excerpt = (console[-6:] if crash is None
                   else console[max(0, crash - 2):crash + 10])
        return (f"; its logs are in {self.folder}"
                + quote(excerpt + log_end(self.path(STDERR_LOG))[-4:]))


class Lab:
    def __init__(self, folder: str | None = None) -> None:
        state_home = (os.environ.get("XDG_STATE_HOME")
                      or os.path.expanduser("~/.local/state"))
        self.folder = os.path.abspath(
            folder or os.environ.get("HFI_LAB_DIR")
            or os.path.join(state_home, "qemu-hfi", "lab"))
        self.config_path = os.path.join(self.folder, "lab.json")
        self.switch = Member(self, "switch")
        # The folder says which processes to signal and what to run.
        if os.path.exists(self.folder):
            status = os.stat(self.folder)
            if status.st_uid != os.geteuid() or status.st_mode & 0o002:
                raise LabError(f"{self.folder} is not yours alone; set "
                               "HFI_LAB_DIR to a folder that is")

    def is_up(self) -> bool:
        return os.path.exists(self.config_path)

    def nodes(self) -> list[Node]:
        """Return the nodes that were started and have not been put down."""
        nodes: list[Node] = []
        while os.path.exists((node := Node(self, len(nodes))).path(PROCESSES)):
            nodes.append(node)
        return nodes

    def members(self) -> list[Member]:
        """The last is a node that may have been cut short as it started."""
        nodes = self.nodes()
        return [self.switch, *nodes, Node(self, len(nodes))]

    def require_up(self) -> None:
        if not (self.is_up() and self.nodes()):
            raise LabError(f"no lab is up in {self.folder}; "
                           "start one with: hfi-lab up")

    def node(self, name: str) -> Node:
        self.require_up()
        nodes = {node.name: node for node in self.nodes()}
        if name not in nodes:
            raise LabError(f"no node {name!r}; there are {', '.join(nodes)}")
        return nodes[name]
