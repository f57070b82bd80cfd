# Drivers built from Debian's source: changed by hand, and with fixes undone.
#
# SPDX-License-Identifier: GPL-2.0-or-later

from pathlib import Path

import pytest
from harness import REPROS
from traffic import assert_data_flows

pytestmark = pytest.mark.builds

RUNS, NEEDED = 10, 9
BUILD_TIMEOUT = 1200


def test_edit_build_and_boot(new_lab, kernel, tmp_path):
    folder = tmp_path / "my $(driver), changed"

    def build():
        return Path(new_lab.check("build-driver", str(folder), "--kernel",
                                  kernel, timeout=BUILD_TIMEOUT).strip())

    assert build() == folder / "hfi1.ko"
    source = folder / "init.c"
    source.write_text(source.read_text().replace(
        "return 0;", 'pr_info("my own driver\\n"); return 0;'))
    with new_lab.up("--kernel", kernel, "--module", str(build())) as lab:
        assert "my own driver" in lab.exec("n1", "dmesg")
        assert_data_flows(lab)


@pytest.mark.parametrize("name", [path.stem for path in REPROS
                                  if "\nundo " in path.read_text()])
def test_the_bug_returns_with_its_fix_undone(new_lab, tmp_path, name):
    new_lab.environment["TMPDIR"] = str(tmp_path)
    results = [new_lab.run("repro", name, "--undo", timeout=BUILD_TIMEOUT)
               for _ in range(RUNS)]
    shown = sum(result.returncode == 1
                and "symptom has appeared" in result.stdout
                for result in results)
    print(f"{name}: the symptom appeared in {shown} of {RUNS} runs")
    assert shown >= NEEDED, [each.stdout or each.stderr for each in results]
