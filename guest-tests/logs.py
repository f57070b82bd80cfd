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


def kernel_complaints(dmesg: str) -> list[str]:
    """Pick from dmesg --raw, leaving out the kernel's own start-up."""
    lines = re.findall(r"^<(\d+)>(.*)$",
                       dmesg.rpartition("Run /init as init process")[2],
                       re.MULTILINE)
    return [text for level, text in lines
            if (int(level) <= WARNING_LEVEL or TROUBLE.search(text))
            and not HARMLESS.search(text)]


def assert_quiet(lab: Lab) -> None:
    for node in lab.nodes():
        assert kernel_complaints(lab.exec(node, "dmesg", "--raw")) == [], node
        assert lab.log(node, "qemu.log") == "", node
        assert lab.log(node, "stderr.log") == "", node
