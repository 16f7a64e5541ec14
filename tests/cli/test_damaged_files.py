"""Whatever a file holds, kp answers or says what is wrong, in bounded time and memory."""
import gzip
import lzma
import os
import random
import resource
import struct
import subprocess
import zlib

import pytest

from harness.elf import Elf
from harness.probes import definitions, symbol_offsets
from harness.process import Result, decode, run

MIB = 1 << 20
VALUES = ["values.c", "values_other.c"]
POINTS = ["points.c", "points_other.c"]
QUERIES = [
    ["-D", "* $vars"],
    ["-D", "inspect:7 record->next->part.numbers[1] record->right file_part.tag local[1]"],
    ["-V", "inspect:7", "--externs", "--range"],
    ["-L", "values.c"],
    ["-D", "by_value%return $retval $params"],
    ["-F"],
]


@pytest.fixture
def bounded(kp, tmp_path):
    """Runs kp probe with 5 s of CPU time; it must stay under 1 GB, and explain any failure."""
    sanitized = b"__asan_init" in kp.path.read_bytes()
    seconds = 60 if sanitized else 5

    def probe(*arguments):
        __tracebackhide__ = True
        argv = [str(word) for word in (kp.path, "probe", *arguments)]
        with open(tmp_path / "out", "w+b") as out, open(tmp_path / "err", "w+b") as err:
            child = subprocess.Popen(argv, stdout=out, stderr=err, env=kp.env, cwd=tmp_path)
            resource.prlimit(child.pid, resource.RLIMIT_CPU, (seconds, seconds))
            _, status, usage = os.wait4(child.pid, 0)
            child.returncode = os.waitstatus_to_exitcode(status)
        result = Result(" ".join(argv), child.returncode,
                        *(decode((tmp_path / name).read_bytes()) for name in ("out", "err")))
        result.check(None)
        assert result.status == 0 or (result.status > 0 and "kp probe: " in result.stderr), result
        assert sanitized or usage.ru_maxrss < 1_000_000, result
        assert (result.stdout + result.stderr).replace("\n", "").replace("\t", "").isprintable()
        return result

    return probe


def test_truncated(bounded, compile, tmp_path):
    data = compile(VALUES).read_bytes()
    for size in 0, 3, 20, 64, 700, len(data) // 2, len(data) - 1:
        (tmp_path / "cut").write_bytes(data[:size])
        result = bounded("-x", "./cut", "-D", "inspect amount")
        assert result.status and "cut" in result.stderr.removeprefix("kp probe"), result


@pytest.mark.parametrize("cc, flags", [
    ("gcc", "-O2 -g"), ("gcc", "-O0 -gdwarf-4"), ("clang", "-O2 -g"), ("gcc", "-O2 -g -gz"),
    ("gcc", "-O2 -g -r"),
])
def test_random_damage(bounded, compile, tmp_path, sweep, cc, flags):
    program = compile(VALUES, flags + " -Wl,--build-id=none", cc=cc)
    option = "-m" if "-r" in flags else "-x"
    chance = random.Random(flags)
    answers = 0
    for turn in range(1000 if sweep else 30):
        elf = Elf(program)
        spans = [(section.offset, section.size) for name, section in elf.sections.items()
                 if section.size and any(part in name for part in ("debug", "tab", "eh_frame"))]
        start, size = chance.choice(spans + [(0, 800), (elf.table, len(elf.data) - elf.table)])
        for _ in range(chance.choice([1, 3, 30])):
            byte = chance.choice([0, 255, chance.randrange(256)])
            elf.data[start + chance.randrange(size)] = byte
        damaged = elf.save(tmp_path / "damaged.ko")
        answers += not bounded(option, damaged, *QUERIES[turn % len(QUERIES)]).status
    assert answers > 10


@pytest.mark.parametrize("tags", [
    "typedef const_type volatile_type", "pointer_type", "array_type", "member", "subrange_type",
])
def test_types_that_hold_themselves(bounded, compile, tmp_path, tags):
    elf = Elf(compile(VALUES))
    outer = changed = 0
    for attribute in elf.attributes():
        if attribute.tag in ("structure_type", "union_type"):
            outer = attribute.entry
        if attribute.name == "type" and attribute.tag in tags.split():
            target = outer if attribute.tag == "member" else attribute.entry
            elf.patch(".debug_info", attribute.offset, struct.pack("<I", target))
            changed += 1
    assert changed
    program = elf.save(tmp_path / "cyclic")
    for query in QUERIES + [["-D", "inspect record->nothing"], ["-D", "by_value pair.first"]]:
        bounded("-x", program, *query)
    assert "amount=%si:s32" in bounded("-x", program, "-D", "inspect amount").stdout


@pytest.mark.parametrize("name", ["abstract_origin", "sibling"])
def test_entries_that_point_to_themselves(bounded, compile, tmp_path, name):
    elf = Elf(compile("loop.c", "-O2 -g") if name == "sibling" else compile(POINTS))
    found = [attribute for attribute in elf.attributes() if attribute.name == name]
    assert found
    for attribute in found:
        elf.patch(".debug_info", attribute.offset, struct.pack("<I", attribute.entry))
    program = elf.save(tmp_path / "cyclic")
    assert definitions(bounded("-x", program, "-D", "main $vars"))
    bounded("-x", program, "-D", "* $vars")
    bounded("-x", program, "-L", "main")


@pytest.mark.parametrize("offset, damage", [
    (0, b"\xf0\xff\xff\x7f"), (0, b"\0\0\0\0"), (0, b"\x40\0\0\0"), (0, b"\xff" * 64),
    (4, b"\x63\0"), (8, b"\xff\xff\xff\0"), (12, b"\xfe" * 200), (60, b"\xfe" * 200),
], ids=["too long", "no length", "too short", "header", "version", "abbreviations", "root", "body"])
def test_one_bad_unit_does_not_hide_the_next(bounded, compile, tmp_path, offset, damage):
    sound = compile(POINTS)
    program = Elf(sound).patch(".debug_info", offset, damage).save(tmp_path / "damaged")
    for _ in "indexing", "again":
        (probe,) = definitions(bounded("-x", program, "-D", "other_unit value"))
        assert [probe.offset] == symbol_offsets(sound, "other_unit")
        assert probe.arguments == {"value": "%di:s32"}
        result = bounded("-x", program, "-D", "steps value")
        assert not result.status or "damaged" in result.stderr.replace(str(program), ""), result


def test_a_damaged_copy_does_not_spoil_the_index_of_its_build(kp, bounded, compile, tmp_path):
    sound = compile(POINTS)
    elf = Elf(sound)
    copy = elf.patch(".debug_str", elf.read(".debug_str").index(b"inlined\0"), b"X")
    assert bounded("-x", copy.save(tmp_path / "damaged"), "-D", "inlined").status
    assert len(definitions(kp("probe", "-x", sound, "-D", "inlined"))) == 2


def zstd(data):
    return run("zstd", "-c", input=data, binary=True).stdout


@pytest.mark.parametrize("pack", [gzip.compress, lzma.compress, zstd], ids=["gz", "xz", "zst"])
def test_compressed_file_cut_short(bounded, compile, tmp_path, pack):
    packed = pack(compile(VALUES, "-O2 -g -r").read_bytes())
    (tmp_path / "cut.ko").write_bytes(packed[:len(packed) // 2])
    assert "cut short" in bounded("-m", "./cut.ko", "-F").stderr


@pytest.mark.parametrize("padding", [0, 20 * MIB], ids=["small", "padded"])
def test_file_that_inflates_without_end(bounded, tmp_path, padding):
    skipped = struct.pack("<II", 0x184d2a50, padding) + bytes(padding)
    (tmp_path / "bomb.ko").write_bytes(zstd(bytes(16 * MIB)) * 1024 + skipped)
    assert "inflates to more than" in bounded("-m", "./bomb.ko", "-F").stderr


@pytest.mark.parametrize("size", [1 << 62, 1 << 32, 1000])
def test_section_that_lies_about_its_size(bounded, compile, tmp_path, size):
    elf = Elf(compile(VALUES))
    elf.replace_compressed(".debug_info", zlib.compress(elf.read(".debug_info")), size)
    result = bounded("-x", elf.save(tmp_path / "liar"), "-D", "inspect amount")
    assert result.status and ".debug_info" in result.stderr


def test_bombs_inside_a_bomb(bounded, compile, tmp_path):
    """Each layer alone inflates by less than a hundred times."""
    elf = Elf(compile(VALUES, "-O2 -g -r"))
    skipped = struct.pack("<II", 0x184d2a50, 8 * MIB) + bytes(8 * MIB)
    for name in ".debug_info", ".debug_str", ".debug_line":
        elf.replace_compressed(name, zstd(bytes(16 * MIB)) * 48 + skipped, 768 * MIB, kind=2)
    (tmp_path / "bomb.ko").write_bytes(zstd(bytes(elf.data)))
    assert "inflates to more than" in bounded("-m", "./bomb.ko", "-V", "inspect").stderr


def unit(contents):
    return struct.pack("<I", len(contents)) + contents


def endless_line_table(elf):
    table = elf.read(".debug_line")
    length = int.from_bytes(table[:4], "little")
    return {".debug_line": unit(table[4:4 + length] + b"\x21" * (15 * MIB))}


def endless_units(elf):
    return {".debug_info": unit(struct.pack("<HBBI", 5, 1, 8, 0) + b"\0") * MIB}


def endless_entries(tag):
    """One function that holds a byte-sized entry over and over, each with a name and code."""
    def make(elf):
        name, low_pc, high_pc, implicit_const = 0x03, 0x11, 0x12, 0x21
        abbreviations = bytes([1, 0x11, 1, 0, 0,
                               2, 0x2e, 1, name, 0x08, low_pc, 0x01, high_pc, 0x0b, 0, 0,
                               3, tag, 0, name, 0x08, low_pc, implicit_const, 0, 0, 0, 0])
        function = b"\2inspect\0" + struct.pack("<QB", symbol_offsets(elf.path, "inspect")[0], 99)
        entries = b"\1" + function + b"\3a\0" * (5 * MIB) + b"\0\0"
        return {".debug_abbrev": abbreviations,
                ".debug_info": unit(struct.pack("<HBBI", 5, 1, 8, 0) + entries)}
    return make


@pytest.mark.parametrize("make", [
    endless_line_table, endless_units, endless_entries(0x1d), endless_entries(0x34),
    endless_entries(0x05), endless_entries(0x0b),
], ids=["rows", "units", "inlined copies", "variables", "parameters", "blocks"])
def test_small_file_with_millions_of(bounded, compile, tmp_path, make):
    elf = Elf(compile(VALUES))
    for name, data in make(elf).items():
        elf.replace_compressed(name, zstd(data), len(data), kind=2)
    program = elf.save(tmp_path / "bomb")
    assert program.stat().st_size < 50_000
    bounded("-x", program, "-D", "inspect:7 $vars")
    bounded("-x", program, "-V", "inspect")


def test_damaged_btf(bounded, tmp_path, sweep):
    (tmp_path / "a.c").write_text("""struct part { int a: 3; char name[8]; struct part *next; };
        typedef const struct part *handle;
        long work(handle part, unsigned count) { return part->a + count; }""")
    run("gcc", "-O2", "-gbtf", "-nostdlib", "-no-pie", "-Wl,-e,work,--build-id=none", "a.c", "-o",
        "sound", cwd=tmp_path)
    query = ["-D", "work part->next->a part->name $params"]
    assert "count=%si:x32" in bounded("-k", "./sound", *query).stdout
    chance = random.Random(1)
    for turn in range(2000 if sweep else 60):
        elf = Elf(tmp_path / "sound")
        for _ in range(chance.choice([1, 2, 8])):
            elf.patch(".BTF", chance.randrange(elf.sections[".BTF"].size),
                      bytes([chance.choice([0, 255, chance.randrange(12)])]))
        bounded("-k", elf.save(tmp_path / "damaged"), *(query if turn % 2 else ["-V", "work"]))
