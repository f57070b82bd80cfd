# ib_qib's interfaces for diagnosis: its devices, its reset and debugfs.
#
# SPDX-License-Identifier: GPL-2.0-or-later

from pathlib import Path

import pytest
from counters import sysfs_counters
from driver import unload
from infiniband import ON_THE_QLE7140
from logs import await_message
from traffic import assert_data_flows


def diag(lab, *arguments):
    lab.install("n1", Path(__file__).with_name("qib_diag.py"))
    return lab.exec("n1", "python3", "/usr/local/bin/qib_diag.py", *arguments)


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
        unload(lab, "n0", "ib_qib")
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
