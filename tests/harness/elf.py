"""A 64-bit ELF file as bytes, for tests that damage one."""
import re
import struct
from dataclasses import dataclass

from .process import run

SECTION_HEADER = struct.Struct("<IIQQQQIIQQ")
SHF_COMPRESSED = 0x800


@dataclass
class Section:
    header: int  # where its header is
    offset: int
    size: int


@dataclass
class Attribute:
    entry: int  # the offset of its entry in .debug_info
    tag: str
    name: str
    offset: int
    value: str


class Elf:
    def __init__(self, path=None, data=None):
        self.path = path
        self.data = bytearray(path.read_bytes() if data is None else data)
        (self.table,) = struct.unpack_from("<Q", self.data, 0x28)
        count, names = struct.unpack_from("<HH", self.data, 0x3c)
        places = [self.table + index * SECTION_HEADER.size for index in range(count)]
        headers = [SECTION_HEADER.unpack_from(self.data, place) for place in places]
        self.sections = {}
        for place, header in zip(places, headers):
            start = headers[names][4] + header[0]
            name = self.data[start:self.data.index(0, start)].decode()
            self.sections[name] = Section(place, header[4], header[5])

    def read(self, name):
        section = self.sections[name]
        return bytes(self.data[section.offset:section.offset + section.size])

    def patch(self, name, offset, data):
        start = self.sections[name].offset + offset
        self.data[start:start + len(data)] = data
        return self

    def replace(self, name, data, flags=0):
        """Gives a section new contents, at the end of the file."""
        self.data += bytes(-len(self.data) % 8)
        section = self.sections[name]
        section.offset, section.size = len(self.data), len(data)
        struct.pack_into("<Q", self.data, section.header + 8, flags)
        struct.pack_into("<QQ", self.data, section.header + 24, section.offset, section.size)
        self.data += data
        return self

    def replace_compressed(self, name, packed, size, kind=1):
        """`kind` is 1 for zlib and 2 for zstd; `size` is what `packed` claims to inflate to."""
        return self.replace(name, struct.pack("<IIQQ", kind, 0, size, 1) + packed, SHF_COMPRESSED)

    def units(self):
        """The offset of each unit in .debug_info."""
        info, offset = self.read(".debug_info"), 0
        while offset < len(info):
            yield offset
            offset += 4 + int.from_bytes(info[offset:offset + 4], "little")

    def attributes(self):
        """Each attribute of each entry, as readelf finds them in the file at `path`."""
        entry = tag = None
        for line in run("readelf", "-wi", self.path).lines:
            if found := re.match(r" <\d+><(\w+)>: .*\(DW_TAG_(\w+)\)", line):
                entry, tag = int(found[1], 16), found[2]
            elif found := re.match(r" +<(\w+)> +DW_AT_(\w+) *: (.*)", line):
                yield Attribute(entry, tag, found[2], int(found[1], 16), found[3])

    def save(self, path):
        path.write_bytes(self.data)
        path.chmod(0o755)
        return path
