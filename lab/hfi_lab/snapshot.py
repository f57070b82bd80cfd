# Save a lab that has just come up, and start the next one like it from there.
#
# SPDX-License-Identifier: GPL-2.0-or-later

import hashlib
import os
import shutil
from dataclasses import replace
from pathlib import Path

from .cache import cache_folder, cached
from .config import Config
from .machine import Parts
from .report import LabError, say
from .state import QEMU_LOG, Node
from .transfer import write

KIND = "snapshot"
# Each takes about 230 MB.
KEPT = 4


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
    files = [parts.build / "qemu-hfi", *parts.build.glob("libqemu-hfi.so"),
             parts.build / "lab/hfi-agent",
             *map(Path, config.modules),
             *sorted((parts.build / "firmware").iterdir()),
             *sorted(sources.glob("guest/*")), *sorted(sources.glob("*/*.py"))]
    # The folder is mounted, and the port listened on, only after resuming.
    return (replace(config, share=config.share and "", tcp_port=None),
            qemu and os.stat(qemu).st_mtime_ns,
            parts.image.stat().st_mtime_ns, parts.kernel.name,
            hashlib.sha256(b"".join(map(Path.read_bytes, files))).digest())


def find(parts: Parts, config: Config) -> Path | None:
    folder = cache_folder(KIND, _ingredients(parts, config))
    if not folder.is_dir():
        return None
    folder.touch()      # the least recently used are removed
    return folder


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
