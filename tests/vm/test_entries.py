"""An entry is where calls arrive, and a hit belongs to the function that was named."""
import shutil

import pytest

from harness.calls import counted, trace_json, traced_calls, true_calls
from harness.process import run
from harness.programs import values_by_event

TWINS = ["entries/twins_main.c", "entries/twins.c"]
ICF = "-O2 -g -ffunction-sections -Wl,--icf=all"
FOLDINGS = {
    "lld": ("clang", f"{ICF} -fuse-ld=lld"),
    "mold": ("gcc", f"{ICF} -fno-ipa-icf -fuse-ld=mold"),
    "gold": ("gcc", f"{ICF} -fno-ipa-icf -fuse-ld=gold"),
    "gcc": ("gcc", "-Os -g"),
}


@pytest.mark.parametrize("stripped", [False, True])
def test_a_fragment_is_no_entry(guest, compile, tmp_path, stripped):
    program = shutil.copy(compile("entries/pay.c", "-O2 -g -fbasic-block-sections=all -fuse-ld=lld",
                                  cc="clang"), tmp_path)
    if stripped:
        run("strip", "-g", program)
    hits = trace_json(guest, program, "pay%return ret=$retval:s64", "pay*")
    assert hits[-1]["duration_ns"] is not None
    assert [(hit["event"], hit["fields"].get("ret")) for hit in hits] == [("pay", None),
                                                                          ("pay%return", 1002)]
    if not stripped:
        assert trace_json(guest, program, "pay%return")[0]["fields"] == {"n": 2, "ret": 1002}


def test_a_folded_function_has_its_own_calls_and_types(guest, compile):
    program = compile("entries/folded.c", f"{ICF} -fuse-ld=lld", cc="clang")
    hits = trace_json(guest, program, "apple_grams a->seeds n", "truck_tons t->wheels k")
    assert [hit["fields"] for hit in hits] == [{"seeds": 5, "n": 1}] + [
        {"wheels": 18, "k": k} for k in (7, 8, 9)]
    guest.run(f"kp probe -x {program} 'apple_grams a->seeds'")
    assert values_by_event(guest, program) == {"apple_grams": [{"seeds": 5}]}


@pytest.mark.parametrize("folding", FOLDINGS)
def test_folded_functions_are_told_apart(guest, compile, folding):
    cc, flags = FOLDINGS[folding]
    program = compile(TWINS, flags, cc=cc)
    names = ("sum_prices", "sum_weights", "count_things")
    assert traced_calls(guest, program, *names) == true_calls(program, *names)
    assert counted(guest, program, *names) == [len(true_calls(program, name)) for name in names]


def test_shared_counts_all_and_says_so(guest, compile):
    program = compile(TWINS, f"{ICF} -fuse-ld=lld", cc="clang")
    hits = trace_json(guest, program, "sum_prices", options="--shared")
    assert [hit["shared"] for hit in hits] == [True] * 7
    result = guest.run(f"""
        kp trace --shared -x {program} sum_prices -- {program}
        kp stat --shared --exec {program} --probe sum_prices -- {program} 2>&1
        kp record --shared --exec {program} --probe sum_prices -- {program}
        kp script""")
    assert result.stdout.count("sum_prices (shared):") == 7
    assert result.stdout.count("sum_prices__shared") == 1 + 7


@pytest.mark.parametrize("cc, flags", [
    ("clang", "5"), ("clang", "5,2"), ("clang", "10"), ("clang", "40"),
    ("clang", "5 -fcf-protection"), ("gcc", "16 -fno-ipa-sra"), ("gcc", "5 -O0")])
def test_parameters_at_a_padded_entry(guest, compile, cc, flags):
    program = compile("entries/padded.c", f"-O2 -g -fpatchable-function-entry={flags}", cc=cc)
    hits = trace_json(guest, program, "weigh job->id extra", "weigh%return extra ret=$retval")
    assert [hit["fields"] for hit in hits] == [{"id": 7, "extra": 2}, {"extra": 2, "ret": 102},
                                               {"id": 8, "extra": 3}, {"extra": 3, "ret": 103}]
