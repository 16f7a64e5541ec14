"""kp trace --path and the returns of inlined calls, beside what the programs say of themselves."""
import json
import re
from collections import Counter

import pytest

from harness import FIXTURES
from harness.bpf import documents
from harness.process import run_here

WALKS = "paths/walks.c"
MARKED = {number for number, line in enumerate((FIXTURES / WALKS).read_text().splitlines(), 1)
          if re.search(r"\bN \w|\tRETURN", line)}


def read_hits(guest):
    return [json.loads(line) for line in (guest.dir / "hits").read_text().splitlines()]


def true_paths(compile, *arguments):
    lines = run_here(compile(WALKS, "-DNOTES -pthread"), *arguments).lines
    return sorted((name, int(n), int(result), list(map(int, path)))
                  for name, n, result, *path in map(str.split, lines))


def seen_paths(hits):
    assert all(hit["complete"] and not hit["unfollowed"] for hit in hits)
    return sorted((hit["function"], hit["fields"]["n"], hit["fields"]["ret"],
                   [line for line in hit["path"] if line in MARKED]) for hit in hits)


@pytest.mark.parametrize("cc", ["gcc", "clang"])
@pytest.mark.arm64
def test_branches_recursion_threads_and_longjmp(guest, compile, cc):
    program = compile(WALKS, "-O2 -g -pthread", cc=cc)
    runs = [("classify", 8), ("descend",), ("leap", 5)]
    script = "; ".join(" ".join(map(str, (program, *each))) for each in runs)
    guest.run(f"kp trace --json -o hits -x {program} --path classify --path descend --path leap "
              f"-- sh -c '{script}'")
    expected = sorted(path for each in runs for path in true_paths(compile, *each))
    assert seen_paths(read_hits(guest)) == expected and len(expected) == 72


def test_a_filter_and_the_text(guest, compile):
    program = compile(WALKS, "-O0 -g -pthread")
    result = guest.run(f"kp trace -x {program} --path classify --filter 'ret == 2' -C 0,1 "
                       f"-- {program} classify 8")
    (*_, path), = [each for each in true_paths(compile, "classify", 8) if each[2] == 2]
    source = (FIXTURES / WALKS).read_text().splitlines()
    assert ": classify%return: n=2 ret=2 <" in result.lines[0]
    assert [line.split(None, 1) for line in result.lines[2:]] == [
        [f"walks.c:{line}", source[line - 1].strip()] for line in path]


def test_lost_hits_mark_the_path(bpf, guest, compile):
    """kp is stopped while the program fills its buffer."""
    program = compile(WALKS, "-O2 -g -pthread")
    bpf(f"""
        kp trace --json -o hits --mmap-pages 4 -x {program} --path spin -- sh -c '
            kill -STOP $PPID; {program} spin 3 150; kill -CONT $PPID
            until test -s hits; do {program} spin 1 1; done; sleep 1; {program} spin 1 2'""")
    hits = read_hits(guest)
    body = (FIXTURES / WALKS).read_text().splitlines().index("\t\twork(i);") + 1
    assert not all(hit["complete"] for hit in hits) and hits[-1]["complete"]
    for hit in hits:
        assert hit["path"].count(body) <= hit["fields"]["ret"]
        assert not hit["complete"] or hit["path"].count(body) == hit["fields"]["ret"]


def test_kernel(bpf, guest, kernel):
    source = (kernel.source / "fs/namei.c").read_text().splitlines()
    is_renamed = any(line.startswith("int filename_mkdirat(") for line in source)
    bpf(f"kp trace --json -o hits --path {'filename' if is_renamed else 'do'}_mkdirat "
        "-- sh -c 'mkdir /tmp /tmp/made; rmdir /tmp/made'; nothing_is_left")
    refused, made = hits = read_hits(guest)
    assert [(hit["fields"]["ret"], hit["complete"]) for hit in hits] == [(-17, True), (0, True)]

    def steps(hit):
        return re.findall(r"filename_create|goto out_putname|vfs_mkdir|return (?:error|PTR_ERR)",
                          "\n".join(source[line - 1] for line in hit["path"]))
    assert steps(refused) == ["filename_create", *(
        ["return PTR_ERR"] if is_renamed else ["goto out_putname", "return error"])]
    assert steps(made) == ["filename_create", "vfs_mkdir", "return error"]


def returns_told(result):
    return {name: int(count) for name, count in re.findall(r"^(\w+) (\d+)$", result.stderr, re.M)}


@pytest.mark.parametrize("cc", ["gcc", "clang"])
@pytest.mark.arm64
def test_inlined_returns(guest, compile, cc):
    program = compile("paths/inlined.c", cc=cc)
    result = guest.run(f"kp trace --json -o hits -x {program} nap%return check%return "
                       f"maybe_leap%return both%return -- {program} sleep")
    hits = read_hits(guest)
    assert Counter(hit["function"] for hit in hits) == returns_told(result)

    def of(function, key):
        return [hit["fields"][key] for hit in hits if hit["function"] == function]
    assert (of("check", "n"), of("maybe_leap", "n")) == (list(range(7)), [1, 5])
    assert of("both", "ret") == [None, 42]
    first, second, after = hits[:3]
    assert first["duration_ns"] >= 30e6 and second["duration_ns"] >= 60e6
    # The caller's own sleep is no part of either, nor is one part of the other.
    assert after["time_ns"] - second["time_ns"] >= 1.5e9
    assert second["time_ns"] - second["duration_ns"] >= first["time_ns"] - 30e6


def test_inlined_returns_are_counted_and_timed(guest, compile):
    program = compile("paths/inlined.c")
    result = guest.run(f"kp stat -x, -o counts --exec {program} --probe check%return "
                       f"--probe maybe_leap%return -- {program}; "
                       f"kp stat --json --exec {program} --latency check -- {program}")
    told = returns_told(result)
    assert re.findall(r"^\d+", (guest.dir / "counts").read_text(), re.M) == [
        str(told["check"]), str(told["maybe_leap"])]
    assert documents(result)[0]["groups"][0]["count"] == told["check"]


@pytest.mark.parametrize("prefix, probe, reason", [
    ("", "square%return", "only computes a value"),
    ("", "check%return $retval", "where its result is"),
    ("", "check%return first=+0($retval):u8", "where its result is"),
    ("KP_NO_BPF=1", "check%return", "only a temporary probe with BPF"),
])
def test_inlined_returns_that_are_refused(guest, compile, prefix, probe, reason):
    program = compile("paths/inlined.c")
    assert reason in guest.run(f"{prefix} kp trace -x {program} '{probe}' -- true", status=1).stderr


def test_an_inlined_kernel_function(bpf, guest):
    """dup_task_struct() exists only within copy_process(), which runs once for each subshell."""
    bpf("kp trace --json -o hits dup_task_struct%return copy_process%return "
        "-- sh -c '(:); (:); (:); :'")
    hits = read_hits(guest)
    assert [hit["function"] for hit in hits] == ["dup_task_struct", "copy_process"] * 3
    for inner, outer in zip(hits[::2], hits[1::2]):
        assert 0 < inner["duration_ns"] < outer["duration_ns"]
        assert inner["fields"]["node"] == -1
