# A guest stands still, as it does under a debugger, and nothing is lost.
#
# SPDX-License-Identifier: GPL-2.0-or-later

import time

import pytest
from counters import statistics, wait_for_packets
from traffic import assert_data_flows, await_verifier, start_verifier


@pytest.mark.slow
def test_the_receiver_is_paused_for_a_minute(any_lab):
    # UC would not make up for a lost packet, and has no timer to run out.
    with statistics(any_lab, "n1") as sender:
        start_verifier(any_lab, "uc-send 12000 1048576")
        wait_for_packets(any_lab, "n0", "ib-packets")
        any_lab.qmp("n0", "stop")
        time.sleep(60)
        with statistics(any_lab, "n0") as rest:
            any_lab.qmp("n0", "cont")
            await_verifier(any_lab)
    assert rest["ib-packets"] > 500
    assert sender["link-ups"] == sender["freezes"] == 0
    assert_data_flows(any_lab)
