# n1's performance agent, queried from its peer.
#
# SPDX-License-Identifier: GPL-2.0-or-later

import pytest
from driver import wait_for_active
from harness import wait_until
from infiniband import ON_THE_QLE7140, fields, mad_tool, peer_lid
from traffic import verify

pytestmark = ON_THE_QLE7140


def add(counter):
    return f"counter name={counter} add={{}}"


def event(bit):
    return f"error-bit register=GPIO_STATUS bit={bit}"


# Each field's width, its select bit, and the fault that moves it
ERRORS = {
    "SymbolErrorCounter": (16, 0, add("IBSymbolErr")),
    "LinkErrorRecoveryCounter": (8, 1, add("IBLnkRecov")),
    "LinkDownedCounter": (8, 2, add("IBLinkDown")),
    "PortRcvErrors": (16, 3, add("RxVCRCerr")),
    "PortRcvRemotePhysicalErrors": (16, 4, add("RxEBP")),
    "PortXmitDiscards": (16, 6, add("TxUnsupVL")),
    "LocalLinkIntegrityErrors": (4, 9, event("LINK_INTEGRITY")),
    "ExcessiveBufferOverrunErrors": (4, 10, event("OVERRUN"))}
TRAFFIC = {"PortXmitData": (12, "TxWords"), "PortRcvData": (13, "RxWords"),
           "PortXmitPkts": (14, "TxPkt"), "PortRcvPkts": (15, "RxPkt")}
# What the manager, IPoIB and the queries themselves may add
BACKGROUND = 100


class Agent:
    def __init__(self, lab):
        self.lab = lab
        self.lid = peer_lid(lab)

    def read(self, *options):
        return {name: int(value, 0) for name, value in fields(self.lab.exec(
            "n0", "perfquery", *options, self.lid, "1")).items()}

    def errors(self):
        shown = self.read()
        return {name: shown[name] for name in ERRORS}

    def clear(self, mask=0xffff, *options):
        self.lab.exec("n0", "perfquery", *options, "-R", self.lid, "1",
                      hex(mask))

    def raise_by(self, name, amount):
        fault = ERRORS[name][2]
        if "{}" in fault:
            self.lab.inject("n1", fault.format(amount))
        else:
            # Each takes an interrupt, and so is there before the next query.
            for _ in range(amount):
                self.lab.inject("n1", fault)
                self.read()


@pytest.fixture
def agent(hurt_lab):
    agent = Agent(hurt_lab)
    agent.clear()
    agent.clear(0xff, "-x")
    return agent


def test_class_port_info_offers_extended_width(agent):
    assert "(CapMask: 0x200)" in agent.lab.exec("n0", "perfquery", agent.lid,
                                                "1")


def test_each_error_moves_and_has_its_own_select_bit(agent):
    expected = {name: index % 3 + 1 for index, name in enumerate(ERRORS)}
    for name, amount in expected.items():
        agent.raise_by(name, amount)
    assert agent.errors() == expected
    for name, (_, bit, _) in ERRORS.items():
        agent.clear(1 << bit)
        expected[name] = 0
        assert agent.errors() == expected


def test_each_error_saturates_at_its_width(agent):
    for name, (width, _, _) in ERRORS.items():
        agent.raise_by(name, 2 ** width)
    assert agent.errors() == {name: 2 ** width - 1
                              for name, (width, _, _) in ERRORS.items()}


def test_traffic_saturates_while_the_extended_counters_go_on(agent):
    for _, counter in TRAFFIC.values():
        agent.lab.inject("n1", add(counter).format(2 ** 32))
    assert all(agent.read("-x")[name] >= 2 ** 32 for name in TRAFFIC)
    saturated = set(TRAFFIC)
    for name, (bit, _) in TRAFFIC.items():
        assert saturated == {name for name, value in agent.read().items()
                             if value == 2 ** 32 - 1}
        agent.clear(1 << bit)
        saturated.remove(name)


def test_traffic_is_counted(agent):
    traffic = verify(agent.lab, "uc-send", 1000, 65536, "n0", "n1")
    for shown in (agent.read(), agent.read("-x")):
        assert 0 <= shown["PortRcvPkts"] - traffic.packets <= BACKGROUND
        assert shown["PortXmitPkts"] <= BACKGROUND
        # An LRH, a BTH, the ICRC and some padding
        overhead = shown["PortRcvData"] * 4 - traffic.bytes
        assert (24 * traffic.packets <= overhead
                <= 27 * traffic.packets + 300 * BACKGROUND)


def test_real_errors_are_counted(agent):
    lab = agent.lab
    lab.check("fault", "n0", "corrupt", "count=5", "opcode=7")
    verify(lab, "rc-write", 50, 65536, "n0", "n1", "-l15")
    lab.check("fault", "n0", "link-bounce")
    wait_until(lambda: "LinkDowned" in lab.run(
        "exec", "n0", "--", "ibqueryerrors", "-t50").stdout, "it is reported")
    wait_for_active(lab)
    errors = agent.errors()
    assert (errors["PortRcvErrors"], errors["LinkDownedCounter"]) == (5, 1)


def test_samples_have_a_tag_and_a_status_but_no_counts(agent):
    """qib_portcntr_6120() returns 0 for them, whatever the chip counted."""
    *sample, meanwhile = mad_tool(agent.lab, "sample", agent.lid,
                                  "77", "4").splitlines()
    assert sample == ["started: tag 77 status 1",
                      "result: tag 77 counts 0 0 0 0",
                      "extended: tag 77 counts 0 0 0 0"]
    assert int(meanwhile.split()[-1]) >= 3
