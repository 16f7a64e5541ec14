"""Live uprobes from kp probe, judged by what the programs themselves pass and print."""
import json
import shutil

import pytest

from harness.probes import installed, line_of, trace
from harness.process import run

LONG_NAME = "storage_engine_write_ahead_log_flush_pending_segments_to_disk_now"


def events(hits):
    return [(hit.event, hit.values) for hit in hits]


@pytest.mark.parametrize("flags", ["-O2", "-O0 -no-pie"])
def test_values(guest, compile, flags):
    program = compile(["values.c", "values_other.c"], f"-g {flags}")
    printed = dict(line.split("=") for line in run(program).lines) | {"unheard_of": "65000"}
    arguments = " ".join(f"v{number}={text}" for number, text in enumerate(printed))
    guest.run(f"""kp probe -x {program} \
        -a 'values.c:{line_of("values.c", "all values")} {arguments}' \
        -a 'inspect%return result=$retval' -a 'by_value pair.first pair.second' \
        -a 'outer=values.c:{line_of("values.c", "parameter")} depth'
        # The optimizer removes the loop around this line, so kp cannot vouch for its count.
        kp probe -x {program} --shared 'inner=values.c:{line_of("values.c", "innermost")} depth'""")
    values, *others = trace(guest, program)
    assert dict(zip(printed, map(str, values.values.values()))) == printed
    assert [(name.removesuffix("__shared"), shown) for name, shown in events(others)] == [
        ("inspect__return", {"result": -42}), ("by_value", {"first": 1001, "second": -7}),
        ("outer", {"depth": 2}), ("inner", {"depth": 3})]


def test_every_call_is_one_hit(guest, compile):
    program = compile(["points.c", "points_other.c"])
    calls = [(name, {"value": int(value)}) for name, value in map(str.split, run(program).lines)]
    specs = "".join(f"{name} value\n" for name in {name for name, _ in calls})
    guest.run(f"kp probe -x {program} -a - <<END\n{specs}END")
    assert events(trace(guest, program)) == calls


def test_no_hit_is_lost_for_a_missing_variable(guest, compile):
    program = compile("siblings.c")
    assert "visit_1" in guest.run(f"kp probe -x {program} 'visit value extra'").stderr
    assert events(trace(guest, program)) == [
        ("visit", {"value": 1, "extra": 2}), ("visit_1", {"value": 3})]


def test_computed_variables_are_never_loaded(guest, compile):
    program = compile("loop.c")
    assert "next" in guest.run(f"kp probe -x {program} 'calc base next twice'", status=1).stderr
    assert installed(guest) == []
    guest.run(f"kp probe -x {program} 'calc $vars'")
    assert events(trace(guest, program)) == [("calc", {"base": 1000})]


def test_arguments_before_the_prologue_has_stored_them(guest, compile):
    programs = [compile("args.c", f"-O0 -g {flags}", cc=cc, name=f"{cc}{len(flags)}")
                for cc in ("gcc", "clang") for flags in ("", "-fcf-protection")]
    for program in programs:
        guest.run(f"kp probe -f -x {program} -a 'many a g h' -a 'many%return $retval'")
    hits = trace(guest, "; ".join(map(str, programs)))
    assert [(hit.command, list(hit.values.values())) for hit in hits] == [
        (program.name, values) for program in programs for values in ([1, 7, 8], [36])]


def test_long_name_and_path_with_a_blank(guest, compile, tmp_path):
    for name in "long", "my app":
        shutil.copy(compile("long.c"), tmp_path / name)
    guest.run(f"kp probe -x long {LONG_NAME}; kp probe -x 'my app' plain")
    shortened, plain = trace(guest, "./long; './my app'")
    assert shortened.command == "long" and shortened.event.startswith(LONG_NAME[:40])
    assert (plain.command, plain.event) == ("my app", "plain")


def test_partly_inlined_function(guest, compile):
    program = compile("part.c")
    guest.run(f"kp probe -x {program} 'note code'")
    assert [hit.values["code"] for hit in trace(guest, program)] == [1, 200, 2, 300]


def test_leading_path_is_the_target(guest, compile):
    program = compile("loop.c")
    guest.run(f"kp probe {program} calc base")
    assert events(trace(guest, program)) == [("calc", {"base": 1000})]
    assert f" in {program} with base)" in guest.run("kp probe -l").stdout
    listed = json.dumps(guest.run("kp probe -l --json").json())
    assert all(text in listed for text in ('"calc"', "loop.c", '"base"', str(program)))
