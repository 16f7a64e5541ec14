"""What a plain libdw walk (walk.c) finds in a file."""
import functools
import os
import re
from collections import defaultdict
from pathlib import Path

from harness.process import run


class Walk:
    def __init__(self, compile):
        self.program = compile(Path(__file__).with_name("walk.c"), "-O2 -ldw")

    def rows(self, what, path, every=1):
        return (line.split(" ", 2)
                for line in run(self.program, what, path, every, timeout=900).lines)

    def lines(self, path, every):
        """FILE:LINE of the statements in every so many units."""
        return sorted({f"{short_path(source)}:{line}"
                       for _, line, source in self.rows("lines", path, every)})

    def statements(self, path):
        """For each FILE:LINE, where its statements start. Code that the linker dropped is not."""
        text = [(int(start, 16), int(size, 16)) for start, size in re.findall(
            r"PROGBITS +(\w+) \w+ (\w+) \w+ +W?AX", run("readelf", "-SW", path).stdout)]
        places = defaultdict(set)
        for address, line, source in self.rows("lines", path):
            if any(0 <= int(address, 16) - start < size for start, size in text):
                places[f"{short_path(source)}:{line}"].add(int(address, 16))
        return places

    def ranges(self, path):
        return [[int(word, 16) for word in row] for row in self.rows("ranges", path)]

    def functions(self, path, every=1):
        """For each name, the entry address of each body and inlined copy, with which it is."""
        entries = defaultdict(list)
        for kind, address, name in self.rows("functions", path, every):
            entries[name].append((int(address, 16), kind))
        return entries


@functools.cache
def short_path(path):
    """As someone would type it: the last three components at most."""
    return "/".join(os.path.normpath(path).lstrip("/").split("/")[-3:])
