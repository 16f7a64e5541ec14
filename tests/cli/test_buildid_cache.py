"""kp buildid-cache and kp buildid-list, judged by readelf and by perf."""
import os
import re
import shutil
import subprocess
import time
from pathlib import Path

import pytest

from harness.cache import build_id, perf, perf_needs_tracefs
from harness.process import run

root_only = pytest.mark.skipif(os.geteuid() != 0, reason="needs root")
MARKED = ["cache_marked.c"]


@pytest.fixture
def app(compile, tmp_path):
    return Path(shutil.copy(compile(MARKED, name="app"), tmp_path))


@pytest.fixture
def rebuilt(compile):
    return compile(MARKED, "-O1 -g", name="app")


def folder(kp, path, of=None):
    return Path(f"{kp.home}/.debug{path}/{build_id(of or path)}")


def tree(root):
    return {str(path.relative_to(root)): os.readlink(path) if path.is_symlink() else path.is_dir()
            for path in root.rglob("*") if ".kp" not in path.parts}


def listed(kp):
    return kp("buildid-cache", "-l").lines


def test_add_makes_the_tree_that_perf_makes(kp, app, tmp_path):
    kp("buildid-cache", "-a", "app")
    perf(tmp_path, "buildid-cache", "-a", app)
    assert tree(kp.home / ".debug") == tree(tmp_path / ".debug")
    assert (folder(kp, app) / "elf").read_bytes() == app.read_bytes()
    assert perf(kp.home, "buildid-cache", "-l").lines == listed(kp) == [f"{build_id(app)} {app}"]


def test_markers_are_recorded_where_perf_puts_them(kp, app, tmp_path):
    kp("buildid-cache", "-a", app)
    perf(tmp_path, "buildid-cache", "-a", app)
    ours, theirs = (sorted(line.split()[:2] for line in
                           Path(f"{home}/.debug{app}/{build_id(app)}/probes").open())
                    for home in (kp.home, tmp_path))
    assert ours == theirs and len(ours) == 5
    assert "sdt_shop:sale=sale" in perf(kp.home, "probe", "--cache", "-l").lines


def test_each_tool_removes_what_the_other_added(kp, app):
    perf(kp.home, "buildid-cache", "-a", app)
    assert listed(kp) == [f"{build_id(app)} {app}"]
    kp("buildid-cache", "-r", app)
    assert tree(kp.home / ".debug") == {".build-id": True}
    kp("buildid-cache", "-a", app)
    perf(kp.home, "buildid-cache", "-r", app)
    assert listed(kp) == []


def test_the_copy_outlives_an_overwrite_in_place(kp, app, rebuilt):
    kept, before = folder(kp, app) / "elf", app.read_bytes()
    kp("buildid-cache", "-a", app)
    app.write_bytes(rebuilt.read_bytes())
    assert kept.read_bytes() == before


def test_remove_takes_one_build_and_purge_all_of_a_path(kp, app, rebuilt):
    first = build_id(app)
    kp("buildid-cache", "-a", app)
    shutil.copy(rebuilt, app)
    kp("buildid-cache", "-a", app)
    assert len(listed(kp)) == 2
    kp("buildid-cache", "-r", app)
    assert listed(kp) == [f"{first} {app}"]
    kp("buildid-cache", "-a", app)
    kp("buildid-cache", "-r", first)
    assert listed(kp) == [f"{build_id(app)} {app}"]
    app.unlink()
    assert "use -p" in kp("buildid-cache", "-r", app, status=1).stderr
    kp("buildid-cache", "-p", "app")
    assert listed(kp) == []
    assert "not in the cache" in kp("buildid-cache", "-p", "app").stderr


def test_the_link_moves_to_the_path_that_is_left(kp, app, tmp_path):
    twin = Path(shutil.copy(app, tmp_path / "twin"))
    kp("buildid-cache", "-a", "app,twin")
    app.unlink()
    kp("buildid-cache", "-p", app)
    assert perf(kp.home, "buildid-cache", "-l").lines == [f"{build_id(twin)} {twin}"]


@perf_needs_tracefs
def test_update_mends_the_copy_and_keeps_saved_probes(kp, app):
    perf(kp.home, "probe", "-n", "--cache", "-x", app, "sell price")
    probes, copy = folder(kp, app) / "probes", folder(kp, app) / "elf"
    saved = probes.read_text().partition("#sell price\n")[2]
    copy.unlink()
    copy.write_bytes(app.read_bytes() + b"damage")
    kp("buildid-cache", "-u", app)
    assert copy.read_bytes() == app.read_bytes()
    assert saved and "#sell price\n" + saved in probes.read_text()
    assert probes.read_text().count("%sdt_shop:sale") == 1


def test_a_separate_debug_file_is_kept(kp, app, tmp_path):
    run("objcopy", "--only-keep-debug", app, "app.debug", cwd=tmp_path)
    run("objcopy", "-g", "--add-gnu-debuglink=app.debug", app, cwd=tmp_path)
    kp("buildid-cache", "-a", app)
    assert (folder(kp, app) / "debug").read_bytes() == (tmp_path / "app.debug").read_bytes()


@pytest.mark.parametrize("name", ["a b", "a,b", "a\nb\x1b[31m", "a#b"])
def test_odd_names(kp, app, name):
    odd = app.rename(app.with_name(name))
    kp("buildid-cache", "-a", odd)
    shown = str(odd).replace("\n", "\\x0a").replace("\x1b", "\\x1b")
    assert listed(kp) == [f"{build_id(odd)} {shown}"]
    assert perf(kp.home, "probe", "--cache", "-l").stderr == ""
    kp("buildid-cache", "-r", odd)
    assert listed(kp) == []


def test_bad_files_are_named_and_the_rest_is_added(kp, app, compile, tmp_path):
    (tmp_path / "text").write_text("hello")
    nameless = compile(MARKED, "-Wl,--build-id=none")
    said = kp("buildid-cache", "-a", f"./gone,text,{nameless},app", status=1).stderr
    assert "./gone" in said and "not an ELF file" in said and "no build ID" in said
    assert listed(kp) == [f"{build_id(app)} {app}"]


def test_an_old_style_entry(kp, app):
    kp("buildid-cache", "-a", app)
    shutil.rmtree(folder(kp, app))
    shutil.copy(app, folder(kp, app))
    assert listed(kp) == [f"{build_id(app)} {app}"]
    kp("buildid-cache", "-a", app)
    assert (folder(kp, app) / "elf").read_bytes() == app.read_bytes()


def test_purge_all_leaves_what_is_not_the_cache_s(kp, app, tmp_path):
    kp("buildid-cache", "-a", app)
    (tmp_path / "outside/abcd").mkdir(parents=True)
    (tmp_path / "outside/abcd/elf").write_text("mine")
    (kp.home / ".debug/link").symlink_to(tmp_path / "outside")
    (kp.home / ".debug/notes").write_text("mine")
    kp("buildid-cache", "-P")
    assert sorted(tree(kp.home / ".debug")) == [".build-id", "link", "notes"]
    assert (tmp_path / "outside/abcd/elf").exists()


def make_old(path, days):
    for file in path.iterdir():
        os.utime(file, (time.time() - days * 86400,) * 2)


@pytest.fixture
def two(kp, app, rebuilt):
    """A build last used 40 days ago, and one used 2 days ago."""
    kp("buildid-cache", "-a", f"{app},{rebuilt}")
    make_old(folder(kp, app), 40)
    make_old(folder(kp, rebuilt), 2)
    return app, rebuilt


def test_sizes(kp, two):
    builds = {one["path"]: one for one in kp("buildid-cache", "--json").json()["builds"]}
    assert {path: one["copied_bytes"] for path, one in builds.items()} == \
        {str(path): path.stat().st_size for path in two}
    assert round((time.time() - builds[str(two[0])]["last_used"]) / 86400) == 40
    total = sum(path.stat().st_size for path in two)
    assert kp("buildid-cache", "--sizes").lines[-1].split()[:2] == [f"{total / 1024:.1f}", "KiB"]


@pytest.mark.parametrize("limit", ["--prune-age=30d", "--prune-age=1w", "--prune-size={}B"])
def test_pruning_takes_the_least_recently_used(kp, two, limit):
    old, new = two
    limit = limit.format(new.stat().st_size)
    assert kp("buildid-cache", "-n", limit).lines == [f"{build_id(old)} {old}"]
    assert len(listed(kp)) == 2
    assert "Pruned 1 build" in kp("buildid-cache", limit).stderr
    assert listed(kp) == [f"{build_id(new)} {new}"]


@perf_needs_tracefs
def test_pruning_keeps_saved_probes(kp, app):
    perf(kp.home, "probe", "-n", "--cache", "-x", app, "sell price")
    (folder(kp, app) / "elf").unlink()
    shutil.copy(app, folder(kp, app) / "elf")
    kp("buildid-cache", "--prune-size=0", "--prune-age=0")
    assert os.listdir(folder(kp, app)) == ["probes"]
    assert "sell price" in perf(kp.home, "probe", "--cache", "-l").lines
    assert "with its saved probes" in kp("buildid-cache", "-P").stderr


@pytest.mark.parametrize("words", [
    [], ["app"], ["-a", ""], ["--prune-size=5"], ["--prune-size=1.5G"], ["--prune-age=-1d"],
    ["--prune-size=99999999999T"], ["-n", "-a", "app"], ["-n", "-l"], ["--debuginfod", "-l"]])
def test_mistakes(kp, app, words):
    assert kp("buildid-cache", *words, status=2).stdout == ""
    assert not (kp.home / ".debug").exists()


def test_where_the_cache_is(kp, app, tmp_path):
    (kp.home / ".perfconfig").write_text(f'[buildid]\r\n\tdir = "{tmp_path}/c 1" # here\r\n')
    kp("buildid-cache", "-a", app)
    kp("buildid-cache", "-a", app, env={"PERF_BUILDID_DIR": tmp_path / "c 2"})
    kp("--buildid-dir", "c 3", "buildid-cache", "-a", app)
    kp("buildid-cache", "-a", app, "--buildid-dir=c 4", env={"PERF_BUILDID_DIR": "unused"})
    assert sorted(path.parent.name for path in tmp_path.glob("*/.build-id")) == \
        ["c 1", "c 2", "c 3", "c 4"]
    off = kp("buildid-cache", "-a", app, "--buildid-dir=/dev/null", status=1)
    assert "turned off" in off.stderr


@pytest.mark.parametrize("text", ["\ufeff[buildid]\ndir={}", "[a]\ndir=b\n[BuildId] dir = {}\n"])
def test_config_is_read_as_perf_reads_it(kp, app, tmp_path, text):
    (kp.home / ".perfconfig").write_text(text.format(tmp_path / "chosen"))
    theirs = run("perf", "config", "buildid.dir", env={"HOME": kp.home}).stdout.strip()
    kp("buildid-cache", "-a", app)
    assert [f"buildid.dir={path.parent}" for path in tmp_path.glob("*/.build-id")] == [theirs]


@root_only
@pytest.mark.parametrize("spoil", [lambda path: path.chmod(0o777),
                                   lambda path: os.chown(path, 1, 1)])
def test_root_does_not_trust_what_others_can_write(kp, app, spoil):
    kp("buildid-cache", "-a", app)
    spoil(kp.home / ".debug")
    for words in ["-l"], ["-a", app], ["-P"]:
        assert "root does not trust" in kp("buildid-cache", *words, status=1).stderr


def test_eight_at_once(kp, app, rebuilt):
    words = [["-a", app], ["-u", app], ["-a", rebuilt], ["-r", rebuilt]] * 2
    running = [subprocess.Popen([kp.path, "buildid-cache", *one], env=kp.env) for one in words]
    assert [one.wait() for one in running] == [0] * 8
    assert (folder(kp, app) / "elf").read_bytes() == app.read_bytes()
    assert sorted(os.listdir(folder(kp, app))) == ["elf", "probes"]


def test_build_id_of_a_file_and_of_the_kernel(kp, app, compile):
    assert kp("buildid-list", "-i", app).lines == [build_id(app)]
    assert kp("buildid-list", "-i", app, "--json").json() == \
        {"builds": [{"build_id": build_id(app), "path": str(app)}]}
    assert kp("buildid-list", "-k").lines == perf(kp.home, "buildid-list", "-k").lines
    nameless = compile(MARKED, "-Wl,--build-id=none")
    assert "no build ID" in kp("buildid-list", "-i", nameless, status=1).stderr
    assert re.search("perf.data.*No such file", kp("buildid-list", status=1).stderr)
