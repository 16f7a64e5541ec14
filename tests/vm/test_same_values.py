"""trace, stat and record show the same values in the same words, with BPF and without."""
import json
import re
import shlex
import shutil
from collections import Counter

import pytest

from harness.bpf import counts, documents, losses
from harness.capture import json_lines, perf
from oracle.generator import BUILDS
from oracle.known_answers import Trial

one_kernel = pytest.mark.series("6.12")
backends = pytest.mark.parametrize("backend", ["", "export KP_NO_BPF=1"], ids=["bpf", "tracefs"])

PROBE = "'handle req->state req->bias req->err req->peer->name retries'"
HANDLED = [
    'state=1 (READING) bias=-3 err=-2 (ENOENT) name="ann" retries=0',
    'state=1 (READING) bias=-3 err=-2 (ENOENT) name="ann" retries=2',
    "state=2 (WRITING) bias=15 err=0 name=(fault) retries=1",
    "state=1 (READING) bias=-16 err=0 name=(fault) retries=3",
    "state=(fault) bias=(fault) err=(fault) name=(fault) retries=-1"]


@pytest.fixture
def run(bpf, compile, tmp_path):
    shutil.copy(compile("same_values.c", "-O2 -g"), tmp_path / "values")
    return bpf


def values(text):
    """What each hit's line shows after its event and address, but for a duration."""
    return re.findall(r"\d\.\d{6}: +\S+:(?: \([\da-f <-]+\))? (.*?)(?: <[\d.]+ \w+>)?$", text, re.M)


@backends
@pytest.mark.arm64
def test_trace_and_recording_agree(run, kp, tmp_path, backend):
    chosen = "--filter 'state == READING && name != \"bob\"'"
    result = run(f"""{backend}
        kp trace -x ./values {PROBE} -o all -- ./values
        kp trace -x ./values {PROBE} {chosen} -o some -- ./values
        kp record -qN --exec ./values --probe {PROBE} -- ./values""")
    assert values((tmp_path / "all").read_text()) == HANDLED
    assert values((tmp_path / "some").read_text()) == HANDLED[:2]
    assert "2 hits did not pass the filter, as a tested value is (fault)" in result.stderr

    assert values(kp("script").stdout) == HANDLED
    assert values(kp("trace", "--input", "perf.data").stdout) == HANDLED
    assert values(kp("script", *shlex.split(chosen)).stdout) == HANDLED[:2]
    rows = re.findall(r"% +(\d+) +(.*\S)", kp("report", "-n", "-s", "state").stdout)
    assert sorted(rows) == [("1", "(fault)"), ("1", "2 (WRITING)"), ("3", "1 (READING)")]
    by_perf = values(perf(tmp_path, "script", "-i", "perf.data").stdout)
    assert "bias=-3" in by_perf[0] and "state=(fault)" in by_perf[4]


@pytest.mark.arm64
def test_stat_agrees(run):
    result = run(f"""
        kp stat --exec ./values --probe {PROBE} --by state,bias,err,name -- ./values
        kp stat -x, --exec ./values --probe {PROBE} --filter 'state != READING' -- ./values
        kp stat -x, --exec ./values --probe {PROBE} --by name --filter 'bias < 0' --top 1 ./values
        """)
    assert [re.split(r"  +", line.strip()) for line in result.lines[5:9]] == [
        ["2", "1 (READING)", "-3", "-2 (ENOENT)", "ann"],
        ["1", "1 (READING)", "-16", "0", "(fault)"],
        ["1", "2 (WRITING)", "15", "0", "(fault)"],
        ["1", "(fault)", "(fault)", "(fault)", "(fault)"]]
    assert result.lines[-3].startswith("1,,probe_values:handle,")
    assert result.lines[-2:] == ["# event,name,count", "handle,ann,2"]


@one_kernel
def test_a_count_without_bpf_takes_no_fault_for_a_number(run):
    result = run(f"""export KP_NO_BPF=1
        kp stat -x, --exec ./values --probe {PROBE} --filter 'state == READING' ./values
        kp stat --exec ./values --probe {PROBE} --filter 'state == IDLE' ./values || echo $?""")
    assert [line.split(",")[0] for line in result.lines] == ["3", "1"]
    assert "a failed read of 'state' would pass the filter" in result.stderr


@backends
def test_an_added_probe_keeps_perfs_text_where_that_is_right(run, kp, backend):
    run(f"""{backend}
        kp probe -qx ./values 'handle req->state req->bias retries'
        kp record -qN -e probe_values:handle -- ./values""")
    shown = values(kp("script").stdout)
    assert re.fullmatch("state=(0x)?1 bias=-3 retries=0", shown[0])
    assert shown[4] == "state=(fault) bias=(fault) retries=-1"


@backends
@pytest.mark.arm64
def test_a_return_shows_its_arguments_as_they_were(run, kp, backend):
    result = run(f"""{backend}
        probes=(--probe 'set_user_nice%return p->static_prio nice'
                --exec ./values --probe 'reset%return req->bias')
        kp trace "${{probes[@]}}" -- nice -n 7 ./values
        kp record -qN "${{probes[@]}}" -- nice -n 7 ./values""")
    recorded = kp("script").stdout
    assert values(result.stdout) == values(recorded) == ["static_prio=120 nice=7", "bias=-3"]
    assert len(re.findall(r" <[\d.]+ \w+>$", recorded, re.M)) == 2


@backends
def test_a_per_cpu_address_is_no_number(run, backend):
    result = run(f"{backend}\nkp trace 'do_getpgid n=@runqueues:u64' -- perl -e getpgrp,getpgrp 1",
                 status=None)
    assert result.status or set(values(result.stdout)) == {"n=(fault)"}, result
    assert not result.status or "per-CPU" in result.stderr


def test_strings_that_are_not_in_memory_yet(run):
    result = run("""
        opens='do_sys_openat2 filename:ustring'
        kp trace "$opens" --filter 'filename ~ "/cold/*"' -x ./values 'greet text' \\
            -- ./values untouched
        ask --probe "$opens" --by filename -- ./values untouched""")
    assert values(result.stdout) == ['text="hello"', 'filename="/cold/path"']
    assert "1 hit did not pass the filter, as a tested value is (fault)" in result.stderr
    counted = counts(json.loads(result.lines[-1]))
    assert (counted["/cold/path"], counted[None]) == (1, 1)


@backends
def test_two_long_strings_lose_no_hit(run, backend):
    result = run(f"""{backend}
        probe='__x64_sys_rename a=+0(+112(%di)):ustring b=+0(+104(%di)):ustring'
        kp stat -x, --probe "$probe" -- ./values long
        kp trace --json "$probe" -- ./values long
        dmesg | grep -c 'perf buffer not large enough' || true""")
    assert result.lines[0].startswith("5,") and result.lines[-1] == "0"
    hits = json_lines("\n".join(result.lines[1:-1]))
    assert [(len(hit["fields"]["a"]), len(hit["fields"]["b"])) for hit in hits[:3]] == [
        (1000, 1000), (2000, 2000), (3000, 3000)]
    assert len(hits) == 5 and hits[4]["truncated"] == ["a", "b"]


@one_kernel
def test_a_programs_minus_one_is_no_errno(run):
    result = run("kp trace --errno -x ./values 'fail%return $retval' -- ./values")
    assert values(result.stdout) == ["ret=-1", "ret=-22 (EINVAL)"]


def test_tracepoints_are_added_up(run):
    by_key, sums, timed, named = documents(run("""
        copy='dd if=/dev/zero of=/dev/null status=none count=7'
        reads='-e syscalls:sys_enter_read'
        ask $reads --filter 'fd == 0' --by comm,count --top 2 \\
            -- sh -c "$copy bs=3; $copy bs=5 count=9; $copy bs=8 count=1"
        ask $reads --filter 'fd == 0' --sum count --hist count -- $copy bs=3
        ask --latency syscalls:sys_enter_clock_nanosleep,syscalls:sys_exit_clock_nanosleep \\
            --by ret -- sleep 0.3
        ask -e sched:sched_process_exec --by filename --filter 'filename ~ "*/true"' \\
            -- sh -c '/bin/true; /bin/false; /bin/true'
        nothing_is_left"""))
    assert counts(by_key) == {("dd", 5): 9, ("dd", 3): 7} and by_key["more_groups"] == 1
    assert (sums["groups"][0]["sum"], sums["groups"][0]["max"]) == (21, 3)
    assert counts(timed) == {0: 1} and timed["groups"][0]["min"] >= 300e6
    assert counts(named) == {"/bin/true": 2} and losses(named) == {}


@one_kernel
def test_a_filter_on_the_beginning_and_the_end_of_a_time(run):
    (answer,) = documents(run("""
        ask --exec ./values --latency 'handle retries' --by retries \\
            --filter 'retries >= 0 && ret > 2 && duration < 100s' -- ./values"""))
    assert counts(answer) == {1: 1, 2: 1, 3: 1}


def test_a_file_name_is_a_key_without_bpf(run):
    result = run("""export KP_NO_BPF=1
        kp stat --probe 'vfs_write name=file:%pD' --by name --filter 'name != "x"' \\
            -- sh -c 'echo >greeting'""")
    assert re.search(r" 1 +greeting", result.stdout)


@one_kernel
def test_says_once_what_it_costs_to_have_no_bpf(run):
    result = run(f"""
        setpriv --bounding-set -bpf,-sys_admin sh -c \\
            "kp trace -x ./values {PROBE} 'reset req->bias' -- ./values" """, status=None)
    assert result.stderr.count("Values are read without BPF") == 1, result


def test_nothing_stays_after_sigkill(run):
    run("""
        kp trace -x ./values 'handle%return req->peer->name' 2>said & tracer=$!
        await 'grep -qs Tracing said'; bpftool prog | grep -q on_probe
        kill -9 $tracer; await 'test -z "$(<$T/dynamic_events)"'; nothing_is_left""")


def fields_by_event(hits):
    found = {}
    for hit in hits:
        found.setdefault(re.search(r"c\d+x", hit["event"])[0], []).append(
            {name: value for name, value in hit["fields"].items() if re.fullmatch(r"a\d+", name)})
    return found


def test_generated_programs(bpf, guest, kp, compile, tmp_path, sweep):
    first = 100 * int(guest.kernel.series.split(".")[1])
    compared = 0
    for seed in range(first, first + (9 if sweep else 1)):
        trial = Trial(kp, compile, tmp_path, seed, *BUILDS[(seed - first) % len(BUILDS)])
        busiest = sorted((number for number in trial.specs if trial.sites[number]
                          and trial.told[number] and " a0=" in trial.specs[number]),
                         key=lambda number: -len(trial.specs[number]))[:12]
        probes = shlex.join(word for number in busiest for word in ("--probe", trial.specs[number]))
        words = f"--exec {trial.program} {probes} -- {trial.program} >/dev/null"
        bpf(f"""kp trace --json -o bpf {words}; KP_NO_BPF=1 kp trace --json -o tracefs {words}
                kp record -qN {words}; ask --by a0 -o counted {words}""", timeout=300)
        traced = fields_by_event(json_lines((tmp_path / "bpf").read_text()))
        recorded = fields_by_event(json_lines(kp("script", "--json").stdout))
        assert recorded == traced
        for event, hits in fields_by_event(json_lines((tmp_path / "tracefs").read_text())).items():
            for plain, rich in zip(hits, traced[event], strict=True):
                both = {name: value for name, value in plain.items() if value is not None}
                assert both == {name: rich[name] for name in both}
                compared += len(both)
        counted = Counter()
        for group in json.loads((tmp_path / "counted").read_text())["groups"]:
            counted[group["keys"]["a0"]] += group["count"]
        assert counted == Counter(hit.get("a0") for hits in traced.values() for hit in hits)
    print(f"{compared} values are the same on both backends")
    assert compared > 100
