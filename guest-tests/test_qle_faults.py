# ib_qib notices each fault of a QLE7140, and then carries data again.
#
# SPDX-License-Identifier: GPL-2.0-or-later

import pytest
from counters import chip_counter
from driver import wait_for_active
from harness import wait_until
from infiniband import ON_THE_QLE7140
from logs import await_message
from traffic import assert_data_flows, verify

pytestmark = ON_THE_QLE7140


@pytest.mark.parametrize("faults, message", [
    (["freeze"], "Recovering from TXE PIO parity error"),
    (["error-mask", "freeze"], "errormask fixed"),
    (["error-bit register=ERR_STATUS bit=INVALID_ADDR"], "invalidaddr +error"),
    (["error-bit register=HW_ERR_STATUS bit=62"], "Parity.* hardware error"),
    (["aer error=bad-tlp"], "PCIe Bus Error: severity=Correct")])
def test_logged_and_survived(hurt_lab, faults, message):
    hurt_lab.inject("n1", *faults)
    await_message(hurt_lab, message)
    assert_data_flows(hurt_lab)


@pytest.mark.parametrize("faults", [
    ["freeze on=send match=0x07 nth=50"], ["rx-overflow count=3"],
    ["rhf-error flag=tid count=3"], ["spurious-interrupt on=receive nth=9"],
    ["egress-hold on=send nth=9", "egress-release on=send nth=9 after=100000"],
    ["rx-stall", "rx-resume on=receive after=100000"],
    ["lost-interrupt source=12", "spurious-interrupt on=receive after=100000"],
    ["delay count=5 on=send"]], ids=lambda faults: faults[0].split()[0])
def test_a_transfer_rides_it_out(hurt_lab, faults):
    hurt_lab.inject("n1", *faults)
    for ends in (("n1", "n0"), ("n0", "n1")):
        verify(hurt_lab, "rc-write", 100, 65536, *ends, "-l16")
    assert hurt_lab.card_property("n1", "inspect")["faults"]["armed"] == []


def test_one_percent_dropped_and_one_corrupted(hurt_lab):
    def counts():
        faults = hurt_lab.card_property("n1", "inspect")["faults"]
        return (faults["dropped"], faults["corrupted"],
                chip_counter(hurt_lab, "n1", "TX_DROPPED_PKT_CNT"),
                chip_counter(hurt_lab, "n0", "RX_ICRC_ERR_CNT"))

    before = counts()
    hurt_lab.inject("n1", "drop rate=0.01 seed=1", "corrupt rate=0.01 seed=2")
    verify(hurt_lab, "rc-write", 500, 65536, options="-l15")
    verify(hurt_lab, "rc-read", 200, 65536, options="-l15")
    hurt_lab.inject("n1", "clear")
    dropped, corrupted, lost, bad = (
        now - then for now, then in zip(counts(), before))
    assert dropped == lost > 10 and corrupted == bad > 10


def test_the_cable_is_pulled(hurt_lab):
    hurt_lab.inject("n1", "cable-pull")
    wait_until(lambda: hurt_lab.states() == ["Down", "Down"], "both are down")
    hurt_lab.inject("n1", "cable-plug")
    wait_for_active(hurt_lab)
    assert_data_flows(hurt_lab)


def test_a_parity_error_on_receive_is_fatal(hurt_lab):
    hurt_lab.inject("n1",
                    "error-bit register=HW_ERR_STATUS bit=RXE_MEM_PARITY")
    await_message(hurt_lab, "Fatal Hardware Error, no longer usable")
    wait_until(lambda: hurt_lab.states()[0] == "Down", "the peer is down")
    hurt_lab.check("restart", "n1")
    assert_data_flows(hurt_lab)
