"""What perf 7.2 and other recorders write, built by hand; and trouble outside the recording."""
import os
import re
import shutil

import pytest

from harness.process import run
from harness.recording import (CALLCHAIN, IN_KERNEL, IN_USER, KERNEL, RAW, USER, Event, Recording,
                               calls, perf)

READ, BRANCH_STACK = 1 << 4, 1 << 11
INHERIT, DEFERS = [1], [38, 39]  # bits among an attr's flags
DEFERRED = 2**64 - 640
SYSTEM_CALL = 0xffffffff81000100
both_orders = pytest.mark.parametrize("order", "<>")


class Newer(Recording):
    def __init__(self, program, order="<", flags=(), read_format=0, branches=0):
        super().__init__(order)
        self.program, self.flags = program, flags
        self.read_format, self.branches = read_format, branches
        self.start(program)

    def attr(self, event):
        attr = bytearray(super().attr(event))
        attr[8:16] = self.pack("Q", {"offcpu-time": 10, "page-faults": 2}.get(event.name, 0))
        attr[32:40] = self.pack("Q", self.read_format)
        attr[72:80] = self.pack("Q", self.branches)
        for bit in self.flags:
            attr[40 + bit // 8] |= 1 << (bit % 8 if self.order == "<" else 7 - bit % 8)
        return bytes(attr)

    def event(self, name, extra):
        self.events.append(Event(name, len(self.events) + 1, self.sampled | extra))
        return self.events[-1]

    def places(self, names):
        return [self.program[name] + 9 for name in names.split()]

    def words(self, *values):
        return self.pack(f"{len(values)}Q", *values)

    def counted(self, *values):
        return self.words(len(values), *values)

    def hit(self, event, ip, rest, pid=10, tid=10, period=1):
        self.now += 1000
        self.times.append(self.now)
        body = self.pack("QQiiQIIQ", event.id, ip, pid, tid, self.now, 0, 0, period) + rest
        self.records.append(self.record(9, body, KERNEL if ip >> 63 else USER))

    def deferred_hit(self, event, cookie, tid=10, rest=b""):
        self.hit(event, SYSTEM_CALL, self.counted(IN_KERNEL, SYSTEM_CALL, DEFERRED, cookie) + rest,
                 tid=tid)

    def user_stack(self, cookie, names, tid=10):
        self.side_band(22, self.words(cookie) + self.counted(*self.places(names)), 10, tid, USER)

    def exit(self, tid):
        self.side_band(4, self.pack("iiiiQ", 10, 10, tid, 10, self.now), 10, tid)


def stacks(text):
    """Each sample's first line and then its functions, with a frame of the kernel's as K."""
    return [" ".join(re.sub(r"\t *ffffffff\w+ .*", "K", re.sub(r"\t +\w+ ", "", sample)).split())
            for sample in text.strip("\n").split("\n\n")]


@both_orders
def test_deferred_stacks_join_their_samples_in_time_order(kp, paths, order):
    made = Newer(paths, order, DEFERS)
    event = made.clock(CALLCHAIN)
    made.fork(10, 10, 11)
    made.deferred_hit(event, 1)
    made.deferred_hit(event, 1)
    for cookie in 2, 3, 4:  # while the first thread sleeps
        made.hit(event, *made.places("leaf"), made.counted(DEFERRED, cookie), tid=11)
        made.user_stack(cookie, "leaf right main", tid=11)
        made.round()
    made.comm("renamed")
    made.user_stack(1, "hit left outer main")
    made.deferred_hit(event, 1)  # on its way out, after the stack was written
    expected = (["paths 10 K hit left outer main"] * 2 + ["paths 11 leaf right main"] * 3
                + ["renamed 10 K hit left outer main"])
    for result in (kp("script", "-F", "comm,tid,ip,sym", "-i", made.save(kp.cwd)),
                   kp("script", "-F", "comm,tid,ip,sym", "-i", "-", input=made.pipe())):
        assert stacks(result.stdout) == expected and "deferred" not in result.stderr
    assert re.search(r"100\.00% +0\.00% .* main\b", kp("report", "-g", "none", "-s", "sym").stdout)


def test_a_deferred_stack_that_never_comes_is_not_replaced_by_another(kp, paths):
    made = Newer(paths, flags=DEFERS)
    event = made.clock(CALLCHAIN)
    made.deferred_hit(event, 1)  # its stack is lost
    made.deferred_hit(event, 2, tid=11)
    made.exit(11)
    made.deferred_hit(event, 3, tid=12)  # sleeps to the end
    made.deferred_hit(event, 4)
    made.user_stack(4, "right main")
    result = kp("script", "-F", "tid,ip,sym", "-i", made.save(kp.cwd))
    assert stacks(result.stdout) == ["10 K", "11 K", "12 K", "10 K right main"]
    assert "user stack of 3 samples" in result.stderr


def test_a_long_sleep_does_not_keep_the_whole_recording_in_memory(kp, paths):
    made = Newer(paths, flags=DEFERS)
    event = made.clock(CALLCHAIN | RAW)
    made.deferred_hit(event, 1, rest=made.pack("II", 4, 0))
    for cookie in range(2, 2102):  # 130 MiB
        made.deferred_hit(event, cookie, 11, made.pack("I", 65004) + bytes(65004))
        made.user_stack(cookie, "right", 11)
    made.user_stack(1, "left main")
    result = kp("script", "-F", "tid,ip,sym", "-i", "-", input=made.pipe())
    assert stacks(result.stdout) == ["11 K right"] * 2100 + ["10 K left main"]
    assert "1 sample came too late" in result.stderr


@both_orders
@pytest.mark.parametrize("indexed", [False, True])
def test_lbr_stacks(kp, paths, order, indexed):
    made = Newer(paths, order, branches=1 | 1 << 11 | indexed << 17)  # user, calls, hardware index
    event = made.clock(CALLCHAIN | BRANCH_STACK)

    def sample(kernel, *names):
        leaf, *callers = made.places(" ".join(names))
        branches = [word for caller, callee in zip(callers, names)
                    for word in (caller, paths[callee], 0)]
        # Without frame pointers, the kernel's own walk soon goes astray.
        made.hit(event, (kernel or [leaf])[-1], made.counted(*kernel, IN_USER, leaf, 0x1234)
                 + made.words(len(callers), *[7] * indexed, *branches))

    sample([], "leaf", "left", "outer", "main")
    sample([], "hit", "right", "main")
    sample([IN_KERNEL, SYSTEM_CALL], "hit", "left", "main")
    sample([], "left", "main")
    made.save(kp.cwd)
    assert stacks(kp("script", "-F", "tid,ip,sym").stdout) == [
        "10 leaf left outer main", "10 hit right main", "10 K hit left main", "10 left main"]

    def totals(text):
        return {name: share for share, name in re.findall(r"(\S+)% +\S+% +\[\.\] (\w+)", text)}

    options = "report", "-i", "perf.data", "--stdio", "--children", "-g", "none", "-s", "sym"
    expected = {"main": "100.00", "left": "75.00", "hit": "50.00", "leaf": "25.00",
                "outer": "25.00", "right": "25.00"}
    assert totals(kp(*options).stdout) == expected
    assert order == ">" or totals(perf(kp, *options).stdout)["main"] == "100.00"


def test_other_branch_stacks_are_no_callers(kp, paths):
    made = Newer(paths, branches=1 | 1 << 3)  # any branch
    made.hit(made.clock(CALLCHAIN | BRANCH_STACK), *made.places("hit"),
             made.counted(IN_USER, *made.places("hit left"))
             + made.words(1, *made.places("right leaf"), 0))
    assert stacks(kp("script", "-F", "tid,ip,sym", "-i", made.save(kp.cwd)).stdout) == [
        "10 hit left"]


def sleep(made, event, ids, nanoseconds, names, cut=0):
    raw = (made.pack("iiQ", *ids, nanoseconds) + made.counted(IN_USER, *made.places(names))
           + made.words(1) + bytes(4))[:-cut or None]
    made.hit(event, SYSTEM_CALL, made.pack("I", len(raw)) + raw, pid=99, tid=99)


@both_orders
def test_off_cpu_time_goes_to_who_slept(kp, paths, order):
    made = Newer(paths, order)
    event = made.event("offcpu-time", RAW)
    made.fork(10, 10, 11)
    made.comm("worker", 10, 11)
    made.comm("bystander", 99)
    sleep(made, event, (10, 10), 1000, "hit left main")
    sleep(made, event, (10, 11), 3000, "leaf right")  # a sum, as perf writes it
    sleep(made, event, (11, 10), 6000, "leaf outer")  # one long sleep, as its BPF program does
    made.save(kp.cwd)
    assert stacks(kp("script", "-F", "comm,pid,tid,period,ip,sym").stdout) == [
        "paths 10/10 1000 hit left main", "worker 10/11 3000 leaf right",
        "worker 10/11 6000 leaf outer"]
    table = kp("report", "--no-children", "-g", "none", "-s", "comm,sym").stdout
    assert re.findall(r"(\S+)% +(\w+) +\[\.\] (\w+)", table) == [
        ("90.00", "worker", "leaf"), ("10.00", "paths", "hit")]


def test_an_off_cpu_sample_that_is_cut_short_is_damage(kp, paths):
    made = Newer(paths)
    event = made.event("offcpu-time", RAW)
    sleep(made, event, (10, 10), 1000, "hit left main", cut=16)
    sleep(made, event, (10, 10), 2000, "hit")
    result = kp("script", "-F", "period", "-i", made.save(kp.cwd), status=1)
    assert result.stdout.split() == ["2000"] and "too short" in result.stderr


@pytest.mark.parametrize("inherits", [False, True])
def test_a_group_is_counted_for_each_thread_if_it_is_inherited(kp, paths, inherits):
    made = Newer(paths, flags=INHERIT * inherits, read_format=4 | 8)  # IDs, of a group
    leader, member = made.event("cpu-clock", READ), made.event("page-faults", READ)
    counts, expected = {}, []
    for tid, ticks, faults in [(10, 500, 3), (11, 200, 70), (10, 100, 0), (11, 300, 5),
                               (11, None, None), (11, 900, 80), (10, 50, 1)]:
        owner = tid if inherits else None
        if ticks is None:  # another thread gets the number
            made.fork(10, 10, tid)
            counts.pop(tid, None)
            continue
        before = counts.get(owner, (0, 0))
        counts[owner] = before[0] + ticks, before[1] + faults
        made.hit(leader, *made.places("hit"), tid=tid,
                 rest=made.words(2, counts[owner][0], leader.id, counts[owner][1], member.id))
        expected += [f"{tid} {ticks} cpu-clock:"] + [f"{tid} {faults} page-faults:"] * bool(faults)
    lines = kp("script", "-F", "tid,period,event", "-i", made.save(kp.cwd)).lines
    assert [" ".join(line.split()) for line in lines] == expected


@pytest.mark.parametrize("command", ["script", "report"])
@pytest.mark.parametrize("kind, size", [(32769, 20), (40, 8), (100, 0)])
def test_records_of_unknown_types_are_skipped_and_counted(kp, paths, command, kind, size):
    made = calls(paths, clock=True)
    whole = kp(command, "-i", made.save(kp.cwd)).stdout
    for index in 0, 7, 7, len(made.records) + 3:
        made.records.insert(index, made.record(kind, b"\xff" * size))
    for result in kp(command, "-i", made.save(kp.cwd)), kp(command, "-i", "-", input=made.pipe()):
        assert result.stdout == whole
        assert re.fullmatch(rf"Warning: skipped 4 records .* type {kind}\)\.\n", result.stderr)


def test_garbage_is_not_taken_for_an_unknown_record(kp, paths):
    made = calls(paths, clock=True)
    made.records.insert(7, made.pack("IHH", 32769, 0, 16) + b"\xff" * 24)
    result = kp("script", "-i", made.save(kp.cwd), status=1)
    assert len(result.lines) == 20 and "damaged" in result.stderr and "skipped" not in result.stderr


@pytest.mark.parametrize("encoding, cause", [("utf-16", "is UTF-16 text"),
                                             ("utf-16-le", "holds NUL bytes"), ("latin-1", None)])
def test_a_config_that_is_not_utf8(kp, paths, encoding, cause):
    config = kp.home / ".perfconfig"
    config.write_text(f"# caf\xe9\n[buildid]\ndir = {kp.cwd}/chosen\n", encoding)
    calls(paths).save(kp.cwd)
    for words in ["buildid-cache", "-a", paths.path], ["script"], ["probe", "-x", paths.path, "-F"]:
        said = kp(*words).stderr
        assert f"{config} {cause}" in said if cause else said == ""
    assert (kp.cwd / "chosen").exists() == (not cause)
    assert kp("script", "--buildid-dir", "other").stderr == ""


@pytest.fixture
def short_of_memory(kp):
    if b"__asan_init" in kp.path.read_bytes():
        pytest.skip("ASan cannot start under a limit of address space")

    def check(*words, **options):
        said = run("prlimit", f"--as={100 << 20}", kp.path, *words, env={"HOME": kp.home},
                   cwd=kp.cwd, status=1, **options).stderr
        assert said.startswith("kp: out of memory") and "damaged" not in said
    return check


def test_no_memory_for_the_records(short_of_memory, paths):
    made = Newer(paths)
    made.hit(made.clock(RAW), *made.places("hit"), made.pack("I", 65004) + bytes(65004))
    short_of_memory("report", "-i", "-", input=made.pipe() + made.records[-1] * 2000)


def test_no_memory_to_decompress(kp, short_of_memory, paths):
    made = calls(paths, clock=True)
    whole, data = kp("script", "-i", made.save(kp.cwd)).stdout, b"".join(made.records)
    # A zstd frame with a window of 128 MiB, and one block that is stored as it is.
    frame = b"\x28\xb5\x2f\xfd\0" + bytes([17 << 3]) + (len(data) << 3).to_bytes(3, "little")
    made.records = [made.record(81, frame + data)]
    assert kp("script", "-i", made.save(kp.cwd)).stdout == whole
    short_of_memory("script")


def test_no_memory_for_a_program(kp, short_of_memory, paths):
    large = shutil.copy(paths.path, kp.cwd / "large")
    os.truncate(large, 200 << 20)
    made = Recording()
    made.mmap(large, *paths.text)
    made.sample(made.clock(), paths["hit"])
    assert "hit" in kp("report", "-i", made.save(kp.cwd)).stdout
    short_of_memory("report")
    short_of_memory("probe", "-x", large, "-D", "hit")
