# What ib_qib and the stock tools make of a QLE7140.
#
# SPDX-License-Identifier: GPL-2.0-or-later

import re

import pytest
from harness import wait_until
from infiniband import ON_THE_QLE7140, SYSFS, fields, peer_lid, smpquery
from mpi import netpipe
from traffic import assert_data_flows

pytestmark = ON_THE_QLE7140

GUID = "0011750000ff0002"


def test_the_eeprom_gives_the_guid_and_the_serial(lab):
    files = lab.sh("n1", f"cd {SYSFS}; cat node_guid serial boardversion "
                   "localbus_info").splitlines()
    assert files == [
        "0011:7500:00ff:0002", f".{0xff0002}",
        "ChipABI 2.0, InfiniPath_QLE7140, InfiniPath2 4.2, SW Compat 2",
        "PCIe,2500MHz,x8"]
    assert "IBA6120 InfiniBand HCA" in lab.exec("n1", "lspci", "-d1fc1:0010")


def test_node_info_and_description(any_lab):
    info = fields(smpquery(any_lab, "nodeinfo"))
    assert (info["PortGuid"], info["DevId"]) == (f"0x{GUID}", "0x0010")
    any_lab.sh("n1", f"printf 'the peer' >{SYSFS}/node_desc")
    assert smpquery(any_lab, "nodedesc").endswith(".the peer\n")


@pytest.mark.parametrize("command, expected", [
    ("ibnetdiscover", rf'"H-{GUID}"\[1\].* 4xSDR'),
    ("iblinkinfo", r"4X +2.5 Gbps Active/ +LinkUp"),
    ("ibqueryerrors", "2 ports checked"), ("saquery", f"port_guid.*0x{GUID}"),
    ("sminfo", "sm guid 0x11750000ff0001.*SMINFO_MASTER"),
    ("smpquery sl2vl -D 0,1", r"\| 0\| 0\|")])
def test_diagnostics_from_the_unmanaging_node(any_lab, command, expected):
    assert re.search(expected, any_lab.run("exec", "n1", "--",
                                           *command.split()).stdout)


def test_ibping(any_lab):
    command = ["exec", "n0", "--", "ibping", "-c1", peer_lid(any_lab)]
    with any_lab.start("exec", "n1", "--", "ibping", "--Server"):
        wait_until(lambda: "Pong from n1" in any_lab.run(*command).stdout,
                   "it answers")


def test_every_file_can_be_read_and_the_eeprom_written(any_lab):
    output = any_lab.sh("n1", f"""
        mkdir -p /ipathfs; mount -t ipathfs none /ipathfs; cd /ipathfs
        cat *stats* 0/*count* >/dev/null
        find {SYSFS}/ -type f -perm -u=r -exec cat {{}} + >/dev/null 2>&1 || :
        cp 0/flash /tmp/old; sed s/Tested/Tasted/ /tmp/old >/tmp/new
        for image in new old; do
            dd if=/tmp/$image of=0/flash bs=128 status=none
            grep -ao 'T.sted successfully' 0/flash
        done
        cd /; umount /ipathfs""")
    assert output == "Tasted successfully\nTested successfully\n"


def test_the_leds_follow_the_override(any_lab):
    def show(value, leds):
        any_lab.sh("n1", f"echo {value} "
                   f">{SYSFS}/ports/1/linkcontrol/led_override")
        wait_until(lambda: any_lab.card_property("n1", "inspect")["link"][
            "led"] == leds, "they change")

    show(1, leds=0b0100)
    show(0, leds=0b1100)


def test_mpirun_does_without_debians_broken_psm(any_lab):
    assert netpipe(any_lab, 65536)[-1] >= 65536
    assert_data_flows(any_lab)
