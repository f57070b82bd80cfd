# hfi-lab's command line.
#
# SPDX-License-Identifier: GPL-2.0-or-later

import argparse
import signal
import sys
from typing import NoReturn

from .cards import CARDS
from .report import LabError, say
from .state import Lab
from .up_options import KERNEL_CHOICES, add_target_options, add_up_options

# As for env and git bisect: the lab has failed, and not what it was to run.
COULD_NOT_RUN = 125
RUNNERS = ("exec", "shell", "repro")


class Parser(argparse.ArgumentParser):
    def exit(self, status: int = 0, message: str | None = None) -> NoReturn:
        # git bisect would blame the commit for a mistyped option.
        super().exit(COULD_NOT_RUN if status and sys.argv[1:2] == ["repro"]
                     else status, message)


def _parser() -> argparse.ArgumentParser:
    parser = Parser(
        prog="hfi-lab", description="Boot and drive a small cluster of "
        "guests: n0, n1 and so on. $HFI_LAB_DIR picks the lab's state folder.")
    commands = parser.add_subparsers(dest="command", required=True,
                                     metavar="COMMAND")

    def command(name: str, text: str,
                node: bool = False) -> argparse.ArgumentParser:
        subparser = commands.add_parser(name, help=text, description=text)
        if node:
            subparser.add_argument("node", metavar="NODE")
        return subparser

    up = command("up", "start the lab and wait for its fabric")
    add_up_options(up)
    up.add_argument("--cold", action="store_true",
                    help="boot afresh, and neither use nor save a snapshot")
    execute = command("exec", "run a command in a guest", node=True)
    execute.add_argument("argv", nargs=argparse.REMAINDER, metavar="CMD")
    execute.usage = "%(prog)s [-h] NODE -- CMD [ARG...]"
    command("shell", "open a shell in a guest", node=True)
    command("status", "show each port's state and counters").add_argument(
        "--json", action="store_true", help="print JSON")
    command("qmp", "send one QMP command and print the reply",
            node=True).add_argument("json", metavar="JSON")
    command("inspect", "show the state of a node's card, decoded",
            node=True).add_argument("--json", action="store_true",
                                    help="print JSON")
    fault = command("fault", "inject a fault into a node's card, or a port "
                    "of a switch")
    fault.add_argument("node", nargs="?", metavar="NODE|SWITCH:PORT")
    fault.add_argument("kind", nargs="?", metavar="KIND")
    fault.add_argument("settings", nargs="*", metavar="KEY=VALUE")
    fault.add_argument("--list", nargs="?", const="hfi1",
                       choices=[name for name in CARDS if CARDS[name].fabric],
                       help="describe a card's kinds and their keys "
                       "(default: hfi1)")
    repro = command("repro", "run a reproduction in a lab of its own; the "
                    "status is 0 if it passes, 1 if the bug shows, and 125 "
                    "if it cannot run")
    repro.add_argument("name", nargs="?", metavar="NAME|FILE")
    repro.add_argument("--list", action="store_true", help="name them")
    repro.add_argument("--kernel", metavar=KERNEL_CHOICES,
                       help="in place of the reproduction's own choice")
    driver = repro.add_mutually_exclusive_group()
    driver.add_argument("--module", action="append", default=[],
                        metavar="FILE.ko", help="test this build of a module")
    driver.add_argument("--undo", action="store_true",
                        help="test a driver built with the fix undone")
    build = command("build-driver", "build the card's driver in DIR, and "
                    "print its path; a new DIR gets the kernel's own source")
    build.add_argument("folder", metavar="DIR")
    add_target_options(build)
    command("restart", "start a node, or the switch, afresh, whether it runs "
            "or not", node=True)
    command("save", "write the running lab's state to a new folder"
            ).add_argument("folder", metavar="DIR")
    command("restore", "start a lab from where it was saved"
            ).add_argument("folder", metavar="DIR")
    command("migrate", "move a running node to a new QEMU", node=True)
    command("down", "stop the lab")
    add_up_options(command("demo", "move data in a lab of its own"))
    bench = command("bench", "measure the card beside Soft-RoCE")
    bench.add_argument("--json", action="store_true", help="print JSON")
    suites = bench.add_mutually_exclusive_group()
    for suite, text in (("sweep", "every size, QP count, kernel and cable"),
                        ("soak", "memory over ten minutes of traffic")):
        suites.add_argument(f"--{suite}", action="store_const", const=suite,
                            dest="suite", help=f"measure {text} instead")
    command("image", "build the guest image, unless it is in the cache")
    return parser


def _use_lab(args: argparse.Namespace, build_dir: str) -> int:
    """Run a command that only talks to the lab, so has nothing to undo."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    lab = Lab()
    # Imports wait for their command, so that exec starts quickly.
    if args.command == "exec":
        from .execute import execute
        return execute(lab.node(args.node), args.argv)
    if args.command == "shell":
        from .terminal import shell
        return shell(lab.node(args.node))
    if args.command == "qmp":
        from .qmp import print_reply
        return print_reply(lab.node(args.node), args.json)
    if args.command == "inspect":
        from .inspection import inspect
        inspect(lab, args.node, args.json)
        return 0
    if args.command == "fault":
        from pathlib import Path

        from .fault import inject
        inject(lab, Path(build_dir), args.node, args.kind, args.settings)
        return 0
    from .status import print_status
    print_status(lab, args.json)
    return 0


def _manage_lab(args: argparse.Namespace, build_dir: str) -> int:
    from pathlib import Path

    from . import demo, driver, image, kernel, lifecycle, options, repro
    from .interrupts import raise_on_interrupt

    raise_on_interrupt()
    build = Path(build_dir)
    if args.command == "up":
        lifecycle.up(Lab(), build, options.config_from(args), args.cold)
    elif args.command == "bench":
        from .bench import bench
        bench(build, args.suite, args.json)
    elif args.command == "repro" and args.list:
        repro.list_repros()
    elif args.command == "repro":
        return repro.repro(build, args.name, args.kernel, args.module,
                           args.undo)
    elif args.command == "build-driver":
        config = options.config_from_words([f"--card={args.card}",
                                            f"--kernel={args.kernel}"])
        print(driver.Builder(config).build(Path(args.folder).absolute()))
    elif args.command == "restart" and args.node == "switch":
        lifecycle.restart_switch(Lab(), build)
    elif args.command == "restart":
        lifecycle.restart(Lab(), build, Lab().node(args.node))
    elif args.command == "save":
        lifecycle.save(Lab(), Path(args.folder).absolute())
    elif args.command == "restore":
        lifecycle.restore(Lab(), build, Path(args.folder).absolute())
    elif args.command == "migrate":
        lifecycle.migrate(Lab(), build, Lab().node(args.node))
    elif args.command == "down":
        lifecycle.down(Lab())
    elif args.command == "demo":
        demo.demo(build, options.config_from(args))
    else:
        for series in kernel.DEBIAN_SERIES:
            kernel.prepare_kernel(series, image.guest_image())
    return 0


def main(build_dir: str) -> int:
    parser = _parser()
    args = parser.parse_args()
    if args.command == "exec" and not args.argv:
        parser.error("exec needs a command: hfi-lab exec NODE -- CMD [ARG...]")
    if args.command == "fault" and not (args.list or args.kind):
        parser.error("fault needs NODE and KIND, or --list")
    if args.command == "repro" and not (args.list or args.name):
        parser.error("repro needs NAME or FILE, or --list")
    try:
        if args.command == "fault" and args.list:
            from .fault import list_faults
            print(list_faults(build_dir, args.list), end="")
            return 0
        if args.command in ("exec", "shell", "qmp", "status", "inspect",
                            "fault"):
            return _use_lab(args, build_dir)
        return _manage_lab(args, build_dir)
    except KeyboardInterrupt:
        say("interrupted")
        return 128 + signal.SIGINT
    except BrokenPipeError:
        return 128 + signal.SIGPIPE
    except (LabError, OSError) as error:
        say(str(error))
        return COULD_NOT_RUN if args.command in RUNNERS else 1
