"""kp's fetches give the values that gdb prints, on programs of some size."""
import re

import pytest

from harness import FIXTURES, KP
from oracle import generator
from oracle.against_gdb import (TRACED, aggregates_at_own_code, aggregates_shown, compare, reach,
                                reach_at_own_code, summary)
from oracle.libdw import Walk
from oracle.plan import in_parallel
from oracle.tally import Tally

RUSTC = "/usr/bin/rustc"
LEVELS = ["-O0 -gdwarf-{0}", "-O2 -gdwarf-4", "-O2 -gdwarf-5", "-Os -gdwarf-{1}",
          "-O2 -flto -gdwarf-{0}"]
# Each compiler has each level in both DWARF versions, over the two languages.
ALL_BUILDS = [
    *(("codecs.c", cc, level.format(4, 5) + " -lm") for cc in ("gcc", "clang") for level in LEVELS),
    *(("ledger.cc", cc, level.format(5, 4) + " -std=c++17")
      for cc in ("g++", "clang++") for level in LEVELS),
    *(("routes.rs", RUSTC, f"-g -Copt-level={level}") for level in ("0", "2", "s", "2 -Clto")),
]
QUICK_BUILDS = [
    ("codecs.c", "gcc", "-O2 -gdwarf-5 -lm"),
    ("ledger.cc", "clang++", "-O2 -gdwarf-4 -std=c++17"),
    ("routes.rs", RUSTC, "-g -Copt-level=0"),
]


@pytest.fixture(scope="module")
def walk(compile):
    return Walk(compile)


def test_values_reach_and_lines(kp, compile, walk, sweep):
    def judge(build):
        if build == "kp":
            subject = compile(["values.c", "values_other.c"])
            return "kp itself", compare(kp, walk, KP, [
                "probe", "-x", subject, "--json", "-D", "inspect $vars record->links[1]->tag",
                "-D", f"{FIXTURES}/values.c:58 $vars", "-D", "s*%return", "-D", "by_value pair"])
        source, cc, flags = build
        return " ".join(build), compare(kp, walk, compile(source, flags, cc=cc),
                                        most_lines=None if sweep else 300)

    tallies = dict(in_parallel(judge, ["kp", *ALL_BUILDS] if sweep else QUICK_BUILDS))
    whole = Tally.sum(tallies.values())
    whole.show("Against gdb")
    for title, tally in (tallies | {"all": whole}).items():
        print(f"{title}: {summary(tally)}")
    whole.require_none("wrong")
    whole.require_none(f"{TRACED}wrong")
    assert whole["values: as gdb"] > 1000
    # What a fetch alone misses is mostly arithmetic, which tracefs lacks: docs/correctness.md.
    assert reach(whole) >= 80, whole.explain("scalars")
    assert reach(whole, TRACED) >= 90, whole.explain(f"{TRACED}scalars")
    assert reach_at_own_code(whole) >= 97, whole.explain(f"{TRACED}scalars")
    for kind in "number", "address", "text", "bytes", "length", "variant", "present":
        assert whole[f"{TRACED}members judged: {kind}"], kind
    assert aggregates_shown(whole) >= 90, whole.explain(f"{TRACED}aggregates")
    assert aggregates_at_own_code(whole) >= 95, whole.explain(f"{TRACED}aggregates")
    assert whole.share("lines: accepted", "lines") >= 95, whole.explain("lines")


def test_generated_programs(kp, compile, walk, sweep, tmp_path):
    """They split structs into pieces and shadow names far more often than real code does."""
    def judge(seed):
        source = tmp_path / f"s{seed}.c"
        source.write_text(generator.Program(seed, source.name).text)
        cc, flags = generator.BUILDS[seed % len(generator.BUILDS)]
        return compare(kp, walk, compile(source, f"-g -w {flags}", cc=cc))

    whole = Tally.sum(in_parallel(judge, range(2000, 2216) if sweep else (2024, 2031, 2035, 2043)))
    print(f"\nGenerated programs against gdb: {summary(whole)}")
    whole.require_none("wrong")
    whole.require_none(f"{TRACED}wrong")
    assert whole["values: as gdb"] > 1000


def fetches(site):
    return [each for each in site["arguments"] if "fetch" in each]


def next_slot(site):
    for each in fetches(site):
        each["fetch"] = re.sub(r"[+-]\d+(?=\(%sp)", lambda found: f"{int(found[0]) + 4:+}",
                               each["fetch"])


def load_for_value(site):
    for each in fetches(site):
        each["fetch"] = re.sub(r"^%bx", "+0(%bx)", each["fetch"])


def other_register_at_shared_address(site):
    """Where gdb alone cannot judge."""
    for each in fetches(site) if site["shared"] else ():
        each["fetch"] = re.sub(r"^%dx", "%cx", each["fetch"])


def parts(site, kind, is_whole):
    return [part for each in site["arguments"] if bool(each.get("shape")) == is_whole
            for part in each.get("parts", ()) if part["kind"] == kind]


def traced_off_by_one(site):
    for part in parts(site, "number", is_whole=False):
        part["expr"] = ["add", part["expr"], ["constant", 1]]


def first_view(site):
    """Right fetches for another statement of the same address."""
    site["view"] = 0


@pytest.mark.tests_an_oracle
@pytest.mark.parametrize("fault", [next_slot, load_for_value, other_register_at_shared_address,
                                   traced_off_by_one, first_view])
def test_planted_fault_is_caught(kp, compile, walk, fault):
    source, cc, flags = QUICK_BUILDS[0]
    tally = compare(kp, walk, compile(source, flags, cc=cc), most_lines=100, tamper=fault)
    assert tally.total("wrong") + tally.total(f"{TRACED}wrong") > 0


def last_member_off_by_one(site):
    for part in parts(site, "number", is_whole=True)[-1:]:
        part["expr"] = ["add", part["expr"], ["constant", 1]]


def text_runs_on(site):
    for part in parts(site, "text", is_whole=True) + parts(site, "text", is_whole=False):
        part["length"] = part["length"] and ["add", part["length"], ["constant", 1]]


def variants_trade_names(site):
    for node in (node for each in site["arguments"] for node in each.get("shape") or ()):
        if node.get("name") in ("Some", "None"):
            node["name"] = "None" if node["name"] == "Some" else "Some"


@pytest.mark.tests_an_oracle
def test_wrong_members_are_caught(kp, compile, walk):
    """One run has all the faults, and each must show in its own kind of member."""
    def plant(site):
        for fault in last_member_off_by_one, text_runs_on, variants_trade_names:
            fault(site)

    source, cc, flags = QUICK_BUILDS[2]
    tally = compare(kp, walk, compile(source, flags, cc=cc), most_lines=100, tamper=plant)
    for kind in "number", "text", "variant":
        assert tally[f"{TRACED}wrong: differs, {kind}"], kind
