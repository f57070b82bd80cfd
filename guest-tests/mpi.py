# MPI jobs that check their data.
#
# SPDX-License-Identifier: GPL-2.0-or-later

import re
from pathlib import Path

from harness import TIMEOUT, Lab


def netpipe_command(options: str, *mpirun_options: str) -> str:
    """Return a command for n0 that runs NetPIPE's integrity check."""
    return (f"mpirun -H n0,n1 {' '.join(mpirun_options)} NPopenmpi -i "
            f"{options} -o /dev/null")


def netpipe(lab: Lab, largest: int, *mpirun_options: str) -> list[int]:
    """Return the sizes that passed; none may fail."""
    command = netpipe_command(f"-n 2 -l 1 -u {largest}", *mpirun_options)
    # Its report goes to stderr.
    output = lab.sh("n0", f"{command} 2>&1")
    assert "Integrity check failed" not in output
    return [int(size) for size in re.findall(
        r"(\d+) bytes +2 times --> +Integrity check passed", output)]


def assert_collectives_work(lab: Lab, *mpirun_options: str,
                            ranks_per_node: int,
                            timeout: float = TIMEOUT) -> None:
    nodes = lab.nodes()
    for node in nodes:
        lab.install(node, Path(__file__).with_name("mpi_collectives.py"))
    output = lab.exec(
        "n0", "mpirun", "-H",
        ",".join(f"{node}:{ranks_per_node}" for node in nodes),
        *mpirun_options, "python3", "/usr/local/bin/mpi_collectives.py",
        timeout=timeout)
    hosts = " ".join(node for node in nodes for _ in range(ranks_per_node))
    assert output == f"correct on {hosts}\n"
