"""Reading probe definitions and traces, and what binutils say about a program."""
import re
from dataclasses import dataclass

from . import FIXTURES
from .process import run


@dataclass
class Definition:
    """One line of -D, kprobe_events or uprobe_events."""
    kind: str  # "p" or "r"
    group: str
    event: str
    place: str
    arguments: dict

    @property
    def offset(self):
        """A uprobe's offset in its file."""
        return int(self.place.rpartition(":")[2], 16)


def definitions(result):
    found = []
    for line in result.lines:
        head, place, *arguments = line.split()
        kind, group, event = re.fullmatch(r"([pr])\d*:([\w-]+)/(\w+)", head).groups()
        named = (text.split("=", 1) if "=" in text else (f"arg{number}", text)
                 for number, text in enumerate(arguments, 1))
        found.append(Definition(kind, group, event, place, dict(named)))
    return found


@dataclass
class Hit:
    command: str
    event: str
    place: str
    values: dict  # of numbers and strings


def parse_trace(text):
    def value(word):
        return int(word, 0) if re.fullmatch(r"-?\d+|0x[0-9a-f]+", word) else word.strip('"')

    lines = re.findall(r"^ *(.+)-\d+ +\[\d+\] \S+ +[\d.]+: (\w+): \((.*?)\)(.*)$", text, re.M)
    return [Hit(command, event, place,
                {name: value(word) for name, word in re.findall(r'(\w+)=(".*?"|\S+)', fields)})
            for command, event, place, fields in lines]


def trace(guest, command):
    """Runs `command` with every defined probe enabled, and returns the hits."""
    return parse_trace(guest.run(f"""
        while IFS=':/ ' read -r _ group _; do echo "$group:*"; done <$T/dynamic_events >/run/groups
        cat /run/groups >$T/set_event
        {{ {command}; }} >&2
        : >$T/set_event
        cat $T/trace""").stdout)


def installed(guest):
    return definitions(guest.run("cat $T/dynamic_events"))


def line_of(source, text):
    """The number of the first line that holds `text`, in a fixture or at an absolute path."""
    lines = (FIXTURES / source).read_text().split("\n")
    return next(number for number, line in enumerate(lines, 1) if text in line)


def symbols(path, kinds="tTW"):
    """(name, address) of each function, or of each symbol of nm's `kinds`."""
    rows = (line.split(None, 2) for line in run("nm", "--defined-only", path).lines)
    return [(name, int(address, 16)) for address, kind, name in rows if kind in kinds]


def file_offset(program, address):
    for line in run("readelf", "-lW", program).lines:
        if line.split()[:1] == ["LOAD"]:
            offset, start, _, size = (int(word, 16) for word in line.split()[1:5])
            if start <= address < start + size:
                return address - start + offset
    raise AssertionError(f"{address:#x} is not in {program}")


def symbol_offsets(program, pattern):
    return sorted(file_offset(program, address) for name, address in symbols(program)
                  if re.fullmatch(pattern, name))


def instructions(program, function, objdump="objdump"):
    """(offset in the function, text), by objdump."""
    listing = run(objdump, "--no-show-raw-insn", f"--disassemble={function}", program).stdout
    rows = [(int(address, 16), text) for address, text in re.findall(r"^ +(\w+):\t(.*)", listing,
                                                                     re.M)]
    return [(address - rows[0][0], text) for address, text in rows]


def statement_offsets(program, source):
    """For each line of `source`, the file offsets where a statement of it starts, by readelf."""
    table = run("readelf", "-W", "--debug-dump=decodedline", program).stdout
    rows = re.findall(rf"^(?:\S*/)?{re.escape(source)} +(\d+) +(0x\w+) .*x$", table, re.M)
    bias = file_offset(program, int(rows[0][1], 16)) - int(rows[0][1], 16)
    offsets = {}
    for line, address in rows:
        offsets.setdefault(int(line), set()).add(int(address, 16) + bias)
    return offsets


def numbered_lines(listing):
    """The lines of -L that can be probed, by number."""
    return {int(line[:7]): line[9:] for line in listing.lines[1:] if line[:7].strip()}


def variables(listing):
    """(type, name) of each variable that -V lists."""
    return [tuple(line.split("\t")[2:4]) for line in listing.lines
            if line.startswith("\t\t") and "(No matched" not in line]
