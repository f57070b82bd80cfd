# The labs that tests run in.
#
# SPDX-License-Identifier: GPL-2.0-or-later

from contextlib import ExitStack

import pytest

pytest.register_assert_rewrite("counters", "harness", "logs", "traffic")

from harness import KERNELS, Lab  # noqa: E402
from logs import assert_quiet  # noqa: E402


class SharedLab:
    """Boots when first wanted, and again after a test has failed in it."""

    def __init__(self, folders, *options):
        self.folders = folders
        self.options = options
        self.running = ExitStack()
        self.lab = None

    def lend(self, session):
        if not self.lab:
            self.lab = self.running.enter_context(
                Lab(self.folders.mktemp("lab")).up(*self.options))
        failures, sound = session.testsfailed, False
        try:
            yield self.lab
            if session.testsfailed == failures:
                assert_quiet(self.lab)
                sound = True
        finally:
            if not sound:
                self.close()

    def close(self):
        self.lab = None
        self.running.close()


@pytest.fixture(scope="session")
def shared_labs(tmp_path_factory):
    """A function from the options of "up" to the lab that has them."""
    labs = {}
    with ExitStack() as stack:
        def find(*options):
            if options not in labs:
                labs[options] = SharedLab(tmp_path_factory, *options)
                stack.callback(labs[options].close)
            return labs[options]

        yield find


@pytest.fixture(params=KERNELS)
def kernel(request):
    return request.param


@pytest.fixture
def lab(request, shared_labs, kernel):
    """An Active lab on each kernel. Leave it Active, and its logs quiet."""
    yield from shared_labs("--kernel", kernel).lend(request.session)


@pytest.fixture
def any_lab(request, shared_labs):
    """The same, for a test that does not depend on the kernel."""
    yield from shared_labs("--kernel", KERNELS[0]).lend(request.session)


@pytest.fixture
def new_lab(tmp_path):
    """A lab of the test's own, which is not up yet."""
    lab = Lab(tmp_path / "lab")
    yield lab
    lab.check("down")
