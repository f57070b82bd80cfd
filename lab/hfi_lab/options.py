# Check the options of "up" and turn them into a configuration.
#
# SPDX-License-Identifier: GPL-2.0-or-later

import argparse
import os
import re
import socket
from typing import NoReturn

from .cards import CARDS, TCP_HOST
from .config import Config
from .kernel import check_kernel
from .report import LabError
from .up_options import add_up_options

MAX_NODES = 48


def _settings(option: str, settings: list[str]) -> list[str]:
    for setting in settings:
        if not re.fullmatch(r"\w[\w.-]*=[^\n\\]*", setting, re.ASCII):
            raise LabError(f"{option} takes KEY=VALUE, not {setting!r}")
    return settings


def free_port() -> int:
    with socket.create_server((TCP_HOST, 0)) as probe:
        return int(probe.getsockname()[1])


def check_modules(paths: list[str]) -> list[str]:
    for path in paths:
        if not os.path.isfile(path):
            raise LabError(f"--module {path}: no such file")
    return [os.path.abspath(path) for path in paths]


def config_from(args: argparse.Namespace) -> Config:
    if args.card not in CARDS:
        raise LabError(f"--card {args.card}: choose from {', '.join(CARDS)}")
    if not 2 <= args.nodes <= MAX_NODES:
        raise LabError(f"--nodes {args.nodes} is not one of 2..{MAX_NODES}")
    switch = args.switch or args.nodes > 2 or args.topology is not None
    for what, asked in (("--cable peer", args.cable == "peer"),
                        ("--capture", args.capture is not None),
                        ("a switch", switch)):
        if asked and not CARDS[args.card].fabric:
            raise LabError(f"--card {args.card} cannot have {what}")
    if switch and args.cable != "shm":
        raise LabError(f"a lab with a switch cannot have --cable {args.cable}")
    if args.share is not None and not os.path.isdir(args.share):
        raise LabError(f"--share {args.share}: no such folder")
    return Config(
        card=args.card,
        kernel=check_kernel(args.kernel),
        modparams=_settings("--modparam", " ".join(args.modparam).split()),
        device_opts=_settings("--device-opt", args.device_opt),
        share=args.share and os.path.abspath(args.share),
        capture=args.capture and os.path.abspath(args.capture),
        sm=not args.no_sm,
        cable=args.cable,
        tcp_port=free_port() if args.cable == "tcp" else None,
        traces=args.trace,
        kernel_args=args.append,
        qemu_args=args.qemu_arg,
        modules=check_modules(args.module),
        gdb=args.gdb,
        port_count=args.nodes,
        switch=switch,
        topology=args.topology and os.path.abspath(args.topology))


def config_from_words(words: list[str]) -> Config:
    class Parser(argparse.ArgumentParser):
        def error(self, message: str) -> NoReturn:
            raise LabError(message)

    parser = Parser(add_help=False, allow_abbrev=False)
    add_up_options(parser)
    return config_from(parser.parse_args(words))
