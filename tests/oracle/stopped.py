"""Inside gdb: a stopped program, and the variables that its source could name there."""
import struct

import gdb

from .expression import Unseen
from .fetch import MASK, Fault

POINTERS = gdb.TYPE_CODE_PTR, gdb.TYPE_CODE_REF, gdb.TYPE_CODE_RVALUE_REF
SCALARS = (*POINTERS, gdb.TYPE_CODE_INT, gdb.TYPE_CODE_CHAR, gdb.TYPE_CODE_BOOL,
           gdb.TYPE_CODE_ENUM, gdb.TYPE_CODE_FLT)
RECORDS = gdb.TYPE_CODE_STRUCT, gdb.TYPE_CODE_UNION


class Machine:
    """`calls` has, for the entries that are watched, the registers of each call by its frame."""

    def __init__(self, bias, calls=None):
        self.bias, self.frame, self.registers, self.calls = bias, gdb.newest_frame(), {}, calls

    def at_entry(self, entry, frame):
        if entry not in self.calls:
            raise Unseen
        if frame not in self.calls[entry]:
            raise Fault
        return self.calls[entry][frame]

    def register(self, name):
        if name not in self.registers:
            self.registers[name] = int(self.frame.read_register(name)) & MASK
        return self.registers[name]

    def read(self, address, size):
        try:
            return bytes(gdb.selected_inferior().read_memory(address, size))
        except (gdb.MemoryError, OverflowError):
            raise Fault from None

    def cfa(self):
        frame = self.frame
        while frame.type() == gdb.INLINE_FRAME:
            frame = frame.older()
        return int(frame.older().read_register("rsp"))


def frames_at(address):
    """The blocks of each function at `address`: outermost function and innermost block first."""
    frames, blocks, block = [], [], gdb.block_for_pc(address)
    # A lambda's block lies in that of the function around it, though its code does not.
    while block and not block.is_static and block.start <= address < block.end:
        blocks.append(block)
        if block.function:
            frames.insert(0, blocks)
            blocks = []
        block = block.superblock
    return frames


def visible(blocks, line):
    """Symbols by name. An inner one hides an outer one from its declaration on."""
    symbols = {}
    for block in blocks:
        for name, symbol in named(block):
            if symbol.is_variable or symbol.is_argument or is_named_constant(symbol):
                inner = symbols.get(name)
                if not inner or inner.line > line >= symbol.line:
                    symbols[name] = symbol
    return symbols


def named(block):
    """Numbers the parameters of a pack, as GCC does itself."""
    symbols = list(block)
    names = [symbol.name if symbol.is_argument else None for symbol in symbols]
    for index, symbol in enumerate(symbols):
        is_in_pack = symbol.is_argument and names.count(symbol.name) > 1 and symbol.name != "this"
        yield symbol.name + f"#{names[:index].count(symbol.name)}" * is_in_pack, symbol


def is_named_constant(symbol):
    return symbol.is_constant and symbol.type.code != gdb.TYPE_CODE_ENUM


def select(value, steps):
    for member, index in steps:
        if member and value.type.strip_typedefs().code in POINTERS:
            value = value.referenced_value()
        value = value[member or int(index)]
    return value


def number_of(value):
    """What gdb prints for a scalar, a float as its bits; None if it prints no value."""
    kind = value.type.strip_typedefs()
    if kind.code not in SCALARS or value.is_optimized_out:
        return None
    if kind.code == gdb.TYPE_CODE_FLT:
        return int.from_bytes(struct.pack("f" if kind.sizeof == 4 else "d", float(value)), "little")
    if kind.code in POINTERS[1:] and kind.target().strip_typedefs().code in SCALARS:
        return number_of(value.referenced_value())
    if kind.code in POINTERS:
        if "<synthetic" in value.format_string(symbols=False, deref_refs=False, max_elements=1):
            return None
        if kind.code != gdb.TYPE_CODE_PTR:
            value = value.referenced_value().address
        return int(value) & MASK
    return int(value)


def printed(read, steps):
    """number_of() a member of what read() returns."""
    try:
        return number_of(select(read(), steps))
    except (gdb.error, TypeError):
        return None


def random_access(name, kind, chooser):
    """A way from a variable through members and pointers to a scalar, or None."""
    text, arrow = name, "."
    for _ in range(5):
        kind = kind.strip_typedefs()
        if kind.code in POINTERS and kind.target().strip_typedefs().code in RECORDS and (
                text == name or chooser.random() < 0.3):
            kind, arrow = kind.target().strip_typedefs(), "->"
        if kind.code in RECORDS and not kind.dynamic:
            fields = [field for field in kind.fields() if hasattr(field, "bitpos")
                      and not field.artificial]
            if not fields:
                return None
            field = chooser.choice(fields)
            if field.name and not field.is_base_class:
                text, arrow = f"{text}{arrow}{field.name}", "."
            kind = field.type
        elif kind.code == gdb.TYPE_CODE_ARRAY and not kind.dynamic and kind.range()[1] >= 0:
            text, kind = f"{text}[{chooser.randint(0, kind.range()[1])}]", kind.target()
        else:
            usable = kind.code in SCALARS and kind.code != gdb.TYPE_CODE_FLT
            return text if usable and text != name else None
    return None
