"""Generated code, verified and run by real kernels. bytecode_driver.c does the comparing."""
import json
import random
import shlex
from fnmatch import fnmatchcase

import pytest

from harness import BUILD
from harness.process import run

DRIVER = BUILD / "tests/bytecode-driver"
SEED = 13
GLOB_PARTS = ["a", "b", "1", "*", "*", "*", "?", "[ab]", "[!a]", "[0-9]", "[*]"]


def totals(result):
    return json.loads(result.lines[-1])


def test_simplified_trees_are_worth_the_same_in_plain_c():
    found = totals(run(DRIVER, "simplify", SEED))
    assert found["read"] > 300000 and min(found["fault"], found["unavailable"]) > 10000


def test_each_operator_on_edge_values(guest):
    # 24 operators, in two forms, on 15 x 15 values. Four of them fail on a 0.
    found = totals(guest.run(f"{DRIVER} edges {SEED}"))
    assert (found["read"], found["unavailable"]) == (24 * 2 * 15 * 15 - 120, 4 * 2 * 15)


def test_random_trees(guest):
    found = totals(guest.run(f"{DRIVER} trees {SEED}"))
    assert found["read"] > 30000
    assert min(found["fault"], found["unavailable"], found["unseen"]) > 500


def test_random_filters(guest):
    found = totals(guest.run(f"{DRIVER} filters {SEED}"))
    assert found["fault"] > 500 and 4000 < found["passes"] < 12000


def test_the_most_code_that_kp_generates_loads(guest):
    long_filter, deep_tree, sites = (
        line.removeprefix("at ").split(": ", 1)
        for line in guest.run(f"{DRIVER} limits {SEED}").lines if line.startswith("at "))
    assert int(long_filter[0]) > 1000 and "filter is too long" in long_filter[1]
    assert int(deep_tree[0]) > 256 and "too deep" in deep_tree[1]
    assert int(sites[0]) > 4000 and "more than the limit" in sites[1]


@pytest.fixture
def words(compile):
    return compile("words.c", "-O1 -g")


def trace(guest, arguments, command, prefix=""):
    result = guest.run(f"{prefix} kp trace --json {shlex.join(map(str, arguments))} "
                       f"-- {shlex.join(map(str, command))}")
    return [json.loads(line) for line in result.lines]


def random_string_test(choose, texts):
    """Its text, and what it says of a string."""
    if choose.random() < 0.2:
        text, mark = choose.choice(texts), choose.choice(["==", "!="])
        return f'word {mark} "{text}"', lambda word: (word == text) == (mark == "==")
    glob = "".join(choose.choices(GLOB_PARTS, k=choose.randrange(1, 6)))
    mark = choose.choice(["", "", "!"])
    return f'word ~ "{mark}{glob}"', lambda word: fnmatchcase(word, glob) != bool(mark)


@pytest.mark.parametrize("backend", ["", "KP_NO_BPF=1"])
def test_random_filters_on_strings(guest, words, backend):
    choose = random.Random(SEED)
    texts = ["".join(choose.choices("aab1*", k=choose.randrange(6))) for _ in range(40)]
    texts += ["a" * 1000 + "b", "ab" * 500]
    arguments, expected = ["-x", words], []
    for number in range(24):
        (a, first), (b, second), (c, third) = (random_string_test(choose, texts) for _ in "abc")
        arguments += [f"f{number}=see index word", "--filter",
                      f"{a} && index != 3 || {b} && {c}" if number % 2 else a]
        expected += [(f"f{number}", index) for index, word in enumerate(texts) if (
            first(word) and index != 3 or second(word) and third(word) if number % 2
            else first(word))]
    hits = trace(guest, arguments, [words, *texts], backend)
    assert len(expected) > 200
    assert sorted((hit["event"], hit["fields"]["index"]) for hit in hits) == sorted(expected)


def test_the_kernel_means_the_same_by_a_printed_glob(guest, words):
    names = ["1a", "1*", "x.c", "x.cc", "!a", "b"]
    script = "".join(
        f"kp stat -x, -o counts -e task:task_rename --filter 'newcomm ~ \"{glob}\"' -- "
        f"{words} {shlex.join(names)}; grep task_rename counts\n" for glob in ("1*", "*.c"))
    assert [line.split(",")[0] for line in guest.run(script).lines] == ["2", "1"]


def test_the_most_arguments_with_a_long_filter(guest, words):
    probe = "see index " + " ".join(f"n{i}=table[{i}]" for i in range(127))
    condition = " && ".join(f"n{i % 127} != {10**6 + i}" for i in range(900)) + " && index == 1"
    hit, = trace(guest, ["-x", words, probe, "--filter", condition], [words, "a", "b"])
    assert hit["fields"] == {"index": 1} | {f"n{i}": i * i - 50 for i in range(127)}


@pytest.mark.parametrize("test, count, message", [
    ("index == 1", 3000, "filter is too long"), ("word == a", 65, "at most 64 strings")])
def test_longer_filters_are_refused(guest, words, test, count, message):
    result = guest.run(f"kp trace -x {words} 'see index word' "
                       f"--filter '{' || '.join([test] * count)}' -- {words}", status=None)
    assert result.status and message in result.stderr and not result.stdout


def test_many_sites_that_share_no_code(guest):
    count = 500
    source = guest.dir / "sites.c"
    source.write_text(
        "volatile long sink;\n"
        "static inline __attribute__((always_inline)) void see(long n) { sink = 0; }\n"
        "int main(void) {\n" + "".join(f"see({i * 7});\n" for i in range(count)) + "}\n")
    run("gcc", "-O1", "-g", source, "-o", guest.dir / "sites")
    hits = trace(guest, ["-x", "./sites", "see n"], ["./sites"])
    assert [hit["fields"]["n"] for hit in hits] == [i * 7 for i in range(count)]
