# hfi-lab up and down, and the commands that replace a lab's QEMUs.
#
# SPDX-License-Identifier: GPL-2.0-or-later

import os
import re
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from . import processes, snapshot, switch, transfer
from .bringup import BringUp
from .config import Config
from .disk import explaining_full_disk, lock
from .image import guest_image
from .kernel import prepare_kernel
from .launch import launch, remove_sockets
from .machine import Parts
from .report import LabError, say
from .scheduling import favour_devices
from .state import (INITRAMFS, INITRAMFS_FILES, MIGRATION, PROCESSES, SSDT,
                    Lab, Node)


def up(lab: Lab, build: Path, config: Config, cold: bool = False,
       then: Callable[[], None] = lambda: None) -> None:
    """Start a lab. It stays up only if then() also succeeds."""
    parts = _parts(build, config)
    with _new_lab(lab, config) as (nodes, lifeline):
        if config.switch:
            switch.start(lab, build, config, lifeline)
        if cold or not snapshot.is_possible(config):
            _start(lab, parts, config, nodes, lifeline)
        elif not _resume(parts, config, nodes, lifeline):
            _start(lab, parts, config, nodes, lifeline, save=True)
        then()


def save(lab: Lab, folder: Path) -> None:
    lab.require_up()
    if Config.load(lab).switch:
        raise LabError("a lab with a switch cannot be saved")
    with _locked(lab):
        folder.mkdir(mode=0o700)
        try:
            with explaining_full_disk(folder):
                transfer.write(folder, lab.nodes())
                shutil.copy(lab.config_path, folder)
        except BaseException:
            shutil.rmtree(folder)
            raise


def restore(lab: Lab, build: Path, folder: Path) -> None:
    saved = Lab(str(folder))
    if not saved.is_up():
        raise LabError(f"{folder} was not made by hfi-lab save")
    config = Config.load(saved)
    parts = _parts(build, config)
    with _new_lab(lab, config) as (nodes, lifeline):
        _keep_capture(config)
        _launch_waiting(parts, config, nodes, lifeline)
        _load(nodes, folder)


def migrate(lab: Lab, build: Path, node: Node) -> None:
    folder = Path(node.path(MIGRATION))
    with _locked(lab):
        config = Config.load(lab)
        parts = _parts(build, config)
        # After a failure, the state that was kept gets another try.
        if processes.is_running(node) or not (folder / node.name).exists():
            folder.mkdir(exist_ok=True)
            transfer.move_out(folder, node)
        _retire(config, node)

        def undo() -> None:
            processes.stop(node)
            say(f"{node.name}'s state is kept until migrate is repeated, or "
                "the lab goes down")

        with _on_trial(undo) as lifeline:
            _launch_waiting(parts, config, [node], lifeline)
            _load([node], folder)
        shutil.rmtree(folder)


def restart(lab: Lab, build: Path, node: Node) -> None:
    with _locked(lab):
        config = Config.load(lab)
        parts = _parts(build, config)
        _retire(config, node)
        shutil.rmtree(node.path(MIGRATION), ignore_errors=True)
        with _on_trial(undo=lambda: processes.stop(node)) as lifeline:
            _start(lab, parts, config, [node], lifeline)


def restart_switch(lab: Lab, build: Path) -> None:
    lab.require_up()
    with _locked(lab):
        config = Config.load(lab)
        if not config.switch:
            raise LabError("the lab has no switch")
        processes.stop(lab.switch)
        _keep_capture(config)
        with _on_trial(undo=lambda: processes.stop(lab.switch)) as lifeline:
            switch.start(lab, build, config, lifeline)
            BringUp(config).connect(lab.nodes())


def down(lab: Lab) -> None:
    if os.path.isdir(lab.folder):
        with _locked(lab):
            _clear(lab)


@contextmanager
def scratch_lab(purpose: str) -> Iterator[Lab]:
    """A failure leaves its folder, for the logs that the message names."""
    lab = Lab(tempfile.mkdtemp(prefix=f"hfi-{purpose}-"))
    has_failed = False
    try:
        yield lab
    except Exception:
        has_failed = True
        raise
    finally:
        down(lab)
        if not has_failed:
            shutil.rmtree(lab.folder)


def _parts(build: Path, config: Config) -> Parts:
    image = guest_image()
    return Parts(build, image, prepare_kernel(config.kernel, image))


def _keep_capture(config: Config) -> None:
    """Make way for a new capture; the old one becomes FILE.~N~."""
    if config.capture and os.path.isfile(config.capture):
        folder, name = os.path.split(config.capture)
        numbers = [int(match[1]) for entry in os.listdir(folder) if (
            match := re.fullmatch(rf"{re.escape(name)}\.~(\d+)~", entry))]
        # A symbolic link stays, so that the new capture goes where it leads.
        shutil.move(os.path.realpath(config.capture),
                    f"{config.capture}.~{max(numbers, default=0) + 1}~")


def _retire(config: Config, node: Node) -> None:
    """Stop a node that is about to be launched again."""
    processes.stop(node)
    if config.captures_at(node.index):
        _keep_capture(config)


def _start(lab: Lab, parts: Parts, config: Config, nodes: list[Node],
           lifeline: int, save: bool = False) -> None:
    bring_up = BringUp(config)
    for node in nodes:
        launch(parts, config, node, lifeline)
    bring_up.boot(nodes)
    favour_devices(nodes)
    stopped = [node.name for node in processes.stopped_nodes(lab)]
    if stopped and len(nodes) < config.node_count:
        bring_up.finish(nodes, f"no link until {', '.join(stopped)} is "
                        "restarted too")
        return
    bring_up.connect(lab.nodes())
    if save:
        bring_up.say("saving a snapshot, for the next time")
        snapshot.save(parts, config, nodes)
    bring_up.finish(nodes, "ready")


def _launch_waiting(parts: Parts, config: Config, nodes: list[Node],
                    lifeline: int) -> None:
    waiting = replace(config,
                      qemu_args=[*config.qemu_args, "-incoming", "defer"])
    for node in nodes:
        launch(parts, waiting, node, lifeline)


def _load(nodes: list[Node], folder: Path) -> None:
    transfer.resume(folder, nodes)
    favour_devices(nodes)


def _resume(parts: Parts, config: Config, nodes: list[Node],
            lifeline: int) -> bool:
    bring_up = BringUp(config)
    folder = snapshot.find(parts, config)
    if not folder:
        return False
    bring_up.say("resuming a snapshot; --cold boots afresh")
    _launch_waiting(parts, config, nodes, lifeline)
    try:
        _load(nodes, folder)
    except (LabError, OSError) as error:
        bring_up.say(f"discarding the snapshot, which does not load: {error}")
        for node in nodes:
            processes.stop(node)
        shutil.rmtree(folder, ignore_errors=True)
        return False
    bring_up.finish(nodes, "ready")
    return True


def _clear(lab: Lab) -> None:
    """Stop every node and remove all but its logs."""
    for node in reversed(lab.members()):
        processes.stop(node)
        remove_sockets(node)
        for scratch in (MIGRATION, INITRAMFS_FILES):
            shutil.rmtree(node.path(scratch), ignore_errors=True)
        for name in (INITRAMFS, SSDT, PROCESSES):
            Path(node.path(name)).unlink(missing_ok=True)
    Path(lab.config_path).unlink(missing_ok=True)


@contextmanager
def _new_lab(lab: Lab, config: Config) -> Iterator[tuple[list[Node], int]]:
    """Yield the nodes that are to be started, and their lifeline."""
    os.makedirs(lab.folder, mode=0o700, exist_ok=True)
    with _locked(lab):
        if any(map(processes.running, lab.members())):
            raise LabError(f"a lab is already up in {lab.folder}; stop it "
                           "with hfi-lab down, or set HFI_LAB_DIR")
        _clear(lab)
        with _on_trial(undo=lambda: _clear(lab)) as lifeline:
            config.save(lab)
            yield ([Node(lab, index) for index in range(config.node_count)],
                   lifeline)


@contextmanager
def _on_trial(undo: Callable[[], None]) -> Iterator[int]:
    """Yield the nodes' lifeline, which ends them even if we are killed."""
    lifeline, our_end = os.pipe()
    try:
        yield lifeline
        # A byte for each relay to take, and many to spare
        os.write(our_end, bytes(4096))
    except BaseException:
        undo()
        raise
    finally:
        os.close(lifeline)
        os.close(our_end)


@contextmanager
def _locked(lab: Lab) -> Iterator[None]:
    folder = os.open(lab.folder, os.O_DIRECTORY)
    try:
        lock(folder, f"finish in {lab.folder}")
        with explaining_full_disk(lab.folder):
            yield
    finally:
        os.close(folder)
