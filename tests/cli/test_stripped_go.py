"""A Go program without symbols or DWARF gets the answers of the same program with them."""
import random
import re

import pytest

from harness.elf import Elf
from harness.go import TOOLCHAINS, toolchain
from harness.probes import definitions, file_offset, symbols
from harness.process import run
from harness.recording import CALLCHAIN, Program, Recording

BUILDS = {"amd64": ("", "amd64"), "pie": ("-buildmode=pie", "amd64"), "arm64": ("", "arm64"),
          "386": ("", "386")}


def build(command, source, folder, flags="", arch="amd64", link="-w"):
    go = toolchain(command)
    if go.release < 18:
        pytest.skip("the table is read from Go 1.18 on")
    return (go.build(source, folder / "whole", f"{flags} -ldflags='{link}'", arch),
            go.build(source, folder / "bare", f"{flags} -ldflags='-s -w'", arch))


def places(kp, program, specs):
    """What each of `specs` would add, or None if it is refused."""
    result = kp("probe", "-x", program, "--keep-going", "--json", "-D", "-", status=None,
                input="\n".join(specs)).json()["probes"]
    return {spec: None if "error" in probe else sorted(
                site["definition"].rpartition(str(program))[2] for site in probe["sites"])
            for spec, probe in zip(specs, result, strict=True)}


def plain(name):
    return re.sub(r"\[.*\]|\.abi0$|\"", "", name).replace("·", ".")


@pytest.mark.parametrize("kind", BUILDS)
@pytest.mark.parametrize("command", TOOLCHAINS)
def test_entries_and_returns(kp, command, kind, tmp_path):
    whole, bare = build(command, "go/wrapper" if kind == "amd64" else "go/calls.go", tmp_path,
                        *BUILDS[kind])
    names = kp("probe", "-x", whole, "-F", "main.*|runtime.[a-m]*").lines
    found = kp("probe", "-x", bare, "-F", "main.*|runtime.[a-m]*").lines
    assert len(names) > 300
    assert set(map(plain, found)) == set(map(plain, names)) - {"runtime.etext"}

    own = sorted({plain(name) for name, _ in symbols(whole) if name.startswith("main.")})
    specs = [name + end for name in own + ["runtime.mallocgc", "runtime.memmove"]
             for end in ("", "%return", "%return $retval")
             if name + end != "runtime.memmove%return $retval"]
    wanted = places(kp, whole, specs)
    assert wanted["main.main"] and wanted["runtime.mallocgc%return"]
    assert places(kp, bare, specs) == wanted


@pytest.mark.parametrize("flags", ["-ldflags='-s -w'",
                                   "-buildmode=pie -ldflags='-s -w -linkmode=external'",
                                   "-buildmode=pie -ldflags='-s -w -linkmode=external "
                                   "-extldflags=-fuse-ld=lld'"])
def test_the_program_says_where_its_function_is(kp, compile, tmp_path, flags):
    (tmp_path / "a.go").write_text("""package main
        import "unsafe"
        func leaf(n int) int { return n + 1 }
        func main() { f := leaf; println(**(**uintptr)(unsafe.Pointer(&f))) }""")
    program = compile(tmp_path / "a.go", "", cc=f"go build {flags}")
    assert not run("nm", program).stdout.count("main.leaf")
    address = int(run("setarch", "-R", program).stderr) - ("pie" in flags) * 0x555555554000
    [probe] = definitions(kp("probe", "-x", program, "-D", "leaf"))
    assert probe.offset == file_offset(program, address)
    assert "needs debug info" in kp("probe", "-x", program, "-D", "main.leaf:1", status=1).stderr


@pytest.mark.parametrize("command", TOOLCHAINS)
def test_lines_and_inlined_calls_in_a_recording(kp, command, tmp_path):
    whole, bare = build(command, "programs/cart.go", tmp_path, link="")
    listing = run("objdump", "--disassemble=runtime.mallocgc", "--no-show-raw-insn", whole).stdout
    addresses = [int(text, 16) for text in re.findall(r"^ +(\w+):\t", listing, re.M)]
    program = Program(whole)
    program.path = bare
    made = Recording()
    event = made.clock(CALLCHAIN)
    made.comm("bare", exec=True)
    made.mmap(bare, *program.text)
    for address in addresses:
        made.sample(event, address)
    made.save(tmp_path)
    shown = kp("script", "--with-inlined", "-F", "ip,sym,srcline").stdout.strip().split("\n\n")
    told = run("llvm-symbolizer", "-e", whole, "-s", *map(hex, addresses)).stdout
    wanted = [re.findall(r"(\S+)\n(\S+:\d+):\d+", stack) for stack in told.strip().split("\n\n")]
    assert max(map(len, wanted)) > 1
    assert [re.findall(r"\w+ (\S+).*\n +(\S+:\d+)", stack) for stack in shown] == wanted


def test_a_damaged_table(kp, tmp_path):
    _, bare = build("go", "go/calls.go", tmp_path)
    chance = random.Random(1)
    for _ in range(15):
        elf = Elf(bare)
        for reach in [72] * chance.randrange(2) + [elf.sections[".gopclntab"].size] * 300:
            elf.patch(".gopclntab", chance.randrange(reach), bytes([chance.choice([0, 255])]))
        result = kp("probe", "-x", elf.save(tmp_path / "damaged"), "-D", "main.*", status=None)
        assert result.status in (0, 1)
