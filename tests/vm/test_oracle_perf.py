"""Each way in which kp's answers differ from perf's is a row of docs/perf-differences.md."""
import pytest

from harness import ROOT
from oracle.against_perf import Comparison
from oracle.libdw import Walk
from oracle.tally import Tally


@pytest.mark.series("6.12")
def test_differences_are_documented(warm_kp, compile, kernel, sweep):
    source = "-s", kernel.source
    targets = [(("-x", compile("codecs.c", "-O2 -gdwarf-5 -lm", cc="gcc")), 105, 14),
               (("-m", kernel.debug_module("dm-mod"), *source), 105, 14),
               (("-k", kernel.vmlinux, *source), 35, 0)]
    tally = Tally.sum(Comparison(warm_kp, Walk(compile), *target).run(whole if sweep else quick)
                      for target, whole, quick in targets if sweep or quick)
    tally.show("Against perf")
    tally.require_none("unexplained")
    table = (ROOT / "docs/perf-differences.md").read_text()
    kinds = [verdict.removeprefix("kind: ") for verdict in tally if verdict.startswith("kind")]
    assert [kind for kind in kinds if f"| {kind} |" not in table] == []
    assert tally.total("queries") >= (200 if sweep else 20) and tally["queries: same answer"]
