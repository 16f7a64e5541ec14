"""kp stat adds up the hits itself. tally.c says what the right counts are, and BPF has to agree."""
import re

import pytest

from harness.bpf import counts, documents, losses, stacks

pytestmark = pytest.mark.series("6.12")

TICK = "--exec ./tally --probe 'tick n'"
WRITE = "--probe 'vfs_write n=count'"
TIMES = "min", "p50", "p90", "p99", "max", "error", "bars", "total"


def without_times(answer, is_timed):
    groups = [{name: value for name, value in group.items() if not (is_timed and name in TIMES)}
              for group in answer["groups"]]
    return answer | {"time_ns": 0, "groups": sorted(groups, key=str)}


@pytest.mark.parametrize("question, expected, lost", [
    ("--exec ./tally --probe 'handle req->path req->size req->method' --by path,method --sum size"
     " -- ./tally requests",
     {("/index", 0): 70, ('/a,"b"\x1b[0m', 1): 20, (None, 1): 9, ("ELF\x02\x01\x01", 1): 1,
      (None, None): 1}, {"failed_reads": 9 + 3}),
    ("--exec ./tally --probe 'handle req->size' --filter 'size < 100' --by comm"
     " -- ./tally requests", {"tally": 70}, {"filtered_faults": 1}),
    (f"{TICK} --hist n -- ./tally squares 500", {(): 1000}, {}),
    (f"{TICK} --by n --max-keys 16 -- ./tally count 100", dict.fromkeys(range(16), 1),
     {"map_full": 84}),
    (f"{WRITE} --by n -- ./tally family", dict.fromkeys([1, 2, 3, 4, 5], 10), {}),
    ("--latency 'vfs_write count file->f_path.dentry->d_name.name' --by count,name,ret,comm"
     " -- ./tally hit 7", {(7, "null", 7, "tally"): 10}, {}),
    ("--exec ./tally --latency 'tick n' --by cpu,n -C 1 -- ./tally cpus", {(1, 2): 11}, {}),
    ("--exec ./tally --latency 'leave depth' --by depth -- ./tally leave", {3: 1}, {}),
    ("--exec ./tally --latency sdt_tally:end,sdt_tally:begin -- ./tally descend", {},
     {"unmatched_ends": 4}),
    ("-e syscalls:sys_enter_write --filter 'count > 2' --by comm,count -- ./tally writes 5",
     {("tally", 3): 1, ("tally", 4): 1}, {}),
    ("--latency syscalls:sys_enter_write,syscalls:sys_exit_write --by comm,count,ret"
     " -- ./tally hit 7", {("tally", 7, 7): 10}, {}),
    ("-e sched:sched_process_exec --by filename -- /usr/bin/true", {"/usr/bin/true": 1}, {}),
    ("-e added:tick --by n -- ./tally hit 7", {7: 10}, {}),
])
def test_the_answer_is_that_of_bpf(bpf, question, expected, lost):
    setup = "kp probe -q -x ./tally 'added:tick=tick n'" if "added:" in question else ""
    in_kp, in_bpf = documents(bpf(f"""{setup}
        KP_NO_BPF=1 ask {question}
        ask {question}"""))
    assert (counts(in_kp), losses(in_kp)) == (expected, lost)
    is_timed = "--latency" in question
    assert without_times(in_kp, is_timed) == without_times(in_bpf, is_timed)


def test_stacks_are_those_of_bpf(bpf):
    question = "--latency vfs_write --exec ./tally --latency tick --by stack -- ./tally stacks"
    in_kp, in_bpf = documents(bpf(f"KP_NO_BPF=1 ask {question}; ask {question}"))
    assert stacks(in_kp, "tick", 4) == {"tick hit left main": 6, "tick hit right main": 4}
    assert stacks(in_kp, "vfs_write", 2) == {"vfs_write ksys_write": 10}
    assert without_times(in_kp, True) == without_times(in_bpf, True)


def test_durations_and_what_is_said_without_the_capability(bpf):
    result = bpf("""
        setting=/proc/sys/kernel/perf_event_paranoid; trap "echo $(<$setting) >$setting" EXIT
        echo 2 >$setting
        setpriv --bounding-set -bpf,-sys_admin kp stat --json --exec ./tally \\
            --latency 'descend depth' --latency tick --by depth -- ./tally descend""")
    answer, = documents(result)
    times = {group["keys"]["depth"]: group["max"] for group in answer["groups"]}
    calls = re.findall(r"call (\d) (\d+) (\d+)", result.stderr)
    assert (counts(answer), len(calls)) == (dict.fromkeys(range(4), 1), 4)
    for depth, inner, outer in calls:
        assert int(inner) <= times[int(depth)] <= int(outer)
    assert result.stderr.count("without BPF") == 1 and "CAP_BPF" in result.stderr


def test_intervals_lose_nothing(bpf):
    intervals = documents(bpf(f"""
        KP_NO_BPF=1 ask {WRITE} --sum n -I 10 -o intervals -- sh -c '
            for round in 1 2 3; do
                ./tally writes 2000; until grep -q vfs_write intervals; do sleep 0.05; done
            done'
        cat intervals"""))
    groups = [group for interval in intervals for group in interval["groups"]]
    assert len(groups) > 1
    assert sum(group["count"] for group in groups) == 3 * 2000
    assert sum(group["sum"] for group in groups) == 3 * sum(range(2000))


@pytest.mark.parametrize("kernel_counts", [True, False])
def test_a_loss_at_the_very_end_is_counted(bpf, compile, kernel_counts):
    """kp is stopped while its buffer overflows, and no later record tells of that."""
    preload = "" if kernel_counts else compile("no_lost_counts.c", "-shared -fPIC -w")
    answer, = documents(bpf(f"""
        LD_PRELOAD={preload} KP_NO_BPF=1 taskset 1 kp stat --json -e syscalls:sys_enter_write \\
            --by fd -- sh -c 'kill -STOP $PPID; exec ./tally writes 120000' & kp=$!
        await 'ps -o stat= --ppid $kp | grep -q Z'; kill -CONT $kp; wait $kp"""))
    lost = losses(answer)["buffer_full"]
    assert lost > 0 and counts(answer) == {3: 120000 - lost}
