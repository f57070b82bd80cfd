# n1's subnet attributes are set from its peer, and have their effect.
#
# SPDX-License-Identifier: GPL-2.0-or-later

import time

import pytest
from counters import chip_counter
from driver import wait_for_active
from harness import wait_until
from infiniband import (ON_THE_QLE7140, PEER, SYSFS, mad_tool, port_info,
                        smpquery)
from traffic import assert_data_flows, run_verifier

pytestmark = ON_THE_QLE7140

GUID_INFO, PORT_INFO, PKEY_TABLE = "0x14", "0x15", "0x16"
# Bytes of PortInfo
STATE, PHYSICAL, THRESHOLDS = 32, 33, 53
SLEEP, DISABLED = 1, 3


@pytest.fixture
def unmanaged(hurt_lab):
    """With no manager to undo what a test sets; it mends all afterwards."""
    hurt_lab.exec("n0", "hfi-node", "stop-sm")
    yield hurt_lab
    hurt_lab.exec("n0", "hfi-node", "start-sm")
    wait_until(lambda: "SMINFO_MASTER" in hurt_lab.run(
        "exec", "n1", "--", "sminfo").stdout, "the manager is back")
    wait_for_active(hurt_lab)
    assert_data_flows(hurt_lab)


def set_port(lab, *words, where=PEER):
    lab.exec("n0", "ibportstate", *where, "1", *words)


def link(lab, node="n1"):
    state = lab.card_property(node, "inspect")["link"]
    return state["physical"], state["logical"]


def port_file(lab, name):
    return lab.exec("n1", "cat", f"{SYSFS}/ports/1/{name}").strip()


def set_physical(lab, value):
    """The answer is lost if the link goes."""
    mad_tool(lab, "set", "0,1", PORT_INFO, f"{STATE}=0", f"{PHYSICAL}=0")
    lab.run("exec", "n0", "--", "timeout", "0.5", "mad-tool", "set", "0,1",
            PORT_INFO, f"{STATE}=0", f"{PHYSICAL}={value}")


def test_guid_info(hurt_lab):
    mad_tool(hurt_lab, "set", "0,1", GUID_INFO, "8=2", "15=0x42")
    assert "0x0200000000000042" in smpquery(hurt_lab, "gi")


def test_lid_lmc_mtu_and_thresholds(unmanaged):
    lab = unmanaged
    set_port(lab, "lid", "8", "lmc", "2", "mtu", "3")
    assert port_file(lab, "lid") == "0x8"
    assert "Lid 11 " in lab.exec("n0", "perfquery", "11", "1")
    assert lab.run("exec", "n0", "--", "perfquery", "-t50", "12",
                   "1").returncode
    assert "active_mtu:\t\t1024" in lab.exec("n1", "ibv_devinfo")

    mad_tool(lab, "set", "0,1", PORT_INFO, f"{STATE}=0", f"{PHYSICAL}=0",
             f"{THRESHOLDS}=0x53")
    info = port_info(lab)
    assert (info["LocalPhysErr"], info["OverrunErr"]) == ("5", "3")
    set_port(lab, "lid", "2", "lmc", "0", "mtu", "5")


def test_down_arm_and_active(unmanaged):
    lab = unmanaged
    set_port(lab, "down", where=("-D", "0"))
    wait_until(lambda: lab.states() == ["Init", "Init"], "it has retrained")
    for command, state in (("arm", "Armed"), ("active", "Active")):
        set_port(lab, command)
        set_port(lab, command, where=("-D", "0"))
        assert link(lab) == link(lab, "n0") == ("up", state)
    assert_data_flows(lab)


def test_a_disabled_port_stays_down(unmanaged):
    lab = unmanaged
    set_physical(lab, DISABLED << 4)
    wait_until(lambda: link(lab, "n0") == ("polling", "Down"), "n0 polls")
    assert link(lab) == ("disabled", "Down")
    assert port_file(lab, "phys_state") == "3: Disabled"
    lab.exec("n1", "ibportstate", "-Cqib0", "-P1", "-D", "0", "1", "enable")
    lab.exec("n1", "hfi-node", "wait-init")


def test_sleeping_ports_wake_only_when_polled(unmanaged):
    lab = unmanaged
    mad_tool(lab, "set", "0", PORT_INFO, f"{STATE}=0", f"{PHYSICAL}={SLEEP}")
    set_physical(lab, SLEEP << 4)
    wait_until(lambda: link(lab) == link(lab, "n0") == ("sleeping", "Down"),
               "both sleep")
    set_port(lab, "enable", where=("-D", "0"))
    wait_until(lambda: lab.states() == ["Init", "Init"], "n1 is woken")


def test_partitions_are_enforced(unmanaged):
    lab = unmanaged

    def join(path, key):
        mad_tool(lab, "set", path, PKEY_TABLE, "2=0x80", f"3={key}")

    def refused():
        return chip_counter(lab, "n1", "RX_PKEY_MISMATCH_CNT")

    def send():
        return [end.returncode for end in run_verifier(
            lab, ["n0"], ["n1"], "-k1", "-l10", "rc-write", "1", "64")]

    before = refused()
    join("0", 5)
    join("0,1", 6)
    assert port_file(lab, "pkeys/1") == "0x8006"
    assert all(send()) and refused() > before
    join("0,1", 5)
    assert send() == [0, 0]


def test_m_key_protects_until_its_lease_ends(unmanaged):
    lab = unmanaged

    def answers_a_stranger():
        return not lab.run("exec", "n0", "--", "smpquery", "-t50", "nodeinfo",
                           *PEER).returncode

    set_port(lab, "mkey", "0x1234", "mkeylease", "0", "mkeyprot", "2")
    assert not answers_a_stranger()
    assert int(port_info(lab, "-y0x1234")["MkeyViolations"]) >= 1
    set_port(lab, "-y0x1234", "mkeylease", "3")
    assert not answers_a_stranger()
    time.sleep(3)
    wait_until(answers_a_stranger, "the lease has ended")
    assert port_info(lab)["ProtectBits"] == "0"
    set_port(lab, "-y0x1234", "mkey", "0", "mkeylease", "0")


def test_loopback(unmanaged):
    lab = unmanaged

    def neighbor():
        return lab.run("exec", "n1", "--", "smpquery", "-t50", "nodeinfo",
                       *PEER).stdout

    for mode, guid in (("ibc", "ff0002"), ("off", "ff0001")):
        lab.sh("n1", f"echo {mode} >{SYSFS}/ports/1/linkcontrol/loopback")
        wait_until(lambda: guid in neighbor(), f"it reaches {guid}")
