# What the guests' kernels and QEMUs must not have complained of.
#
# SPDX-License-Identifier: GPL-2.0-or-later

import re

from harness import Lab

WARNING_LEVEL = 4
TROUBLE = re.compile(r"time.?out|timed out|error|fail|unable|unexpected|"
                     r"invalid|cannot", re.IGNORECASE)

HARMLESS = re.compile("|".join((
    # The driver says these of a real card too; the last, on a single CPU.
    r"SubnSet\(OPA_PortInfo\) smlid",
    r"too large for completion vector affinity",
    # The host was busy.
    r"hrtimer: interrupt took",
    r"workqueue: \w+ (\[\w+\] )?hogged CPU",
)))


def kernel_complaints(lab: Lab, node: str) -> list[str]:
    after_start_up = lab.exec(node, "dmesg", "--raw").rpartition(
        "Run /init as init process")[2]
    return [text for level, text
            in re.findall(r"^<(\d+)>(.*)$", after_start_up, re.MULTILINE)
            if (int(level) <= WARNING_LEVEL or TROUBLE.search(text))
            and not HARMLESS.search(text)
            and text not in lab.expected_complaints]


def expect_complaint(lab: Lab, node: str, pattern: str) -> None:
    """Require a message of the kernel, and excuse it this once."""
    lines = [text for text in kernel_complaints(lab, node)
             if re.search(pattern, text)]
    assert lines, f"{node} has not logged {pattern!r}"
    lab.expected_complaints.update(lines)


def assert_quiet(lab: Lab) -> None:
    for node in lab.nodes():
        assert kernel_complaints(lab, node) == [], node
        assert lab.log(node, "qemu.log") == "", node
        assert lab.log(node, "stderr.log") == "", node
