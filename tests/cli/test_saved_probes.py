"""kp probe --cache, --export and --import, where no probe is placed. perf judges its own format."""
import json
import resource
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from harness import FIXTURES
from harness.cache import build_id, perf, perf_needs_tracefs
from harness.probes import definitions
from harness.process import run

PERF_READS = [
    "sell", "sell item->count price", "paid=sell:3 price:u8", "sell:3 n=item[0].count",
    "shop:done=sell%return $retval", "sell@cache_marked.c:1 $vars", "cache_marked.c:14 $params",
    "sel* %di raw=+8(%di):x64", "sell item->name:string total",
]
PERF_MISREADS = [
    "sell;total+=* price", "sell item->name:string@user", "sell%return price $retval",
    "a-b:c=sell", "sell:0 price", "%shop:sale arg2",
]


@pytest.fixture
def app(compile, tmp_path):
    return Path(shutil.copy(compile("cache_marked.c", name="app"), tmp_path))


def entry(kp, app):
    return Path(f"{kp.home}/.debug{app}/{build_id(app)}")


def save(kp, app, *requests, **options):
    words = [word for request in requests for word in ("-a", request)]
    return kp("probe", "--cache", "-n", "-x", app, *words, **options)


def saved(kp, *words):
    probes = kp("probe", "--cache", "--json", "-l", *words).json()["probes"]
    return [one["spec"] for one in probes if not one["spec"].startswith("sdt_")]


def lose_debug_info(kp, app):
    run("strip", app)
    kp("buildid-cache", "--prune-size=0")


@perf_needs_tracefs
def test_perf_lists_what_kp_saved_and_spells_it_the_same(kp, app, tmp_path):
    for request in PERF_READS + PERF_MISREADS:
        save(kp, app, request)
    theirs = perf(kp.home, "probe", "--cache", "-l")
    ours = kp("probe", "--cache", "-l").lines
    assert theirs.stderr == "" and theirs.lines[0] == ours[0] == f"{app} ({build_id(app)}):"
    assert ours[:len(theirs.lines)] == theirs.lines and "sdt_shop:sale=sale" in ours
    assert len(saved(kp)) == len(PERF_READS + PERF_MISREADS)
    assert len(ours) - len(theirs.lines) == len(PERF_MISREADS)

    for request in PERF_READS[:3] + PERF_READS[4:5] + PERF_READS[7:]:
        perf(tmp_path, "probe", "--cache", "-n", "-x", app, request, status=None)
    spelled = perf(tmp_path, "probe", "--cache", "-l").lines
    assert len(spelled) >= 7 and set(spelled) <= set(ours)


@pytest.mark.parametrize("request_", PERF_READS + PERF_MISREADS[:-1])
def test_a_saved_probe_outlives_the_debug_info(kp, app, request_):
    expected = kp("probe", "-x", app, "-D", request_).lines
    save(kp, app, request_)
    lose_debug_info(kp, app)
    again = kp("probe", "-x", app, "-D", request_)
    assert again.lines == expected and "saved" in again.stderr


@perf_needs_tracefs
def test_kp_uses_what_perf_saved(kp, app):
    expected = perf(kp.home, "probe", "-x", app, "-D", "sell item->count").lines
    perf(kp.home, "probe", "--cache", "-n", "-x", app, "sell item->count")
    run("strip", app)
    shutil.copy(app, "%s.copy" % app)
    (entry(kp, app) / "elf").unlink()
    assert kp("probe", "-x", app, "-D", "sell item->count").lines == expected
    assert kp("probe", "-D", "%sell").lines == expected
    [moved] = definitions(kp("probe", "-x", "app.copy", "-D", "%probe_app:s*"))
    assert moved.place.startswith(f"{app}.copy:")


def test_debug_info_wins_over_a_saved_probe(kp, app):
    expected = kp("probe", "-x", app, "-D", "sell price").lines
    save(kp, app, "sell price")
    probes = entry(kp, app) / "probes"
    probes.write_text(probes.read_text().replace("price=%si", "price=%dx"))
    assert kp("probe", "-x", app, "-D", "sell price").lines == expected


def test_a_rebuilt_program_does_not_get_the_old_probe(kp, app, compile):
    save(kp, app, "paid=sell price")
    shutil.copy(compile("cache_marked.c", "-O1 -s"), app)
    assert "another build" in kp("probe", "-D", "%paid", status=1).stderr
    kp("probe", "-x", app, "-D", "paid=sell price", status=1)


def test_replace_filter_and_delete(kp, app, compile):
    other = compile("cache_marked.c", "-O1 -g", name="other")
    save(kp, app, "one=sell price", "two=sell;total+=*", "main")
    save(kp, app, "one=sell;total+=*", "two=sell item", "main")
    save(kp, other, "main")
    assert sorted(saved(kp, "-x", app)) == ["main", "one=sell;total+=*", "probe:two=sell item"]
    assert saved(kp, "t?o") == ["probe:two=sell item"]
    assert "Removed cached event: main" in kp("probe", "--cache", "-x", other, "-d", "*n").stderr
    kp("probe", "--cache", "-d", "one|two")
    assert saved(kp) == ["main"] and not (entry(kp, app) / "probes.kp").exists()
    assert "no saved probe" in kp("probe", "--cache", "-d", "one", status=1).stderr
    perf(kp.home, "probe", "--cache", "-d", "main")
    assert saved(kp) == []


def test_eight_savers_lose_nothing(kp, app):
    names = [f"e{number}={point}" for number, point in enumerate(["sell", "sell;total+=*"] * 4)]
    running = [subprocess.Popen([kp.path, "probe", "-q", "--cache", "-n", "-x", app, name],
                                env=kp.env) for name in names]
    assert [one.wait() for one in running] == [0] * 8
    assert sorted(spec.removeprefix("probe:") for spec in saved(kp)) == names


@pytest.mark.parametrize("killed", [False, True])
def test_a_write_that_fails_or_is_killed_loses_nothing(kp, app, killed):
    def limit():
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL if killed else signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    save(kp, app, "one=sell", "two=sell;total+=*")
    before = saved(kp)
    for request in "three=sell", "four=sell;total+=*":
        done = subprocess.run([kp.path, "probe", "--cache", "-n", "-x", app, request], env=kp.env,
                              preexec_fn=limit, restore_signals=False, capture_output=True)
        assert done.returncode == (-signal.SIGXFSZ if killed else 1)
    assert saved(kp) == before


@pytest.mark.parametrize("name, damage, said", [
    ("probes", lambda text: text[:-4], "cut short"),
    ("probes.kp", lambda text: text[:-20], "cut short"),
    ("probes.kp", lambda text: text.replace('"version": 1', '"version": 3'), "version 3"),
])
def test_an_unreadable_file_is_named_and_left_alone(kp, app, name, damage, said):
    save(kp, app, "one=sell", "two=sell;total+=*")
    path = entry(kp, app) / name
    text = damage(path.read_text())
    path.write_text(text)
    for result in (save(kp, app, "main", status=1), kp("probe", "--cache", "-l", status=1),
                   kp("probe", "--cache", "-d", "*", status=1)):
        assert said in result.stderr and str(path) in result.stderr
    kp("buildid-cache", "--prune-age=0")
    assert path.read_text() == text


def imported(kp, *words, **options):
    document = kp("probe", "-n", "--json", "--import", *words, **options).json()
    return [site["definition"] for one in document["probes"] for site in one["sites"]]


@pytest.fixture
def export(kp, app, tmp_path):
    kp("probe", "--export", "out.kp", "-x", app, "-a", "sell item->count", "-a", "%shop:total")
    return tmp_path / "out.kp"


def test_export_holds_the_definitions_and_the_build(kp, app, export):
    expected = kp("probe", "-x", app, "-D", "sell item->count", "-D", "%shop:total").lines
    probes = json.loads(export.read_text())["probes"]
    assert [line for one in probes for line in one["definitions"]] == expected
    assert probes[0]["target"] == {"kind": "program", "build_id": build_id(app), "path": str(app)}
    run("strip", app)
    assert imported(kp, export) == expected


@pytest.mark.parametrize("variant", [
    lambda data: data.replace(b"\n", b"\r\n"), lambda data: b"\xef\xbb\xbf" + data,
    lambda data: b"\n\n" + data.rstrip(), lambda data: data.replace(b"{", b'{"later": [1],')])
def test_import_takes_files_as_people_save_them(kp, export, variant):
    assert imported(kp, "-", input=variant(export.read_bytes())) == imported(kp, export)


@pytest.mark.parametrize("damage, said", [
    (lambda text: "", "is empty"),
    (lambda text: text[:len(text) // 2], "cut short"),
    (lambda text: text + "more", "not written by kp probe --export"),
    (lambda text: text.encode("utf-16"), "UTF-16"),
    (lambda text: '{"a":' * 1000, "nesting too deep"),
    (lambda text: " " * (17 << 20), "larger than 16 MiB"),
    (lambda text: text.replace('"program"', '"kernel"'), "another target"),
    (lambda text: text.replace("count=", "x\\n-:probe/other count="), "probe 1"),
])
def test_import_refuses_damage(kp, export, damage, said):
    result = kp("probe", "-n", "--import", "-", input=damage(export.read_text()), status=1)
    assert said in result.stderr


def test_import_refuses_another_build(kp, app, export, compile, tmp_path):
    elsewhere, old = shutil.copy(app, tmp_path / "moved"), build_id(app)
    shutil.copy(compile("cache_marked.c", "-O1 -g"), app)
    said = kp("probe", "-n", "--import", export, status=1).stderr
    assert "another build" in said and old in said and build_id(app) in said
    assert all(f" {elsewhere}:" in line for line in imported(kp, export, "-x", elsewhere))
    assert "another build" in kp("probe", "-n", "--import", export, "-x", app, status=1).stderr


def test_export_replaces_only_an_export(kp, app, export, compile):
    before = export.read_text()
    kp("probe", "--export", export, "-x", app, "-a", "main", "-a", "sell nothing", status=1)
    assert export.read_text() == before
    kp("probe", "--export", export, "-x", app, "main")
    assert kp("probe", "--export", "-", "-x", app, "main").stdout == export.read_text() != before
    assert "no earlier export" in kp("probe", "--export", app, "-x", app, "main", status=1).stderr
    nameless = compile("cache_marked.c", "-g -Wl,--build-id=none")
    assert "no build ID" in kp("probe", "--export", "-", "-x", nameless, "main", status=1).stderr


def link_stand_in(folder, build_id, code):
    """Makes `app`, with `code` from the file offset 0x1000 on."""
    (folder / "app.s").write_text(f".globl _start\n_start: {code}\n")
    run("gcc", "-nostdlib", "-static", "app.s", f"-Wl,--build-id=0x{build_id}", "-o", "app",
        cwd=folder)


@pytest.mark.parametrize("code, fault", [
    ("ret", "is not in the code"),
    (".fill 512, 5, 0xb8; .size _start, .-_start", "is inside an instruction of _start"),
    (".fill 512, 1, 0x50; .size _start, .-_start", "is past the entry of _start"),
])
def test_a_saved_probe_does_not_go_into_other_code_with_its_build_id(kp, tmp_path, code, fault):
    link_stand_in(tmp_path, "0123456789abcdef0123456789abcdef01234567", code)
    said = kp("probe", "-n", "--import", FIXTURES / "stored/0.1-export.kp", "-x", "./app",
              status=1).stderr
    assert fault in said and "Resolve it again" in said


def test_files_of_release_0_1_still_open(kp, tmp_path):
    """tests/fixtures/stored is never regenerated: a new format adds files."""
    stored = FIXTURES / "stored"
    number = "0123456789abcdef0123456789abcdef01234567"
    folder = kp.home / f".debug/srv/app/{number}"
    folder.mkdir(parents=True)
    (kp.home / ".debug/.build-id/01").mkdir(parents=True)
    (kp.home / f".debug/.build-id/01/{number[2:]}").symlink_to(f"../../srv/app/{number}")
    for name in "probes", "probes.kp":
        (folder / name).write_bytes((stored / f"0.1-{name}").read_bytes())
    probes = kp("probe", "--cache", "-l", "--json").json()["probes"]
    lines = [line for line in (folder / "probes").read_text().splitlines() if line[0] not in "#%"]
    own = json.loads((folder / "probes.kp").read_text())["probes"]
    assert [line for one in probes for line in one["definitions"]] == \
        lines + [line for one in own for line in one["definitions"]]

    link_stand_in(tmp_path, number, ".fill 4096, 1, 0x90")
    written = json.loads((stored / "0.1-export.kp").read_text())["probes"]
    assert imported(kp, stored / "0.1-export.kp", "-x", "./app") == \
        [line.replace("/srv", str(tmp_path)) for one in written for line in one["definitions"]]
    said = kp("probe", "-n", "--import", stored / "0.1-export-kernel.kp", status=1).stderr
    assert "'tcp_sendmsg size sk->sk_err' was resolved for another build of the kernel" in said
