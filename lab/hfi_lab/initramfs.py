# A node's initramfs: all of the guest that is ours and not Debian's.
#
# SPDX-License-Identifier: GPL-2.0-or-later

import os
import shutil
from pathlib import Path

from .cards import CARDS
from .config import Config
from .image import read_file
from .kernel import BOOT_MODULES, release
from .machine import Parts
from .opafm import SM_CONFIG, sm_config
from .report import LabError
from .state import INITRAMFS, INITRAMFS_FILES, Node
from .tools import run_tool

GUEST_SOURCES = Path(__file__).parents[1] / "guest"


def _programs(parts: Parts) -> dict[str, bytes]:
    return {
        "init": (GUEST_SOURCES / "init").read_bytes(),
        "busybox": read_file(parts.image, "usr/bin/busybox"),
        "overlay/usr/local/sbin/hfi-agent":
            (parts.build / "lab/hfi-agent").read_bytes(),
        **{f"overlay/usr/local/sbin/{name}":
           (GUEST_SOURCES / name).read_bytes()
           for name in ("hfi-node", "hfi-rsh")},
    }


def _own_module(parts: Parts, path: str) -> tuple[str, bytes]:
    def ask(field: str) -> str:
        return run_tool("modinfo", f"--field={field}", path).decode().strip()

    built_for, running = ask("vermagic").split(" ")[0], release(parts.kernel)
    if built_for != running:
        raise LabError(f"{path} was built for Linux {built_for}, and the lab "
                       f"runs {running}; hfi-lab build-driver builds for that")
    return (f"overlay/usr/local/lib/modules/{os.path.basename(ask('name'))}",
            Path(path).read_bytes())


def _data_files(parts: Parts, config: Config, node: Node) -> dict[str, bytes]:
    hosts = "127.0.0.1 localhost\n" + "".join(
        f"192.0.2.{index + 1} n{index}\n"
        for index in range(config.port_count))
    files = {
        "overlay/etc/hostname": f"{node.name}\n".encode(),
        "overlay/etc/hosts": hosts.encode(),
        "overlay/etc/resolv.conf": b"",
        f"overlay{SM_CONFIG}": sm_config(parts.image, config.switch),
        "overlay/root/.openmpi/mca-params.conf":
            (GUEST_SOURCES / "mca-params.conf").read_bytes(),
    }
    files.update(_own_module(parts, path) for path in config.modules)
    if config.modparams:
        files["overlay/etc/modprobe.d/hfi-lab.conf"] = os.fsencode(" ".join(
            ["options", CARDS[config.card].module, *config.modparams, "\n"]))
    for source, target in (
            (parts.build / "firmware", "overlay/usr/lib/firmware"),
            (parts.kernel / BOOT_MODULES, "modules")):
        for path in source.iterdir():
            files[f"{target}/{path.name}"] = path.read_bytes()
    return files


def write_initramfs(parts: Parts, config: Config, node: Node) -> None:
    root = Path(node.path(INITRAMFS_FILES))
    shutil.rmtree(root, ignore_errors=True)
    for files, mode in ((_programs(parts), 0o755),
                        (_data_files(parts, config, node), 0o644)):
        for name, content in files.items():
            path = root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
            path.chmod(mode)
    names = b"\0".join(bytes(path.relative_to(root))
                       for path in sorted(root.rglob("*")))
    Path(node.path(INITRAMFS)).write_bytes(run_tool(
        "cpio", "--create", "--format=newc", "--null", "--owner=+0:+0",
        stdin=names, cwd=root))
    shutil.rmtree(root)
