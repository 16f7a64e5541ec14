"""kp probe -x on each kind of program. tests/vm/test_programs_live.py checks the values."""
import os
import re
import shutil

import pytest

from harness.probes import (definitions, file_offset, instructions, line_of, numbered_lines,
                            symbol_offsets, symbols, variables)
from harness.process import run
from harness.programs import BUILDS, LIBC, build_work

WORK = "programs/work.c"


def offsets(result):
    return sorted(definition.offset for definition in definitions(result))


@pytest.mark.parametrize("build", BUILDS)
def test_every_build_answers_every_question(kp, compile, tmp_path, build):
    program = build_work(compile, build, tmp_path)
    unchanged = compile(WORK, BUILDS[build][1], cc=BUILDS[build][0])
    assert offsets(kp("probe", "-x", program, "-D", "work")) == symbol_offsets(unchanged, "work")

    added = kp("probe", "-x", program, "-D", "work j->id tries limit done calls")
    assert list(definitions(added)[0].arguments) == ["id", "tries", "limit", "done", "calls"]
    assert added.stderr == ""

    line = line_of(WORK, "calls +=")
    relative = line - line_of(WORK, "int work(")
    assert (offsets(kp("probe", "-x", program, "-D", f"work:{relative}"))
            == offsets(kp("probe", "-x", program, "-D", f"work.c:{line}")))
    assert "calls +=" in numbered_lines(kp("probe", "-x", program, "-L", "work"))[relative]
    assert {("struct job*", "j"), ("int", "tries")} <= set(
        variables(kp("probe", "-x", program, "-V", "work")))


def test_a_missing_dwo_file_is_named(kp, tmp_path):
    (tmp_path / "a.c").write_text("int main(int argc, char **argv) { return argc; }")
    run("gcc", "-O2", "-g", "-gsplit-dwarf", "a.c", "-o", "a", cwd=tmp_path)
    next(tmp_path.glob("*.dwo")).unlink()
    assert definitions(kp("probe", "-x", "./a", "-D", "main"))
    assert ".dwo" in kp("probe", "-x", "./a", "-D", "main argc", status=1).stderr


def test_debug_file_beside_a_program_needs_no_link(kp, compile, tmp_path):
    run("strip", compile(WORK), "-o", tmp_path / "work")
    assert "No symbol matches" in kp("probe", "-x", "work", "-F", "work").stderr
    run("objcopy", "--only-keep-debug", compile(WORK), tmp_path / "work.debug")
    assert "tries=%si" in kp("probe", "-x", "work", "-D", "work tries").stdout


def test_only_a_symbol_table(kp, compile):
    program = compile(WORK, "-O2")
    entry, = definitions(kp("probe", "-x", program, "-D", "work tries=%si:s32"))
    leave, = definitions(kp("probe", "-x", program, "--uretprobe", "-D", "work%return $retval"))
    assert [entry.offset] == [leave.offset] == symbol_offsets(program, "work")
    assert leave.kind == "r"
    assert "work" in kp("probe", "-x", program, "-F").lines
    for request in "work tries", "work:2":
        assert "-g" in kp("probe", "-x", program, "-D", request, status=1).stderr


def test_names_are_found_as_the_shell_and_the_loader_would(kp):
    bash, = definitions(kp("probe", "-x", "bash", "-D", "main"))
    assert bash.place.startswith(os.path.realpath(shutil.which("bash")) + ":")
    for name in "libc", "libc.so.6":
        malloc, = definitions(kp("probe", "-x", name, "--no-inlines", "-D", "malloc"))
        assert (malloc.group, malloc.event) == ("probe_libc", "malloc")
        assert malloc.place.startswith(LIBC + ":")


def exported(pattern):
    rows = (line.split() for line in run("nm", "-D", "--defined-only", LIBC).lines)
    return sorted({file_offset(LIBC, int(address, 16)) for address, _, name in rows
                   if re.fullmatch(pattern, name)})


@pytest.mark.parametrize("function, argument", [
    ("malloc", "bytes"), ("free", "mem"), ("fopen", "filename:string"), ("open", "file:string")])
def test_an_alias_has_the_arguments_of_its_function(warm_kp, function, argument):
    result = warm_kp("probe", "-x", LIBC, "--no-inlines", "-D", f"{function} {argument}")
    assert offsets(result) == exported(f"{function}@.*")
    assert all(len(definition.arguments) == 1 for definition in definitions(result))


def test_versioned_symbols(warm_kp):
    def probe(name):
        return offsets(warm_kp("probe", "-x", LIBC, "--no-inlines", "-D", name))

    assert len(exported("realpath@.*")) == 2
    assert probe("realpath") == exported("realpath@.*")
    assert probe(r"realpath\@GLIBC_2.2.5") == exported("realpath@GLIBC_2.2.5")
    assert probe("realpath@GLIBC_2.2.5") == exported("realpath@GLIBC_2.2.5")
    assert probe("realpath@@GLIBC_2.3") == probe("realpath@GLIBC_2.3") == exported("realpath@@.*")


def test_an_ifunc_means_its_implementations(kp, compile):
    program = compile("programs/libc_calls.c", "-O0 -g -fno-builtin -static")
    result = kp("probe", "-x", program, "-D", "strlen")
    found = set(offsets(result))
    assert set(symbol_offsets(program, "__strlen_(sse2|avx2|evex)")) <= found
    assert found <= set(symbol_offsets(program, r"__strlen_\w+"))
    assert {definition.event for definition in definitions(result)} == {"strlen"}


def test_target_clones_are_probed_and_their_resolver_is_not(kp, tmp_path):
    (tmp_path / "clones.cc").write_text("""
        __attribute__((target_clones("avx2", "default"))) int square(int n) { return n * n; }
        int main(int argc, char **) { return square(argc); }""")
    run("g++", "-O2", "-g", "clones.cc", "-o", "clones", cwd=tmp_path)
    assert offsets(kp("probe", "-x", "./clones", "--strict", "-D", "square n")) == symbol_offsets(
        tmp_path / "clones", r"_Z6squarei\.(avx2|default).*")


def test_assembly_has_a_result_and_no_parameters(warm_kp):
    assert definitions(warm_kp("probe", "-x", LIBC, "-D", "strlen%return $retval"))
    assert "assembly" in warm_kp("probe", "-x", LIBC, "-D", "strlen $params", status=1).stderr


def test_only_instruction_boundaries_are_probed(kp, compile):
    library = compile("extensions.s", "-shared")
    rows = instructions(library, "extensions")
    requests = "".join(f"at{offset}=extensions+{offset}\n" for offset in range(rows[-1][0] + 1))
    result = kp("probe", "-x", library, "--keep-going", "-D", "-", input=requests, status=1)
    accepted = {int(definition.event[2:]) for definition in definitions(result)}
    assert accepted <= {offset for offset, _ in rows}
    # The kernel cannot step over these.
    refused = {text.split()[0] for offset, text in rows if offset not in accepted}
    assert refused <= {"notrack", "vzeroupper", "vpcmpub", "vgf2p8affineqb"}

    address = dict(symbols(library))["extensions"]
    assert "boundary" in kp("probe", "-x", library, "-D", hex(address + 1), status=1).stderr
    assert offsets(kp("probe", "-x", library, "-D", hex(address + 4))) == [
        file_offset(library, address + 4)]


def test_code_that_does_not_decode_needs_force(kp, tmp_path):
    (tmp_path / "odd.s").write_text(
        ".globl odd; .type odd, @function; odd: .byte 0x06; nop; ret; .size odd, . - odd\n")
    run("gcc", "-shared", "-Wl,-z,noexecstack", "odd.s", "-o", "odd.so", cwd=tmp_path)
    assert re.search("-f|--force", kp("probe", "-x", "odd.so", "-D", "odd+1", status=1).stderr)
    assert definitions(kp("probe", "-x", "odd.so", "-f", "-D", "odd+1"))


def test_floats_in_registers_are_refused_with_the_reason(kp, compile):
    program = compile("programs/val.c")
    for request in "scale f n", "scale%return $retval":
        assert "in an SSE" in kp("probe", "-x", program, "-D", request, status=1).stderr
    listing = kp("probe", "-x", program, "-V", "scale")
    assert "in an SSE" in listing.stdout + listing.stderr


def test_a_32_bit_pointer_in_memory_is_not_followed(kp, compile):
    """The kernel would load eight bytes of it."""
    program = compile(WORK, "-O2 -g -m32")
    assert "32-bit" in kp("probe", "-x", program, "-D", "work j->id", status=1).stderr
