# Which functions of the stock drivers the tests run.
#
# QEMU logs a block of guest code when it first translates it, which is when
# it is first about to run. So the guests need no tracing and lose no speed.
#
# SPDX-License-Identifier: GPL-2.0-or-later

import re
from pathlib import Path

from harness import TIMEOUT, Lab
from hfi_lab.driver import Builder
from hfi_lab.options import config_from_words

MODULE_AREA = "0xffffffffc0000000..0xffffffffff000000"
LOG_TRANSLATIONS = tuple(f"--qemu-arg={word}" for word in (
    "-d", "guest_errors,unimp,in_asm", "-dfilter", MODULE_AREA))
TRANSLATION_LINE = re.compile(r"^(-{16}|IN: .*|0x[0-9a-f]+: .*|)\n",
                              re.MULTILINE)

# Before this runs, a module's addresses may hold another module's code.
FIRST_FUNCTION = {"hfi1": "node_affinity_init", "ib_qib": "qib_init_one"}
# ib_qib's code for its later chips, and for hardware that only they have
OTHER_CHIPS = re.compile(r"7220|7322|sdma|qsfp|dca")

NOT_A_FUNCTION = re.compile(r"^__pfx_|\.cold")
TRACE_PLUMBING = re.compile(
    r"^(__traceiter_|__probestub_|__bpf_trace_|perf_trace_|trace_event_|"
    r"do_trace_event_|trace_raw_output_|__SCT__tp_func_|__hfi1_trace_)")


def for_other_chips() -> set[str]:
    """Return the functions that ib_qib defines only in such files."""
    ours: set[str] = set()
    theirs: set[str] = set()
    source = Builder(config_from_words(["--card=qle7140"])).source
    for path in source.glob("*.c"):
        (theirs if OTHER_CHIPS.search(path.name) else ours).update(re.findall(
            r"^(?:\w[^(\n]*[ *])?(\w+)\([^;{]*\{", path.read_text(),
            re.MULTILINE))
    return theirs - ours


class Coverage:
    def __init__(self, module: str) -> None:
        self.module = module
        self.functions: set[str] = set()
        self.run: set[str] = set()

    def add(self, symbols: dict[str, str], log: str) -> None:
        """Take in one load of the module: its functions, by address."""
        if self.module == "ib_qib":
            absent = for_other_chips()
            symbols = {address: name for address, name in symbols.items()
                       if name not in absent and not OTHER_CHIPS.search(name)}
        self.functions.update(symbols.values())
        started = False
        for address in re.findall(r"^IN: .*\n0x(\w+):", log, re.MULTILINE):
            started |= symbols.get(address) == FIRST_FUNCTION[self.module]
            if started and address in symbols:
                self.run.add(symbols[address])

    def write(self, path: Path) -> None:
        path.write_text("".join(
            f"{'run' if name in self.run else 'not-run'} {name}\n"
            for name in sorted(self.functions)))

    def __str__(self) -> str:
        return (f"{len(self.run)} of {self.module}'s {len(self.functions)} "
                "functions ran "
                f"({len(self.run) / max(1, len(self.functions)):.1%})")


class CoveredLab(Lab):
    """A lab that follows the module's loads, since each may move it."""

    def __init__(self, folder: Path, drivers: dict[str, Coverage]) -> None:
        super().__init__(folder)
        self.drivers = drivers
        self.coverage = drivers["hfi1"]
        self.symbols: dict[str, dict[str, str]] = {}
        self.log_read: dict[str, int] = {}

    def check(self, *args: str, timeout: float = TIMEOUT) -> str:
        match args:
            case ("up", *_):
                args += LOG_TRANSLATIONS
                if "qle7140" in args:
                    self.coverage = self.drivers["ib_qib"]
            case ("restart", node):
                self._collect(node)
                del self.log_read[node]
        output = super().check(*args, timeout=timeout)
        match args:
            case ("up", *_):
                for node in self.nodes():
                    self._read_symbols(node)
            case (("restart", node)
                  | ("exec", node, "--", "modprobe", "hfi1", *_)):
                self._read_symbols(node)
            case ("exec", node, "--", "rmmod", _):
                self._collect(node)
            case ("down",):
                for node in list(self.symbols):
                    self._collect(node)
        return output

    def log(self, node: str, name: str) -> str:
        return TRANSLATION_LINE.sub("", super().log(node, name))

    def _read_symbols(self, node: str) -> None:
        table = self.sh(node, f"grep -F '[{self.coverage.module}]' "
                        "/proc/kallsyms || true")
        # The compiler's variants, such as f.isra.0, count as their original.
        self.symbols[node] = {
            address: name.partition(".")[0] for address, name
            in re.findall(r"^(\w+) [tT] (\S+)", table, re.MULTILINE)
            if not NOT_A_FUNCTION.search(name)
            and not TRACE_PLUMBING.search(name)}

    def _collect(self, node: str) -> None:
        log = super().log(node, "qemu.log")
        self.coverage.add(self.symbols.pop(node),
                          log[self.log_read.get(node, 0):])
        self.log_read[node] = len(log)
