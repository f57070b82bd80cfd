# The benchmark: the card beside Soft-RoCE at its best, in one run.
#
# SPDX-License-Identifier: GPL-2.0-or-later

import re
import subprocess
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from . import host_usage, ipoib, lifecycle, workloads
from .config import Config
from .disk import MIB
from .kernel import DEBIAN_SERIES
from .machine import option_value
from .options import free_port
from .report import LabError, say
from .results import Row, print_results
from .state import Lab
from .tools import run_tool
from .workloads import perftest

RUNS = 3
SECONDS = 2
IDLE_SECONDS = 10
BULK = 65536
SWEEP_SIZES = (2, 64, 256, 512, 4096, 16384, BULK, MIB, 8 * MIB)
SWEEP_QPS = (4, 16, 64)
# Over all QPs: with that many on each, Soft-RoCE runs out of memory.
SWEEP_DEPTH = 128
# perftest counts nothing until it has posted that many, and they have left.
SWEEP_BYTES_POSTED = 128 * MIB
SOAK_MINUTES = 10
SOAK_TRAFFIC = (("ib_write_bw", BULK), ("ib_send_bw", 64))

HFI1 = Config(card="hfi1", kernel=DEBIAN_SERIES[0])
QLE7140 = replace(HFI1, card="qle7140")
# A timer that batches packets suits bandwidth, and its absence latency.
RXE_BATCHED = replace(HFI1, card="rxe")
RXE_PROMPT = replace(RXE_BATCHED, device_opts=["tx=bh"])
# A tap offloads checksums and segmentation, which suits TCP.
TAP_SCRIPT = option_value(Path(__file__).parents[1] / "bridge-tap")
RXE_TAP = replace(RXE_BATCHED, device_opts=["netdev=tap"], qemu_args=[
    "-netdev", f"tap,id=tap,script={TAP_SCRIPT},downscript=no"])
RXE_TAP_PROMPT = replace(RXE_TAP, device_opts=["netdev=tap", "tx=bh"])
OWN_NETWORK = ("unshare", "--map-root-user", "--net")


def _size(size: int) -> str:
    for unit, name in ((MIB, "MiB"), (1024, "KiB"), (1, "B")):
        if size % unit == 0:
            break
    return f"{size // unit} {name}"


def _timed(action: Callable[[], object]) -> float:
    start = time.monotonic()
    action()
    return time.monotonic() - start


class Bench:
    def __init__(self, build: Path, lab: Lab) -> None:
        self.build = build
        self.lab = lab
        self.rows: dict[tuple[str, str], Row] = defaultdict(Row)
        self.card = self.setup = ""

    def add(self, name: str, unit: str, value: float) -> None:
        self.rows[name, unit].samples[self.card][self.setup].append(value)

    def command(self, *words: str, within: tuple[str, ...] = ()) -> None:
        if subprocess.run([*within, "env", f"HFI_LAB_DIR={self.lab.folder}",
                           self.build / "hfi-lab", *words]).returncode:
            raise LabError(f"hfi-lab {words[0]} failed")

    @contextmanager
    def running(self, config: Config) -> Iterator[None]:
        """Only one lab runs at a time, so that each has the whole host."""
        self.card = config.card
        self.setup = " ".join(config.device_opts) or "default"
        if config.cable == "tcp":
            config = replace(config, tcp_port=free_port())
        if config.qemu_args:
            self.command("up", f"--card={config.card}",
                         *(f"--device-opt={o}" for o in config.device_opts),
                         *(f"--qemu-arg={word}" for word in config.qemu_args),
                         within=OWN_NETWORK)
        else:
            lifecycle.up(self.lab, self.build, config)
        try:
            yield
        finally:
            lifecycle.down(self.lab)

    def stream(self, tool: str, size: int, *options: str) -> list[float]:
        return perftest(self.lab, tool, size, f"--duration={SECONDS}",
                        "--margin=0", *options)

    def cpu_seconds(self) -> float:
        return sum(map(host_usage.cpu_seconds, self.lab.nodes()))

    def bandwidth(self) -> None:
        for tool in ("ib_write_bw", "ib_read_bw", "ib_send_bw"):
            for size in (BULK, MIB):
                self.add(f"{tool}, {_size(size)}", "MiB/s",
                         self.stream(tool, size)[workloads.MIB_PER_SECOND])
        self.add("ib_send_bw, 64 B", "messages/s", 1e6 * self.stream(
            "ib_send_bw", 64)[workloads.MILLION_PER_SECOND])

    def latency(self) -> None:
        for tool in ("ib_send_lat", "ib_write_lat"):
            row = perftest(self.lab, tool, 2, "--iters=2000")
            self.add(f"{tool}, 2 B", "us", row[workloads.MEDIAN_US])
            self.add(f"{tool}, 2 B, 99th percentile", "us",
                     row[workloads.P99_US])

    def mpi(self) -> None:
        for size, us in workloads.netpipe(self.lab, MIB, repeats=20).items():
            if size == 1:
                self.add("MPI latency", "us", us)
            elif size.bit_count() == 1:
                self.add(f"MPI bandwidth, {_size(size)}", "MiB/s",
                         size / MIB / us * 1e6)

    def tcp(self) -> None:
        self.add("iperf3", "MiB/s", workloads.iperf(self.lab, SECONDS))

    def costs(self) -> None:
        # Two lengths of run, so that starting the tools cancels out
        used, count = [], 1024 if self.card == "hfi1" else 128
        for messages in (5, 5 + count):
            before = self.cpu_seconds()
            perftest(self.lab, "ib_write_bw", MIB, f"--iters={messages}")
            used.append(self.cpu_seconds() - before)
        self.add("Host CPU, ib_write_bw", "s per GiB",
                 (used[1] - used[0]) * 1024 / count)
        # It has no subnet manager to keep it busy.
        n1 = self.lab.nodes()[1]
        before = host_usage.cpu_seconds(n1)
        time.sleep(IDLE_SECONDS)
        self.add("Idle guest", "% of a core",
                 100 * (host_usage.cpu_seconds(n1) - before) / IDLE_SECONDS)
        self.add("QEMU's own memory", "MiB", host_usage.memory_mib(n1))

    def command_times(self) -> None:
        self.card, self.setup = "hfi1", "default"
        try:
            for name, words in (("cold", "up --cold"), ("resumed", "up")):
                for _ in range(RUNS):
                    self.command("down")
                    self.add(f"hfi-lab up, {name}", "s",
                             _timed(lambda: self.command(*words.split())))
            for _ in range(RUNS * 3):
                self.add("hfi-lab exec", "s", _timed(
                    lambda: self.command("exec", "n0", "--", "true")))
        finally:
            lifecycle.down(self.lab)

    def copy(self) -> None:
        self.add("Guest kernel's copy", "MiB/s", workloads.copy_rate(self.lab))

    def headline(self) -> None:
        plan = (
            (HFI1, (self.bandwidth, self.latency, self.mpi, self.copy)),
            (QLE7140, (self.bandwidth, self.latency, self.mpi, self.tcp)),
            (RXE_BATCHED, (self.bandwidth, self.copy)),
            (RXE_PROMPT, (self.latency, self.mpi)),
            (RXE_TAP, (self.bandwidth, self.tcp)),
            (RXE_TAP_PROMPT, (self.mpi, self.tcp)))
        # Taking turns spreads the host's changes of pace over them all.
        for run in range(RUNS):
            for config, measures in plan:
                say(f"run {run + 1} of {RUNS}: {config.card} "
                    + " ".join(config.device_opts))
                with self.running(config):
                    for measure in measures:
                        measure()
                    if run == 0 and config in (HFI1, RXE_BATCHED):
                        self.costs()

    def bulk_writes(self, label: str, config: Config) -> None:
        with self.running(config):
            for _ in range(RUNS):
                self.add(f"ib_write_bw, 64 KiB, {label}", "MiB/s",
                         self.stream("ib_write_bw",
                                     BULK)[workloads.MIB_PER_SECOND])

    def other_setups(self) -> None:
        self.bulk_writes("TCP cable", replace(HFI1, cable="tcp"))
        self.rows["ib_write_bw, 64 KiB, TCP cable", "MiB/s"].samples[
            "rxe"] = self.rows["ib_write_bw, 64 KiB", "MiB/s"].samples["rxe"]
        with self.running(HFI1):
            ipoib.allow_large_mtu(self.lab)
            for mode, mtu in ipoib.MTUS.items():
                self.setup = f"{mode} mode, MTU {mtu}"
                ipoib.set_mode(self.lab, mode)
                for _ in range(RUNS):
                    self.tcp()

    def switch(self) -> None:
        self.bulk_writes("through the switch", replace(HFI1, switch=True))
        self.card = "switch"
        for _ in range(RUNS):
            output = run_tool(self.build / "qtest/switch-bench").decode()
            for row in re.findall(r"^(.*)\t(.*)\t(.*)$", output, re.MULTILINE):
                self.add(row[0], row[1], float(row[2]))

    def soak(self) -> None:
        with self.running(HFI1):
            for minute in range(SOAK_MINUTES + 1):
                for tool, size in SOAK_TRAFFIC:
                    perftest(self.lab, tool, size, "--bidirectional",
                             f"--duration={60 // len(SOAK_TRAFFIC)}")
                for node in self.lab.nodes():
                    self.add(f"{node.name}'s QEMU after {minute + 1} min",
                             "MiB", host_usage.memory_mib(node))

    def sweep(self) -> None:
        for kernel in DEBIAN_SERIES:
            for config in (RXE_BATCHED, HFI1, replace(HFI1, cable="tcp"),
                           replace(HFI1, cable="peer")):
                with self.running(replace(config, kernel=kernel)):
                    cases = [(size, 1) for size in SWEEP_SIZES] + [
                        (BULK, count) for count in SWEEP_QPS]
                    for size, qps in cases:
                        self.sweep_point(f"{kernel} {config.cable}", size, qps)

    def sweep_point(self, label: str, size: int, qps: int) -> None:
        name = f"{label}, {_size(size)}, {qps} QP"
        depth = min(SWEEP_DEPTH // qps, SWEEP_BYTES_POSTED // size)
        try:
            row = self.stream("ib_write_bw", size, f"--qp={qps}",
                              f"--tx-depth={depth}")
            self.add(name, "MiB/s", row[workloads.MIB_PER_SECOND])
        except LabError as error:
            # Linux 6.1's gives up with many QPs.
            if self.card != "rxe":
                raise
            say(f"Soft-RoCE has no figure for {name}: {error}")


def bench(build: Path, suite: str, as_json: bool) -> None:
    with lifecycle.scratch_lab("bench") as lab:
        measurements = Bench(build, lab)
        if suite == "sweep":
            measurements.sweep()
        elif suite == "soak":
            measurements.soak()
        else:
            measurements.headline()
            measurements.other_setups()
            measurements.switch()
            measurements.command_times()
    print_results(measurements.rows, as_json)
