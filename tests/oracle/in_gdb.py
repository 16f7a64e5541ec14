"""Runs inside gdb: stops a program at kp's sites and gives a verdict on each of its fetches."""
import functools
import json
import random
import re
from collections import defaultdict
from pathlib import Path

import gdb

from . import readelf, stopped
from .expression import Evaluator
from .fetch import Fault, record, scalars
from .plan import address_of
from .tally import Tally

STOPS = 3  # at each address: the first pass of a loop has many zeros
LAST_VIEW = 1 << 32
TRAP = b"\xcc"


def same(ours, bits, theirs):
    """An unsigned fetch may show a negative number's bits, as for a signed bitfield."""
    return theirs is not None and (ours == theirs or -1 << bits - 1 <= theirs < 0
                                   and ours == theirs + (1 << bits))


def owning_blocks(site, bias):
    """The blocks of the function that the site's line is in, if gdb has it at that address."""
    frames, depth = stopped.frames_at(address_of(site) + bias), len(site["inlined"])
    if depth >= len(frames):
        return []
    function = frames[depth][-1].function
    # gdb gives an inlined copy the line of its call.
    return frames[depth] if not depth or function.line == site["inlined"][0]["line"] else []


class Stop:
    """One site. `machine` is the program as it stands there."""

    def __init__(self, site, machine, tree, types, tally):
        self.site, self.machine, self.tree, self.tally = site, machine, tree, tally
        self.types = types
        self.address = address_of(site)
        self.place = self.address, LAST_VIEW if site["view"] is None else site["view"]
        calls = [call["line"] for call in reversed(site["inlined"])]
        copies = tree.instances(self.address, calls, site["line"])
        is_here = any(low <= self.address < high for copy in copies for low, high in copy.ranges)
        self.symbols = stopped.visible(owning_blocks(site, machine.bias) if is_here else [],
                                       site["line"])
        self.dies = defaultdict(list)
        for scope in copies:
            for die in scope.members:
                if die.tag in ("variable", "formal_parameter"):
                    self.dies[die.name].append(die)

    def note(self, verdict, detail):
        verdict = self.site.get("label", "") + verdict
        self.tally.note(verdict, f"{self.site['spec']} at {self.address:#x} view "
                                 f"{self.site['view']}: {detail}")

    def by_gdb(self, name, steps):
        symbol = self.symbols.get(name)
        return symbol and stopped.printed(lambda: symbol.value(self.machine.frame), steps)

    def entry_here(self, die):
        return next((entry for entry in die.entries if entry.start <= self.place < entry.end), None)

    def changes_here(self, die):
        """Whether the location differs between the views of this address."""
        return any(address == self.address and view for entry in die.entries
                   for address, view in (entry.start, entry.end))

    def by_readelf(self, die, steps, kind, skip=0):
        """The value at this view, read as gdb's type `kind` from `skip` bytes into `die`."""
        entry, function = self.entry_here(die), self.tree.function(self.address)
        if not entry:
            return None
        if gone := re.fullmatch(r"DW_OP_\w*implicit_pointer: (<\w+>) (\d+)", entry.expression):
            pointer = kind.strip_typedefs()
            if pointer.code not in stopped.POINTERS:
                return None
            if pointer.code == gdb.TYPE_CODE_PTR and not steps:
                return None
            return self.by_readelf(die.at(gone[1]), steps, pointer.target(), int(gone[2]))
        evaluator = Evaluator(self.machine, function.expression("frame_base"),
                              self.address == function.ranges[0][0])
        try:
            first, second = (
                stopped.printed(lambda: gdb.Value(
                    evaluator.contents(entry.expression, skip + kind.sizeof, hole)[skip:], kind),
                    steps)
                for hole in (0, 255))
        except Fault:
            return None
        return first if first == second else None

    def known_dies(self, name):
        """The DIEs of the symbol that gdb has for `name`."""
        symbol = self.symbols.get(name)
        return [die for die in self.dies[name]
                if symbol and (die.number("decl_line") or 0) % 65536 == symbol.line]

    def judge(self, argument):
        name, steps = stopped.split_access(argument["expression"])
        theirs = self.by_gdb(name, steps)
        try:
            ours, bits = record(argument["fetch"], argument["type"], self.machine)
        except Fault:
            ours, bits = None, 64
        detail = f"{argument['expression']}={argument['fetch']}:{argument['type']} is {ours}"
        if ours is None:
            verdict = "values: bad pointer for both" if theirs is None else "wrong: faults"
        else:
            verdict = self.verdict(name, steps, lambda value: same(ours, bits, value), theirs)
        self.note(verdict, f"{detail}, gdb has {theirs}")

    def verdict(self, name, steps, matches, theirs):
        known = self.known_dies(name)
        if any(map(self.changes_here, known)):
            values = [self.by_readelf(die, steps, self.symbols[name].type) for die in known]
            if any(map(matches, values)):
                return "values: as gdb" if matches(theirs) else "values: as readelf, at this view"
            if matches(theirs) and all(value is None for value in values):
                return "wrong: of a later view" if not any(map(self.entry_here, known)) \
                    else "values: as gdb"
        elif matches(theirs):
            return "values: as gdb"
        elif theirs is None and any(matches(self.by_readelf(die, steps, self.symbols[name].type))
                                    for die in known):
            return "values: as readelf, where gdb has none"

        # gdb's blocks are those of the last view. An earlier statement may be in other ones.
        if self.site["shared"] or name not in self.symbols:
            for die in self.dies[name]:
                if die not in known and (die.number("decl_line") or 0) <= self.site["line"] or (
                        name not in self.symbols):
                    if any(matches(self.by_readelf(die, steps, kind))
                           for kind in self.types_of(die)):
                        return "values: as readelf, in a scope that gdb lacks here"
        return "wrong: differs" if theirs is not None else "wrong: nothing bears it out"

    def types_of(self, die):
        """From gdb's symbols for that declaration, in any copy of its function."""
        if die.scalar:
            size, is_signed = die.scalar
            yield self.machine.frame.architecture().integer_type(size * 8, is_signed)
        yield from self.types()[die.name, (die.number("decl_line") or 0) % 65536].values()

    def measure_reach(self):
        ours = {argument["expression"] for argument in self.site["arguments"]}
        codes = {each["expression"]: each["code"] for each in self.site["omitted"]}
        for name, symbol in self.symbols.items():
            if symbol.type.strip_typedefs().code not in stopped.SCALARS or (
                    name.startswith("__for_") or self.by_gdb(name, []) is None):
                continue
            known = self.known_dies(name)
            if name in ours:
                self.tally.note("scalars: reached")
            elif any(map(self.changes_here, known)) and not any(map(self.entry_here, known)):
                self.note("apart: gdb prints what a later statement assigns", name)
            elif symbol.line > self.site["line"] and not symbol.is_argument and name not in codes:
                self.note("apart: gdb prints a variable that is declared later", name)
            else:
                code = codes.get(name) or codes.get("$vars", "not mentioned")
                self.note(f"scalars: missed, {code}", name)


def start(arguments):
    """Stops at the first instruction, and returns the program's load bias."""
    entry = int(gdb.execute("info files", to_string=True).partition("Entry point: ")[2].split()[0],
                16)
    gdb.execute(f"starti {arguments} >/dev/null", to_string=True)
    vector = gdb.execute("info auxv", to_string=True)
    return int(vector.partition("AT_ENTRY")[2].partition("\n")[0].split()[-1], 16) - entry


def stops(addresses):
    """Yields each address as it is reached. Thousands of gdb's own breakpoints take too long."""
    inferior = gdb.selected_inferior()
    saved = {address: bytes(inferior.read_memory(address, 1)) for address in addresses}
    left, previous = dict.fromkeys(addresses, STOPS), None
    for address in addresses:
        inferior.write_memory(address, TRAP)
    while True:
        gdb.execute("continue", to_string=True)
        if not inferior.pid:
            assert gdb.convenience_variable("_exitcode") == 0, "the program failed"
            return
        address = int(gdb.newest_frame().pc()) - 1
        assert address in saved, f"the program stopped at {address + 1:#x}"
        inferior.write_memory(address, saved[address])
        gdb.execute(f"set var $rip = {address}")
        if previous not in (None, address) and left[previous] > 0:
            inferior.write_memory(previous, TRAP)
        left[address] -= 1
        previous = address
        yield address


def judge(job):
    tally, sites = Tally(), defaultdict(list)
    tree = readelf.Tree(job["program"], job["ranges"])
    bias = start(job["arguments"])
    for site in job["sites"]:
        sites[address_of(site) + bias].append(site)
    types, prepared = functools.cache(lambda: stopped.declared_types(tree.starts(), bias)), {}
    for address in stops(sites):
        machine, is_first = stopped.Machine(bias), address not in prepared
        if is_first:
            prepared[address] = [Stop(site, machine, tree, types, tally) for site in sites[address]]
        for stop in prepared[address]:
            stop.machine = machine
            for argument in stop.site["arguments"]:
                for scalar in scalars(argument):
                    stop.judge(scalar)
            if is_first and stop.site["spec"].endswith("$vars"):
                tally.note("sites: stopped at")
                stop.measure_reach()
    return tally, tally.examples


def suggest(job):
    """For each site, a member of one of its variables, chosen by the seed."""
    chooser, accesses = random.Random(job["seed"]), []
    for site in job["sites"]:
        symbols = stopped.visible(owning_blocks(site, 0), site["line"])
        found = [stopped.random_access(name, symbols[name].type, chooser)
                 for name in sorted(symbols) if name.isidentifier()]
        accesses.append(chooser.choice([text for text in found if text] or [None]))
    return accesses


def main(path):
    job = json.loads(Path(path).read_text())
    for setting in ("backtrace past-main on", "print inferior-events off", "language c++",
                    "suppress-cli-notifications on", "auto-solib-add off", "max-value-size 1000000",
                    "print frame-arguments none"):
        gdb.execute(f"set {setting}", to_string=True)
    answer = {"judge": judge, "suggest": suggest}[job["task"]](job)
    Path(path).with_suffix(".answer").write_text(json.dumps(answer))
