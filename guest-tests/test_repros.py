# hfi-lab repro, and the stock driver under each reproduction.
#
# SPDX-License-Identifier: GPL-2.0-or-later

import pytest
from harness import REPROS, output_of


def play(lab, tmp_path, text):
    path = tmp_path / "my bug.repro"
    path.write_bytes(text.encode())
    lab.environment["TMPDIR"] = str(tmp_path)
    return lab.run("repro", str(path))


@pytest.mark.parametrize("name", [path.stem for path in REPROS])
def test_the_stock_driver_passes(new_lab, name):
    assert name in new_lab.check("repro", "--list")
    assert new_lab.check("repro", name, timeout=300) == "PASSED\n"


def test_a_file_from_windows(new_lab, tmp_path):
    assert output_of(play(
        new_lab, tmp_path, "\ufeff# Mine\r\n\r\nRUN N1 cat >/dev/kmsg <<END \r"
        "\n\tone\r\n\tEND\r\n  \r\nExpect\tn1  \\] one$\r\n")) == "PASSED\n"


@pytest.mark.parametrize("text, status, messages", [
    ("symptom sysrq\nrun n1 echo c >/proc/sysrq-trigger", 1,
     ["repro:2: n1 stopped", "symptom has appeared"]),
    ("run n0 echo oh >/dev/kmsg\nforbid n0 oh", 1, ["repro:2: n0 has logged"]),
    ("timeout 3\nexpect n0 never", 1, ["repro:2: n0 has not logged: never"]),
    ("\nfault n0 explode", 125, ["repro:2: ", "cable-pull"]),
    ("run n0 no-such-tool", 125, ["repro:1: ", "not found"])],
    ids=["crash", "forbid", "expect", "fault", "command"])
def test_a_step_fails(new_lab, tmp_path, text, status, messages):
    result = play(new_lab, tmp_path, text)
    assert result.returncode == status
    for message in messages:
        assert message in result.stdout + result.stderr


@pytest.mark.parametrize("text, message", [
    ("verify\n\nwalk n0", "repro:3: 'walk' is not one of: up, undo"),
    ("run n2 true", "repro:1: no node 'n2'; there are n0, n1"),
    ("run n0", "repro:1: write: run NODE COMMAND"),
    ("expect n0 (", "repro:1: missing )"),
    ("sleep 1,5", "repro:1: '1,5' is not a number of seconds"),
    ("up --colour red", "repro:1: unrecognized arguments: --colour"),
    ("verify\nup --no-sm", "repro:2: up must come first"),
    ("# Nothing", "has no steps"),
    ("verify\n" * 20000, "is longer than")],
    ids=["verb", "node", "usage", "regex", "seconds", "option", "order",
         "empty", "long"])
def test_a_mistake_is_reported_with_its_line(new_lab, tmp_path, text, message):
    result = play(new_lab, tmp_path, text)
    assert result.returncode == 125
    [line] = result.stderr.splitlines()
    assert message in line


@pytest.mark.parametrize("words, message", [
    ("absent", "sc-disable"), ("sc-disable --colour", "--colour"),
    ("bad-rhf-seq --undo", "no fix to undo")])
def test_a_mistyped_command_blames_no_commit(new_lab, words, message):
    result = new_lab.run("repro", *words.split())
    assert result.returncode == 125 and message in result.stderr
