# Stock RDMA and IP tools between two guests.
#
# SPDX-License-Identifier: GPL-2.0-or-later

import json

import pytest
from counters import counting
from harness import CARDS, DATA_UNIT, MIB
from hfi_lab.workloads import IPERF_PORT, RPING_PORT
from traffic import PINGPONG_PORT, perftest, serve

pytestmark = pytest.mark.parametrize("card", CARDS)

ALL_SIZES = [2 ** power for power in range(1, 24)]
ITERATIONS = 5


@pytest.mark.parametrize("transport, size", [
    ("rc", 16384), ("uc", 16384), ("ud", 2048), ("srq", 16384)])
def test_pingpong(lab, card, transport, size):
    command = [f"ibv_{transport}_pingpong", "--chk", "--events",
               f"--size={size}", "--iters=200"]
    with counting(lab, "n0") as counted:
        output = serve(lab, PINGPONG_PORT, command, [*command, "n0"])
    assert output.count("200 iters in") == 2
    assert "invalid data" not in output
    assert counted["port_rcv_data"] * DATA_UNIT[card] >= 200 * size
    assert counted["port_xmit_data"] * DATA_UNIT[card] >= 200 * size


@pytest.mark.lengthy
@pytest.mark.parametrize("command, directions", [
    ("ib_send_bw --bidirectional", "rcv xmit"),
    ("ib_send_lat", "rcv xmit"),
    ("ib_write_bw --bidirectional", "rcv xmit"),
    ("ib_write_lat", "rcv xmit"),
    ("ib_read_bw --bidirectional", "rcv xmit"),
    ("ib_read_lat", "xmit")])
def test_perftest_from_2_bytes_to_8_mib(lab, card, command, directions):
    with counting(lab, "n0") as counted:
        rows = perftest(lab, *command.split(), "--all",
                        f"--iters={ITERATIONS}")
    assert list(rows) == ALL_SIZES
    for direction in directions.split():
        assert (counted[f"port_{direction}_data"] * DATA_UNIT[card]
                >= ITERATIONS * sum(ALL_SIZES))


@pytest.mark.parametrize("command", [
    "ib_atomic_bw --atomic_type=FETCH_AND_ADD",
    "ib_atomic_bw --atomic_type=CMP_AND_SWAP --bidirectional",
    "ib_atomic_lat --atomic_type=CMP_AND_SWAP"])
def test_perftest_atomics(lab, command):
    with counting(lab, "n0") as counted:
        rows = perftest(lab, *command.split(), "--iters=200")
    assert list(rows) == [8]
    assert counted["port_rcv_packets"] >= 200
    assert counted["port_xmit_packets"] >= 200


def test_rping(lab, card):
    command = ["rping", "-V", "-a", "n0", "-C50", "-S60000"]
    with counting(lab, "n0") as counted:
        serve(lab, RPING_PORT, [*command, "-s"], [*command, "-c"])
    assert counted["port_rcv_data"] * DATA_UNIT[card] >= 50 * 60000
    assert counted["port_xmit_data"] * DATA_UNIT[card] >= 50 * 60000


@pytest.mark.parametrize("size", [56, 2016, 30000])
def test_ping(lab, size):
    # With a deadline, ping waits for every reply however slow the host is.
    output = lab.exec("n1", "ping", "-A", "-c20", "-w60", f"-s{size}", "-pa5",
                      "n0")
    assert " 20 received" in output
    assert "wrong data" not in output and "DUP" not in output


@pytest.mark.parametrize("options, counter", [
    ([], "port_rcv_data"), (["--reverse"], "port_xmit_data")],
    ids=["forward", "reverse"])
def test_iperf3(lab, card, options, counter):
    with counting(lab, "n0") as counted:
        output = serve(lab, IPERF_PORT,
                       ["iperf3", "--server", "--one-off"],
                       ["iperf3", "--client=n0", "--bytes=16M", "--json",
                        *options])
    report, _ = json.JSONDecoder().raw_decode(output)
    # The test ends when the sender does, with data still in its socket.
    received = report["end"]["sum_received"]["bytes"]
    assert received >= 8 * MIB
    assert counted[counter] * DATA_UNIT[card] >= received
