# What a lab is made of, as "up" was told.
#
# SPDX-License-Identifier: GPL-2.0-or-later

import json
from dataclasses import asdict, dataclass

from .state import Lab

SM_NODE = 0


@dataclass(frozen=True)
class Config:
    card: str
    kernel: str
    modparams: list[str]
    device_opts: list[str]
    share: str | None
    capture: str | None
    sm: bool
    cable: str
    tcp_port: int | None    # of the cable; without one it is a UNIX socket
    traces: list[str]
    qemu_args: list[str]
    port_count: int = 2

    @property
    def cards_per_node(self) -> int:
        return self.port_count if self.cable == "peer" else 1

    @property
    def node_count(self) -> int:
        return self.port_count // self.cards_per_node

    def save(self, lab: Lab) -> None:
        with open(lab.config_path, "w") as file:
            json.dump(asdict(self), file, indent=2)

    @staticmethod
    def load(lab: Lab) -> "Config":
        with open(lab.config_path) as file:
            return Config(**json.load(file))
