"""What kp trace would show for a value, given a stopped x86-64 program.

tests/drivers/value_plans.c prints the values. value/expr.h and value/shape.h say what they mean.
"""
import operator
from collections import namedtuple

from .expression import REGISTERS, Unseen, quotient
from .fetch import MASK, Fault, signed

BINARY = {
    "add": operator.add, "subtract": operator.sub, "multiply": operator.mul, "and": operator.and_,
    "or": operator.or_, "xor": operator.xor, "equal": operator.eq, "less": operator.lt,
    "divide": quotient, "modulo": lambda left, right: left - right * quotient(left, right),
    "left": lambda left, right: left << min(right, 64),
    "right": lambda left, right: left >> (right & MASK),
}
INSIDE = "*"  # the step into an optional or a smart pointer
PAGE = 4096
# One thing that kp shows. `path` is as in members.py, `expression` is kp's own name for it, and
# `size` is the bits of a number or the most bytes of a text. `value` is None for a fault.
Member = namedtuple("Member", "path kind value size expression address", defaults=[None])


class Unavailable(Exception):
    """kp says that it has no value."""


def evaluate(tree, site, machine):
    def operand(index):
        return evaluate(tree[index], site, machine)

    sign, _, name = tree[0].rpartition(" ")
    if name == "constant":
        return tree[1]
    if name == "register":
        return machine.register([*REGISTERS, "rip"][tree[1]])
    if name == "entry":
        frame = evaluate(site["frame"], site, machine)
        return machine.at_entry(int(site["entry"], 16), frame)[REGISTERS[tree[1]]]
    if name == "load":
        return int.from_bytes(machine.read(operand(2), tree[1]), "little")
    if name == "extend":
        number = operand(2) & (1 << tree[1]) - 1
        return signed(number, tree[1]) & MASK if sign else number
    if name == "swap":
        return int.from_bytes(operand(2).to_bytes(8, "little")[:tree[1]], "big")
    if name == "select":
        return operand(2) if operand(1) else operand(3)
    left, right = (signed(operand(index), 64) if sign else operand(index) for index in (1, 2))
    return BINARY[name](left, right) & MASK


def c_string(read, address, most):
    """It reads page by page, as the next one may not be there."""
    text = b""
    while len(text) < most and b"\0" not in text:
        at = address + len(text)
        text += read(at, min(most - len(text), PAGE - at % PAGE))
    return text.partition(b"\0")[0]


def read_part(part, path, site, machine):
    """No bit of a number is cut off here. A text has one byte more than is shown, if it is cut."""
    is_text, address = "max_bytes" in part, None
    size = part["max_bytes"] + (not part["fills_array"]) if is_text else part["bits"]
    try:
        value = evaluate(part["expr"], site, machine)
        if is_text and part["length"]:
            length = min(evaluate(part["length"], site, machine), size)
            value = machine.read(value, length) if length else b""
        elif is_text:
            address = value
            value = c_string(machine.read, address, size)
        elif part["signed"]:
            value = signed(value, 64)
    except ZeroDivisionError:
        value = Unavailable
    except Fault:
        value = None
    except Unseen:
        value = Unseen
    return Member(path, part["kind"], value, size, part["expression"], address)


def link(nodes, parts):
    """The tree of a shape. It takes from both iterators."""
    node = dict(next(nodes))
    if node["kind"] not in ("struct", "tuple", "array", "wide", "omitted"):
        node["part"] = next(parts)
    node["children"] = [link(nodes, parts) for _ in range(node.get("children", 0))]
    return node


def tree_of(argument):
    values = [{"kind": "value"}] * len(argument["parts"])
    array = [{"kind": "array", "children": argument["count"]}] if argument["count"] else []
    return link(iter(argument["shape"] or array + values), iter(argument["parts"]))


def step_to(node, index):
    if node["kind"] in ("array", "list"):
        return (index,)
    if len(node["children"]) == 1 and not node.get("cut"):
        return ()
    if node["kind"] == "tuple":
        return (f"__{index}",)
    _, hidden, name = node["children"][index]["name"].rpartition("::")
    return (hidden + name,)


def shown(node, site, machine, path=()):
    """Each Member of the tree that a hit here would show, or call unavailable."""
    kind, children = node["kind"], node["children"]
    own = "part" in node and read_part(node["part"], path, site, machine)
    # A hidden part that fails takes those behind it along, so they are judged in its place.
    if kind == "value" or own and kind != "hidden" and not isinstance(own.value, int):
        yield own._replace(kind={"value": own.kind, "list": "length", "variant": "variant",
                                 "optional": "null" if node.get("word") == "NULL" else "present"
                                 }[kind])
        return
    inner = [(child, step_to(node, index)) for index, child in enumerate(children)
             ] if kind in ("struct", "tuple", "array", "list") else []
    if kind == "wide":
        low, high = (read_part(child["part"], path, site, machine) for child in children)
        failed = [half for half in (low, high) if not isinstance(half.value, int)]
        yield failed[0] if failed else low._replace(value=high.value << 64 | low.value, size=128)
    elif kind == "hidden":
        inner = [(child, ()) for child in children]
    elif kind == "list":
        yield own._replace(kind="length")
        inner = inner[:own.value]
    elif kind == "variant":
        inner = [(child, (child["name"],)) for child in children
                 if child.get("number", 0) & MASK == own.value][:1]
        yield own._replace(kind="variant", value=inner[0][1][0] if inner else "")
    elif kind == "optional" and node["word"] == "NULL":
        inner = [(children[0], ())] if own.value else []
        if not own.value:
            yield own._replace(kind="null")
    elif kind == "optional":
        yield own._replace(kind="present", value=int(own.value != 0))
        inner = [(children[0], (INSIDE,))] if own.value else []
    elif kind in ("struct", "tuple") and not children and not node.get("cut"):
        yield Member(path, "empty", 0, 0, "")
    for child, step in inner:
        yield from shown(child, site, machine, path + step)


def record(argument, site, machine):
    if "tree" not in argument:
        argument["tree"] = tree_of(argument)
    return list(shown(argument["tree"], site, machine))
