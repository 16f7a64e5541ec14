"""kp stat, with exact counts."""
import re

import pytest

from harness.capture import FIRST_POKE, HELPERS, POKE, json_lines, perf

pytestmark = pytest.mark.series("6.1")  # the kernels do not differ in any of this


def counts(text, column=0):
    return [line.split(",")[column] for line in text.splitlines()]


def test_counts_a_command_and_its_children(guest, hits):
    result = guest.run(f"""
        kp stat -x, -e '{{{POKE},faults}},cycles,syscalls:sys_e*t_getpgid' \\
            -e {POKE} --filter 'pid < {FIRST_POKE + 4}' ./hits 25 family
        kp stat -x, -i -e {POKE} ./hits 25 family
        kp stat -x, -r 3 -e {POKE} ./hits 5 fail""", status=7)
    values = counts(result.stdout)
    assert int(values.pop(1)) > 0
    assert values == ["75", "<not supported>", "75", "12", "25", "5"]
    assert result.lines[-1].startswith(f"5,,{POKE},0.00%,")


def test_targets(guest, hits, tmp_path):
    guest.run(HELPERS + f"""
        serve
        kp stat -x, -e {POKE} -p $server -- bash -c 'ask 11; ./hits 100' >process
        kp stat -x, -e {POKE} -t $thread -- bash -c 'ask 12' >thread
        kp stat -x, -e {POKE} -t $server -- bash -c 'ask 13' >idle
        kp stat -x, -e {POKE} -C 1 -- sh -c 'taskset 1 ./hits 3; taskset 2 ./hits 4' >cpu
        kp stat -j -e {POKE} -aA -- sh -c 'taskset 1 ./hits 3; taskset 2 ./hits 4' >cpus""")
    assert [counts((tmp_path / name).read_text()) for name in ("process", "thread", "idle", "cpu")
            ] == [["11"], ["12"], ["<not counted>"], ["4"]]
    assert [(row["cpu"], float(row["counter-value"]))
            for row in json_lines((tmp_path / "cpus").read_text())] == [("0", 3), ("1", 4)]


def test_a_task_on_chosen_cpus_is_not_scaled_up(guest, hits):
    result = guest.run(HELPERS + f"""
        serve
        work="taskset -p 1 $thread; ask 10; taskset -p 2 $thread; ask 7"
        for cpus in 1 0-1; do kp stat -x, -e {POKE} -p $server -C $cpus -- bash -c "$work"; done""")
    assert counts(result.stdout) == ["7", "17"]


def test_cgroups_of_both_versions(guest, hits):
    result = guest.run(f"""
        count() {{
            mkdir $1/a $1/b
            kp stat -x, -e {POKE},{POKE},{POKE} -G a,,b -- sh -c "
                ./hits 1; echo 0 >$1/a/cgroup.procs; ./hits 20; echo 0 >$1/b/cgroup.procs
                ./hits 300"
            rmdir $1/a $1/b
        }}
        count /sys/fs/cgroup
        mkdir /run/v1; mount -t cgroup -o perf_event none /run/v1; count /run/v1; umount /run/v1
        # The controller goes back to version 2 a little later.
        until grep -q '^perf_event.0' /proc/cgroups; do
            sleep 0.2; mount -t cgroup -o perf_event none /run/v1; umount /run/v1; sleep 0.5
        done""", timeout=90)
    assert list(zip(counts(result.stdout), counts(result.stdout, 3))) == [
        ("20", "a"), ("321", ""), ("300", "b")] * 2


def test_one_cgroup_is_for_the_events_before_it(guest, hits):
    result = guest.run(f"""
        mkdir /sys/fs/cgroup/idle
        for tool in kp perf; do
            $tool stat --log-fd 1 -x, -a -e {POKE} -G idle -e {POKE} ./hits 3
        done
        rmdir /sys/fs/cgroup/idle""")
    assert counts(result.stdout) == ["<not counted>", "3"] * 2


def test_tells_how_the_command_ended(guest):
    result = guest.run("""
        kp stat -e cs sh -c 'kill -SEGV $$' || echo $? >&2
        kp stat -e cs sh -c 'trap "" TERM; kill $PPID; exec sleep 1000 >&- 2>&-'
        """)
    assert re.search(r"sh was ended by a signal: Segmentation fault.\n139\n"
                     r".*still running as process \d+", result.stderr)


def test_intervals_add_up(guest, hits):
    rows = json_lines(guest.run(f"""
        kp stat -j -I 50 -e {POKE} -o rows -- sh -c '
            ./hits 9; until [ $(grep -c interval rows) -gt 1 ]; do sleep 0.05; done; ./hits 8'
        grep interval rows""").stdout)
    times = [row["interval"] for row in rows]
    assert len(rows) > 2 and times == sorted(times)
    assert sum(float(row["counter-value"]) for row in rows if row["event-runtime"]) == 17


def test_each_tool_reads_the_others_counts(guest, hits, kp, tmp_path):
    work = f"-e {POKE},cpu-clock -aA -- sh -c 'taskset 1 ./hits 3; taskset 2 ./hits 4'"
    live = guest.run(f"kp stat record -o kp.data {work}; perf stat record -o perf.data {work}")

    def rows(text):
        return [line.split("#")[0].rstrip() for line in text.splitlines() if line.startswith("CPU")]

    for name, printed in ("kp.data", live.stdout), ("perf.data", live.stderr):
        assert rows(kp("stat", "report", "-i", name).stdout) == rows(printed)
        assert [row.split()[1] for row in rows(printed)[:2]] == ["3", "4"]
    assert rows(perf(tmp_path, "stat", "report", "-i", "kp.data").stderr) == rows(live.stdout)


def test_names_the_missing_privilege(guest):
    result = guest.run("""
        cp "$(command -v kp)" /run/mykp
        try() { setpriv --reuid 65534 --clear-groups --regid 65534 /run/mykp "$@" true 2>&1 || :; }
        level=/proc/sys/kernel/perf_event_paranoid; before=$(<$level)
        echo 3 >$level; try stat -e cs
        echo 2 >$level; try stat -a -e cs; try stat -x, -e faults; try stat -e sched:sched_switch
        echo $before >$level""")
    assert re.search(r"is 3, so every event needs CAP_SYS_ADMIN.*"
                     r"is 2, so watching whole CPUs needs CAP_PERFMON.*paranoid=0.*"
                     r"\d+,,faults:u,.*/sys/kernel/tracing", result.stdout, re.S)


def test_raises_the_descriptor_limit_for_itself(guest):
    result = guest.run(f"ulimit -Sn 24; kp stat -x, -a -e {'cs,' * 29}cs -- sh -c 'ulimit -Sn'")
    assert (len(result.lines), result.stderr) == (30, "24\n")


def test_a_refused_filter_names_the_fields(guest):
    result = guest.run("kp stat -e sched:sched_switch --filter 'nosuch > 1' touch ran", status=2)
    assert "prev_comm, prev_pid" in result.stderr and not (guest.dir / "ran").exists()
