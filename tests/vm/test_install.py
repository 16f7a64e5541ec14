"""kp as installed from its package and by meson, with the checkout out of reach."""
import shlex
import shutil

import pytest

from harness import BUILD, FIXTURES, ROOT
from harness.process import Kp, run

# Both builds come first, so that a guest is not booted only to wait for them.
pytestmark = [pytest.mark.series("6.12"), pytest.mark.usefixtures("package", "minimal_build")]

HANDLERS = """
def trace_unhandled(name, context, fields, *rest):
    print("handled", fields["price"])
"""


@pytest.fixture(scope="session")
def package():
    """lintian's errors fail this."""
    return run(ROOT / "dev", "package", timeout=1800).lines[-1]


@pytest.fixture(scope="session")
def minimal_build(tmp_path_factory):
    """Built by clang, with every optional part off, for a prefix with a blank in it."""
    folder = tmp_path_factory.mktemp("meson")
    compiler = "ccache clang" if shutil.which("ccache") else "clang"
    run("meson", "setup", folder / "build", ROOT, f"--prefix={folder}/any prefix", "-Dwerror=true",
        "-Dbuildtype=plain", "-Dtests=false", "-Dauto_features=disabled", env={"CC": compiler})
    run("meson", "install", "-C", folder / "build", timeout=1800)
    return folder


@pytest.fixture(scope="session")
def static_kp(package):
    """It is linked from the package's objects."""
    return run(ROOT / "dev", "package", "--static", timeout=600).lines[-1]


def without(folders, script):
    hidden = "\n".join(f"mount -t tmpfs tmpfs '{folder}'" for folder in folders)
    return "unshare -m bash -ec " + shlex.quote(f"{hidden}\n{script}")


@pytest.fixture
def files(compile, tmp_path):
    shutil.copy(compile("cache_marked.c", name="app"), tmp_path)
    shutil.copy(FIXTURES / "bpf/every_other.c", tmp_path)
    (tmp_path / "handlers.py").write_text(HANDLERS)


MAIN_JOB = """
    kp probe -x ./app 'sell price'
    kp record -q -e probe_app:sell -- ./app
    kp script -s handlers.py"""


def check_every_part(guest, tmp_path, prefix, setup=""):
    result = guest.run(without([ROOT], f"""
        {setup}
        PATH={prefix}/bin:/usr/bin
        kp --version
        {MAIN_JOB}
        python3 -c 'import kp; print([hit.fields["price"] for hit in kp.events("perf.data")])'
        kp stat --exec ./app --probe 'sell price' --sum price -x, -- ./app >sum
        kp trace -x ./app 'sell price' --bpf-filter every_other.c -- ./app >kept
        cd {prefix}
        ls share/man/man1/kp-probe.1* include/kp/filter.h share/doc/kp/docs/recipes.md \\
            share/doc/kp/examples/shop.c share/doc/kp/CHANGELOG.md >&2
        """), timeout=600)
    assert " -" not in result.lines[1]
    assert result.lines[2:] == ["handled 11", "handled 22", "[11, 22]"]
    assert "33" in (tmp_path / "sum").read_text().replace("\n", ",").split(",")
    [kept] = (tmp_path / "kept").read_text().splitlines()
    assert kept.endswith("price=11")


def test_package(package, files, guest, tmp_path):
    shutil.copy(package, tmp_path / "kp.deb")
    try:
        guest.run("dpkg -i --no-triggers kp.deb", timeout=600)
        check_every_part(guest, tmp_path, "/usr")
    finally:
        guest.run("dpkg -P --no-triggers kp", timeout=600)


def test_meson_with_every_part(files, guest, tmp_path):
    run("meson", "install", "-C", BUILD, "--no-rebuild", "--destdir", tmp_path / "root")
    check_every_part(guest, tmp_path, "/usr/local", "mount --bind root/usr/local /usr/local")


def test_meson_with_any_prefix_and_no_optional_part(minimal_build, files, guest, tmp_path):
    prefix = minimal_build / "any prefix"
    hidden = [ROOT, minimal_build / "build"]
    result = guest.run(without(hidden, f"PATH='{prefix}/bin':/usr/bin; kp --version; {MAIN_JOB}"))
    assert result.lines[1:] == ["Features: -bpf +capstone -debuginfod -man", "handled 11",
                                "handled 22"]

    def refusal(*args, **environment):
        return Kp(prefix / "bin/kp", tmp_path, tmp_path)(*args, env=environment, status=1).stderr

    assert "without man pages" in run(prefix / "bin/kp", "help").stdout
    run("strip", "-g", tmp_path / "app", "-o", tmp_path / "bare")
    assert "not on an instruction boundary" in refusal("probe", "-x", "app", "-D", "sell+2")
    result = guest.run(f"""
        PATH='{prefix}/bin':/usr/bin
        kp stat --exec app --latency sell -- ./app
        ! kp trace -x app --path sell -- ./app""")
    assert "count 2 " in result.stdout and "--path needs BPF" in result.stderr
    assert "without its BPF" in result.stderr
    assert "without debuginfod" in refusal("probe", "-x", "bare", "-D", "sell:1",
                                           DEBUGINFOD_URLS="file:///nothing")

    logged = (minimal_build / "build/meson-logs/install-log.txt").read_text().splitlines()
    assert all(path.startswith(("#", str(prefix))) for path in logged)
    run("ninja", "-C", minimal_build / "build", "uninstall")
    assert [path for path in prefix.rglob("*") if not path.is_dir()] == []


@pytest.mark.parametrize("setting", ["", "KP_NO_BPF=1"])
def test_the_static_file_traces_in_an_empty_root(static_kp, guest, compile, setting):
    """The root lies in a shared mount, as under systemd, so that a mount in it could leak."""
    program = compile("tally.c", "-O2 -g -static -pthread")
    result = guest.run(f"""
        root=$(mktemp -d -p /run)/root; mkdir $root; cp {static_kp} $root; cp {program} $root/tally
        mount --make-shared $(stat -c %m $root); cp /proc/self/mounts before
        inside() {{ env -i {setting} /usr/sbin/chroot $root /kp-static "$@"; }}
        inside --version
        inside trace 'ksys_write fd count' -- /tally hit 7
        inside trace 'do_filp_open pathname->name' -- /tally hit 7
        inside trace -x /tally 'handle%return req->size' --filter 'size == 512' -- /tally requests
        inside stat -x, --exec /tally --latency 'tick n' --by n -- /tally hit 7
        inside record --hook hook.c -e cpu-clock -- /tally hit 1 || echo refused
        cmp before /proc/self/mounts; rm -r $root; test -z "$(<$T/dynamic_events)"
        """)
    assert "Features: +bpf +capstone -debuginfod -man -hooks" in result.lines
    assert result.stdout.count("ksys_write: fd=4294967295 count=7") == 10
    assert 'do_filp_open: name="/dev/null"' in result.stdout
    assert result.stdout.count("handle%return: size=512 ret=-512") == 20
    assert "\ntick,7,10," in result.stdout
    assert result.lines[-1] == "refused" and "cannot load a hook" in result.stderr
