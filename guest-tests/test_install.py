# An ordinary user follows the manual, in a clean Debian root.
#
# SPDX-License-Identifier: GPL-2.0-or-later

import os
import re
import shutil

import pytest
from debian_root import copy_of, make_root
from harness import BUILD, SOURCE
from hfi_lab.archive import SUITE, apt_sources

pytestmark = [
    pytest.mark.installs,
    pytest.mark.skipif(os.geteuid() != 0, reason="only root can make a root")]


def commands(page, start):
    """Return the block of the manual's page that begins so."""
    blocks = (SOURCE / "docs" / page).read_text().split("```\n")[1::2]
    return next(block for block in blocks if block.startswith(start))


@pytest.fixture(scope="module")
def clean_root(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clean") / "root"
    make_root(folder)
    yield folder
    shutil.rmtree(folder)


@pytest.fixture(scope="module")
def installed(clean_root):
    with copy_of(clean_root, "installed") as root:
        (root.home / "build").mkdir()
        for package in BUILD.glob("qemu-hfi_*.deb"):
            shutil.copy(package, root.home / "build")
        mirror = apt_sources()[0].split()[2]
        root.run(f"echo deb {mirror} {SUITE}-backports main | sudo tee "
                 "/etc/apt/sources.list.d/backports.list; sudo apt update; "
                 + commands("install.md", "sudo apt install").replace(
                     "install", "install --yes --no-install-recommends"))
        yield root


def assert_demo_ran(output):
    assert "every byte verified" in output
    assert len(re.findall(r"(?m)^n[01] +Active", output)) == 2


def complete(root, *arguments):
    words = ("hfi-lab", *arguments)
    return root.run(
        ". /usr/share/bash-completion/completions/hfi-lab; "
        f"COMP_CWORD={len(arguments)}; COMP_WORDS=({' '.join(words)}); "
        f"_hfi_complete hfi-lab {words[-1]} {words[-2]}; "
        "echo ${COMPREPLY[*]}").split()


def test_package(installed):
    assert_demo_ran(installed.run("hfi-lab demo"))
    assert "sdma-pad" in installed.run("hfi-lab repro --list")
    assert "FOLDER" in installed.run("hfi-switch --help")
    assert "hfi-lab up" in installed.run(
        "zcat /usr/share/man/man1/hfi-lab.1.gz").replace("\\-", "-")
    assert complete(installed, "re") == ["repro", "restart", "restore"]
    assert complete(installed, "up", "--card", "q") == ["qle7140"]
    assert complete(installed, "up", "--cable", "p") == ["peer"]


def test_own_guests_under_qemu_and_libvirt(installed):
    def manual(start):
        return commands("own-guests.md", start)

    installed.run("sudo apt install --yes --no-install-recommends fakeroot "
                  "e2fsprogs libvirt-clients libvirt-daemon; "
                  + manual("/usr/lib/qemu-hfi/examples"))
    with (installed.console(manual("qemu-hfi -M")) as one,
          installed.console(manual("sed")) as two):
        one("until ip link show ibp1s0; do sleep 1; done")
        for line in manual("systemctl").splitlines():
            one(line)
        two("until opainfo | grep -q Active && ip link show ibp3s0; "
            "do sleep 1; done")
        *set_up, rping = manual("ip address").splitlines()
        for line in set_up:
            two(line)
        two("until ping -c1 192.0.2.1; do sleep 1; done")
        two(f"{rping} | grep -c '^ping data' | grep -x 10")


def interrupt_make(root, folder, signal, at):
    root.run(f"""cd '{folder}'; echo >../log
        env --default-signal setsid make demo >../log 2>&1 &
        until grep -q '^{at}' ../log; do kill -0 $! || break; sleep 0.2; done
        cat ../log; kill -{signal} -$!; if wait $!; then false; fi""")


def test_clone_with_a_space_and_a_comma(clean_root):
    with copy_of(clean_root, "cloned") as root:
        root.clone("my work, too")
        interrupt_make(root, "my work, too", "INT", "Fetching QEMU")
        interrupt_make(root, "my work, too", "KILL", "Configuring QEMU")
        assert_demo_ran(root.run("cd 'my work, too'; make demo"))
        root.run("cd 'my work, too'; sudo meson install -C build; "
                 "cd; rm -r --force 'my work, too'")
        assert_demo_ran(root.run("hfi-lab demo"))


def test_host_with_another_qemu(clean_root):
    with copy_of(clean_root, "older") as root:
        root.run("sudo apt update; sudo apt install --yes "
                 "--no-install-recommends qemu-system-x86")
        root.clone("qemu-hfi")
        assert_demo_ran(root.run("cd qemu-hfi; make demo"))
        assert "version 7.2" in root.run("qemu-system-x86_64 -version")
