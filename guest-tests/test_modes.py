# The driver's other modes, and the card's variants. Each test combines some,
# and shows from a counter or a register that every one was in use.
#
# SPDX-License-Identifier: GPL-2.0-or-later

import re
from enum import IntFlag

import pytest
from counters import counting, debugfs, opcodes_received, statistics
from driver import LOOPBACK_SM, load, reload_everywhere, sm_setting, unload
from harness import MIB
from logs import assert_quiet
from traffic import assert_data_flows, verify

VERBS_INTERRUPT, RC_WRITE_MIDDLE = 257, 7
TID_WRITE_DATA_LAST, TID_READ_RESPONSE = "e3", "e5"
QOS_RULE = "rsm3-matches"


class Cap(IntFlag):
    DEFAULT = 0x4c09a08cb9a
    DMA_TAIL = 1 << 0
    AHG = 1 << 2
    TID_RDMA = 1 << 5
    SDMA_HEAD_FROM_MEMORY = 1 << 6
    PACKED_EAGER = 1 << 7
    NO_DROP = 3 << 8
    OPFN = 1 << 16


def cap_mask(on=0, off=0):
    return f"cap_mask={int(Cap.DEFAULT | on) & ~int(off):#x}"


def engines(lab, node):
    """Return each SDMA engine's head, in its register and in memory."""
    return re.findall(r"H\(HW\) (\w+) .* H\(D\) (\w+)",
                      debugfs(lab, node, "sdes"))


def test_dma_tail_ahg_sdma_head_and_tid_rdma(spare_lab):
    lab = spare_lab
    reload_everywhere(lab, cap_mask(
        on=Cap.DMA_TAIL | Cap.AHG | Cap.SDMA_HEAD_FROM_MEMORY | Cap.TID_RDMA
        | Cap.OPFN))
    with statistics(lab, "n0") as sink, statistics(lab, "n1") as source:
        traffic = verify(lab, "rc-send", 300, MIB)
    assert "nodma_rtail" not in debugfs(lab, "n0", "rcds")
    assert sink["data-tail-writes"] > 100
    assert source["ahg-packets"] > traffic.packets // 2
    heads = engines(lab, "n1")
    assert any(register == memory != "0x0" for register, memory in heads)

    for operation, opcode in (("rc-write", TID_WRITE_DATA_LAST),
                              ("rc-read", TID_READ_RESPONSE)):
        with (statistics(lab, "n0") as sink,
              opcodes_received(lab, "n0") as opcodes):
            # A responder that is out of flows has the request sent again.
            verify(lab, operation, 200, 4 * MIB, options="-p -l20")
        assert sink["error-packets"] == sink["receive-drops"] == 0
        assert opcodes[opcode]
        assert sink["expected-packets"] > 1000
        assert sink["suppressed-headers"] > 1000


def test_one_packet_per_buffer_one_engine_no_pio_and_krcvqs(spare_lab):
    lab = spare_lab
    reload_everywhere(lab, cap_mask(off=Cap.PACKED_EAGER), "num_sdma=1",
                      "num_vls=1", "piothreshold=0", "krcvqs=4")
    with statistics(lab, "n0") as sink, statistics(lab, "n1") as source:
        traffic = verify(lab, "rc-send", 2000, 256)
    # Some of the messages are empty, and take no buffer.
    assert sink["eager-buffers"] > traffic.packets * 0.8
    assert source["sdma-packets"] >= traffic.packets > source["pio-packets"]
    assert len(engines(lab, "n1")) == 1
    assert_data_flows(lab)


def test_receive_queues_by_lane(spare_lab):
    lab = spare_lab
    reload_everywhere(lab, "num_vls=2", "krcvqs=2,2")
    with statistics(lab, "n0") as sink:
        traffic = verify(lab, "rc-write", 300, MIB)
    assert sink[QOS_RULE] >= traffic.packets


SMALLEST_QUEUES = ("rcvhdrcnt=64", "eager_buffer_size=1")


def leave_the_queue_unserved(lab):
    """Make it fill for a moment, however quick the receiver is."""
    for fault in ("lost-interrupt", "spurious-interrupt after=200000"):
        lab.check("fault", "n0", *fault.split(), f"source={VERBS_INTERRUPT}",
                  "on=receive", f"match={RC_WRITE_MIDDLE}")


def test_smallest_queues_and_small_entries_hold_the_sender(spare_lab):
    lab = spare_lab
    # IPoIB's multicast has a GRH, for which such entries have no room.
    lab.excuses.add("a 68-byte header does not fit")
    reload_everywhere(lab, *SMALLEST_QUEUES, "hdrq_entsize=16")
    assert "cnt 64 entsize 16" in debugfs(lab, "n0", "rcds")
    leave_the_queue_unserved(lab)
    with statistics(lab, "n0") as sink:
        traffic = verify(lab, "rc-write", 300, MIB)
    assert sink["header-queue-wraps"] >= traffic.packets // 64
    assert sink["eager-wraps"] >= traffic.bytes // MIB
    assert sink["receive-stalls"]


def test_drop_mode(spare_lab):
    lab = spare_lab
    reload_everywhere(lab, cap_mask(off=Cap.NO_DROP), "rcvhdrcnt=64")
    leave_the_queue_unserved(lab)
    with statistics(lab, "n0") as sink:
        verify(lab, "rc-write", 100, MIB, options="-l16")
    assert sink["receive-drops"] and not sink["receive-stalls"]


def assert_loops_back(lab):
    lab.exec("n0", "hfi-node", "wait-active")
    with counting(lab, "n0") as near:
        traffic = verify(lab, "rc-write", 200, MIB, "n0", "n0")
    assert near["port_xmit_packets"] >= traffic.packets
    assert near["port_rcv_packets"] >= traffic.packets


@pytest.mark.parametrize("mode", [1, 2], ids=["serdes", "lcb"])
def test_internal_loopback(spare_lab, mode):
    lab = spare_lab
    unload(lab, "n0")
    with sm_setting(lab, LOOPBACK_SM), statistics(lab, "n1") as far:
        load(lab, "n0", f"loopback={mode}")
        assert_loops_back(lab)
    assert not far["header-entries"]


@pytest.mark.slow
def test_loopback_cable(new_lab):
    with new_lab.up("--no-sm", "--modparam", "loopback=3", "--device-opt",
                    "chardev=", "--device-opt", "peer=hfi0") as lab:
        with sm_setting(lab, LOOPBACK_SM):
            lab.exec("n0", "hfi-node", "start-sm")
            assert_loops_back(lab)
        assert_quiet(lab)


@pytest.mark.slow
def test_a0_at_gen2_with_optics_four_cpus_and_an_iommu(new_lab):
    qemu_args = ["-smp", "4", "-device", "intel-iommu"]
    with new_lab.up("--device-opt=stepping=A0", "--device-opt=pcie-speed=5",
                    "--device-opt=medium=optical",
                    *(f"--qemu-arg={arg}" for arg in qemu_args)) as lab:
        assert_data_flows(lab)
        verify(lab, "rc-write", 100, 8 * MIB)
        facts = lab.sh("n1", """
            cd /sys/class/infiniband/hfi1_0
            grep . boardversion nctxts device/current_link_speed \\
                device/iommu_group/type
            opainfo; dmesg""")
        for fact in ("ChipRev 7.0,", "nctxts:4", "link_speed:8.0 GT/s",
                     "PCIe,5000MHz", "type:DMA", "QSFP AOC"):
            assert fact in facts
        assert_quiet(lab)
