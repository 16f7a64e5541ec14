"""Runs perf and kp in turn, and prints their medians and ratios."""
import os
import shutil
import statistics
import subprocess
from dataclasses import dataclass
from pathlib import Path

from harness import KP
from harness.compiler import Compiler
from harness.process import run

PEER_TREE = Path(__file__).with_name("peer-tree")
PERF = run(PEER_TREE, "linux-perf", "perf", timeout=1800).stdout.strip()
# kp prints the text of this one. It also reads many mappings far faster than the newest does.
INSTALLED_PERF = "/usr/bin/perf"
COLUMNS = "{:<26}{:>10}{:>10}{:>9}{:>10}{:>10}{:>9}{:>8}"


class BenchError(Exception):
    """A command did not do what it was being timed for."""


@dataclass
class Cost:
    wall: float  # seconds
    cpu: float  # seconds, user and system, children included
    memory: float  # peak resident MB

    @staticmethod
    def median(costs):
        return Cost(*(statistics.median(getattr(cost, field) for cost in costs)
                      for field in ("wall", "cpu", "memory")))

    @staticmethod
    def parse(text):
        """Returns the cost and the exit status from what measure.c wrote."""
        wall, cpu, kilobytes, status = map(float, text.split())
        return Cost(wall, cpu, kilobytes / 1024), int(status)


@dataclass
class Comparison:
    perf: Cost
    kp: Cost

    @property
    def speedup(self):
        return self.perf.wall / self.kp.wall


class Bench:
    """Commands run in `folder`. perf and kp each have a home folder of their own there."""

    def __init__(self, folder, runs):
        self.folder, self.runs = folder, runs
        self.compile = Compiler(folder)
        self.launcher = self.compile(Path(__file__).with_name("measure.c"), "-O2")
        self.missed = 0

    def home(self, program):
        home = self.folder / f"home-{Path(program).name}"
        home.mkdir(exist_ok=True)
        return home

    def empty_cache(self):
        shutil.rmtree(self.home(KP))

    def once(self, argv, fails=False, expect=None):
        """One run. It must succeed, or fail if `fails`, and print the text `expect`."""
        report, output = self.folder / "cost", self.folder / "output"
        environment = os.environ | {"HOME": str(self.home(argv[0])), "DEBUGINFOD_URLS": ""}
        with open(output if expect else os.devnull, "w") as stdout:
            done = subprocess.run(
                [self.launcher, report, *map(str, argv)], cwd=self.folder, env=environment,
                stdin=subprocess.DEVNULL, stdout=stdout, stderr=subprocess.PIPE, check=True)
        cost, status = Cost.parse(report.read_text())
        errors = done.stderr.decode(errors="replace")
        command = " ".join(map(str, argv))
        if bool(status) != fails:
            raise BenchError(f"exit status {status} from {command}\n{errors[-2000:]}")
        if expect and expect not in output.read_text(errors="replace") + errors:
            raise BenchError(f"no '{expect}' from {command}\n{errors[-2000:]}")
        return cost

    def alternate(self, commands, before=None, runs=None, **checks):
        """The median cost of each command, after a first round that warms the caches."""
        def measure(argv):
            if before:
                before()
            return self.once(argv, **checks)

        rounds = [[measure(argv) for argv in commands] for _ in range(1 + (runs or self.runs))]
        return [Cost.median(costs) for costs in zip(*rounds[1:])]

    def compare(self, name, arguments, kp_arguments=None, **options):
        """Prints a row for `perf ARGUMENTS` and `kp ARGUMENTS`. Options are alternate()'s."""
        commands = [PERF, *arguments], [KP, *(kp_arguments or arguments)]
        return self.row(name, *self.alternate(commands, **options))

    def alone(self, name, arguments, **options):
        """Prints a row for kp alone, and returns its cost."""
        return self.row(name, None, *self.alternate([[KP, *arguments]], **options)).kp

    def heading(self, title, other="perf"):
        print(f"\n{title}")
        print(COLUMNS.format("", f"{other} ms", "kp ms", "faster", f"{other} CPU", "kp CPU",
                             f"{other} MB", "kp MB"))

    def row(self, name, perf, kp):
        def cells(cost):
            if not cost:
                return "-", "-", "-"
            return f"{cost.wall * 1000:.1f}", f"{cost.cpu * 1000:.1f}", f"{cost.memory:.1f}"

        result = Comparison(perf, kp)
        wall, cpu, memory = zip(cells(perf), cells(kp))
        print(COLUMNS.format(name, *wall, f"{result.speedup:.1f}x" if perf else "-", *cpu, *memory))
        return result

    def at_least(self, what, value, target, unit="x"):
        self._judge(what, f"{value:.1f}{unit}, target at least {target:g}{unit}", value >= target)

    def at_most(self, what, value, target, unit="x"):
        self._judge(what, f"{value:.2f}{unit}, target at most {target:g}{unit}", value <= target)

    def _judge(self, what, figures, met):
        self.missed += not met
        print(f"  {'met   ' if met else 'MISSED'} {what}: {figures}")
