"""What the kernel would record for a fetch argument, given a stopped x86-64 program."""
import re

MASK = (1 << 64) - 1


class Fault(Exception):
    """The fetch reads memory that is not there."""


def follow(fetch, machine, size=8):
    """Only the outermost load has the size of the type; the others load pointers."""
    if load := re.fullmatch(r"([+-])u?(\w+)\((.*)\)", fetch):
        return int.from_bytes(machine.read(address(load, machine), size), "little")
    if fetch.startswith("@0x"):
        return int.from_bytes(machine.read(int(fetch[1:], 16), size), "little")
    if fetch.startswith("%"):
        return machine.register(fetch[1:] if fetch[1] == "r" else f"r{fetch[1:]}")
    if fetch.startswith("\\"):
        return int(fetch[1:], 0) & MASK
    if fetch == "$stack":
        return machine.register("rsp")
    raise ValueError(f"not a fetch for a uprobe: {fetch}")


def address(load, machine):
    return follow(load[3], machine) + int(load[1] + load[2], 0) & MASK


def signed(number, bits):
    return number - (1 << bits) if number >> bits - 1 & 1 else number


def scalars(argument):
    """The argument; for an array its first and last element, and for a string its first byte."""
    array = re.fullmatch(r"(\w(\d+))\[(\d+)\]", argument["type"].replace("string", "x8[1]"))
    if not array:
        return [argument]
    offset, rest = re.fullmatch(r"([+-]\w+)(\(.*)", argument["fetch"]).groups()
    return [{"expression": f"{argument['expression']}[{index}]", "type": array[1],
             "fetch": f"{int(offset, 0) + index * int(array[2]) // 8:+}{rest}"}
            for index in {0, int(array[3]) - 1}]


def record(fetch, kind, machine):
    """The number that the trace shows, and how many bits it has."""
    if field := re.fullmatch(r"b(\d+)@(\d+)/(\d+)", kind):
        width, lowest, container = map(int, field.groups())
        return follow(fetch, machine, container // 8) >> lowest & (1 << width) - 1, width
    sign, bits = kind[0], int(kind[1:])
    number = follow(fetch, machine, bits // 8) & (1 << bits) - 1
    return signed(number, bits) if sign == "s" else number, bits
