# Open MPI over the first PSM, which drives a QLE7140 from user space.
#
# Debian 12's build of the library crashes before it sends anything, on any
# card (see docs/testing.md), so this builds its source without the cause.
#
# SPDX-License-Identifier: GPL-2.0-or-later

import subprocess
from pathlib import Path

import pytest
from counters import statistics
from harness import NODES
from hfi_lab.archive import own_apt
from infiniband import ON_THE_QLE7140

pytestmark = [ON_THE_QLE7140, pytest.mark.slow]

LIBRARY = "libpsm_infinipath.so.1"
PSM = "--mca pml cm --mca mtl psm -x LD_LIBRARY_PATH=/usr/local/bin"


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
        output = lab.sh("n0", f"mpirun -H n0,n1 {PSM} NPopenmpi -i -n 2 -l 1 "
                        "-u 4194304 -o /dev/null 2>&1")
    assert " 4194304 bytes      2 times -->  Integrity check passed" in output
    assert "fail" not in output
    assert receiver["psm-eager-packets"] > 100
    assert receiver["expected-packets"] > 1000
    assert receiver["receive-drops"] == 0


def test_collectives_on_shared_contexts(any_lab, library):
    # Two ranks have one CPU.
    any_lab.excuses.add("no cpus avail for affinity")
    for node in NODES:
        any_lab.install(node, library)
        any_lab.install(node, Path(__file__).with_name("mpi_collectives.py"))
    with statistics(any_lab, "n1") as receiver:
        output = any_lab.sh("n0", f"mpirun -H n0:2,n1:2 {PSM} python3 "
                            "/usr/local/bin/mpi_collectives.py")
    assert output == "correct on n0 n0 n1 n1\n"
    assert receiver["psm-eager-packets"] > 100
