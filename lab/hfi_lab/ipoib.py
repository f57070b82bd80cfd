# IPoIB's modes, each at its largest MTU.
#
# SPDX-License-Identifier: GPL-2.0-or-later

from .opafm import SM_CONFIG
from .state import Lab
from .workloads import shell

MTUS = {"datagram": 10236, "connected": 65520}
# For sed. The broadcast group's MTU limits that of datagram mode.
LARGE_MTU_SM = "s|<MTU>2048<|<MTU>10240<|"


def _everywhere(lab: Lab, script: str) -> None:
    for node in lab.nodes():
        shell(lab, script, node.index)


def allow_large_mtu(lab: Lab) -> None:
    """Restart the subnet manager. IPoIB stays down until set_mode()."""
    _everywhere(lab, "ip link set ib0 down")
    shell(lab, f"hfi-node stop-sm; sed -i '{LARGE_MTU_SM}' {SM_CONFIG}; "
          "hfi-node start-sm")


def set_mode(lab: Lab, mode: str) -> None:
    _everywhere(lab, "ip link set ib0 down; "
                f"echo {mode} >/sys/class/net/ib0/mode; ip link set ib0 up")
    # The driver learns what the group allows only as it joins.
    shell(lab, "hfi-node wait-peer n1")
    _everywhere(lab, f"ip link set ib0 mtu {MTUS[mode]}")
