"""The fixtures of every test; docs/testing.md describes them."""
import os
import shutil

import pytest

from harness import KP, ROOT
from harness.bpf import PRELUDE
from harness.compiler import Compiler
from harness.guest import Guest
from harness.kernel import ALL_SERIES, OTHER_SERIES, SERIES, Kernel, Unavailable
from harness.process import Kp
from harness.recording import Program
from harness.unit import UnitProgram


def pytest_addoption(parser):
    parser.addoption("--sweep", action="store_true", help="run the oracles on all of their input")
    parser.addoption("--series", choices=ALL_SERIES,
                     help=f"the one kernel to test on, in place of {' and '.join(SERIES)}")
    parser.addoption("--totals", metavar="FILE", help="append 'PASSED FAILED SKIPPED' to FILE")


def pytest_collect_file(file_path, parent):
    if file_path.suffix == ".c" and file_path.parent.name == "unit":
        return UnitProgram.from_parent(parent, path=file_path)


def pytest_itemcollected(item):
    fixtures = getattr(item, "fixturenames", ())
    if "vm" in item.path.relative_to(ROOT).parts:
        item.add_marker("vm")
    if "session_guest" in fixtures:
        item.add_marker("guest")
    if "sweep" in fixtures:
        item.add_marker("oracle")


def pytest_terminal_summary(terminalreporter, config):
    def count(*outcomes):
        return sum(len(terminalreporter.stats.get(outcome, ())) for outcome in outcomes)

    if config.option.totals:
        with open(config.option.totals, "a") as totals:
            print(count("passed", "xpassed"), count("failed", "error"),
                  count("skipped", "xfailed"), file=totals)


def series_of(item):
    return item.callspec.params.get("kernel") if hasattr(item, "callspec") else None


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config, items):
    """One kernel after the other, so that each boots once, and its fresh boots first."""
    chosen = [config.option.series] if config.option.series else SERIES

    def wanted(item):
        series, only = series_of(item), item.get_closest_marker("series")
        if (series or SERIES[0]) not in chosen:
            return False
        if series == "arm64" and not item.get_closest_marker("arm64"):
            return False
        return not only or series in only.args or OTHER_SERIES.get(series) in only.args

    def order(item):
        series = series_of(item)
        return (ALL_SERIES.index(series) if series else -1,
                bool(item.get_closest_marker("guest")),
                not item.get_closest_marker("fresh_boot"))

    items[:] = sorted(filter(wanted, items), key=order)


def cannot_run(reason):
    (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(str(reason))


@pytest.fixture(scope="session")
def sweep(request):
    """True in ./dev sweep, where an oracle takes all of its input and not a seeded sample."""
    return request.config.option.sweep


@pytest.fixture
def kp(tmp_path, tmp_path_factory):
    """kp(*args, status=0, input=, env=, cwd=, timeout=, binary=), in tmp_path, with a new HOME."""
    return Kp(KP, tmp_path_factory.mktemp("home"), tmp_path)


@pytest.fixture(scope="session")
def warm_home(tmp_path_factory):
    return tmp_path_factory.mktemp("warm-home")


@pytest.fixture
def warm_kp(tmp_path, warm_home):
    """Like kp, but with one HOME for the whole run, so that a kernel is indexed once."""
    return Kp(KP, warm_home, tmp_path)


@pytest.fixture(scope="session")
def compile(tmp_path_factory, request):
    folder = tmp_path_factory.mktemp("programs")
    folder.chmod(0o755)
    return Compiler(folder, for_arm64=request.config.option.series == "arm64")


@pytest.fixture(scope="session", params=ALL_SERIES)
def kernel(request):
    try:
        return Kernel(request.param)
    except Unavailable as reason:
        cannot_run(reason)


@pytest.fixture(scope="session")
def session_guest(kernel, tmp_path_factory):
    shared = tmp_path_factory.getbasetemp()
    shared.chmod(0o711)
    try:
        machine = Guest(kernel, shared)
        machine.reboot()
    except Unavailable as reason:
        cannot_run(reason)
    machine.fresh = True
    yield machine
    machine.stop()


@pytest.fixture
def guest(session_guest, tmp_path, request):
    """The running guest, with no probes. Scripts start in tmp_path, which both sides share."""
    needs_bpf = "bpf" in request.fixturenames or request.node.get_closest_marker("needs_bpf")
    if needs_bpf and not session_guest.kernel.has_bpf:
        pytest.skip("the kernel lacks bpf_loop(), which kp uses")
    if request.node.get_closest_marker("fresh_boot") and not session_guest.fresh:
        session_guest.reboot()
    session_guest.fresh = False
    # QEMU translates a program anew for each address that it is loaded at, which triples the time.
    session_guest.randomizes_addresses = session_guest.kernel.series not in SERIES or (
        session_guest.kernel.series == "6.12" and bool(request.node.get_closest_marker("aslr")))
    tmp_path.chmod(0o755)
    session_guest.dir = tmp_path
    yield session_guest
    session_guest.clean()


@pytest.fixture
def hits(compile, tmp_path):
    """./hits in the test's folder."""
    (tmp_path / "hits").symlink_to(compile("hits.c", "-O1 -g -fno-omit-frame-pointer -pthread"))


@pytest.fixture(scope="session")
def indexed_home(kernel, tmp_path_factory):
    """A home folder with the kernel's index, which the guest would take long to build."""
    home = tmp_path_factory.mktemp("indexed-home")
    Kp(KP, home, home)("probe", "-k", kernel.vmlinux, "-D", "vfs_write count")
    return home


@pytest.fixture
def bpf(guest, indexed_home, compile, tmp_path):
    """guest.run with ./tally, the kernel's index and the shell functions of harness/bpf.py."""
    shutil.copy(compile("tally.c", "-O2 -g -fno-omit-frame-pointer -pthread"), tmp_path)
    return lambda script, **options: guest.run(
        f"export HOME={indexed_home}; {PRELUDE}\n{script}", **{"timeout": 90} | options)


@pytest.fixture(scope="session")
def paths(compile):
    """fixtures/paths.c, for made-up recordings."""
    return Program(compile("paths.c", "-O1 -g -fno-omit-frame-pointer"))
