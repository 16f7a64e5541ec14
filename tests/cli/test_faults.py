"""Kills, full disks, a read-only or damaged cache, and eight kp at once: nothing stored is lost."""
import re
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from harness.process import run

CHANGES = "write,mkdir,link,linkat,symlink,rename,unlink,unlinkat,rmdir,utimensat,fsync,fdatasync"
QUERY = ["-D", "steps value", "-D", "inlined value"]


@pytest.fixture
def app(compile, tmp_path):
    return Path(shutil.copy(compile(["points.c", "points_other.c"]), tmp_path))


@pytest.fixture
def answer(kp, app):
    """What QUERY prints without any cache."""
    return kp("--buildid-dir", "/dev/null", "probe", "-x", app, *QUERY).stdout


def indexes(kp):
    return list(kp.home.glob(".debug/.kp/*/index*"))


def traced(kp, options, *arguments):
    # LeakSanitizer cannot run under ptrace.
    return run("strace", "-o", "calls", f"--trace={CHANGES}", *options, kp.path, *arguments,
               cwd=kp.cwd, env={"HOME": kp.home, "ASAN_OPTIONS": "detect_leaks=0"}, status=None)


def each_fault(kp, fault, *arguments):
    """Runs kp again and again from one cache, with `fault` at each call that changes a file."""
    cache, start = kp.home / ".debug", kp.cwd / "start"
    cache.mkdir(exist_ok=True)
    shutil.copytree(cache, start, symlinks=True)
    assert traced(kp, [], *arguments).status == 0
    calls = re.findall(r"^(\w+)\((\d*)", (kp.cwd / "calls").read_text(), re.M)
    names = [name for name, _ in calls]
    assert len(calls) > 3
    for position, (name, descriptor) in enumerate(calls):
        if descriptor in ("1", "2"):
            continue
        shutil.rmtree(cache)
        shutil.copytree(start, cache, symlinks=True)
        number = names[:position + 1].count(name)
        yield traced(kp, [f"--inject={name}:{fault}:when={number}"], *arguments)


@pytest.mark.parametrize("fault", ["signal=KILL", "error=ENOSPC"])
def test_fault_while_the_index_is_saved(kp, app, answer, fault):
    for result in each_fault(kp, fault, "probe", "-x", app, *QUERY):
        expected = (-signal.SIGKILL, "") if "KILL" in fault else (0, answer)
        assert (result.status, result.stdout) == expected
        assert kp("probe", "-x", app, *QUERY).stdout == answer
        assert len(indexes(kp)) == 1


@pytest.mark.parametrize("fault", ["signal=KILL", "signal=INT", "error=ENOSPC"])
@pytest.mark.parametrize("change, after", [
    (["-n", "-a", "c=split", "-a", "d=steps;*called*"], "abcd"), (["-d", "b"], "a"),
], ids=["add", "delete"])
def test_fault_while_saved_probes_change(kp, app, fault, change, after):
    def saved():
        probes = kp("probe", "--cache", "--json", "-l").json()["probes"]
        return "".join(sorted(re.search(r"(\w)=", one["spec"])[1] for one in probes))

    kp("probe", "--cache", "-n", "-x", app, "-a", "a=steps;*doubled*", "-a", "b=twin")
    target = ["-x", app] if "-a" in change else []
    for result in each_fault(kp, fault, "probe", "--cache", *target, *change):
        left = saved()
        if result.status == 0:
            assert left == after, result
        elif "KILL" in fault:
            assert set("ab") & set(after) <= set(left), result
        else:
            assert left in ("ab", after), result


def test_cache_that_cannot_be_written(kp, app, answer):
    (kp.home / ".debug").write_text("a file, where a folder should be")
    result = kp("probe", "-x", app, *QUERY)
    assert result.stdout == answer and ".debug" not in result.stderr
    assert ".debug" in kp("probe", "--cache", "-n", "-x", app, "steps", status=1).stderr


def test_eight_index_at_once(kp, app, answer):
    running = [subprocess.Popen([kp.path, "probe", "-x", app, *QUERY], env=kp.env, text=True,
                                stdout=subprocess.PIPE) for _ in range(8)]
    assert [one.communicate()[0] for one in running] == [answer] * 8
    assert len(indexes(kp)) == 1


@pytest.mark.parametrize("keep_time", [False, True], ids=["written", "rotted"])
@pytest.mark.parametrize("damage", [
    lambda data: b"", lambda data: data[:len(data) // 2], lambda data: data + b"more",
    lambda data: b"X" + data[1:], lambda data: data.replace(b"inlined\0", b"inlinex\0"),
    lambda data: data[:600] + bytes(len(data) - 700) + data[-100:],
], ids=["empty", "half", "longer", "header", "name", "zeros"])
def test_damaged_index_is_rebuilt(kp, app, answer, damage, keep_time):
    kp("probe", "-x", app, *QUERY)
    (index,) = indexes(kp)
    sound = index.read_bytes()
    shutil.copy2(index, kp.cwd / "before")
    index.write_bytes(damage(sound))
    if keep_time:
        shutil.copystat(kp.cwd / "before", index)
    assert kp("probe", "-x", app, *QUERY).stdout == answer
    assert index.read_bytes()[:-32] == sound[:-32]


@pytest.mark.parametrize("query", [QUERY, ["-F"], ["-V", "steps", "--json"]])
def test_output_that_cannot_be_written(kp, app, query):
    with open("/dev/full", "w") as full:
        done = subprocess.run([kp.path, "probe", "-x", app, *query], env=kp.env, stdout=full,
                              stderr=subprocess.PIPE, text=True)
    assert done.returncode == 1 and "No space left" in done.stderr
