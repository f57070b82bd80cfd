# ib_qib's other modes and interfaces, and the lab's features on a QLE7140.
#
# SPDX-License-Identifier: GPL-2.0-or-later

import json
import zlib
from pathlib import Path

import pytest
from counters import statistics, sysfs_counters
from harness import wait_until
from infiniband import ON_THE_QLE7140, peer_lid
from logs import assert_quiet, await_message
from traffic import assert_data_flows, await_verifier, start_verifier
from wireshark import count_fields

ERF_HEADER, CRCS = 16, 6


def diag(lab, *arguments):
    lab.install("n1", Path(__file__).with_name("qib_diag.py"))
    return lab.exec("n1", "python3", "/usr/local/bin/qib_diag.py", *arguments)


def frames(path):
    data = memoryview(path.read_bytes())[24:]
    while data:
        length = int.from_bytes(data[8:12], "little")
        yield bytes(data[16 + ERF_HEADER:16 + length])
        data = data[16 + length:]


def icrc_is_right(frame):
    """For a packet with no GRH: its VL and congestion bits count as ones."""
    masked = bytearray(frame[:-CRCS])
    masked[0] |= 0xf0
    masked[12] = 0xff
    return zlib.crc32(masked).to_bytes(4, "little") == frame[-CRCS:-2]


def test_two_queues_a_small_mtu_and_a_capture(new_lab, tmp_path):
    capture = tmp_path / "infiniband.pcap"
    with new_lab.up("--card", "qle7140", "--capture", str(capture),
                    "--qemu-arg=-smp", "--qemu-arg=2", "--modparam",
                    "krcvqs=2 ibmtu=4 cc_table_size=1024") as lab:
        assert_data_flows(lab)
        assert "active_mtu:\t\t2048" in lab.exec("n1", "ibv_devinfo")
        for query in ("CP", "CI", "CS", "CT"):
            lab.exec("n0", "ibccquery", query, peer_lid(lab))
        assert_quiet(lab)
        lab.qmp("n0", "stop")
        card = json.loads(lab.check("inspect", "n0", "--json"))
    assert all(context["tail"] for context in card["receive-contexts"])
    assert len(card["receive-contexts"]) == 2

    directions, opcodes, classes = count_fields(
        capture, "erf.flags.cap", "infiniband.bth.opcode",
        "infiniband.mad.mgmtclass")
    assert directions == {"0": card["counters"]["TX_DATA_PKT_CNT"],
                          "1": card["counters"]["RX_DATA_PKT_CNT"]}
    assert {"4", "12", "17", "100"} <= set(opcodes) and classes["0x81"] > 10
    local = [frame for frame in frames(capture) if frame[1] & 3 == 2]
    assert len(local) > 500 and all(map(icrc_is_right, local))


@ON_THE_QLE7140
def test_migration_during_an_rc_transfer(any_lab):
    def sent():
        return any_lab.card_property("n1", "statistics")["pio-packets"]

    before = sent()
    start_verifier(any_lab, "-l20 rc-write 6000 1048576")
    wait_until(lambda: sent() > before + 500, "traffic flows")
    with statistics(any_lab, "n0") as peer:
        any_lab.check("migrate", "n1")
        await_verifier(any_lab)
    assert sent() > 100 and peer["link-ups"] == 0


@ON_THE_QLE7140
def test_a_diagnostic_packet_on_a_missing_vl_is_discarded(hurt_lab):
    lab = hurt_lab
    lab.excuses.add("is on a VL that the chip lacks|REVISION.*read-only")
    before = sysfs_counters(lab, "n1")["port_xmit_discards"]
    assert diag(lab, "send", "1") == "revision 0x202020402\n"
    await_message(lab, "sunsupVL")
    assert sysfs_counters(lab, "n1")["port_xmit_discards"] == before + 1
    assert_data_flows(lab)


@pytest.mark.slow
def test_reset_and_unload(new_lab):
    """Both leave the driver unusable, so that they come last."""
    with new_lab.up("--card", "qle7140") as lab:
        diag(lab, "reset")
        await_message(lab, "Reinitialized unit 0 after resetting")
        lab.sh("n0", "ip link set ib0 down; hfi-node stop-sm")
        lab.exec("n0", "rmmod", "ib_qib")
        assert lab.card_property("n0", "inspect")["link"][
            "physical"] == "disabled"
        assert lab.log("n0", "qemu.log") == ""


@ON_THE_QLE7140
def test_debugfs_counts_what_arrived(any_lab):
    any_lab.exec("n0", "ping", "-c1", "n1")
    ud_send, heading, gsi = any_lab.sh("n1", """
        cd /sys/kernel/debug/ib_qib/qib0
        grep ^64 opcode_stats; cat ctx_stats; grep 'QP1 ' qp_stats
        """).splitlines()
    assert int(ud_send.split()[1].split("/")[0]) > 0
    assert heading == "Ctx:npkts" and " QP1 GSI " in gsi
