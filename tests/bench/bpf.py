"""kp's questions in the kernel beside the newest bpftrace, in the guest."""
import contextlib
import json
import re
import shlex
import shutil
import statistics
from dataclasses import dataclass
from pathlib import Path

from harness import KP
from harness.guest import Guest
from harness.kernel import Kernel
from harness.process import run
from library import PEER_TREE, BenchError, Cost

SERIES = "7.3"
TOOLS = "bpftrace", "kp"
LOCAL = "/dev/shm/bench"  # The guest does not cache the shared folder, as it would a disk.
FEW, MANY = 80, 800
COLUMNS = "{:<34}{:>12}{:>10}{:>9}"
TIMED = ("{0} /pid == cpid/ {{ @start[tid] = nsecs; }} "
         "{1} /@start[tid]/ {{ @ = hist(nsecs - @start[tid]); $_ = delete(@start, tid); }}")
LINE = '{0} /pid == cpid/ {{ printf("%s %d %d %llu {1}\\n", comm, tid, cpu, nsecs, {2}); }}'
UPROBE, KPROBE = "uprobe:./load:tick", "kprobe:vfs_write"
# The load, kp's arguments, and bpftrace's program.
TALLIES = {
    "count by value, uprobe": ("tick", "--exec ./load --probe 'tick n' --by n",
                               UPROBE + " /pid == cpid/ { @[arg0] = count(); }"),
    "count by value, kprobe": ("write", "--probe 'vfs_write count' --by count",
                               KPROBE + " /pid == cpid/ { @[arg2] = count(); }"),
    "latency, uprobe": ("tick", "--exec ./load --latency tick",
                        TIMED.format(UPROBE, "uretprobe:./load:tick")),
    "latency, kprobe": ("write", "--latency vfs_write",
                        TIMED.format(KPROBE, "kretprobe:vfs_write")),
}
# The same, and what each hit's line holds.
LINES = {
    "a line, uprobe": ("tick", "-x ./load 'tick n'", LINE.format(UPROBE, "n=%d", "arg0"), "n="),
    "a line, kprobe": ("write", "'vfs_write count'", LINE.format(KPROBE, "count=%d", "arg2"),
                       "count="),
    "a struct, uprobe": ("visit", "-x ./load 'visit *place'",
                         "struct place { long x, y, z; int floor; } "
                         "uprobe:./load:visit /pid == cpid/ { print(*(struct place *)arg0); }",
                         "floor"),
    "a member chain, kprobe": (
        "write", "'vfs_write file->f_inode->i_ino'",
        LINE.format(KPROBE, "i_ino=%d", "((struct file *)arg0)->f_inode->i_ino"), "i_ino="),
}
# bpftrace has nothing like these. Each line stands for one call.
GRAPHS = {
    "a call in a graph, uprobe": ("tick", "-x ./load --graph tick", "tick"),
    "a call in a graph, kprobe": ("write", "--graph vfs_write vfs_read", "vfs_write"),
}
BACKENDS = {"tracefs": "KP_NO_BPF=1", "bpf": ""}
ONE_HIT = {"uprobe": "trace -x ./load 'tick n' -- ./load tick 1",
           "kprobe": "trace 'vfs_write count' -- ./load write 1"}


@dataclass
class Run:
    first: float  # seconds from the start to the first line of the result
    wall: float
    memory: float  # MB: peak resident, and BPF maps and programs
    hit: float  # nanoseconds


def read_counts(text):
    """By value, or under None for a histogram."""
    if text.startswith('{"time'):
        return {next(iter(group["keys"].values()), None): group["count"]
                for group in json.loads(text)["groups"]}
    result = json.loads(text)
    if result["type"] == "hist":
        return {None: sum(bar["count"] for bar in result["data"]["@"])}
    return {int(value): count for value, count in result["data"]["@"].items()}


def bpftrace(options, program, load):
    path = run(PEER_TREE, "bpftrace", timeout=1800).stdout.strip()
    return f"{path} -q {options} -e {shlex.quote(program)} -c '{load}'"


def run_command(bench, guest, command):
    """On one CPU, where the load does not give way: the tool's own work is not in a hit's time."""
    result = guest.run(f"""
        cd {LOCAL}; export HOME=$PWD/home; set -o pipefail; taskset -pc 0 $$ >/dev/null
        echo $EPOCHREALTIME
        {bench.launcher} {bench.folder}/cost {command} | {{
            while read -r line && [[ -z $line ]]; do :; done
            echo $EPOCHREALTIME; echo "$line"; cat
        }}""", status=None, timeout=600)
    if result.status:
        raise BenchError(repr(result))
    start, first, *lines = result.lines
    cost, _ = Cost.parse((bench.folder / "cost").read_text())
    hit, maps = map(float, re.search(r"load (\S+) (\d+)", result.stderr).groups())
    return Run(float(first) - float(start), cost.wall, cost.memory + maps / 2**20, hit), lines


def run_tally(bench, guest, name, tool, hits):
    kind, arguments, program = TALLIES[name]
    load = f"./load {kind} {hits}"
    command = (f"{KP} stat --json {arguments} -- {load}" if tool == "kp" else
               bpftrace("-f json", program, load))
    measured, lines = run_command(bench, guest, command)
    expected = {None: hits} if "latency" in name else dict.fromkeys(range(8), hits // 8)
    if read_counts(lines[0]) != expected:
        raise BenchError(f"wrong counts from {command}: {lines[0]}")
    return measured


def run_lines(bench, guest, command, word):
    measured, lines = run_command(bench, guest, command)
    if sum(word in line for line in lines) != MANY:
        raise BenchError(f"not {MANY} lines with '{word}' from {command}: {lines[:5]}")
    return measured


def heading(title):
    print(f"\n{title}")
    print(COLUMNS.format("", "bpftrace", "kp", "ratio"))


def row(name, other, own):
    print(COLUMNS.format(name, f"{other:.1f}", f"{own:.1f}", f"{other / own:.2f}x"))
    return other / own


@contextlib.contextmanager
def loaded_guest(bench, **options):
    kernel = Kernel(SERIES)
    bench.folder.chmod(0o755)
    shutil.copy(bench.compile(Path(__file__).with_name("bpf_load.c")), bench.folder / "load")
    bench.once([KP, "probe", "-k", kernel.vmlinux, "-D", "vfs_write count"])
    guest = Guest(kernel, bench.folder, **options)
    try:
        guest.run(f"mkdir {LOCAL}; cp -a load {LOCAL}; cp -a {bench.home(KP)} {LOCAL}/home")
        yield guest
    finally:
        guest.stop()


def bench_start(bench):
    with loaded_guest(bench) as guest:
        heading(f"A question about {FEW} hits, in the Linux {SERIES} guest; all counts are checked")
        for name in TALLIES:
            rounds = [[run_tally(bench, guest, name, tool, FEW) for tool in TOOLS]
                      for _ in range(1 + bench.runs)]
            other, own = (Run(*map(statistics.median, zip(*(vars(one).values() for one in runs))))
                          for runs in zip(*rounds[1:]))
            print(name)
            sooner = row("  ms to the result", other.first * 1000, own.first * 1000)
            row("  ms to the exit", other.wall * 1000, own.wall * 1000)
            smaller = row("  MB, resident and in BPF", other.memory, own.memory)
            bench.at_least("sooner than bpftrace", sooner, 15)
            bench.at_least("smaller than bpftrace", smaller, 5)
        few, many = (run_tally(bench, guest, name, "kp", hits) for hits in (20000, 200000))
        bench.at_most("memory at ten times the hits", many.memory / few.memory, 1.05)


def bench_hits(bench):
    """A count of instructions hardly varies, so each command runs once."""
    with loaded_guest(bench, counts_instructions=True) as guest:
        bare = {kind: run_command(bench, guest, f"./load {kind} {MANY}")[0].hit
                for kind in ("tick", "visit", "write")}

        def compare(name, kind, other, own):
            ratio = row(name, other.hit - bare[kind], own.hit - bare[kind])
            bench.at_most("cost of a hit beside bpftrace's", 1 / ratio, 1)

        heading(f"Instructions that a hit adds to the program, in the Linux {SERIES} guest")
        for name, (kind, _, _) in TALLIES.items():
            compare(name, kind, *(run_tally(bench, guest, name, tool, MANY) for tool in TOOLS))
        for name, (kind, arguments, program, word) in LINES.items():
            load = f"./load {kind} {MANY}"
            commands = bpftrace("", program, load), f"{KP} trace {arguments} -- {load}"
            compare(name, kind, *(run_lines(bench, guest, each, word) for each in commands))
        for name, (kind, arguments, word) in GRAPHS.items():
            own = run_lines(bench, guest, f"{KP} trace {arguments} -- ./load {kind} {MANY}", word)
            print(COLUMNS.format(name, "-", f"{own.hit - bare[kind]:.1f}", "-"))


def bench_fentry(bench):
    """Why kp does not use it. bpftrace counts the same calls at fentry and at a kprobe."""
    program = " ".join(f'{kind}:vfs_write /comm == "rivals"/ {{ @{kind} = count(); }}'
                       for kind in ("fentry", "kprobe"))
    rivals = bench.compile(Path(__file__).with_name("rivals.c"))
    with loaded_guest(bench, counts_instructions=True) as guest:
        result = guest.run(f"cp {rivals} rivals; taskset -c 0 " + bpftrace("", program, "./rivals"),
                           timeout=600)
    print(f"\nWrites of two tasks that take turns on a CPU, in the Linux {SERIES} guest")
    print("\n".join(filter(None, result.lines)))


def measure_kp(bench, guest, backend, arguments, expect):
    result = guest.run(f"""cd {LOCAL}; export HOME=$PWD/home {BACKENDS[backend]}
        {bench.launcher} {bench.folder}/cost {KP} {arguments} 2>&1""", timeout=3600)
    if expect not in result.stdout:
        raise BenchError(repr(result))
    return Cost.parse((bench.folder / "cost").read_text())[0]


def bench_backends(bench, hits=100000):
    """A temporary probe with BPF, beside the same without."""
    with loaded_guest(bench) as guest:
        bench.heading(f"One hit, from start to exit, in the Linux {SERIES} guest", "tracefs")
        for name, arguments in ONE_HIT.items():
            rounds = [[measure_kp(bench, guest, backend, arguments, "=") for backend in BACKENDS]
                      for _ in range(1 + bench.runs)]
            bench.row(name, *map(Cost.median, zip(*rounds[1:])))
        few, many = (
            measure_kp(bench, guest, "bpf", "record -o /dev/null --exec ./load --probe 'tick n' "
                       f"-- ./load tick {count}", f"({count} samples)")
            for count in (hits, 10 * hits))
        print(f"{10 * hits} hits recorded, none lost, in {many.memory:.1f} MB")
        bench.at_most("memory at ten times the hits", many.memory / few.memory, 1.25)
