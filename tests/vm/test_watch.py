"""kp trace --watch, beside what the program says that it has written, and the kernel's files."""
import json
import re
import shutil

import pytest

from harness.watch import build_writes

pytestmark = [pytest.mark.needs_bpf, pytest.mark.aslr]


@pytest.fixture
def writes(compile):
    return build_writes(compile)[0]


def read_hits(guest, name="hits"):
    return [json.loads(line) for line in (guest.dir / name).read_text().splitlines()]


def seen(hits):
    return [(hit["event"], hit["fields"]["old"], hit["fields"]["new"], hit["line"]) for hit in hits]


def told(result, *names):
    return [(name, int(old), int(new), int(line)) for name, old, new, line
            in re.findall(r"^(\S+) (-?\d+) (-?\d+) (\d+)$",
                          result.stderr.replace("*pointer", "counter"), re.M) if name in names]


def changes(rows):
    """QEMU may report a breakpoint again along with the next one, which no processor does."""
    return [row for row in rows if row[1] != row[2]]


@pytest.mark.parametrize("flags", ["-fPIE -pie", "-fno-PIE -no-pie"])
def test_each_write(guest, compile, flags):
    program, _ = build_writes(compile, flags)
    result = guest.run(f"kp trace --json -o hits -x {program} --watch counter -- {program} plain")
    hits = read_hits(guest)
    assert seen(hits) == told(result, "counter") and len(hits) == 4
    assert [hit["function"] for hit in hits] == ["bump", "plain", "plain", "plain"]


def test_members_elements_and_statics(guest, writes):
    result = guest.run(f"kp trace --json -o hits -x {writes} --watch 'zeroed[4000]' "
                       f"--watch config.port --watch config.level --watch 'next_id last' "
                       f"-- {writes} plain")
    expected = told(result, "zeroed[4000]", "config.port", "config.level", "last")
    assert changes(seen(read_hits(guest))) == expected and len(expected) == 5


def test_types(guest, writes):
    result = guest.run(f"kp trace -x {writes} --watch state --watch ratio --watch word "
                       f"--watch pair -- {writes} typed")
    for values in ("state: old=0 (IDLE) new=1 (BUSY)", "ratio: old=0.5 new=1.25",
                   'word: old="abc" new="abcd"', "pair: old={low=1, high=2} new={low=1, high=-3}"):
        assert f": {values} by typed (writes.c:" in result.stdout


def test_a_write_by_the_kernel(bpf, guest, writes):
    result = bpf(f"kp trace --json -o hits -g -x {writes} --watch counter -- {writes} kernel")
    *copied, last = hits = read_hits(guest)
    assert seen([last]) == told(result, "counter")
    assert [hit["fields"]["old"] for hit in hits] == [7] + [0x55] * len(copied)
    for hit in copied:
        names = {frame["symbol"] for frame in hit["stack"]}
        assert "main" in names and names & {"pipe_read", "anon_pipe_read"}


def test_threads_and_children(guest, writes):
    result = guest.run(f"kp trace --json -o hits -x {writes} --watch counter "
                       f"-- sh -c '{writes} fork; {writes} threads'")
    expected = told(result, "counter")
    expected[1] = ("counter", None, *expected[1][2:])  # The child's first.
    assert seen(read_hits(guest)) == expected and len(expected) == 8


@pytest.mark.parametrize("target, rows", [("-p $!", [0, 1, 2, 3]), ("-t $! -i", [0, 3]),
                                          ("-a --filter 'new > 20'", [2, 3])])
def test_a_running_process(bpf, guest, writes, target, rows):
    """The writes that are not shown still give the old value of the next."""
    result = bpf(f"""
        {writes} threads ready go &
        await 'test -e ready'
        kp trace --json -o hits -x {writes} --watch counter {target} -n {len(rows)} 2>log &
        await 'grep -q Tracing log'
        touch go
        wait""")
    assert seen(read_hits(guest)) == [told(result, "counter")[row] for row in rows]


def test_a_library_and_the_copy_in_its_program(guest, compile):
    program, library = build_writes(compile)
    result = guest.run(f"kp trace --json -o hits -x {library} --watch copied --watch hidden "
                       f"-- {program} library")
    own = [hit for hit in read_hits(guest) if hit["function"] in ("main", "library_bump")]
    assert changes(seen(own)) == told(result, "copied", "hidden") != []


def test_dlopen(guest, compile):
    program, library = build_writes(compile)
    shutil.copy(library, guest.dir / "plugin.so")
    result = guest.run(f"kp trace --json -o hits -x ./plugin.so --watch hidden "
                       f"-- {program} dlopen ./plugin.so")
    own = [hit for hit in read_hits(guest) if hit["function"] == "library_bump"]
    assert seen(own) == told(result, "hidden") and len(own) == 2


def test_racing_writers_give_no_false_value(guest, writes):
    result = guest.run(f"kp trace --json -o hits -x {writes} --watch raced -- {writes} race")
    truth = [tuple(map(int, line.split())) for line in result.lines]
    hits = read_hits(guest)
    assert len(hits) == len(truth) == 8000
    for hit, (thread, old, new) in zip(sorted(hits, key=lambda hit: hit["tid"]),
                                       sorted(truth, key=lambda row: row[0])):
        fields = hit["fields"]
        assert hit["tid"] == thread and fields["old"] in (old, None)
        assert fields["new"] == new or (fields["new"] is None and "later" in fields)


def test_kernel(bpf, guest, kernel):
    """The second write is by a task that is no part of the target."""
    bpf("""
        knob=/proc/sys/vm/swappiness
        cat $knob >before
        trap 'cat before >$knob' EXIT
        (await 'test -e first'; echo 12 >$knob; touch second) &
        kp trace --json -o hits -g --watch vm_swappiness -- sh -c "
            echo 11 >$knob; touch first; until test -e second; do sleep 0.1; done; echo 13 >$knob"
        nothing_is_left""")
    hits = read_hits(guest)
    assert [row[1:3] for row in seen(hits)] == [(int((guest.dir / "before").read_text()), 11),
                                                (12, 13)]
    source = (kernel.source / "kernel/sysctl.c").read_text().splitlines()
    assert hits[0]["file"].endswith("kernel/sysctl.c")
    assert re.search(r"WRITE_ONCE\(\*(valp|k_ptr),", source[hits[0]["line"] - 1])
    assert "vfs_write" in [frame["symbol"] for frame in hits[0]["stack"]]


def test_module(bpf, guest):
    bpf("""
        knob=/sys/module/fuse/parameters/max_user_bgreq
        cat $knob >before
        kp trace --json -o hits -m fuse --watch max_user_bgreq -- sh -c "echo 77 >$knob"
        cat before >$knob""")
    assert seen(read_hits(guest))[0][1:3] == (int((guest.dir / "before").read_text()), 77)


def test_a_cpu_that_comes_online(bpf, guest):
    """The write on it is not seen, so the next has no old value."""
    result = bpf("""
        knob=/proc/sys/vm/swappiness cpu=/sys/devices/system/cpu/cpu1/online before=$(<$knob)
        trap 'echo 1 >$cpu; echo $before >$knob' EXIT
        echo 0 >$cpu
        taskset -c 0 kp trace --json -o hits --watch vm_swappiness -- sh -c "
            echo 1 >$cpu; taskset -c 1 sh -c 'echo 21 >$knob'; echo 22 >$knob"
        """)
    assert [row[1:3] for row in seen(read_hits(guest))] == [(None, 22)]
    assert "a CPU that came online" in result.stderr
