# A card's counters.
#
# SPDX-License-Identifier: GPL-2.0-or-later

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager

from harness import Lab, wait_until

DEBUGFS = "/sys/kernel/debug/hfi1/hfi1_0"

Rise = AbstractContextManager[Counter[str]]


def named_numbers(text: str, pattern: str) -> Counter[str]:
    """Collect the matches of a pattern whose groups are a name and a value."""
    return Counter({name: int(value) for name, value
                    in re.findall(pattern, text, re.MULTILINE)})


def sysfs_counters(lab: Lab, node: str,
                   device: str = "*") -> Counter[str]:
    return named_numbers(
        lab.sh(node, f"cd /sys/class/infiniband/{device}/ports/1/counters; "
               "grep . *"), r"^(\w+):(\d+)$")


def debugfs(lab: Lab, node: str, name: str) -> str:
    return lab.exec(node, "cat", f"{DEBUGFS}/{name}")


def opcodes_received(lab: Lab, node: str) -> Rise:
    """Watch the packets that the driver has handled, by opcode in hex."""
    return _rise(lambda: named_numbers(debugfs(lab, node, "opcode_stats"),
                                       r"^(\w\w) (\d+)/"))


@contextmanager
def _rise(read: Callable[[], Mapping[str, int]]) -> Iterator[Counter[str]]:
    """Yield what the counters will have risen by, once the block has run."""
    rise: Counter[str] = Counter()
    rise.subtract(read())
    yield rise
    rise.update(read())


def counting(lab: Lab, node: str, device: str = "*") -> Rise:
    """Watch the port's counters, through the driver."""
    return _rise(lambda: sysfs_counters(lab, node, device))


def hw_counting(lab: Lab, node: str, *names: str) -> Rise:
    """Watch some of the device's and the port's hw_counters."""
    # The driver's names for 32-bit counters end in ",32".
    script = "cd /sys/class/infiniband/hfi1_0" + "".join(
        f"; grep -sH . hw_counters/{name} ports/1/hw_counters/{name} "
        f"hw_counters/{name},32 ports/1/hw_counters/{name},32 | grep ."
        for name in names)
    return _rise(lambda: named_numbers(lab.sh(node, script),
                                       r"(\w+)(?:,32)?:(\d+)$"))


def statistics(lab: Lab, node: str) -> Rise:
    """Watch how often the model takes each of its paths."""
    return _rise(lambda: dict(lab.card_property(node, "statistics")))


def wait_for_packets(lab: Lab, node: str, *paths: str,
                     count: int = 500) -> None:
    """Wait until each of these statistics has risen by more than count."""
    before = lab.card_property(node, "statistics")

    def all_are_busy() -> bool:
        now = lab.card_property(node, "statistics")
        return all(now[path] > before[path] + count for path in paths)

    wait_until(all_are_busy, "traffic flows")


def chip_counter(lab: Lab, node: str, name: str) -> int:
    """Read a counter's register, without the driver."""
    return int(lab.card_property(node, "inspect")["counters"].get(name, 0))
