# A lab is saved, restored and migrated with its link up and traffic moving.
#
# SPDX-License-Identifier: GPL-2.0-or-later

import os

import pytest
from counters import statistics, wait_for_packets
from harness import NODES, output_of, wait_until
from hfi_lab.image import guest_image
from logs import assert_quiet
from mpi import netpipe_command
from traffic import (assert_data_flows, await_detached, await_verifier,
                     start_detached, start_verifier)

PATHS = ("pio-packets", "sdma-packets", "expected-packets")


def start_traffic(lab):
    """Keep PIO, SDMA and expected receive busy for some seconds."""
    start_detached(lab, "n0", "mpi",
                   netpipe_command("-n 800 -l 262144 -u 262144"))
    wait_for_packets(lab, "n1", *PATHS)
    start_verifier(lab, "rc-send 4000 65536")


def finish_traffic(lab):
    """Check that the traffic had some way to go, and that it arrives."""
    with statistics(lab, "n1") as rest:
        await_verifier(lab)
        assert "Integrity check passed" in await_detached(lab, "n0", "mpi")
    assert all(rest[path] > 100 for path in PATHS), rest


def test_saved_in_mid_traffic_and_restored(any_lab, new_lab, tmp_path):
    saved = str(tmp_path / "saved, with traffic")
    start_traffic(any_lab)
    any_lab.check("save", saved)
    finish_traffic(any_lab)

    new_lab.check("restore", saved)
    finish_traffic(new_lab)
    new_lab.excuses |= any_lab.excuses
    assert_quiet(new_lab)
    new_lab.check("down")

    os.truncate(f"{saved}/n1", os.path.getsize(f"{saved}/n1") // 2)
    result = new_lab.run("restore", saved)
    assert result.returncode == 1 and "n1" in result.stderr
    assert new_lab.processes() == []


def monitor(lab, node, line):
    return lab.qmp(node, "human-monitor-command", **{"command-line": line})


def add_disk_for_snapshots(lab, node):
    def create(**options):
        lab.qmp(node, "blockdev-create", **{"job-id": "new"}, options=options)
        wait_until(lambda: lab.qmp(node, "query-jobs")[0]["status"]
                   == "concluded", "the image is made")
        lab.qmp(node, "job-dismiss", id="new")

    file = {"driver": "file", "filename": "snapshots.qcow2"}
    create(**file, size=0)
    create(driver="qcow2", file=file, size=0)
    assert "OK" in monitor(lab, node, "drive_add 0 if=none,id=snapshots,"
                           "format=qcow2,file=snapshots.qcow2")


def on_both_stopped(lab, command):
    for line in ("stop", command, "cont"):
        for node in NODES:
            assert monitor(lab, node, line) == ""


@pytest.mark.slow
def test_savevm_and_loadvm_in_mid_traffic(any_lab):
    for node in NODES:
        add_disk_for_snapshots(any_lab, node)
    start_traffic(any_lab)
    on_both_stopped(any_lab, "savevm busy")
    finish_traffic(any_lab)
    on_both_stopped(any_lab, "loadvm busy")
    finish_traffic(any_lab)
    for node in NODES:
        assert monitor(any_lab, node, "drive_del snapshots") == ""
        (any_lab.folder / node / "snapshots.qcow2").unlink()


@pytest.mark.parametrize("card, path, messages", [
    ("hfi1", "sdma-packets", 12000), ("qle7140", "pio-packets", 6000)])
def test_migration_during_an_rc_transfer(any_lab, path, messages):
    old_pid = any_lab.ports()[1]["pid"]
    with statistics(any_lab, "n0") as peer:
        start_verifier(any_lab, f"-l20 rc-write {messages} 1048576")
        wait_for_packets(any_lab, "n1", path)
        any_lab.check("migrate", "n1")
        with statistics(any_lab, "n1") as rest:
            await_verifier(any_lab)
    assert any_lab.ports()[1]["pid"] != old_pid
    assert rest[path] > 100
    assert peer["link-ups"] == 0


@pytest.mark.slow
def test_up_resumes_only_a_sound_snapshot_of_the_same_lab(new_lab, tmp_path):
    # A cache of the test's own, which borrows the image and the kernels
    cache = tmp_path / "qemu-hfi"
    cache.mkdir()
    for pattern in ("guest-image-*", "kernel-*"):
        for folder in guest_image().parent.glob(pattern):
            (cache / folder.name).symlink_to(folder)
    new_lab.environment["XDG_CACHE_HOME"] = str(tmp_path)

    def up(*options):
        new_lab.check("down")
        result = new_lab.run("up", *options)
        output_of(result)
        return result.stderr

    assert "saving a snapshot" in up()
    assert "booting" not in up()
    assert_data_flows(new_lab)
    assert_quiet(new_lab)

    [state] = cache.glob("snapshot-*/n1")
    os.truncate(state, state.stat().st_size // 2)
    assert "discarding the snapshot" in up()
    assert new_lab.states() == ["Active", "Active"]

    assert "resuming" not in up("--no-sm")
