# Every tool's view of the port counters agrees with the traffic.
#
# SPDX-License-Identifier: GPL-2.0-or-later

import pytest
from counters import named_numbers, sysfs_counters
from harness import DATA_UNIT, wait_until
from traffic import verify

MIN_OVERHEAD, MAX_OVERHEAD = 24, 64     # headers, padding and CRC, in bytes

# What the subnet manager and IPoIB may add while a test runs
BACKGROUND_PACKETS, BACKGROUND_SIZE = 100, 2300

PERFQUERY_ROW = r"^(\w+):\.+(\d+)$"
PERFQUERY_NAMES = {
    "port_xmit_packets": "PortXmitPkts", "port_rcv_packets": "PortRcvPkts",
    "port_xmit_data": "PortXmitData", "port_rcv_data": "PortRcvData"}
OPAPMAQUERY_NAMES = {
    "port_xmit_packets": "Xmit Pkts", "port_rcv_packets": "Rcv Pkts",
    "port_xmit_data": "Xmit Data", "port_rcv_data": "Rcv Data"}


def both_ends(lab):
    """Read n0 and n1 at a moment when nothing passes between them."""
    readings = []

    def at_rest():
        readings.append([sysfs_counters(lab, node) for node in ("n0", "n1")])
        return len(readings) > 1 and readings[-1] == readings[-2]

    wait_until(at_rest, "the link is idle")
    return readings[-1]


@pytest.mark.parametrize("source, sink", [(1, 0), (0, 1)])
def test_sysfs_matches_the_traffic_and_the_other_end(lab, source, sink):
    before = both_ends(lab)
    # UC has no acknowledgements, so the number of packets is known.
    traffic = verify(lab, "uc-send", 2000, 65536, f"n{source}", f"n{sink}")
    rise = [now - then for now, then in zip(both_ends(lab), before)]

    for unit in ("packets", "data"):
        for near, far in ((0, 1), (1, 0)):
            assert (rise[near][f"port_xmit_{unit}"]
                    == rise[far][f"port_rcv_{unit}"])
    background = rise[source]["port_xmit_packets"] - traffic.packets
    assert 0 <= background <= BACKGROUND_PACKETS
    assert rise[sink]["port_xmit_packets"] <= BACKGROUND_PACKETS
    sent = rise[source]["port_xmit_data"] * DATA_UNIT["hfi1"]
    overhead = sent - traffic.bytes
    assert (MIN_OVERHEAD * traffic.packets <= overhead
            <= MAX_OVERHEAD * traffic.packets + BACKGROUND_SIZE * background)


def perfquery(lab, lid):
    output = lab.exec("n0", "perfquery", "-x", *([lid, "1"] if lid else []))
    shown = named_numbers(output, PERFQUERY_ROW)
    return {ours: shown[theirs] for ours, theirs in PERFQUERY_NAMES.items()}


def opapmaquery(lab, lid):
    output = lab.exec("n0", "opapmaquery", "-o", "getportstatus",
                      *(["-l", lid, "-m", "1"] if lid else []))
    # The port's totals come before the lanes'. Data is "N MB (N Flits)".
    shown = named_numbers(output.partition("VL Number")[0],
                          r"^ +(\w+ \w+) +(?:\d+ MB \()?(\d+)")
    return {ours: shown[theirs] for ours, theirs in OPAPMAQUERY_NAMES.items()}


def lid_from_n0(lab, node):
    return None if node == "n0" else str(lab.ports()[1]["lid"])


@pytest.mark.parametrize("node", ["n0", "n1"], ids=["local", "peer"])
@pytest.mark.parametrize("query", [perfquery, opapmaquery])
def test_tools_agree_with_sysfs(lab, query, node):
    verify(lab, "rc-write", 100, 65536)
    before = sysfs_counters(lab, node)
    shown = query(lab, lid_from_n0(lab, node))
    after = sysfs_counters(lab, node)
    for name, value in shown.items():
        assert 0 < before[name] <= value <= after[name], name


@pytest.mark.parametrize("node", ["n0", "n1"], ids=["local", "peer"])
def test_plain_perfquery_shows_no_errors(lab, node):
    """hfi1 fills in only the error counters of this attribute."""
    lid = lid_from_n0(lab, node)
    shown = named_numbers(
        lab.exec("n0", "perfquery", *([lid, "1"] if lid else [])),
        PERFQUERY_ROW)
    errors = {name: value for name, value in shown.items()
              if name.endswith(("Errors", "Discards"))}
    assert "PortRcvErrors" in errors
    assert not any(errors.values()), errors
