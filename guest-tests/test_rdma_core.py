# rdma-core's own Python suite.
#
# SPDX-License-Identifier: GPL-2.0-or-later

import re

import pytest
from counters import statistics
from driver import LOOPBACK_SM, load, sm_setting, unload
from infiniband import ON_THE_QLE7140

# The rest are for other vendors' cards, or for verbs that the drivers lack.
# A few more run or skip themselves, from one time to the next.
LEAST_THAT_APPLY = 60


def run_suite(lab, device):
    """Return the names of the tests that fail."""
    output = lab.exec("n0", "sh", "-ec", f"""
        cd $(mktemp -d); cp -r /usr/share/doc/rdma-core/tests .
        gunzip tests/*.gz
        PYTHONPATH=. python3 tests/run_tests.py --dev {device} 2>&1 || :""",
                      timeout=900)
    result = re.search(r"Ran (\d+) tests.*\s+.*skipped=(\d+)", output)
    assert result, output
    assert int(result[1]) - int(result[2]) >= LEAST_THAT_APPLY
    return re.findall(r"^(?:ERROR|FAIL): (\w+)", output, re.MULTILINE)


@pytest.mark.slow
def test_rdma_core(spare_lab):
    lab = spare_lab
    # The suite talks to its own port, which only so involves the card.
    unload(lab, "n0")
    with sm_setting(lab, LOOPBACK_SM):
        load(lab, "n0", "loopback=1")
        lab.exec("n0", "hfi-node", "wait-active")
    with statistics(lab, "n0") as card:
        assert run_suite(lab, "hfi1_0") == []
    assert card["ib-packets"] > 1000


@pytest.mark.slow
@ON_THE_QLE7140
def test_rdma_core_on_ib_qib(hurt_lab):
    # It expects its own multicast back, which ib_qib only puts on the wire.
    assert run_suite(hurt_lab, "qib0") == [
        "test_rdmacm_async_ex_multicast_traffic",
        "test_rdmacm_async_multicast_traffic"]
