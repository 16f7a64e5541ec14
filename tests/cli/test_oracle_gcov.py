"""The hits of a line probe in an optimized build are the runs that gcov counts at -O0."""
import re
from pathlib import Path

from oracle import flow_generator
from oracle.against_gcov import (Executions, Subject, lines_with_code, score, source_counts,
                                 specs_of, summary, temporary_plans)
from oracle.plan import in_parallel, resolve
from oracle.tally import Tally

COMPILERS = "gcc", "clang"
DUKTAPE = Path("/usr/share/duktape")
PARSERS = Subject(["parsers.c"], judged="jsmn|stb")
# stb_sprintf takes other paths where its strings are aligned otherwise.
CODECS = Subject(["codecs.c"], "-lm", judged="stb_image")


def duktape(folder):
    """Its #line directives name files that the package does not have."""
    (folder / "duktape.c").write_text(
        re.sub(r"(?m)^#line.*\n", "", (DUKTAPE / "duktape.c").read_text()))
    return Subject(["scripts.c", folder / "duktape.c"], f"-I{DUKTAPE} -lm", judged="duktape.c",
                   every=5)


def generated(folder, seeds):
    for seed in seeds:
        (folder / f"s{seed}.c").write_text(flow_generator.Program(seed).text)
    return [Subject([folder / f"s{seed}.c"]) for seed in seeds]


def judge(compile, subjects, plan=temporary_plans, compilers=COMPILERS):
    def judge_build(build):
        subject, counts, cc = build
        program = compile(subject.sources, f"-O2 -g -w {subject.flags}", cc=cc)
        return cc, score(counts, Executions(program, subject.arguments), lines_with_code(program),
                         plan(program, specs_of(counts)), f"{program.name} by {cc}")

    counted = zip(subjects, in_parallel(lambda subject: source_counts(compile, subject), subjects))
    tallies = list(in_parallel(judge_build, [(*each, cc) for each in counted for cc in compilers]))
    for cc in compilers:
        print(f"\n{cc}: {summary(Tally.sum(each for by, each in tallies if by == cc))}", end="")
    whole = Tally.sum(each for _, each in tallies)
    print(f"\nall: {summary(whole)}")
    return whole


def require(tally, exact, wrong, accepted):
    """The figures are percentages, a little short of what Debian 12's and 13's compilers give."""
    assert tally.share("lines: exact", "lines") >= exact
    assert tally.share("lines: wrong", "lines") <= wrong, tally.explain("lines: wrong")
    assert tally.share("lines: wrong, never ran", "lines") < 0.15, tally.explain("lines: wrong")
    assert tally.share("with code: accepted", "with code") >= accepted


def test_public_programs(compile, sweep, tmp_path):
    subjects = [duktape(tmp_path), CODECS, PARSERS] if sweep else [PARSERS]
    require(judge(compile, subjects), exact=82, wrong=2.5, accepted=91)


def test_definitions(kp, compile, sweep):
    """They cannot test a branch, so more lines are refused."""
    tally = judge(compile, [CODECS, PARSERS] if sweep else [PARSERS],
                  lambda program, specs: resolve(kp, ("-x", program), specs))
    require(tally, exact=71, wrong=1.5, accepted=86)


def test_generated_programs(compile, sweep, tmp_path):
    subjects = generated(tmp_path, range(100, 148 if sweep else 103))
    require(judge(compile, subjects), exact=89, wrong=1, accepted=94)


def test_without_the_source(compile, sweep, tmp_path):
    """GCC's markers alone still show most merged tails and joins."""
    def plan(program, specs):
        (tmp_path / specs[0].partition(":")[0]).unlink()
        return temporary_plans(program, specs)

    subjects = generated(tmp_path, range(100, 124 if sweep else 102))
    tally = judge(compile, subjects, plan, ["gcc"])
    assert tally.share("lines: exact", "lines") >= 82 and tally.share("lines: wrong", "lines") < 9


def test_a_planted_fault_is_caught(compile, tmp_path):
    def plan(program, specs):
        return [{"sites": [site | {"branch": None} for site in answer["sites"]]}
                for answer in temporary_plans(program, specs)]

    assert judge(compile, generated(tmp_path, [100]), plan).share("lines: wrong", "lines") > 2
