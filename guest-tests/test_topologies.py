# Fabrics of several switches.
#
# SPDX-License-Identifier: GPL-2.0-or-later

import json
import os
import re
import signal
import subprocess

import pytest
from counters import wait_for_packets
from harness import BUILD, CARDS, SOURCE, wait_until
from traffic import assert_data_flows, await_verifier, start_verifier
from wireshark import count_fields

LEAF_SPINE = SOURCE / "docs/leaf-spine.topology"
TWO_HOSTS = """
    mount -t tmpfs none /run
    ip netns add a; ip netns add b
    ip link add eth0 netns a type veth peer eth0 netns b
    on() { host=$1; shift; nsenter --net=/run/netns/$host "$@"; }
    on a ip address add 192.0.2.1/24 dev eth0; on a ip link set eth0 up
    on b ip address add 192.0.2.2/24 dev eth0; on b ip link set eth0 up
    on a "$0" --ports 2 --listen 2=192.0.2.1:7100 "$1" &
    on b "$0" --ports 2 --connect 2=192.0.2.1:7100 "$2"
"""


@pytest.mark.parametrize("card", [
    pytest.param(CARDS[0], marks=pytest.mark.slow), CARDS[1]])
def test_a_transfer_outlives_each_spine_cable(new_lab, card):
    with new_lab.up("--card", card, "--topology", str(LEAF_SPINE)) as lab:
        # Whichever spine the manager chose, one of the pulls takes it away.
        for uplink in ("leaf0:2", "leaf0:3"):
            start_verifier(lab, "-l19 rc-write 6000 1048576")
            wait_for_packets(lab, "n0", "pio-packets", count=200)
            lab.check("fault", uplink, "cable-pull")
            assert not lab.sh("n0", "cat /tmp/sink.log")
            await_verifier(lab)
            lab.check("fault", uplink, "cable-plug")


def tree(branches, leaves):
    """Return the cables of a tree with a host on its first and last leaf."""
    cables = []
    for branch in range(branches):
        cables.append((("root", branch + 1), (f"b{branch}", leaves + 1)))
        cables += [((f"b{branch}", leaf + 1), (f"b{branch}l{leaf}", 2))
                   for leaf in range(leaves)]
    return cables


@pytest.mark.slow
def test_opensm_routes_226_switches(new_lab, tmp_path):
    cables = tree(15, 14)
    lines = {name: [f'Switch 16 "{name}"'] for cable in cables
             for name, _ in cable}
    for (name, port), (far_name, far_port) in cables:
        lines[name].append(f'[{port}] "{far_name}"[{far_port}]')
    for host, leaf in enumerate(("b0l0", "b14l13")):
        lines[host] = [f'Ca 1 "n{host}"', f'[1] "{leaf}"[1]']
    topology, printed = tmp_path / "tree", tmp_path / "printed"
    topology.write_text("\n\n".join(map("\n".join, lines.values())))
    capture = tmp_path / "switch.pcap"

    with new_lab.up("--card", "qle7140", "--topology", str(topology),
                    "--capture", str(capture)) as lab:
        assert_data_flows(lab)
        printed.write_text(lab.exec("n0", "ibnetdiscover"))
        found = {frozenset(((name, int(port)), (far_name, int(far_port))))
                 for port, far_port, name, far_name in re.findall(
                     r"(?m)^SW +\d+ +(\d+) .* - SW +\d+ +(\d+) .*"
                     r"'(\w+)' - '(\w+)'", lab.exec("n0", "ibnetdiscover",
                                                    "--ports"))}
    assert len(lines) == 226 + 2 and found == set(map(frozenset, cables))

    with subprocess.Popen([BUILD / "hfi-switch", "--topology", printed,
                           tmp_path / "again"], stdout=subprocess.PIPE) as sw:
        assert sw.stdout.readline() == b"ready\n"
        sw.kill()
    [opcodes] = count_fields(capture, "infiniband.bth.opcode")
    assert opcodes["100"] > 226 and opcodes["12"] >= 100


@pytest.mark.slow
def test_a_fabric_over_two_hosts(new_lab, tmp_path):
    """Each host is a network namespace with a switch and a guest."""
    with new_lab.up("--switch") as lab:
        here, there = lab.folder / "switch", tmp_path / "there"
        record = json.loads((here / "processes.json").read_text())
        os.kill(record["switch"]["pid"], signal.SIGKILL)
        wait_until(lambda: "Active" not in lab.states(), "the links are down")
        (here / "2.sock").unlink()
        (here / "2.sock").symlink_to(there / "1.sock")
        with subprocess.Popen(
                ["unshare", "--map-root-user", "--net", "--mount", "--pid",
                 "--kill-child", "sh", "-ec", TWO_HOSTS, BUILD / "hfi-switch",
                 here, there]) as hosts:
            try:
                wait_until(lambda: set(lab.states()) == {"Active"},
                           "the manager has found both switches")
                assert len(lab.exec("n0", "opasaquery", "-t", "sw", "-o",
                                    "lid").split()) == 2
                assert_data_flows(lab)
            finally:
                hosts.kill()
