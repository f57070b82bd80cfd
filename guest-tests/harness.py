# Drive a lab as a user does, through the hfi-lab command.
#
# SPDX-License-Identifier: GPL-2.0-or-later

import json
import os
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from hfi_lab import state

SOURCE = Path(__file__).parents[1]
BUILD = Path(os.environ.get("HFI_BUILD", "build")).resolve()
NODES = ("n0", "n1")
CARDS = ("hfi1", "qle7140")
# The bytes in a unit of a port's data counters
DATA_UNIT = {"hfi1": 8, "qle7140": 4}
KERNELS = ("6.12", "6.1")
REPROS = sorted(SOURCE.glob("repros/*.repro"))
TIMEOUT = 120
KIB, MIB = 1024, 1024 * 1024

Process = subprocess.Popen[bytes]
Result = subprocess.CompletedProcess[str]


def wait_until(condition: Callable[[], object], what: str,
               timeout: float = 60) -> None:
    deadline = time.monotonic() + timeout
    while not condition():
        assert time.monotonic() < deadline, f"timed out waiting until {what}"
        time.sleep(0.1)


class Lab:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.environment = {**os.environ, "HFI_LAB_DIR": str(folder)}
        # Patterns of log lines that are no news, for as long as the lab runs
        self.excuses: set[str] = set()

    @contextmanager
    def start(self, *args: str, **options: Any) -> Iterator[Process]:
        """Run hfi-lab beside the caller, and no longer than the block."""
        options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE,
                   "stderr": subprocess.PIPE, **options}
        with subprocess.Popen([BUILD / "hfi-lab", *args],
                              env=self.environment, **options) as process:
            try:
                yield process
            finally:
                process.kill()

    def run(self, *args: str, timeout: float = TIMEOUT) -> Result:
        with self.start(*args) as process:
            return finish(process, timeout)

    def check(self, *args: str, timeout: float = TIMEOUT) -> str:
        """Return the output of an hfi-lab command that has to succeed."""
        return output_of(self.run(*args, timeout=timeout))

    def exec(self, node: str, *argv: str, timeout: float = TIMEOUT) -> str:
        return self.check("exec", node, "--", *argv, timeout=timeout)

    def sh(self, node: str, script: str) -> str:
        return self.exec(node, "sh", "-ec", script)

    @contextmanager
    def up(self, *options: str) -> Iterator["Lab"]:
        try:
            # Long enough to build the image, should it not be in the cache
            self.check("up", "--cold", *options, timeout=600)
            yield self
        finally:
            self.check("down")

    def internals(self) -> state.Lab:
        """Return the lab as hfi_lab's own functions take it."""
        return state.Lab(str(self.folder))

    def ports(self) -> list[dict[str, Any]]:
        return list(json.loads(self.check("status", "--json")))

    def nodes(self) -> list[str]:
        return sorted(path.name for path in self.folder.glob("n[0-9]*"))

    def states(self) -> list[str]:
        return [port["state"] for port in self.ports()]

    def qmp(self, node: str, command: str, **arguments: object) -> Any:
        return json.loads(self.check("qmp", node, json.dumps({
            "execute": command, "arguments": arguments})))["return"]

    def card_property(self, node: str, name: str) -> Any:
        return self.qmp(node, "qom-get", path="hfi0", property=name)

    def inject(self, node: str, *faults: str) -> None:
        """All in one request, so that they count the same events."""
        self.qmp(node, "qom-set", path="hfi0", property="fault",
                 value=";".join(faults))

    def install(self, node: str, program: Path) -> None:
        """Copy a program of the host's into the node's PATH."""
        with (open(program, "rb") as content,
              self.start("exec", node, "--", "sh", "-ec",
                         'install /dev/stdin "$0.$$"; mv "$0.$$" "$0"',
                         f"/usr/local/bin/{program.name}",
                         stdin=content) as process):
            output_of(finish(process))

    def log(self, node: str, name: str) -> str:
        return (self.folder / node / name).read_text()

    def processes(self) -> list[int]:
        """Return the live processes whose stderr is one of our logs."""
        found = []
        for process in Path("/proc").glob("[0-9]*"):
            try:
                log = os.readlink(process / "fd/2")
            except OSError:
                continue
            if Path(log).is_relative_to(self.folder):
                found.append(int(process.name))
        return found


def finish(process: Process, timeout: float = TIMEOUT) -> Result:
    stdout, stderr = (
        (stream or b"").decode(errors="replace")
        for stream in process.communicate(timeout=timeout))
    return subprocess.CompletedProcess(process.args, process.returncode,
                                       stdout, stderr)


def output_of(result: Result) -> str:
    assert result.returncode == 0, (
        f"{result.args} ended with status {result.returncode}:\n"
        f"{result.stdout}{result.stderr}")
    return result.stdout
