# A guest's kernel, from the image or from the user's own tree.
#
# SPDX-License-Identifier: GPL-2.0-or-later

import lzma
import shutil
import struct
import tempfile
from pathlib import Path

from .cache import cached
from .image import ROOT_IMAGE, SQUASHFS_OPTIONS
from .report import LabError, say
from .tools import run_tool

DEBIAN_SERIES = ("6.12", "6.1")

# What a prepared kernel's folder holds. Only a tree's has MODULE_IMAGE.
KERNEL_IMAGE = "kernel"
BOOT_MODULES = "boot-modules"
RELEASE = "release"
MODULE_IMAGE = "modules.squashfs"

BOOT_DRIVERS = ("virtio_pci", "virtio_blk", "virtio_console", "squashfs",
                "overlay")
TREE_IMAGE = "arch/x86/boot/bzImage"

# setup_sects, payload_offset and payload_length of the x86 boot protocol
BOOT_HEADER = struct.Struct("<B86xII")


def check_kernel(choice: str) -> str:
    """Return a Debian series as it is, and a tree as an absolute path."""
    if choice in DEBIAN_SERIES:
        return choice
    if not Path(choice, TREE_IMAGE).is_file():
        raise LabError(f"--kernel {choice}: neither "
                       f"{' nor '.join(DEBIAN_SERIES)} nor a built kernel "
                       f"tree (it has no {TREE_IMAGE})")
    return str(Path(choice).resolve())


def prepare_kernel(choice: str, image: Path) -> Path:
    """Return the folder of a kernel that is ready to boot."""
    if choice in DEBIAN_SERIES:
        return cached("kernel",
                      ((image / ROOT_IMAGE).stat().st_mtime_ns, choice,
                       BOOT_DRIVERS),
                      lambda folder: _from_image(folder, image, choice))
    tree = Path(choice)
    built = [(path, path.stat().st_mtime_ns)
             for path in (tree / TREE_IMAGE, *sorted(tree.rglob("*.ko")))]
    return cached("kernel-tree", (built, BOOT_DRIVERS),
                  lambda folder: _from_tree(folder, tree))


def release(kernel: Path) -> str:
    return (kernel / RELEASE).read_text()


def _from_image(folder: Path, image: Path, series: str) -> None:
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        root = Path(scratch)
        run_tool("unsquashfs", "-force", "-dest", root, image / ROOT_IMAGE,
                 f"boot/vmlinuz-{series}.*", f"usr/lib/modules/{series}.*")
        (folder / KERNEL_IMAGE).write_bytes(
            _unpack(next(root.glob("boot/vmlinuz-*")).read_bytes()))
        _copy_boot_modules(folder, root / "usr")


def _unpack(bzimage: bytes) -> bytes:
    """Return the ELF kernel, which TCG would take seconds to decompress."""
    setup_sectors, offset, length = BOOT_HEADER.unpack_from(bzimage, 0x1f1)
    start = (setup_sectors + 1) * 512 + offset
    # zstd reads xz too. The payload's last word is its unpacked size.
    return run_tool("zstd", "--decompress",
                    stdin=bzimage[start:start + length - 4])


def _from_tree(folder: Path, tree: Path) -> None:
    say(f"packing the modules of {tree}")
    shutil.copyfile(tree / TREE_IMAGE, folder / KERNEL_IMAGE)
    # Kbuild cannot cope with a space in a path, which the cache's may have.
    with tempfile.TemporaryDirectory() as root:
        run_tool("make", "modules_install", f"INSTALL_MOD_PATH={root}",
                 "INSTALL_MOD_STRIP=1", cwd=tree)
        _copy_boot_modules(folder, Path(root))
        run_tool("mksquashfs", _module_folder(Path(root)),
                 folder / MODULE_IMAGE, "-all-root", *SQUASHFS_OPTIONS)


def _module_folder(root: Path) -> Path:
    return next(root.glob("lib/modules/*"))


def _copy_boot_modules(folder: Path, root: Path) -> None:
    """Copy what the initramfs loads, named so as to sort in load order."""
    plan = run_tool("modprobe", "--config=/dev/null", "--dirname=.",
                    f"--set-version={_module_folder(root).name}",
                    "--show-depends", "--all", *BOOT_DRIVERS, cwd=root)
    modules = dict.fromkeys(
        root / line.removeprefix("insmod ").strip()
        for line in plan.decode().splitlines() if line.startswith("insmod "))
    (folder / RELEASE).write_text(_module_folder(root).name)
    (folder / BOOT_MODULES).mkdir()
    for order, module in enumerate(modules):
        content = module.read_bytes()
        # BusyBox would first offer it packed, and the kernel would complain.
        if module.suffix == ".xz":
            content = lzma.decompress(content)
        name = f"{order:02}-{module.name.removesuffix('.xz')}"
        (folder / BOOT_MODULES / name).write_bytes(content)
