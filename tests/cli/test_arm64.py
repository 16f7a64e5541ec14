"""arm64 files, read on another machine. Expected values are the ABI's and the cross binutils'."""
import re

import pytest

from harness.probes import (definitions, file_offset, line_of, numbered_lines, statement_offsets,
                            symbols, variables)
from harness.process import run

GCC = "aarch64-linux-gnu-gcc"
CLANG = "clang --target=aarch64-linux-gnu -fuse-ld=lld"
WORK = "programs/work.c"
MODULE = "programs/module.c"


def address_of(program, name):
    rows = (line.split() for line in run("aarch64-linux-gnu-nm", program).lines)
    return next(int(row[0], 16) for row in rows if row[-1] == name)


@pytest.mark.parametrize("cc, flags", [(GCC, "-O2 -g"), (CLANG, "-O2 -g"),
                                       (GCC, "-O2 -g -mbranch-protection=standard -static")])
def test_program(kp, compile, cc, flags):
    program = compile(WORK, flags, cc=cc)
    entry, = definitions(kp("probe", "-x", program, "-D", "work j->id tries limit"))
    start = address_of(program, "work")
    assert entry.offset == file_offset(program, start)
    limit = address_of(program, "limit")
    fetch = f"@{limit:#x}" if "-static" in flags else f"{limit - start:+}(%pc)"
    assert entry.arguments == {"id": "+0(%x0):s32", "tries": "%x1:s32", "limit": f"{fetch}:s32"}

    line = line_of(WORK, "calls +=")
    site, = definitions(kp("probe", "-x", program, "-D", f"work.c:{line}"))
    assert site.offset in statement_offsets(program, "work.c")[line]
    assert any("calls +=" in text
               for text in numbered_lines(kp("probe", "-x", program, "-L", "work")).values())
    assert ("int", "tries") in variables(kp("probe", "-x", program, "-V", "work"))
    assert "boundary" in kp("probe", "-x", program, "-D", "work+2", status=1).stderr


def test_unoptimized_parameters_are_read_where_they_are(kp, compile):
    program = compile(WORK, "-O0 -g", cc=GCC)
    site, = definitions(kp("probe", "-x", program, "-D", "work tries"))
    listing = run("aarch64-linux-gnu-objdump", "--disassemble=work", program).stdout
    stored, slot = re.search(r"(\w+):.*str\tw1, \[sp, #(\d+)\]", listing).groups()
    is_stored = site.offset > file_offset(program, int(stored, 16))
    assert site.arguments["tries"] == (f"+{slot}(%sp):s32" if is_stored else "%x1:s32")


def test_structs_and_floats_in_registers(kp, compile):
    program = compile("programs/val.c", cc=GCC)
    site, = definitions(kp("probe", "-x", program, "-D", "take s.off s.len p.x"))
    assert site.arguments == {"off": "%x0:s64", "len": "%x1:s64", "x": "%x2:s32"}
    assert definitions(kp("probe", "-x", program, "-D", "scale n"))[0].arguments == {"n": "%x0:s32"}
    assert "register" in kp("probe", "-x", program, "-D", "scale f", status=1).stderr


@pytest.mark.parametrize("cc", [GCC, CLANG.split(" -fuse")[0]])
def test_relocatable_module(kp, compile, cc):
    module = compile(MODULE, "-O2 -g -c -fno-pie", cc=cc, name="widget.ko")
    assert {address for name, address in symbols(module) if "widget" in name} == {0}

    def probe(request):
        site, = definitions(kp("probe", "-m", module, "-D", request))
        return site.place, site.arguments

    assert probe("widget_open dev->id mode") == (
        "widget:widget_open+0", {"id": "+8(%x0):s32", "mode": "%x1:s32"})
    assert probe("widget_init second widget_count") == (
        "widget:widget_init+0", {"second": "%x1:s64", "widget_count": "@widget_count:s32"})

    line = line_of(MODULE, "widget_count += mode")
    listing = run("aarch64-linux-gnu-objdump", "-dl", "-j.text", module).stdout
    starts = {int(at, 16) for at in re.findall(rf"module.c:{line}\b.*\n +(\w+):", listing)}
    assert int(probe(f"module.c:{line}")[0].partition("+")[2]) in starts
    assert ("struct device*", "dev") in variables(kp("probe", "-m", module, "-V", "widget_open"))
    assert any("first - second" in text for text in
               numbered_lines(kp("probe", "-m", module, "-L", "widget_init")).values())


def test_markers(kp, compile):
    program = compile("programs/marks.c", "-O2 -g -idirafter /usr/include/x86_64-linux-gnu", cc=GCC)
    result = kp("probe", "-x", program, "-D", "%demo:*")
    found = {site.event: site.arguments for site in definitions(result)}
    assert found["constant"] == {"arg1": r"\5:s32", "arg2": "%x2:s32"}
    assert found["text"] == {"arg1": "%x3:u64"}
    assert "[x0, 24]" in run("readelf", "-n", program).stdout
    assert found["memory"]["arg1"] == "+24(%x0):s64"
    assert "[x0, 24]" in kp("probe", "-x", program, "--sdt").stdout
