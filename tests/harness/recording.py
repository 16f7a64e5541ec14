"""Writes perf.data with known contents and no privilege. Debian's perf reads what it writes."""
import os
import re
import struct
from dataclasses import dataclass

from .process import run

IP, TID, TIME, ADDR, CALLCHAIN, CPU, PERIOD, RAW, IDENTIFIER = (
    1 << bit for bit in (0, 1, 2, 3, 5, 7, 8, 10, 16))
KERNEL, USER = 1, 2
IN_KERNEL, IN_USER = 2**64 - 128, 2**64 - 512
SECOND = 10**9
BASE = 0x555555554000
FAULT = object()  # a string that the kernel could not read
TYPES = {"s8": ("b", "%d"), "s32": ("i", "%d"), "u32": ("I", "%u"), "s64": ("q", "%Ld"),
         "x64": ("Q", "0x%Lx"), "string": ("I", '\\"%s\\"')}


def padded(data, size=8):
    data = data.encode(errors="surrogateescape") if isinstance(data, str) else data
    return data + bytes(size - len(data) % size)


def build_id(path):
    return re.search(r"Build ID: (\w+)", run("readelf", "-n", path).stdout)[1]


class Program:
    """An ELF file as the loader would map it at `base`: program["main"] is a run-time address."""

    def __init__(self, path, base=BASE):
        self.path = path
        listing = run("readelf", "-lW", path).stdout
        self.base = base if "file type is DYN" in listing else 0
        offset, address, size = (int(number, 16) for number in re.search(
            r"LOAD +(\w+) (\w+) \w+ (\w+) \w+ R E", listing).groups())
        self.text = (self.base + address & ~0xfff, (address % 4096 + size + 4095) & ~0xfff,
                     offset & ~0xfff)
        self.symbols = {words[2]: int(words[0], 16)
                        for words in map(str.split, run("nm", path).lines) if len(words) == 3}

    def __getitem__(self, name):
        return self.base + self.symbols[name]


@dataclass
class Event:
    name: str
    id: int
    sampled: int
    fields: dict = None  # name to type, for a probe
    returns: bool = False
    format: str = ""


class Recording:
    def __init__(self, order="<", release="6.1.0-made-up", lock_depth=False, identified=True):
        self.order, self.release, self.lock_depth = order, release, lock_depth
        self.sampled = IP | TID | TIME | CPU | PERIOD | (IDENTIFIER if identified else 0)
        self.events, self.records, self.build_ids = [], [], {}
        self.now = 100 * SECOND
        self.times = []

    def pack(self, layout, *values):
        return struct.pack(self.order + layout, *values)

    def clock(self, extra=0):
        self.events.append(Event("cpu-clock", len(self.events) + 1, self.sampled | extra))
        return self.events[-1]

    def probe(self, name, extra=0, returns=False, **fields):
        event = Event(name, len(self.events) + 1, self.sampled | RAW | extra, fields, returns)
        addresses = ["__probe_func", "__probe_ret_ip"] if returns else ["__probe_ip"]
        common = [("unsigned short", "common_type", 2), ("unsigned char", "common_flags", 1),
                  ("unsigned char", "common_preempt_count", 1), ("int", "common_pid", 4)]
        common += [("int", "common_lock_depth", 4)] * self.lock_depth
        own = [("unsigned long", address, 8) for address in addresses] + [
            ({"string": "__data_loc char[]", "x64": "u64"}.get(kind, kind), field,
             struct.calcsize(TYPES[kind][0])) for field, kind in fields.items()]
        offset, event.format = 0, f"name: {name.split(':')[1]}\nID: {event.id}\nformat:\n"
        for part in common, own:
            for kind, field, size in part:
                event.format += (f"\tfield:{kind} {field};\toffset:{offset};\tsize:{size};"
                                 f"\tsigned:{int(kind[0] in 'si_')};\n")
                offset += size
            event.format += "\n"
        event.format += 'print fmt: "({}){}", {}\n'.format(
            " <- ".join("%lx" for _ in addresses),
            "".join(f" {field}={TYPES[kind][1]}" for field, kind in fields.items()),
            ", ".join(f"__get_str({field})" if "char" in kind else f"REC->{field}"
                      for kind, field, _ in own))
        self.events.append(event)
        return event

    def record(self, kind, body=b"", misc=0):
        return self.pack("IHH", kind, misc, 8 + len(body)) + body

    def side_band(self, kind, body, pid, tid, misc=0):
        self.now += 1000
        body += self.pack("iiQII", pid, tid, self.now, 0, 0)
        if self.sampled & IDENTIFIER:
            body += self.pack("Q", 1)
        self.records.append(self.record(kind, body, misc))

    def comm(self, name, pid=10, tid=None, exec=False):
        self.side_band(3, self.pack("ii", pid, tid or pid) + padded(name), pid, tid or pid,
                       exec << 13)

    def fork(self, parent, pid, tid=None):
        self.side_band(7, self.pack("iiiiQ", pid, parent, tid or pid, parent, self.now), parent,
                       parent)

    def mmap(self, path, start, size, offset, pid=10, id=None):
        mode = KERNEL if pid == -1 else USER
        self.side_band(1, self.pack("iiQQQ", pid, max(pid, 0), start, size, offset)
                       + padded(str(path)), pid, max(pid, 0), mode)
        if id:
            self.build_ids[re.sub(r"\].*", "]", str(path))] = id, mode

    def start(self, program, pid=10, name=None):
        self.comm(name or program.path.name, pid, exec=True)
        self.mmap(program.path, *program.text, pid, build_id(program.path))

    def lost(self, count):
        self.side_band(2, self.pack("QQ", 1, count), 10, 10)

    def round(self):
        self.records.append(self.record(68))

    def raw(self, event, ip, tid, values):
        data = self.pack("HBBi", event.id, 1, 2, tid) + self.pack("i", 3) * self.lock_depth
        data += self.pack("Q", ip) * (1 + event.returns)
        texts, start = b"", len(data) + sum(struct.calcsize(TYPES[kind][0])
                                            for kind in event.fields.values())
        for field, kind in event.fields.items():
            value = values[field]
            if kind == "string":
                text = b"" if value is FAULT else value.encode(errors="surrogateescape") + b"\0"
                value = len(text) << 16 | start + len(texts)
                texts += text
            data += self.pack(TYPES[kind][0], value)
        data += texts + bytes(-(len(data) + len(texts) + 4) % 8)
        return self.pack("I", len(data)) + data

    def sample(self, event, ip, *callers, pid=10, tid=None, cpu=0, after=1000, period=1, addr=0,
               **values):
        """Happens `after` nanoseconds from the last record."""
        self.now += after
        self.times.append(self.now)
        body = self.pack("Q", event.id) if event.sampled & IDENTIFIER else b""
        body += self.pack("QiiQ", ip, pid, tid or pid, self.now)
        body += self.pack("Q", addr) if event.sampled & ADDR else b""
        body += self.pack("IIQ", cpu, 0, period)
        if event.sampled & CALLCHAIN:
            chain = []
            for address in ip, *callers:
                context = IN_KERNEL if address >> 63 else IN_USER
                chain += [address] if context in chain else [context, address]
            body += self.pack(f"{len(chain) + 1}Q", len(chain), *chain)
        if event.sampled & RAW:
            body += self.raw(event, ip, tid or pid, values)
        self.records.append(self.record(9, body, KERNEL if ip >> 63 else USER))

    def attr(self, event):
        kind, config = (1, 0) if event.fields is None else (2, event.id)
        sample_id_all = bytes([0, 0, 4 if self.order == "<" else 32]).ljust(8, b"\0")
        return (self.pack("IIQQQQ", kind, 128, config, 1, event.sampled, 0)
                + sample_id_all).ljust(128, b"\0")

    def string(self, text):
        return self.pack("I", len(padded(text, 64))) + padded(text, 64)

    def tracing_data(self):
        page = ("\tfield: u64 timestamp;\toffset:0;\tsize:8;\tsigned:0;\n"
                "\tfield: local_t commit;\toffset:8;\tsize:8;\tsigned:1;\n").encode()
        probes = [event for event in self.events if event.format]
        data = b"\x17\x08\x44tracing0.6\0" + self.pack("BBI", self.order == ">", 8, 4096)
        data += b"header_page\0" + self.pack("Q", len(page)) + page
        data += b"header_event\0" + self.pack("QII", 0, 0, len(probes))
        for event in probes:
            data += event.name.split(":")[0].encode() + b"\0"
            data += self.pack("IQ", 1, len(event.format)) + event.format.encode()
        strings = self.constant_strings()
        return data + self.pack("II", 0, len(strings)) + strings + self.pack("Q", 0)

    def constant_strings(self):
        return b""

    def features(self):
        events = self.pack("II", len(self.events), 128) + b"".join(
            self.attr(event) + self.pack("I", 1) + self.string(event.name)
            + self.pack("Q", event.id) for event in self.events)
        topology = (self.pack("I", 1) + self.string("0-3") + self.pack("I", 2) + self.string("0-1")
                    + self.string("2-3") + self.pack("8I", 0, 0, 0, 0, 1, 0, 1, 0))
        return {3: self.string("made-up"), 4: self.string(self.release), 6: self.string("x86_64"),
                7: self.pack("II", 4, 4), 12: events, 13: topology,
                21: self.pack("QQ", min(self.times, default=0), max(self.times, default=0))}

    def listed_builds(self):
        return b"".join(
            self.record(0, self.pack("i20sB3x", -1, bytes.fromhex(id), len(id) // 2)
                        + padded(path, 64), mode | 1 << 15)
            for path, (id, mode) in self.build_ids.items())

    def head(self, data_size):
        """All that comes before, and all that comes after, `data_size` bytes of records."""
        features = self.features() | {1: self.tracing_data(), 2: self.listed_builds()}
        count = len(self.events)
        start = 104 + count * (8 + 144)
        before = self.pack("7Q16xQ24x", 0x32454c4946524550, 104, 144, 104 + 8 * count, 144 * count,
                           start, data_size, sum(1 << bit for bit in features))
        before += b"".join(self.pack("Q", event.id) for event in self.events)
        before += b"".join(self.attr(event) + self.pack("QQ", 104 + 8 * n, 8)
                           for n, event in enumerate(self.events))
        table, bodies = b"", b""
        for _, body in sorted(features.items()):
            table += self.pack("QQ", start + data_size + 16 * len(features) + len(bodies),
                               len(body))
            bodies += body
        return before, table + bodies

    def file(self):
        data = b"".join(self.records)
        return data.join(self.head(len(data)))

    def pipe_head(self):
        tracing = self.tracing_data()
        tracing += bytes(-len(tracing) % 8)
        return b"".join([
            self.pack("QQ", 0x32454c4946524550, 16),
            *(self.record(64, self.attr(event) + self.pack("Q", event.id))
              for event in self.events),
            *(self.record(80, self.pack("Q", bit) + padded(body))
              for bit, body in self.features().items() if bit != 13),
            self.record(66, self.pack("II", len(tracing), 0)), tracing])

    def pipe(self):
        return self.pipe_head() + b"".join(self.records)

    def save(self, folder, name="perf.data"):
        (folder / name).write_bytes(self.file())
        return folder / name


def calls(program, extra=0, clock=False, **options):
    """What paths.c does in 20 turns, by two processes on two CPUs: 5 by outer, 5 right, 10 left."""
    made = Recording(**options)
    event = made.clock(extra) if clock else made.probe("probe_paths:hit", extra, number="s32",
                                                       text="string")
    made.start(program)
    made.fork(10, 20)
    made.comm("child", 20)
    for turn in range(20):
        path = [["hit", "left", "outer"], ["hit", "right"], ["hit", "left"], ["left"]][turn % 4]
        made.sample(event, *(program[name] + 9 for name in (*path, "main")), cpu=turn % 2,
                    pid=20 if turn >= 15 else 10, period=100 if clock else 1, after=10**6,
                    number=turn % 3 - 1, text="right" if turn % 4 == 1 else "left")
        if turn % 7 == 0:
            made.round()
    return made


def perf(kp, *arguments, **options):
    """Debian's perf, in the folder and with the home of `kp`."""
    # As root it would look for files in the mount namespace of whatever has a made-up PID.
    apart = ["unshare", "-pf", "--kill-child", "--mount-proc"] if os.geteuid() == 0 else []
    return run(*apart, "perf", *arguments, cwd=kp.cwd, env={"HOME": kp.home}, **options)
