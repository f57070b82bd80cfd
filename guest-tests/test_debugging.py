# What a driver's developer uses: a module, gdb, a capture and a crash report.
#
# SPDX-License-Identifier: GPL-2.0-or-later

import json
import lzma
import subprocess

import pytest
from harness import finish
from traffic import assert_data_flows
from wireshark import count_fields

SIGNATURE_MARK = b"~Module signature appended~\n"
SENT, RECEIVED = "0x00", "0x01"


@pytest.fixture
def own_module(any_lab, tmp_path):
    """The stock driver with one message changed, and so with no signature."""
    with any_lab.start("exec", "n0", "--", "sh", "-c",
                       "cat $(modinfo -n hfi1)") as process:
        stock = lzma.decompress(process.communicate(timeout=60)[0])
    path = tmp_path / "my driver, changed.ko"
    path.write_bytes(stock.replace(b"RTL silicon", b"RTL SILICON")
                     .removesuffix(SIGNATURE_MARK))
    return path


def test_own_module_under_gdb_and_a_crash(new_lab, own_module):
    with new_lab.up("--module", str(own_module), "--gdb") as lab:
        assert "RTL SILICON" in lab.exec("n1", "dmesg")
        assert_data_flows(lab)

        address = lab.sh("n1", r"grep -P ' hfi1_process_mad\t' /proc/kallsyms"
                         ).split()[0]
        with lab.start("exec", "n0", "--", "sh", "-c",
                       "while :; do opasmaquery -o desc 1; done >/dev/null"):
            output = subprocess.check_output(
                ["gdb", "-nx", "-batch", "-ex", "target remote gdb.sock",
                 "-ex", f"hbreak *0x{address}", "-ex", "continue"],
                cwd=lab.folder / "n1", text=True, timeout=60)
        assert f"Breakpoint 1, 0x{address}" in output

        with lab.start("exec", "n1", "--", "sleep", "1000") as bystander:
            lab.exec("n1", "sh", "-c", "until pgrep -x sleep; do :; done")
            crash = lab.run("exec", "n1", "--", "sh", "-c",
                            "echo c >/proc/sysrq-trigger")
            for result in (crash, finish(bystander)):
                assert result.returncode == 125
                assert "Kernel panic - not syncing: sysrq" in result.stderr


def test_a_module_for_another_kernel_is_refused(new_lab, own_module):
    result = new_lab.run("up", "--kernel", "6.1", "--module", str(own_module))
    assert result.returncode == 1
    assert "was built for Linux 6.12." in result.stderr
    assert new_lab.processes() == []


def test_a_capture_is_kept_and_tshark_decodes_every_packet(new_lab, tmp_path):
    capture = tmp_path / "link, sweep and verbs.pcap"
    with new_lab.up("--capture", str(capture)) as lab:
        assert_data_flows(lab)
        lab.qmp("n0", "stop")
        counters = json.loads(lab.check("inspect", "n0", "--json"))["counters"]
        # Only n0 writes it, and so only n0 begins a new one.
        for node in ("n0", "n1", "n0"):
            lab.check("migrate", node)
    files = sorted(tmp_path.iterdir())
    assert [file.name for file in files] == [
        capture.name + suffix for suffix in ("", ".~1~", ".~2~")]
    directions, protocols, opcodes = count_fields(
        files[1], "opa.snc.direction", "frame.protocols", "opa.bth.opcode")
    assert directions == {SENT: counters["DCC_PRF_PORT_XMIT_PKTS_CNT"],
                          RECEIVED: counters["DCC_PRF_PORT_RCV_PKTS_CNT"]}
    assert protocols["erf:opa.snc:opa:opa.mad"] > 20
    # RC send, read request, acknowledge, and UD send
    assert {"0x04", "0x0c", "0x11", "0x64"} <= set(opcodes)
