# hfi-lab status: each port's state and counters.
#
# SPDX-License-Identifier: GPL-2.0-or-later

import json
import re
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
    device: str | None = None
    lid: int | None = None
    sent_packets: int | None = None
    received_packets: int | None = None
    errors: int | None = None


def _read_ports(node: Node, pid: int, card: Card) -> list[PortStatus]:
    devices: dict[str, dict[str, str]] = {}
    for device, name, value in re.findall(
            r"^(\w+)/ports/1/([^:\n]+):(.*)$",
            capture(node, "hfi-node", "read-ports", "state", "lid",
                    card.sent_counter, card.received_counter,
                    *card.error_counters, timeout=TIMEOUT), re.MULTILINE):
        devices.setdefault(device, {})[name] = value
    return [
        PortStatus(node.name, pid, device=device,
                   state=files["state"].rpartition(" ")[2].capitalize(),
                   lid=int(files["lid"], 16),
                   sent_packets=int(files[card.sent_counter]),
                   received_packets=int(files[card.received_counter]),
                   errors=sum(int(files[name])
                              for name in card.error_counters))
        for device, files in devices.items()]


def _node_status(node: Node, card: Card) -> list[PortStatus]:
    pid = processes.running(node).get("qemu")
    if not pid:
        return [PortStatus(node.name, pid, "Stopped")]
    try:
        if is_paused(node):
            return [PortStatus(node.name, pid, "Paused")]
        return (_read_ports(node, pid, card)
                or [PortStatus(node.name, pid, "NoDriver")])
    except (LabError, KeyError, ValueError):
        # The guest has hung, or its driver is just coming or going.
        return [PortStatus(node.name, pid, "Unknown")]


def print_status(lab: Lab, as_json: bool = False) -> None:
    lab.require_up()
    card = CARDS[Config.load(lab).card]
    ports = [port for node in lab.nodes() for port in _node_status(node, card)]
    if as_json:
        print(json.dumps([asdict(port) for port in ports], indent=2))
        return
    for port in ports:
        line = f"{port.node}  {port.state:6}"
        if port.device:
            line += (f"  {port.device}  LID {port.lid}  packets sent "
                     f"{port.sent_packets}, received {port.received_packets}"
                     f"  errors {port.errors}")
        print(line)
