"""Probes on Go programs, against what the programs pass, count and time themselves."""
import json
import re

import pytest

from harness.bpf import counts, documents, losses
from harness.calls import counted
from harness.go import TOOLCHAINS, toolchain
from harness.process import run

DWARF_OR_NOT = ["", "-ldflags=-w"]


@pytest.fixture(params=TOOLCHAINS)
def build(request, tmp_path):
    go = toolchain(request.param)

    def build_source(source, flags="", since=0):
        if go.release < since:
            pytest.skip(f"needs Go 1.{since}")
        return go.build(f"go/{source}", tmp_path / "app", flags)
    return build_source


def trace(guest, program, *probes):
    """The hits, and what kp and the program said."""
    quoted = " ".join(f"'{probe}'" for probe in probes)
    said = guest.run(f"kp trace --json -o hits -x {program} {quoted} -- {program}").stderr
    return [json.loads(line) for line in (guest.dir / "hits").read_text().splitlines()], said


def test_padding_in_structs(guest, build):
    hits, _ = trace(guest, build("padding.go"), "main.handle r.Status", "main.three t.C t.D")
    assert [hit["fields"] for hit in hits] == [{"Status": 404}, {"C": 3, "D": 4}]


def test_an_argument_on_the_stack(guest, build):
    hits, _ = trace(guest, build("stack_argument.go"), "main.route agent.len port")
    assert [hit["fields"] for hit in hits] == [{"len": 7, "port": 80}]


@pytest.mark.parametrize("flags", DWARF_OR_NOT)
def test_a_call_of_assembly_is_one_hit(guest, build, flags):
    assert counted(guest, build("wrapper", flags), "main.addAsm") == [2]


@pytest.mark.parametrize("flags", DWARF_OR_NOT)
@pytest.mark.parametrize("source, since", [("calls.go", 0), ("generic.go", 18)])
def test_a_call_through_wrappers_is_one_hit(guest, build, source, since, flags):
    program = build(source, flags, since)
    told = dict(line.split() for line in run(program).stderr.splitlines())
    if flags:
        told.pop("Shape.Small", None)  # Only DWARF has its inlined copies.
    assert counted(guest, program, *told) == [int(count) for count in told.values()]


@pytest.mark.parametrize("flags", DWARF_OR_NOT)
def test_a_restart_is_no_call(guest, build, flags):
    program = build("restart.go", flags)
    assert counted(guest, program, "main.rec") == [1000]
    hits, said = trace(guest, program, "main.rec%return")
    assert len(hits) == 1000 and "not shown" not in said
    assert None not in [hit["duration_ns"] for hit in hits]


def test_calls_are_paired_as_stacks_move(guest, build):
    program = build("moves.go")
    hits, said = trace(guest, program, "main.wait%return id ret=$retval")
    told = [list(map(int, row.split())) for row in re.findall(r"^call (.*)", said, re.M)]
    assert [hit["fields"] for hit in hits] == [{"id": id, "ret": ret} for id, ret, *_ in told]
    for hit, (_, _, inside, outside) in zip(hits, told):
        assert 0.99 * inside <= hit["duration_ns"] <= 1.01 * outside  # They use two clocks.
    assert len(hits) == 6 and "not shown" not in said

    [answer] = documents(guest.run(
        f"kp stat --json --exec {program} --latency 'main.wait id' --by id -- {program}"))
    assert counts(answer) == dict.fromkeys(range(6), 1) and not losses(answer)


@pytest.mark.parametrize("backend", ["", "KP_NO_BPF=1"], ids=["bpf", "tracefs"])
def test_a_recording_pairs_calls_by_goroutine(guest, kp, build, backend):
    program = build("sleepers.go")
    guest.run(f"{backend} kp record -qN --exec {program} "
              f"--probe 'main.rest%return tenths' -- {program}")
    (found,) = kp("report", "--latency", "-s", "tenths", "--json").json()["latencies"]
    seconds = {group["keys"]["tenths"]: group["max"] / 1e9 for group in found["groups"]}
    assert 0.5 <= seconds[5] < 3 <= seconds[30]
