# The labs that tests run in.
#
# SPDX-License-Identifier: GPL-2.0-or-later

from contextlib import ExitStack
from pathlib import Path

import pytest

pytest.register_assert_rewrite("counters", "debian_root", "harness", "logs",
                               "mpi", "traffic", "wireshark")

from driver_coverage import Coverage, CoveredLab  # noqa: E402
from harness import CARDS, KERNELS, NODES, Lab  # noqa: E402
from logs import assert_quiet  # noqa: E402

COVERAGE = {module: Coverage(module) for module in ("hfi1", "ib_qib")}


def pytest_addoption(parser):
    parser.addoption("--kernel", action="append", choices=KERNELS,
                     help="test on this kernel only")
    parser.addoption("--driver-coverage", type=Path, metavar="DIR",
                     help="list the drivers' functions that ran and did not")


def pytest_generate_tests(metafunc):
    if "kernel" in metafunc.fixturenames:
        metafunc.parametrize("kernel",
                             metafunc.config.getoption("kernel") or KERNELS)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if item.get_closest_marker("lengthy") and (
                item.callspec.params.get("card", CARDS[0]) != CARDS[0]
                or item.callspec.params["kernel"] != KERNELS[0]):
            item.add_marker("slow")


def pytest_terminal_summary(terminalreporter, config):
    if folder := config.getoption("driver_coverage"):
        for module, coverage in COVERAGE.items():
            path = folder / f"{module}-coverage.txt"
            coverage.write(path)
            terminalreporter.write_line(f"{coverage}; {path} lists them")


class SharedLab:
    """Boots when first wanted, and again after a test has failed in it."""

    def __init__(self, make_lab, *options):
        self.make_lab = make_lab
        self.options = options
        self.running = ExitStack()
        self.lab = None

    def lend(self, session):
        if not self.lab:
            self.lab = self.running.enter_context(
                self.make_lab().up(*self.options))
        failures = session.testsfailed
        yield self.lab
        if session.testsfailed == failures:
            assert_quiet(self.lab)
        else:
            self.close()

    def close(self):
        self.lab = None
        self.running.close()


@pytest.fixture(scope="session")
def make_lab(pytestconfig, tmp_path_factory):
    def make():
        folder = tmp_path_factory.mktemp("lab") / "state"
        if pytestconfig.getoption("driver_coverage"):
            return CoveredLab(folder, COVERAGE)
        return Lab(folder)

    return make


@pytest.fixture(scope="session")
def shared_labs(make_lab):
    """A function from the options of "up" to the lab that has them."""
    labs = {}
    with ExitStack() as stack:
        def find(*options):
            if options not in labs:
                labs[options] = SharedLab(make_lab, *options)
                stack.callback(labs[options].close)
            return labs[options]

        yield find


@pytest.fixture
def card():
    """A test may be parametrized with others."""
    return CARDS[0]


@pytest.fixture
def lab(request, shared_labs, card, kernel):
    """An Active lab on each kernel. Leave it Active, and its logs quiet."""
    yield from shared_labs("--card", card, "--kernel",
                           kernel).lend(request.session)


@pytest.fixture
def any_lab(request, shared_labs, card):
    """The same, for a test that does not depend on the kernel."""
    yield from shared_labs("--card", card, "--kernel",
                           KERNELS[0]).lend(request.session)


@pytest.fixture
def hurt_lab(request, shared_labs, card):
    """Its kernels may complain, but not the card's checks of the driver."""
    for lab in shared_labs("--card", card).lend(request.session):
        lab.excuses.add(r"^\[ *\d+\.\d+\]")
        for node in NODES:
            lab.exec(node, "dmesg", "--clear")
        yield lab


@pytest.fixture
def spare_lab(request, shared_labs):
    """A lab for tests that each start by loading the driver their own way."""
    yield from shared_labs("--no-sm").lend(request.session)


@pytest.fixture
def rxe_lab(request, shared_labs):
    yield from shared_labs("--card", "rxe").lend(request.session)


@pytest.fixture
def new_lab(make_lab):
    """A lab of the test's own, which is not up yet."""
    lab = make_lab()
    yield lab
    lab.check("down")
