# A failure gives one clear message, and leaves nothing running.
#
# SPDX-License-Identifier: GPL-2.0-or-later

import re
import signal
import subprocess

import pytest
from harness import BUILD, finish, wait_until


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


def test_mismatched_qemu(new_lab, tmp_path):
    other = tmp_path / "qemu"
    other.write_text("#!/bin/sh\necho QEMU emulator version 7.2.0\n")
    other.chmod(0o755)
    new_lab.environment["QEMU_HFI_BINARY"] = str(other)
    assert_up_fails(new_lab, "is QEMU 7.2.0; run make to rebuild")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL],
                         ids=["ctrl-c", "killed"])
def test_interrupted_up(new_lab, number):
    # A shell has its background jobs ignore SIGINT, and we may be one.
    with new_lab.start("up", "--qemu-arg=-S", preexec_fn=lambda: signal.signal(
            signal.SIGINT, signal.SIG_DFL)) as process:
        wait_until(lambda: len(new_lab.processes()) >= 4, "both nodes run")
        process.send_signal(number)
        result = finish(process)
    if number == signal.SIGINT:
        assert result.returncode == 130
        assert result.stderr.endswith("hfi-lab: interrupted\n")
        assert new_lab.processes() == []
    wait_until(lambda: not new_lab.processes(), "nothing runs")


def test_a_folder_that_others_can_write_is_refused(new_lab):
    new_lab.folder.mkdir()
    new_lab.folder.chmod(0o777)
    result = new_lab.run("up")
    new_lab.folder.chmod(0o700)
    assert result.returncode == 1
    assert "is not yours alone" in result.stderr
