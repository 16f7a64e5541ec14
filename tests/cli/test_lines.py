"""A line is probed where only its own path comes, or refused. Callgrind counts the hits."""
import re

import pytest

from harness import FIXTURES
from harness.probes import definitions, instructions, line_of, numbered_lines, symbol_offsets
from harness.programs import stated_runs
from oracle.against_gcov import Executions, temporary_plans

SHAPES = "lines/shapes.c"


def point(source, text):
    return f"{FIXTURES / source}:{line_of(source, text)}"


@pytest.mark.parametrize("flags", ["-O0", "-O1", "-O2", "-Os", "-O3"])
@pytest.mark.parametrize("source", ["lines/merged.c", "lines/joins.c"])
def test_merged_tails_and_joins(compile, source, flags):
    program, runs = compile(source, f"{flags} -g"), stated_runs(source)
    executions = Executions(program, ())
    hits = {line: sum(map(executions.hits, answer["sites"]))
            for line, answer in zip(runs, temporary_plans(program, runs)) if answer["sites"]}
    assert hits == (runs if flags in ("-O0", "-O2") else {line: runs[line] for line in hits})
    assert len(hits) > len(runs) / 2


@pytest.mark.parametrize("flags", ["-O0", "-O2", "-Os"])
def test_a_return_at_a_shared_epilogue(kp, compile, flags):
    program = compile("lines/join.c", f"{flags} -g")
    [answer] = kp("probe", "-x", program, "--json", "-D",
                  point("lines/join.c", "at the join")).json()["probes"]
    assert sum(map(Executions(program, ()).hits, answer["sites"])) == 1


@pytest.mark.parametrize("text, reason", [("selected", "merged"), ("vectorized", "vectorized")])
def test_an_inexact_line_is_refused(kp, compile, text, reason):
    request = "probe", "-x", compile(SHAPES, "-O3 -g", cc="clang"), "-D", point(SHAPES, text)
    said = kp(*request, status=1).stderr
    assert reason in said
    for line in re.findall(r"\d+", re.search(r"nearest lines? that .*", said)[0]):
        assert definitions(kp(*request[:-1], f"shapes.c:{line}"))
    # A selected line has no row in the line table, so there is no place to share.
    assert ("--shared" in said) == (text == "vectorized")


def test_a_refusal_tells_namesakes_apart(kp, compile, tmp_path):
    declared = line_of(SHAPES, "void scale(")
    line = line_of(SHAPES, "vectorized") - declared
    other = tmp_path / "other.c"
    other.write_text("volatile int seen;\n__attribute__((used)) static void scale(void) {\n"
                     + "seen++;\n" * 20 + "}\n")
    request = "probe", "-x", compile([other, SHAPES], "-O3 -g", cc="clang"), "-D"
    said = kp(*request, f"scale:{line}", status=1).stderr
    assert "shapes.c. To choose one, write FUNCTION@FILE:LINE" in said
    alone = kp(*request, f"scale@shapes.c:{line}", status=1).stderr
    assert "To choose one" not in alone and re.search("The nearest.*", alone)[0] in said
    assert definitions(kp(*request, f"scale@other.c:{line}"))


def test_a_shared_place_is_labelled(kp, compile):
    result = kp("probe", "-x", compile(SHAPES, "-O3 -g", cc="clang"), "--shared", "-D",
                point(SHAPES, "vectorized"))
    assert {one.event for one in definitions(result)} == {"scale__shared"}


def test_only_exact_lines_are_numbered(kp, compile):
    request = "probe", "-x", compile(SHAPES, "-O3 -g", cc="clang"), "-L", "scale"
    assert "vectorized" not in str(numbered_lines(kp(*request)))
    assert "vectorized" in str(numbered_lines(kp(*request, "--shared")))


def test_a_definition_cannot_test_a_branch(kp, compile):
    program, line = compile(SHAPES), point(SHAPES, "a bare edge")
    assert "kp trace" in kp("probe", "-x", program, "-D", line, status=1).stderr
    assert "count" in kp("probe", "-x", program, "-V", line).stdout
    [answer] = temporary_plans(program, [line])
    assert sum(map(Executions(program, ()).hits, answer["sites"])) == 2


def test_an_edited_source_is_not_believed(kp, compile, tmp_path):
    source = tmp_path / "joins.c"
    source.write_text((FIXTURES / "lines/joins.c").read_text())
    program, line = compile(source), f"{source}:{line_of(source, 'sum += i')}"
    source.write_text("\n\n\n" + source.read_text())
    [answer] = temporary_plans(program, [line])
    assert sum(map(Executions(program, ()).hits, answer["sites"])) == 24


@pytest.mark.parametrize("change", [lambda text: text.replace("\n", "\r\n"),
                                    lambda text: "\ufeff" + text], ids=["CRLF", "BOM"])
def test_source_as_people_save_it(compile, tmp_path, change):
    source = tmp_path / "a b.c"
    source.write_bytes(change((FIXTURES / "lines/merged.c").read_text()).encode())
    program = compile(source, name="saved")
    runs = {f'"a b.c":{line.rpartition(":")[2]}': count
            for line, count in stated_runs("lines/merged.c").items()}
    answers = temporary_plans(program, runs)
    assert all(answer["sites"] for answer in answers)
    executions = Executions(program, ())
    assert [sum(map(executions.hits, answer["sites"])) for answer in answers] == [*runs.values()]


def test_no_probe_on_a_long_nop_above_live_data(kp, compile):
    program = compile("lines/leaf.c")
    [start] = symbol_offsets(program, "leaf")
    rows = instructions(program, "leaf")
    nops = [offset for (offset, text), (end, _) in zip(rows, rows[1:])
            if text.startswith("nop") and end - offset == 5]
    assert nops and any("-0x28(%rsp" in text for _, text in rows)
    lines = numbered_lines(kp("probe", "-x", program, "--shared", "-L", "leaf"))
    assert any("*p = in" in text for text in lines.values())
    for line in lines:
        for probe in definitions(kp("probe", "-x", program, "--shared", "-D", f"leaf:{line}")):
            assert probe.offset - start not in nops
    assert "NOP" in kp("probe", "-x", program, "-D", f"leaf+{nops[0]}", status=1).stderr


def test_a_line_of_a_call_that_left_no_trace_is_refused(kp, compile):
    kp("probe", "-x", compile(SHAPES), "-D", point(SHAPES, "folded away"), status=1)


@pytest.mark.parametrize("has_source", [True, False])
@pytest.mark.parametrize("padding, first", [*((n, "count") for n in range(0, 16, 3)), (0, "0")])
def test_an_inlined_entry_by_clang(compile, tmp_path, padding, first, has_source):
    """Its lowest address may be the padding before a loop, or in a pass that was peeled off."""
    source = tmp_path / "a.c"
    source.write_text(f"""#include <stdio.h>
        static inline int show(int n) {{
            printf("%d", n);
            return n > 0 ? puts("more") : 0;
        }}
        int all[300];
        int main(int count, char **words) {{
            asm volatile(".fill {padding}, 1, 0xf8");
            for (int i = 0; i < 3 * count; i++)
                all[i] = show(i + {first});
        }}""")
    program = compile(source, cc="clang")
    if not has_source and first == "count":
        source.unlink()
    [answer] = temporary_plans(program, ["show"])
    assert sum(map(Executions(program, ()).hits, answer["sites"])) == 3
