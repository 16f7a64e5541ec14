"""Where entries and returns are put, by objdump. tests/vm/test_returns.py runs such probes."""
import re
import shutil

import pytest

from harness.probes import definitions, instructions, symbol_offsets, symbols
from harness.process import run
from harness.programs import LIBC

TAILS = "returns/tails.c"
BY_HAND = ["returns/by_hand.c", "returns/by_hand.s"]
TWINS = ["entries/twins_main.c", "entries/twins.c"]
ICF = "-O2 -g -ffunction-sections -fuse-ld=lld -Wl,--icf=all"
SECTIONS = "-O2 -g -fbasic-block-sections=all -fuse-ld=lld"


def matching(program, functions, pattern, objdump="objdump"):
    """The file offsets of the instructions that match, in the functions whose names do."""
    return sorted(symbol_offsets(program, re.escape(name))[0] + offset
                  for name, _ in symbols(program) if re.fullmatch(functions, name)
                  for offset, text in instructions(program, name, objdump)
                  if re.match(pattern, text))


def offsets(result, suffix=""):
    assert {one.kind for one in definitions(result)} == {"p"}
    return sorted(one.offset for one in definitions(result) if one.event.endswith(suffix))


@pytest.mark.parametrize("cc, flags", [("gcc", "-O2 -g"), ("gcc", "-O2"), ("clang", "-O2 -g"),
                                       ("gcc", "-O2 -g -m32 -fno-pie -no-pie"),
                                       ("aarch64-linux-gnu-gcc", "-O2 -g")])
@pytest.mark.parametrize("function", ["leaf", "either", "table"])
def test_returns_and_tail_calls_are_found(kp, compile, cc, flags, function):
    program = compile(TAILS, flags, cc=cc)
    objdump = cc.replace("gcc", "objdump") if "-" in cc else "objdump"
    result = kp("probe", "-x", program, "-D", f"{function}%return")
    assert offsets(result, "__return") == matching(program, rf"{function}(\.cold)?", "ret", objdump)
    assert offsets(result, "__tail") == matching(
        program, function, r"(j\w+|b|b\.\w+)\s+\w+ <(leaf|direct)>", objdump)


def test_a_tail_event_has_no_result(kp, compile):
    result = kp("probe", "-x", compile(TAILS), "-D", "either%return ret=$retval")
    assert {one.event: one.arguments for one in definitions(result)} == {
        "either__return": {"ret": "%ax:s64"}, "either__tail": {}}
    assert "NAME__tail" in result.stderr


@pytest.mark.parametrize("function", ["vfork", "dlopen", "qsort_r", "malloc", "calloc", "read"])
def test_no_return_address_is_replaced_in_libc(warm_kp, function):
    assert offsets(warm_kp("probe", "-x", LIBC, "-D", f"{function}%return"), "__return")


def test_uretprobe_is_at_the_entry(kp, compile):
    program = compile(TAILS)
    [probe] = definitions(kp("probe", "-x", program, "--uretprobe", "-D", "table%return $retval"))
    assert (probe.kind, [probe.offset]) == ("r", symbol_offsets(program, "table"))
    assert probe.arguments == {"arg1": "$retval:s64"}


@pytest.mark.parametrize("command", ["probe", "trace", "stat", "record"])
def test_help_gives_the_risks_of_uretprobe(kp, command):
    assert re.search(r"--uretprobe .*crash", " ".join(kp(command, "--help").stdout.split()))


def test_a_function_that_cannot_be_decoded_is_refused(kp, tmp_path):
    (tmp_path / "odd.s").write_text(
        ".globl odd; .type odd, @function; odd: .byte 0x06; nop; ret; .size odd, . - odd\n")
    run("gcc", "-shared", "-Wl,-z,noexecstack", "odd.s", "-o", "odd.so", cwd=tmp_path)
    assert "--uretprobe" in kp("probe", "-x", "odd.so", "-D", "odd%return", status=1).stderr


@pytest.mark.parametrize("stripped", [False, True])
def test_fragments_are_no_entries_and_hold_returns(kp, compile, tmp_path, stripped):
    program = shutil.copy(compile("entries/pay.c", SECTIONS, cc="clang"), tmp_path)
    if stripped:
        run("strip", "-g", program)
    assert symbol_offsets(program, r"pay\.__part\.\d+")
    for point in "pay", "pay*":
        assert offsets(kp("probe", "-x", program, "-D", point)) == symbol_offsets(program, "pay")
    assert offsets(kp("probe", "-x", program, "-D", "pay%return")) == matching(
        program, r"pay(\..*)?", "ret")
    for options in [], ["--uretprobe"]:
        kp("probe", "-x", program, *options, "-D", "pay.__part.1%return", status=1)


@pytest.mark.parametrize("name", ["f.cold", "f.cold.0", "f.cold.1", "f.warm", "f.eh"])
def test_pieces_by_other_names(kp, tmp_path, name):
    (tmp_path / "a.s").write_text(f"""
        .globl f; .type f, @function; .type {name}, @function
        f: push %rbx; test %edi, %edi; jz {name}; pop %rbx; ret; .size f, . - f
        {name}: pop %rbx; ret; .size {name}, . - {name}\n""")
    program = tmp_path / "a.so"
    run("gcc", "-shared", "-Wl,-z,noexecstack", "a.s", "-o", program, cwd=tmp_path)
    assert offsets(kp("probe", "-x", program, "-D", "f")) == symbol_offsets(program, "f")
    assert offsets(kp("probe", "-x", program, "-D", "f%return"), "__return") == matching(
        program, r"f(\..*)?", "ret")
    kp("probe", "-x", program, "--uretprobe", "-D", f"{name}%return", status=1)


def test_a_folded_function_is_probed_at_its_calls(kp, compile):
    program = compile(TWINS, ICF, cc="clang")
    calls = matching(program, "main", r"call .*<sum_")
    prices, weights = (kp("probe", "-x", program, "-D", f"sum_{name} {name}[0]")
                       for name in ("prices", "weights"))
    assert [*offsets(prices), *offsets(weights)] == calls
    assert "shares its code with sum_weights" in prices.stderr


def test_what_cannot_be_told_apart_is_refused_or_labelled(kp, compile):
    program = compile(TWINS, ICF, cc="clang")
    inside = (instructions(program, "sum_prices") or instructions(program, "sum_weights"))[1][0]
    for point in f"sum_prices+{inside}", "sum_prices%return":
        said = kp("probe", "-x", program, "-D", point, status=1).stderr
        assert "sum_weights" in said and "--shared" in said
        assert all("__shared" in one.event for one in definitions(
            kp("probe", "-x", program, "--shared", "-D", point)))
    [site] = kp("probe", "-x", program, "--shared", "--json", "-D",
                "sum_prices").json()["probes"][0]["sites"]
    assert site["shared"]


def test_an_exported_folded_function_is_refused(kp, compile):
    library = compile("entries/twins.c", f"{ICF} -shared -fPIC", cc="clang")
    assert "sum_weights" in kp("probe", "-x", library, "-D", "sum_prices", status=1).stderr


def test_an_alias_is_not_folding(kp, compile):
    program = compile(TWINS, ICF, cc="clang")
    result = kp("probe", "-x", program, "-D", "count_things n")
    assert (offsets(result), result.stderr) == (symbol_offsets(program, "count_items"), "")


def test_constructor_variants_are_not_folding(kp, compile, tmp_path):
    (tmp_path / "a.cc").write_text("struct A { A(int); int a; }; A::A(int n) : a(n * 3) {}")
    library = compile(tmp_path / "a.cc", "-O2 -g -shared -fPIC")
    result = kp("probe", "-x", library, "-D", "A::A n")
    assert (offsets(result), result.stderr) == (symbol_offsets(library, "_ZN1AC1Ei"), "")


def test_a_loop_at_the_entry_is_probed_at_the_calls(kp, compile):
    program = compile("loop_head.c", "-Os -g")
    assert offsets(kp("probe", "-x", program, "-D", "clear")) == matching(program, "main",
                                                                          "call .*<clear>")


def test_returns_that_another_function_jumps_to_are_refused(kp, compile):
    program = compile(BY_HAND, "-O2")
    assert "kp trace" in kp("probe", "-x", program, "-D", "twice%return", status=1).stderr
