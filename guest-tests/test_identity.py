# The card looks to the guest as a real HFI 100 does.
#
# The expected text is from output that owners of real cards have posted.
#
# SPDX-License-Identifier: GPL-2.0-or-later

import pytest
from harness import NODES

DRIVER_LOG = (
    "Implementation: RTL silicon, revision 0x0",
    "Resetting CSRs with FLR",
    "SDMA chip_sdma_engines: 16",
    "SDMA chip_sdma_mem_size: 401408",
    "Using send context 16(143) for VL15",
    "8051 firmware version 1.27.0",
    "read_idle_message: read idle message 0x103",
    "read_idle_message: read idle message 0x203")
LSPCI = (
    "Fabric controller: Intel Corporation Omni-Path HFI Silicon 100 Series "
    "[discrete] (rev 1",
    "Subsystem: Intel Corporation Omni-Path HFI Silicon 100 Series [discrete]",
    "Interrupt: pin A",
    "(64-bit, non-prefetchable) [size=64M]",
    "[disabled] [size=128K]",
    "Capabilities: [40] Power Management version 3",
    "D1- D2- AuxCurrent=0mA PME(D0+,D1-,D2-,D3hot-,D3cold-)",
    "NoSoftRst+",
    "Capabilities: [70] Express (v2) Endpoint",
    "DevCap: MaxPayload 256 bytes, PhantFunc 0, Latency L0s unlimited, "
    "L1 <8us",
    "ExtTag+ AttnBtn- AttnInd- PwrInd- RBE+ FLReset+",
    "LnkCap: Port #0, Speed 8GT/s, Width x16, ASPM L1, Exit Latency L1 <64us",
    "ClockPM- Surprise- LLActRep- BwNot-",
    "LnkSta: Speed 8GT/s, Width x16",
    "SlotClk+",
    "Capabilities: [b0] MSI-X: Enable+ Count=256",
    "Capabilities: [100 v2] Advanced Error Reporting",
    "Capabilities: [148 v1] Secondary PCI Express",
    "Capabilities: [178 v1] Transaction Processing Hints",
    "Kernel driver in use: hfi1")
OPAINFO = (
    "PortState: Active",
    "LinkSpeed Act: 25Gb En: 25Gb",
    "LinkWidth Act: 4 En: 4",
    "LinkWidthDnGrd ActTx: 4 Rx: 4 En: 3,4",
    "LCRC Act: 14-bit En: 14-bit,16-bit,48-bit Mgmt: True",
    "QSFP Copper, 3m",
    "Link Quality: 5 (Excellent)")
DEVINFO = (
    "fw_ver: 1.27.0",
    "vendor_id: 0x1175",
    "vendor_part_id: 9456",
    "hw_ver: 0x1",
    "Omni-Path Host Fabric Interface Adapter 100 Series",
    "phys_port_cnt: 1",
    "state: PORT_ACTIVE",
    "max_mtu: 4096",
    "active_mtu: 4096",
    "link_layer: InfiniBand")
SYSFS = ("ChipABI 3.0, ChipRev 7.17, SW Compat 3", "100 Gb/sec (4X EDR)")


@pytest.mark.parametrize("command, phrases", [
    ("dmesg", DRIVER_LOG), ("lspci -vvv -d 8086:24f0", LSPCI),
    ("opainfo", OPAINFO), ("ibv_devinfo", DEVINFO),
    ("cd /sys/class/infiniband/hfi1_0; cat boardversion ports/1/rate", SYSFS)],
    ids=["dmesg", "lspci", "opainfo", "ibv_devinfo", "sysfs"])
def test_output_agrees_with_a_real_card(lab, command, phrases):
    output = " ".join(lab.sh("n1", command).split())
    assert [phrase for phrase in phrases if phrase not in output] == [], output


def test_each_guest_has_its_kernel_and_guid(lab, kernel):
    for number, node in enumerate(NODES, 1):
        assert lab.exec(node, "uname", "-r").startswith(kernel + ".")
        assert (f"0011:7501:0100:000{number}"
                in lab.exec(node, "ibv_devinfo"))
