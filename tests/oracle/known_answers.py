"""Holds the hits of live uprobes against what a generated program says that it did."""
import re
from collections import defaultdict

from harness.process import run

from . import readelf
from .against_gdb import ask_gdb, note_next_statements
from .generator import Program
from .plan import resolve


class Trial:
    """One generated program, built one way, with a probe on each checkpoint."""

    def __init__(self, kp, compile, folder, seed, cc, flags):
        self.name = f"s{seed}"
        self.title = f"seed {seed}, {cc} {flags}"
        source = folder / f"{self.name}.c"
        generated = Program(seed, source.name)
        source.write_text(generated.text)
        self.program = compile(source, f"-g -w {flags}", cc=cc)
        self.listen(compile(source, "-w -DTELLING"), generated.checkpoints)

        # Only GCC marks where an optimized statement stands, and GCC 12 loses that in LTO.
        self.is_exact = "-O0" in flags or cc == "gcc" and "-flto" not in flags
        self.checkpoints = {number: each for number, each in enumerate(generated.checkpoints)
                            if self.is_exact or each.kind != "statement"}
        self.define(kp)

    def listen(self, telling, checkpoints):
        said = run(telling).lines
        assert run(self.program).lines == [line for line in said if line.startswith("pass")]
        self.told = defaultdict(list)
        for line in said:
            if line.startswith("tell"):
                number, *values = map(int, line.split()[1:])
                self.told[number].append(dict(zip(checkpoints[number].expressions, values)))

    def define(self, kp):
        """Each probe names all that kp can read at one of its sites at least."""
        target = "-x", self.program
        pairs = [(number, text) for number, each in self.checkpoints.items()
                 for text in each.expressions]
        answers = resolve(kp, target, [f"{self.checkpoints[number].point} {text}"
                                       for number, text in pairs])
        readable = {pair for pair, answer in zip(pairs, answers) if answer["sites"]}
        specs = [" ".join([f"{self.name}:{self.name}c{number}x={each.point}",
                           *(f"a{index}={text}" for index, text in enumerate(each.expressions)
                             if (number, text) in readable)])
                 for number, each in self.checkpoints.items()]
        self.specs = dict(zip(self.checkpoints, specs))
        answers = dict(zip(self.checkpoints, resolve(kp, target, specs)))
        self.sites = {number: answer["sites"] for number, answer in answers.items()}

    @property
    def definitions(self):
        return [site["definition"] for sites in self.sites.values() for site in sites]

    def judge(self, hits, walk, tally):
        by_event, suspects = defaultdict(list), {}
        for order, hit in enumerate(hits):
            by_event[hit.event].append((order, hit.values))
        for number, checkpoint in self.checkpoints.items():
            events = {site["event"] for site in self.sites[number]}
            seen = [{checkpoint.expressions[int(name[1:])]: value for name, value in values.items()}
                    for _, values in sorted(hit for event in events for hit in by_event[event])]
            if events:
                self.count(number, len(seen), tally)
                suspects |= self.compare(number, seen, tally)
            elif self.told[number]:
                tally.note(f"refused: {checkpoint.kind}", f"{self.title}: {checkpoint.point}")
        if suspects:
            self.blame(suspects, walk, tally)

    def count(self, number, hits, tally):
        checkpoint, passes = self.checkpoints[number], len(self.told[number])
        inlined = any(site["inlined"] for site in self.sites[number])
        # A marker without code of its own may be merged with its branch, or its loop be removed.
        promised = (self.is_exact and checkpoint.kind != "statement" or "-O0" in self.title
                    or checkpoint.kind in ("entry", "return") and not inlined)
        if hits == passes:
            tally.note("counts: exact")
        else:
            tally.note("wrong: count" if promised else "counts: blurred by the optimizer",
                       f"{self.title}: {checkpoint.point}: {hits} hits for {passes} passes")

    def compare(self, number, seen, tally):
        """Hit by hit. Where the counts differ, each hit must still be one of the passes."""
        told, suspects = self.told[number], defaultdict(list)
        widths = {each["expression"]: int(field[1]) for site in self.sites[number]
                  for each in site["arguments"] if (field := re.match(r"b(\d+)", each["type"]))}
        for index, values in enumerate(seen if told else ()):
            wrong = min((differences(values, each, widths)
                         for each in ([told[index]] if len(seen) == len(told) else told)), key=len)
            tally["values: right"] += len(values) - len(wrong)
            tally["left out"] += len(self.checkpoints[number].expressions) - len(values)
            for text, detail in wrong.items():
                suspects[number, text].append(detail)
        return suspects

    def blame(self, suspects, walk, tally):
        """A difference is the compiler's only if gdb or readelf reads the same at every site."""
        sites = [site | {"label": f"{number} {text}: ", "spec": "", "shared": False,
                         "arguments": [each], "omitted": []}
                 for number, text in suspects for site in self.sites[number]
                 for each in site["arguments"] if each["expression"] == text != "$retval"]
        note_next_statements(sites, readelf.line_rows(self.program))
        verdicts, _ = ask_gdb(self.program, task="judge", sites=sites, arguments="",
                              ranges=walk.ranges(self.program))
        for (number, text), details in suspects.items():
            own = [each for each in verdicts if each.startswith(f"{number} {text}: ")]
            agreed = own and all(": values: as" in each for each in own)
            for detail in details:
                tally.note("values: the compiler's DWARF is wrong or stale" if agreed
                           else "wrong: value",
                           f"{self.title}: {self.checkpoints[number].point}: {text} {detail}")


def differences(seen, told, widths):
    """The kernel cuts a bitfield out without its sign, and kp warns of that."""
    return {text: f"is {told[text]}, not {value}" for text, value in seen.items()
            if (value - told[text]) % (1 << widths.get(text, 64))}
