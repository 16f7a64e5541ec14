"""kp stat --by, --hist, --sum and --latency. tally.c says what the right counts are."""
import csv
import math
import re

import pytest

from harness.bpf import SOURCES, counts, documents, losses, stacks
from harness.probes import line_of

TICK = "--exec ./tally --probe 'tick n'"
WRITE = "--probe 'vfs_write n=count'"
FAMILY = dict.fromkeys([1, 2, 3, 4, 5], 10)
one_kernel = pytest.mark.series("6.12")


def check_family(answer, expected):
    kernel, user = (counts({"groups": [group for group in answer["groups"]
                                       if group["event"] == event]})
                    for event in ("vfs_write", "tick"))
    assert kernel == user == expected


def test_values_strings_and_failed_reads(bpf):
    answer, = documents(bpf("""
        ask --exec ./tally --probe 'handle req->path req->size req->method req->level' \\
            --by 'path,req->method,level' --sum size -- ./tally requests
        nothing_is_left"""))
    assert counts(answer) == {
        ("/index", 0, -1): 70, ('/a,"b"\x1b[0m', 1, 2): 20, (None, 1, 2): 9,
        ("ELF\x02\x01\x01", 1, 2): 1, (None, None, None): 1}
    assert [group["sum"] for group in answer["groups"]] == [9 * 4096, 20 * 512, 70 * 64, 4096, 0]
    first, *_, last = answer["groups"]
    assert (first["names"], first["problems"]) == ({"req->method": "PUT"}, {"path": "failed"})
    assert last["unread"] == 1
    assert losses(answer) == {"failed_reads": 9 + 4}


@one_kernel
def test_text_and_separated_fields(bpf):
    result = bpf("""
        probe='handle req->path req->size'
        kp stat --exec ./tally --probe "$probe" --hist size -o text -- ./tally requests
        kp stat --exec ./tally --probe "$probe" --by path -x, -- ./tally requests
        cat text >&2""")
    assert list(csv.reader(result.lines))[:4] == [
        ["# event", "path", "count"], ["handle", "/index", "70"],
        ["handle", '/a,"b"\\x1b[0m', "20"], ["handle", "(fault)", "10"]]
    assert "Warning: 10 reads failed." in result.stderr
    assert "count 100  min 64  p50 64  p90 512  p99 4096  max 4096\n" in result.stderr
    assert re.findall(r"(\d+) +(\d+) +[\d.]+% \|#", result.stderr) == [
        ("64", "70"), ("512", "20"), ("4096", "10")]


@one_kernel
def test_percentiles_are_as_close_as_stated_and_a_full_map_is_counted(bpf):
    spread, full = documents(bpf(f"""
        ask {TICK} --hist n -- ./tally squares 500
        ask {TICK} --by n --max-keys 16 -- ./tally count 100"""))
    values = [i * abs(i) for i in range(-500, 500)]
    group, = spread["groups"]
    assert (group["count"], group["min"], group["max"]) == (1000, values[0], values[-1])
    assert 0 < group["error"] <= 1 / 64
    for percent in 50, 90, 99:
        true = values[math.ceil(len(values) * percent / 100) - 1]
        assert abs(group[f"p{percent}"] - true) <= abs(true) * group["error"]
    for bar in group["bars"]:
        assert bar["count"] == sum(bar["low"] <= value <= bar["high"] for value in values)
    assert (counts(full), losses(full)) == (dict.fromkeys(range(16), 1), {"map_full": 84})


def test_inlined_copies(bpf):
    user, kernel, counted = documents(bpf("""
        ask --exec ./tally --probe 'note weight' --by weight -- ./tally inlined
        ask --probe 'file_ppos file->f_path.dentry->d_name.name:string' --by name -- \\
            ./tally writes 25
        ask --probe file_ppos -- ./tally writes 25"""))
    assert counts(user) == {1: 6, 2: 4, 7: 2}
    assert counts(kernel)["null"] == 25
    assert sum(counts(kernel).values()) == float(counted["counter-value"])
    assert losses(kernel) == {}


def test_the_verifier_takes_the_largest_question(bpf):
    name = "file->f_path.dentry->d_name.name:string"
    answer, = documents(bpf(f"""
        ask --probe 'file_ppos a={name} b={name} c=file->f_mode d=file->f_inode->i_sb->s_id[0]' \\
            --by a,b,c,d,stack,comm,pid,cpu --hist c --sum c -- ./tally hit 1"""))
    assert sum(group["count"] for group in answer["groups"]
               if group["keys"]["a"] == group["keys"]["b"] == "null") == 10


def test_a_command_and_its_children(bpf):
    family, alone = documents(bpf(f"""
        ./tally noise &
        ask {WRITE} {TICK} --by n -- ./tally family
        ask {WRITE} --by n --no-inherit -- ./tally family"""))
    check_family(family, FAMILY)
    assert counts(alone) == {1: 10}


def test_children_keep_their_uprobes(bpf):
    result = bpf(f"""
        ask {TICK} --by n -- ./tally heirs
        ask {TICK} -- ./tally heirs
        ask {TICK} --by n -- ./tally crowd 3
        ask {WRITE} --by n -- ./tally heirs""")
    grouped, plain, _, kernel = documents(result)
    assert counts(kernel) == {1: 200}
    assert "may be missing" not in result.stderr
    assert (counts(grouped), float(plain["counter-value"])) == ({1: 200}, 200)


@pytest.mark.parametrize("option, expected", [("-p", FAMILY | {6: 10}), ("-t", FAMILY)])
def test_running_tasks(bpf, option, expected):
    answer, = documents(bpf(f"""
        ./tally noise &
        ./tally wait & task=$!
        await 'test -e ready'
        ask {WRITE} {TICK} --by n {option} $task 2>said & kp=$!
        await 'grep -q Counting said || ! kill -0 $kp'
        touch go; wait $kp || cat said >&2"""))
    check_family(answer, expected)


def test_cpus_and_cgroups(bpf):
    cpu, cgroup = documents(bpf(f"""
        ask {TICK} --by cpu,n -C 1 -- ./tally cpus
        ./tally noise &
        box=/sys/fs/cgroup/box; mkdir -p $box/inner
        ask {WRITE} --by comm,n -G box -- \\
            sh -c "echo 0 >$box/inner/cgroup.procs; exec ./tally family"
        rmdir $box/inner $box"""))
    assert counts(cpu) == {(1, 2): 11}
    assert counts(cgroup) == {("tally", n): 10 for n in FAMILY}


@one_kernel
def test_inside_a_pid_namespace(bpf):
    answer, = documents(bpf(f"""
        ./tally noise &
        unshare -pf --mount-proc kp stat --json {WRITE} --by pid,n -- \\
            sh -c 'exec ./tally hit $$'"""))
    (pid, own), = counts(answer)
    assert (pid, counts(answer)[pid, own]) == (own, 10)


@pytest.mark.parametrize("what, key", [("'descend depth'", "depth"),
                                       ("sdt_tally:begin,sdt_tally:end", "arg1")])
@pytest.mark.arm64
def test_recursion(bpf, what, key):
    result = bpf(f"ask --exec ./tally --latency {what} --by {key} -- ./tally descend")
    answer, = documents(result)
    times = {group["keys"][key]: group["max"] for group in answer["groups"]}
    calls = re.findall(r"call (\d) (\d+) (\d+)", result.stderr)
    assert counts(answer) == dict.fromkeys(range(4), 1)
    for depth, inner, outer in calls:
        assert int(inner) <= times[int(depth)] <= int(outer)
    assert (len(calls), losses(answer), answer["open_calls"]) == (4, {}, 0)


def test_arguments_of_a_kernel_call_are_those_of_its_entry(bpf):
    named, raw, returned = documents(bpf("""
        ask --latency 'vfs_write count file->f_path.dentry->d_name.name:string' \\
            --by count,name -- ./tally hit 7
        ask --latency 'vfs_write $arg3:u64 n=%dx:u64 $comm' --by '$arg3,n,$comm' -- ./tally hit 7
        ask --probe 'vfs_write%return count $retval' --by count --sum ret -- ./tally hit 7"""))
    assert counts(named) == {(7, "null"): 10}
    assert counts(raw) == {(7, 7, "tally"): 10}
    assert (counts(returned), returned["groups"][0]["sum"]) == ({7: 10}, 70)


@one_kernel
def test_a_return_with_parameters_is_one_hit(bpf):
    answer, = documents(bpf("""
        ask --exec ./tally --probe 'handle%return req->size $retval' --probe 'handle req->size' \\
            --by size,ret -- ./tally requests"""))
    calls = {64: 70, 512: 20, 4096: 10}
    assert counts(answer) == ({(size, -size): count for size, count in calls.items()}
                              | {(size, None): count for size, count in calls.items()}
                              | {(None, 0): 1, (None, None): 1})


@one_kernel
def test_longjmp_when_arguments_are_read_after_the_prologue(bpf, compile):
    program = compile("tally.c", "-O0 -g -pthread")
    answer, = documents(bpf(
        f"ask --exec {program} --latency 'leave depth' --by depth -- {program} leave"))
    assert (counts(answer), answer["open_calls"], losses(answer)) == ({3: 1}, 3, {})


@one_kernel
@pytest.mark.parametrize("what", ["main.nap id", "main.nap id,main.nap%return"])
def test_goroutines_that_change_threads_and_stacks(bpf, compile, what):
    program = compile(SOURCES / "naps.go", "", cc="go build")
    result = bpf(f"ask --exec {program} --latency '{what}' --by id -- {program}")
    answer, = documents(result)
    times = {group["keys"]["id"]: group["max"] for group in answer["groups"]}
    calls = re.findall(r"call (\d) (\d+) (\d+)", result.stderr)
    assert (counts(answer), losses(answer), len(calls)) == (dict.fromkeys(range(8), 1), {}, 8)
    for number, inner, outer in calls:
        assert int(inner) <= times[int(number)] <= int(outer)


@one_kernel
def test_the_caller_is_known_without_frame_pointers(bpf, compile):
    program = compile("tally.c", "-O2 -g -fomit-frame-pointer -pthread")
    answer, = documents(bpf(
        f"ask --exec {program} --probe sdt_tally:end --by stack -- {program} descend"))
    assert stacks(answer, "sdt_tally:end", 2) == {"descend descend": 3, "descend main": 1}


@one_kernel
def test_calls_that_do_not_return_and_ends_that_did_not_begin(bpf):
    left, reversed_pair = documents(bpf("""
        ask --exec ./tally --latency 'leave depth' --by depth -- ./tally leave
        ask --exec ./tally --latency sdt_tally:end,sdt_tally:begin -- ./tally descend"""))
    assert (counts(left), left["open_calls"], losses(left)) == ({3: 1}, 3, {})
    assert (counts(reversed_pair), reversed_pair["open_calls"]) == ({}, 4)
    assert losses(reversed_pair) == {"unmatched_ends": 4}


def test_many_kernel_calls_at_once(bpf, kernel):
    """By default the kernel keeps track of only ten."""
    function = "anon_pipe_read" if kernel.series == "7.3" else "pipe_read"
    answer, = documents(bpf(f"ask --latency {function} --by ret -- ./tally crowd 40"))
    assert (counts(answer), losses(answer)) == ({0: 40}, {})


def test_a_module(bpf):
    answer, = documents(bpf("""
        modprobe loop; truncate -s 1M disk; device=$(losetup -f --show disk)
        ask --module loop --latency 'lo_ioctl cmd' --by cmd,ret -- python3 -Sc "if 1:
            import fcntl
            with open('$device') as device:
                for _ in range(7):
                    try: fcntl.ioctl(device, 0x4c77)
                    except OSError: pass"
        losetup -d $device"""))
    group, = [group for group in answer["groups"] if group["keys"]["cmd"] == 0x4c77]
    assert (group["count"], group["keys"]["ret"], group["names"]) == (7, -22, {"ret": "EINVAL"})


def test_stacks_of_processes_that_have_gone(bpf):
    answer, = documents(bpf(f"ask {WRITE} {TICK} --by stack -- ./tally stacks"))
    assert stacks(answer, "tick", 4) == {"tick hit left main": 6, "tick hit right main": 4}
    hit, left = next(group["keys"]["stack"][1:3] for group in answer["groups"]
                     if group["keys"]["stack"][2]["symbol"] == "left")
    assert (hit["inlined"], left["inlined"]) == (True, False)
    assert left["srcline"] == f"tally.c:{line_of('tally.c', 'hit(3, 1)')}"
    assert stacks(answer, "vfs_write", 2) == {"vfs_write ksys_write": 10}


def test_intervals_lose_nothing(bpf):
    """The wait forces a second interval with hits, however fast the machine is."""
    intervals = documents(bpf(f"""
        ask {WRITE} --sum n -I 10 -o intervals -- sh -c '
            for round in 1 2 3 4 5; do
                ./tally writes 4000; until grep -q vfs_write intervals; do sleep 0.05; done
            done'
        cat intervals"""))
    groups = [group for interval in intervals for group in interval["groups"]]
    assert len(groups) > 1
    assert sum(group["count"] for group in groups) == 5 * 4000
    assert sum(group["sum"] for group in groups) == 5 * sum(range(4000))


@one_kernel
def test_a_full_stack_map_is_no_failed_read(bpf):
    answer, = documents(bpf(f"ask {TICK} --by stack --max-keys 4 -- ./tally stacks"))
    unkept, = [group["count"] for group in answer["groups"] if not group["keys"]["stack"]]
    assert losses(answer) == {"stacks_full": unkept}


@one_kernel
def test_probes_without_hits_and_the_last_interval(bpf):
    idle = "--probe handle --probe 'from_*' --probe leave"
    result = bpf(f"""
        kp stat {TICK} {idle} --by comm -- ./tally count 3
        ask {TICK} --by n -I 200 --duration 200ms""")
    assert "Hits of tick" in result.stdout and "5 of the 6 probes had no hits." in result.stdout
    assert result.stdout.count("time_ns") == 1


@one_kernel
def test_a_terminal_is_redrawn(bpf):
    result = bpf(f"""
        echo './tally count 30; until [ $(grep -c 2J seen) -gt 1 ]; do sleep 0.05; done' >work
        TERM=xterm script -qfec "stty rows 16 cols 40; kp stat {TICK} --by n -I 50 sh work" seen""")
    *screens, last = result.stdout.split("\x1b[H\x1b[2J")[1:]
    assert len(screens) > 1
    assert all(len(screen.splitlines()) < 16 for screen in screens)
    assert re.findall(r"^ +1 +(\d+)\r?$", last, re.M) == [str(n) for n in range(30)]


def test_other_users_of_a_probe_see_every_hit(bpf, tmp_path):
    answer, other = documents(bpf("""
        kp probe -q -x ./tally 'shared:tick=tick n'
        kp stat --json -e shared:tick -o other -- kp stat --json -e shared:tick --by comm -- \\
            ./tally count 111
        cat other; kp probe -q -d shared:tick
        nothing_is_left"""))
    assert (counts(answer), float(other["counter-value"])) == ({"tally": 111}, 111)


def test_nothing_is_left_after_a_signal(bpf):
    answer, = documents(bpf("""
        start() {
            : >said; kp stat --json --latency vfs_write 2>said & kp=$!
            await 'grep -q Counting said || ! kill -0 $kp'; bpftool prog | grep -q on_probe
        }
        start; kill -TERM $kp; wait $kp; nothing_is_left
        start; kill -KILL $kp; wait $kp || true
        await '! bpftool prog | grep -q .'; await 'test -z "$(<$T/dynamic_events)"'"""))
    assert "groups" in answer


@one_kernel
def test_refusals(bpf):
    result = bpf(f"""
        ask {TICK} --by m -- true || echo $?
        ask --exec ./tally --probe 'handle req->path' --hist path -- true || echo $?
        nothing_is_left""")
    assert result.lines == ["2", "2"]
    for text in "The arguments are: n", "'path' is a string":
        assert text in result.stderr


def test_a_key_that_is_a_string_in_only_some_functions(bpf, compile):
    program = compile("mixed_results.c", "-O2 -g")
    result = bpf(f"""
        ask --exec {program} --probe 'get_*%return' --by ret -- {program}
        ! ask --exec {program} --probe 'get_*%return' --sum ret -- {program}
        """)
    assert counts(*documents(result)) == {"on": 2, "off": 1, 832: 2, -7: 1}
    assert "'ret' is a string in get_text" in result.stderr
