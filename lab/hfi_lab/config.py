# What a lab is made of, as "up" was told.
#
# SPDX-License-Identifier: GPL-2.0-or-later

import json
from dataclasses import asdict, dataclass, field

from .cards import CARDS
from .report import LabError
from .state import Lab, Node

SM_NODE = 0


@dataclass(frozen=True)
class Config:
    card: str
    kernel: str
    modparams: list[str] = field(default_factory=list)
    device_opts: list[str] = field(default_factory=list)
    share: str | None = None
    capture: str | None = None
    sm: bool = True
    cable: str = "shm"
    tcp_port: int | None = None     # without one the cable is a UNIX socket
    traces: list[str] = field(default_factory=list)
    kernel_args: list[str] = field(default_factory=list)
    qemu_args: list[str] = field(default_factory=list)
    port_count: int = 2
    modules: list[str] = field(default_factory=list)
    gdb: bool = False
    switch: bool = False
    topology: str | None = None

    @property
    def cards_per_node(self) -> int:
        return self.port_count if self.cable == "peer" else 1

    @property
    def node_count(self) -> int:
        return self.port_count // self.cards_per_node

    def captures_at(self, node: int) -> bool:
        """With no switch, every packet passes the first port."""
        return node == 0 and not self.switch

    def save(self, lab: Lab) -> None:
        with open(lab.config_path, "w") as file:
            json.dump(asdict(self), file, indent=2)

    @staticmethod
    def load(lab: Lab) -> "Config":
        with open(lab.config_path) as file:
            try:
                return Config(**json.load(file))
            except (ValueError, TypeError) as error:
                raise LabError(f"{file.name} is damaged: {error}") from None


def node_with_our_card(lab: Lab, name: str) -> Node:
    node, card = lab.node(name), Config.load(lab).card
    if not CARDS[card].fabric:
        raise LabError(f"a lab with --card {card} has no emulated card to "
                       "inspect or to give faults")
    return node
