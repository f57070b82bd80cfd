# Folders that are shared with other runs, and disks that fill.
#
# SPDX-License-Identifier: GPL-2.0-or-later

import errno
import fcntl
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .report import LabError, say

MIB = 1024 * 1024


def lock(descriptor: int, doing: str) -> None:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        say(f"waiting for another hfi-lab to {doing}")
        fcntl.flock(descriptor, fcntl.LOCK_EX)


def _free_mib(folder: Path) -> int:
    existing = next(filter(Path.exists, (folder, *folder.parents)))
    return shutil.disk_usage(existing).free // MIB


@contextmanager
def explaining_full_disk(folder: str | Path) -> Iterator[None]:
    """A tool whose log is on a full disk fails without saying why."""
    try:
        yield
    except (LabError, OSError) as error:
        free = {place: _free_mib(Path(place))
                for place in (folder, tempfile.gettempdir())}
        if all(free.values()) and os.strerror(errno.ENOSPC) not in str(error):
            raise
        raise LabError("a disk is full: " + " and ".join(
            f"{place} has {mib} MiB free" for place, mib in free.items())
        ) from None
