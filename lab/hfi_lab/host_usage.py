# What a lab's QEMUs take from the host.
#
# SPDX-License-Identifier: GPL-2.0-or-later

import os
import re
from pathlib import Path

from . import processes
from .machine import MEMORY_KIB
from .state import Node


def _proc_file(node: Node, name: str) -> str:
    return Path(f"/proc/{processes.running(node)['qemu']}/{name}").read_text()


def cpu_seconds(node: Node) -> float:
    user, system = _proc_file(node, "stat").rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def memory_mib(node: Node) -> float:
    """Return what QEMU has resident, but for guest RAM and all code."""
    mappings = re.findall(
        r"^\S+ rw-[ps] .*\nSize: +(\d+) kB\n(?:.*\n)*?Rss: +(\d+) kB",
        _proc_file(node, "smaps"), re.MULTILINE)
    return sum(int(resident) for size, resident in mappings
               if int(size) < MEMORY_KIB) / 1024
