"""The elf layer against binutils and the dynamic loader, on Debian's own libraries."""
import ctypes
import random
import re
from pathlib import Path

import pytest

from harness import BUILD
from harness.process import run

DUMP = BUILD / "tests/drivers/elf-dump"
LIBC = "/lib/x86_64-linux-gnu/libc.so.6"
LIBSTDCXX = "/usr/lib/x86_64-linux-gnu/libstdc++.so.6"
PREFIXES = {"bnd", "notrack", "repz", "rep", "data16", "addr32", "cs", "ds", "rex.W"}


def test_names_agree_with_cxxfilt():
    rows = [line.split("\t") for line in run(DUMP, "names", LIBSTDCXX).lines]
    expected = run("c++filt", "--no-verbose", input="\n".join(row[0] for row in rows)).lines
    assert len(rows) > 4000
    for (mangled, signature, found_again), theirs in zip(rows, expected):
        # c++filt also prints the return type of a template.
        assert theirs.endswith(signature), mangled
        # A conversion to a pointer to function matches only in full.
        assert found_again == "1" or "operator void (" in signature, signature


def kind_of(mnemonic):
    for kind, pattern in (("return", r"ret[qlw]?|reta[ab]"), ("call", r"call[ql]?|blr?"),
                          ("jump", r"jmp[ql]?|br?"),
                          ("branch", r"j\w+|loop\w*|b\.\w+|[ct]bn?z")):
        if re.fullmatch(pattern, mnemonic):
            return kind
    return "plain"


def check_instructions(path, objdump, functions):
    ours = [line.split() for line in run(DUMP, "instructions", path, *functions).lines]
    listing = run(objdump, "-d", "-z", "--no-show-raw-insn", "-j", ".text", path).stdout
    theirs = dict(re.findall(r"^ *(\w+):\t(.*)$", listing, re.M))
    for address, size, kind, target in ours:
        words = [word for word in theirs[address].split() if word not in PREFIXES]
        assert kind == kind_of(words[0]), (address, theirs[address])
        assert target == "0" or target in words, (address, theirs[address])
    return len(ours)


@pytest.mark.parametrize("path, objdump", [
    ("/lib/x86_64-linux-gnu/ld-linux-x86-64.so.2", "objdump"),
    ("/lib32/libresolv.so.2", "objdump"),
    ("/usr/aarch64-linux-gnu/lib/libresolv.so.2", "aarch64-linux-gnu-objdump"),
])
def test_instructions_agree_with_objdump(path, objdump):
    assert check_instructions(path, objdump, []) > 500


def test_hand_written_vector_code_agrees_with_objdump(compile, sweep):
    program = compile("loop.c", "-O2 -static")
    names = sorted({line.split()[2] for line in run("nm", "--defined-only", program).lines
                    if re.search(r" [tT] __\w+_(evex|avx|sse)", line)})
    chosen = names if sweep else random.Random(1).sample(names, 30)
    assert check_instructions(program, "objdump", chosen) > 3000


def test_current_extensions_agree_with_objdump(compile):
    assert check_instructions(compile("extensions.s", "-shared"), "objdump", ["extensions"]) == 22


def test_the_loader_picks_one_of_the_implementations_found():
    libc = ctypes.CDLL(LIBC)
    maps = Path("/proc/self/maps").read_text()
    base = int(re.search(r"^(\w+)-.* 0+ .*/libc\.so\.6$", maps, re.M)[1], 16)
    checked = 0
    for name, *found in (line.split() for line in run(DUMP, "ifuncs", LIBC).lines):
        if "@" in name or not hasattr(libc, name):
            continue
        chosen = ctypes.cast(getattr(libc, name), ctypes.c_void_p).value - base
        if name.lstrip("_") in ("time", "gettimeofday"):
            assert not found, "these run in the vDSO"
        else:
            assert f"{chosen:x}" in found, name
            checked += 1
    assert checked > 40
