# hfi-lab demo: boot a lab of its own, move data and show the result.
#
# SPDX-License-Identifier: GPL-2.0-or-later

import re
import shutil
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from . import lifecycle
from .capture import capture
from .config import Config
from .report import LabError
from .state import Lab
from .status import print_status

TIMEOUT = 120
RPING_PORT, PERFTEST_PORT = "7174", "18515"
PINGS, PING_SIZE = 200, 60000

# On one vCPU, perftest's polling would starve the kernel's own work.
IDLE_PRIORITY = ("chrt", "--idle", "0")


def _run_pair(lab: Lab, port: str, server: list[str],
              client: list[str]) -> str:
    """Run a server on n0 and its client on n1; return the client's output."""
    n0, n1 = lab.nodes()[:2]
    pool = ThreadPoolExecutor()
    serving = pool.submit(capture, n0, *server, timeout=TIMEOUT)
    pool.shutdown(wait=False)
    capture(n0, "hfi-node", "wait-listen", port, timeout=TIMEOUT)
    output = capture(n1, *client, timeout=TIMEOUT)
    serving.result()
    return output


def _perftest(lab: Lab, tool: str, size: int, column: int) -> float:
    command = [*IDLE_PRIORITY, tool, "--CPU-freq", f"--size={size}",
               "--iters=1000"]
    output = _run_pair(lab, PERFTEST_PORT, command, [*command, "n0"])
    row = re.search(rf"^ *{size}(?:\s+[\d.]+){{{column - 1}}}\s+(\d+\.\d+)",
                    output, re.MULTILINE)
    if not row:
        raise LabError(f"{tool} printed no result:\n{output}")
    return float(row[1])


def _move_data(lab: Lab) -> None:
    rping = ["rping", "-V", "-a", "n0", f"-C{PINGS}", f"-S{PING_SIZE}"]
    _run_pair(lab, RPING_PORT, [*rping, "-s"], [*rping, "-c"])
    print(f"\nrping -V      {PINGS} x {PING_SIZE} bytes RDMA-read from n1 and "
          "written back, every byte verified", flush=True)
    bandwidth = _perftest(lab, "ib_write_bw", 65536, column=3)
    print(f"ib_write_bw   {bandwidth:.0f} MiB/s at 64 KiB", flush=True)
    latency = _perftest(lab, "ib_send_lat", 2, column=4)
    print(f"ib_send_lat   {latency:.0f} us at 2 bytes (median)\n", flush=True)
    print_status(lab)


def demo(build: Path, config: Config) -> None:
    if config.node_count < 2 or not config.sm:
        raise LabError("the demo needs two guests and a subnet manager")
    lab = Lab(tempfile.mkdtemp(prefix="hfi-demo-"))
    try:
        lifecycle.up(lab, build, config, then=lambda: _move_data(lab))
    except KeyboardInterrupt:
        shutil.rmtree(lab.folder)
        raise
    # Any other failure has stopped the guests too, and left their logs.
    lifecycle.down(lab)
    shutil.rmtree(lab.folder)
