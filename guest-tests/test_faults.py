# The stock driver notices each fault, and then carries data again.
#
# SPDX-License-Identifier: GPL-2.0-or-later

import json
import re

import pytest
from counters import hw_counting, named_numbers
from driver import load, plug_n1_again, unload, wait_for_active, wait_for_ipoib
from harness import NODES, wait_until
from logs import await_message
from traffic import assert_data_flows, verify

CONTROL_CONTEXT_INTERRUPT = "source=256"
IPOIB_INTERRUPT = "source=259"
ON_IDLE_MESSAGE = "on=write:DC_DC8051_CFG_HOST_CMD_0 match=0x400 mask=0xff00"
BOUNCE = "link-bounce"


def inject(lab, *faults):
    for fault in faults:
        lab.check("fault", "n1", *fault.split())


def on_the_data_queues(fault):
    """Which of the two a transfer takes depends on its QP's number."""
    return [f"{fault} context={context}" for context in (1, 2)]


def assert_recovers(lab):
    wait_for_active(lab)
    assert_data_flows(lab)


def answers_the_manager(lab):
    return not lab.run("exec", "n0", "--", "opasmaquery", "-o", "desc",
                       "1").returncode


def error_bit(register, bit):
    return f"error-bit register={register} bit={bit}"


@pytest.mark.parametrize("fault, message, counter", [
    ("freeze", "PIO Error: PioStateMachine", "PioStateMachineErr"),
    ("send-halt", r"Send Context 0\(159\) Error", "PioInconsistentSopErr"),
    ("sdma-halt engine=0", r"SDMA \(0\) engine error", "SDmaTimeoutErr"),
    ("spurious-interrupt", "interrupt, but no status bits set", None),
    ("qsfp-alarm alarm=hot", "QSFP cable temperature too high", None),
    ("qsfp-alarm alarm=low-rx-power", "RX channel 1/2 power too low", None),
    ("aer error=bad-tlp", "PCIe Bus Error: severity=Correct", None),
    (error_bit("CCE_ERR_STATUS", 0), "CCE Error", "CceCsrParityErr"),
    (error_bit("MISC_ERR_STATUS", 0), "Misc Error", "MISC_CSR_PARITY_ERR"),
    (error_bit("RCV_ERR_STATUS", 0), "Receive Error", "RxDmaCsrCorErr"),
    (error_bit("SEND_ERR_STATUS", 0), "Send Error", "SendCsrParityErr"),
    (error_bit("SEND_DMA_ERR_STATUS", 0), "SDMA Error", "SDmaRpyTagErr"),
    (error_bit("SEND_EGRESS_ERR_STATUS", 0), "Egress Error",
     "TxPktIntegrityMemCorErr"),
    (error_bit("SEND_CTXT_ERR_STATUS[159]", 1), "DisallowedPacket",
     "PioDisallowedPacketErr"),
    (error_bit("DCC_ERR_FLG", 1), "DCC Error", None),
    (error_bit("DC_DC8051_ERR_FLG", 2), "8051 error", None)])
def test_logged_counted_and_survived(hurt_lab, fault, message, counter):
    with hw_counting(hurt_lab, "n1", *filter(None, [counter])) as counted:
        inject(hurt_lab, fault)
        await_message(hurt_lab, message)
    assert list(counted.values()) == [1] * bool(counter)
    # The driver is still recovering, and drops what it cannot yet send.
    for operation in ("rc-send", "rc-read"):
        verify(hurt_lab, operation, 100, 65536, options="-l18")


@pytest.mark.parametrize("faults, message", [
    ([BOUNCE], "8051: Link down"),
    # The driver masks these while the link is up.
    ([error_bit("DC_LCB_ERR_FLG", 12), BOUNCE], "LCB Error"),
    (["link-fail", BOUNCE], "Link error: Failed LNI"),
    (["lane-fail lanes=2"], "outside of downgrade allowed")])
def test_the_link_goes_down_and_returns(hurt_lab, faults, message):
    inject(hurt_lab, *faults)
    await_message(hurt_lab, message)
    for node in NODES:
        await_message(hurt_lab, "8051: Link up", node)
    assert_recovers(hurt_lab)


def test_a_lane_fails(hurt_lab):
    inject(hurt_lab, "lane-fail")
    await_message(hurt_lab, "Link width downgrade")
    wait_until(lambda: re.search(r"ActTx: 3 +Rx: 3",
                                 hurt_lab.exec("n1", "opainfo")), "it shows")
    assert_data_flows(hurt_lab)


def test_the_cable_is_pulled(hurt_lab):
    inject(hurt_lab, "cable-pull")
    await_message(hurt_lab, "QSFP module removed")
    wait_until(lambda: hurt_lab.states() == ["Down", "Down"], "both are down")
    inject(hurt_lab, "cable-plug")
    await_message(hurt_lab, "QSFP module inserted")
    assert_recovers(hurt_lab)


@pytest.mark.parametrize("faults, message", [
    (["dma-fail direction=read"], r"SDMA \(\d+\) engine error"),
    (["freeze on=send match=0x07 nth=50"], "PIO Error"),
    (on_the_data_queues("rhf-error flag=ecc count=3"), r"rhf .* ecc"),
    (on_the_data_queues("rhf-error flag=unknown-type"), "packet type 6")],
    ids=["dma", "freeze", "ecc", "type"])
def test_in_the_middle_of_a_transfer(hurt_lab, faults, message):
    inject(hurt_lab, *faults)
    verify(hurt_lab, "rc-write", 200, 65536, options="-l17")
    inject(hurt_lab, "clear")
    await_message(hurt_lab, message)


def test_one_percent_dropped_and_one_corrupted(hurt_lab):
    def picked():
        return json.loads(hurt_lab.check("inspect", "n1", "--json"))["faults"]

    before, errors = picked(), hurt_lab.ports()[0]["errors"]
    with (hw_counting(hurt_lab, "n1", "TxDropped") as sender,
          hw_counting(hurt_lab, "n0", "RxICrcErr") as receiver):
        inject(hurt_lab, "drop rate=0.01 seed=1", "corrupt rate=0.01 seed=2")
        verify(hurt_lab, "rc-write", 1000, 65536, options="-l15")
        inject(hurt_lab, "clear")
    after = picked()
    assert sender["TxDropped"] == after["dropped"] - before["dropped"] > 10
    assert (receiver["RxICrcErr"]
            == after["corrupted"] - before["corrupted"] > 10)
    assert hurt_lab.ports()[0]["errors"] - errors == receiver["RxICrcErr"]
    await_message(hurt_lab, "rhf .* icrc", "n0")


def test_marked_packets_are_counted(hurt_lab):
    with hw_counting(hurt_lab, "n0", "DcRcvFcn") as counted:
        inject(hurt_lab, "fecn count=7")
        assert_data_flows(hurt_lab)
    assert counted["DcRcvFcn"] == 7


def test_delay(hurt_lab):
    wait_for_ipoib(hurt_lab)
    inject(hurt_lab, "delay us=200000")
    output = hurt_lab.exec("n1", "ping", "-c1", "-w60", "n0")
    inject(hurt_lab, "delay rate=0")
    assert float(re.search(r"time=([\d.]+)", output)[1]) >= 200
    assert_data_flows(hurt_lab)


@pytest.mark.parametrize("start, end", [
    ("egress-hold", "egress-release"), ("rx-stall", "rx-resume"),
    (f"lost-interrupt {CONTROL_CONTEXT_INTERRUPT}",
     f"spurious-interrupt {CONTROL_CONTEXT_INTERRUPT}")])
def test_silent_until_it_ends(hurt_lab, start, end):
    inject(hurt_lab, start)
    assert hurt_lab.run("exec", "n0", "--", "timeout", "1", "opasmaquery",
                        "-o", "desc", "1").returncode
    inject(hurt_lab, end)
    wait_until(lambda: answers_the_manager(hurt_lab), "n1 answers")
    assert_recovers(hurt_lab)


def test_a_queue_overflows(hurt_lab):
    with hw_counting(hurt_lab, "n1", "RcvHdrOvr1", "RcvHdrOvr2") as counted:
        inject(hurt_lab, *on_the_data_queues("rx-overflow count=3"))
        verify(hurt_lab, "rc-write", 100, 65536, "n0", "n1", "-l17")
    inject(hurt_lab, "clear")
    assert max(counted.values()) == 3


def test_entries_of_the_error_type_are_dropped(hurt_lab):
    with hw_counting(hurt_lab, "n0", "RcResend") as counted:
        inject(hurt_lab, *on_the_data_queues("rhf-error flag=error-type"))
        verify(hurt_lab, "rc-write", 100, 65536, "n0", "n1", "-l17")
    inject(hurt_lab, "clear")
    assert counted["RcResend"]


def test_a_wrong_sequence_number_is_skipped(hurt_lab):
    with hw_counting(hurt_lab, "n1", "SeqDrop0") as counted:
        inject(hurt_lab, "bad-rhf-seq context=0")
        wait_until(lambda: answers_the_manager(hurt_lab), "n1 answers")
    assert counted["SeqDrop0"] == 1


def test_a_stray_interrupt_for_ipoib_while_armed(hurt_lab):
    inject(hurt_lab, f"spurious-interrupt {IPOIB_INTERRUPT} {ON_IDLE_MESSAGE}",
           BOUNCE)
    wait_until(lambda: not hurt_lab.card_property("n1", "inspect")["faults"][
        "armed"], "it has come")
    assert_recovers(hurt_lab)
    wait_for_ipoib(hurt_lab)


def test_a_counter_moves(hurt_lab):
    def receive_errors():
        return named_numbers(
            hurt_lab.exec("n1", "opapmaquery", "-o", "getportstatus"),
            r"^ +(Rcv Errors) +(\d+)")["Rcv Errors"]

    before = receive_errors()
    inject(hurt_lab, "counter name=DcRecvErr add=41")
    assert receive_errors() == before + 41
    assert_data_flows(hurt_lab)


def reload_with(lab, *faults):
    unload(lab, "n1")
    inject(lab, *faults)
    load(lab, "n1")


def test_the_module_is_deaf_during_probe(hurt_lab):
    reload_with(hurt_lab, "i2c-fail us=1500000 on=write:DC_DC8051_CFG_RST")
    await_message(hurt_lab, "QSFP not responding|Failed to read|QSFP.*fail")
    assert_recovers(hurt_lab)


def test_refused_firmware_fails_the_probe(hurt_lab):
    reload_with(hurt_lab, "auth-fail")
    await_message(hurt_lab, "firmware authorization failed")
    assert hurt_lab.states() == ["Down", "NoDriver"]
    reload_with(hurt_lab)
    assert_recovers(hurt_lab)


@pytest.mark.slow
def test_overheating_keeps_the_link_down(hurt_lab):
    inject(hurt_lab, "overheat")
    await_message(hurt_lab, "Critical temperature reached")
    wait_until(lambda: hurt_lab.states()[0] == "Down", "the peer is down")
    assert hurt_lab.exec("n1", "cat", "/sys/class/infiniband/hfi1_0/tempsense"
                         ).startswith("110.")
    inject(hurt_lab, "overheat celsius=50")
    reload_with(hurt_lab)
    assert_recovers(hurt_lab)


def test_unplug_and_replug(hurt_lab):
    inject(hurt_lab, "unplug")
    wait_until(lambda: hurt_lab.states() == ["Down", "NoDriver"], "it is gone")
    plug_n1_again(hurt_lab)
    assert_recovers(hurt_lab)


@pytest.mark.parametrize("words, message", [
    ("explode", "cable-pull"), ("drop colour=red", "rate"),
    ("drop rate=2", "0..1"), ("sdma-halt engine=16", "0..15"),
    ("error-bit register=NONE bit=0", "RCV_ERR_STATUS")])
def test_a_mistake_is_refused_with_the_choices(any_lab, words, message):
    result = any_lab.run("fault", "n1", *words.split())
    assert result.returncode == 1 and message in result.stderr
    assert "faults:\n  armed\n" in any_lab.check("inspect", "n1")
