# Every byte arrives as it was sent, also when the card's rings wrap.
#
# SPDX-License-Identifier: GPL-2.0-or-later

import pytest
from counters import counting, statistics
from harness import CARDS, MIB
from infiniband import ON_THE_QLE7140
from traffic import run_verifier, verify

MANY = 10
SEQUENCE_LENGTH = 13
PIO_THRESHOLD = 256


@pytest.mark.parametrize("card", CARDS)
@pytest.mark.parametrize("operation, count, max_size", [
    ("rc-send", 150, 8 * MIB), ("rc-write", 150, 8 * MIB),
    ("rc-read", 150, 8 * MIB), ("uc-send", 500, MIB), ("uc-write", 500, MIB),
    ("ud-send", 2000, 4096)])
def test_awkward_sizes_and_alignments(lab, operation, count, max_size):
    with counting(lab, "n0") as counted:
        verified = verify(lab, operation, count, max_size)
    assert counted["port_rcv_packets"] >= verified.packets


def test_the_verifier_notices_wrong_data(any_lab):
    _, sink = run_verifier(any_lab, ["n1", "-s2"], ["n0"], "rc-write", "10",
                           "4096")
    assert sink.returncode == 1
    assert "wrong byte" in sink.stderr


def test_receive_and_sdma_rings_wrap(lab):
    with statistics(lab, "n0") as sink, statistics(lab, "n1") as source:
        verified = verify(lab, "rc-write", 6000, 256 * 1024)
    assert (sink["header-entries"] >= verified.packets
            >= MANY * SEQUENCE_LENGTH)
    assert sink["header-queue-wraps"] >= MANY
    assert sink["eager-wraps"] >= MANY
    assert source["sdma-wraps"] >= MANY
    assert sink["receive-drops"] == sink["error-packets"] == 0


def test_pio_ring_wraps(lab):
    with statistics(lab, "n1") as source:
        verified = verify(lab, "rc-send", 3000, PIO_THRESHOLD)
    assert source["pio-packets"] >= verified.packets
    assert source["pio-wraps"] >= MANY


@ON_THE_QLE7140
def test_every_kind_of_send_buffer_and_both_rings(lab):
    with statistics(lab, "n0") as sink, statistics(lab, "n1") as source:
        verified = verify(lab, "rc-write", 6000, 256 * 1024)
    assert (source["pio-packets"] >= verified.packets
            > source["large-buffers"] > source["watched-buffers"] > 100)
    assert sink["header-queue-wraps"] >= MANY and sink["eager-wraps"] >= MANY
    assert sink["receive-drops"] == 0
