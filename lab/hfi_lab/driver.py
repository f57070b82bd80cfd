# Build a card's driver for the lab's kernel.
#
# SPDX-License-Identifier: GPL-2.0-or-later

import os
import re
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from .archive import unpacker
from .cache import cache_folder, cached
from .cards import CARDS
from .config import Config
from .disk import explaining_full_disk
from .image import guest_image, package_version
from .kernel import DEBIAN_SERIES, prepare_kernel, release
from .report import LabError, say
from .tools import run_tool

DRIVERS = "drivers/infiniband"
BUILD_PRODUCTS = shutil.ignore_patterns(
    ".*", "*.o", "*.ko", "*.mod", "*.mod.c", "*.order", "*.a")


@dataclass(frozen=True)
class Edit:
    file: str
    sed_script: str
    origin: str     # for messages


def _fetch_kit(folder: Path, series: str, name: str, version: str) -> None:
    say(f"fetching Debian's headers and source of Linux {name} (once)")
    with unpacker(folder) as unpack:
        for package in re.findall(r"linux-(?:headers\S+common|kbuild[^\s,]+)",
                                  unpack(f"linux-headers-{name}", version)):
            unpack(package, version)
        unpack(f"linux-source-{series}", version)
    source = f"linux-source-{series}"
    run_tool("tar", "--extract", "--strip-components=1",
             f"--file=usr/src/{source}.tar.xz", f"{source}/{DRIVERS}",
             cwd=folder)
    (folder / f"usr/src/{source}.tar.xz").unlink()


class Builder:
    def __init__(self, config: Config) -> None:
        image = guest_image()
        self.kernel = prepare_kernel(config.kernel, image)
        self.card = CARDS[config.card]
        if config.kernel in DEBIAN_SERIES:
            name = release(self.kernel)
            version = package_version(image, f"linux-image-{name}")
            root = cached("kernel-kit", (name, version), lambda folder:
                          _fetch_kit(folder, config.kernel, name, version))
            self.make = ["-C", str(next(root.glob("usr/src/*-common"))),
                         f"O={root}/usr/src/linux-headers-{name}", "CC=gcc",
                         # The driver needs no BTF, and it is slow to make.
                         "CONFIG_DEBUG_INFO_BTF_MODULES="]
        else:
            root = Path(config.kernel)
            self.make = ["-C", config.kernel]
        self.source = root / DRIVERS / self.card.source

    def build(self, folder: Path) -> Path:
        """Build in the folder, which is first made if it does not exist."""
        if not folder.exists():
            say(f"copying the driver's source to {folder}")
            folder.parent.mkdir(parents=True, exist_ok=True)
            with (tempfile.TemporaryDirectory(dir=folder.parent) as scratch,
                  explaining_full_disk(folder)):
                os.rename(shutil.copytree(self.source, f"{scratch}/copy",
                                          ignore=BUILD_PRODUCTS), folder)
        elif not any((folder / name).is_file()
                     for name in ("Kbuild", "Makefile")):
            raise LabError(f"{folder} has no Makefile; name a new folder to "
                           "start from the kernel's own driver")
        # Kbuild would take spaces and the like in the path as syntax.
        link = cache_folder("driver-link", str(folder))
        if re.search(r"[\s,:]", str(link)):
            raise LabError(f"Linux cannot be built under {link.parent}; set "
                           "XDG_CACHE_HOME to a path with no space, comma or "
                           "colon")
        if not link.is_symlink():
            link.symlink_to(folder)
        say(f"building {self.card.module} for Linux {release(self.kernel)}")
        if subprocess.run(["make", "--no-print-directory", *self.make,
                           f"M={link}", f"-j{len(os.sched_getaffinity(0))}",
                           "modules"], stdin=subprocess.DEVNULL,
                          stdout=sys.stderr).returncode:
            raise LabError("the driver did not build")
        module = folder / f"{self.card.module}.ko"
        if not module.exists():
            raise LabError(f"{folder} does not make {module.name}")
        return module

    def build_edited(self, edits: list[Edit]) -> Path:
        """Return the kernel's own driver, built with these changes."""
        sources = {path.name: path.read_bytes()
                   for path in sorted(self.source.glob("*.[ch]"))}
        for edit in edits:
            sources[edit.file] = _apply(edit, sources)
        name = f"{self.card.module}.ko"

        def build_into(folder: Path) -> None:
            # One folder serves every edit, so that few files are compiled.
            work = cached("driver-work", (self.kernel.name, name), lambda new:
                          shutil.copytree(self.source, new, dirs_exist_ok=True,
                                          ignore=BUILD_PRODUCTS))
            for file, text in sources.items():
                if (work / file).read_bytes() != text:
                    (work / file).write_bytes(text)
            run_tool("strip", "--strip-debug", "-o", folder / name,
                     self.build(work))

        return cached("driver", (self.kernel.name, sources), build_into) / name


def _apply(edit: Edit, sources: dict[str, bytes]) -> bytes:
    if edit.file not in sources:
        raise LabError(f"{edit.origin}: the driver has no file {edit.file}")
    try:
        text = run_tool("sed", "--sandbox", "--regexp-extended",
                        f"--expression={edit.sed_script}",
                        stdin=sources[edit.file])
    except LabError as error:
        raise LabError(f"{edit.origin}: {error}") from None
    if text == sources[edit.file]:
        raise LabError(f"{edit.origin}: that changes nothing in {edit.file}")
    return text
