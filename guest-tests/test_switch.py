# Guests on one switch, under each fabric's own manager and tools.
#
# SPDX-License-Identifier: GPL-2.0-or-later

import re
from concurrent.futures import ThreadPoolExecutor
from itertools import combinations

import pytest
from counters import counting, named_numbers
from harness import CARDS, KIB, wait_until
from hfi_lab.cards import CARDS as CARD_FACTS
from infiniband import fields, mad_tool
from logs import assert_quiet
from mpi import assert_collectives_work
from traffic import assert_data_flows, verify

SWITCH_GUID = "0x0011750102000001"
TRAP = {"hfi1": r"(?i)port state change.* trap|trap.*port state change",
        "qle7140": r"Received Generic Notice type:1 num:128"}
# opa-fm refuses IPoIB's send-only joins, and a query before its first sweep.
NOT_OF_THE_SWITCH = "Join state of 0|Sweep Engine not ready"
EIGHT = [pytest.param((card, 8), id=f"{card}-8", marks=pytest.mark.slow)
         for card in CARDS]
THREE = [pytest.param((card, 3), id=f"{card}-3") for card in CARDS]


@pytest.fixture(scope="module", params=THREE + EIGHT)
def cluster(request, make_lab):
    card, size = request.param
    with make_lab().up("--card", card, "--nodes", str(size)) as lab:
        lab.card = card
        yield lab


def manager_log(lab):
    return lab.exec("n0", "cat", CARD_FACTS[lab.card].sm_log)


def lid_of(lab, node):
    return str(int(lab.sh(node, "cat /sys/class/infiniband/*/ports/1/lid"), 0))


def switch_lid(lab):
    if lab.card == "hfi1":
        return lab.exec("n0", "opasaquery", "-t", "sw", "-o", "lid").strip()
    return re.search(r" lid (\d+)", lab.exec("n0", "ibswitches"))[1]


def port_counters(lab, port):
    """Return XmitWait, the packets sent, and the discards."""
    if lab.card == "hfi1":
        text = lab.exec("n0", "opapmaquery", "-o", "getportstatus", "-l",
                        switch_lid(lab), "-m", str(port), "-w", "0")
        return [int(re.search(rf"{name} +(\d+)", text)[1])
                for name in ("Xmit Wait", "Xmit Pkts", "Xmit Discards")]
    found = fields(lab.exec("n0", "perfquery", switch_lid(lab), str(port)))
    return [int(found[f"PortXmit{name}"])
            for name in ("Wait", "Pkts", "Discards")]


def hosts_known(lab):
    query = ("opasaquery", "-t", "fi", "-o", "lid"), ("saquery", "-N")
    output = lab.exec("n0", *query[CARDS.index(lab.card)])
    return len(re.findall(r"^0x|Channel Adapter", output, re.MULTILINE))


def test_every_pair_passes_verified_traffic(cluster):
    assert set(cluster.states()) == {"Active"}
    for sink, source in combinations(cluster.nodes(), 2):
        with counting(cluster, sink) as counted:
            traffic = verify(cluster, "rc-send", 50, 64 * KIB, source, sink)
        assert counted["port_rcv_packets"] >= traffic.packets
    assert_quiet(cluster)


def test_ipoib_multicast_reaches_every_node(cluster):
    others = cluster.nodes()[1:]
    for node in others:
        cluster.sh(
            node, "echo 0 >/proc/sys/net/ipv4/icmp_echo_ignore_broadcasts")
    replies = cluster.exec("n0", "ping", "-L", "-Iib0", "-c4", "-i0.5",
                           "224.0.0.1")
    assert set(re.findall(r"bytes from ([\d.]+)", replies)) == {
        cluster.exec(node, "hostname", "-i").strip() for node in others}


def test_mpi_all_to_all(cluster):
    assert_collectives_work(cluster, ranks_per_node=1, timeout=300)


def test_incast_loses_nothing_and_waits(cluster):
    sink, *sources = cluster.nodes()
    before = port_counters(cluster, 1)
    # UC would not make up for a lost packet.
    with ThreadPoolExecutor(len(sources)) as pool:
        packets = sum(pool.map(
            lambda source: verify(cluster, "uc-write", 300, 4096 * KIB,
                                  source, sink).packets, sources))
    waited, sent, discarded = (
        new - old for old, new in zip(before, port_counters(cluster, 1)))
    assert waited > 0 and sent >= packets and discarded == 0


def check_omni_path_tools(lab):
    size, lid = len(lab.nodes()), switch_lid(lab)
    links = lab.exec("n0", "opareport", "-o", "links")
    assert f"{size} Links in Fabric" in links
    assert links.count(SWITCH_GUID) == size
    assert f"{size} Connected FIs" in lab.exec("n0", "opareport", "-o",
                                               "nodes")
    for kind, expected in (("nodeinfo", SWITCH_GUID), ("desc", "hfi-switch"),
                           ("swinfo", "LinearFDBCap"), ("portinfo", "Active"),
                           ("linfdb", "-> Port"), ("mcfdb", "0xf0000000")):
        assert expected.lower() in lab.exec("n0", "opasmaquery", "-o", kind,
                                            "-l", lid).lower()

    def manager_has_counted():
        result = lab.run("exec", "n0", "--", "opapaquery", "-o",
                         "portCounters", "-l", lid, "-P", "2")
        return re.search(r"Xmit Pkts +[1-9]", result.stdout)

    wait_until(manager_has_counted, "the PM has swept the switch")
    assert f"{size} of {size} Links Checked, 0 Errors" in lab.exec(
        "n0", "opareport", "-o", "errors")
    assert not [line for line in manager_log(lab).splitlines()
                if re.search("WARN|ERROR", line)
                and not re.search(NOT_OF_THE_SWITCH, line)]


def check_infiniband_tools(lab):
    size, lid = len(lab.nodes()), switch_lid(lab)
    first, second = lid_of(lab, "n0"), lid_of(lab, "n1")
    assert lab.exec("n0", "ibnetdiscover").count("\nCa\t") == size
    assert lab.exec("n0", "iblinkinfo").count("Active/  LinkUp") == 2 * size
    routes = named_numbers(lab.exec("n0", "ibroute", lid), r"^0x(\w+) (\d+)")
    assert (routes[f"{int(first):04x}"], routes[f"{int(second):04x}"]) == (1,
                                                                           2)
    assert f"switch port {{{SWITCH_GUID}}}[1]" in lab.exec(
        "n0", "ibtracert", first, second)
    each = sum(port_counters(lab, port + 1)[1] for port in range(size))
    assert each <= int(fields(lab.exec("n0", "perfquery", "-a",
                                       lid))["PortXmitPkts"]) < each + 1000
    assert lab.run("fault", "switch:99", "clear").stderr.startswith(
        "hfi-lab: hfi-switch failed: port 99 is not one of")
    lab.check("fault", "switch:2", "corrupt", "count=3")
    lab.run("exec", "n1", "--", "ping", "-c5", "-i0.2", "n0")
    errors = lab.run("exec", "n0", "--", "ibqueryerrors").stdout
    assert re.search(r"\[PortRcvErrors == 3\b", errors)
    check_a_sample(lab, lid)


def check_a_sample(lab, lid):
    with lab.start("exec", "n1", "--", "ping", "-fq", "-w5", "-s1900", "n0"):
        before = port_counters(lab, 1)[1]
        wait_until(lambda: port_counters(lab, 1)[1] > before + 200,
                   "traffic flows")
        _, result, extended, meanwhile = mad_tool(lab, "sample", lid, "77",
                                                  "0").splitlines()
    assert result.split()[1:] == extended.split()[1:]
    data_out, data_in, packets_out, packets_in = map(int, result.split()[-4:])
    assert 20 < packets_in <= int(meanwhile.split()[-1])
    # Nearly all are the pings; the rest are the tool's, of 288 bytes.
    for words, packets in ((data_out, packets_out), (data_in, packets_in)):
        assert 1000 < words * 4 / packets < 2000


def test_the_fabrics_own_tools(cluster):
    if cluster.card == "hfi1":
        check_omni_path_tools(cluster)
    else:
        check_infiniband_tools(cluster)


def test_a_paused_guest_holds_up_no_other(cluster):
    cluster.exec("n1", "ping", "-c1", "n2")
    cluster.qmp("n2", "stop")
    try:
        with cluster.start("exec", "n1", "--", "ping", "-q", "-i0.005",
                           "-s60000", "-w60", "n2"):
            wait_until(lambda: port_counters(cluster, 3)[2],
                       "packets for the paused guest outlive their time")
            assert_data_flows(cluster)
    finally:
        cluster.qmp("n2", "cont")


def test_a_guest_that_leaves_and_joins_is_noticed_by_a_trap(cluster):
    def traps():
        return len(re.findall(TRAP[cluster.card], manager_log(cluster)))

    size, before = len(cluster.nodes()), traps()
    cluster.run("qmp", "n2", '{"execute": "quit"}')
    wait_until(lambda: traps() > before, "the switch's trap arrives")
    wait_until(lambda: hosts_known(cluster) == size - 1, "n2 is forgotten")
    assert_data_flows(cluster)
    before = traps()
    cluster.check("restart", "n2")
    assert traps() > before and hosts_known(cluster) == size
    assert_data_flows(cluster, ("n1", "n2"))


def test_the_fabric_returns_with_the_switch(cluster):
    cluster.check("restart", "switch")
    assert set(cluster.states()) == {"Active"}
    assert_data_flows(cluster, ("n1", "n2"))
    # ARP needs the multicast tables.
    cluster.sh("n1", "ip neighbour flush all; hfi-node wait-peer n0 n2")
