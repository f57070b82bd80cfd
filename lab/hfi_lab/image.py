# The guests' root file system, made from Debian's packages alone.
#
# SPDX-License-Identifier: GPL-2.0-or-later

import re
import signal
import subprocess
import time
from pathlib import Path

from .archive import SUITE, apt_sources, mmdebstrap_apt_options
from .cache import cached
from .report import LabError, log_end, quote, say
from .tools import run_tool

ROOT_IMAGE = "root.squashfs"
PACKAGE_LIST = Path(__file__).parents[1] / "guest-packages.txt"

# Drivers for hardware that no lab has are most of a kernel package.
UNUSED_MODULES = ("sound", "drivers/gpu", "drivers/media", "drivers/iio",
                  "drivers/staging", "drivers/net/wireless",
                  "drivers/net/ethernet")
UNUSED_PATHS = (
    "/usr/share/man/*", "/usr/share/locale/*", "/usr/share/info/*",
    # The lab brings its own initramfs.
    "/etc/kernel/postinst.d/initramfs-tools",
    *(f"/lib/modules/*/kernel/{folder}/*" for folder in UNUSED_MODULES))

# LZ4 is the quickest both to write and for an emulated CPU to read.
SQUASHFS_OPTIONS = ("-comp", "lz4", "-no-xattrs", "-quiet", "-no-progress")

PROGRESS_LINES = ("I: ", "Get:", "Unpacking ", "Setting up ")


def guest_image() -> Path:
    """Return the folder that holds the root image, built if need be."""
    options = [
        "--variant=apt", "--architectures=amd64",
        "--include=" + ",".join(PACKAGE_LIST.read_text().split()),
        *(f"--dpkgopt=path-exclude={path}" for path in UNUSED_PATHS)]
    return cached("guest-image", (SUITE, options, SQUASHFS_OPTIONS),
                  lambda folder: _build(folder, options))


def _build(folder: Path, options: list[str]) -> None:
    say(f"building the guest image from Debian {SUITE}'s packages "
        "(once, a minute or two)")
    bootstrap = [
        # Were we killed, it would otherwise carry on for minutes.
        "setpriv", "--pdeathsig=INT",
        "mmdebstrap", "--verbose", "--format=tar", *options,
        *mmdebstrap_apt_options(),
        # A proxy's address can hold a password; keep it out of the image.
        '--customize-hook=rm -f "$1/etc/apt/apt.conf.d/99mmdebstrap"',
        SUITE, "-", *apt_sources()]
    log_path = str(folder / "build.log")
    with (open(log_path, "ab") as log,
          subprocess.Popen(bootstrap, stdin=subprocess.DEVNULL, stderr=log,
                           stdout=subprocess.PIPE) as tar,
          subprocess.Popen(["mksquashfs", "-", folder / ROOT_IMAGE, "-tar",
                            *SQUASHFS_OPTIONS], stdin=tar.stdout, stdout=log,
                           stderr=log) as squash):
        assert tar.stdout
        tar.stdout.close()
        try:
            _show_progress(squash, log_path)
        except BaseException:
            # mmdebstrap unmounts and removes its chroot before it exits.
            tar.send_signal(signal.SIGINT)
            tar.wait()
            raise
    if tar.returncode or squash.returncode:
        raise LabError("could not build the guest image:"
                       + quote(log_end(log_path)[-12:]))


def _show_progress(process: "subprocess.Popen[bytes]", log_path: str) -> None:
    start = time.monotonic()
    while True:
        try:
            process.wait(10)
            return
        except subprocess.TimeoutExpired:
            steps = [line for line in log_end(log_path)
                     if line.startswith(PROGRESS_LINES)]
            for line in steps[-1:]:
                say(f"{time.monotonic() - start:4.0f} s  {line:.60}")


def read_file(image: Path, path: str) -> bytes:
    return run_tool("unsquashfs", "-cat", image / ROOT_IMAGE, path)


def package_version(image: Path, name: str) -> str:
    return str(re.findall(
        rf"^Package: {re.escape(name)}\n(?:.+\n)*?Version: (.+)",
        read_file(image, "var/lib/dpkg/status").decode(), re.MULTILINE)[0])
