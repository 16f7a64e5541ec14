"""What only large or varied recordings reach: spilled rows, remembered text and long numbers."""
import json
import random
from collections import Counter

import pytest

from harness.recording import CALLCHAIN, SECOND, TYPES, Recording, perf

TABLE = 8000  # SPILL_TABLE_ROWS


def texts_of(case):
    """Seeded texts, one for each hit."""
    choose = random.Random(case)
    different = [str(choose.getrandbits(choose.choice([20, 40, 90]))) for _ in range(3 * TABLE)]
    return {
        "one table exactly": [str(number) for number in range(TABLE)],
        "one more": [str(number) for number in range(TABLE + 1)],
        "different": different,
        "some come back": different + choose.choices(different[::50], k=2000),
        "all come back": different[:TABLE + 500] * 3 + different,
        "shared starts": [choose.choice(["", "é" * 150]) + "a" * choose.randrange(20)
                          + f"{choose.getrandbits(13):b}" for _ in range(3 * TABLE)],
        "long": different[:TABLE] + ["x" * 60000, "x" * 60001, "5"] + different[TABLE:],
    }[case]


def save_texts(kp, texts, periods=(1,)):
    """Returns the period, the samples and the text of each row, in the order of the table."""
    made = Recording()
    event = made.probe("probe:hit", text="string")
    choose = random.Random(1)
    period_of, samples_of = Counter(), Counter()
    for text in texts:
        period = choose.choice(periods)
        made.sample(event, 0xc0de, period=period, text=text)
        line = f'(c0de) text="{text}"'
        period_of[line] += period
        samples_of[line] += 1
    made.save(kp.cwd)
    return [(period_of[line], samples_of[line], line)
            for line in sorted(period_of, key=lambda line: (-period_of[line], line.encode()))]


def table(kp, *options):
    lines = kp("report", "--stdio", "-n", "--show-total-period", *options).stdout.splitlines()
    cells = [line.split(None, 3) for line in lines if line and line[0] != "#"]
    return [(int(period), int(samples), text) for _, samples, period, text in cells]


@pytest.mark.parametrize("case", ["one table exactly", "one more", "different", "some come back",
                                  "all come back", "shared starts", "long"])
def test_spilled_rows_are_counted_and_ordered(kp, case):
    expected = save_texts(kp, texts_of(case))
    assert len(expected) >= TABLE and table(kp) == expected


@pytest.mark.parametrize("periods", [(0, 1, 2), (127, 128, 1 << 40)], ids=str)
def test_spilled_rows_keep_their_periods(kp, periods):
    expected = save_texts(kp, texts_of("some come back"), periods)
    assert table(kp) == expected
    rows = json.loads(kp("report", "--json").stdout)["events"][0]["rows"]
    assert [(row["period"], row["samples"], row["keys"]["trace"]) for row in rows] == expected


def test_a_percent_limit_cuts_spilled_rows(kp):
    texts = texts_of("some come back")
    expected = save_texts(kp, texts)
    for hits in 0.5, 1.5, 4.5:
        assert table(kp, "--percent-limit", f"{100 * hits / len(texts):.8f}") == [
            row for row in expected if row[0] > hits]


def test_events_spill_apart(kp):
    made = Recording()
    events = [made.probe(f"probe:{name}", number="u32") for name in ("often", "seldom")]
    for number in range(2 * TABLE):
        made.sample(events[number % 10 == 0], 0xc0de, number=number)
    made.save(kp.cwd)
    assert table(kp) == [
        (1, 1, text) for is_seldom in (False, True) for text in sorted(
            f"(c0de) number={n}" for n in range(2 * TABLE) if (n % 10 == 0) == is_seldom)]


def test_numbers_of_every_length(kp, monkeypatch):
    monkeypatch.setitem(TYPES, "u64", ("Q", "%Lu"))
    choose = random.Random(1)
    numbers = [base**power + step for base, powers in ((10, 20), (2, 64))
               for power in range(powers) for step in (-1, 0)]
    numbers += [-number % 2**64 for number in numbers]
    numbers += [choose.getrandbits(choose.randrange(1, 65)) for _ in range(2000)]
    made = Recording()
    event = made.probe("probe:hit", a="s8", b="s32", c="u32", d="s64", e="u64", f="x64")
    expected = []
    for number in numbers:
        a, b, d = ((number + 2**bits) % 2**(bits + 1) - 2**bits for bits in (7, 31, 63))
        c = number % 2**32
        made.sample(event, 0xc0de, a=a, b=b, c=c, d=d, e=number, f=number)
        expected.append(f"(c0de) a={a} b={b} c={c} d={d} e={number} f=0x{number:x}")
    made.save(kp.cwd)
    assert kp("script", "-F", "trace").stdout.splitlines() == expected


def test_a_format_may_show_characters_as_a_number(kp):
    """The first of them is shown, however many the field has."""
    made = Recording()
    event = made.probe("probe:hit", word="x64")
    event.format = event.format.replace("u64 word;", "char word[8];")
    made.sample(event, 0xc0de, word=0x1122334455667741)
    made.save(kp.cwd)
    assert kp("script", "-F", "trace").stdout == "(c0de) word=0x41\n"


def test_each_line_has_its_own_thread_and_time(kp):
    """There are more threads than kp remembers text for, and they change their names."""
    choose = random.Random(1)
    made = Recording()
    event = made.clock()
    names, expected = {}, []
    for _ in range(5000):
        tid = choose.choice([10, 11, choose.randrange(1000, 1600)])
        if tid not in names or not choose.randrange(20):
            names[tid] = choose.choice(["a", "b", "fifteen-letters", "n" * 300])
            made.comm(names[tid], 10, tid)
        cpu = choose.choice([0, 1, 1234])
        made.sample(event, 0xc0de, tid=tid, cpu=cpu, after=choose.randrange(SECOND // 100))
        expected.append(f"{names[tid]:>16}    10/{tid:<5} [{cpu:03}] "
                        f"{made.now // SECOND:5}.{made.now % SECOND:09}: ")
    made.save(kp.cwd)
    assert kp("script", "--ns", "-F", "comm,pid,tid,cpu,time").stdout.splitlines() == expected


def test_each_frame_has_its_own_function_and_file(kp, paths):
    """One address means different things in two processes, and two events show other fields."""
    choose = random.Random(1)
    made = Recording()
    events = made.clock(CALLCHAIN), made.probe("probe:hit", CALLCHAIN)
    start, size, offset = paths.text
    made.start(paths)
    for pid, path in (20, "/gone/short"), (30, "/gone/other"), (40, "/gone/" + "long" * 60):
        made.mmap(path, start, size, offset, pid)
    for _ in range(3000):
        name = choose.choice(["hit", "left", "right", "main"])
        made.sample(choose.choice(events), paths[name] + choose.randrange(4),
                    pid=choose.choice([10, 20, 30, 40]))
    made.save(kp.cwd)
    options = "-G", "-F", "sw:ip,sym,symoff,dso", "-F", "trace:ip,dso"
    expected = perf(kp, "script", "-i", "perf.data", *options).stdout
    assert expected.count("main+0x3") > 1 and kp("script", *options).stdout == expected


@pytest.mark.parametrize("in_kernel", [False, True])
def test_a_chain_that_comes_again_may_mean_something_else(kp, in_kernel):
    """Its caller is in another process, or another file was mapped there."""
    made = Recording()
    event = made.clock(CALLCHAIN)
    start = 0xffffffffc0000000 if in_kernel else 0x10000
    suffix = ".ko" * in_kernel
    expected = Counter()
    for names in ("one", "two"), ("three", "two"):
        for pid, name in zip((10, 20), names):
            made.mmap(f"/gone/{name}{suffix}", start, 4096, 0, -1 if in_kernel else pid)
            if in_kernel:
                made.sample(event, 0xc0de, start + 8, period=pid)
        for pid, name in zip((10, 20), names):
            if not in_kernel:
                made.sample(event, 0xc0de, start + 8, pid=pid, period=pid)
            expected[f"[{name}]" if in_kernel else name] += pid
    made.save(kp.cwd)
    rows = json.loads(kp("report", "--json", "-s", "dso").stdout)["events"][0]["rows"]
    assert {row["keys"]["dso"]: row["children_period"] for row in rows} == {
        "[unknown]": 60, **expected}


def test_chains_of_every_length_are_told_apart(kp, paths):
    made = Recording()
    event = made.clock(CALLCHAIN)
    made.start(paths)
    expected = Counter()
    for depth in [*range(70)] * 2:
        for outermost in "main", "outer":
            names = ("hit", *["left"] * depth, outermost)
            made.sample(event, *(paths[name] + 9 for name in names))
            expected[names] += 1
    made.save(kp.cwd)
    output = kp("report", "--json", "-s", "sym", "--no-children", "-g", "graph,0,callee").stdout
    row, = json.loads(output)["events"][0]["rows"]
    assert {tuple(stack["frames"]): stack["samples"] for stack in row["stacks"]} == expected
