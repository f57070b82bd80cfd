# The benchmark's samples, summed up as a table or as JSON.
#
# SPDX-License-Identifier: GPL-2.0-or-later

import json
from collections import defaultdict
from dataclasses import dataclass, field
from statistics import median
from typing import Any

from .cards import CARDS
from .report import print_columns


@dataclass
class Row:
    """A measure's samples, by card and then by that card's set-up."""
    samples: dict[str, dict[str, list[float]]] = field(
        default_factory=lambda: defaultdict(lambda: defaultdict(list)))

    def summary(self, name: str, unit: str) -> dict[str, Any]:
        best = max if unit.endswith("/s") else min
        result: dict[str, Any] = {"name": name, "unit": unit}
        for card, setups in self.samples.items():
            setup = best(setups, key=lambda each: median(setups[each]))
            result[card] = {"median": median(setups[setup]), "setup": setup,
                            "min": min(setups[setup]),
                            "max": max(setups[setup])}
        for card in self.samples.keys() - {"rxe"}:
            if baseline := result.get("rxe", {}).get("median"):
                result[card]["ratio"] = result[card]["median"] / baseline
        return result


def _number(value: float) -> str:
    return f"{value:.0f}" if value >= 100 else f"{value:.3g}"


def _cell(result: dict[str, Any] | None) -> str:
    if not result:
        return ""
    text = _number(result["median"])
    if result["min"] != result["max"]:
        text += f" ({_number(result['min'])}-{_number(result['max'])})"
    if "ratio" in result:
        text += f" {_number(result['ratio'])}x"
    return text


def _print_table(rows: list[dict[str, Any]]) -> None:
    columns = [name for name in (*CARDS, "switch")
               if any(name in row for row in rows)]
    print_columns([["Median (range), ratio to rxe", "Unit", *columns]] + [
        [row["name"], row["unit"], *(_cell(row.get(name)) for name in columns)]
        for row in rows])


def print_results(rows: dict[tuple[str, str], Row], as_json: bool) -> None:
    summaries = [row.summary(*key) for key, row in rows.items()]
    if as_json:
        print(json.dumps(summaries, indent=2))
    else:
        _print_table(summaries)
