# ib_qib's other modes, and what a QLE7140 puts on the wire in them.
#
# SPDX-License-Identifier: GPL-2.0-or-later

import json
import zlib

from infiniband import peer_lid
from logs import assert_quiet
from traffic import assert_data_flows
from wireshark import count_fields

ERF_HEADER, CRCS = 16, 6


def frames(path):
    data = memoryview(path.read_bytes())[24:]
    while data:
        length = int.from_bytes(data[8:12], "little")
        yield bytes(data[16 + ERF_HEADER:16 + length])
        data = data[16 + length:]


def icrc_is_right(frame):
    """For a packet with no GRH: its VL and congestion bits count as ones."""
    masked = bytearray(frame[:-CRCS])
    masked[0] |= 0xf0
    masked[12] = 0xff
    return zlib.crc32(masked).to_bytes(4, "little") == frame[-CRCS:-2]


def test_two_queues_a_small_mtu_and_a_capture(new_lab, tmp_path):
    capture = tmp_path / "infiniband.pcap"
    with new_lab.up("--card", "qle7140", "--capture", str(capture),
                    "--qemu-arg=-smp", "--qemu-arg=2", "--modparam",
                    "krcvqs=2 ibmtu=4 cc_table_size=1024") as lab:
        assert_data_flows(lab)
        assert "active_mtu:\t\t2048" in lab.exec("n1", "ibv_devinfo")
        for query in ("CP", "CI", "CS", "CT"):
            lab.exec("n0", "ibccquery", query, peer_lid(lab))
        assert_quiet(lab)
        lab.qmp("n0", "stop")
        card = json.loads(lab.check("inspect", "n0", "--json"))
    assert all(context["tail"] for context in card["receive-contexts"])
    assert len(card["receive-contexts"]) == 2

    directions, opcodes, classes = count_fields(
        capture, "erf.flags.cap", "infiniband.bth.opcode",
        "infiniband.mad.mgmtclass")
    assert directions == {"0": card["counters"]["TX_DATA_PKT_CNT"],
                          "1": card["counters"]["RX_DATA_PKT_CNT"]}
    assert {"4", "12", "17", "100"} <= set(opcodes) and classes["0x81"] > 10
    local = [frame for frame in frames(capture) if frame[1] & 3 == 2]
    assert len(local) > 500 and all(map(icrc_is_right, local))
