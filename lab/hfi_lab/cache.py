# Folders under $XDG_CACHE_HOME/qemu-hfi that are complete or absent.
#
# SPDX-License-Identifier: GPL-2.0-or-later

import fcntl
import hashlib
import os
import shutil
from collections.abc import Callable
from pathlib import Path

from .report import say


def cache_folder(kind: str, ingredients: object) -> Path:
    home = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    key = hashlib.sha256(repr(ingredients).encode()).hexdigest()[:16]
    return Path(home, "qemu-hfi", f"{kind}-{key}").absolute()


def cached(kind: str, ingredients: object,
           build: Callable[[Path], object]) -> Path:
    """Return the folder that build() makes from these ingredients."""
    folder = cache_folder(kind, ingredients)
    if folder.is_dir():
        return folder

    folder.parent.mkdir(parents=True, exist_ok=True)
    with open(folder.with_name(f"{kind}.lock"), "w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            say(f"waiting for another hfi-lab to build its {kind}")
            fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.is_dir():
            draft = folder.with_name(f"{kind}.partial")
            shutil.rmtree(draft, ignore_errors=True)
            draft.mkdir()
            try:
                build(draft)
                draft.rename(folder)
            finally:
                shutil.rmtree(draft, ignore_errors=True)
    return folder
