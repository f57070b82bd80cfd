# Traffic between two ports: stock tools, and our own hfi-verify.
#
# SPDX-License-Identifier: GPL-2.0-or-later

import os
import re
from dataclasses import dataclass

from harness import BUILD, NODES, Lab, Result, finish, output_of
from hfi_lab.workloads import IDLE_PRIORITY, PERFTEST_PORT, perftest_rows

PINGPONG_PORT = PERFTEST_PORT
VERIFIER, VERIFIER_PORT = BUILD / "guest-tests/hfi-verify", 5001


def serve(lab: Lab, port: int, server: list[str], client: list[str]) -> str:
    """Run a server on n0 and a client on n1; return the client's output."""
    with lab.start("exec", "n0", "--", *IDLE_PRIORITY, *server) as serving:
        lab.exec("n0", "hfi-node", "wait-listen", str(port), timeout=30)
        output = lab.exec("n1", *IDLE_PRIORITY, *client)
        # Some of the tools report wrong data but still exit with status 0.
        return output + output_of(finish(serving))


def perftest(lab: Lab, tool: str, *options: str) -> dict[int, list[float]]:
    """Return the columns of the client's row for each message size."""
    command = [tool, "--CPU-freq", *options]
    return perftest_rows(serve(lab, PERFTEST_PORT, command, [*command, "n0"]))


@dataclass
class Verified:
    messages: int
    packets: int
    bytes: int


def run_verifier(lab: Lab, source: list[str], sink: list[str],
                 *arguments: str) -> tuple[Result, Result]:
    """Run both ends, each given as its node and then its own options."""
    def command(node: str, *options: str) -> list[str]:
        lab.install(node, VERIFIER)
        return ["exec", node, "--", "hfi-verify", *options, *arguments]

    commands = command(*source, "source"), command(*sink, "sink")
    (from_sink, to_source), (from_source, to_sink) = os.pipe(), os.pipe()
    with (lab.start(*commands[0], stdin=from_sink, stdout=to_sink) as sending,
          lab.start(*commands[1], stdin=from_source,
                    stdout=to_source) as checking):
        for end in (from_sink, to_source, from_source, to_sink):
            os.close(end)
        return finish(sending), finish(checking)


def verify(lab: Lab, operation: str, count: int, max_size: int,
           source: str = "n1", sink: str = "n0",
           options: str = "") -> Verified:
    """Move messages and compare every byte. An end is "NODE [OPTION...]"."""
    sent, checked = run_verifier(
        lab, f"{source} {options}".split(), f"{sink} {options}".split(),
        operation, str(count), str(max_size))
    assert sent.returncode == checked.returncode == 0, (
        f"source: {sent.stderr}\nsink: {checked.stderr}")
    verified = Verified(*map(int, re.findall(r"\d+", checked.stderr)))
    assert verified.messages == count
    return verified


def start_detached(lab: Lab, node: str, name: str, script: str) -> None:
    """Start a job that needs no connection to the host."""
    lab.sh(node, f"rm -f /tmp/{name}.status; (set +e; ({script}); "
           f"echo $? >/tmp/{name}.status) </dev/null >/tmp/{name}.log 2>&1 &")


def await_detached(lab: Lab, node: str, name: str) -> str:
    """Return the job's output; it has to succeed."""
    return lab.sh(node, f"until [ -s /tmp/{name}.status ]; do sleep 0.2; done"
                  f"; cat /tmp/{name}.log; exit $(cat /tmp/{name}.status)")


def start_verifier(lab: Lab, arguments: str) -> None:
    """Detach the jobs "sink" on n0 and "source" on n1, joined by IPoIB."""
    for node in NODES:
        lab.install(node, VERIFIER)
    start_detached(lab, "n0", "sink", f"busybox nc -l -p {VERIFIER_PORT} "
                   f"-e hfi-verify sink {arguments}")
    lab.exec("n0", "hfi-node", "wait-listen", str(VERIFIER_PORT))
    start_detached(lab, "n1", "source", f"busybox nc n0 {VERIFIER_PORT} "
                   f"-e hfi-verify source {arguments}")


def await_verifier(lab: Lab) -> None:
    assert await_detached(lab, "n0", "sink").startswith("verified ")
    await_detached(lab, "n1", "source")


def assert_data_flows(lab: Lab, ends: tuple[str, str] = NODES) -> None:
    """Check both directions; the sizes take both PIO and SDMA."""
    verify(lab, "rc-send", 100, 65536, *ends)
    verify(lab, "rc-read", 100, 65536, *ends)
