"""Frames of stack traces, judged by System.map, eu-addr2line, and the kernel's own traces."""
import bisect
import os
import random
import re
from collections import defaultdict

import pytest

from harness.probes import definitions, variables
from harness.process import run
from harness.recording import build_id


class Listed:
    """Symbols as kallsyms has them, from the lines of a System.map or of nm."""

    def __init__(self, lines):
        self.named = defaultdict(list)
        for address, kind, name in map(str.split, lines):
            if kind in "tTW":
                self.named[name].append(int(address, 16))
        self.starts = sorted({start for starts in self.named.values() for start in starts})

    def size(self, start):
        return self.starts[bisect.bisect_right(self.starts, start)] - start

    def frame(self, name, offset, index=0):
        return f"{name}+{offset:#x}/{self.size(self.named[name][index]):#x}"


@pytest.fixture(scope="module")
def listed(kernel):
    return Listed(kernel.system_map.read_text().splitlines())


@pytest.fixture
def probe(warm_kp, kernel):
    return lambda *words, **options: warm_kp("probe", "-k", kernel.vmlinux, *words, **options)


def judged(file, *addresses, section=()):
    """For each address, the file and line of its instruction and of the calls inlined there."""
    text = run("eu-addr2line", "-a", "-i", *section, "-e", file, *map(hex, addresses)).stdout
    return [[(os.path.basename(path), int(line)) for path, line in
             re.findall(r"(?m)^(\S+?):(\d+)", part)] for part in re.split(r"(?m)^0x\w+$", text)[1:]]


def places(result):
    return [[(os.path.basename(place["file"]), place["line"]) for place in frame["places"]]
            for frame in result.json()["frames"]]


def calls_in(kernel, listed, name):
    """The offset after each call of a function, and what it calls."""
    [start] = listed.named[name]
    code = run("objdump", "-d", "--no-show-raw-insn", f"--start-address={start}",
               f"--stop-address={start + listed.size(start)}", kernel.vmlinux).stdout
    return [(int(after, 16) - start, callee)
            for callee, after in re.findall(r"\tcall .*<(.*)>\n(?=(\w+):)", code)]


def test_a_trace_has_the_lines_of_its_calls(probe, kernel, listed):
    names = "vfs_read", "tcp_sendmsg_locked", "path_openat"
    calls = [(name, offset) for name in names for offset, _ in calls_in(kernel, listed, name)]
    calls = random.Random(1).sample(calls, 30)
    frames = [listed.frame(*call) for call in calls]
    addresses = [listed.named[name][0] + offset for name, offset in calls]
    trace = "\r\n".join([
        f"[   12.5] CPU: 1 PID: 7 Comm: a Tainted: G      W  OE   {kernel.release} #1 Debian",
        *(f"[   12.5] RIP: 0010:{frame}" for frame in frames[:10]),
        "[   12.5] RIP: 0033:0x7f75fa228a70", "[   12.5] Call Trace:", "[   12.5]  <TASK>",
        *(f"Jan  1 10:00:00 host kernel: [   12.5]  ? {frame}" for frame in frames[10:20]),
        *frames[20:]])
    result = probe("--json", "-s", kernel.source, "-L", "-", input="\ufeff" + trace)
    exact, before = (judged(kernel.vmlinux, *(address - back for address in addresses))
                     for back in (0, 1))
    assert exact[:10] != before[:10] and exact[10:] != before[10:] and max(map(len, before)) > 1
    assert places(result) == exact[:10] + before[10:]
    assert [(frame["frame"], frame["return_address"], frame["reliable"])
            for frame in result.json()["frames"]] == [
        (frame, index >= 10, not 10 <= index < 20) for index, frame in enumerate(frames)]


def test_one_frame_is_shown_and_probed(probe, kernel, listed):
    offset = next(offset for offset, callee in calls_in(kernel, listed, "ksys_read")
                  if callee == "vfs_read")
    frame = listed.frame("ksys_read", offset)
    [[(file, line), *_]] = judged(kernel.vmlinux, listed.named["ksys_read"][0] + offset)
    shown = probe("-s", kernel.source, "-L", frame)
    assert re.search(rf"  in \w+ at \S+/{file}:{line}\n(.*\n){{3}}> +{line}  ", shown.stdout)
    assert "follows a call" in shown.stderr
    assert " = vfs_read(" in probe("-s", kernel.source, "-L", "-", input=frame).stdout
    assert [found.place for found in definitions(probe("-D", frame))] == [f"ksys_read+{offset}"]
    assert variables(probe("-V", frame)) == variables(probe("-V", f"ksys_read+{offset}"))


def test_the_size_tells_namesakes_apart(probe, kernel, listed):
    name = next(name for name, starts in sorted(listed.named.items())
                if name.endswith("_show") and len({*map(listed.size, starts)}) == len(starts) == 2)
    for index, start in enumerate(listed.named[name]):
        frame = listed.frame(name, 0, index)
        assert places(probe("--json", "-L", frame)) == judged(kernel.vmlinux, start)


def test_assembly_pieces_and_the_end_of_a_function(probe, kernel, listed):
    piece = next(name for name in sorted(listed.named)
                 if re.fullmatch(r"tcp_\w+\.(cold|part\.0)", name))
    last = "entry_SYSCALL_64_after_hwframe"
    ends = [(piece, 1), (last, listed.size(listed.named[last][0]))]
    result = probe("--json", "-L", "-", input="\n".join(listed.frame(*end) for end in ends))
    assert places(result) == judged(kernel.vmlinux,
                                    *(listed.named[name][0] + size - 1 for name, size in ends))
    end = listed.frame(piece, listed.size(listed.named[piece][0]))
    assert "past the end" in probe("-D", end, status=1).stderr


def test_another_build_gets_no_line(probe, kernel, listed):
    good = listed.frame("ksys_read", 5)
    size = listed.size(listed.named["vfs_read"][0])
    other = f"vfs_read+0x5/{size + 16:#x}"
    for result in [*(probe(option, other, status=1) for option in ("-L", "-V", "-D")),
                   probe("-L", "-", input=f"{good}\n{other}", status=1)]:
        assert f"another build: vfs_read has {size:#x} bytes" in result.stderr
        assert not result.stdout
    result = probe("-L", "-", input=f"CPU: 0 Comm: a Not tainted 5.4.0-9 #1\n{good}", status=1)
    assert "another build: Linux 5.4.0-9" in result.stderr and not result.stdout


def test_modules(probe, kernel, listed):
    file = kernel.debug_module("loop")
    table = re.findall(r"(?m)^(\w+) .* F \.text\t\w+ (\S+)$", run("objdump", "-t", file).stdout)
    own = Listed(f"{address} t {name}" for address, name in table)
    frame = own.frame("lo_ioctl", 0x41)
    trace = (f" {frame} [loop {build_id(file)}]\n gone+0x1/0x10 [absent]\n"
             f" {listed.frame('vfs_read', 5)}")
    result = probe("--json", "-L", "-", input=trace, status=1)
    assert places(result) == [
        *judged(file, own.named["lo_ioctl"][0] + 0x40, section=["-j", ".text"]), [],
        *judged(kernel.vmlinux, listed.named["vfs_read"][0] + 4)]
    assert "absent" in result.json()["frames"][1]["reason"]
    entry = own.frame("lo_ioctl", 0)
    assert definitions(probe("-D", f"{entry} [loop] cmd"))[0].place == "loop:lo_ioctl+0"
    assert "another build" in probe("-L", f"{frame} [loop {'ab' * 20}]", status=1).stderr


@pytest.mark.parametrize("words, status, message", [
    (["-L", "-"], 1, "no frame"),
    (["-D", "vfs_read+0x20/0x10"], 2, "not the size"),
    (["-D", "vfs_read+0x2/0x10 [a/b]"], 2, "not a module's name"),
    (["-D", "vfs_*+0x2/0x10"], 2, "one symbol"),
    (["-x", "/bin/sh", "-L", "main+0x2/0x10"], 2, "frame of the kernel's")])
def test_mistakes(kp, words, status, message):
    assert message in kp("probe", *words, input="Call Trace:\n", status=status).stderr


@pytest.mark.series("6.12")
def test_a_frame_that_the_kernel_printed_can_be_traced(guest, indexed_home, kernel):
    """The kernel has shortened the call before it, so the file has no instruction there."""
    result = guest.run(f"""export HOME={indexed_home}
        sleep 100 & until grep -q nsleep /proc/$!/stack; do sleep 0.1; done
        kp probe -s {kernel.source} -L - </proc/$!/stack
        frame=$(grep -o '__x64_sys_clock_nanosleep.*' /proc/$!/stack)
        kp trace "$frame" -- sh -c 'sleep 0.01; sleep 0.01; sleep 0.01'""")
    for call in "do_nanosleep(", "hrtimer_nanosleep(", "kc->nsleep(", "call\tdo_syscall_64":
        assert call in result.stdout
    assert len(re.findall(r"\d: __x64_sys_clock_nanosleep\+\d+", result.stdout)) == 3
