# hfi-lab demo: boot a lab of its own, move data and show the result.
#
# SPDX-License-Identifier: GPL-2.0-or-later

from pathlib import Path

from . import lifecycle
from .config import Config
from .report import LabError
from .state import Lab
from .status import print_status
from .workloads import MEDIAN_US, MIB_PER_SECOND, RPING_SIZE, perftest, rping

PINGS = 200


def _move_data(lab: Lab) -> None:
    rping(lab, PINGS)
    print(f"\nrping -V      {PINGS} x {RPING_SIZE} bytes RDMA-read from n1 "
          "and written back, every byte verified", flush=True)
    bandwidth = perftest(lab, "ib_write_bw", 65536,
                         "--iters=4000")[MIB_PER_SECOND]
    print(f"ib_write_bw   {bandwidth:.0f} MiB/s at 64 KiB", flush=True)
    latency = perftest(lab, "ib_send_lat", 2, "--iters=1000")[MEDIAN_US]
    print(f"ib_send_lat   {latency:.0f} us at 2 bytes (median)\n", flush=True)
    print_status(lab)


def demo(build: Path, config: Config) -> None:
    if config.node_count < 2 or not config.sm:
        raise LabError("the demo needs two guests and a subnet manager")
    with lifecycle.scratch_lab("demo") as lab:
        lifecycle.up(lab, build, config, cold=True,
                     then=lambda: _move_data(lab))
