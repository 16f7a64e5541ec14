"""A line's count is the source's, in every command."""
import pytest

from harness.bpf import counts, documents
from harness.calls import counted, trace_json
from harness.probes import line_of
from harness.programs import stated_runs

SHAPES = "lines/shapes.c"


@pytest.mark.parametrize("source", ["lines/merged.c", "lines/joins.c"])
def test_merged_tails_and_joins(guest, compile, source):
    runs = stated_runs(source)
    assert counted(guest, compile(source), *runs) == list(runs.values())


def test_a_probe_on_a_branch_counts_one_way(guest, compile):
    program, line = compile(SHAPES), f"shapes.c:{line_of(SHAPES, 'a bare edge')}"
    assert [hit["fields"] for hit in trace_json(guest, program, f"{line} i")] == [{"i": 0},
                                                                                  {"i": 2}]
    result = guest.run(f"""
        kp stat --json --exec {program} --probe '{line} i' --by i -- {program}
        kp record --exec {program} --probe '{line} i' -- {program}
        kp script >script""")
    assert counts(documents(result)[0]) == {0: 1, 2: 1}
    assert [row.split()[-1] for row in (guest.dir / "script").read_text().splitlines()] == [
        "i=0", "i=2"]


def test_a_shared_line_is_labelled(guest, compile):
    program = compile(SHAPES, "-O3 -g", cc="clang")
    line = f"shapes.c:{line_of(SHAPES, 'vectorized')}"
    assert "--shared" in guest.run(f"kp trace -x {program} {line} -- {program}", status=1).stderr
    assert "(shared)" in guest.run(f"kp trace --shared -x {program} {line} -- {program}").stdout


def test_two_runs_at_one_place_and_a_locked_instruction(guest, compile):
    program, runs = compile(SHAPES), stated_runs(SHAPES)
    assert counted(guest, program, *runs) == [*runs.values()]
    assert len(trace_json(guest, program, *runs)) == sum(runs.values())
    [answer] = documents(guest.run(
        f"kp stat --json --exec {program} --probe {next(iter(runs))} --by comm -- {program}"))
    assert counts(answer) == {"shapes": 2}


def test_the_two_returns_of_a_system_call(guest, warm_kp, kernel, compile):
    """They share an epilogue, and one may be reached by nothing but a branch."""
    listing = warm_kp("probe", "-k", kernel.vmlinux, "-s", kernel.source, "--json", "-L",
                      "ksys_lseek").json()["listings"][0]["lines"]
    probes = " ".join(f"--probe ksys_lseek:{each['relative']}" for each in listing
                      if each["text"].strip() in ("return -EBADF;", "return retval;"))
    (guest.dir / "seek.c").write_text("""#include <fcntl.h>
        #include <unistd.h>
        int main(void) {
            for (int i = 0; i < 8; i++)
                lseek(i < 5 ? 77 : open("/dev/null", O_RDONLY), 0, SEEK_SET);
        }""")
    result = guest.run(f"kp stat -x, {probes} -- {compile(guest.dir / 'seek.c')}")
    assert [line.split(",")[0] for line in result.lines] == ["5", "3"]
