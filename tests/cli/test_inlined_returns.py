"""The returns of inlined calls in an optimized build are the calls that gcov counts at -O0.

No probe is placed: callgrind counts how often each site of a plan would be hit.
"""
import json
from collections import Counter

import pytest

from harness import BUILD
from harness.process import run
from oracle.against_gcov import Executions, Subject

PARSERS = Subject(["parsers.c"])
CODECS = Subject(["codecs.c"], "-lm")


def source_calls(compile, subject):
    program = compile(subject.sources, f"-O0 -w --coverage {subject.flags}", cc="gcc", name="calls")
    for stale in program.parent.glob("*.gcda"):
        stale.unlink()
    run(program, *subject.arguments, cwd=program.parent)
    return {function["name"]: function["execution_count"]
            for report in run("gcov", "--json-format", "--stdout", *program.parent.glob("*.gcda"),
                              cwd=program.parent).lines
            for file in json.loads(report)["files"] for function in file["functions"]}


def judge(compile, subject, cc, level="-O2"):
    """The names of the functions with inlined copies, by how they come out."""
    calls = source_calls(compile, subject)
    program = compile(subject.sources, f"{level} -g -w {subject.flags}", cc=cc)
    executions = Executions(program, subject.arguments)
    plans = run(BUILD / "tests/drivers/return-plans", program, input="\n".join(calls), timeout=900)
    verdicts = {"exact": [], "refused": [], "unpaired": [], "miscounted": []}
    for name, plan in zip(calls, map(json.loads, plans.lines), strict=True):
        begun, ended = Counter(), Counter()
        for site in plan["sites"]:
            (ended if site["ends"] else begun)[site["copy"]] += executions.hits(site)
        # An exit that other paths share counts only the calls that have begun.
        followed = {site["copy"] for site in plan["sites"] if site["is_followed"]}
        if any(begun[copy] != ended[copy] and (copy not in followed or begun[copy] > ended[copy])
               for copy in begun if copy):
            verdicts["unpaired"].append(name)
        elif plan["left_out"] and calls[name]:
            verdicts["refused"].append(name)
        elif any(begun) and plan["accepted"] and not plan["left_out"]:
            is_exact = begun.total() == calls[name]
            if calls[name] or not is_exact:
                verdicts["exact" if is_exact else "miscounted"].append(name)
    print(cc, {verdict: len(names) for verdict, names in verdicts.items()})
    return verdicts


@pytest.mark.parametrize("cc", ["gcc", "clang"])
def test_public_programs(compile, sweep, cc):
    for subject in [PARSERS, CODECS] if sweep else [PARSERS]:
        verdicts = judge(compile, subject, cc)
        assert verdicts["unpaired"] == [] and len(verdicts["exact"]) >= 8
        # clang leaves no trace of a copy that it has merged whole with its caller's code.
        assert len(verdicts["miscounted"]) <= (cc == "clang")


def test_no_site_is_a_repeated_string_instruction(kp, compile, tmp_path):
    """A uprobe there would fire for each round."""
    (tmp_path / "rep.c").write_text(
        '__attribute__((naked)) void fill(void) { asm("rep stosb; ret"); } int main(void) {}')
    assert "for each repetition" in kp("probe", "-x", compile(tmp_path / "rep.c"), "-D", "fill+0",
                                       status=1).stderr
