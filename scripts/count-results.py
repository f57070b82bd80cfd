# Adds up a TAP file and JUnit files into the last line of `make check`.
#
# SPDX-License-Identifier: GPL-2.0-or-later

import sys
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree


def outcome(case: ElementTree.Element) -> str:
    tags = {child.tag for child in case}
    if tags & {"failure", "error"}:
        return "failed"
    return "skipped" if "skipped" in tags else "passed"


def main(tap: Path, *junit: Path) -> int:
    counts = Counter("skipped" if "# SKIP" in line else
                     "passed" if line.startswith("ok") else "failed"
                     for line in tap.read_text().splitlines())
    for path in junit:
        if path.exists():
            cases = ElementTree.parse(path).iter("testcase")
            counts.update(map(outcome, cases))
        else:
            print(f"{path} was not written", file=sys.stderr)
            counts["failed"] += 1
    print(", ".join(f"{counts[name]} {name}"
                    for name in ("passed", "failed", "skipped")))
    return 1 if counts["failed"] else 0


if __name__ == "__main__":
    sys.exit(main(*map(Path, sys.argv[1:])))
