# Bandwidth beside Soft-RoCE, and what an idle card costs the host.
#
# SPDX-License-Identifier: GPL-2.0-or-later

import os
import re
import statistics
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from harness import Lab
from traffic import perftest

CARDS = ("hfi1", "rxe")
MESSAGE_SIZE = 65536
AVERAGE_COLUMN = 2
RUNS = 3
RUN_SECONDS = 6
IDLE_SECONDS = 20
GUEST_RAM_KIB = 1024 * 1024

MIN_RATIO, MAX_IDLE_PERCENT, MAX_MEMORY_MIB = 3, 1, 16


def bandwidth(lab: Lab) -> float:
    rows = perftest(lab, "ib_write_bw", f"--size={MESSAGE_SIZE}",
                    f"--duration={RUN_SECONDS}", "--margin=1")
    return rows[MESSAGE_SIZE][AVERAGE_COLUMN]


def cpu_seconds(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    user, system = int(fields[11]), int(fields[12])
    return (user + system) / os.sysconf("SC_CLK_TCK")


def idle_percent(pids: dict[str, int]) -> dict[str, float]:
    before = {card: cpu_seconds(pid) for card, pid in pids.items()}
    time.sleep(IDLE_SECONDS)
    return {card: 100 * (cpu_seconds(pid) - before[card]) / IDLE_SECONDS
            for card, pid in pids.items()}


def own_memory_mib(pid: int) -> float:
    """What QEMU has written to, apart from guest RAM and translated code."""
    mappings = re.findall(
        r"^\S+ rw-[ps] .*\nSize: +(\d+) kB\n(?:.*\n)*?Rss: +(\d+) kB",
        Path(f"/proc/{pid}/smaps").read_text(), re.MULTILINE)
    return sum(int(resident) for size, resident in mappings
               if int(size) < GUEST_RAM_KIB) / 1024


def verdict(text: str, met: bool) -> bool:
    print(f"{text}: {'met' if met else 'MISSED'}")
    return met


def measure(labs: dict[str, Lab]) -> bool:
    # Taking turns spreads the host's changes of pace over both cards.
    turns = [{card: bandwidth(lab) for card, lab in labs.items()}
             for _ in range(RUNS)]
    # n1 has no subnet manager to keep it busy.
    pids = {card: lab.ports()[1]["pid"] for card, lab in labs.items()}
    idle = idle_percent(pids)
    memory = {card: own_memory_mib(pid) for card, pid in pids.items()}

    medians = {}
    for card in CARDS:
        rates = [turn[card] for turn in turns]
        medians[card] = statistics.median(rates)
        print(f"{card:5} ib_write_bw at 64 KiB {medians[card]:.0f} MiB/s "
              f"({min(rates):.0f} to {max(rates):.0f}); idle guest "
              f"{idle[card]:.2f}% of a core; QEMU {memory[card]:.1f} MiB")
    ratio = medians["hfi1"] / medians["rxe"]
    extra_cpu = idle["hfi1"] - idle["rxe"]
    extra_memory = memory["hfi1"] - memory["rxe"]
    return all([
        verdict(f"Bandwidth {ratio:.1f} times rxe's, target {MIN_RATIO}",
                ratio >= MIN_RATIO),
        verdict(f"Idle CPU {extra_cpu:+.2f}% of a core over rxe's, limit "
                f"{MAX_IDLE_PERCENT}", extra_cpu < MAX_IDLE_PERCENT),
        verdict(f"Memory {extra_memory:+.1f} MiB over rxe's, limit "
                f"{MAX_MEMORY_MIB}", extra_memory < MAX_MEMORY_MIB)])


def main() -> int:
    print("Measuring hfi1 and rxe; this takes about two minutes.", flush=True)
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        labs = {
            card: stack.enter_context(Lab(folder / card).up("--card", card))
            for card in CARDS}
        targets_met = measure(labs)
    return 0 if targets_met else 1


if __name__ == "__main__":
    sys.exit(main())
