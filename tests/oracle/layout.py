"""Where "a->b.c[2]" lies, going by the types that readelf prints."""
import math
import re
from collections import namedtuple

# The scalar is `bits` wide and starts `skip` bits into the byte at the last of `offsets`. The
# first offset is within the variable, and each other is from the pointer found at the one before.
Access = namedtuple("Access", "offsets skip bits is_signed")
POINTERS = "pointer_type", "reference_type", "rvalue_reference_type"
SCALARS = (*POINTERS, "base_type", "enumeration_type")
ALIASES = "typedef", "const_type", "volatile_type", "restrict_type", "atomic_type"


def split_access(expression):
    """The variable and the steps of "a->b.c[2]"."""
    name = re.match(r"(?:(?!->)[^.\[])*", expression)[0]
    return name, re.findall(r"(?:\.|->)([^.\[-]+)|\[(-?\d+)\]", expression[len(name):])


def type_of(die):
    kind = die.at(die.text("type"))
    if kind and kind.tag == "structure_type" and not kind.text("byte_size"):
        kind = die.tree.structs.get(kind.name, kind)
    return type_of(kind) if kind and kind.tag in ALIASES else kind


def lengths(array):
    return [each.number("count") or (each.number("upper_bound") or 0) + 1
            for each in array.children]


def size_of(kind):
    if kind.tag == "array_type":
        return math.prod(lengths(kind)) * size_of(type_of(kind))
    return 8 if kind.tag in POINTERS else kind.number("byte_size")


def is_signed(kind):
    if kind.tag == "enumeration_type" and type_of(kind):
        return is_signed(type_of(kind))
    return "(signed" in (kind.text("encoding") or "")


def find_member(record, name):
    """The member and the bit at which it starts, also in bases and anonymous members."""
    for die in sorted(record.children, key=lambda die: die.name != name):
        if die.tag not in ("member", "inheritance"):
            continue
        start = die.number("data_bit_offset") or 8 * (die.number("data_member_location") or 0)
        if die.text("bit_offset"):
            start += 8 * die.number("byte_size") - die.number("bit_offset") - die.number("bit_size")
        if die.name == name:
            return die, start
        if not die.name and (found := find_member(type_of(die), name)):
            return found[0], start + found[1]
    return None


def access(variable, steps):
    """None unless the steps lead to a scalar. A reference to a scalar stands for that."""
    kind, offsets, bit, width, indexed = type_of(variable), [], 0, None, 0

    def follow():
        nonlocal kind, bit
        offsets.append(bit // 8)
        kind, bit = type_of(kind), 0

    for name, index in steps:
        if kind and kind.tag in POINTERS[1:]:
            follow()
        was_pointer = kind and kind.tag == "pointer_type"
        if was_pointer:
            follow()
        if not kind:
            return None
        if name:
            if not (found := find_member(kind, name)):
                return None
            kind, bit, width = type_of(found[0]), bit + found[1], found[0].number("bit_size")
        elif was_pointer:
            bit += 8 * int(index) * size_of(kind)
        elif kind.tag == "array_type":
            inner = lengths(kind)[indexed + 1:]
            bit += 8 * int(index) * math.prod(inner) * size_of(type_of(kind))
            kind, indexed = (kind, indexed + 1) if inner else (type_of(kind), 0)
    if kind and kind.tag in POINTERS[1:] and type_of(kind).tag in SCALARS:
        follow()
    if not kind or kind.tag not in SCALARS:
        return None
    return Access([*offsets, bit // 8], bit % 8, width or 8 * size_of(kind), is_signed(kind))
