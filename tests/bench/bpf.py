"""kp stat's BPF questions beside Debian's bpftrace, in the guest."""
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
from library import BenchError, Cost

SERIES = "6.12"
TOOLS = "bpftrace", "kp"
LOCAL = "/dev/shm/bench"  # The guest does not cache the shared folder, as it would a disk.
FEW, MANY = 80, 20000
COLUMNS = "{:<34}{:>12}{:>10}{:>9}"
TIMED = ("{0} /pid == cpid/ {{ @start[tid] = nsecs; }} "
         "{1} /@start[tid]/ {{ @ = hist(nsecs - @start[tid]); delete(@start[tid]); }}")
# The load, kp's arguments, and bpftrace's program.
QUESTIONS = {
    "count by value, uprobe": ("tick", "--exec ./load --probe 'tick n' --by n",
                               "uprobe:./load:tick /pid == cpid/ { @[arg0] = count(); }"),
    "count by value, kprobe": ("write", "--probe 'vfs_write count' --by count",
                               "kprobe:vfs_write /pid == cpid/ { @[arg2] = count(); }"),
    "latency, uprobe": ("tick", "--exec ./load --latency tick",
                        TIMED.format("uprobe:./load:tick", "uretprobe:./load:tick")),
    "latency, kprobe": ("write", "--latency vfs_write",
                        TIMED.format("kprobe:vfs_write", "kretprobe:vfs_write")),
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


def run_once(bench, guest, name, tool, hits):
    load, arguments, program = QUESTIONS[name]
    command = (f"{KP} stat --json {arguments} -- ./load {load} {hits}" if tool == "kp" else
               f"bpftrace -q -f json -e {shlex.quote(program)} -c './load {load} {hits}'")
    result = guest.run(f"""
        cd {LOCAL}; export HOME=$PWD/home; set -o pipefail; echo $EPOCHREALTIME
        {bench.launcher} {bench.folder}/cost {command} | {{
            while read -r line && [[ -z $line ]]; do :; done
            echo $EPOCHREALTIME; echo "$line"; cat >/dev/null
        }}""", status=None)
    if result.status:
        raise BenchError(repr(result))
    start, first, text = result.lines
    expected = {None: hits} if "latency" in name else dict.fromkeys(range(8), hits // 8)
    if read_counts(text) != expected:
        raise BenchError(f"wrong counts from {command}: {text}")
    cost, _ = Cost.parse((bench.folder / "cost").read_text())
    hit, maps = map(float, re.search(r"load (\S+) (\d+)", result.stderr).groups())
    return Run(float(first) - float(start), cost.wall, cost.memory + maps / 2**20, hit)


def medians(bench, guest, name, hits):
    rounds = [[run_once(bench, guest, name, tool, hits) for tool in TOOLS]
              for _ in range(bench.runs)]
    return [Run(*map(statistics.median, zip(*(vars(run).values() for run in runs))))
            for runs in zip(*rounds)]


def heading(title):
    print(f"\n{title}")
    print(COLUMNS.format("", "bpftrace", "kp", "ratio"))


def row(name, other, own):
    print(COLUMNS.format(name, f"{other:.1f}", f"{own:.1f}", f"{other / own:.2f}x"))
    return other / own


def compare_starts(bench, guest):
    heading(f"A question about {FEW} hits, in the Linux {SERIES} guest; all counts are checked")
    for name in QUESTIONS:
        other, own = medians(bench, guest, name, FEW)
        print(name)
        sooner = row("  ms to the result", other.first * 1000, own.first * 1000)
        row("  ms to the exit", other.wall * 1000, own.wall * 1000)
        smaller = row("  MB, resident and in BPF", other.memory, own.memory)
        bench.at_least("sooner than bpftrace", sooner, 5)
        bench.at_least("smaller than bpftrace", smaller, 5)


def compare_hits(bench, guest):
    heading(f"Nanoseconds for each of {MANY} hits")
    for name in QUESTIONS:
        other, own = medians(bench, guest, name, MANY)
        bench.at_most("cost of a hit beside bpftrace's", 1 / row(name, other.hit, own.hit), 1)
    more = run_once(bench, guest, name, "kp", 10 * MANY)
    print(f"{name}: kp takes {own.memory:.1f} MB, and {more.memory:.1f} MB for ten times the hits")
    bench.at_most("growth of memory", more.memory / own.memory, 1.05)


@contextlib.contextmanager
def loaded_guest(bench):
    kernel = Kernel(SERIES)
    bench.folder.chmod(0o755)
    shutil.copy(bench.compile(Path(__file__).with_name("bpf_load.c")), bench.folder / "load")
    bench.once([KP, "probe", "-k", kernel.vmlinux, "-D", "vfs_write count"])
    guest = Guest(kernel, bench.folder)
    try:
        guest.run(f"mkdir {LOCAL}; cp -a load {LOCAL}; cp -a {bench.home(KP)} {LOCAL}/home")
        yield guest
    finally:
        guest.stop()


def bench_bpftrace(bench):
    with loaded_guest(bench) as guest:
        for tool in TOOLS:
            run_once(bench, guest, "count by value, kprobe", tool, FEW)
        compare_starts(bench, guest)
        compare_hits(bench, guest)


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
