"""Holds the hits of line probes in an optimized build against gcov's counts of an -O0 build.

No probe is placed. Callgrind counts how often each instruction runs and each branch is taken, and
the hits of a plan follow from that.
"""
import json
import re
import tempfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from harness import BUILD
from harness.process import run

from . import readelf
from .plan import address_of
from .tally import Tally

NOT_PLAIN = re.compile(r"(if|else|for|while|do|switch|case|default)\b|\w+\s*:")
NOT_CODE = re.compile(r"/\*.*?\*/|//[^\n]*|\"(\\.|[^\"\\\n])*\"|'(\\.|[^'\\\n])*'"
                      r"|^[ \t]*#(\\\n|[^\n])*", re.S | re.M)


@dataclass
class Subject:
    """A program and how to run it. Only the lines of files whose names match `judged` count."""
    sources: list
    flags: str = ""
    arguments: tuple = ()
    judged: str = ""
    every: int = 1  # Only the lines whose numbers are multiples of this count too.


def plain_lines(path):
    """The lines that hold one whole statement, with no condition or loop, and nothing else."""
    text = NOT_CODE.sub(lambda found: "\n" * found[0].count("\n"),
                        Path(path).read_text(errors="replace"))
    plain, before = {}, ";"
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        if (re.fullmatch(r"[^;{}]+;", line) and not NOT_PLAIN.match(line)
                and line.count("(") == line.count(")")
                and re.search(r"([;{}:)]|\belse|\bdo)$", before) and line[0] not in "?:&|+-"
                or re.fullmatch(r"(\+\+|--)\w+;", line)):
            plain[number] = line
        before = line or before
    return plain


def source_counts(compile, subject):
    """gcov's count for each (file, line) of a plain statement."""
    program = compile(subject.sources, f"-O0 -w --coverage {subject.flags}", cc="gcc")
    for stale in program.parent.glob("*.gcda"):
        stale.unlink()
    run(program, *subject.arguments, cwd=program.parent)
    counts = Counter()
    for report in run("gcov", "--json-format", "--stdout", "--branch-probabilities",
                      *program.parent.glob("*.gcda"),
                      cwd=program.parent).lines:
        for file in json.loads(report)["files"]:
            if re.search(subject.judged, file["file"]):
                plain = plain_lines(file["file"])
                for line in file["lines"]:
                    text = plain.get(line["line_number"])
                    # Any other branch is a macro's, and gcov would count the passes of its loop.
                    if (text and line["line_number"] % subject.every == 0
                            and (not line["branches"] or re.search(r"\?|&&|\|\|", text))):
                        counts[file["file"], line["line_number"]] += line["count"]
    return dict(counts)


class Executions:
    """How often each instruction of `program` ran, and how often each branch was taken."""

    def __init__(self, program, arguments):
        self.ran, self.taken = Counter(), Counter()
        with tempfile.TemporaryDirectory() as folder:
            # Valgrind 3.19 cannot read clang's DWARF 5.
            bare, profile = Path(folder) / "bare", Path(folder) / "profile"
            run("strip", "-g", "-o", bare, program)
            run("valgrind", "-q", "--tool=callgrind", "--dump-instr=yes", "--dump-line=no",
                "--collect-jumps=yes", "--compress-pos=no", "--compress-strings=no",
                "--skip-plt=no", f"--callgrind-out-file={profile}", bare, *arguments, cwd=folder,
                timeout=600)
            self.read(iter(profile.read_text().splitlines()), str(bare))

    def read(self, lines, program):
        is_ours = False
        for line in lines:
            if line.startswith("ob="):
                is_ours = line[3:] == program
            elif line.startswith(("calls=", "jump=", "jcnd=")):
                source = int(next(lines).split()[0], 16)
                if is_ours and line.startswith("jcnd="):
                    taken, target = re.match(r"jcnd=(\d+)/\d+ (\w+)", line).groups()
                    self.taken[source] += int(taken)
                    # Each repetition of a string instruction is a jump to itself.
                    self.ran[source] -= int(taken) * (int(target, 16) == source)
                elif is_ours and line.startswith("calls="):
                    # So is a branch to the start of a function, or to a cold piece, shown.
                    self.taken[source] += int(line.split()[0].partition("=")[2])
            elif is_ours and line.startswith("0x"):
                address, count = line.split()
                self.ran[int(address, 16)] += int(count)

    def hits(self, site):
        ran, taken = self.ran[address_of(site)], self.taken[address_of(site)]
        return {None: ran, "taken": taken, "not taken": ran - taken}[site.get("branch")]


def lines_with_code(program):
    """Each (file name, line) that the line table has a row for."""
    return {(Path(name).name, int(line)) for name, line in re.findall(
        r"^(\S+) +(\d+) +0x", readelf.dump(program, "decodedline"), re.M)}


def score(counts, executions, with_code, answers, title):
    """`answers` are kp's for the lines of `counts`, in their order."""
    tally = Tally()
    for ((file, line), passes), answer in zip(counts.items(), answers, strict=True):
        hits = sum(map(executions.hits, answer["sites"]))
        example = f"{title}: {file}:{line}: {passes} passes, {hits} hits"
        if (Path(file).name, line) in with_code:
            tally.note(f"with code: {'accepted' if answer['sites'] else 'refused'}", example)
        if passes or hits:
            tally.note("lines: " + ("refused" if not answer["sites"] else "exact" if hits == passes
                                    else "wrong" if passes else "wrong, never ran"), example)
    return tally


def specs_of(counts):
    return [f"{file}:{line}" for file, line in counts]


def temporary_plans(program, specs):
    """The answers for kp trace, stat and record, in the form of plan.resolve()."""
    return run(BUILD / "tests/drivers/line-plans", program, timeout=3600,
               input="".join(f"{spec}\n" for spec in specs)).json()["probes"]


def summary(tally):
    return (f"{tally.total('lines')} lines: {tally.share('lines: exact', 'lines'):.1f}% exact, "
            f"{tally.share('lines: refused', 'lines'):.1f}% refused, "
            f"{tally.share('lines: wrong', 'lines'):.2f}% wrong ({tally.total('lines: wrong')}, "
            f"of which {tally['lines: wrong, never ran']} never ran); "
            f"{tally.share('with code: accepted', 'with code'):.1f}% of "
            f"{tally.total('with code')} with code accepted")
