# An ordinary user follows the manual, in a clean Debian root.
#
# SPDX-License-Identifier: GPL-2.0-or-later

import os
import re
import shlex
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest
from harness import BUILD, wait_until
from hfi_lab.archive import SUITE, apt_sources, mmdebstrap_apt_options
from hfi_lab.tools import run_tool

pytestmark = [
    pytest.mark.installs,
    pytest.mark.skipif(os.geteuid() != 0, reason="only root can make a root")]

SOURCE = Path(__file__).parents[1]
TIMEOUT = 3000
# Not chroot, in which the kernel would refuse the user a namespace. The shell
# stays, to reap what libvirt ends.
ENTER = """mount --rbind "$0" "$0" && cd "$0"
    mount --rbind /dev dev; mount --rbind /sys sys; mount -t proc proc proc
    pivot_root . mnt; umount --lazy /mnt
    env -i /usr/sbin/runuser --login user --command "set -e; $1"; exit
"""


def commands(page, start):
    """Return the block of the manual's page that begins so."""
    blocks = (SOURCE / "docs" / page).read_text().split("```\n")[1::2]
    return next(block for block in blocks if block.startswith(start))


@pytest.fixture(scope="module")
def clean_root(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clean") / "root"
    run_tool("mmdebstrap", "--variant=apt", "--include=git,make,mount,sudo",
             *mmdebstrap_apt_options(),
             "--chrooted-customize-hook=useradd -m -s /bin/bash user; "
             "echo 'user ALL=NOPASSWD: ALL' >/etc/sudoers.d/user",
             "--customize-hook=upload /etc/hosts /etc/hosts",
             SUITE, folder, *apt_sources())
    yield folder
    shutil.rmtree(folder)


class Root:
    def __init__(self, folder):
        self.folder = folder
        self.home = folder / "home/user"

    def command(self, script):
        return ["unshare", "--mount", "--pid", "--fork", "--kill-child",
                "sh", "-c", ENTER, self.folder, script]

    def run(self, script):
        result = subprocess.run(
            self.command(script), stdin=subprocess.DEVNULL, text=True,
            stdout=subprocess.PIPE, stderr=subprocess.STDOUT, timeout=TIMEOUT)
        assert result.returncode == 0, result.stdout[-4000:]
        return result.stdout

    @contextmanager
    def console(self, script):
        """Yield a function that types a command, which has to succeed."""
        log = self.folder / f"console-{len(script)}.log"

        def shown():
            return log.read_text(errors="replace")

        def type_in(line):
            mark = f"status-{len(shown())}"
            process.stdin.write(f"{line}\necho {mark}=$?\n".encode())
            wait_until(lambda: re.search(rf"{mark}=\d", shown()), line, 180)
            assert f"{mark}=0" in shown(), shown()[-2000:]

        with (open(log, "wb") as output,
              subprocess.Popen(["script", "--quiet", "--command",
                                shlex.join(map(str, self.command(script))),
                                "/dev/null"], stdin=subprocess.PIPE,
                               stdout=output, bufsize=0) as process):
            try:
                wait_until(lambda: re.search(r"root@\w+:~#", shown())
                           or process.poll() is not None, "a prompt", 600)
                assert process.poll() is None, shown()[-2000:]
                yield type_in
            finally:
                process.terminate()

    def clone(self, name):
        """Of what is committed; its origin is gone afterwards."""
        run_tool("git", "clone", "--bare", "--no-local", SOURCE,
                 self.home / "origin.git")
        self.run("sudo chown -R user origin.git; "
                 f"git clone file://$HOME/origin.git '{name}'; "
                 "rm -r --force origin.git")


@contextmanager
def copy_of(clean_root, name):
    folder = clean_root.with_name(name)
    run_tool("cp", "--archive", clean_root, folder)
    yield Root(folder)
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


def test_package(installed):
    assert_demo_ran(installed.run("hfi-lab demo"))
    assert "sdma-pad" in installed.run("hfi-lab repro --list")
    assert "FOLDER" in installed.run("hfi-switch --help")
    assert "hfi-lab up" in installed.run(
        "zcat /usr/share/man/man1/hfi-lab.1.gz").replace("\\-", "-")
    assert installed.run(
        ". /usr/share/bash-completion/completions/hfi-lab; COMP_CWORD=1; "
        "COMP_WORDS=(hfi-lab re); _hfi_complete hfi-lab re hfi-lab; "
        "echo ${COMPREPLY[*]}") == "repro restart restore\n"


def test_own_guests_under_qemu_and_libvirt(installed):
    def manual(start):
        return commands("own-guests.md", start)

    installed.run("sudo apt install --yes --no-install-recommends fakeroot "
                  "e2fsprogs libvirt-clients libvirt-daemon; "
                  + manual("/usr/lib/qemu-hfi/examples"))
    with (installed.console(manual("qemu-hfi -M")) as one,
          installed.console(manual("sed")) as two):
        for line in manual("systemctl").splitlines():
            one(line)
        two("until opainfo | grep -q Active; do sleep 1; done")
        *set_up, rping = manual("ip address").splitlines()
        for line in set_up:
            two(line)
        two("until ping -c1 192.0.2.1; do sleep 1; done")
        two(f"{rping} | grep -c '^ping data' | grep -x 10")


def test_clone_with_a_space_and_a_comma(clean_root):
    with copy_of(clean_root, "cloned") as root:
        root.clone("my work, too")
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
