# hfi-lab repro: play a scenario in a lab of its own, and judge the driver.
#
# SPDX-License-Identifier: GPL-2.0-or-later

import re
import textwrap
import time
from dataclasses import replace
from pathlib import Path

from . import lifecycle
from .capture import CommandFailed, capture
from .driver import Builder
from .fault import inject
from .kernel import check_kernel
from .options import check_modules
from .processes import stopped_nodes
from .report import LabError, log_end, say
from .scenario import Scenario, Step, read_scenario, summaries
from .state import CONSOLE_LOG, Lab, Node
from .workloads import rping

DEFAULT_TIMEOUT = 60.0
COMMAND_NOT_FOUND = 127
DMESG_LOG = "dmesg.log"


class Failure(Exception):
    """The driver has not done what the scenario expects."""


class Player:
    def __init__(self, lab: Lab, build: Path) -> None:
        self.lab = lab
        self.build = build
        self.timeout = DEFAULT_TIMEOUT

    def play(self, steps: list[Step]) -> None:
        self._everywhere("dmesg", "--clear")
        for step in steps:
            say(str(step))
            try:
                self._take(step)
                self._require_running()
            except (LabError, Failure) as error:
                kind = LabError if self._is_mistake(step, error) else Failure
                raise kind(f"{step.origin}: {error}") from None

    def _is_mistake(self, step: Step, error: Exception) -> bool:
        if isinstance(error, CommandFailed):
            return error.status == COMMAND_NOT_FOUND
        return step.verb == "fault" and not stopped_nodes(self.lab)

    def _take(self, step: Step) -> None:
        if step.verb == "timeout":
            self.timeout = float(step.text)
        elif step.verb == "sleep":
            time.sleep(float(step.text))
        elif step.verb == "fault":
            kind, *settings = step.text.split()
            inject(self.lab, self.build, step.subject, kind, settings)
        elif step.verb == "verify":
            self._everywhere("hfi-node", "wait-active")
            self._run(self.lab.nodes()[0], "hfi-node", "wait-peer",
                      self.lab.nodes()[-1].name if self.lab.nodes()[1:]
                      else "n1")
            rping(self.lab, 20, self.timeout)
        else:
            self._take_on(self.lab.node(step.subject), step.verb, step.text)

    def _take_on(self, node: Node, verb: str, text: str) -> None:
        if verb == "run":
            self._run(node, "sh", "-ec", text)
        elif verb == "start":
            self._run(node, "sh", "-c",
                      'sh -ec "$0" </dev/null >>/tmp/repro.log 2>&1 &', text)
        elif verb == "forbid":
            if line := _matching_line(text, self._run(node, "dmesg")):
                raise Failure(f"{node.name} has logged: {line}")
        else:
            deadline = time.monotonic() + self.timeout
            while not _matching_line(text, self._run(node, "dmesg")):
                if time.monotonic() > deadline:
                    raise Failure(f"{node.name} has not logged: {text}")
                time.sleep(0.2)

    def _run(self, node: Node, *argv: str) -> str:
        return capture(node, *argv, timeout=self.timeout)

    def _everywhere(self, *argv: str) -> None:
        for node in self.lab.nodes():
            self._run(node, *argv)

    def _require_running(self) -> None:
        for node in stopped_nodes(self.lab):
            raise Failure(f"{node.name} stopped{node.last_words()}")


def _matching_line(pattern: str, text: str) -> str | None:
    return next((line for line in text.splitlines()
                 if re.search(pattern, line)), None)


def _keep_kernel_log(node: Node) -> str:
    try:
        log = capture(node, "dmesg", timeout=5)
    except LabError:
        return "\n".join(log_end(node.path(CONSOLE_LOG)))
    Path(node.path(DMESG_LOG)).write_text(log)
    return log


def _play(lab: Lab, build: Path, scenario: Scenario) -> None:
    try:
        Player(lab, build).play(scenario.steps)
    except Failure as failure:
        report = f"FAILED at {failure}"
        evidence = "\n".join([*map(_keep_kernel_log, lab.nodes()), report])
        lines = [_matching_line(each, evidence) for each in scenario.symptoms]
        if lines and all(lines):
            report += "\nThe reported symptom has appeared:" + "".join(
                f"\n    {line}" for line in lines)
        raise Failure(f"{report}\nThe logs are in {lab.folder}") from None


def list_repros() -> None:
    for name, summary in summaries().items():
        print(textwrap.fill(summary, 79, initial_indent=f"{name:22}",
                            subsequent_indent=" " * 22))


def repro(build: Path, name: str, kernel: str | None, modules: list[str],
          undo: bool) -> int:
    scenario = read_scenario(name)
    config = scenario.config
    config = replace(config, kernel=check_kernel(kernel or config.kernel),
                     modules=check_modules(modules) or config.modules)
    if undo:
        if not scenario.edits:
            raise LabError(f"{name} has no fix to undo")
        config = replace(config, modules=[
            str(Builder(config).build_edited(scenario.edits))])
    try:
        with lifecycle.scratch_lab("repro") as lab:
            lifecycle.up(lab, build, config,
                         then=lambda: _play(lab, build, scenario))
    except Failure as failure:
        print(failure)
        return 1
    print("PASSED")
    return 0
