# IPoIB, NVMe and NFS each move 256 MiB, and every byte is compared.
#
# The data is the start of the guests' root image: both ends have it, and
# being compressed it is far from regular.
#
# SPDX-License-Identifier: GPL-2.0-or-later

from contextlib import contextmanager

import pytest
from counters import counting, opcodes_received, statistics
from driver import reload_everywhere, sm_setting, wait_for_ipoib
from harness import DATA_UNIT, MIB, NODES, finish, output_of
from hfi_lab import ipoib
from logs import expect_complaint

SIZE = 256 * MIB
# By its path, or BusyBox would run its own
PRODUCE = f"/usr/bin/dd if=/dev/vda bs=1M count={SIZE}B"
COMPARE = f"cmp -n {SIZE} - /dev/vda"
TCP_PORT = 5000
RC_SEND_MIDDLE = "01"
AIP_RULE = "rsm2-matches"


@contextmanager
def crossing_the_cable(lab, *directions):
    with counting(lab, "n0") as counted:
        yield
    for direction in directions:
        assert counted[f"port_{direction}_data"] * DATA_UNIT["hfi1"] >= SIZE


def send_over_tcp(lab):
    # Both ends use the socket directly: bash opens it, and nc hands it over.
    with (crossing_the_cable(lab, "xmit"),
          lab.start("exec", "n0", "--", "busybox", "nc", "-l", "-p",
                    str(TCP_PORT), "-e", *PRODUCE.split()) as server):
        lab.exec("n0", "hfi-node", "wait-listen", str(TCP_PORT))
        lab.exec("n1", "bash", "-c", f"{COMPARE} </dev/tcp/n0/{TCP_PORT}")
        output_of(finish(server))


def test_ipoib_accelerated_datagrams(any_lab):
    with statistics(any_lab, "n1") as receiver:
        send_over_tcp(any_lab)
    assert receiver[AIP_RULE] >= SIZE // 2044


@pytest.mark.slow
def test_ipoib_large_mtu_and_connected_mode(spare_lab):
    with sm_setting(spare_lab, ipoib.LARGE_MTU_SM):
        reload_everywhere(spare_lab)
    wait_for_ipoib(spare_lab)
    ipoib.set_mode(spare_lab.internals(), "datagram")
    with statistics(spare_lab, "n1") as receiver:
        send_over_tcp(spare_lab)
    assert SIZE // ipoib.MTUS["datagram"] <= receiver[AIP_RULE] < SIZE // 4096

    ipoib.set_mode(spare_lab.internals(), "connected")
    with opcodes_received(spare_lab, "n1") as opcodes:
        send_over_tcp(spare_lab)
    assert opcodes[RC_SEND_MIDDLE] >= SIZE // ipoib.MTUS["connected"]
    for node in NODES:
        expect_complaint(spare_lab, node, "multicast packet drops")


def write_and_read_back(lab, path):
    with crossing_the_cable(lab, "rcv", "xmit"):
        lab.sh("n1", f"{PRODUCE} of={path} oflag=direct; "
               f"dd if={path} bs=1M iflag=direct | {COMPARE}")


def test_nvme_over_rdma(any_lab):
    any_lab.sh("n0", f"""
        modprobe nvmet-rdma
        mount -t configfs configfs /sys/kernel/config
        truncate -s {SIZE} /dev/shm/disk
        cd /sys/kernel/config/nvmet
        mkdir subsystems/lab subsystems/lab/namespaces/1 ports/1
        echo 1 >subsystems/lab/attr_allow_any_host
        cd subsystems/lab/namespaces/1
        echo /dev/shm/disk >device_path; echo 1 >buffered_io; echo 1 >enable
        cd ../../../../ports/1
        echo rdma >addr_trtype; echo ipv4 >addr_adrfam
        hostname -i >addr_traddr; echo 4420 >addr_trsvcid
        ln -s ../../subsystems/lab subsystems/lab""")
    any_lab.sh("n1", """
        modprobe nvme-rdma
        nvme connect -t rdma -n lab -a 192.0.2.1 -s 4420
        until [ -b /dev/nvme0n1 ]; do sleep 0.1; done""")
    write_and_read_back(any_lab, "/dev/nvme0n1")
    any_lab.exec("n1", "nvme", "disconnect", "-n", "lab")
    any_lab.sh("n0", """
        cd /sys/kernel/config/nvmet
        rm ports/1/subsystems/lab /dev/shm/disk
        rmdir ports/1 subsystems/lab/namespaces/1 subsystems/lab""")


@pytest.mark.slow
def test_nfs_over_rdma(any_lab):
    any_lab.sh("n0", """
        modprobe -a nfsd rpcrdma
        mount -t nfsd nfsd /proc/fs/nfsd
        rpcbind
        exportfs -o rw,fsid=1,no_root_squash,insecure n1:/dev/shm
        rpc.mountd
        rpc.nfsd --no-nfs-version 4 --rdma=20049 2""")
    any_lab.exec("n1", "mount", "-t", "nfs", "-o",
                 "vers=3,nolock,proto=rdma,port=20049", "n0:/dev/shm", "/mnt")
    write_and_read_back(any_lab, "/mnt/file")
    any_lab.sh("n1", "rm /mnt/file; umount /mnt")
    any_lab.sh("n0", "rpc.nfsd 0; pkill -x 'rpc.mountd|rpcbind'")
