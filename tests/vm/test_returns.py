"""A return probe leaves the program as it is, and no call vanishes."""
import json

import pytest

from harness.bpf import counts, documents, losses
from harness.calls import counted, trace_json, traced_calls, true_calls
from harness.programs import LIBC, PYTHON, values_by_event

TAILS = "returns/tails.c"
BY_HAND = ["returns/by_hand.c", "returns/by_hand.s"]
FOLLOWED = ("chain", "either", "parity", "table")


def test_fibers_resume_on_their_own_stacks(guest, compile):
    hits = trace_json(guest, compile("returns/fiber.c", "-O1 -g"), "wait_for%return")
    assert [hit["fields"] for hit in hits] == [{"ticket": 1, "ret": 10}, {"ticket": 2, "ret": 20}]


def test_greenlets_switch_inside_a_probed_function(guest):
    (guest.dir / "hop.py").write_text(
        "from greenlet import greenlet, getcurrent\n"
        "home = getcurrent()\n"
        "def count(n):\n"
        "    return sorted(range(3), key=lambda i: home.switch() or i)[-1] + n\n"
        "all = [greenlet(count) for _ in range(3)]\n"
        "for i, one in enumerate(all): one.switch(i)\n"
        "print([one.switch() for _ in range(3) for one in all][-3:])\n")
    result = guest.run(f"kp trace -o hits -x {PYTHON} 'PyObject_CallOneArg%return' "
                       f"'_PyEval_EvalFrameDefault%return' -- {PYTHON} -IS -c "
                       "'import sys; sys.path.append(\"/usr/lib/python3/dist-packages\"); "
                       "exec(open(\"hop.py\").read())'")
    assert result.lines == ["[2, 3, 4]"] and "not shown" not in result.stderr
    assert "unseen" not in (guest.dir / "hits").read_text()


def test_a_cancelled_thread_runs_its_destructors(guest, compile):
    program = compile("returns/cancel.cc", "-O2 -g -pthread")
    assert "mutex released" in guest.run(f"kp stat --exec libc --latency read -- {program}").lines


@pytest.mark.arm64
def test_an_exception_passes_through_a_c_library(guest, compile):
    library = compile("returns/each.c", "-O2 -g -shared -fPIC", name="libeach.so")
    program = compile("returns/throw.cc", f"-O2 -g {library}")
    result = guest.run(f"kp trace -x {library} 'each%return' -- {program}")
    assert result.lines == ["caught"] and "1 call is not shown" in result.stderr


def test_deep_recursion_loses_no_return(guest, compile):
    assert counted(guest, compile("returns/deep.c"), "rec", "rec%return") == [100, 100]


@pytest.mark.parametrize("cc, flags", [("gcc", "-O2 -g"), ("clang", "-Os -g"),
                                       ("gcc", "-O2 -fcf-protection -fno-plt")])
def test_trace_follows_tail_calls_within_the_file(guest, compile, cc, flags):
    program = compile(TAILS, flags, cc=cc)
    described = "-g" in flags.split()
    expected = [(name, n if described else None, result if name in FOLLOWED else None)
                for name, n, result in true_calls(program, *FOLLOWED, "foreign", "pointer")]
    assert traced_calls(guest, program, *FOLLOWED, "foreign", "pointer",
                        arguments="n" if described else "") == expected


def test_a_callee_and_its_caller_each_get_their_return(guest, compile):
    program = compile(TAILS)
    found = traced_calls(guest, program, "chain", "direct", "leaf")
    for _, n, result in true_calls(program, "chain"):
        at = found.index(("chain", n, result))
        assert {("leaf", n + 11, result), ("direct", n + 10, result)} <= set(found[at - 2:at + 3])
    assert set(true_calls(program, "direct", "leaf")) <= set(found)


def test_a_tail_call_to_another_file_is_named(guest, compile):
    program = compile(TAILS)
    lines = guest.run(f"kp trace -x {program} 'foreign%return' -- {program} | grep %return").lines
    assert len(lines) == 8 and all("<left by a tail call to strtol>" in line for line in lines)
    assert not any("ret=" in line for line in lines)


def test_stat_follows_tail_calls(guest, compile):
    program = compile(TAILS, "-Os -g", cc="clang")
    names = (*FOLLOWED, "foreign")
    assert counted(guest, program, *(f"{name}%return" for name in names)) == [
        len(true_calls(program, name)) for name in names]


@pytest.mark.arm64
def test_stat_keys_and_times_follow_tail_calls(guest, compile):
    program = compile(TAILS, "-Os -g", cc="clang")
    ask = f"kp stat --json --exec {program}"
    by_result, timed, foreign = documents(guest.run(f"""
        {ask} --probe 'either%return ret=$retval' --by ret -- {program} | grep ^{{
        {ask} --latency 'chain n' --by n -- {program} | grep ^{{
        {ask} --latency foreign -- {program} | grep ^{{"""))
    results = [result for _, _, result in true_calls(program, "either")]
    assert counts(by_result) == {result: results.count(result) for result in results}
    assert counts(timed) == {n: 1 for _, n, _ in true_calls(program, "chain")}
    assert not losses(by_result) and losses(foreign) == {"tail_calls": 8}


@pytest.mark.arm64
def test_a_recording_follows_tail_calls(guest, compile):
    program = compile(TAILS, "-Os -g", cc="clang")
    result = guest.run(f"""
        kp record --exec {program} --probe 'chain%return ret=$retval:s64' \
            --probe 'foreign%return ret=$retval:s64' -- {program} >/dev/null
        kp script""")
    results = [line.rpartition("ret=")[2] for line in result.lines if "chain__" in line]
    assert [int(text.split()[0]) for text in results] == [
        result for _, _, result in true_calls(program, "chain")]
    foreign = [line for line in result.lines if "foreign__" in line]
    assert len(foreign) == 8 and all("__tail" in line and "ret=" not in line for line in foreign)


def test_exits_written_by_hand(guest, compile):
    program = compile(BY_HAND, "-O2")
    names = ("twice_next", "twice_if_large", "halve_to_odd")
    assert traced_calls(guest, program, *names, arguments="") == [
        (name, None, result) for name, _, result in true_calls(program, *names)]
    # twice_if_large calls it twice. twice_next only ends in its code.
    calls = len(true_calls(program, "twice")) + 2
    assert counted(guest, program, "twice", "twice%return", "halve_to_odd") == [calls, calls, 4]


def test_a_definition_has_a_second_event_for_tail_calls(guest, compile):
    program = compile(TAILS)
    guest.run(f"kp probe -x {program} 'either%return ret=$retval'")
    results = [{"ret": result} for _, n, result in true_calls(program, "either") if n < 0]
    assert values_by_event(guest, f"{program} >/dev/null") == {
        "either__return": results, "either__tail": [{}] * (8 - len(results))}
    event = "probe_tails:either__return"
    result = guest.run(f"""
        kp trace --json -o hits -e {event} -- {program} >/dev/null
        kp record -e {event} -- {program} >/dev/null
        kp script | wc -l
        kp probe -d {event}
        cat $T/uprobe_events""")
    assert result.lines == ["8"] and len((guest.dir / "hits").read_text().splitlines()) == 8


def test_a_defined_conditional_tail_call_counts_only_when_taken(guest, compile):
    program = compile(BY_HAND, "-O2")
    guest.run(f"""kp probe -x {program} 'twice_if_large%return'
        kp stat -x, -o counts -e 'probe_by_hand:twice_if_large__return' -- {program}""")
    rows = [line.split(",") for line in (guest.dir / "counts").read_text().splitlines()[2:]]
    assert {row[2].partition(":")[2]: int(row[0]) for row in rows} == {
        "twice_if_large__return": 2, "twice_if_large__tail": 2}


def test_calloc_and_memmove_of_libc(guest, compile, tmp_path):
    (tmp_path / "copy.c").write_text("""#include <stdio.h>
        #include <stdlib.h>
        #include <string.h>
        int main(void) {
            for (size_t n = 7001; n < 7011; n++) {
                char *p = calloc(n, 1);
                printf("%zu %p %p\\n", n, p, memmove(p + 1, p, n - 1));
                free(p);
            }
        }""")
    program = compile(tmp_path / "copy.c", "-O0 -fno-builtin")
    result = guest.run(f"""
        kp probe -x libc 'calloc%return $retval'
        kp probe -d '*calloc*'
        kp trace --json -o hits -x {LIBC} 'calloc%return n $retval' 'memmove n=%dx:u64' \
            'memmove%return $retval' -- {program}""")
    hits = [json.loads(line) for line in (guest.dir / "hits").read_text().splitlines()]
    places = {(hit["event"], hit["fields"].get("n")): at for at, hit in enumerate(hits)}
    for size, block, moved in (line.split() for line in result.lines):
        allocated = hits[places["calloc%return", int(size)]]
        assert allocated.get("callee") == "memset" or allocated["fields"]["ret"] == block
        assert hits[places["memmove", int(size) - 1] + 1]["fields"] == {"ret": moved}


def test_uretprobe_has_the_kernels_fields(guest, compile):
    program = compile(TAILS)
    result = guest.run(f"""kp probe -x {program} --uretprobe 'foreign%return ret=$retval'
        cat $T/events/probe_tails/foreign__return/format""")
    assert "__probe_ret_ip" in result.stdout
    assert values_by_event(guest, f"{program} >/dev/null") == {
        "foreign__return": [{"ret": result} for _, _, result in true_calls(program, "foreign")]}
    assert traced_calls(guest, program, "pointer", options="--uretprobe") == true_calls(program,
                                                                                        "pointer")


def test_a_users_filter_sees_followed_calls(guest, compile):
    (guest.dir / "small.c").write_text("""#include <kp/filter.h>
        SEC("kp_filter") int small(void *ctx) { return (long)kp_arg(ctx, "ret") < 40; }""")
    program = compile(TAILS, "-Os -g", cc="clang")
    [answer] = documents(guest.run(
        f"kp stat --json --exec {program} --probe 'chain%return ret=$retval' --by ret "
        f"--bpf-filter small.c -- {program} | grep ^{{"))
    assert counts(answer) == {ret: 1 for _, _, ret in true_calls(program, "chain") if ret < 40}
