# Show the state of a node's card.
#
# SPDX-License-Identifier: GPL-2.0-or-later

import json
from typing import Any

from .config import node_with_our_card
from .qmp import ask, card_property
from .report import print_columns
from .state import Lab

SECTIONS = ("link", "send-contexts", "send-buffers", "sdma-engines",
            "receive-contexts", "interrupts", "errors", "counters", "faults")


def _cell(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, dict):
        return f"{value['value']:#x} {value['fields']}"
    return " ".join(value) if isinstance(value, list) else str(value)


def _table(section: Any) -> list[list[str]]:
    if isinstance(section, dict):
        return [[key, _cell(section[key])] for key in sorted(section)]
    first = ("context", "engine", "source", "buffer")
    columns = sorted(section[0], key=lambda key: (key not in first, key))
    return [columns] + [[_cell(row[key]) for key in columns]
                        for row in section]


def inspect(lab: Lab, name: str, as_json: bool) -> None:
    node = node_with_our_card(lab, name)
    card = ask(node, "qom-get", card_property("inspect"))
    if as_json:
        print(json.dumps(card, indent=2, sort_keys=True))
        return
    for title in sorted(card, key=SECTIONS.index):
        print(f"{title}:" if card[title] else f"{title}: none")
        print_columns(_table(card[title]) if card[title] else [], indent="  ")
