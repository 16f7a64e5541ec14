"""Names from a file stay text: they add no tracefs command and never reach a terminal raw."""
import os

import pytest

from harness.hostile import hostile_program, is_tame
from harness.probes import definitions


@pytest.fixture(scope="module")
def program(compile, tmp_path_factory):
    return hostile_program(compile, tmp_path_factory.mktemp("hostile"))


@pytest.fixture(scope="module")
def plain_path(program):
    os.link(program, program.parent / "plain")
    return program.parent / "plain"


@pytest.mark.parametrize("style", ["-v", "--json"])
@pytest.mark.parametrize("status, query", [
    (0, ["-F"]), (0, ["--sdt"]), (0, ["-L", "odd*"]), (0, ["-V", "inner*"]),
    (0, ["-V", "odd*", "--externs", "--range"]), (0, ["-n", "odd* $vars"]), (0, ["-n", "%*:*"]),
    (0, ["-n", "*%return $retval"]), (0, ["-n", "inner*:2 $vars"]), (1, ["-n", "odd* nothing"]),
    (1, ["-n", "odd* whole.nothing"]),  (1, ["-n", "%*:nothing"]),
    (1, ["-n", "main@other.c"]),  (1, ["-n", "inner*%return"]),
], ids=lambda value: " ".join(value) if isinstance(value, list) else "")
def test_output(kp, program, style, status, query):
    result = kp("probe", style, "-x", program, *query, status=status)
    assert "evil" in result.stdout + result.stderr
    assert is_tame(result.stdout) and is_tame(result.stderr), result
    assert style != "--json" or status or result.json()


@pytest.mark.parametrize("spec", ["odd* $vars", "inner* $params", "%*:*"])
def test_definitions_are_one_plain_line_each(kp, plain_path, spec):
    result = kp("probe", "-x", plain_path, "-D", spec)
    (probe,) = definitions(result)
    assert probe.arguments and all(name.isidentifier() for name in probe.arguments)
    assert result.stdout.isascii() and not set("#;\r\033") & set(result.stdout)


def test_a_path_that_tracefs_would_split_is_not_printed(kp, program):
    result = kp("probe", "-x", program, "-D", "main", status=1)
    assert result.stdout == "" and is_tame(result.stderr)


def test_cache_and_export(kp, program):
    for command in (
        ["buildid-cache", "-v", "-a", program], ["buildid-cache", "-l"],
        ["probe", "--cache", "-n", "-x", program, "odd* $vars"], ["probe", "--cache", "-l"],
        ["probe", "--export", "out", "-x", program, "-a", "odd* $vars", "-a", "%*:*"],
        ["probe", "--import", "out", "-n"], ["buildid-list", "-i", program],
    ):
        result = kp(*command)
        assert is_tame(result.stdout) and is_tame(result.stderr), result
    assert all(is_tame(path.read_text(errors="surrogateescape"))
               for path in kp.home.glob(".debug/**/probes"))
