# Writes the rows of a CsrField table, from the FIELD() lines that are indented
# under each REG64() in the headers given.
#
# SPDX-License-Identifier: GPL-2.0-or-later

import re
import sys
from pathlib import Path


def main(output: Path, *headers: Path) -> None:
    rows = []
    register = ""
    for header in headers:
        for line in header.read_text().splitlines():
            if found := re.match(r"REG64\((\w+),", line):
                register = found[1]
            elif found := re.match(r" +FIELD\(\w+, (\w+), (\d+, \d+)\)", line):
                rows.append(f'{{ A_{register}, "{found[1]}", {found[2]} }},\n')
    output.write_text("".join(rows))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
