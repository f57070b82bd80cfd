# The options that describe a lab, on a command line or in a reproduction.
#
# SPDX-License-Identifier: GPL-2.0-or-later

import argparse

from .cards import CARDS

KERNEL_CHOICES = "6.12|6.1|PATH"


def add_target_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--card", default="hfi1", metavar="|".join(CARDS),
                        help="rxe is Soft-RoCE over virtio-net, for "
                        "comparison (default: hfi1)")
    parser.add_argument("--kernel", default="6.12", metavar=KERNEL_CHOICES,
                        help="Debian's kernel, or a built kernel tree "
                        "(default: 6.12)")


def add_up_options(parser: argparse.ArgumentParser) -> None:
    def repeatable(option: str, metavar: str, text: str) -> None:
        parser.add_argument(option, action="append", default=[],
                            metavar=metavar, help=f"{text}; may be repeated")

    add_target_options(parser)
    parser.add_argument("--nodes", type=int, default=2, metavar="N",
                        help="more than two implies --switch (default: 2)")
    parser.add_argument("--switch", action="store_true",
                        help="cable the nodes through hfi-switch")
    parser.add_argument("--topology", metavar="FILE",
                        help="through the switches of a file in "
                        "ibnetdiscover's format; the nodes are its first "
                        "hosts")
    repeatable("--module", "FILE.ko", "load this build of a module in place "
               "of the stock one")
    repeatable("--append", "TEXT", "more for the kernel's command line")
    repeatable("--modparam", "'K=V ...'", "parameters for the card's driver")
    repeatable("--device-opt", "K=V", "a property for every card")
    parser.add_argument("--share", metavar="DIR",
                        help="a host folder, at /share in every guest")
    parser.add_argument("--capture", metavar="FILE",
                        help="write every packet there, for Wireshark")
    parser.add_argument("--no-sm", action="store_true",
                        help="start no subnet manager; return at Init")
    parser.add_argument("--cable", choices=("shm", "tcp", "peer"),
                        default="shm", help="shared memory, TCP on loopback, "
                        "or both cards in n0 (default: shm)")
    parser.add_argument("--gdb", action="store_true",
                        help="a gdb stub for each guest, at nX/gdb.sock")
    repeatable("--trace", "PATTERN", "QEMU trace events, for nX/qemu.log")
    repeatable("--qemu-arg", "ARG", "one more word for every QEMU, as in "
               "--qemu-arg=-smp --qemu-arg=2")
