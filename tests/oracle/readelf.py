"""A program's scopes, location lists and line rows as readelf prints them, views included."""
import re
import subprocess
from bisect import bisect_right
from collections import defaultdict, namedtuple
from functools import cached_property

Entry = namedtuple("Entry", "start end expression")  # start and end are (address, view)
Row = namedtuple("Row", "view line is_statement")
ATTRIBUTES = ("name|abstract_origin|specification|decl_line|call_line|entry_pc|location|"
              "const_value|frame_base|type|byte_size|encoding|data_member_location|"
              "low_pc|data_bit_offset|bit_offset|bit_size|count|upper_bound")


def dump(program, section):
    return subprocess.run(["readelf", "-W", f"--debug-dump={section}", program], check=True,
                          capture_output=True, text=True, errors="replace").stdout


def line_rows(program):
    """The rows at each address, in order."""
    rows = defaultdict(list)
    for line, address, view, mark in re.findall(r"^\S+ +(\d+) +(0x\w+) +(\d*) *(x?)$",
                                                dump(program, "decodedline"), re.M):
        rows[int(address, 16)].append(Row(int(view or 0), int(line), bool(mark)))
    return rows


def location_lists(program, unit_start):
    """readelf 2.40 forgets the base addresses of clang's DWARF 5. That is mended for one unit.
    It prints those entries without parentheses; an entry that has them has its base added."""
    lists, entries, views, base = {}, None, (0, 0), 0
    addresses = [int(word, 16)
                 for word in re.findall(r"^\t\d+:\t(\w+)", dump(program, "addr"), re.M)]
    for text in dump(program, "loc").replace(" [without DW_AT_frame_base]", "").splitlines():
        words = text.split(None, 3)
        if len(words) < 3 or not text.startswith("    ") or text.endswith("view pair"):
            continue
        if entries is None and re.fullmatch(r"[0-9a-f]{8}", words[0]):
            entries = lists[int(words[0], 16)] = []
            base = unit_start if addresses else 0
        if text.endswith("<End of list>"):
            entries = None
        elif "(index into .debug_addr)" in text:
            base = addresses[int(words[1], 16)]
        elif text.endswith(" for:"):
            views = int(words[1][1:], 16), int(words[2][1:], 16)
        elif found := (re.search(r"(\w{16}) (\w{16}) \((.*?)\)( \(start .*)?$", text)
                       or re.search(r"(\w{16}) (\w{16}) (DW_OP.*)$", text)):
            missing = 0 if text[found.start(3) - 1] == "(" else base
            entries.append(Entry((missing + int(found[1], 16), views[0]),
                                 (missing + int(found[2], 16), views[1]), found[3]))
            views = 0, 0
    return lists


class Die:
    def __init__(self, tree, tag, scope):
        self.tree, self.tag, self.scope, self.children, self.own = tree, tag, scope, [], {}
        self.ranges = []

    def at(self, reference):
        return reference and self.tree.dies.get(int(re.search(r"<(0x\w+)>", reference)[1], 16))

    def text(self, name):
        """An attribute, from the DIE that this one is an instance of if it has none itself."""
        if name in self.own:
            return self.own[name]
        origin = self.at(self.own.get("abstract_origin") or self.own.get("specification"))
        return origin and origin.text(name)

    def number(self, name):
        text = self.text(name)
        found = text and re.fullmatch(r"\(\w+\) (-?(?:0x)?[0-9a-f]+)", text)
        return int(found[1], 0) if found else None

    @cached_property
    def name(self):
        return re.sub(r"^\(\w+\) (\(.*?\): )?", "", self.text("name") or "")

    def expression(self, name):
        return self.own[name].partition("\t")[2].rpartition(")")[0][1:]

    @cached_property
    def entries(self):
        """A variable's location list; one entry if it holds everywhere."""
        if "location list" in self.own.get("location", ""):
            return self.tree.locations.get(int(self.own["location"].split()[-3], 0), [])
        if "location" in self.own:
            expression = self.expression("location")
        elif constant := self.text("const_value"):
            constant = constant.partition(") ")[2]
            expression = (f"DW_OP_implicit_value {constant}" if "block" in constant
                          else f"DW_OP_consts: {constant}; DW_OP_stack_value")
        else:
            return []
        return [Entry((0, 0), (1 << 64, 0), expression)]

    @cached_property
    def variables(self):
        """Those of a function or a copy, with the statics that only its abstract form has."""
        origin = self.at(self.own.get("abstract_origin"))
        statics = [die for die in origin.members if "location" in die.own] if origin else []
        return [die for die in self.members + statics
                if die.tag in ("variable", "formal_parameter")]

    @cached_property
    def numbered_name(self):
        """As GCC names the parameters of a pack."""
        origin = self.at(self.own.get("abstract_origin")) or self
        name = self.name or "pack" * origin.scope.tag.endswith("_pack")
        pack = [die for die in origin.scope.children
                if die.tag == "formal_parameter" and die.name == self.name]
        return f"{name}#{pack.index(origin)}" if len(pack) > 1 and origin in pack else name

    @cached_property
    def members(self):
        """The children, with those of blocks and parameter packs in place of these."""
        return [each for child in self.children
                for each in (child.members if child.tag.endswith(("_block", "_pack")) else [child])]


class Tree:
    """`ranges` are libdw's, as readelf 2.40 prints only the first range list of DWARF 5."""

    def __init__(self, program, ranges):
        self.dies, path = {}, []
        pattern = (r"^ <(\d+)><(\w+)>: Abbrev Number: \d+ \(DW_TAG_(\w+)\)|"
                   rf"^ +<\w+> +DW_AT_({ATTRIBUTES}) *: (.*)")
        for depth, offset, tag, attribute, value in re.findall(pattern, dump(program, "info"),
                                                               re.M):
            if attribute:
                path[-1].own[attribute] = value
                continue
            path[int(depth):] = [Die(self, tag, path[int(depth) - 1] if int(depth) else None)]
            self.dies[int(offset, 16)] = path[-1]
            if len(path) > 1:
                path[-2].children.append(path[-1])
        unit_start = next(iter(self.dies.values())).own.get("low_pc", "0").split()[-1]
        self.locations = location_lists(program, int(unit_start, 0))
        for offset, low, high in ranges:
            self.dies[offset].ranges.append((low, high))
        self.bodies = sorted(((low, high, die) for die in self.dies.values()
                              if die.tag == "subprogram" for low, high in die.ranges if low),
                             key=lambda body: body[0])

    @cached_property
    def structs(self):
        """For a unit that only declares one."""
        return {die.name: die for die in self.dies.values()
                if die.tag == "structure_type" and die.text("byte_size")}

    def function(self, address):
        index = bisect_right(self.bodies, address, key=lambda body: body[0]) - 1
        return self.bodies[index][2] if index >= 0 and address < self.bodies[index][1] else None

    def instances(self, address, call_lines, own_line):
        """The copies near `address` that hold `own_line` and that those calls lead to."""
        found = [self.function(address)] if self.function(address) else []
        for line in call_lines:
            found = [child for scope in found for child in scope.members
                     if child.tag == "inlined_subroutine" and child.number("call_line") == line]
        near = [die for die in found if any(low <= address <= high for low, high in die.ranges)
                or die.number("entry_pc") == address]
        before = [die for die in near or found if (die.number("decl_line") or 0) <= own_line]
        last = max((die.number("decl_line") or 0 for die in before), default=0)
        return [die for die in before if (die.number("decl_line") or 0) == last] or near or found
