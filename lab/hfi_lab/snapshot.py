# Save a lab that has just come up, and start the next one like it from there.
#
# SPDX-License-Identifier: GPL-2.0-or-later

import os
import shutil
import time
from dataclasses import replace
from pathlib import Path

from .cache import cache_folder, cached
from .config import Config
from .machine import Parts
from .qmp import ask
from .report import LabError, say
from .state import QEMU_LOG, Node

KIND = "snapshot"
# Each takes about 230 MB.
KEPT = 4
TIMEOUT = 60


def is_possible(config: Config) -> bool:
    """Say whether nothing was asked for that has to see the boot itself."""
    return not (config.traces or config.capture or config.qemu_args
                or config.switch    # whose tables are not saved
                or any(option.startswith(("fault=", "capture="))
                       for option in config.device_opts))


def _ingredients(parts: Parts, config: Config) -> object:
    qemu = shutil.which(os.environ.get("QEMU_HFI_BINARY",
                                       "qemu-system-x86_64"))
    sources = Path(__file__).parents[1]
    files = [parts.build / "libqemu-hfi.so", parts.build / "lab/hfi-agent",
             *map(Path, config.modules),
             *sorted((parts.build / "firmware").iterdir()),
             *sorted(sources.glob("guest/*")), *sorted(sources.glob("*/*.py"))]
    # The folder is mounted, and the port listened on, only after resuming.
    return (replace(config, share=config.share and "", tcp_port=None),
            qemu and os.stat(qemu).st_mtime_ns,
            parts.image.stat().st_mtime_ns, parts.kernel.name,
            b"".join(map(Path.read_bytes, files)))


def find(parts: Parts, config: Config) -> Path | None:
    folder = cache_folder(KIND, _ingredients(parts, config))
    return folder if folder.is_dir() else None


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


def _tell_all(nodes: list[Node], command: str) -> None:
    for node in nodes:
        ask(node, command)


def write(folder: Path, nodes: list[Node]) -> None:
    """Write the nodes' state into the folder, and let them run on."""
    # No packet is on its way once both ends have stopped.
    _tell_all(nodes, "stop")
    try:
        _migrate("migrate", nodes, folder)
    finally:
        _tell_all(nodes, "migrate_cancel")
        _tell_all(nodes, "cont")


def move_out(folder: Path, node: Node) -> None:
    """Write a node's state while it runs; it is left stopped."""
    _migrate("migrate", [node], folder)


def save(parts: Parts, config: Config, nodes: list[Node]) -> None:
    # A resumed lab would hide what this boot has logged.
    if any(os.path.getsize(node.path(QEMU_LOG)) for node in nodes):
        return
    try:
        folder = cached(KIND, _ingredients(parts, config),
                        lambda draft: write(draft, nodes))
    except (LabError, OSError) as error:
        say(f"no snapshot was saved: {error}")
    else:
        by_age = sorted(folder.parent.glob(f"{KIND}-*"), key=os.path.getmtime)
        for old in by_age[:-KEPT]:
            shutil.rmtree(old, ignore_errors=True)


def resume(folder: Path, nodes: list[Node]) -> None:
    """Load nodes that were started with -incoming defer, and run them."""
    folder.touch()
    _migrate("migrate-incoming", nodes, folder)
    _tell_all(nodes, "cont")
