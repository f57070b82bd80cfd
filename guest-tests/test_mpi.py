# PSM2 drives the card from user space, under Open MPI and libfabric.
#
# SPDX-License-Identifier: GPL-2.0-or-later

import re

import pytest
from counters import statistics
from harness import MIB
from mpi import assert_collectives_work, netpipe
from traffic import serve

PSM2 = ("--mca", "pml", "cm", "--mca", "mtl", "psm2")
FI_PINGPONG_PORT = 47592


def test_netpipe_takes_pio_sdma_and_expected_receive(lab):
    with statistics(lab, "n0") as sender, statistics(lab, "n1") as receiver:
        sizes = netpipe(lab, 8 * MIB, *PSM2)
    assert sizes[0] <= 5 and sizes[-1] >= 8 * MIB
    assert sender["pio-packets"] > 100
    assert sender["sdma-packets"] > 1000
    assert receiver["kdeth-eager-packets"] > 100
    assert receiver["expected-packets"] > 1000
    assert receiver["suppressed-headers"] > 1000


def test_collectives_on_shared_contexts(any_lab):
    # With one user context, a node's two ranks have to share it.
    assert any_lab.exec("n1", "cat",
                        "/sys/class/infiniband/hfi1_0/nctxts") == "1\n"
    with statistics(any_lab, "n1") as receiver:
        assert_collectives_work(any_lab, *PSM2, ranks_per_node=2)
    assert receiver["expected-packets"] > 100


@pytest.mark.parametrize("jobs", [3, pytest.param(20, marks=pytest.mark.slow)])
def test_jobs_in_a_row_choose_psm2_unasked(any_lab, jobs):
    for _ in range(jobs):
        with statistics(any_lab, "n1") as receiver:
            assert netpipe(any_lab, 256 * 1024)[-1] >= 256 * 1024
        assert receiver["expected-packets"]


def test_mpirun_uses_tcp_without_the_card(rxe_lab):
    assert netpipe(rxe_lab, 65536)[-1] >= 65536


def test_fi_pingpong(any_lab):
    command = ["fi_pingpong", "-p", "psm2", "-e", "rdm", "-c", "-I", "10"]
    with statistics(any_lab, "n0") as server:
        output = serve(any_lab, FI_PINGPONG_PORT, command, [*command, "n0"])
    assert re.search(r"^1m +10 +=10 ", output, re.MULTILINE), output
    assert server["kdeth-eager-packets"] and server["expected-packets"]
