# Verified traffic under seeded random faults, for half an hour.
#
# SPDX-License-Identifier: GPL-2.0-or-later

import os
import random
import re
import signal
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from driver import plug_n1_again, wait_for_active, wait_for_ipoib
from harness import KIB, MIB, NODES, wait_until
from mpi import netpipe_command
from traffic import assert_data_flows, run_verifier

pytestmark = pytest.mark.soak

MINUTES = float(os.environ.get("SOAK_MINUTES", 30))
SEED = int(os.environ.get("SOAK_SEED", 1))
REPLUGS = 20
# A fault may end a transfer, but it may never spoil one.
WRONG_DATA = re.compile(r"wrong byte|stray byte|arrived as|Integrity check "
                        r"failed", re.IGNORECASE)
FAULTS = ("link-bounce", "freeze", "send-halt", "sdma-halt engine=0",
          "drop rate=0.02 count=20", "corrupt rate=0.02 count=20", "pause")
# n1 is killed now and then, so it is n0's QEMU that must stay flat.
KILL_EVERY = 25
# What QEMU allocates for each block of guest code, until its cache is full
TCG_INDEX_BYTES = 40


def run_verbs(lab, chance):
    operation = chance.choice(("rc-send", "rc-write", "rc-read"))
    ends = ([node, "-l", "16", "-s", str(SEED)]
            for node in chance.sample(NODES, 2))
    return run_verifier(lab, *ends, operation, "3000", "65536")


def run_mpi(lab, chance):
    return [lab.run("exec", "n0", "--", "timeout", "--kill-after=5", "40",
                    *netpipe_command("-n 10 -u 262144").split())]


def strike(lab, node, fault):
    if fault == "pause":
        lab.qmp(node, "stop")
        time.sleep(1)
        lab.qmp(node, "cont")
    elif fault == "kill":
        os.kill(lab.ports()[1]["pid"], signal.SIGKILL)
    else:
        lab.check("fault", node, *fault.split())


def sent(lab):
    counts = lab.card_property("n1", "statistics")
    return counts["pio-packets"] + counts["sdma-packets"]


def await_traffic(lab, transfer):
    before = sent(lab)
    wait_until(lambda: sent(lab) > before + 200 or transfer.done(), "it sends")


def descriptors(lab, index):
    return len(os.listdir(f"/proc/{lab.ports()[index]['pid']}/fd"))


def writable_bytes(pid):
    """Mapped and not resident, or the host's reclaim could hide a leak."""
    status = Path(f"/proc/{pid}/status").read_text()
    return int(re.search(r"VmData:\s+(\d+) kB", status)[1]) * KIB


def usage(lab):
    jit = lab.qmp("n0", "x-query-jit")["human-readable-text"]
    blocks = int(re.search(r"TB count +(\d+)", jit)[1])
    memory = writable_bytes(lab.ports()[0]["pid"]) - blocks * TCG_INDEX_BYTES
    return round(memory / MIB, 2), descriptors(lab, 0)


def one_round(lab, chance, fault):
    """Return what ran, and whether it outlived the fault."""
    run, node = chance.choice((run_verbs, run_mpi)), chance.choice(NODES)
    with ThreadPoolExecutor() as pool:
        transfer = pool.submit(run, lab, random.Random(chance.random()))
        await_traffic(lab, transfer)
        strike(lab, node, fault)
        results = transfer.result()
    for result in results:
        assert not WRONG_DATA.search(result.stdout + result.stderr), result
    if fault == "kill":
        lab.check("restart", "n1")
    for node in NODES:
        lab.check("fault", node, "clear")
        lab.run("exec", node, "--", "pkill", "-KILL", "NPopenmpi|orted")
    wait_for_active(lab)
    wait_for_ipoib(lab)
    assert_data_flows(lab)
    return run.__name__, not any(result.returncode for result in results)


def test_random_faults(new_lab):
    chance, outcomes, samples = random.Random(SEED), Counter(), []
    with new_lab.up() as lab:
        pid = lab.ports()[0]["pid"]
        deadline = time.monotonic() + 60 * MINUTES
        while time.monotonic() < deadline:
            fault = ("kill" if len(samples) % KILL_EVERY == 3
                     else chance.choice(FAULTS))
            outcome = fault.split()[0], *one_round(lab, chance, fault)
            outcomes[outcome] += 1
            samples.append(usage(lab))
            print(len(samples), *outcome, *samples[-1], flush=True)
        assert lab.ports()[0]["pid"] == pid
    print(*sorted(outcomes.items()), sep="\n")
    # The first third warms TCG's caches, and the card's rings.
    memory, files = zip(*samples[len(samples) // 3:])
    assert max(memory) - memory[0] < 4
    assert len(set(files)) == 1


def test_replug_under_traffic(new_lab):
    # IPoIB's: the driver's removal would wait for a verbs program to end.
    flood = ("ping", "-q", "-f", "-l4", "-s30000")
    with new_lab.up() as lab:
        samples = []
        for _ in range(REPLUGS):
            wait_for_ipoib(lab)
            before = sent(lab)
            with (lab.start("exec", "n0", "--", *flood, "n1"),
                  lab.start("exec", "n1", "--", *flood, "n0")):
                wait_until(lambda: sent(lab) > before + 2000, "data flows")
                lab.check("fault", "n1", "unplug")
            plug_n1_again(lab)
            wait_for_active(lab)
            assert_data_flows(lab)
            samples.append(descriptors(lab, 1))
        assert len(set(samples)) == 1
