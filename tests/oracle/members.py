"""Inside gdb: the members of a value, as gdb reads them.

A path leads from a value to a member. Its steps are names of members and of variants, indexes, and
INSIDE. It has no step for following a pointer, or for entering a struct of one member.
"""
import re
import sys
from functools import cached_property

import gdb

from . import stopped
from .fetch import MASK
from .traced import INSIDE, c_string

sys.path.append("/usr/share/gcc/python")
from libstdcxx.v6.printers import libstdcxx_printer  # noqa: E402

DEPTH, ELEMENTS = 4, 16  # kp's default bounds, as its manual states them
NO_VALUE = gdb.error, TypeError, OverflowError, LookupError
CXX = re.compile(r"std::(?:__cxx11::)?(basic_string(?:_view)?(?=<char,)|vector(?!<bool)|optional|"
                 r"unique_ptr|shared_ptr)<.*>$")
RUST = re.compile(r"(?:&|&mut |alloc::boxed::Box<)(str\b|\[)|alloc::(?:vec|rc|sync)::(Vec|Rc|Arc)<")


def memory(address, size):
    return bytes(gdb.selected_inferior().read_memory(address, size)) if size else b""


def own_fields(kind, way=()):
    """The fields that lead to each member, through base classes and members without a name."""
    fields = [field for field in kind.fields() if hasattr(field, "bitpos")]
    for field in fields:
        inner = field.type.strip_typedefs()
        if field.is_base_class and not inner.sizeof and not inner.fields():
            yield inner.name.partition("<")[0].rpartition("::")[2], (*way, field)
        elif field.is_base_class or not field.name and inner.code in stopped.RECORDS:
            yield from own_fields(inner, (*way, field))
        elif field.name and not field.name.startswith("_vptr") and (
                inner.code != gdb.TYPE_CODE_ARRAY or inner.range()[1] >= 0 or field is fields[-1]):
            yield field.name, (*way, field)


def enter(value, way):
    for field in way:
        value = value[field]
    return value


class Node:
    """A value, or else the member that is all that it holds."""

    def __init__(self, value):
        self.children, self.is_string = {}, False
        while True:
            self.value, self.kind = value, value.type.strip_typedefs()
            self.fields, self.forms, self.container = {}, None, None
            if self.kind.code in stopped.RECORDS:
                self.describe()
            if len(self.fields) != 1 or self.container:
                return
            value = enter(value, *self.fields.values())

    def describe(self):
        name, fields = self.kind.name or "", list(own_fields(self.kind))
        self.is_string |= name == "alloc::string::String"
        if found := CXX.match(name) or RUST.match(name):
            self.container = found[found.lastindex]
        if any(field.artificial and not field.name for field in self.kind.fields()) or (
                len(fields) == 1 and fields[0][1][0].type.name == f"{name}::{fields[0][0]}"
                and self.kind.fields()[0].name[0].isupper()):
            self.forms = dict(fields)
            return
        names = [name for name, _ in fields]
        for index, (name, way) in enumerate(fields):
            later = names[index + 1:].count(name)
            self.fields[f"::{name}{later if later > 1 else ''}" if later else name] = way

    @cached_property
    def printer(self):
        return libstdcxx_printer(self.value)

    @cached_property
    def pointer(self):
        """What it is or wraps, if it stands for something elsewhere."""
        if self.container in ("unique_ptr", "shared_ptr"):
            return next(self.printer.children())[1]
        if self.container in ("Rc", "Arc"):
            return self.value["ptr"]["pointer"]
        return self.value if self.kind.code in stopped.POINTERS else None

    @cached_property
    def target(self):
        value = self.pointer.referenced_value()
        return Node(value[{"Rc": "value", "Arc": "data"}[self.container]]
                    if self.container in ("Rc", "Arc") else value)

    def followed(self):
        """gdb does not tell Rust's references from raw pointers."""
        is_reference = self.container in (None, "Rc", "Arc") and self.pointer is not None
        return self.target.followed() if is_reference else self

    def variant(self):
        """The name of an enum's form, or "" if the tag is that of none."""
        tags = [self.value[field] for field in self.kind.fields() if field.artificial]
        if any(stopped.number_of(tag) is None for tag in tags):
            return None
        if len(self.forms) < 2:
            return next(iter(self.forms), "")
        # gdb picks the form only for a value in memory, so the tag is put on the stack a moment.
        field = next(field for field in self.kind.fields() if field.artificial)
        place, size = stopped.Machine(0).register("rsp"), field.type.sizeof
        at, write = place + field.bitpos // 8, gdb.selected_inferior().write_memory
        saved = memory(at, size)
        write(at, (int(tags[0]) % (1 << 8 * size)).to_bytes(size, "little"))
        try:
            kind = gdb.Value(place).cast(self.kind.pointer()).dereference().type
        finally:
            write(at, saved)
        return next((field.name for field in kind.fields() if not field.artificial), "")

    def is_sequence(self):
        return self.kind.code == gdb.TYPE_CODE_ARRAY or self.container in (
            "vector", "Vec", "[", "str", "basic_string", "basic_string_view")

    def length(self):
        if self.kind.code == gdb.TYPE_CODE_ARRAY:
            if self.kind.dynamic and not self.kind.sizeof:
                raise LookupError("gdb has not found the array's length")
            return self.kind.range()[1] + 1
        if self.container == "vector":
            return int(re.search(r"of length (-?\d+)", self.printer.to_string())[1])
        return int(self.value[{"Vec": "len", "[": "length", "str": "length",
                               "basic_string": "_M_string_length",
                               "basic_string_view": "_M_len"}[self.container]])

    @cached_property
    def elements(self):
        """Something to index."""
        if self.container == "vector":
            return self.value["_M_impl"]["_M_start"]
        if self.container == "basic_string":
            return self.value["_M_dataplus"]["_M_p"]
        if self.container == "Vec":
            return self.value["buf"]["ptr"]["pointer"]["pointer"]
        return self.value[{"basic_string_view": "_M_str", "[": "data_ptr", "str": "data_ptr"}[
            self.container]] if self.container else self.value

    def is_present(self):
        if self.container == "optional":
            return int(self.printer.contained_value is not None)
        return int(int(self.pointer) != 0)

    def child(self, step):
        if step not in self.children:
            self.children[step] = self.followed().find(step)
        return self.children[step]

    def find(self, step):
        if step == INSIDE:
            return Node(self.printer.contained_value) if self.container == "optional" else (
                self.target)
        if isinstance(step, int):
            if not step < self.length() & MASK:
                raise IndexError(step)
            return Node(self.elements[step])
        return Node(enter(self.value, (self.forms or self.fields)[step]))

    def number(self):
        if self.kind.code == gdb.TYPE_CODE_FLT and self.value.address is not None:
            return int.from_bytes(memory(int(self.value.address), self.kind.sizeof), "little")
        if self.kind.code == gdb.TYPE_CODE_INT and self.kind.sizeof == 16:
            return None if self.value.is_optimized_out else int(self.value.format_string(), 0)
        return stopped.number_of(self.value) if self.kind.sizeof else None

    def address(self):
        if self.kind.code in stopped.POINTERS[1:]:
            return int(self.pointer.referenced_value().address)
        return stopped.number_of(self.pointer)

    def addresses(self):
        """Of each pointer in a row. kp shows one where it follows no further."""
        node = self
        for _ in range(DEPTH):
            if node.pointer is None:
                return
            yield attempt(node.address)
            node = node.target

    def text(self, most, is_bytes):
        if self.kind.code in stopped.POINTERS:
            inner = self.kind.target().strip_typedefs()
            if inner.code in (gdb.TYPE_CODE_INT, gdb.TYPE_CODE_CHAR):
                return c_string(memory, int(self.value), most)
            return self.target.text(most, is_bytes)
        if self.container == "basic_string" and self.value["_M_string_length"].is_optimized_out:
            return c_string(memory, int(self.elements), most)
        if self.container:
            return memory(int(self.elements), min(self.length(), most))
        if self.length() < 2 and not is_bytes:
            return c_string(memory, int(self.value.address), most)
        data = bytes(int(self.value[index]) & 255 for index in range(min(self.length(), most))
                     ) if self.value.address is None else memory(int(self.value.address),
                                                                 min(self.length(), most))
        return data if is_bytes else data.partition(b"\0")[0]

    def answer(self, member):
        """What stands here in place of kp's `member`."""
        if member.kind == "address":
            seen = []
            attempt(lambda: seen.extend(self.addresses()))
            return member.value if member.value in seen else seen[0] if seen else None
        if member.kind in ("text", "bytes"):
            return self.text(member.size, member.kind == "bytes")
        if member.kind == "null":
            node = self
            while node.kind.target().strip_typedefs().sizeof > 1:
                node = node.target
            return int(node.value)
        return {"number": Node.number, "length": Node.length, "variant": Node.variant,
                "present": Node.is_present}[member.kind](self.followed())

    def read(self, member):
        node = self
        for step in member.path:
            node = node.child(step)
        return node.answer(member)

    def own_value(self):
        """What gdb prints for it, apart from its members."""
        if self.forms is not None:
            return self.variant() or None
        if self.container == "optional":
            return self.is_present()
        if self.is_text():
            return self.text(1, False)
        if self.is_sequence():
            return self.length() if self.container else None
        return self.number() if self.pointer is None else self.address()

    def is_text(self):
        return self.container in ("str", "basic_string", "basic_string_view") or self.is_string

    def printed(self, path=(), depth=DEPTH):
        """The path of each member that has a value, within the bounds. No pointer is followed."""
        found = attempt(self.own_value)
        if self.forms is not None or self.container == "optional":
            steps = [INSIDE if self.container else found] if found else []
        elif self.is_sequence() and not self.is_text():
            steps = range(min(attempt(self.length) or 0, ELEMENTS) if depth else 0)
        else:
            steps = self.fields if depth and not self.container else []
        if found is not None:
            yield path
        for step in steps:
            if child := attempt(lambda: self.child(step)):
                is_level = self.fields and not self.container or isinstance(step, int) and (
                    child.kind.code not in stopped.SCALARS)
                yield from child.printed((*path, step), depth - bool(is_level))


def attempt(read):
    try:
        return read()
    except NO_VALUE:
        return None


def is_aggregate(kind):
    """gdb prints what a C++ reference refers to, and any other pointer as an address."""
    kind = kind.strip_typedefs()
    if kind.code in stopped.POINTERS[1:]:
        kind = kind.target().strip_typedefs()
    return kind.code in (*stopped.RECORDS, gdb.TYPE_CODE_ARRAY) and (
        kind.sizeof != 0 or kind.code == gdb.TYPE_CODE_ARRAY)


def is_alike(nodes, path):
    """False if the nodes, which differ only in what a location leaves out, differ at `path`."""
    def read(node):
        for step in path:
            node = node.child(step)
        return node.own_value()

    return len({attempt(lambda: read(node)) for node in nodes}) == 1


def lacking(paths, shown):
    """The paths of which kp shows neither the member, what it points to, nor a text it is in."""
    reached = {member.path[:end] for member in shown for end in range(len(member.path) + 1)}
    texts = {member.path for member in shown if member.kind in ("text", "bytes")}
    return [path for path in paths if path not in reached and path[:-1] not in texts]
