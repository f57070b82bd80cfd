# Each kind of cable carries verified data.
#
# SPDX-License-Identifier: GPL-2.0-or-later

import pytest
from counters import counting
from harness import MIB
from logs import assert_quiet
from traffic import verify


def cable_address(lab):
    return {chardev["label"]: chardev["filename"]
            for chardev in lab.qmp("n0", "query-chardev")}.get("cable")


def test_the_default_cable_is_shared_memory(any_lab):
    assert any_lab.card_property("n1", "cable-mode") == "shared-memory"


@pytest.mark.parametrize("options, address", [
    ("--cable tcp", "tcp:127.0.0.1:"),
    pytest.param("--device-opt shm=off", "unix:", marks=pytest.mark.slow)],
    ids=["tcp", "unix"])
def test_stream(new_lab, options, address):
    with new_lab.up(*options.split()) as lab:
        assert cable_address(lab).startswith(address)
        assert lab.card_property("n1", "cable-mode") == "stream"
        for source, sink in (("n0", "n1"), ("n1", "n0")):
            with counting(lab, sink) as counted:
                traffic = verify(lab, "rc-write", 200, 8 * MIB, source, sink)
            assert counted["port_rcv_packets"] >= traffic.packets
        assert_quiet(lab)


def test_two_cards_in_one_guest(new_lab):
    with new_lab.up("--cable", "peer") as lab:
        assert cable_address(lab) is None
        assert [(port["node"], port["device"], port["state"])
                for port in lab.ports()] == [("n0", "hfi1_0", "Active"),
                                             ("n0", "hfi1_1", "Active")]
        for source, sink in (("hfi1_0", "hfi1_1"), ("hfi1_1", "hfi1_0")):
            with counting(lab, "n0", sink) as counted:
                traffic = verify(lab, "rc-write", 200, 8 * MIB,
                                 f"n0 -d{source}", f"n0 -d{sink}")
            assert counted["port_rcv_packets"] >= traffic.packets
        with counting(lab, "n0", "hfi1_1") as counted:
            lab.exec("n0", "ping", "-A", "-c20", "-w60", "n1")
        assert counted["port_rcv_packets"] >= 20
        assert_quiet(lab)
