"""Evaluates a DWARF location, in readelf's words, on a stopped program's real numbers.

gdb 13 ignores location views. This is the judge where that makes a difference.
"""
import operator
import re

from .fetch import MASK, Fault, signed
from .layout import is_signed

REGISTERS = "rax rdx rcx rbx rsi rdi rbp rsp r8 r9 r10 r11 r12 r13 r14 r15".split()
BINARY = {
    "plus": operator.add, "minus": operator.sub, "mul": operator.mul, "and": operator.and_,
    "or": operator.or_, "xor": operator.xor, "shr": operator.rshift,
    "shl": lambda left, right: left << min(right, 64),
    "shra": lambda left, right: signed(left, 64) >> right,
}
UNARY = {"neg": operator.neg, "not": operator.invert}


class Unknown(Exception):
    """The value is not there, or needs an operation that no probe could follow."""


class Evaluator:
    """`machine` has register(name), read(address, size), cfa() and bias. `dies` are by offset."""

    def __init__(self, machine, frame_base, at_entry, dies):
        self.machine, self.frame_base, self.at_entry = machine, frame_base, at_entry
        self.dies = dies

    def contents(self, expression, size, hole):
        """The object's bytes, with the byte `hole` for those that are not known."""
        expression = re.sub(r"DW_OP_(?:GNU_)?entry_value: \(DW_OP_reg(\d+) \(\w+\)\)",
                            r"DW_OP_breg\1: 0" if self.at_entry else "DW_OP_entry", expression)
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
            data = bytes(int(word, 16) for word in operations[0].partition("block:")[2].split())
            return int.from_bytes(data, "little")
        if operations[-1] == "stack_value":
            return self.compute(operations[:-1])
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

    def convert(self, number, offset):
        if not offset:
            return number
        kind = self.dies[offset]
        bits = 8 * kind.number("byte_size")
        if bits > 64 or "float" in kind.text("encoding"):
            raise Unknown
        number &= (1 << bits) - 1
        return signed(number, bits) if is_signed(kind) else number

    def compute(self, operations):
        stack = []
        for text in operations:
            name, operand = re.match(r"\w*", text)[0], text.rpartition(": ")[2]
            if name.startswith("lit"):
                number = int(name[3:])
            elif re.fullmatch(r"const\d?[su]", name):
                number = int(operand, 0)
            elif re.fullmatch(r"breg\d+", name):
                number = self.register(name[4:]) + int(operand)
            elif name == "fbreg":
                number = self.base() + int(operand)
            elif name == "addr":
                number = int(operand, 16) + self.machine.bias
            elif name == "plus_uconst":
                number = stack.pop() + int(operand)
            elif name in ("deref", "deref_size"):
                number = self.load(stack.pop(), 8 if name == "deref" else int(operand))
            elif name == "dup":
                number = stack[-1]
            elif name in ("convert", "GNU_convert"):
                number = self.convert(stack.pop(), int(re.search(r"<(\w+)>", text)[1], 16))
            elif name in UNARY:
                number = UNARY[name](stack.pop())
            elif name in BINARY:
                right = stack.pop()
                number = BINARY[name](stack.pop(), right)
            else:
                raise Unknown
            stack.append(number & MASK)
        return stack[-1]
