# What the guests' kernels and QEMUs must not have complained of.
#
# SPDX-License-Identifier: GPL-2.0-or-later

import re

from harness import Lab, wait_until

WARNING_LEVEL = 4
TROUBLE = re.compile(r"time.?out|timed out|error|fail|unable|unexpected|"
                     r"invalid|cannot", re.IGNORECASE)

HARMLESS = re.compile("|".join((
    # The driver says these of a real card too; the last, on a single CPU.
    r"unlocked secondary bus reset via: do_pcie_gen3_transition",
    r"per-lane errors: 0x0$",
    r"SubnSet\(OPA_PortInfo\) smlid",
    r"too large for completion vector affinity",
    # ib_qib times a small send buffer, in which each store traps.
    r"Performance problem: bandwidth to PIO buffers",
    # A flaw in the driver's debugfs code
    r"buggy .next function _ctx_stats_seq_next",
    # IPoIB polls on after it has rescheduled itself.
    r"ib0: Budget exhausted after napi rescheduled",
    # QEMU was there before the other end of its cable.
    r"Unable to connect character device cable",
    # The host was busy.
    r"hrtimer: interrupt took",
    r"workqueue: \w+ (\[\w+\] )?hogged CPU",
)))

# Linux 6.1 warns of rdmavt's own memcpy, before any hardware is involved.
FALSE_ALARM = re.compile(
    r"^.*cut here.*\n.*field-spanning write .* at drivers/infiniband/sw/rdmavt"
    r"(.*\n)*?.*end trace.*\n", re.MULTILINE)


def kernel_complaints(lab: Lab, node: str) -> list[str]:
    after_start_up = lab.exec(node, "dmesg", "--raw").rpartition(
        "Run /init as init process")[2]
    lines = re.findall(r"^<(\d+)>(.*)$", FALSE_ALARM.sub("", after_start_up),
                       re.MULTILINE)
    return [text for level, text in lines
            if int(level) <= WARNING_LEVEL or TROUBLE.search(text)]


def _news(lab: Lab, lines: list[str]) -> list[str]:
    return [line for line in lines if not HARMLESS.search(line)
            and not any(re.search(excuse, line) for excuse in lab.excuses)]


def await_message(lab: Lab, pattern: str, node: str = "n1") -> None:
    wait_until(lambda: re.search(pattern, lab.exec(node, "dmesg")),
               f"{node} logs {pattern!r}", timeout=30)


def expect_complaint(lab: Lab, node: str, pattern: str) -> None:
    """Require a message of the kernel, and excuse it this once."""
    lines = [text for text in _news(lab, kernel_complaints(lab, node))
             if re.search(pattern, text)]
    assert lines, f"{node} has not logged {pattern!r}"
    lab.excuses.update(map(re.escape, lines))


def assert_quiet(lab: Lab) -> None:
    """Fail if there is a new complaint; a shared lab's are reported once."""
    report = ""
    for node in lab.nodes():
        of_qemu = lab.log(node, "qemu.log") + lab.log(node, "stderr.log")
        for line in _news(lab, kernel_complaints(lab, node)
                          + of_qemu.splitlines()):
            lab.excuses.add(re.escape(line))
            report += f"\n{node}: {line}"
    if report:
        raise AssertionError("the logs are not quiet:" + report)
