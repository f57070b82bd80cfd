# Move nodes' state between their QEMUs and a folder.
#
# SPDX-License-Identifier: GPL-2.0-or-later

import time
from contextlib import suppress
from pathlib import Path

from .qmp import ask
from .report import LabError
from .state import Node

TIMEOUT = 60


def _migrate(command: str, nodes: list[Node], folder: Path) -> None:
    for node in nodes:
        ask(node, "migrate-set-parameters", {"max-bandwidth": 2 ** 40})
        ask(node, command, {"channels": [{"channel-type": "main", "addr": {
            "transport": "file", "filename": str(folder / node.name),
            "offset": 0}}]})
    deadline = time.monotonic() + TIMEOUT
    for node in nodes:
        while (state := ask(node, "query-migrate")).get(
                "status") != "completed":
            if state.get("status") == "failed" or time.monotonic() > deadline:
                raise LabError(state.get("error-desc", "it takes too long"))
            time.sleep(0.02)


def _carry_on(nodes: list[Node]) -> None:
    for node in nodes:
        with suppress(LabError):
            ask(node, "migrate_cancel")
            ask(node, "cont")


def write(folder: Path, nodes: list[Node]) -> None:
    """Write the nodes' state into the folder, and let them run on."""
    try:
        # No packet is on its way once both ends have stopped.
        for node in nodes:
            ask(node, "stop")
        _migrate("migrate", nodes, folder)
    finally:
        _carry_on(nodes)


def move_out(folder: Path, node: Node) -> None:
    """Write a node's state while it runs; that leaves it stopped."""
    try:
        _migrate("migrate", [node], folder)
    except BaseException:
        _carry_on([node])
        (folder / node.name).unlink(missing_ok=True)
        raise


def resume(folder: Path, nodes: list[Node]) -> None:
    """Load nodes that were started with -incoming defer, and run them."""
    _migrate("migrate-incoming", nodes, folder)
    for node in nodes:
        ask(node, "cont")
