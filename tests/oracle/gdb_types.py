"""Inside gdb: its type for one that readelf prints."""
from collections import defaultdict
from functools import cache

import gdb

from . import layout, stopped
from .members import attempt


@cache
def variables_by_type(tree):
    found = defaultdict(list)
    for die in tree.dies.values():
        if die.tag in ("variable", "formal_parameter") and die.scope.ranges:
            found[die.text("type")].append(die)
    return found


@cache
def gdb_type(tree, reference, bias):
    """The type at that offset of the DWARF, from any variable of it that gdb has."""
    for die in variables_by_type(tree)[reference]:
        low, high = min(die.scope.ranges)[0] + bias, max(die.scope.ranges)[1] + bias
        found = [symbol.type for blocks in stopped.frames_at(low) for block in blocks
                 if (block.start, block.end) == (low, high) for symbol in block
                 if symbol.name == die.name and symbol.line == die.number("decl_line")]
        if len(found) == 1:
            return found[0]
    return attempt(lambda: type_by_name(next(iter(tree.dies.values())).at(reference)))


def type_by_name(die):
    if not die:
        raise LookupError
    if die.tag in layout.ALIASES or die.tag in layout.POINTERS:
        kind = type_by_name(layout.type_of(die))
        return kind.pointer() if die.tag in layout.POINTERS else kind
    names = []
    while die.scope:
        names, die = [die.name, *names], die.scope
    return gdb.lookup_type("::".join(names))
