# What administrators ask of the card: its agents, and the driver's files.
#
# SPDX-License-Identifier: GPL-2.0-or-later

from counters import DEBUGFS, sysfs_counters
from traffic import verify

SYSFS = "/sys/class/infiniband/hfi1_0"
PARAMETERS = "/sys/module/hfi1/parameters"

# The driver does not implement scvlr; the other types are a switch's.
SMA_ANSWERS = {
    "bfrctrl": "VL15 : D: ", "cableinfo": "QSFP Copper, 3m",
    "conginfo": "Control Table Capacity: 31", "desc": "n1", "nodedesc": "n1",
    "hficongcon": "Max CCTI", "hficonglog": "LogType: HFI",
    "hficongset": "SL Based", "ledinfo": "LedInfo: 0",
    "node": "Type: FI Ports: 1", "nodeinfo": "DeviceId: 0x24f0",
    "nodeaggr": "NodeGuid: 0x0011750101000002",
    "pkey": "0x8001 0x7fff 0xffff", "portinfo": "PortState: Active",
    "pstateinfo": "NeighborNormal: True", "scsl": "SL: 00 15",
    "slsc": "SC: 00 15", "scvlt": "VLT: 00 01", "scvlnt": "VLNT: 00 01",
    "vlarb": "Table Type: Preemption"}
PMA_ANSWERS = {
    "classportinfo": "ClassVersion: 128",
    "getportstatus -m 1 -w 0x8001": "VL Number 15",
    "getdatacounters -n 0x2 -w 0x1": "Xmit Data",
    "geterrorcounters -n 0x2 -w 0x1": "Rcv Errors 0",
    "geterrorinfo -n 0x2": "Port Number 1",
    "clearerrorinfo -n 0x2": "Port Select Mask"}

# These take an address as their offset, and only so many bytes.
WINDOWS = {"qsfp1": (0, 256), "i2c1": (0x01a00000, 128)}
# A card with one port has nothing on the second bus.
ABSENT = ("qsfp2", "i2c2")


def ask(lab, node, command):
    return " ".join(lab.exec(node, *command.split()).split())


def test_subnet_management_agent(any_lab):
    lid = any_lab.ports()[1]["lid"]
    for kind, answer in SMA_ANSWERS.items():
        assert answer in ask(any_lab, "n0", f"opasmaquery -l {lid} -o {kind}")
    assert "0x24f0" in ask(any_lab, "n0", "opasmaquery -o ibnodeinfo")
    assert "Master" in ask(any_lab, "n0", "opasmaquery -o sminfo")


def test_performance_agent(any_lab):
    for kind, answer in PMA_ANSWERS.items():
        assert answer in ask(any_lab, "n1", f"opapmaquery -o {kind}")


def test_clearing_the_counters(any_lab):
    traffic = verify(any_lab, "uc-send", 2000, 4096, "n0", "n1")
    assert sysfs_counters(any_lab, "n1")["port_rcv_packets"] >= traffic.packets
    ask(any_lab, "n1", "opapmaquery -o clearportstatus -n 0x2")
    assert (sysfs_counters(any_lab, "n1")["port_rcv_packets"]
            < traffic.packets // 10)


def test_a_capability_for_user_space_can_be_changed(any_lab):
    path, user_flag = f"{PARAMETERS}/cap_mask", 1 << 24 + 2     # SDMA_AHG
    shown_only = 0xa << 24      # The kernel's own SDMA and EXTENDED_PSN
    before = int(any_lab.exec("n1", "cat", path), 16)
    for value in (before ^ user_flag, before):
        any_lab.sh("n1", f"echo {value & ~shown_only} >{path}")
        assert int(any_lab.exec("n1", "cat", path), 16) == value


def test_beacon(any_lab):
    for command, shown in (("ledon", "LedInfo: 1"), ("ledoff", "LedInfo: 0")):
        any_lab.exec("n1", "opaportconfig", command)
        assert shown in ask(any_lab, "n1", "opasmaquery -o ledinfo")


def test_every_file_of_the_driver_can_be_read(lab):
    # The core's GID attributes and power files are not the driver's.
    skipped = " ".join(f"-name {name} -prune -o" for name
                       in ("gid_attrs", "power", *WINDOWS, *ABSENT))
    files = lab.sh("n1",
                   f"find {SYSFS}/ {DEBUGFS}/../ {PARAMETERS} {skipped} "
                   "-type f -perm -u=r -print").splitlines()
    assert len(files) > 500
    lab.exec("n1", "sh", "-c", 'cat "$@" >/dev/null', "cat", *files)
    for name, (offset, size) in WINDOWS.items():
        assert lab.sh("n1", f"dd if={DEBUGFS}/{name} skip={offset}B bs={size} "
                      "count=1 | wc -c") == f"{size}\n"
    temperature = lab.exec("n1", "cat", f"{SYSFS}/tempsense").split()[0]
    assert 20 < float(temperature) < 90
