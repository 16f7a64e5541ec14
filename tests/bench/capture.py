"""Recording and tracing a uprobe on a program of the benchmark's own, on this machine's kernel."""
import contextlib
import ctypes
import os
import re
import statistics
import subprocess
import time
from pathlib import Path

from harness import KP
from harness.kernel import Unavailable
from harness.process import run
from library import INSTALLED_PERF as PERF, BenchError, Cost

TRACEFS = Path("/sys/kernel/tracing")
CLONE_NEWNS = 0x20000


@contextlib.contextmanager
def probed_program(bench):
    """Yields the program and the event of its probe. Mounts tracefs for this process alone."""
    if os.geteuid() or ctypes.CDLL(None).unshare(CLONE_NEWNS):
        raise Unavailable("it places a uprobe, so it needs root")
    os.environ["KP_NO_BPF"] = "1"  # BPF is loaded only in a guest: see bpf.py.
    run("mount", "--make-rprivate", "/")
    if not TRACEFS.is_mount():
        run("mount", "-t", "tracefs", "none", TRACEFS, status=None)
    if not (TRACEFS / "uprobe_events").exists():
        raise Unavailable("this kernel has no uprobe events")
    program = bench.compile("hits.c", "-O2 -g -pthread")
    event = f"kp_bench_{os.getpid()}:hit_{os.getpid()}"
    home = {"HOME": bench.home(KP)}
    run(KP, "probe", "-x", program, f"{event}=hit index name:string", env=home)
    try:
        yield program, event
    finally:
        run(KP, "probe", "-d", event, env=home)


def record(bench, tool, program, event, hits):
    """The recorder's own CPU time and memory. kp must have kept every hit."""
    inner = bench.folder / "inner"
    cost = bench.once([tool, "record", "-e", event, "--", bench.launcher, inner, program, hits,
                       "quiet"], expect=f"({hits} samples)" if tool == KP else "samples)")
    (bench.folder / "perf.data").unlink()
    return Cost(cost.wall, cost.cpu - Cost.parse(inner.read_text())[0].cpu, cost.memory)


def bench_record(bench):
    with probed_program(bench) as (program, event):
        bench.heading("record of uprobe hits; CPU is the recorder's own where there are many")
        once = "record", "-e", event, "--", program, 1, "quiet"
        one = bench.row("1 hit", *bench.alternate([[PERF, *once], [KP, *once]]))
        bench.alone("1 hit, with --probe", ["record", "--exec", program, "--probe", "hit index",
                                            "--", program, 1, "quiet"], expect="(1 sample)")
        many = {}
        for millions, runs in (1, bench.runs), (10, 1):
            rounds = [[record(bench, tool, program, event, millions * 10**6) for tool in (PERF, KP)]
                      for _ in range(runs)]
            many[millions] = bench.row(f"{millions} million hits", *map(Cost.median, zip(*rounds)))
    bench.at_least("one hit, less wall time", one.speedup, 5)
    for millions, row in many.items():
        bench.at_most(f"{millions} million, none lost; CPU against perf's",
                      row.kp.cpu / row.perf.cpu, 1)
        bench.at_most(f"{millions} million, memory", row.kp.memory, 32, " MB")
    bench.at_most("memory at ten times the hits", many[10].kp.memory / many[1].kp.memory, 1.25)


def delays(bench, tool, command, hits):
    """Milliseconds from each hit, whose index is its time, to its line."""
    with subprocess.Popen(command, shell=True, cwd=bench.folder, text=True, stdout=subprocess.PIPE,
                          env=os.environ | {"HOME": str(bench.home(tool))}) as tracer:
        found = [(time.monotonic_ns() - int(match[1])) / 1e6
                 for line in tracer.stdout if (match := re.search(r"index=(\d+)", line))]
    if tracer.returncode or len(found) != hits:
        raise BenchError(f"{len(found)} lines for {hits} hits from {command}")
    return found


def bench_trace(bench, hits=200):
    with probed_program(bench) as (program, event):
        work = f"-- '{program}' {hits} clock"
        theirs = delays(bench, PERF, f"{PERF} record -q --no-buffering -o - -e {event} {work} | "
                                     f"stdbuf -oL {PERF} script -i -", hits)
        ours = delays(bench, KP, f"'{KP}' trace -x '{program}' 'hit index' {work}", hits)
    print(f"\nfrom a hit to its line, for {hits} hits 20 to 50 ms apart")
    for name, found in ("perf record | perf script", theirs), ("kp trace", ours):
        print(f"{name:<26}median {statistics.median(found):.1f} ms, longest {max(found):.1f} ms")
    bench.at_most("longest delay", max(ours), 100, " ms")
