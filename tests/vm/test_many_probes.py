"""Patterns that match many functions: by links on Linux 6.12, and by shared events on 6.1."""
import collections
import json
import re

import pytest

from harness.bpf import documents, losses

CALLS = "__x64_sys_*get*"
FUNCTIONS = 300


@pytest.fixture
def asks(compile):
    return compile("graph/asks.c", "-O2 -g")


def told(guest):
    return [(f"__x64_sys_{name}", int(result))
            for name, result in map(str.split, (guest.dir / "told").read_text().splitlines())]


def hits_in(guest, name="hits"):
    return [json.loads(line) for line in (guest.dir / name).read_text().splitlines()]


def test_counts_by_key(bpf, guest, kernel, asks):
    bpf(f"""kp stat --json -o answer --no-inlines --probe '{CALLS}' --by comm -- \\
                bash -c '{asks} >told; cat $T/kprobe_events >defined'
            nothing_is_left""")
    [answer] = hits_in(guest, "answer")
    counted = {group["event"]: group["count"] for group in answer["groups"]
               if group["keys"]["comm"] == "asks"}
    expected = collections.Counter(name for name, _ in told(guest))
    assert {name: counted[name] for name in expected} == expected
    assert not losses(answer)
    defined = (guest.dir / "defined").read_text().splitlines()
    events = {line.split()[0] for line in defined}
    assert len(defined) > 32 and len(events) <= 3 if kernel.series == "6.1" else not defined


@pytest.mark.parametrize("way", ["kp stat -x, -o counts {}",
                                 "kp stat record {} 2>&1; kp stat report -x, -o counts"])
def test_plain_counts(bpf, guest, asks, way):
    bpf(way.format(f"--no-inlines --probe '{CALLS}' -- sh -c '{asks} >told'"))
    rows = [line.split(",") for line in (guest.dir / "counts").read_text().splitlines()]
    counted = {row[2].removeprefix("probe:"): row[0] for row in rows if len(row) > 2}
    for name, count in collections.Counter(name for name, _ in told(guest)).items():
        assert counted[name] == str(count)


def test_entries_and_returns_are_as_those_of_one_probe(bpf, guest, asks):
    """Both of the same functions, which takes a link for the entries and one for the calls."""
    bpf(f"""kp trace --json -o one __x64_sys_getsid '__x64_sys_getsid%return' -- {asks} >told
            kp trace --json -o hits --no-inlines '{CALLS} regs' '{CALLS}%return' -- {asks} >told
            nothing_is_left""", timeout=300)
    hits = [hit for hit in hits_in(guest) if hit["function"] in dict(told(guest))]
    entries = [hit for hit in hits if "duration_ns" not in hit]
    returns = [hit for hit in hits if "duration_ns" in hit]
    assert [(hit["function"], hit["fields"]["ret"]) for hit in returns] == told(guest)
    assert [(hit["function"], hit["fields"]["regs"]) for hit in entries] == [
        (hit["function"], hit["fields"]["regs"]) for hit in returns]
    assert all(0 < hit["duration_ns"] < 10**10 for hit in returns)
    alone = {hit["event"]: hit["ip"] for hit in hits_in(guest, "one")}
    among_many = {hit["event"]: hit["ip"] for hit in hits if hit["event"] in alone}
    assert among_many["__x64_sys_getsid%return"] == alone["__x64_sys_getsid%return"]
    assert abs(int(among_many["__x64_sys_getsid"], 16) - int(alone["__x64_sys_getsid"], 16)) <= 4


@pytest.mark.series("6.12")
def test_filter_need_not_suit_every_result(bpf, guest, asks):
    """Some of these return a bool, and some an unsigned number."""
    result = bpf(f"""
        probes='*@sys.c%return $retval'
        kp trace -q --json -o hits --no-inlines "$probes" --filter 'ret == -ESRCH' -- {asks} >told
        ! kp trace -q --no-inlines "$probes" --filter 'ret == -ESRHC' -- true""", timeout=400)
    assert [hit["function"] for hit in hits_in(guest) if "x64" in hit["function"]] == [
        name for name, result in told(guest) if result == -3]
    assert "'ret' cannot be compared with '-ESRHC'" in result.stderr


def test_pattern_leaves_out_what_tracing_runs_through(bpf):
    result = bpf("kp stat --json --no-inlines --probe 'migrate_[dv]*' --by comm -- true")
    assert re.search("Left out 1 function that tracing itself runs through: migrate_disable",
                     result.stderr)


@pytest.mark.series("6.1")
@pytest.mark.parametrize("signal", ["INT", "KILL"])
def test_signal_while_attaching_leaves_nothing(bpf, signal):
    result = bpf(f"""
        set -m
        kp trace --no-inlines '__x64_sys_[fg]*%return' -- touch ran &
        await 'grep -q . $T/kprobe_events'
        kill -{signal} $!
        wait $! || true
        await '! grep -q . $T/kprobe_events'
        nothing_is_left
        test ! -e ran""", timeout=300)
    assert signal == "KILL" or "interrupted" in result.stderr


def test_too_many_sites_are_refused(bpf):
    result = bpf(f"kp stat --max-probes 9 --no-inlines --probe '{CALLS}' -- true", status=1)
    assert "more than the limit of 9" in result.stderr


@pytest.fixture
def wide(compile, tmp_path):
    """f_N is called N % 5 times with a text of its own, and returns N + 1."""
    source = tmp_path / "wide.c"
    source.write_text(
        "".join(f"__attribute__((noipa)) int f_{i}(const char *text) {{ return {i} + !!text; }}\n"
                for i in range(FUNCTIONS))
        + "int main(void) {"
        + "".join(f'f_{i}("t{i}");' * (i % 5) for i in range(FUNCTIONS)) + "}\n")
    return compile(source, "-O2 -g")


@pytest.mark.parametrize("target", ["", "-a"])
def test_all_functions_of_a_program(bpf, guest, kernel, wide, target):
    result = bpf(f"""
        kp trace --json -o hits {target} -x {wide} 'f_*%return' -- \\
            bash -c '{wide}; cat $T/uprobe_events >defined'
        kp stat --json {target} --exec {wide} --probe 'f_*' --by comm -- {wide}
        nothing_is_left""", timeout=300)
    assert [(hit["function"], hit["fields"]) for hit in hits_in(guest)] == [
        (f"f_{i}", {"text": f"t{i}", "ret": i + 1}) for i in range(FUNCTIONS) for _ in range(i % 5)]
    assert f"Attaching to {2 * FUNCTIONS} sites" in result.stderr
    [answer] = documents(result)
    assert {group["event"]: group["count"] for group in answer["groups"]} == {
        f"f_{i}": i % 5 for i in range(FUNCTIONS) if i % 5}
    is_linked = target and kernel.series != "6.1"
    defined = (guest.dir / "defined").read_text().splitlines()
    assert len(defined) == (1 if is_linked else 2 * FUNCTIONS)


def test_places_that_the_kernel_refuses_are_counted(bpf, guest, asks):
    """Without debug info, kp cannot know that ftrace's own functions are untraceable."""
    result = bpf(f"""unshare -m bash -ec '
        mount -t tmpfs none /usr/lib/debug
        HOME=$(mktemp -d) kp stat --json -o answer --probe "{CALLS}" --probe "ftrace_ops_*" \\
            --by comm -- {asks} >told'
        nothing_is_left""", timeout=300)
    assert re.search(r"the kernel refused \d+ of the \d+ sites, .*ftrace_ops_", result.stderr)
    [answer] = hits_in(guest, "answer")
    assert [group["count"] for group in answer["groups"]
            if group["event"] == "__x64_sys_getsid"] == [7]
