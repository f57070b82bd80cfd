# The link comes back, and carries data, after whatever took it down.
#
# SPDX-License-Identifier: GPL-2.0-or-later

import os
import signal

import pytest
from counters import sysfs_counters
from driver import load, unload, wait_for_active, wait_for_ipoib
from harness import NODES, wait_until
from logs import expect_complaint
from traffic import assert_data_flows


@pytest.fixture(autouse=True)
def excuse_a_late_packet(lab):
    # A packet may be on its way out just as the link goes down.
    lab.excuses.add("Egress Error: TxLinkdownErr$")


def link_downs(lab):
    return [sysfs_counters(lab, node)["link_downed"] for node in NODES]


def bounce(lab, node):
    expected = [count + 1 for count in link_downs(lab)]
    lab.exec(node, "opaportconfig", "bounce")
    wait_until(lambda: link_downs(lab) == expected, "both ends went down")


def reload_driver(lab, node):
    unload(lab, node)
    wait_until(lambda: sorted(lab.states()) == ["Down", "NoDriver"],
               "the peer's link is down")
    load(lab, node)


@pytest.mark.parametrize("disturb", [reload_driver, bounce])
@pytest.mark.parametrize("cycles",
                         [2, pytest.param(10, marks=pytest.mark.slow)])
@pytest.mark.lengthy
def test_time_after_time(lab, disturb, cycles):
    for cycle in range(cycles):
        disturb(lab, NODES[cycle % 2])
        wait_for_active(lab)
        assert_data_flows(lab)
    wait_for_ipoib(lab)


def kill_and_restart(lab, victim):
    os.kill(lab.ports()[victim]["pid"], signal.SIGKILL)
    expected = ["Down", "Down"]
    expected[victim] = "Stopped"
    wait_until(lambda: lab.states() == expected, "the survivor is down")
    expect_complaint(lab, NODES[1 - victim], "Unexpected link down")
    lab.check("restart", NODES[victim])
    assert lab.states() == ["Active", "Active"]
    assert_data_flows(lab)


@pytest.mark.lengthy
def test_the_cables_client_is_killed_and_returns(lab):
    kill_and_restart(lab, 1)


@pytest.mark.lengthy
def test_the_cables_server_is_killed_and_returns(lab):
    kill_and_restart(lab, 0)
