# Run stock tools between n0 and n1, and read their results.
#
# SPDX-License-Identifier: GPL-2.0-or-later

import json
import re
from concurrent.futures import ThreadPoolExecutor

from .capture import capture
from .disk import MIB
from .report import LabError
from .state import Lab

TIMEOUT = 180
PERFTEST_PORT, IPERF_PORT, RPING_PORT = 18515, 5201, 7174
RPING_SIZE = 60000

# On one vCPU, a tool that polls would starve the kernel's own work.
IDLE_PRIORITY = ("chrt", "--idle", "0")

# Columns of perftest's row, after the size
MIB_PER_SECOND, MILLION_PER_SECOND = 2, 3
MEDIAN_US, P99_US = 3, 6


def shell(lab: Lab, script: str, node: int = 0) -> str:
    return capture(lab.nodes()[node], "sh", "-ec", script, timeout=TIMEOUT)


def run_pair(lab: Lab, port: int, server: list[str], client: list[str],
             timeout: float = TIMEOUT) -> str:
    """Run a server on n0, and return the output of the last node's client."""
    first, last = lab.nodes()[0], lab.nodes()[-1]
    pool = ThreadPoolExecutor()
    serving = pool.submit(capture, first, *server, timeout=timeout)
    pool.shutdown(wait=False)
    capture(first, "hfi-node", "wait-listen", str(port), timeout=timeout)
    output = capture(last, *client, timeout=timeout)
    serving.result()
    return output


def rping(lab: Lab, count: int, timeout: float = TIMEOUT) -> None:
    """RDMA-read buffers and write them back, and compare every byte."""
    command = ["rping", "-V", "-a", "n0", f"-C{count}", f"-S{RPING_SIZE}"]
    client = [*command, "-c"]
    if len(lab.nodes()) == 1:
        client = ["ip", "netns", "exec", "n1", *client]
    run_pair(lab, RPING_PORT, [*command, "-s"], client, timeout)


def perftest_rows(output: str) -> dict[int, list[float]]:
    """Return the columns of the first row for each message size."""
    rows: dict[int, list[float]] = {}
    for size, columns in re.findall(r"^ *(\d+)((?:[ \t]+[\d.]+){4,})\s*$",
                                    output, re.MULTILINE):
        rows.setdefault(int(size), [float(text) for text in columns.split()])
    return rows


def perftest(lab: Lab, tool: str, size: int, *options: str) -> list[float]:
    command = [*IDLE_PRIORITY, tool, "--CPU-freq", f"--size={size}", *options]
    server, client = command, [*command, "n0"]
    if len(lab.nodes()) == 1:
        first, second = shell(lab, "ls /sys/class/infiniband").split()
        server, client = [*server, "-d", first], [*client, "-d", second]
    output = run_pair(lab, PERFTEST_PORT, server, client)
    rows = perftest_rows(output)
    if size not in rows:
        raise LabError(f"{tool} printed no result:\n{output}")
    return rows[size]


def iperf(lab: Lab, seconds: int) -> float:
    """Return the MiB/s that arrived."""
    report = json.loads(run_pair(
        lab, IPERF_PORT, ["iperf3", "--server", "--one-off"],
        ["iperf3", "--client", "n0", "--json", f"--time={seconds}"]))
    return float(report["end"]["sum_received"]["bits_per_second"]) / 8 / MIB


def netpipe(lab: Lab, largest: int, repeats: int) -> dict[int, float]:
    """Return MPI's one-way time, in microseconds, for each message size."""
    output = shell(lab, f"mpirun -H n0,n1 NPopenmpi -p 0 -n {repeats} "
                   f"-u {largest} -o /tmp/netpipe >&2; cat /tmp/netpipe")
    return {int(size): float(seconds) * 1e6
            for size, _, seconds in map(str.split, output.splitlines())}


def copy_rate(lab: Lab) -> float:
    """Return the MiB/s at which the guest's kernel copies from tmpfs."""
    mebibytes = 256
    output = shell(lab, "file=/dev/shm/copy; trap 'rm $file' EXIT; "
                   f"dd if=/dev/zero of=$file bs=1M count={mebibytes}; "
                   "dd if=$file of=/dev/null bs=1M 2>&1")
    return mebibytes / float(re.findall(r"([\d.]+) s,", output)[-1])
