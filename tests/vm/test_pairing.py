"""capture/calls.c and its twin in BPF, on the same seeded calls, beside what the program says."""
import json

import pytest

from harness.bpf import counts, documents, losses
from harness.process import run

SEED = 5
SPANS = "'open_span id,close_span end' --by id,end"


@pytest.fixture
def vectors(compile):
    return compile("returns/vectors.c", "-O2 -g -pthread")


def true_pairs(program, *arguments):
    return [(name, int(begin), int(end))
            for name, begin, end in map(str.split, run(program, *arguments).lines)]


@pytest.mark.parametrize("option", ["", "--uretprobe"])
@pytest.mark.parametrize("backend", ["", "KP_NO_BPF=1"])
def test_returns(guest, vectors, backend, option):
    probes = " ".join(f"'{name}%return id $retval'" for name in ("play", "hop", "bounce"))
    guest.run(f"{backend} kp trace --json -o hits {option} -x {vectors} {probes} "
              f"-- {vectors} {SEED}")
    hits = map(json.loads, (guest.dir / "hits").read_text().splitlines())
    # Only the kernel's return probe sees the result of a call that jumps back into its function.
    expected = [("bounce", begin, end if option else None) if name == "bounced"
                else (name, begin, end)
                for name, begin, end in true_pairs(vectors, SEED) if name != "span"]
    assert len(expected) > 300
    seen = [(hit["event"].removesuffix("%return"), hit["fields"]["id"], hit["fields"].get("ret"))
            for hit in hits]
    assert sorted(seen, key=str) == sorted(expected, key=str)


def test_two_probes_in_bpf(guest, vectors):
    result = guest.run(f"kp stat --json -o answer --exec {vectors} --latency {SPANS} "
                       f"-- {vectors} {SEED} >/dev/null; cat answer")
    answer, = documents(result)
    spans = [(begin, end) for name, begin, end in true_pairs(vectors, SEED) if name == "span"]
    assert counts(answer) == {span: 1 for span in spans if span[0]}
    assert losses(answer) == {"unmatched_ends": sum(not begin for begin, _ in spans)}


def test_two_probes_in_kp(guest, kp, vectors):
    guest.run(f"KP_NO_BPF=1 kp record --exec {vectors} --probe 'a=open_span id' "
              f"--probe 'b=close_span id=end' -- {vectors} {SEED}")
    times = {hit["fields"]["id"]: hit["time_ns"] for hit in documents(kp("script", "--json"))}
    answer, = kp("report", "--latency", "a,b", "-s", "id", "--json").json()["latencies"]
    assert {int(group["keys"]["id"]): group["max"] for group in answer["groups"]} == {
        begin: times[end] - times[begin]
        for name, begin, end in true_pairs(vectors, SEED) if name == "span" and begin}


def test_nesting_past_the_limit_is_counted_and_never_mispaired(guest, vectors):
    answer, = documents(guest.run(f"kp stat --json -o answer --exec {vectors} --latency {SPANS} "
                                  f"-- {vectors} nest 1100 >/dev/null; cat answer"))
    spans = [(begin, end) for _, begin, end in true_pairs(vectors, "nest", 1100)]
    timed = len(answer["groups"])
    assert timed >= 1024 and counts(answer) == dict.fromkeys(spans[:timed], 1)
    assert losses(answer) == {"unmatched_ends": 1100 - timed}
