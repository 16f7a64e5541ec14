"""Evaluates a DWARF location, in readelf's words, on a stopped program's real numbers.

gdb 13 ignores location views. This is the judge where that makes a difference.
"""
import operator
import re
from collections import namedtuple

from .fetch import MASK, Fault, signed
from .layout import is_signed

REGISTERS = "rax rdx rcx rbx rsi rdi rbp rsp r8 r9 r10 r11 r12 r13 r14 r15".split()
Kind = namedtuple("Kind", "bits is_signed")
GENERIC = Kind(64, None)


class Unknown(Exception):
    """The value is not there, or needs an operation that no probe could follow."""


class Unseen(Unknown):
    """It needs what a register held at the function's entry, and the judge did not stop there."""


def quotient(left, right):
    return abs(left) // abs(right) * (1 if (left < 0) == (right < 0) else -1)


BINARY = {
    "plus": operator.add, "minus": operator.sub, "mul": operator.mul, "and": operator.and_,
    "or": operator.or_, "xor": operator.xor, "shr": operator.rshift, "shra": operator.rshift,
    "shl": lambda left, right: left << min(right, 128), "div": quotient,
    "mod": lambda left, right: left - right * quotient(left, right),
}
COMPARISONS = {name: getattr(operator, name) for name in ("eq", "ne", "lt", "le", "gt", "ge")}
UNARY = {"neg": operator.neg, "not": operator.invert, "abs": abs}
# How many entries each takes, and which of them it puts back.
SHUFFLES = {"dup": (1, [0, 0]), "drop": (1, []), "swap": (2, [1, 0]), "over": (2, [0, 1, 0]),
            "rot": (3, [2, 0, 1])}


def fit(number, kind):
    number &= (1 << kind.bits) - 1
    return signed(number, kind.bits) if kind.is_signed else number


def combine(name, first, second):
    (left, kind), (right, _) = first, second
    if name in ("shr", "shra"):
        left, right = fit(left, Kind(kind.bits, name == "shra")), right & MASK
    elif kind == GENERIC and (name == "div" or name in COMPARISONS):
        left, right = signed(left, 64), signed(right & MASK, 64)
    if name in COMPARISONS:
        return int(COMPARISONS[name](left, right)), GENERIC
    if name in ("div", "mod") and not right:
        raise Unknown
    return fit(BINARY[name](left, right), kind), kind


def number_of_block(text):
    return int.from_bytes(bytes(int(word, 16) for word in text.partition("block:")[2].split()),
                          "little")


def size_of(text):
    """How many bytes the operation takes, which readelf does not say."""
    name, _, operand = text.removeprefix("GNU_").partition(": ")
    fixed = {"addr": 8, "bra": 2, "skip": 2, "deref_size": 1, "pick": 1, "entry": 2}
    if sized := re.fullmatch(r"const(\d)[su]", name):
        return 1 + int(sized[1])
    if name in fixed:
        return 1 + fixed[name]
    if name in ("constu", "plus_uconst"):
        return 1 + max(1, (int(operand).bit_length() + 6) // 7)
    if name.startswith(("breg", "fbreg", "consts")):
        return 2 + max(int(operand), ~int(operand)).bit_length() // 7
    if typed := re.fullmatch(r"convert <(\w+)>", name):
        return 1 + max(1, (int(typed[1], 16).bit_length() + 6) // 7)
    if operand:
        raise Unknown
    return 1


def jump(operations, index, distance):
    while distance > 0 and index < len(operations):
        distance, index = distance - size_of(operations[index]), index + 1
    while distance < 0 < index:
        distance, index = distance + size_of(operations[index - 1]), index - 1
    return index


class Evaluator:
    """`machine` is a stopped.Machine, `entry` the function's address, and `dies` are by offset."""

    def __init__(self, machine, frame_base, entry, at_entry, dies):
        self.machine, self.frame_base, self.entry, self.dies = machine, frame_base, entry, dies
        self.at_entry = at_entry

    def contents(self, expression, size, hole):
        """The object's bytes, with the byte `hole` for those that are not known."""
        expression = re.sub(r"DW_OP_(?:GNU_)?entry_value: \(DW_OP_reg(\d+) \(\w+\)\)",
                            r"DW_OP_entry: \1", expression)
        operations = [text.strip().removeprefix("DW_OP_") for text in expression.split(";")]
        whole, filled, pending = 0, 0, []
        for text in [*operations, f"piece: {size}"]:
            if piece := re.match(r"piece: (\d+)|bit_piece: size: (\d+) offset: (\d+)", text):
                bits, skip = int(piece[2] or int(piece[1]) * 8), int(piece[3] or 0)
                length = (bits + skip + 7) // 8
                try:
                    number = self.piece(pending, length) >> skip
                except (Unknown, Fault):
                    number = int.from_bytes(bytes([hole]) * length, "little")
                whole |= (number & (1 << bits) - 1) << filled
                filled, pending = filled + bits, []
            elif text != "GNU_uninit":
                pending.append(text)
        return (whole & (1 << size * 8) - 1).to_bytes(size, "little")

    def piece(self, operations, size):
        if not operations:
            raise Unknown
        if register := re.match(r"reg(\d+)", operations[0]):
            return self.register(register[1])
        if operations[0].startswith("implicit_value"):
            return number_of_block(operations[0])
        if operations[-1] == "stack_value":
            return self.compute(operations)
        return self.load(self.compute(operations), size)

    def register(self, number):
        if int(number) >= len(REGISTERS):
            raise Unknown
        return self.machine.register(REGISTERS[int(number)])

    def load(self, address, size):
        return int.from_bytes(self.machine.read(address, size), "little")

    def base(self):
        register = re.match(r"DW_OP_reg(\d+)", self.frame_base)
        return self.register(register[1]) if register else self.machine.cfa()

    def convert(self, number, text):
        """`number` in the type that the operation names, and that type."""
        offset = int(re.search(r"<(\w+)>", text)[1], 16)
        if not offset:
            return number & MASK, GENERIC
        die = self.dies[offset]
        kind = Kind(8 * die.number("byte_size"), is_signed(die))
        if "float" in die.text("encoding"):
            raise Unknown
        return fit(number, kind), kind

    def leaf(self, name, operand):
        """The number that the operation pushes, if it takes nothing from the stack."""
        if name.startswith("lit"):
            return int(name[3:])
        if re.fullmatch(r"const\d?[su]", name):
            return int(operand, 0)
        if re.fullmatch(r"breg\d+", name):
            return self.register(name[4:]) + int(operand)
        if name == "fbreg":
            return self.base() + int(operand)
        if name == "addr":
            return int(operand, 16) + self.machine.bias
        if name == "entry":
            return self.entry_register(int(operand))
        raise Unknown

    def entry_register(self, number):
        if self.at_entry or number >= len(REGISTERS):
            return self.register(number)
        return self.machine.at_entry(self.entry, self.machine.cfa())[REGISTERS[number]]

    def step(self, stack, name, text):
        """Each entry of the stack is a number and its type."""
        operand = text.rpartition(": ")[2]
        if name in SHUFFLES:
            count, order = SHUFFLES[name]
            stack[-count:] = [stack[index - count] for index in order]
        elif name == "pick":
            stack.append(stack[-1 - int(operand)])
        elif name in ("deref", "deref_size"):
            size = 8 if name == "deref" else int(operand)
            stack.append((self.load(stack.pop()[0], size), GENERIC))
        elif name == "convert":
            stack.append(self.convert(stack.pop()[0], text))
        elif name == "const_type":
            stack.append(self.convert(number_of_block(text), text))
        elif name == "plus_uconst" or name in UNARY:
            number, kind = stack.pop()
            number = UNARY[name](signed(number & (1 << kind.bits) - 1, kind.bits)
                                 ) if name in UNARY else number + int(operand)
            stack.append((fit(number, kind), kind))
        elif name in BINARY or name in COMPARISONS:
            right = stack.pop()
            stack.append(combine(name, stack.pop(), right))
        else:
            stack.append((self.leaf(name, operand) & MASK, GENERIC))

    def compute(self, operations):
        stack, index = [], 0
        while index < len(operations) and operations[index] != "stack_value":
            text = operations[index].removeprefix("GNU_")
            name, index = re.match(r"\w*", text)[0], index + 1
            if name not in ("bra", "skip"):
                self.step(stack, name, text)
            elif name == "skip" or stack.pop()[0]:
                index = jump(operations, index, int(text.rpartition(": ")[2]))
        return stack[-1][0] & (1 << max(stack[-1][1].bits, 64)) - 1
