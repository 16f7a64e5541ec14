"""kp probe -L, -V and -F on a program: perf's shapes, and nothing listed that cannot be probed."""
import json
import re
import shutil

import pytest

from harness import FIXTURES
from harness.probes import (definitions, line_of, numbered_lines, statement_offsets, symbols,
                            variables)
from harness.process import run

SOURCE = (FIXTURES / "points.c").read_text().split("\n")
STEPS = line_of("points.c", "int steps(")


@pytest.fixture
def program(compile):
    return compile(["points.c", "points_other.c"])


@pytest.fixture
def values(compile):
    return compile(["values.c", "values_other.c"])


def test_lines_of_a_function(kp, program):
    listing = kp("probe", "-x", program, "-L", "steps")
    assert listing.lines[0] == f"<steps@{FIXTURES}/points.c:0>"
    end = SOURCE.index("}", STEPS) + 1
    shown = [line[9:] for line in listing.lines[1:]]
    assert shown[:end - STEPS + 1] == SOURCE[STEPS - 1:end]
    with_code = {line - STEPS for line in statement_offsets(program, "points.c")
                 if STEPS <= line <= end}
    assert with_code | {0} <= set(numbered_lines(listing))
    assert line_of("points.c", "no code here") - STEPS not in numbered_lines(listing)


@pytest.mark.parametrize("wanted, heading, first, last", [
    ("steps:2-5", "steps@{}:2", STEPS + 2, STEPS + 5),
    ("steps:2+3", "steps@{}:2", STEPS + 2, STEPS + 4),
    ("steps@points.c:2-5", "steps@{}:2", STEPS + 2, STEPS + 5),
    (f"points.c:{STEPS}-{STEPS + 5}", f"{{}}:{STEPS}", STEPS, STEPS + 5),
])
def test_line_range(kp, program, wanted, heading, first, last):
    lines = kp("probe", "-x", program, "-L", wanted).stdout.rstrip("\n").split("\n")
    assert lines[0] == f"<{heading.format(FIXTURES / 'points.c')}>"
    assert [line[9:] for line in lines[1:]] == SOURCE[first - 1:last]


def test_source_folder(kp, compile, tmp_path):
    for folder in "built here", "moved":
        (tmp_path / folder).mkdir()
        shutil.copy(FIXTURES / "long.c", tmp_path / folder)
    program = compile(tmp_path / "built here/long.c")
    shutil.rmtree(tmp_path / "built here")

    message = kp("probe", "-x", program, "-L", "plain", status=1).stderr
    assert "built here/long.c" in message and re.search(r"-s\b|--source", message)
    assert "return n + 2;" in kp("probe", "-x", program, "-s", "moved", "-L", "plain").stdout


def test_variables_as_perf_lists_them(kp, program, tmp_path):
    arguments = "probe", "-x", program, "-V", "called"
    assert kp(*arguments).stdout == run("perf", *arguments, env={"HOME": tmp_path}).stdout


def test_variables_at_each_inlined_copy(kp, program):
    listing = kp("probe", "-x", program, "-V", "inlined")
    assert sorted(re.findall(r"^\t@<(\w+)\+\d+>$", listing.stdout, re.M)) == ["main", "steps"]


def test_externs_and_filter(kp, values):
    def names(*options):
        return {name for _, name in variables(kp("probe", "-x", values, "-V", "inspect", *options))}

    assert "counter" not in names()
    assert {"counter", "elsewhere", "amount"} <= names("--externs")
    assert names("--externs", "--filter=c*r|amount") == {"counter", "amount"}
    assert "(No matched variables)" in kp("probe", "-x", values, "-V", "inspect",
                                          "--filter=zzz").stdout


def test_range(kp, program):
    listing = kp("probe", "-x", program, "-V", "steps", "--range").stdout
    assert re.search(r"^\t\t\[VAL\]\tint\tvalue\t@<steps\+\[0-\d+(,\d+-\d+)*\]>$", listing, re.M)


@pytest.mark.parametrize("rule, expected", [
    ("s* & !*.cold", {"specialized.constprop.0", "split", "steps"}),
    ("s* & !*.*", {"split", "steps"}),
    ("main|tw?n", {"main", "twin"}),
    ("(c*|m*) & !(*ed|*.*)", {"complain", "main"}),
    ("[a-c][!o]*", {"called"}),
    ("_start", {"_start"}),
])
def test_function_filter(kp, program, rule, expected):
    assert set(kp("probe", "-x", program, "-F", rule).lines) == expected
    assert set(kp("probe", "-x", program, "-F", "--filter", rule).lines) == expected


def test_functions_by_default(kp, program):
    listed = kp("probe", "-x", program, "-F").lines
    assert listed == sorted(listed)
    known = {name for name, _ in symbols(program) if not name.startswith("_")} - {"data_start"}
    assert {name for name in known if "." not in name} <= set(listed) <= known


def test_filter_finds_only_plain(kp, compile):
    assert kp("probe", "-x", compile("long.c"), "-F", "--filter", "*plain*").lines == ["plain"]


def test_listed_functions_can_be_probed(kp, program):
    for name in kp("probe", "-x", program, "-F").lines:
        assert definitions(kp("probe", "-x", program, "-D", name))


@pytest.mark.parametrize("flags", ["-O0 -g", "-O2 -g"])
def test_listed_lines_and_variables_can_be_probed(kp, compile, flags):
    target = "probe", "-x", compile(["points.c", "points_other.c"], flags)
    lines = numbered_lines(kp(*target, "-L", "points.c"))
    assert set(statement_offsets(target[2], "points.c")) <= set(lines)
    for line in lines:
        point = f"points.c:{line}"
        names = {name for kind, name in variables(kp(*target, "-V", point))
                 if kind.endswith("*") or not kind.startswith("struct")}
        probes = definitions(kp(*target, "-D", " ".join([point, *names])))
        assert {name for each in probes for name in each.arguments} == names


@pytest.mark.parametrize("arguments, expected", [
    (["-D", "inlined value"], ["p:probe_points/inlined ", "points.c", '"steps"', '"main"']),
    (["-L", "steps"], ["second step", "points.c"]),
    (["-V", "inlined"], ['"value"', "points.c", '"steps"', '"main"']),
    (["-V", "steps", "--range"], ['"value"', "range"]),
    (["-F"], ['"steps"', '"split"']),
], ids=lambda words: words[0][:2])
def test_json(kp, program, arguments, expected):
    text = json.dumps(kp("probe", "-x", program, "--json", *arguments).json())
    assert [each for each in expected if each not in text] == []


def test_json_says_what_was_left_out(kp, compile):
    text = json.dumps(kp("probe", "-x", compile("loop.c"), "--json", "-D", "calc:4 $vars").json())
    assert '"next"' in text and '"twice"' in text and "computed" in text
