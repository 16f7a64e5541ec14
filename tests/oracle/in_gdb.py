"""Runs inside gdb: stops a program at kp's sites and gives a verdict on each of its fetches."""
import json
import random
import re
from collections import Counter, defaultdict
from functools import cache
from pathlib import Path

import gdb

from . import fetch, layout, reach, readelf, stopped, traced
from .expression import REGISTERS, Evaluator, Unseen
from .fetch import Fault, signed
from .gdb_types import gdb_type
from .members import Node, attempt
from .plan import address_of
from .tally import Tally

STOPS = 3  # at each address: the first pass of a loop has many zeros
CALLS = 100  # of each function, at whose entry the registers are saved
LAST_VIEW = 1 << 32
IMPLICIT_POINTER = r"DW_OP_\w*implicit_pointer: (<\w+>) (\d+)"
TRAP = b"\xcc"


def same(ours, bits, theirs):
    """An unsigned fetch may show a negative number's bits, as for a signed bitfield."""
    return theirs is not None and (ours == theirs or isinstance(theirs, int) and (
        -1 << bits - 1 <= theirs < 0 and ours == theirs + (1 << bits)))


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

    def __init__(self, site, machine, tree, tally):
        self.site, self.machine, self.tree, self.tally = site, machine, tree, tally
        self.address, self.is_new = address_of(site), True
        self.place = self.address, LAST_VIEW if site["view"] is None else site["view"]
        calls = [call["line"] for call in reversed(site["inlined"])]
        copies = tree.instances(self.address, calls, site["line"])
        is_here = any(low <= self.address < high for copy in copies for low, high in copy.ranges)
        self.symbols = stopped.visible(owning_blocks(site, machine.bias) if is_here else [],
                                       site["line"])
        self.declared_later = {
            die.name for copy in copies
            for die in (copy.at(copy.own.get("abstract_origin")) or copy).members
            if die.tag == "variable" and (die.number("decl_line") or 0) >= site["line"]}
        self.known_dies, self.changes_here = cache(self.known_dies), cache(self.changes_here)
        self.dies = defaultdict(list)
        for scope in copies:
            for die in scope.variables:
                self.dies[die.numbered_name].append(die)

    def note(self, verdict, detail):
        verdict = self.site.get("label", "") + verdict
        self.tally.note(verdict, f"{self.site['spec']} at {self.address:#x} view "
                                 f"{self.site['view']}: {detail}")

    def by_gdb(self, name, steps):
        symbol = self.symbols.get(name)
        return symbol and stopped.printed(lambda: symbol.value(self.machine.frame), steps)

    def hidden_global(self, name, theirs):
        """What `name` means above the declaration of a local of that name. gdb has that local, or
        a valueless one from a block without addresses. known_answers.py judges this exactly."""
        line, symbol = self.site["line"], self.symbols.get(name)
        return name in self.declared_later and (theirs is None or symbol.line >= line) and (
            gdb.lookup_global_symbol(name))

    def entry_here(self, die):
        return next((entry for entry in die.entries if entry.start <= self.place < entry.end), None)

    def is_passed_here(self, die):
        """GCC may start a parameter's list one view after its function's entry."""
        return die.tag == "formal_parameter" and self.site["role"] == "entry" and (
            die.scope is self.tree.function(self.address))

    def is_entry_value(self, die):
        """gdb works these out from notes on the caller's frame, which may be stale by now."""
        entry = self.entry_here(die)
        return entry and "entry_value" in entry.expression

    def changes_here(self, die):
        """Whether the location differs between the views of this address."""
        entry = self.entry_here(die)
        gone = entry and re.match(IMPLICIT_POINTER, entry.expression)
        return gone and self.changes_here(die.at(gone[1])) or any(
            address == self.address and view for entry in die.entries
            for address, view in (entry.start, entry.end))

    def by_readelf(self, die, steps):
        """The value at this view."""
        access = layout.access(die, steps)
        if not access:
            return None
        try:
            readings = [self.read(die, access.offsets, (access.skip + access.bits + 7) // 8, hole)
                        for hole in (0, 255)]
        except Fault:
            return None
        if not all(readings):
            return None
        number, other = (int.from_bytes(data, "little") >> access.skip & (1 << access.bits) - 1
                         for data in readings)
        if number != other:
            return None
        return signed(number, access.bits) if access.is_signed else number

    def read(self, die, offsets, size, hole):
        """The bytes, with `hole` for what the location leaves out."""
        entry, function = self.entry_here(die), self.tree.function(self.address)
        if not entry and self.is_passed_here(die):
            entry = next((each for each in die.entries if each.start[0] == self.address), None)
        if not entry:
            return None
        start, *further = offsets
        if gone := re.fullmatch(IMPLICIT_POINTER, entry.expression):
            return further and self.read(die.at(gone[1]), [int(gone[2]) + further[0], *further[1:]],
                                         size, hole)
        evaluator = Evaluator(self.machine, function.expression("frame_base"),
                              function.ranges[0][0],
                              self.address == function.ranges[0][0], self.tree.dies)
        data = evaluator.contents(entry.expression, start + (8 if further else size), hole)[start:]
        for count, offset in enumerate(further, 1):
            data = self.machine.read(int.from_bytes(data, "little") + offset,
                                     size if count == len(further) else 8)
        return data

    def known_dies(self, name):
        """The DIEs of the symbol that gdb has for `name`."""
        symbol = self.symbols.get(name)
        return [die for die in self.dies[name]
                if symbol and (die.number("decl_line") or 0) % 65536 == symbol.line]

    def node_by_gdb(self, name, steps):
        symbol = self.symbols.get(name)
        return symbol and attempt(
            lambda: Node(stopped.select(symbol.value(self.machine.frame), steps)))

    def nodes_by_readelf(self, die, steps, trusted=0):
        """The bytes of this view in gdb's type: once with each filling of what is left out.
        The first `trusted` bytes have one filling."""
        kind = gdb_type(self.tree, die.text("type"), self.machine.bias)
        offsets, entry = [0], self.entry_here(die)
        if kind and entry and re.fullmatch(IMPLICIT_POINTER, entry.expression):
            kind, offsets = kind.strip_typedefs().target(), [0, 0]
        try:
            readings = [self.read(die, offsets, kind.sizeof, hole)
                        for hole in (0, 255)] if kind else []
        except Fault:
            return []
        return [attempt(lambda: Node(stopped.select(
            gdb.Value(readings[0][:trusted] + data[trusted:], kind), steps)))
            for data in readings if data]

    def count_by_readelf(self, die):
        """clang keeps an array's length in a variable, which gdb may not connect with it."""
        counts = [each.text("count") or "" for each in layout.type_of(die).children]
        if not counts or "<0x" not in counts[0]:
            return None
        copies = [each for each in self.dies[die.at(counts[0]).name] if each.scope is die.scope]
        return self.by_readelf(copies[0], []) if copies else None

    def judge(self, machine, values):
        is_first, self.is_new, self.machine = self.is_new, False, machine
        judged_here = self.site.get("judged", self.site)["arguments"]
        for each in values:
            if "entry" not in self.site:
                self.judge_fetch(*each)
            elif any(each[0] is argument for argument in judged_here) and (
                    is_first or "by_name" not in each[0]):
                self.judge_traced(*each)
        if is_first and self.site["spec"].endswith("$vars"):
            self.note("sites: stopped at", "")
            reach.measure(self, values)

    def judge_fetch(self, argument, ours, bits):
        name, steps = layout.split_access(argument["expression"])
        theirs = self.by_gdb(name, steps)
        if ours is None:
            verdict = "values: bad pointer for both" if theirs is None else "wrong: faults"
        elif (outer := self.hidden_global(name, theirs)) and same(
                ours, bits, stopped.printed(outer.value, steps)):
            verdict = "values: as gdb"
        else:
            verdict = self.verdict(name, lambda die: self.by_readelf(die, steps),
                                   lambda value: same(ours, bits, value), theirs)
        self.note(verdict, f"{argument['expression']}={argument['fetch']}:{argument['type']} is "
                           f"{ours}, gdb has {theirs}")

    def steps_to_container(self, name, steps):
        """kp reads the data pointer of a counted string as it does the string."""
        for count in range(len(steps)):
            node = self.node_by_gdb(name, steps[:count])
            if node and attempt(lambda: node.followed().is_text()):
                return steps[:count]
        return steps

    def judge_traced(self, argument, shown):
        name = layout.split_access(argument["expression"])[0]
        steps = layout.split_access(self.site["spec"].split()[1])[1]
        if not argument["shape"] and argument["parts"][0].get("length"):
            steps = self.steps_to_container(name, steps)
        root, at_view = self.node_by_gdb(name, steps), cache(
            lambda die: self.nodes_by_readelf(die, steps))
        for member in shown:
            if member.kind != "empty" and member.value is not traced.Unavailable:
                theirs = root and attempt(lambda: root.read(member))
                verdict = self.member_verdict(name, steps, member, theirs, at_view)
                verdict += f", {member.kind}" * verdict.startswith("wrong")
                self.note(verdict, f"{member.expression} is {member.value!r:.80}, "
                                   f"gdb has {theirs!r:.80}")
                if verdict.startswith("values") and (argument["shape"] or argument["count"]):
                    self.note(f"members judged: {member.kind}", "")

    def member_verdict(self, name, steps, member, theirs, at_view):
        def matches(value):
            if isinstance(value, int) and member.kind == "text":
                return value == member.address
            return same(member.value, member.size, value)

        def by_readelf(die):
            values = {node and attempt(lambda: node.read(member)) for node in at_view(die)}
            if len(values) == 1 and None not in values:
                return values.pop()
            if member.kind == "length" and not member.path and not steps:
                return self.count_by_readelf(die)
            # Only this follows a pointer that the compiler has done away with.
            way = layout.split_access(member.expression)[1]
            if member.kind in ("text", "bytes") and member.value and all(
                    same(byte, 8, self.by_readelf(die, [*way, ("", str(index))]))
                    for index, byte in enumerate(member.value)):
                return member.value
            for each in way, [*way, ("", "0")]:
                if member.kind in ("number", "address", "text") and matches(
                        value := self.by_readelf(die, each)):
                    return value
            return None

        known = self.known_dies(name)
        if member.value is Unseen:
            return "apart: the call began after the judge had stopped watching"
        if member.kind == "length" and (theirs or 0) < 0:
            return "apart: a vector that is not yet made ends before it starts"
        if member.value is None:
            is_bad = theirs is None or any(map(self.changes_here, known)) and all(
                by_readelf(die) is None for die in known)
            return "values: bad pointer for both" if is_bad else "wrong: faults"
        if (outer := self.hidden_global(name, theirs)) and matches(
                attempt(lambda: Node(stopped.select(outer.value(), steps)).read(member))):
            return "values: as gdb"
        return self.verdict(name, by_readelf, matches, theirs)

    def verdict(self, name, by_readelf, matches, theirs):
        known = self.known_dies(name)
        if any(map(self.changes_here, known)):
            values = [by_readelf(die) for die in known]
            if any(map(matches, values)):
                return "values: as gdb" if matches(theirs) else "values: as readelf, at this view"
            if matches(theirs) and all(value is None for value in values):
                holds = any(self.entry_here(die) or self.is_passed_here(die) for die in known)
                return "values: as gdb" if holds else "wrong: of a later view"
        elif matches(theirs):
            return "values: as gdb"
        elif theirs is None and any(matches(by_readelf(die)) for die in known):
            return "values: as readelf, where gdb has none"
        elif any(self.is_entry_value(die) and matches(by_readelf(die)) for die in known):
            return "values: as readelf, from the registers of the real entry"

        # gdb's blocks are those of the last view. An earlier statement may be in other ones.
        if self.site["shared"] or theirs is None:
            for die in self.dies[name]:
                if die not in known and (die.number("decl_line") or 0) <= self.site["line"] or (
                        name not in self.symbols):
                    if matches(by_readelf(die)):
                        return "values: as readelf, in a scope that gdb lacks here"
        return "wrong: differs" if theirs is not None else "wrong: nothing bears it out"


def start(arguments):
    """Stops at the first instruction, and returns the program's load bias."""
    entry = int(gdb.execute("info files", to_string=True).partition("Entry point: ")[2].split()[0],
                16)
    gdb.execute(f"starti {arguments} >/dev/null", to_string=True)
    vector = gdb.execute("info auxv", to_string=True)
    return int(vector.partition("AT_ENTRY")[2].partition("\n")[0].split()[-1], 16) - entry


def stops(addresses, is_watched):
    """Yields each address as it is reached. Thousands of gdb's own breakpoints take too long.
    No pass is missed of an address while is_watched() holds for it."""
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
        if is_watched(address):
            gdb.execute("stepi", to_string=True)
            inferior.write_memory(address, TRAP)


class Calls(dict):
    """The registers with which functions were called: by entry, and then by frame address."""

    def __init__(self, sites):
        self.waiting, self.count = defaultdict(Counter), Counter()
        for entry, site in sites:
            if any(each.get("needs_entry") for each in site["arguments"]):
                self[entry] = {}
                self.waiting[entry][address_of(site)] = STOPS
        self.entries = {address: entry for entry in self for address in self.waiting[entry]}

    def see(self, address, machine):
        if address in self:
            self.count[address] += 1
            self[address][machine.register("rsp") + 8] = {
                name: machine.register(name) for name in REGISTERS}
            if self.count[address] > CALLS or not +self.waiting[address]:
                del self[address]
        if address in self.entries:
            self.waiting[self.entries[address]][address] -= 1


def recorded(site, machine):
    """Each value of kp trace with its members, or each scalar of kp probe with its number."""
    if "entry" in site:
        return [(each, traced.record(each, site, machine)) for each in site["arguments"]]
    found = []
    for argument in (scalar for each in site["arguments"] for scalar in fetch.scalars(each)):
        try:
            found.append((argument, *fetch.record(argument["fetch"], argument["type"], machine)))
        except Fault:
            found.append((argument, None, 64))
    return found


def in_callee(site, bias):
    """A function that starts with a loop is probed at its calls, and gdb knows its parameters one
    instruction later."""
    here = site["address"]
    if site["role"] == "entry" and not site["inlined"] and site.get("line_at"):
        code = gdb.selected_inferior().architecture().disassemble(address_of(site) + bias)[0]["asm"]
        found = re.match(r"(?:call|jmp) +(0x\w+)", code)
        if found and (callee := int(found[1], 16) - bias) in site["line_at"]:
            site = site | {"address": hex(callee), "shared": True}
    return site | {"read_at": int(here, 16)}


def moments(site, tree):
    """Where gdb can judge which part of `site`. At a function's first instruction, it knows a
    parameter in the frame only once the prologue has stored it, or has set the frame's base."""
    here, function = address_of(site), tree.function(address_of(site))
    if not function or function.ranges[0][0] != here:
        return [(here, site)]
    parameters = [die for die in function.children if die.tag == "formal_parameter"]
    base = "DW_OP_f?breg" if "DW_OP_reg" in function.own.get("frame_base", "") else "DW_OP_breg"
    slots = {die.name for die in parameters if re.search(base, die.own.get("location", ""))}
    is_stored = any("DW_OP_fbreg: -" in die.own.get("location", "") for die in parameters)
    if not site["shared"] and (is_stored or len(slots) == len(parameters) > 0):
        return [(site["next_statement"], site)]
    if not slots:
        return [(here, site)]

    def part(is_in_frame):
        return {key: [each for each in site[key]
                      if (layout.split_access(each["expression"])[0] in slots) == is_in_frame]
                for key in ("arguments", "omitted")}

    return [(here, site | {"judged": site | part(False)}),
            (site["next_statement"], site | part(True) | {"spec": f"{site['spec']} in the frame"})]


def judge(job):
    tally, read, judged = Tally(), defaultdict(list), defaultdict(list)
    tree = readelf.Tree(job["program"], job["ranges"])
    bias = start(job["arguments"])
    for address, site in (moment for each in job["sites"]
                          for moment in moments(in_callee(each, bias), tree)):
        read[site["read_at"] + bias].append(site)
        judged[address + bias].append(site)
    prepared, passes = {}, Counter()
    calls = Calls((int(site["entry"], 16), site) for site in job["sites"] if "entry" in site)
    for address in stops({*read, *judged, *(entry + bias for entry in calls)},
                         lambda address: address - bias in calls):
        machine = stopped.Machine(bias, calls)
        calls.see(address - bias, machine)
        passes[address] += 1
        if passes[address] > STOPS:
            continue
        for site in read[address]:
            site["recorded"] = recorded(site if "entry" in site else site.get("judged", site),
                                        machine)
        if address not in prepared:
            prepared[address] = [Stop(site, machine, tree, tally) for site in judged[address]]
        for stop in prepared[address]:
            if "recorded" in stop.site:
                stop.judge(machine, stop.site.pop("recorded"))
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
