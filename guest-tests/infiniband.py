# infiniband-diags, run on n0 against its peer.
#
# SPDX-License-Identifier: GPL-2.0-or-later

import re

import pytest
from harness import BUILD, Lab

ON_THE_QLE7140 = pytest.mark.parametrize("card", ["qle7140"])
PEER = ("-D", "0,1")
SYSFS = "/sys/class/infiniband/qib0"


def fields(output: str) -> dict[str, str]:
    return dict(re.findall(r"^(\w+):\.*(.*)$", output, re.MULTILINE))


def smpquery(lab: Lab, attribute: str, *options: str) -> str:
    return lab.exec("n0", "smpquery", *options, attribute, *PEER)


def port_info(lab: Lab, *options: str) -> dict[str, str]:
    return fields(smpquery(lab, "portinfo", *options))


def peer_lid(lab: Lab) -> str:
    return port_info(lab)["Lid"]


def mad_tool(lab: Lab, *arguments: str) -> str:
    lab.install("n0", BUILD / "guest-tests/mad-tool")
    return lab.exec("n0", "mad-tool", *arguments)
