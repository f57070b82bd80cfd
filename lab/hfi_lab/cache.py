# Folders under $XDG_CACHE_HOME/qemu-hfi that are complete or absent.
#
# SPDX-License-Identifier: GPL-2.0-or-later

import hashlib
import os
import shutil
from collections.abc import Callable
from pathlib import Path

from .disk import explaining_full_disk, lock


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

    with explaining_full_disk(folder.parent):
        folder.parent.mkdir(parents=True, exist_ok=True)
    with open(folder.with_name(f"{kind}.lock"), "w") as file:
        lock(file.fileno(), f"build its {kind}")
        if not folder.is_dir():
            draft = folder.with_name(f"{kind}.partial")
            shutil.rmtree(draft, ignore_errors=True)
            try:
                with explaining_full_disk(folder.parent):
                    draft.mkdir()
                    build(draft)
                draft.rename(folder)
            finally:
                shutil.rmtree(draft, ignore_errors=True)
    return folder
