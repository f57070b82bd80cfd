# Open MPI over the first PSM, which drives a QLE7140 from user space.
#
# Debian 12's build of the library crashes before it sends anything, on any
# card (see docs/qle7140.md), so this builds its source without the cause.
#
# SPDX-License-Identifier: GPL-2.0-or-later

import subprocess

import pytest
from counters import statistics
from harness import NODES
from hfi_lab.archive import own_apt
from infiniband import ON_THE_QLE7140
from mpi import assert_collectives_work, netpipe

pytestmark = [ON_THE_QLE7140, pytest.mark.slow]

LIBRARY = "libpsm_infinipath.so.1"
PSM = "--mca pml cm --mca mtl psm -x LD_LIBRARY_PATH=/usr/local/bin".split()


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    folder = tmp_path_factory.mktemp("psm")
    with own_apt("deb-src") as apt:
        subprocess.run([*apt, "source", "infinipath-psm"], cwd=folder,
                       check=True, timeout=300)
    [source] = folder.glob("infinipath-psm-*")
    subprocess.run(
        ["make", "-j2", "libs", "PSM_HAVE_SCIF=0", "USE_PSM_UUID=0", "WERROR=",
         "arch=x86_64", "IPATH_CFLAGS=-fcommon -fno-tree-vectorize"],
        cwd=source, check=True, timeout=600)
    return source / LIBRARY


def test_netpipe_takes_eager_and_expected_receive(lab, library):
    for node in NODES:
        lab.install(node, library)
    with statistics(lab, "n1") as receiver:
        assert 4194304 in netpipe(lab, 4194304, *PSM)
    assert receiver["psm-eager-packets"] > 100
    assert receiver["expected-packets"] > 1000
    assert receiver["receive-drops"] == 0


def test_collectives_on_shared_contexts(any_lab, library):
    # Two ranks have one CPU.
    any_lab.excuses.add("no cpus avail for affinity")
    for node in NODES:
        any_lab.install(node, library)
    with statistics(any_lab, "n1") as receiver:
        assert_collectives_work(any_lab, *PSM, ranks_per_node=2)
    assert receiver["psm-eager-packets"] > 100
