"""kp probe's command line: order, definitions from files, verbosity and misuse."""
import shutil

import pytest

from harness.probes import definitions
from harness.process import run


@pytest.fixture
def program(compile):
    return compile(["points.c", "points_other.c"])


def test_options_in_any_order(kp, program):
    expected = kp("probe", "-x", program, "-D", "steps value").lines
    assert len(expected) == 1
    assert kp("probe", "-D", "steps value", "-x", program).lines == expected
    assert kp("probe", "--definition=steps value", f"--exec={program}").lines == expected


def test_each_target_applies_to_the_definitions_after_it(kp, compile, program):
    other = compile("long.c")
    probes = definitions(kp("probe", "-x", program, "-D", "main", "-x", other, "-D", "plain"))
    assert [each.place.partition(":")[0] for each in probes] == [str(program), str(other)]


@pytest.mark.parametrize("text", [
    "steps value\nsplit\n",
    "steps value\nsplit",
    "\ufeffsteps value\r\n\r\n  split \r\n",
])
def test_definitions_from_a_file_or_stdin(kp, program, tmp_path, text):
    expected = kp("probe", "-x", program, "-D", "steps value", "-D", "split").lines
    assert len(expected) == 2
    (tmp_path / "my probes").write_bytes(text.encode())
    assert kp("probe", "-x", program, "-D", "@my probes").lines == expected
    assert kp("probe", "-x", program, "-D", "-", input=text).lines == expected


def test_source_file_without_an_ending(kp, compile, tmp_path):
    (tmp_path / "a.c").write_text(
        '#line 1 "c++11/tuple"\nint main(int n, char **v) {\nreturn n; }')
    target = "-x", compile(tmp_path / "a.c", "-O0 -g")
    places = {kp("probe", *target, "-D", point).stdout.split()[1]
              for point in ("main:1", "@tuple:2", "c++11/tuple:2")}
    assert len(places) == 1
    (tmp_path / "tuple:2").write_text("main\nmain%return\n")
    assert len(kp("probe", *target, "-D", "@tuple:2").lines) == 2


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_source_of_a_build_in_another_folder(kp, tmp_path, ending):
    (tmp_path / "a.c").write_bytes(ending.join(["int main(void)", "{", "return 7;", "}"]).encode())
    (tmp_path / "out").mkdir()
    run("gcc", "-g", "../a.c", cwd=tmp_path / "out")
    assert kp("probe", "-x", "out/a.out", "-L", "../a.c:3-3").lines[1].split() == [
        "3", "return", "7;"]
    assert len(definitions(kp("probe", "-x", "out/a.out", "-D", "../a.c:3"))) == 1


def test_option_without_effect_gets_a_warning(kp, program):
    result = kp("probe", "-x", program, "-F", "--filter", "steps", "--filter", "main")
    assert result.lines == ["main"] and "'steps' is not used" in result.stderr
    assert "--target-ns is not used" in kp("buildid-cache", "-l", "--target-ns", "1").stderr


def test_an_export_is_not_a_list(kp, program):
    kp("probe", "-x", program, "--export", "out.kp", "steps")
    assert "--import" in kp("probe", "-x", program, "-D", "@out.kp", status=2).stderr


def test_no_functions_in_a_stripped_program(kp, compile):
    result = kp("probe", "-x", compile("long.c", "-O2 -s"), "-F")
    assert result.stdout == "" and "is stripped" in result.stderr


@pytest.mark.skipif(not shutil.which("python3.11"), reason="needs Python 3.11")
def test_marker_that_python_skips(kp):
    assert "%python:line" in kp("probe", "-x", "/usr/bin/python3.11", "-D",
                                "%python:function__entry").stderr


def test_one_bad_definition_prints_none(kp, program, tmp_path):
    (tmp_path / "probes").write_text("steps\nnowhere\nsplit\n")
    result = kp("probe", "-x", program, "-D", "@probes", status=1)
    assert result.stdout == "" and "nowhere" in result.stderr


def test_quiet_and_verbose(kp, compile):
    arguments = "probe", "-x", compile("siblings.c"), "-D", "visit value extra"
    quiet, normal, verbose = kp(*arguments, "-q"), kp(*arguments), kp(*arguments, "-v")
    assert quiet.stdout == normal.stdout == verbose.stdout
    assert 0 == len(quiet.stderr) < len(normal.stderr) < len(verbose.stderr)


@pytest.mark.parametrize("arguments", [
    [],
    ["-L", "steps", "-V", "steps"],
    ["-D", "steps", "-F"],
    ["-q", "-v", "-D", "steps"],
    ["--no-such-option"],
    ["-D"],
    ["--max-probes=many", "-D", "steps"],
    ["-D", "steps:2%return"],
    ["-D", "steps+1:2"],
    ["-D", "steps value->"],
    ["-F", "--filter", "(a|"],
    ["-L", "steps:5-2"],
    ["--bootconfig", "-D", "steps"],
    ["-x", "/bin/true", "-D", "main"],
    ["-x", "/bin/true", "-F"],
    ["-k", "vmlinux", "-D", "steps"],
    ["-s", ".", "-F"],
], ids=" ".join)
def test_misuse(kp, program, arguments):
    result = kp("probe", "-x", program, *arguments, status=2)
    assert result.stdout == "" and result.stderr


@pytest.mark.parametrize("option", ["-x", "-k", "-m"])
def test_target_that_is_missing_or_no_elf_file(kp, tmp_path, option):
    (tmp_path / "text.ko").write_text("just words\n")
    for name in "./missing.ko", "./text.ko":
        assert name[2:] in kp("probe", option, name, "-D", "main", status=1).stderr


def test_program_without_debug_info(kp, compile):
    program = compile("long.c", "-O2")
    assert len(definitions(kp("probe", "-x", program, "-D", "plain"))) == 1
    assert "debug" in kp("probe", "-x", program, "-D", "plain:2 n", status=1).stderr


def test_path_with_a_blank_is_never_printed_as_it_is(kp, compile, tmp_path):
    shutil.copy(compile("long.c"), tmp_path / "my app")
    result = kp("probe", "-x", "./my app", "-D", "plain", status=1)
    assert result.stdout == "" and ("blank" in result.stderr or "space" in result.stderr)
