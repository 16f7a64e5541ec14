"""Feeds a guest's kernel a sample of kp's definitions, and of the places that kp refused."""
import random
import re
from collections import Counter

from harness.probes import symbols
from harness.process import run

from .plan import MOST_SITES, address_of
from .tally import Tally

SITES_A_REQUEST = 3
# One write each, so that a refusal is that line's alone.
FEED = r"""
feed() {
    while read -r name line; do
        echo "$line" 2>/dev/null >>$T/kprobe_events || echo "$name"
    done <$1
}
"""


def section_functions(path, section):
    rows = (line.split() for line in run("objdump", "-t", "-j", section, path, status=None).lines)
    return sorted(row[-1] for row in rows if "F" in row and not row[-1].startswith("__pfx_"))


def choose_points(path, walk, count, every, chooser):
    """About `count` points of each kind that there is, as (kind, point)."""
    def some(kind, points, share):
        points = sorted(points)
        return [(kind, each) for each in chooser.sample(points, min(len(points),
                                                                    int(count * share) + 1))]

    names = Counter(name for name, _ in symbols(path) if not name.startswith("__pfx_"))
    walked = walk.functions(path, every)
    return [
        *some("function", (name for name in names if name in walked), 0.3),
        *some("line", (line for line in walk.lines(path, every) if ".c:" in line), 0.35),
        *some("inlined", (name for name, entries in walked.items() if len(entries) < 4
                          and name not in names and not name.startswith(("_", "arch_", "raw_"))),
              0.1),
        *some("duplicate name", (name for name in names if names[name] > 1 and "." not in name),
              0.05),
        *some("init text", (name for name in section_functions(path, ".init.text")
                            if "." not in name), 0.03),
    ]


class Sample:
    """Definitions for one running kernel. The places that kp left out get one of ours."""

    def __init__(self, guest):
        self.guest, self.cases, self.tally = guest, [], Tally()
        self.chooser = random.Random(3)
        self.marks = {name: int(address, 16) for address, name in re.findall(
            r"^(\w+) . (_text|__init_begin|__init_end)$",
            run("nm", guest.kernel.vmlinux).stdout, re.M)}

    def add(self, module, points):
        (self.guest.dir / "specs").write_text("".join(
            f"{point} {'$vars' if kind == 'line' else '$params'}\n" for kind, point in points))
        answers = self.guest.run(
            f"kp probe {f'-m {module}' if module else ''} -q --json --keep-going --shared "
            f"--max-probes={MOST_SITES} -D @specs", status=None, timeout=1200).json()["probes"]
        for (kind, point), answer in zip(points, answers, strict=True):
            sites = answer.get("sites", []) + answer.get("left_out", [])
            if not sites:
                self.tally.note("unresolved", f"{module} {point}: {answer['error']}")
            for site in self.chooser.sample(sites, min(len(sites), SITES_A_REQUEST)):
                if site.get("code") == "module-end":
                    self.tally.note("not fed, as it would crash the kernel", point)
                else:
                    self.cases.append(site | {"module": module, "kind": kind, "point": point})

    def text(self, case):
        if case.get("definition"):
            return case["definition"].split(" ", 1)[1]
        if case["module"]:
            return f"{case['module']}:{case['symbol']}+{case['offset']}"
        return f"_text+{address_of(case) - self.marks['_text']}"

    def feed(self, modules):
        """Init text is probed before its module is loaded; the kernel judges it at the load."""
        def early(case):
            return bool(case["module"]) and case["init"]

        for name, wanted in ("early", True), ("late", False):
            (self.guest.dir / name).write_text("".join(
                f"{number} p:sample/e{number} {self.text(case)}\n"
                for number, case in enumerate(self.cases) if early(case) == wanted))
        refused = self.guest.run(f"""{FEED}
            feed early; modprobe -a {' '.join(modules)}; feed late
            dmesg | sed -n 's/.*Failed to re-register probe e\\([0-9]*\\) on.*/\\1/p'
            cat $T/kprobe_events >listed
            cat $T/available_filter_functions >traceable
            cat /sys/kernel/debug/kprobes/blacklist >blacklist
            cat /proc/kallsyms >kallsyms""", timeout=1800).lines
        return set(map(int, refused))

    def read_facts(self):
        def lines(name):
            return (self.guest.dir / name).read_text().splitlines()

        self.traceable = {line.split()[0] for line in lines("traceable")}
        self.blacklist = [tuple(int(text, 16) for text in line.split()[0].split("-"))
                          for line in lines("blacklist")]
        self.loaded = {(row[2], row[3].strip("[]") if row[3:] else None): int(row[0], 16)
                       for row in map(str.split, lines("kallsyms"))}
        self.listed = {int(number): text for number, text in re.findall(
            r"^p:sample/e(\d+) (.*)", "\n".join(lines("listed")), re.M)}

    def reason_holds(self, case):
        """Whether the running kernel's own lists bear out kp's reason."""
        if case["module"]:
            address = self.loaded.get((case["symbol"], case["module"]), 0) + case["offset"]
        else:
            address = address_of(case) - self.marks["_text"] + self.loaded["_text", None]
        freed = not case["module"] and address_of(case) >= self.marks["__init_begin"]
        listed = any(low <= address < high for low, high in self.blacklist)
        traceable = case["symbol"].partition(".")[0] in self.traceable or (
            case["symbol"] in self.traceable)
        if "init" in case["code"]:
            return freed
        if case["code"] in ("blacklist", "noinstr", "entry-text"):
            return listed
        if case["code"] == "notrace":
            return not traceable or self.shares_name(case)
        return not freed and not listed

    def shares_name(self, case):
        """The list of traceable functions has names only."""
        return case["kind"] == "duplicate name" or case["inlined"]

    def judge(self, modules):
        init = {module: set(section_functions(self.guest.kernel.debug_module(module), ".init.text"))
                for module in modules}
        for case in self.cases:
            case["init"] = case["symbol"] in init.get(case["module"], ())
        refused = self.feed(modules)
        self.read_facts()
        for number, case in enumerate(self.cases):
            text = self.text(case)
            if case.get("definition"):
                verdict = "bad: the kernel refuses it" if number in refused else "good: accepted"
                if number not in refused and not reads_back(text, self.listed[number]):
                    verdict = "bad: reads back differently"
            elif number not in refused:
                verdict = f"bad: the kernel takes what kp calls {case['code']}"
            elif self.reason_holds(case):
                verdict = f"good: refused by kp first, {case['code']}"
            else:
                verdict = f"bad: refused, but not as {case['code']}"
            self.tally.note(verdict, f"{case['point']} ({case['symbol']}+{case['offset']}): {text}")
            owner = "a module" if case["module"] else "vmlinux"
            self.tally.note(f"sample: {case['kind']} of {owner}")
        return self.tally


def reads_back(written, listed):
    return re.sub(r"^(\S+)\+0(?!\S)", r"\1", written) == listed
