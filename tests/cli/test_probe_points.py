"""Where kp probe puts a probe in a program, judged by nm, objdump, readelf and perf."""
import re

import pytest

from harness.probes import (definitions, file_offset, line_of, statement_offsets, symbol_offsets,
                            symbols)
from harness.process import run

SOURCES = ["points.c", "points_other.c"]
STEPS = line_of("points.c", "int steps(")
SECOND_STEP = line_of("points.c", "second step")


@pytest.fixture
def program(compile):
    return compile(SOURCES)


@pytest.fixture
def offsets(kp, program):
    def resolve(point, *options):
        return sorted(each.offset for each in definitions(kp("probe", "-x", program, "-D", point,
                                                             *options)))
    return resolve


@pytest.mark.parametrize("flags", ["-pie", "-no-pie", "-static"])
def test_function(kp, compile, flags):
    program = compile(SOURCES, f"-O2 -g {flags}")
    [probe] = definitions(kp("probe", "-x", program, "-D", "steps"))
    [entry] = symbol_offsets(program, "steps")
    assert (probe.kind, probe.group, probe.event, probe.place) == (
        "p", "probe_points", "steps", f"{program}:{entry:#x}")


@pytest.mark.parametrize("point", [
    "steps", "steps%return", "steps:7", "named=steps", "mine:named=steps",
    "named=steps%return", "steps@points.c", "steps value", "steps v=value:x32",
    "called name:string", "steps+0",
])
def test_same_definition_as_perf(kp, program, point, tmp_path):
    arguments = "probe", "-x", program, "-D", point
    ours = kp(*arguments, *["--uretprobe"] * ("%return" in point))
    assert ours.lines == run("perf", *arguments, env={"HOME": tmp_path}).lines


def test_glob(offsets, program):
    assert offsets("s[pt]*[st]") == symbol_offsets(program, "split|steps")


def test_offset_and_address(offsets, program):
    listing = run("objdump", "--disassemble=steps", "--no-show-raw-insn", program).stdout
    entry, _, third = (int(text, 16) for text in re.findall(r"^ +(\w+):\t", listing, re.M)[:3])
    expected = [file_offset(program, third)]
    assert offsets(f"steps+{third - entry}") == expected
    assert offsets(f"steps+{third - entry:#x}") == expected
    assert offsets(hex(third)) == expected


def test_offset_past_the_function(kp, program):
    assert "steps" in kp("probe", "-x", program, "-D", "steps+4096", status=1).stderr


@pytest.mark.parametrize("point", [
    f"steps:{SECOND_STEP - STEPS}",
    f"steps@points.c:{SECOND_STEP - STEPS}",
    f"points.c:{SECOND_STEP}",
    f"fixtures/points.c:{SECOND_STEP}",
    "steps;called(*",
    'points.c;*called("steps",value);*',
])
def test_line(offsets, program, point):
    assert offsets(point) == sorted(statement_offsets(program, "points.c")[SECOND_STEP])


def test_file_name_matches_whole_components(kp, program):
    assert "oints.c" in kp("probe", "-x", program, "-D", f"oints.c:{SECOND_STEP}", status=1).stderr


def test_line_that_shares_its_address(offsets, program):
    rows = statement_offsets(program, "points.c")
    first = line_of("points.c", "first step")
    assert rows[first] & rows[STEPS + 1]
    assert offsets(f"points.c:{first}") == sorted(rows[first])


def test_line_without_code_names_its_neighbours(kp, program):
    line = line_of("points.c", "no code here")
    message = kp("probe", "-x", program, "-D", f"points.c:{line}", status=1).stderr
    assert {line_of("points.c", "first step"), SECOND_STEP} <= set(
        map(int, re.findall(r"\d+", message)))


def test_every_inlined_copy(offsets, program):
    copies = sorted(statement_offsets(program, "points.c")[line_of("points.c", "in every copy")])
    assert len(copies) == 2
    assert offsets("inlined") == offsets("inlined:2") == copies


def test_no_inlines(kp, compile, program):
    assert "inline" in kp("probe", "-x", program, "--no-inlines", "-D", "inlined", status=1).stderr
    part = compile("part.c")
    result = kp("probe", "-x", part, "--no-inlines", "-D", "note")
    assert [each.offset for each in definitions(result)] == symbol_offsets(part, "note")


def test_max_probes(kp, offsets, program):
    assert len(offsets("inlined", "--max-probes=2")) == 2
    refused = kp("probe", "-x", program, "--max-probes=1", "-D", "inlined", status=1)
    assert refused.stdout == "" and "--max-probes" in refused.stderr


def test_same_named_statics(offsets, program):
    here, there = symbol_offsets(program, "twin")
    assert offsets("twin") == [here, there]
    assert offsets("twin@points.c") == [here]
    assert offsets("twin@points_other.c") == [there]


@pytest.mark.parametrize("name, suffix", [("specialized", "constprop"), ("unboxed", "isra")])
def test_clone(offsets, program, name, suffix):
    [clone] = [symbol for symbol, _ in symbols(program) if symbol.startswith(name)]
    assert suffix in clone
    assert offsets(name) == offsets(clone) == symbol_offsets(program, clone)


def test_cold_piece_holds_lines_but_is_no_entry(offsets, program):
    [entry], [cold] = symbol_offsets(program, "split"), symbol_offsets(program, r"split\.cold")
    assert offsets("split") == offsets("spli*") == [entry]
    line = line_of("points.c", "in the cold piece")
    [found] = offsets(f"split:{line - line_of('points.c', 'int split(')}")
    assert found in statement_offsets(program, "points.c")[line] and cold <= found < entry


def test_part_is_no_entry(kp, compile):
    part = compile("part.c")
    [piece] = symbol_offsets(part, r"note\.part\.0")
    found = [each.offset for each in definitions(kp("probe", "-x", part, "-D", "note"))]
    assert len(found) == 3 and piece not in found


def test_return_probe_warns_of_inlined_calls(kp, compile):
    result = kp("probe", "-x", compile("part.c"), "-D", "note%return $retval")
    assert definitions(result) and "inlined" in result.stderr


def test_typo_gets_near_names(kp, compile):
    message = kp("probe", "-x", compile("long.c"), "-D", "plian", status=1).stderr
    assert "plian" in message and "plain" in message


def test_part_holds_lines(kp, compile):
    part, line = compile("part.c"), line_of("part.c", '"c %d')
    result = kp("probe", "-x", part, "-D", f"note:{line - line_of('part.c', 'int note(')} code")
    [probe], [piece] = definitions(result), symbol_offsets(part, r"note\.part\.0")
    assert probe.offset in statement_offsets(part, "part.c")[line] and probe.offset > piece
    assert list(probe.arguments) == ["code"]


def test_event_name_has_no_clone_suffix(kp, program):
    [probe] = definitions(kp("probe", "-x", program, "-D", "specialized.constprop.0"))
    assert probe.event == "specialized"


def test_return_probe_on_a_function_that_is_only_inlined(kp, program):
    result = kp("probe", "-x", program, "-D", "inlined%return", status=1)
    assert result.stdout == "" and "inline" in result.stderr
