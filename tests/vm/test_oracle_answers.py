"""Live uprobes record what generated programs say that they did."""
from harness.probes import trace
from oracle.generator import BUILDS
from oracle.known_answers import Trial
from oracle.libdw import Walk
from oracle.plan import in_parallel
from oracle.tally import Tally


def test_values_and_hit_counts(guest, kp, compile, tmp_path, sweep):
    first = 100 * int(guest.kernel.series.split(".")[1])
    seeds = range(first, first + (54 if sweep else 2))
    tally = Tally()
    for trial in in_parallel(
            lambda seed: Trial(kp, compile, tmp_path, seed, *BUILDS[(seed - first) % len(BUILDS)]),
            seeds):
        (tmp_path / "definitions").write_text("".join(f"{line}\n" for line in trial.definitions))
        guest.run("cat definitions >>$T/uprobe_events")
        trial.judge(trace(guest, f"{trial.program} >/dev/null"), Walk(compile), tally)
        guest.clean()
    tally.show(f"Programs that know their answers, on Linux {guest.kernel.series}")
    tally.require_none("wrong")
    for kind in "entry", "return":
        tally.require_none(f"refused: {kind}")
    # A line is refused where no place would count it exactly: docs/correctness.md has how often.
    assert tally.total("refused") <= 0.1 * tally.total("counts"), tally.explain("refused")
    assert tally["values: right"] > 500 and tally.share("values: right", "values") > 98
