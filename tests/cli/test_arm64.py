"""arm64 files, read on another machine. Expected values are the ABI's and the cross binutils'."""
import re

import pytest

from harness import BUILD
from harness.probes import (definitions, file_offset, line_of, numbered_lines, statement_offsets,
                            symbols, variables)
from harness.process import run
from harness.recording import Recording, build_id

GCC = "aarch64-linux-gnu-gcc"
CLANG = "clang --target=aarch64-linux-gnu -fuse-ld=lld"
DUMP = BUILD / "tests/drivers/elf-dump"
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


@pytest.mark.parametrize("function, verdicts", [
    ("refused", [False] * 26), ("allowed", [True] * 15), ("loads_a_float", [False, True]),
    ("counts_up", [False, False, False, True, True])])
def test_instructions_that_take_no_probe(kp, compile, function, verdicts):
    program = compile("arm64/instructions.c", cc=GCC)
    results = [kp("probe", "-x", program, "-D", f"{function}+{4 * index}", status=None)
               for index in range(len(verdicts))]
    assert [not result.status for result in results] == verdicts
    assert all(re.search("uprobe|loop forever", each.stderr) for each in results if each.status)


@pytest.mark.parametrize("cc", [GCC, CLANG])
@pytest.mark.parametrize("flags", ["-O2", "-O2 -mbranch-protection=standard"])
def test_padded_function_has_one_entry(kp, compile, cc, flags):
    """As in a kernel with ftrace. GCC 12 describes the function only from after its NOPs."""
    program = compile(WORK, f"{flags} -g -fpatchable-function-entry=4,2", cc=cc)
    entry, = definitions(kp("probe", "-x", program, "-D", "work j->id tries"))
    assert entry.offset == file_offset(program, address_of(program, "work"))
    assert entry.arguments == {"id": "+0(%x0):s32", "tries": "%x1:s32"}
    inside, = definitions(kp("probe", "-x", program, "-D", "work+4"))
    assert inside.offset == entry.offset + 4


def test_kernel_is_not_anchored_at_text(kp, compile, tmp_path):
    """Without CONFIG_KALLSYMS_ALL, kallsyms has only what lies from _stext on."""
    for name in "ab":
        (tmp_path / f"{name}.c").write_text(
            "static __attribute__((noipa)) int twin(int n) { return n + 1; }\n"
            f"int {name}(int n) {{ return twin(n) * 2; }}\n")
    (tmp_path / "layout").write_text(
        "SECTIONS { . = 0xffff800080000000; .head.text : { _text = .; . += 0x10000; }"
        ".text : { _stext = .; *(.text*) _etext = .; } }")
    vmlinux = compile([tmp_path / "a.c", tmp_path / "b.c"], cc=GCC, name="vmlinux",
                      flags=f"-O2 -g -nostdlib -static -Wl,-ea,-T,{tmp_path}/layout")
    start = address_of(vmlinux, "_stext")
    twins = [address for name, address in symbols(vmlinux) if name == "twin"]
    assert {site.place for site in definitions(kp("probe", "-k", vmlinux, "-D", "twin"))} == {
        f"_stext+{address - start}" for address in twins} and len(twins) == 2


def test_module_that_starts_with_its_plt(kp, compile, tmp_path):
    """The loader makes the .plt larger, so only a map that starts at .text places the code."""
    (tmp_path / "layout").write_text(
        "SECTIONS { .plt 0 : { BYTE(0) } .text.ftrace_trampoline 0 : { BYTE(0) } }")
    module = compile(MODULE, f"-O2 -g -fno-pie -r -nostdlib -Wl,--build-id,-T,{tmp_path}/layout",
                     cc=CLANG, name="widget.ko")
    assert re.search(r"(?s)\.plt .* \.text ", run("readelf", "-SW", module).stdout)

    def named(lead):
        made, start = Recording(), 0xffff80007a000000 + lead
        event = made.clock()
        made.mmap(module, start, 0x4000, lead, pid=-1, id=build_id(module))
        made.sample(event, start + 4)
        made.save(kp.cwd)
        return kp("script", "-F", "sym,symoff")

    assert named(0x1230).stdout.split() == ["widget_open+0x4"]
    assert named(0).stdout.split() == ["[unknown]"] and "starts with a .plt" in named(0).stderr


@pytest.mark.parametrize("name", ["mine", "hidden", "errno"])
def test_thread_local_is_not_said_to_be_optimized_out(kp, compile, name):
    """GCC gives it no location."""
    program = compile("arm64/own_data.c", "-O2 -g -pthread", cc=GCC)
    said = kp("probe", "-x", program, "-D", f"look {name}", status=1).stderr
    assert "no probe can read the thread pointer" in said and "kp trace" not in said


def test_branches_of_a_module_are_relocated(compile, tmp_path):
    """In the file, each b and bl to a global function leads to itself."""
    (tmp_path / "a.c").write_text("""int outside(int);
        __attribute__((noipa)) int inner(int n) { return n + 1; }
        int outer(int n) { return n ? inner(outside(n)) : outside(inner(n)); }""")
    module = compile(tmp_path / "a.c", "-O2 -g -c -fno-pie", cc=GCC, name="a.ko")
    inner, outer = ([line.split() for line in run(DUMP, "instructions", module, name).lines]
                    for name in ("inner", "outer"))
    targets = [int(target, 16) for _, _, kind, target in outer if kind in ("call", "jump")]
    assert len(targets) == 4 and targets.count(int(inner[0][0], 16)) == 2
    assert sum(target > int(outer[-1][0], 16) + 0x10000 for target in targets) == 2
