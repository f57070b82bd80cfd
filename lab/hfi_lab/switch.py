# The lab's hfi-switch.
#
# SPDX-License-Identifier: GPL-2.0-or-later

import os
import shlex
import subprocess
from pathlib import Path

from . import interrupts, processes
from .cards import CARDS
from .config import Config
from .report import LabError, log_end
from .state import STDERR_LOG, Lab
from .tools import run_tool

GUID = "0x0011750102000001"
LEAST_PORTS = 8
# Ends the switch if the lifeline, its standard input, closes unwritten.
GUARD = ('exec 3<&0; ([ "$(head -c1 <&3 | wc -c)" = 1 ] || kill $$) '
         '>/dev/null 2>&1 & exec "$@" 3<&- </dev/null')


def start(lab: Lab, build: Path, config: Config, lifeline: int) -> None:
    """Return once it is listening."""
    command = [str(build / "hfi-switch"), f"--hosts={config.port_count}",
               f"--fabric={CARDS[config.card].fabric}"]
    command += ([f"--topology={config.topology}"] if config.topology else
                [f"--ports={max(LEAST_PORTS, config.port_count)}",
                 f"--guid={GUID}"])
    if config.capture:
        command.append(f"--capture={config.capture}")
    os.makedirs(lab.switch.folder, mode=0o700, exist_ok=True)
    log_path = lab.switch.path(STDERR_LOG)
    with interrupts.postponed(), open(log_path, "wb") as log:
        process = subprocess.Popen(
            ["sh", "-c", GUARD, "sh", *command, lab.switch.folder],
            stdin=lifeline, stdout=subprocess.PIPE, stderr=log,
            start_new_session=True)
        processes.record(lab.switch, switch=process.pid)
    assert process.stdout
    with process.stdout as output:
        if not output.readline():
            raise LabError("\n".join(log_end(log_path)))


def inject(lab: Lab, build: Path, words: list[str]) -> None:
    lab.require_up()
    if not Config.load(lab).switch:
        raise LabError(f"the lab has no switch, so no port {words[0]}")
    run_tool(str(build / "hfi-switch"), f"--fault={shlex.join(words)}",
             lab.switch.folder)
