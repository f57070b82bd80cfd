# hfi-lab status: each port's state and counters.
#
# SPDX-License-Identifier: GPL-2.0-or-later

import json
from dataclasses import asdict, dataclass

from . import processes
from .capture import capture
from .cards import CARDS, Card
from .config import Config
from .qmp import is_paused
from .report import LabError
from .state import Lab, Node

TIMEOUT = 15


@dataclass
class PortStatus:
    node: str
    pid: int | None     # of its QEMU
    state: str
    lid: int | None = None
    sent_packets: int | None = None
    received_packets: int | None = None
    errors: int | None = None


def _read_port(node: Node, card: Card, port: PortStatus) -> None:
    lines = capture(node, "hfi-node", "read-port", "state", "lid",
                    card.sent_counter, card.received_counter,
                    *card.error_counters, timeout=TIMEOUT).splitlines()
    if not lines:
        port.state = "NoDriver"
        return
    files = dict(line.split(":", 1) for line in lines)
    port.state = files["state"].rpartition(" ")[2].capitalize()
    port.lid = int(files["lid"], 16)
    port.sent_packets = int(files[card.sent_counter])
    port.received_packets = int(files[card.received_counter])
    port.errors = sum(int(files[name]) for name in card.error_counters)


def _port_status(node: Node, card: Card) -> PortStatus:
    port = PortStatus(node.name, processes.running(node).get("qemu"),
                      "Unknown")
    try:
        if not port.pid:
            port.state = "Stopped"
        elif is_paused(node):
            port.state = "Paused"
        else:
            _read_port(node, card, port)
    except (LabError, KeyError, ValueError):
        pass    # what a hung or confused guest did not tell stays unknown
    return port


def print_status(lab: Lab, as_json: bool = False) -> None:
    lab.require_up()
    card = CARDS[Config.load(lab).card]
    ports = [_port_status(node, card) for node in lab.nodes()]
    if as_json:
        print(json.dumps([asdict(port) for port in ports], indent=2))
        return
    for port in ports:
        line = f"{port.node}  {port.state:6}"
        if port.errors is not None:
            line += (f"  LID {port.lid}  packets sent {port.sent_packets}, "
                     f"received {port.received_packets}  errors {port.errors}")
        print(line)
