# The QEMU command line of a node.
#
# SPDX-License-Identifier: GPL-2.0-or-later

from dataclasses import dataclass
from pathlib import Path

from .cards import CARDS
from .config import Config
from .image import ROOT_IMAGE
from .kernel import KERNEL_IMAGE, MODULE_IMAGE
from .state import CONSOLE_LOG, GDB_SOCKET, INITRAMFS, QEMU_LOG, SSDT

# TCG runs "rep movsb" and carry-less multiplication slower than plain code.
CPU = "max,-erms,-fsrm,-fsrs,-pclmulqdq"
MEMORY_KIB = 1024 * 1024
MEMORY = f"{MEMORY_KIB}K"
KERNEL_ARGUMENTS = (
    "console=ttyS0", "loglevel=5",
    # With -no-reboot, a guest that has crashed ends its QEMU.
    "panic=-1", "oops=panic", "kasan.fault=panic",
    "mitigations=off", "hardened_usercopy=off",
    # The checks of the timer and the TSC can fail on a busy host.
    "no_timer_check", "tsc=reliable",
    # These tests take seconds under TCG.
    "cryptomgr.notests",
)

# hfi1 logs errors if its PCI bus is in no NUMA node, and q35's is in none.
# This is the AML for: Name (\_SB.PCI0._PXM, Zero)
PCI_NUMA_NODE_AML = b"\x08\\/\x03_SB_PCI0_PXM\x00"


@dataclass(frozen=True)
class Parts:
    """The folders of what a node is put together from."""
    build: Path
    image: Path
    kernel: Path


def option_value(text: str | Path) -> str:
    """Keep text from being read as more than one QEMU option."""
    return str(text).replace(",", ",,")


def _disk(path: Path) -> list[str]:
    return ["-drive",
            f"if=virtio,format=raw,readonly=on,file={option_value(path)}"]


def _cards(config: Config, node: int) -> list[str]:
    card = CARDS[config.card]
    if config.cable == "peer":
        arguments, plugs = [], ["peer=hfi1", "peer=hfi0"]
    else:
        arguments, plugs = card.cable(config, node), [card.plug]
    if config.capture and config.captures_at(node):
        plugs[0] += f",capture={option_value(config.capture)}"
    for slot, plug in enumerate(plugs):
        arguments += [
            "-device", f"pcie-root-port,id=rp{slot},chassis={slot + 1}",
            # Of two values for one property, QEMU takes the later.
            "-device", ",".join([card.device(node + slot), plug,
                                 f"id=hfi{slot}", f"bus=rp{slot}",
                                 *map(option_value, config.device_opts)])]
    return arguments


def qemu_command(parts: Parts, config: Config, node: int,
                 agent_fd: int, qmp_fd: int) -> list[str]:
    """Return the command, which is to be run in the node's folder."""
    command = [
        str(parts.build / "qemu-hfi"), "-name", f"n{node}",
        "-nodefaults", "-no-user-config", "-no-reboot", "-display", "none",
        "-machine", "q35,sata=off,smbus=off,i8042=off,vmport=off",
        "-cpu", CPU, "-m", MEMORY,
        "-object", f"memory-backend-ram,id=ram,size={MEMORY}",
        "-numa", "node,memdev=ram", "-acpitable", f"sig=SSDT,data={SSDT}",
        "-kernel", str(parts.kernel / KERNEL_IMAGE), "-initrd", INITRAMFS,
        "-append", " ".join([*KERNEL_ARGUMENTS,
                             *CARDS[config.card].kernel_args,
                             *["nokaslr"] * config.gdb,
                             *config.kernel_args]),
        "-serial", f"file:{CONSOLE_LOG}",
        "-d", "guest_errors,unimp", "-D", QEMU_LOG,
        "-chardev", f"socket,id=qmp,fd={qmp_fd},server=on,wait=off",
        "-mon", "qmp,mode=control",
        "-chardev", f"socket,id=agent,fd={agent_fd}",
        "-device", "virtio-serial-pci,max_ports=2",
        "-device", "virtserialport,chardev=agent,nr=1",
        *_cards(config, node),
        *_disk(parts.image / ROOT_IMAGE)]
    if (parts.kernel / MODULE_IMAGE).exists():
        command += _disk(parts.kernel / MODULE_IMAGE)
    if config.share:
        command += ["-fsdev", "local,id=share,security_model=none,"
                    f"multidevs=remap,path={option_value(config.share)}",
                    "-device", "virtio-9p-pci,fsdev=share,mount_tag=share"]
    if config.gdb:
        command += ["-gdb", f"unix:{GDB_SOCKET},server=on,wait=off"]
    for pattern in config.traces:
        command += ["-trace", f"enable={option_value(pattern)}"]
    return command + config.qemu_args
