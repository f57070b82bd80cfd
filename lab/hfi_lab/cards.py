# What differs between the cards that a lab can have.
#
# SPDX-License-Identifier: GPL-2.0-or-later

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

# Every command reads this table, and exec cannot wait for dataclasses to load.
if TYPE_CHECKING:
    from .config import Config

# Both ends run in their node's folder.
CABLE_SOCKET = "../n0/cable.sock"
TCP_HOST = "127.0.0.1"
RECONNECT = "reconnect-ms=200"
OPA_FM_LOG = "/var/log/opa-fm.log"


class Card(NamedTuple):
    module: str                 # takes --modparam
    source: str                 # its folder under drivers/infiniband
    load_step: str              # of the guest's hfi-node
    sm_log: str | None          # in the guest, if the card needs a manager
    fabric: str | None          # of hfi-switch; None for a card not ours
    # The -device of the lab's Nth port, and the option that plugs it in
    device: Callable[[int], str]
    plug: str
    # QEMU's arguments for a node's end of the cable
    cable: Callable[["Config", int], list[str]]
    # Under the port's sysfs folder
    sent_counter: str
    received_counter: str
    error_counters: tuple[str, ...]
    kernel_args: tuple[str, ...] = ()


def _chardev_cable(config: "Config", node: int) -> list[str]:
    address = (f"host={TCP_HOST},port={config.tcp_port},nodelay=on"
               if config.tcp_port else f"path={CABLE_SOCKET}")
    role = RECONNECT if node else "server=on,wait=off"
    if config.switch:
        address, role = f"path=../switch/{node + 1}.sock", RECONNECT
    return ["-chardev", f"socket,id=cable,{address},{role}"]


def _netdev_cable(config: "Config", node: int) -> list[str]:
    address = (f"addr.type=inet,addr.host={TCP_HOST},"
               f"addr.port={config.tcp_port}" if config.tcp_port
               else f"addr.type=unix,addr.path={CABLE_SOCKET}")
    role = RECONNECT if node else "server=on"
    return ["-netdev", f"stream,id=cable,{address},{role}"]


def _our_card(device: str, first_guid: int, module: str, source: str,
              sm_log: str, fabric: str, *more_errors: str) -> Card:
    return Card(
        module=module, source=source, load_step="load-card", sm_log=sm_log,
        fabric=fabric,
        device=lambda port: f"{device},guid=0x{first_guid + port:016x}",
        plug="chardev=cable", cable=_chardev_cable,
        sent_counter="counters/port_xmit_packets",
        received_counter="counters/port_rcv_packets",
        error_counters=tuple(f"counters/{name}" for name in (
            "port_rcv_errors", "port_rcv_remote_physical_errors",
            "port_xmit_discards", "port_xmit_constraint_errors",
            "port_rcv_constraint_errors", "local_link_integrity_errors",
            "excessive_buffer_overrun_errors")) + more_errors)


def _virtio_net_device(port: int) -> str:
    # The timer batches packets: best for bandwidth. tx=bh is best for latency.
    return (f"virtio-net-pci,mac=52:54:00:00:00:{port + 1:02x},"
            "romfile=,tx=timer,x-txtimer=2000000,rx_queue_size=1024")


CARDS = {
    "hfi1": _our_card("hfi1", 0x0011750101000001, "hfi1", "hw/hfi1",
                      OPA_FM_LOG, "omni-path",
                      # No counter of the port's has the bad ICRCs.
                      "../../hw_counters/RxICrcErr,32"),
    "qle7140": _our_card("qle7140", 0x0011750000ff0001, "ib_qib", "hw/qib",
                         "/var/log/opensm.log", "infiniband"),
    "rxe": Card(
        module="rdma_rxe", source="sw/rxe", load_step="load-rxe",
        sm_log=None, fabric=None,
        device=_virtio_net_device, plug="netdev=cable", cable=_netdev_cable,
        sent_counter="hw_counters/sent_pkts",
        received_counter="hw_counters/rcvd_pkts",
        error_counters=tuple(f"hw_counters/{name}" for name in (
            "send_err", "out_of_seq_request", "retry_exceeded_err")),
        # hfi1 cannot have this: with AHG, it counts on zeroed allocations.
        kernel_args=("init_on_alloc=0",)),
}
