# Inject faults into a node's card.
#
# SPDX-License-Identifier: GPL-2.0-or-later

import json
import subprocess
import time
from pathlib import Path

from . import switch
from .config import node_with_our_card
from .qmp import CARD, ask, card_property
from .report import LabError
from .state import Lab, Node

UNPLUG_TIMEOUT = 60
TIMING_KEYS = {"on", "after"}


def _wait_until_unplugged(node: Node) -> None:
    deadline = time.monotonic() + UNPLUG_TIMEOUT
    while any(child["name"] == CARD for child in
              ask(node, "qom-list", {"path": "/machine/peripheral"})):
        if time.monotonic() > deadline:
            raise LabError(f"{node.name}'s guest does not release the card")
        time.sleep(0.1)


def inject(lab: Lab, build: Path, target: str, kind: str,
           settings: list[str]) -> None:
    """The target is a node, or SWITCH:PORT."""
    if ":" in target:
        switch.inject(lab, build, [target, kind, *settings])
        return
    node, request = node_with_our_card(lab, target), {"kind": kind}
    for setting in settings:
        key, equals, value = setting.lower().partition("=")
        if not equals:
            raise LabError(f"{setting!r} is not KEY=VALUE")
        if key in request:
            raise LabError(f"{key}= is given twice")
        request[key] = value
    ask(node, "qom-set", {**card_property("fault"), "value": request})
    if kind.lower() == "unplug" and not TIMING_KEYS & request.keys():
        _wait_until_unplugged(node)


def list_faults(build: str, device: str) -> str:
    """Ask a QEMU of our own, so that no lab need be running."""
    commands = ({"execute": "qmp_capabilities"},
                {"execute": "qom-get",
                 "arguments": card_property("fault-help")},
                {"execute": "quit"})
    qemu = subprocess.run(
        [f"{build}/qemu-hfi", "-nodefaults", "-display", "none", "-S",
         "-machine", "q35", "-device", "pcie-root-port,id=rp0",
         "-device", f"{device},id={CARD},bus=rp0", "-qmp", "stdio"],
        input="".join(map(json.dumps, commands)), capture_output=True,
        text=True)
    for line in qemu.stdout.splitlines():
        if text := json.loads(line).get("return"):
            return str(text)
    raise LabError(qemu.stderr.strip())
