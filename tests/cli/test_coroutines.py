"""A coroutine counts once for each call. Callgrind counts the hits."""
import shutil
from collections import Counter

import pytest

from harness.probes import line_of
from harness.process import run
from oracle.against_gcov import Executions, temporary_plans

TASKS = "coroutines/tasks.cc"
BUILDS = [(cc, level) for cc in ("g++", "clang++") for level in ("-O0", "-O2")]


def hits(program, specs):
    executions = Executions(program, ())
    return [sum(map(executions.hits, answer["sites"]))
            for answer in temporary_plans(program, specs)]


@pytest.mark.parametrize("cc, level", BUILDS)
def test_calls_and_lines(compile, cc, level):
    program = compile(TASKS, f"{level} -g -std=c++20", cc=cc)
    calls = Counter(line.split()[0] for line in run(program).lines)
    names = ["session", "serve", "repeat", "small", "plain"]
    assert hits(program, names) == [calls[name] for name in names]
    assert hits(program, ["web::sess*", "session%return"]) == [calls["session"]] * 2
    lines = [f"tasks.cc:{line_of(TASKS, f'// {text}')}" for text in ("between", "after", "loop")]
    assert hits(program, lines) == [calls["session"], calls["session"], 3 * calls["serve"]]


@pytest.mark.parametrize("cc, level", BUILDS)
def test_without_debug_info(compile, tmp_path, cc, level):
    program = shutil.copy(compile(TASKS, f"{level} -g -std=c++20", cc=cc), tmp_path)
    run("strip", "-g", program)
    assert hits(program, ["session", "serve", "plain"]) == [3, 3, 3]
