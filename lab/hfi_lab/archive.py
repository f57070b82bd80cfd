# Debian's archive for the guests' suite, reached as the host's apt does.
#
# SPDX-License-Identifier: GPL-2.0-or-later

import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

from .report import LabError
from .tools import run_tool

SUITE = "bookworm"
KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"

# What apt needs to reach and accept the mirror, as the host has it set.
HOST_APT_SETTINGS = ("Acquire::http", "Acquire::https", "Acquire::Check-Date",
                     "Acquire::Check-Valid-Until")


@contextmanager
def _private_lists() -> Iterator[list[str]]:
    """The host's own lists may be empty, and only root could fill them."""
    with tempfile.TemporaryDirectory() as lists:
        Path(lists, "partial").mkdir()
        yield ["apt-get", f"-oDir::State::lists={lists}",
               "-oDir::Cache::pkgcache=", "-oDir::Cache::srcpkgcache="]


def _find_sources(apt: list[str], kind: str) -> list[str]:
    # Only Debian's own entries matter, so others may fail.
    with suppress(LabError):
        run_tool(*apt, "update")
    targets = run_tool(*apt, "indextargets", "--format",
                       "$(REPO_URI) $(LABEL)", "Origin: Debian",
                       "Created-By: Packages").decode().splitlines()
    mirrors = {label: uri for uri, _, label in
               (target.partition(" ") for target in targets)}
    sources = []
    for label, suite in (("Debian", SUITE),
                         ("Debian-Security", f"{SUITE}-security")):
        if label not in mirrors:
            raise LabError(f"apt can reach no {label} mirror: check the "
                           "network, and that its sources have one")
        sources.append(f"{kind} [signed-by={KEYRING}] {mirrors[label]} "
                       f"{suite} main")
    return sources


@cache
def apt_sources() -> tuple[str, ...]:
    """Return sources for the guests' suite on the host's own mirrors."""
    with _private_lists() as apt:
        return tuple(_find_sources(apt, "deb"))


def mmdebstrap_apt_options() -> list[str]:
    settings = run_tool("apt-config", "dump", *HOST_APT_SETTINGS).decode()
    return [f"--aptopt={line}" for line in settings.splitlines()]


@contextmanager
def own_apt(kind: str = "deb") -> Iterator[list[str]]:
    """Yield an apt-get command that knows the guests' suite alone."""
    with (_private_lists() as apt,
          tempfile.NamedTemporaryFile(suffix=".list") as sources):
        Path(sources.name).write_text("\n".join(_find_sources(apt, kind)))
        apt += [f"-oDir::Etc::sourcelist={sources.name}",
                "-oDir::Etc::sourceparts=-"]
        # This fetches only the lists that finding the mirrors has not.
        run_tool(*apt, "update", "--error-on=any")
        yield apt


@contextmanager
def unpacker(root: Path) -> Iterator[Callable[[str, str], str]]:
    """Yield a function that unpacks a version of a package under root.

    It returns the package's dependencies, and installs nothing.
    """
    with own_apt() as apt, tempfile.TemporaryDirectory() as scratch:
        state = Path(scratch)

        def unpack(name: str, version: str) -> str:
            try:
                run_tool(*apt, "download", f"{name}={version}", cwd=state)
            except LabError as error:
                raise LabError(f"{error}\nIf Debian has replaced the guests' "
                               "kernel, delete guest-image-* from "
                               f"{root.parent}") from None
            [package] = state.glob(f"{name}_*.deb")
            run_tool("dpkg-deb", "--extract", package, root)
            return run_tool("dpkg-deb", "--field", package, "Depends").decode()

        yield unpack
