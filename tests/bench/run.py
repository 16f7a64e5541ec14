"""Measure kp beside the newest perf. Each bench_PART in tests/bench/AREA.py is one table."""
import argparse
import importlib
import os
import re
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path.append(str(HERE.parent))
from harness.kernel import Unavailable  # noqa: E402
from harness.process import run  # noqa: E402
from library import PERF, Bench, BenchError  # noqa: E402


def find_parts():
    parts = {}
    for path in sorted(HERE.glob("*.py")):
        if path.stem != "run":
            for name, part in vars(importlib.import_module(f"bench.{path.stem}")).items():
                if name.startswith("bench_"):
                    parts[f"{path.stem}/{name.removeprefix('bench_')}"] = part
    return parts


def describe_machine(runs):
    cpu = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    print(f"{cpu[1] if cpu else os.uname().machine}, {len(os.sched_getaffinity(0))} cores, "
          f"load {os.getloadavg()[0]:.1f}; {run(PERF, '--version').stdout.strip()}; "
          f"medians of {runs} alternating runs")


def main():
    parts = find_parts()
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="AREA[/PART]", help=", ".join(parts))
    parser.add_argument("--runs", type=int, default=5, help="runs of each command (default: 5)")
    options = parser.parse_args()
    if options.runs < 1:
        parser.error("--runs must be 1 or more")

    chosen = {}
    for name in options.names or parts:
        found = {key: part for key, part in parts.items() if name in (key, key.split("/")[0])}
        if not found:
            parser.error(f"no benchmark '{name}'. There are: {', '.join(parts)}")
        chosen |= found

    sys.stdout.reconfigure(line_buffering=True)
    describe_machine(options.runs)
    missed = broken = 0
    for name, part in chosen.items():
        with tempfile.TemporaryDirectory(prefix="kp-bench-") as folder:
            bench = Bench(Path(folder), options.runs)
            try:
                part(bench)
            except (BenchError, Unavailable) as error:
                print(f"{name}: {error}", file=sys.stderr)
                broken += 1
            missed += bench.missed
    print(f"\n{missed} targets missed, {broken} benchmarks could not run")
    return 1 if broken else 0


sys.exit(main())
