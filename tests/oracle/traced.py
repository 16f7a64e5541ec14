"""What kp trace would show for a field's expr, given a stopped x86-64 program.

tests/drivers/value_plans.c prints the exprs, and value/expr.h says what they mean.
"""
import operator

from .expression import REGISTERS, quotient
from .fetch import MASK, Fault, signed

BINARY = {
    "add": operator.add, "subtract": operator.sub, "multiply": operator.mul, "and": operator.and_,
    "or": operator.or_, "xor": operator.xor, "equal": operator.eq, "less": operator.lt,
    "divide": quotient, "modulo": lambda left, right: left - right * quotient(left, right),
    "left": lambda left, right: left << min(right, 64),
    "right": lambda left, right: left >> (right & MASK),
}


def needs_entry(tree):
    return isinstance(tree, list) and (tree[0] == "entry" or any(map(needs_entry, tree[1:])))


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
    if name == "select":
        return operand(2) if operand(1) else operand(3)
    left, right = (signed(operand(index), 64) if sign else operand(index) for index in (1, 2))
    return BINARY[name](left, right) & MASK


def scalars(field):
    """The field; for a string, its address and its first byte."""
    if not field["text"]:
        return [field]
    return [field | {"bits": 64},
            {"expression": f"{field['expression']}[0]", "expr": ["load", 1, field["expr"]],
             "bits": 8, "signed": False}]


def record(field, site, machine):
    """The number that kp trace shows, and how many bits it has. No bit of it is cut off here."""
    try:
        number = evaluate(field["expr"], site, machine)
    except ZeroDivisionError:
        raise Fault from None
    return signed(number, 64) if field["signed"] else number, field["bits"]
