# Read a capture as Wireshark does.
#
# SPDX-License-Identifier: GPL-2.0-or-later

import subprocess
from collections import Counter
from pathlib import Path


def count_fields(capture: Path, *fields: str) -> list[Counter[str]]:
    """Count each field's values. No packet may be malformed."""
    rows = subprocess.check_output(
        # It would take some random payloads for broken RPCs.
        ["tshark", "-n", "-r", capture, "--disable-protocol=rpcordma",
         "-Tfields", *(f"-e{name}" for name in ("_ws.malformed", *fields))],
        text=True, timeout=120).splitlines()
    malformed, *counts = map(Counter, zip(*(row.split("\t") for row in rows)))
    assert set(malformed) == {""}
    return counts
