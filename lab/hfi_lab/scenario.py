# Read a reproduction's file; docs/repros.md describes the format.
#
# SPDX-License-Identifier: GPL-2.0-or-later

import re
import shlex
from contextlib import chdir
from dataclasses import dataclass, field
from itertools import takewhile
from pathlib import Path
from textwrap import dedent

from .config import Config
from .driver import Edit
from .options import config_from_words
from .report import LabError

FOLDER = Path(__file__).parents[2] / "repros"
SUFFIX = ".repro"
MAX_BYTES = 64 * 1024
MAX_SECONDS = 86400

USAGE = {
    "up": "OPTION...", "undo": "FILE SED-SCRIPT", "symptom": "REGEX",
    "run": "NODE COMMAND", "start": "NODE COMMAND",
    "fault": "NODE KIND [KEY=VALUE...]", "expect": "NODE REGEX",
    "forbid": "NODE REGEX", "sleep": "SECONDS", "timeout": "SECONDS",
    "verify": "",
}


@dataclass
class Step:
    origin: str     # FILE:LINE
    verb: str
    subject: str    # the node or the file, if the verb takes one
    text: str

    def __str__(self) -> str:
        return " ".join(filter(None, (self.verb, self.subject,
                                      self.text.partition("\n")[0])))


@dataclass
class Scenario:
    config: Config = field(default_factory=lambda: config_from_words([]))
    edits: list[Edit] = field(default_factory=list)
    symptoms: list[str] = field(default_factory=list)
    steps: list[Step] = field(default_factory=list)


def summaries() -> dict[str, str]:
    """Return the first paragraph of each reproduction that we ship."""
    return {path.stem: " ".join(line[2:] for line in takewhile(
                lambda line: line.startswith("# "),
                path.read_text().splitlines()))
            for path in sorted(FOLDER.glob(f"*{SUFFIX}"))}


def _find(name: str) -> Path:
    if name in summaries() and not Path(name).is_file():
        return FOLDER / (name + SUFFIX)
    if not Path(name).exists():
        raise LabError(f"{name} is neither a file nor one of: "
                       + ", ".join(summaries()))
    return Path(name)


def _statements(path: Path) -> list[tuple[str, str]]:
    """Return each statement's origin and text, with the lines under it."""
    with open(path, encoding="utf-8-sig") as file:
        try:
            text = file.read(MAX_BYTES + 1)
        except UnicodeError:
            raise LabError(f"{path} is not UTF-8 text") from None
    if len(text) > MAX_BYTES:
        raise LabError(f"{path} is longer than {MAX_BYTES} characters")
    found: list[tuple[str, list[str]]] = []
    for number, line in enumerate(dedent(text).split("\n"), 1):
        if not line.strip() or line.lstrip().startswith("#"):
            continue
        if line[0].isspace() and found:
            found[-1][1].append(line.rstrip())
        else:
            found.append((f"{path}:{number}", [line.strip()]))
    return [(origin, f"{first}\n{dedent(chr(10).join(rest))}".strip())
            for origin, (first, *rest) in found]


def _first_word(text: str) -> tuple[str, str]:
    word, rest, *_ = *text.split(maxsplit=1), "", ""
    return word, rest


def _parse(origin: str, statement: str) -> Step:
    verb, text = _first_word(statement)
    verb, subject = verb.lower(), ""
    if verb not in USAGE:
        raise ValueError(f"{verb!r} is not one of: {', '.join(USAGE)}")
    usage = USAGE[verb]
    if usage.startswith(("NODE", "FILE")):
        subject, text = _first_word(text)
    if bool(text) != bool(usage) or "\0" in text:
        raise ValueError(f"write: {verb} {usage}".strip())
    if usage.endswith("REGEX"):
        re.compile(text)
    if usage == "SECONDS" and not (re.fullmatch(r"\d*\.?\d+", text)
                                   and float(text) <= MAX_SECONDS):
        raise ValueError(f"{text!r} is not a number of seconds up to "
                         f"{MAX_SECONDS}")
    is_node = usage.startswith("NODE") and ":" not in subject
    return Step(origin, verb, subject.lower() if is_node else subject, text)


def _add(scenario: Scenario, step: Step, folder: Path, first: bool) -> None:
    nodes = [f"n{index}" for index in range(scenario.config.node_count)]
    if step.verb == "up" and not first:
        raise ValueError("up must come first, and only once")
    elif step.verb == "up":
        with chdir(folder):
            scenario.config = config_from_words(shlex.split(step.text))
    elif step.verb == "undo":
        scenario.edits.append(Edit(step.subject, step.text, step.origin))
    elif step.verb == "symptom":
        scenario.symptoms.append(step.text)
    elif (step.subject and step.subject not in nodes
          and not (step.verb == "fault" and ":" in step.subject)):
        raise ValueError(f"no node {step.subject!r}; there are "
                         + ", ".join(nodes))
    else:
        scenario.steps.append(step)


def read_scenario(name: str) -> Scenario:
    path, scenario = _find(name), Scenario()
    for index, (origin, statement) in enumerate(_statements(path)):
        try:
            _add(scenario, _parse(origin, statement), path.parent, not index)
        except (ValueError, re.error, LabError) as error:
            raise LabError(f"{origin}: {error}") from None
    if not scenario.steps:
        raise LabError(f"{path} has no steps")
    return scenario
