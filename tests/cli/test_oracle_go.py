"""What kp reads in generated Go programs is what they pass, assign and return."""
import re

import pytest

from harness.go import TOOLCHAINS, toolchain
from harness.probes import definitions, instructions, symbol_offsets
from oracle.go_answers import judge
from oracle.plan import in_parallel
from oracle.tally import Tally

BUILDS = {"amd64": ("", "amd64"), "unoptimized": ("-gcflags='-N -l'", "amd64"),
          "arm64": ("", "arm64"), "386": ("", "386")}


@pytest.mark.parametrize("build", BUILDS)
@pytest.mark.parametrize("command", TOOLCHAINS)
def test_generated_programs(kp, command, build, sweep, tmp_path):
    go = toolchain(command)
    tally = Tally.sum(in_parallel(lambda seed: judge(kp, go, tmp_path, seed, 30, *BUILDS[build]),
                                  range(8 if sweep else 1)))
    tally.show(f"Go 1.{go.release}, {build}")
    tally.require_none("wrong")
    for kind, least in ("entry", 75), ("return", 75), ("line", 20):
        assert tally.share(f"{kind}: right", f"{kind}: asked") >= least, kind


@pytest.mark.parametrize("command", TOOLCHAINS)
def test_an_early_panic_is_no_stack_check(kp, command, tmp_path):
    """Its call lies just before the one that grows the stack."""
    (tmp_path / "a.go").write_text("package main\n//go:noinline\n"
                                   "func pick(all []int, i int) int { return all[i] }\n"
                                   "func main() { println(pick([]int{1}, 0)) }\n")
    program = toolchain(command).build(tmp_path / "a.go", tmp_path / "a")
    [start] = symbol_offsets(program, r"main\.pick")
    [probe] = definitions(kp("probe", "-x", program, "-D", "main.pick"))
    passed = [text for offset, text in instructions(program, "main.pick")
              if offset < probe.offset - start]
    assert not any(re.match(r"push|sub .*%rsp", text) for text in passed)
