# Take started guests from boot to a working fabric.
#
# SPDX-License-Identifier: GPL-2.0-or-later

import os
import time
from queue import SimpleQueue
from threading import Thread

from .capture import capture
from .cards import CARDS
from .config import SM_NODE, Config
from .report import LabError, say
from .state import GDB_SOCKET, Node

# Several times what each takes for two nodes on two busy cores, in seconds
BOOT_TIMEOUT = 120
STEP_TIMEOUT = 60


class BringUp:
    def __init__(self, config: Config) -> None:
        self.config = config
        self.card = CARDS[config.card]
        self.start_time = time.monotonic()

    def boot(self, nodes: list[Node]) -> None:
        self._step("booting", nodes, "hfi-node", "prepare",
                   timeout=BOOT_TIMEOUT)
        self._step(f"loading {self.card.module}", nodes,
                   "hfi-node", self.card.load_step, self.card.module)

    def connect(self, nodes: list[Node]) -> None:
        # The SM looks only every 5 s at a port that was not yet in Init, and
        # rests as long after a peer has failed to answer: so it starts last.
        self._step("training the link", nodes, "hfi-node", "wait-init")
        if self.card.sm_log:
            if not self.config.sm:
                return
            self._step("starting the subnet manager", [nodes[SM_NODE]],
                       "hfi-node", "start-sm")
            self._wait_for_sm(nodes, self.card.sm_log)
        self._step("waiting for IP", nodes[:1], "hfi-node", "wait-peer",
                   *(f"n{port}" for port in range(1, self.config.port_count)))

    def finish(self, nodes: list[Node], message: str) -> None:
        """Take the steps that a snapshot cannot hold."""
        if self.config.share:
            self._step("mounting /share", nodes, "hfi-node", "mount-share")
        self._step("setting the clock", nodes, "date", f"--set=@{time.time()}")
        for node in nodes if self.config.gdb else []:
            self.say(f"{node.name}'s gdb stub is {node.path(GDB_SOCKET)}")
        self.say(message)

    def say(self, message: str) -> None:
        say(f"{time.monotonic() - self.start_time:4.1f} s  {message}")

    def _wait_for_sm(self, nodes: list[Node], sm_log: str) -> None:
        try:
            self._step("waiting for Active", nodes, "hfi-node", "wait-active")
        except LabError as error:
            # The log is in the guest, and is about to go down with it.
            copy = nodes[SM_NODE].path(os.path.basename(sm_log))
            try:
                log = capture(nodes[SM_NODE], "cat", sm_log, timeout=5)
            except LabError:
                raise error from None
            with open(copy, "w") as file:
                file.write(log)
            raise LabError(f"{error}\nThe subnet manager's log is {copy}")

    def _step(self, doing: str, nodes: list[Node], *argv: str,
              timeout: float = STEP_TIMEOUT) -> None:
        """Run a command on all the nodes at once; fail with the first."""
        self.say(doing)
        timeout *= max(1, self.config.node_count / 2)
        failures: SimpleQueue[Exception | None] = SimpleQueue()

        def run(node: Node) -> None:
            try:
                capture(node, *argv, timeout=timeout)
                failures.put(None)
            except Exception as error:
                failures.put(error)

        # Daemons, so that a failure or Ctrl-C need not wait for the others
        for node in nodes:
            Thread(target=run, args=(node,), daemon=True).start()
        for _ in nodes:
            if failure := failures.get():
                raise LabError(f"while {doing}, {failure}")
