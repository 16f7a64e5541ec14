"""Hits, names and values that a run could lose without a word."""
import csv
import re

import pytest

from harness.capture import HELPERS, POKE, json_lines, perf, pokes

CAME_ONLINE = "CPU 1 came online during the run"
HOTPLUG = HELPERS + """
    export HOME=$PWD
    cpu() { echo $1 >/sys/devices/system/cpu/cpu1/online; }
    export -f cpu
    trap 'cpu 1' EXIT
    """


def text(folder, name):
    return (folder / name).read_text()


def count(folder, name):
    row, = json_lines(text(folder, name))
    return float(row["counter-value"])


def test_tasks_are_followed_onto_a_cpu_that_comes_online(guest, hits, tmp_path):
    result = guest.run(HOTPLUG + f"""
        work='cpu 1; taskset 2 ./hits 5; cpu 0; cpu 1; taskset 2 ./hits 3; cpu 0'
        cpu 0
        kp trace -e {POKE} -- bash -c "$work" >traced
        kp record -q -e {POKE} -- bash -c "$work"
        kp stat --json -o counted -e {POKE} -- bash -c "$work"
        serve
        kp trace -e {POKE} -p $server -- \\
            bash -c "cpu 1; taskset -ap 2 $server >/dev/null; ask 4" >attached""")
    expected = [*range(5), *range(3)]
    assert pokes(text(tmp_path, "traced")) == expected
    assert pokes(perf(tmp_path, "script", "-i", "perf.data").stdout) == expected
    assert count(tmp_path, "counted") == 8
    assert pokes(text(tmp_path, "attached")) == [*range(4)]
    assert "Warning" not in result.stderr


@pytest.mark.parametrize("starts_online", [0, 1])
def test_whole_cpus_are_watched_again_and_the_gap_is_told(guest, hits, tmp_path, starts_online):
    result = guest.run(HOTPLUG + f"""
        work='taskset 1 ./hits 2; cpu 1; sleep 1; taskset 2 ./hits 5
              cpu 0; cpu 1; sleep 1; taskset 2 ./hits 3'
        run() {{ cpu {starts_online}; kp "$@" -- bash -c "$work"; }}
        run trace -a -e {POKE} >traced
        run record -q -a -e {POKE} -e syscalls:sys_enter_getsid
        run record -q -a -e {POKE} --overwrite -o newest
        run stat -a -A -x, -o counted -e '{{cs,{POKE}}}'
        run stat -a --json -o filtered -e {POKE} --filter 'pid > 1000001'
        kp script >scripted""")
    expected = [*range(2), *range(5), *range(3)]
    assert pokes(text(tmp_path, "traced")) == pokes(text(tmp_path, "scripted")) == expected
    for name in "perf.data", "newest":
        assert pokes(perf(tmp_path, "script", "-i", name).stdout) == expected
    rows = csv.reader(text(tmp_path, "counted").splitlines())
    assert [row[:2] for row in rows if POKE in row] == [["CPU0", "2"], ["CPU1", "8"]]
    assert count(tmp_path, "filtered") == 4
    assert result.stderr.count(CAME_ONLINE) == 5


def test_a_cpu_that_stays_offline_is_not_mentioned(guest, hits, tmp_path):
    result = guest.run(HOTPLUG + f"""
        kp stat -a --json -o leaves -e {POKE} -- bash -c 'taskset 2 ./hits 3; cpu 0'
        kp stat -a -A -x, -e {POKE} -- ./hits 2
        kp stat record -a -e {POKE} -- ./hits 2 >/dev/null""")
    assert count(tmp_path, "leaves") == 3
    assert [line.split(",")[:2] for line in result.lines] == [["CPU0", "2"]]
    assert re.search(rf"\b2 +{POKE}", perf(tmp_path, "stat", "report", "-i", "perf.data").stderr)
    assert "Warning" not in result.stderr


@pytest.fixture
def descendants(compile, tmp_path):
    (tmp_path / "app").write_bytes(compile("descendants.c", "-O2 -g -pthread").read_bytes())
    (tmp_path / "app").chmod(0o755)


@pytest.mark.parametrize("depth", [1, 3])
def test_children_keep_their_uprobes(guest, descendants, tmp_path, depth):
    result = guest.run(f"""
        export HOME=$PWD
        kp stat --json -o counted --exec ./app --probe hit -- ./app {depth}
        kp trace -x ./app hit -- ./app {depth} >traced
        kp probe -q -x ./app hit
        kp stat --json -o named -e probe_app:hit -- ./app {depth}
        kp record -q -e probe_app:hit -- ./app {depth}""")
    assert count(tmp_path, "counted") == count(tmp_path, "named") == 404
    assert len(text(tmp_path, "traced").splitlines()) == 404
    assert len(perf(tmp_path, "script", "-i", "perf.data").lines) == 404
    assert "Warning" not in result.stderr


def test_other_processes_get_a_breakpoint_only_for_the_sake_of_children(guest, descendants,
                                                                        tmp_path):
    """A breakpoint makes a private copy of its page, which the kernel shows in smaps."""
    result = guest.run(HELPERS + """
        ./app & other=$!
        await grep -q /app /proc/$other/maps
        copied() { grep -A20 'r-xp.*/app$' /proc/$other/smaps | awk '/^Anonymous/ { print $2 }'; }
        mkfifo go; (read -r <go; exec ./app 2 late) & target=$!
        kp stat --json -o attached --exec ./app --probe hit -p $target & kp=$!
        await eval 'ls -l /proc/$kp/fd | grep -q pidfd\\\\\\|eventfd'
        sleep 1; copied
        echo >go; wait $kp
        kp stat --json -o late --exec ./app --probe hit -- ./app 2 late
        kp stat --json -o shell --exec ./app --probe hit -- sh -c './app 2; :'""")
    assert result.lines == ["0"]
    assert [count(tmp_path, name) for name in ("attached", "late", "shell")] == [404] * 3
    assert "Warning" not in result.stderr


@pytest.mark.series("6.1")
def test_a_uretprobe_stays_out_of_other_processes_and_kp_says_what_that_costs(guest, descendants):
    result = guest.run("kp stat --exec ./app --uretprobe --probe hit%return -- ./app 2")
    assert "hits in child processes may be missing" in result.stderr


@pytest.mark.fresh_boot
def test_a_module_that_loads_during_the_run_is_named(guest, tmp_path):
    """Making a dummy network device calls ether_setup() from the module's own code."""
    guest.run("""
        export HOME=$PWD
        echo 'p:test/alloc alloc_netdev_mqs' >>$T/kprobe_events
        echo 'p:test/mac ether_setup' >>$T/kprobe_events
        work='modprobe dummy numdummies=0; ip link add d0 type dummy; sleep 1; rmmod dummy'
        kp record -q -g -e test:mac -- sh -c "$work"
        kp trace -g -e test:mac -- sh -c "$work" >traced
        kp record -q -g -o init -e test:alloc -- modprobe dummy numdummies=1
        rmmod dummy
        kp script >scripted
        kp script -i init >init.txt
        kp report --stdio --children -g none -s dso,sym >reported""")
    for name in "traced", "scripted", "reported":
        assert "dummy_setup" in text(tmp_path, name), name
    assert re.search(r"\[dummy\] +\[k\] dummy_setup", text(tmp_path, "reported"))
    by_perf = perf(tmp_path, "script", "-i", "perf.data")
    assert re.search(r"ether_setup.*\n.*dummy", by_perf.stdout) and "order" not in by_perf.stderr
    # The code that runs once, at the load, is gone before kp can see where it was.
    assert re.search(r"alloc_netdev_mqs.*\n.*\[unknown\]", text(tmp_path, "init.txt"))


# Hits at once, and again after kp's time is up, while nothing reads kp's output until the end.
BLOCKED = HELPERS + """
    serve
    blocked() { # NAME COMMAND...
        rm -f started; mkfifo started
        "${@:2}" 2>$1.said | (read -r <started; cat >$1) &
        await eval 'ls -l /proc/$(pgrep -xo kp)/fd 2>&1 | grep -q eventfd'
        ask 3000; sleep 5; ask 7
        echo >started; wait $!
    }
    """


@pytest.mark.series("6.12")
@pytest.mark.parametrize("ending", ["--duration 4", "-- sleep 4"])
def test_events_stop_on_time_while_the_output_is_blocked(guest, hits, tmp_path, ending):
    guest.run(BLOCKED + f"""
        blocked traced kp trace -e {POKE} -p $server {ending}
        blocked recorded kp record -o - -e {POKE} -p $server {ending}
        blocked counted kp stat --json -I 1 -e {POKE} -e cs,cs,cs,cs,cs -p $server {ending}""")
    assert pokes(text(tmp_path, "traced")) == [*range(3000)]
    piped = perf(tmp_path, "script", "-i", "-", input=(tmp_path / "recorded").read_bytes())
    assert pokes(piped.stdout) == [*range(3000)]
    rows = [row for row in json_lines(text(tmp_path, "counted")) if row["event"] == POKE]
    assert sum(float(row["counter-value"].replace("<not counted>", "0")) for row in rows) == 3000


@pytest.mark.series("6.12")
def test_bpf_stops_on_time_while_the_output_is_blocked(guest, hits, tmp_path):
    guest.run(BLOCKED + """
        blocked counted kp stat --json -I 100 --exec ./hits --probe 'hit index' --by index \\
            -p $server --duration 4""")
    answers = json_lines(text(tmp_path, "counted"))
    assert sum(group["count"] for answer in answers for group in answer["groups"]) == 3000


@pytest.mark.series("6.12")
def test_separated_cells_are_no_formulas(guest, hits, tmp_path):
    names = {"=1+1": r"\x3d1+1", "@a,b": r"\x40a,b", "-1+2": r"\x2d1+2", " +x": r" \x2bx",
             "-3": "-3"}
    for name in names:
        (tmp_path / name).symlink_to("hits")
    (tmp_path / "work").write_text("".join(f"'./{name}' 1\n" for name in names))
    result = guest.run("""
        mkdir -p /sys/fs/cgroup/=box
        kp stat -x, -o cgroup -e cs -G =box -a -- true
        rmdir /sys/fs/cgroup/=box
        kp stat -x, --exec ./hits --probe hit --by comm -- sh work""")
    assert sorted(row[1] for row in csv.reader(result.lines[1:])) == sorted(names.values())
    assert text(tmp_path, "cgroup").split(",")[3] == r"\x3dbox"


def test_a_page_is_not_shown_at_its_frame_number(guest):
    result = guest.run("kp trace -e kmem:mm_page_alloc -- true")
    assert re.search(r"page=\(unavailable\) pfn=0x\w+ order=\d+ migratetype=\d+ gfp_flags=\w*GFP",
                     result.lines[0])


def test_faults_in_a_stack_walk_are_no_missed_hits(guest, tmp_path):
    result = guest.run("""
        export HOME=$PWD
        echo 'p:test/read vfs_read bad=+0(\\8):u64' >>$T/kprobe_events
        kp stat --json -o counted -e test:read -- dd if=/dev/zero of=/dev/null count=50 status=none
        kp record -q -g -e test:read -- dd if=/dev/zero of=/dev/null count=50 status=none""")
    recorded = perf(tmp_path, "script", "-Gi", "perf.data").lines
    assert len(recorded) == count(tmp_path, "counted") >= 50
    assert "missed" not in result.stderr
