# hfi-lab's commands and options.
#
# SPDX-License-Identifier: GPL-2.0-or-later

import os
import pty
import random
import re
import stat
import subprocess
import termios

import pytest
from harness import Lab, finish, output_of, wait_until
from traffic import assert_data_flows


def test_exec_keeps_arguments_intact(any_lab):
    words = ["", "two words", "$HOME; `id`", "a,b\nc", "--", "-h", "é'\""]
    assert (any_lab.exec("n0", "printf", "<%s>", *words)
            == "".join(f"<{word}>" for word in words))


@pytest.mark.parametrize("script, status, stdout, stderr", [
    ("echo out; echo err >&2; exit 7", 7, "out\n", "err\n"),
    ("kill -TERM $$", 143, "", ""),
    ("sleep 1000 & echo started", 0, "started\n", "")],
    ids=["exit", "signal", "background"])
def test_exec_passes_output_and_status(any_lab, script, status, stdout,
                                       stderr):
    result = any_lab.run("exec", "n1", "--", "sh", "-c", script)
    assert (result.returncode, result.stdout, result.stderr) == (
        status, stdout, stderr)


def test_exec_passes_bulk_binary_data(any_lab):
    data = random.Random(1).randbytes(5_000_000)
    with any_lab.start("exec", "n0", "--", "cat",
                       stdin=subprocess.PIPE) as process:
        assert process.communicate(data, timeout=120) == (data, b"")


def test_commands_run_at_once_on_one_node(any_lab):
    any_lab.exec("n0", "mkfifo", "/tmp/meeting")
    with any_lab.start("exec", "n0", "--", "cat", "/tmp/meeting") as reader:
        any_lab.sh("n0", "echo hello >/tmp/meeting; rm /tmp/meeting")
        assert output_of(finish(reader)) == "hello\n"


def test_a_killed_exec_ends_its_command(any_lab):
    def is_running():
        return not any_lab.run("exec", "n0", "--", "pgrep", "-fx",
                               "sleep 4321").returncode

    with any_lab.start("exec", "n0", "--", "sleep", "4321"):
        wait_until(is_running, "the command runs")
    wait_until(lambda: not is_running(), "the command has gone")


def test_shell_has_a_terminal(any_lab):
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(ours, (31, 97))
    with (open(ours, "wb", buffering=0) as keyboard, open(theirs) as terminal,
          any_lab.start("shell", "n1", stdin=terminal) as shell):
        keyboard.write(b"echo $(hostname) $(stty size); exit 3\n")
        result = finish(shell)
    assert "n1 31 97" in result.stdout
    assert result.returncode == 3


def test_status_has_a_line_per_port(any_lab):
    assert re.fullmatch(
        r"(n[01] +Active +hfi1_0 +LID [12] +packets sent [1-9]\d*, "
        r"received [1-9]\d* +errors 0\n){2}", any_lab.check("status"))


def test_qmp_reaches_the_card(any_lab):
    assert any_lab.card_property("n1", "type") == "hfi1"


@pytest.mark.parametrize("args, status, message", [
    (["exec", "n0", "--", "no-such-tool"], 127, "no-such-tool: No such file"),
    (["exec", "n7", "--", "true"], 125, "no node 'n7'; there are n0, n1"),
    (["qmp", "n0", "query-status"], 1, "a QMP command is a JSON object"),
    (["qmp", "n0", '{"execute": "nonsense"}'], 1, "CommandNotFound"),
    (["up"], 1, "a lab is already up")],
    ids=["command", "node", "json", "qmp", "up"])
def test_a_mistake_leaves_the_lab_alone(any_lab, args, status, message):
    result = any_lab.run(*args)
    assert result.returncode == status
    assert message in result.stdout + result.stderr
    assert any_lab.states() == ["Active", "Active"]


def test_state_is_private_and_guests_are_offline(any_lab):
    sockets = list(any_lab.folder.glob("*/*.sock"))
    assert sockets
    for path in (any_lab.folder, *sockets):
        assert not stat.S_IMODE(path.stat().st_mode) & 0o077, path
    assert any_lab.exec("n0", "ls", "/sys/class/net").split() == ["ib0", "lo"]


def test_options_and_awkward_paths(tmp_path):
    folder = tmp_path / "a b,c=d" / ("long" * 40)
    share = folder / "share,readonly=on"
    share.mkdir(parents=True)
    (share / "in").write_text("from the host\n")
    with Lab(folder / "lab").up(
            "--no-sm", "--share", str(share), "--trace", "pci_cfg_write",
            "--modparam", "num_sdma=4 rcvhdrcnt=512") as lab:
        assert lab.states() == ["Init", "Init"]
        lab.exec("n1", "cp", "/share/in", "/share/out")
        assert (share / "out").read_text() == "from the host\n"
        assert lab.sh("n1", "cd /sys/module/hfi1/parameters; "
                      "cat num_sdma rcvhdrcnt").split() == ["4", "512"]
        assert "pci_cfg_write hfi1" in lab.log("n0", "qemu.log")
        assert lab.processes()
    assert lab.processes() == []
    lab.check("down")


def test_soft_roce(rxe_lab):
    assert_data_flows(rxe_lab)
    assert [(port["device"], port["received_packets"] > 100)
            for port in rxe_lab.ports()] == [("rxe0", True)] * 2
    for command in (("inspect", "n0"), ("fault", "n0", "drop")):
        assert "has no emulated card" in rxe_lab.run(*command).stderr


@pytest.mark.parametrize("device, kind", [("hfi1", "sdma-halt"),
                                          ("qle7140", "spurious-interrupt")])
def test_fault_list_needs_no_lab(new_lab, device, kind):
    listed = new_lab.check("fault", "--list", device)
    assert re.search(rf"(?m)^{kind} ", listed)
    assert re.search(r"(?m)^counter .*\n +name=.* \(required\)$", listed)


def test_demo(new_lab, tmp_path):
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    new_lab.environment["TMPDIR"] = str(scratch)
    output = new_lab.check("demo", timeout=300)
    assert "every byte verified" in output
    assert re.search(r"ib_write_bw +[1-9]\d* MiB/s", output)
    assert len(re.findall(r"Active .* errors 0", output)) == 2
    assert Lab(scratch).processes() == os.listdir(scratch) == []
