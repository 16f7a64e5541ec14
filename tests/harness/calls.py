"""Compares what kp shows of calls with what the programs in returns/ and entries/ print."""
import json

from .process import run_here


def true_calls(program, *functions):
    """(function, argument, result) for each call of these, as the program prints without probes."""
    rows = (line.split() for line in run_here(program).lines)
    return [(name, int(n), int(result)) for name, n, result in rows if name in functions]


def trace_json(guest, program, *probes, options=""):
    """The hits of a run in which the program prints the same as without probes."""
    words = " ".join(f"'{probe}'" for probe in probes)
    result = guest.run(f"kp trace --json -o hits {options} -x {program} {words} -- {program}")
    assert result.stdout == run_here(program).stdout
    return [json.loads(line) for line in (guest.dir / "hits").read_text().splitlines()]


def traced_calls(guest, program, *functions, options="", arguments="n"):
    """As true_calls(), by kp trace. The result of a call that left by a tail call is None."""
    hits = trace_json(guest, program, *(f"{name}%return {arguments} ret=$retval:s64"
                                        for name in functions), options=options)
    for hit in hits:
        is_timed = hit["duration_ns"] is not None
        assert is_timed == ("ret" in hit["fields"]) != hit.get("tail_call", False)
    return [(hit["event"].removesuffix("%return"), hit["fields"].get("n"),
             hit["fields"].get("ret")) for hit in hits]


def counted(guest, program, *probes, options=""):
    """The count of each probe, by kp stat."""
    words = " ".join(f"--probe '{probe}'" for probe in probes)
    guest.run(f"kp stat -x, -o counts {options} --exec {program} {words} -- {program}")
    lines = (guest.dir / "counts").read_text().splitlines()
    return [int(line.split(",")[0]) for line in lines if line[:1].isdigit()]
