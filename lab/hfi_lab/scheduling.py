# How a node's threads share the host.
#
# SPDX-License-Identifier: GPL-2.0-or-later

import os

from .config import Config
from .qmp import ask
from .state import Node

VCPU_NICENESS = 10


def host_cores(config: Config, node: Node) -> list[int]:
    """Give each node cores of its own, if there are enough to go round."""
    cores = sorted(os.sched_getaffinity(0))
    if len(cores) < config.node_count:
        return cores
    return cores[node.index::config.node_count]


def favour_devices(nodes: list[Node]) -> None:
    """Let the threads that deliver packets preempt a guest that polls."""
    niceness = os.getpriority(os.PRIO_PROCESS, 0) + VCPU_NICENESS
    for node in nodes:
        for cpu in ask(node, "query-cpus-fast"):
            os.setpriority(os.PRIO_PROCESS, cpu["thread-id"], niceness)
