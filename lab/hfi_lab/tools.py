# Run the host's programs.
#
# SPDX-License-Identifier: GPL-2.0-or-later

import os
import subprocess
from pathlib import Path

from .report import LabError, printable


def run_tool(*argv: str | Path, stdin: bytes = b"",
             cwd: Path | None = None) -> bytes:
    """Run a program to its end and return what it printed."""
    # Debian leaves kmod's programs out of an ordinary user's PATH.
    path = os.environ.get("PATH", os.defpath) + ":/usr/sbin:/sbin"
    done = subprocess.run(argv, input=stdin, capture_output=True, cwd=cwd,
                          env={**os.environ, "PATH": path})
    if done.returncode:
        name = Path(argv[0]).name
        reason = printable(done.stderr).strip().removeprefix(f"{name}: ")
        raise LabError(f"{name} failed: {reason}")
    return done.stdout
