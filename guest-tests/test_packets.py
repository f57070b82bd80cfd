# Packets that a quiet fabric with small LIDs never carries.
#
# SPDX-License-Identifier: GPL-2.0-or-later

import pytest
from counters import opcodes_received, statistics
from driver import reload_everywhere
from traffic import verify

CNP = "80"
PRESCAN = "/sys/class/infiniband/hfi1_0/ports/1/CCMgtA/cc_prescan"


def test_an_extended_lid_makes_16b_packets(spare_lab):
    lab = spare_lab
    reload_everywhere(lab)
    # opa-fm hands out only 16-bit LIDs, and would take this one back.
    for node in ("n1", "n0"):
        lab.exec(node, "ip", "link", "set", "ib0", "down")
    lab.exec("n0", "hfi-node", "stop-sm")
    lab.exec("n1", "opaportconfig", "-L", "0x10002")
    # Not uc-write: the driver's uc.c wants a 9B trailer on its middle packets.
    for operation, size in (("ud-send", 2048), ("uc-send", 65536),
                            ("rc-send", 65536), ("rc-read", 65536)):
        with statistics(lab, "n0") as sink:
            traffic = verify(lab, operation, 200, size)
        assert sink["bypass-packets"] >= traffic.packets


# Unless it prescans, the driver sends a CNP only for a marked response.
@pytest.mark.parametrize("prescan, operation", [("off", "rc-read"),
                                                ("on", "uc-send")])
def test_a_marked_packet_is_answered_with_a_cnp(any_lab, prescan, operation):
    any_lab.sh("n0", f"echo {prescan} >{PRESCAN}")
    any_lab.check("fault", "n1", "fecn", "rate=1")
    with opcodes_received(any_lab, "n1") as opcodes:
        verify(any_lab, operation, 100, 4096)
    any_lab.check("fault", "n1", "fecn", "rate=0")
    any_lab.sh("n0", f"echo off >{PRESCAN}")
    assert opcodes[CNP]
