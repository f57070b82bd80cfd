# A failure gives one clear message, and leaves nothing running.
#
# SPDX-License-Identifier: GPL-2.0-or-later

import os
import re
import signal
import subprocess
from pathlib import Path

import pytest
from harness import BUILD, finish, wait_until
from hfi_lab.image import guest_image


def assert_up_fails(lab, message, *options):
    result = lab.run("up", "--cold", *options)
    assert result.returncode == 1
    errors = re.sub(r"(?m)^hfi-lab: +[\d.]+ s .*\n", "", result.stderr)
    assert errors.startswith("hfi-lab: ") and errors.count("hfi-lab: ") == 1
    assert errors.count(message) == 1, errors
    assert lab.processes() == []
    assert "no lab is up" in lab.run("status").stderr
    return errors


@pytest.mark.parametrize("options, message", [
    ("--card mlx5", "choose from hfi1, qle7140, rxe"),
    ("--kernel 5.4", "nor a built kernel tree"),
    ("--share /no/such/folder", "no such folder"),
    ("--modparam krcvqs", "takes KEY=VALUE"),
    ("--card rxe --cable peer", "cannot have --cable peer"),
    ("--device-opt colour=red", "Property 'hfi1.colour' not found"),
    ("--device-opt guid=banana", "'guid'"),
    ("--device-opt shm=off,id=other", "'shm' expects 'on' or 'off'"),
    ("--device-opt chardev=absent", "can't find value 'absent'"),
    ("--device-opt peer=hfi0", "not both"),
    ("--modparam colour=red", "hfi1 has no parameter 'colour'")])
def test_bad_option(new_lab, options, message):
    assert_up_fails(new_lab, message, *options.split())


def test_failed_boot(new_lab):
    errors = assert_up_fails(new_lab, "Kernel panic", "--append",
                             "rdinit=/absent")
    assert re.search(r"while booting, n[01] stopped", errors)
    assert f"its logs are in {new_lab.folder}" in errors


@pytest.mark.skipif(not (BUILD / "libqemu-hfi.so").exists(),
                    reason="this QEMU has the cards built in")
def test_mismatched_qemu(new_lab, tmp_path):
    other = tmp_path / "qemu"
    other.write_text("#!/bin/sh\necho QEMU emulator version 7.2.0\n")
    other.chmod(0o755)
    new_lab.environment["QEMU_HFI_BINARY"] = str(other)
    assert_up_fails(new_lab, "is QEMU 7.2.0; run make to rebuild")


def heed_ctrl_c():
    """A shell has its background jobs ignore it, and we may be one."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


each_way_to_end = pytest.mark.parametrize(
    "number", [signal.SIGINT, signal.SIGKILL], ids=["ctrl-c", "killed"])


@each_way_to_end
def test_interrupted_up(new_lab, number):
    with new_lab.start("up", "--qemu-arg=-S",
                       preexec_fn=heed_ctrl_c) as process:
        wait_until(lambda: len(new_lab.processes()) >= 4, "both nodes run")
        process.send_signal(number)
        result = finish(process)
    if number == signal.SIGINT:
        assert result.returncode == 130
        assert result.stderr.endswith("hfi-lab: interrupted\n")
        assert new_lab.processes() == []
    wait_until(lambda: not new_lab.processes(), "nothing runs")


def builders(cache):
    return subprocess.run(["pgrep", "--full", "--list-full", str(cache)],
                          capture_output=True).stdout


@each_way_to_end
def test_interrupted_set_up(new_lab, tmp_path, number):
    new_lab.environment["XDG_CACHE_HOME"] = str(tmp_path)
    with new_lab.start("up", preexec_fn=heed_ctrl_c) as process:
        wait_until(lambda: any(log.stat().st_size for log in
                               tmp_path.glob("*/*.partial/build.log")),
                   "the image is being built")
        process.send_signal(number)
        finish(process)
    wait_until(lambda: not builders(tmp_path), "nothing builds", timeout=30)
    assert not list(tmp_path.glob("*/guest-image-*"))
    assert "no lab is up" in new_lab.run("status").stderr


@pytest.mark.parametrize("variable", ["HFI_LAB_DIR", "XDG_CACHE_HOME"])
def test_full_disk(new_lab, tmp_path, variable):
    # With the image linked in, it is the kernel that does not fit the cache.
    script = """mount -t tmpfs -o size=1m,mode=700 tmpfs "$1"
        mkdir "$1/qemu-hfi"
        ln -s "$2" "$1/qemu-hfi"
        env "$3=$1" "$0" up --cold; status=$?
        ls "$1/qemu-hfi"; exit $status"""
    result = subprocess.run(
        ["unshare", "--map-root-user", "--mount", "sh", "-c", script,
         BUILD / "hfi-lab", tmp_path, guest_image(), variable],
        env=new_lab.environment, capture_output=True, text=True, timeout=60)
    assert result.returncode == 1
    assert result.stderr.startswith(f"hfi-lab: a disk is full: {tmp_path}")
    assert not re.search(r"kernel[-.][^l]", result.stdout)
    assert not builders(tmp_path) and not new_lab.processes()


def test_a_failed_migration_keeps_the_guest(new_lab, tmp_path):
    with new_lab.up("--no-sm") as lab:
        lab.exec("n1", "touch", "/tmp/precious")
        lab.environment["PATH"] = f"{tmp_path}:{os.environ['PATH']}"
        Path(tmp_path, "taskset").symlink_to("/bin/false")
        result = lab.run("migrate", "n1")
        assert result.returncode == 1 and "state is kept" in result.stderr
        Path(tmp_path, "taskset").unlink()
        lab.check("migrate", "n1")
        lab.exec("n1", "test", "-e", "/tmp/precious")


def test_a_folder_that_others_can_write_is_refused(new_lab):
    new_lab.folder.mkdir()
    new_lab.folder.chmod(0o777)
    result = new_lab.run("up")
    new_lab.folder.chmod(0o700)
    assert result.returncode == 1
    assert "is not yours alone" in result.stderr
