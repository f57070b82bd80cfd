# Take a running lab's driver or card away, and bring the fabric back.
#
# SPDX-License-Identifier: GPL-2.0-or-later

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from harness import NODES, Lab
from hfi_lab.opafm import SM_CONFIG

LOOPBACK_SM = "0,/<Sm>/s||&<LoopbackMode>1</LoopbackMode>|"


def unload(lab: Lab, node: str, module: str = "hfi1") -> None:
    if node == "n0":
        # The subnet manager holds the driver. Were it to stop first, IPoIB
        # would try for 14 s to leave its multicast groups.
        lab.sh(node, "ip link set ib0 down; hfi-node stop-sm")
    lab.exec(node, "rmmod", module)


def load(lab: Lab, node: str, *parameters: str) -> None:
    lab.exec(node, "modprobe", "hfi1", *parameters)
    if node == "n0":
        lab.exec(node, "hfi-node", "start-sm")


def plug_n1_again(lab: Lab) -> None:
    lab.qmp("n1", "device_add", driver="hfi1", id="hfi0", bus="rp0",
            chardev="cable", guid=0x0011750101000002)


def wait_for_active(lab: Lab) -> None:
    for node in lab.nodes():
        lab.exec(node, "hfi-node", "wait-active")


def wait_for_ipoib(lab: Lab) -> None:
    lab.exec("n1", "hfi-node", "wait-peer", "n0")


def reload_everywhere(lab: Lab, *parameters: str) -> None:
    for node in reversed(NODES):
        unload(lab, node)
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda node: load(lab, node, *parameters), NODES))
    wait_for_active(lab)


@contextmanager
def sm_setting(lab: Lab, sed_script: str) -> Iterator[None]:
    """Edit the subnet manager's settings, for when it next starts."""
    lab.exec("n0", "sed", "--in-place=.orig", sed_script, SM_CONFIG)
    yield
    lab.exec("n0", "mv", f"{SM_CONFIG}.orig", SM_CONFIG)
