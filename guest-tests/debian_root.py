# A clean Debian root, and its ordinary user.
#
# SPDX-License-Identifier: GPL-2.0-or-later

import re
import shlex
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

from harness import SOURCE, wait_until
from hfi_lab.archive import SUITE, apt_sources, mmdebstrap_apt_options
from hfi_lab.tools import run_tool

TIMEOUT = 3000
# Not chroot, in which the kernel would refuse the user a namespace. The shell
# stays, to reap what libvirt ends.
ENTER = """mount --rbind "$0" "$0" && cd "$0"
    mount --rbind /dev dev; mount --rbind /sys sys; mount -t proc proc proc
    pivot_root . mnt; umount --lazy /mnt
    env -i /usr/sbin/runuser --login user --command "set -e; $1"; exit
"""


def make_root(folder):
    run_tool("mmdebstrap", "--variant=apt", "--include=git,make,mount,sudo",
             *mmdebstrap_apt_options(),
             "--chrooted-customize-hook=useradd -m -s /bin/bash user; "
             "echo 'user ALL=NOPASSWD: ALL' >/etc/sudoers.d/user",
             "--customize-hook=upload /etc/hosts /etc/hosts",
             SUITE, folder, *apt_sources())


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
        descriptor, name = tempfile.mkstemp(".log", "console-", self.folder)
        log = Path(name)

        def shown():
            return log.read_text(errors="replace")

        def type_in(line):
            mark = f"status-{len(shown())}"
            process.stdin.write(f"{line}\necho {mark}=$?\n".encode())
            wait_until(lambda: re.search(rf"{mark}=\d", shown()), line, 180)
            assert f"{mark}=0" in shown(), shown()[-2000:]

        with (open(descriptor, "wb") as output,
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
