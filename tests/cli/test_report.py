"""kp report and kp annotate on made-up recordings, beside Debian's perf and binutils."""
import csv
import random
import re
from xml.etree import ElementTree

import pytest

from harness.process import run
from harness.recording import CALLCHAIN, FAULT, Recording, calls, perf

MILLISECOND = 10**6


def blocks(text):
    """Titles, and each row with its graph. The order of rows that weigh the same is left open."""
    lines = [re.sub(r"( \(inlined\))? *$", "", line) for line in text.splitlines()
             if line.strip("# ") and "Tip:" not in line and "To display" not in line]
    return sorted(re.split(r"\n(?=#| +\d+\.\d\d%  )", "\n".join(lines)))


def like_perf(kp, options):
    expected = blocks(perf(kp, "report", "-i", "perf.data", "--stdio", *options.split()).stdout)
    assert any("%" in block for block in expected)
    assert blocks(kp("report", "--stdio", *options.split()).stdout) == expected


@pytest.mark.parametrize("clock, options", [
    (False, ""), (False, "-n -s comm,text,number"), (False, "-s cpu,sym --show-total-period"),
    (True, "-n"), (True, "-s pid,dso"), (True, "-c child"), (True, "-d paths -S hit"),
    (True, "--percent-limit 10"), (True, "--cpu 0"), (True, "-s srcline")])
def test_tables_are_perfs(kp, paths, clock, options):
    calls(paths, clock=clock).save(kp.cwd)
    like_perf(kp, options)


@pytest.fixture
def branching(kp, paths):
    """Seeded stacks with recursion, whose periods make ties unlikely."""
    made = Recording()
    event = made.clock(CALLCHAIN)
    made.start(paths)
    choose = random.Random(1)
    for _ in range(60):
        names = [choose.choice(["hit", "leaf"]),
                 *choose.choices(["left", "right", "outer"], k=choose.randrange(4)), "main"]
        made.sample(event, *(paths[name] + 9 for name in names), period=choose.randrange(1, 10**6))
    made.save(kp.cwd)


@pytest.mark.parametrize("options", [
    "", "--no-children", "--no-children -G", "-g callee", "-g graph,10,caller", "-g fractal",
    "-g fractal,25,callee --no-children", "-g flat,2", "-g folded,0,count --no-children",
    "-g none", "-s comm -g folded,period", "-s sym --no-children", "--max-stack 2 --no-children",
    "-g none --no-children -s sym,parent -p outer|right", "-g none --no-children -x -p outer"])
def test_call_graphs_are_perfs(kp, branching, options):
    like_perf(kp, options)


def test_a_graph_by_symbol_keeps_its_outermost_frame(kp, paths):
    calls(paths, CALLCHAIN).save(kp.cwd)
    assert "[.] hit\n            |\n            ---main\n" in kp("report", "-s", "symbol").stdout


def rows(kp, *options):
    return kp("report", "--json", *options).json()["events"][0]["rows"]


def test_json(kp, paths):
    calls(paths, CALLCHAIN).save(kp.cwd)
    by_symbol = {row["keys"]["symbol"]: row for row in rows(kp, "-s", "symbol")}
    assert {name: (row["samples"], row["children_period"]) for name, row in by_symbol.items()} == {
        "main": (0, 20), "hit": (15, 15), "left": (5, 15), "outer": (0, 5), "right": (0, 5)}
    assert by_symbol["outer"]["stacks"] == [
        {"samples": 5, "period": 5, "frames": ["outer", "left", "hit"]}]
    assert [(row["keys"], row["samples"]) for row in rows(kp, "-s", "hit.number")] == [
        ({"hit.number": -1}, 7), ({"hit.number": 0}, 7), ({"hit.number": 1}, 6)]
    assert rows(kp, "-s", "dso", "--full-paths")[0]["keys"] == {"dso": str(paths.path)}


def test_pid_is_the_process_and_tid_the_thread(kp):
    made = Recording()
    event = made.probe("p:f", pid_="s32")
    made.comm("main")
    made.fork(10, 10, 11)
    for tid in 10, 11, 11:
        made.sample(event, 1, tid=tid, pid_=0)
    made.save(kp.cwd)
    assert kp("report", "-q", "-t,", "-s", "pid,tid").lines == [
        "66.67%,10:main,11:main", "33.33%,10:main,10:main"]


def test_separated_values_stay_text(kp):
    made = Recording()
    event = made.probe("p:f", text="string", n="s32")
    for text in "a,b", "=cmd()", '"x', "two\nlines", FAULT:
        made.sample(event, 1, text=text, n=-1)
    made.save(kp.cwd)
    table = list(csv.reader(kp("report", "-q", "-t", ",", "-s", "text,n").lines))
    assert sorted(table) == sorted(["20.00%", text, "-1"] for text in (
        r"a\x2cb", r"\x3dcmd()", r"\x22x", r"two\x0alines", "(fault)"))
    assert None in [row["keys"]["text"] for row in rows(kp, "-s", "text")]


@pytest.mark.parametrize("code, expected", [
    ('"page=%p n=%d", (struct page *)vmemmap_base + REC->n, REC->n', "page=(unavailable) n=6"),
    ('"%d%% age=0x%*lx n=%d", 5, 4, (jiffies - REC->n) / 250, (u32)REC->n',
     "5% age=(unavailable) n=6"),
    ('"%s", REC->n == LIMIT ? "full, jiffies" : "free"', "(unavailable)"),
    ('"%s", __print_flags(REC->n, "|", { (2 << SHIFT), "A" }, { 4, "B" })', "B|0x2"),
    ('"%s", __print_symbolic(REC->n, { 6 + BASE, "A" })', "0x6"),
    ('"%s %u", REC->n ? "jiffies" : "none", (unsigned int)((gfp_t)REC->n)', "jiffies 6"),
])
def test_a_format_prints_nothing_from_names_that_only_the_kernel_knows(kp, code, expected):
    made = Recording()
    event = made.probe("kmem:event", n="u32")
    event.format = event.format.replace("__probe_ip", "ip").split("print fmt")[0] + (
        f"print fmt: {code}\n")
    made.sample(event, 1, n=6)
    made.save(kp.cwd)
    assert kp("script", "-F", "trace").stdout.strip() == expected


def test_a_field_is_shown_as_its_format_names_it(kp):
    made = Recording()
    event = made.probe("sched:switch", comm_="string", state="u32")
    event.format = event.format.replace("__probe_ip", "ip").split("print fmt")[0] + (
        'print fmt: "comm=%s state=%s ==> x", __get_str(comm_), '
        '__print_symbolic(REC->state, { 1, "S" }, { 2, "D" })\n')
    for state in 1, 1, 2:
        made.sample(event, 1, comm_="a state=X", state=state)
    made.save(kp.cwd)
    assert kp("report", "-qt,", "-s", "state").lines == ["66.67%,S", "33.33%,D"]
    assert [row["keys"]["state"] for row in rows(kp, "-s", "state")] == [1, 2]


def test_hist(kp):
    made = Recording()
    event = made.probe("p:f", n="s64")
    values = random.Random(2).choices(range(-500, 5000), k=1000)
    for value in values:
        made.sample(event, 1, n=value)
    made.save(kp.cwd)
    group, = kp("report", "--hist", "n", "--json").json()["histograms"][0]["groups"]
    values.sort()
    assert [group[key] for key in ("count", "min", "p50", "p90", "p99", "max")] == [
        1000, values[0], values[499], values[899], values[989], values[-1]]
    assert sum(bar["count"] for bar in group["bars"]) == 1000
    for bar in group["bars"]:
        assert bar["count"] == sum(bar["low"] <= value <= bar["high"] for value in values)
    assert f"p50 {values[499]} " in kp("report", "--hist", "n").stdout


def latencies(kp, *options):
    return kp("report", "--json", "--latency", *options).json()["latencies"]


def test_latency_of_calls_and_markers(kp):
    made = Recording()
    entry, back = made.probe("probe_s:serve", size="s32"), made.probe(
        "probe_s:serve__return", returns=True)
    begin, end = made.probe("sdt_demo:begin"), made.probe("sdt_demo:end")
    for size in [4096] * 10 + [64] * 90:
        made.sample(entry, 1, size=size)
        made.sample(begin, 1)
        made.sample(end, 1, after=(20 if size == 4096 else 1) * MILLISECOND)
        made.sample(back, 1)
    made.save(kp.cwd)
    call, marker = latencies(kp)
    assert [marker["groups"][0][key] for key in ("count", "p50", "p90", "p99", "max")] == [
        100, MILLISECOND, MILLISECOND, 20 * MILLISECOND, 20 * MILLISECOND]
    assert (call["end"], call["groups"][0]["min"]) == (back.name, MILLISECOND + 2000)
    assert latencies(kp, "begin,sdt_demo:end") == [marker]
    assert [(group["keys"], group["count"]) for group in latencies(kp, "serve", "-s", "size")[0][
        "groups"]] == [({"size": 64}, 90), ({"size": 4096}, 10)]
    text = kp("report", "--latency", "serve").stdout
    assert "count 100  min 1.00 ms  p50 1.00 ms  p90 1.00 ms  p99 20.0 ms  max 20.0 ms" in text
    assert re.search(r"20 ms \.\. +50 ms +10 +10.00% \|####  ", text)


def test_latency_of_a_return_that_is_probed_at_its_instruction(kp):
    made = Recording()
    entry, back = made.probe("probe_s:serve__entry"), made.probe("probe_s:serve__return")
    made.sample(entry, 1)
    made.sample(back, 1, after=MILLISECOND)
    made.save(kp.cwd)
    [call] = latencies(kp)
    assert call["groups"][0]["min"] == MILLISECOND and latencies(kp, "serve") == [call]


def test_latency_with_recursion_threads_and_losses(kp):
    made = Recording()
    entry, back = made.probe("p:f", id="s32"), made.probe("p:f__return", returns=True, id="s32")
    for event, tid, id in ((entry, 1, 7), (entry, 2, 8), (entry, 1, 9), (back, 1, 8), (back, 1, 7),
                           (back, 2, 9), (entry, 1, 1)):
        made.sample(event, 1, tid=tid, id=id)
    made.lost(2)
    made.sample(back, 1, tid=1, id=2)
    made.save(kp.cwd)
    found, = latencies(kp, "-s", "id")
    assert {group["keys"]["id"]: group["max"] for group in found["groups"]} == {
        7: 4000, 8: 4000, 9: 1000}
    assert (found["without_end"], found["without_begin"]) == (1, 1)
    found, = latencies(kp, "--pair-by", "id", "-s", "id")
    assert {group["keys"]["id"]: group["max"] for group in found["groups"]} == {
        7: 4000, 8: 2000, 9: 3000}
    assert "1 without an end" in kp("report", "--latency").stderr


@pytest.mark.parametrize("depth", [64, 70])
def test_recursion_past_the_kernels_limit_is_called_out(kp, depth):
    made = Recording()
    for event in [made.probe("p:f")] * depth + [made.probe("p:f__return", returns=True)] * 64:
        made.sample(event, 1)
    made.save(kp.cwd)
    assert ("may be wrong" in kp("report", "--latency").stderr) == (depth > 64)


def test_pairs_by_fields_of_two_names(kp):
    made = Recording()
    wake, switch = made.probe("s:wake", pid_="s32"), made.probe("s:switch", next_pid="s32")
    for pid in 7, 7, 8:
        made.sample(wake, 1, pid_=pid)
    for pid in 7, 8, 7:  # The last was not woken, and must not meet the first wakeup.
        made.sample(switch, 1, tid=99, next_pid=pid)
    made.save(kp.cwd)
    found, = latencies(kp, "wake,switch", "--pair-by", "pid_,next_pid")
    assert [found["groups"][0][key] for key in ("count", "min", "max")] == [2, 2000, 2000]
    assert (found["without_end"], found["without_begin"]) == (1, 1)
    assert "give both" in kp("report", "--latency=wake,switch", "--pair-by=pid_", status=1).stderr


@pytest.mark.parametrize("options, expected", [
    ("--cpu 0", [1000, 3000]), ("--time ,100.0000015", [1000]),
    ("--time 100.000002,", [5000, 3000]), ("-S hit", [1000, 5000, 3000])])
def test_filters_choose_calls_by_their_beginning(kp, paths, options, expected):
    """A call may return on another CPU, after the span of time, and in another function."""
    made = Recording()
    entry, back = made.probe("p:f"), made.probe("p:f__return", returns=True)
    made.now -= 2000
    made.start(paths)
    for first, second, took in (0, 1, 1000), (1, 0, 5000), (0, 0, 3000):
        made.sample(entry, paths["hit"], cpu=first)
        made.sample(back, paths["main"], cpu=second, after=took)
    made.save(kp.cwd)
    found, = latencies(kp, *options.split())
    assert [found["groups"][0][key] for key in ("count", "min", "max")] == [
        len(expected), min(expected), max(expected)]
    assert (found["without_end"], found["without_begin"]) == (0, 0)
    trace = kp("script", "--chrome-trace", *options.split()).json()["traceEvents"]
    assert [each["dur"] * 1000 for each in trace if each["ph"] != "M"] == expected


def test_flame_graph(kp, paths):
    made = calls(paths, CALLCHAIN)
    made.comm("]]><script>&\x01", 30)
    made.sample(made.events[0], 5, pid=30, number=0, text="")
    made.save(kp.cwd)
    kp("report", "--flamegraph", "f.svg")
    picture = ElementTree.parse(kp.cwd / "f.svg").getroot()
    assert len(picture.findall(".//{*}script")) == 1
    frames = {frame.findtext("{*}title"): float(frame.get("width")[:-1])
              for frame in picture.find("*[@id='frames']")}
    assert frames["outer in paths: 4 samples, 19.05%"] == pytest.approx(400 / 21)
    assert r"]]><script>&\x01: 1 sample, 4.76%" in frames
    assert kp("report", "--flamegraph", "-").stdout == (kp.cwd / "f.svg").read_text()


@pytest.mark.parametrize("options, status, message", [
    ("report -s nubmer", 2, "Did you mean number"), ("report -g tree", 2, "fractal"),
    ("report -G", 1, "no stacks"), ("report --hist text", 1, "-s text"),
    ("report --hist size", 1, "number, text"), ("report --latency", 1, "%return"),
    ("report --latency hit,miss", 1, "no event 'miss'"), ("report -t .", 2, "cannot separate"),
    ("report --flamegraph perf.data", 2, "FILE.svg"), ("report --hist number -n", 2, "cannot go"),
    ("report --flamegraph no/f.svg", 1, "no/f.svg"), ("report --percent-limit 101", 2, "0 to 100"),
    ("report -p (", 2, "--parent"), ("annotate hti", 1, "Did you mean hit")])
def test_refusals(kp, paths, options, status, message):
    calls(paths).save(kp.cwd)
    result = kp(*options.split(), status=status)
    assert message in result.stderr and not result.stdout


def test_annotate(kp, paths):
    listing = run("objdump", "-d", "--no-show-raw-insn", "--disassemble=left", paths.path).stdout
    addresses = [int(text, 16) for text in re.findall(r"^ +(\w+):\t", listing, re.M)]
    made = Recording()
    event = made.clock()
    made.start(paths)
    for count, address in enumerate(addresses):
        for turn in range(count):
            made.sample(event, paths.base + address, cpu=turn > 0)
    made.sample(event, paths["hit"])
    made.save(kp.cwd)

    left, hit = kp("annotate", "--json").json()["functions"]
    assert [(int(each["address"], 16), each["samples"]) for each in left["instructions"]] == [
        (address, count) for count, address in enumerate(addresses)]
    expected = {}
    for count, line in enumerate(run("addr2line", "-e", paths.path, *map(hex, addresses)).lines):
        number = int(line.split()[0].split(":")[1])
        expected[number] = expected.get(number, 0) + count
    assert {line["line"]: line["samples"] for line in left["lines"]} == expected
    assert (hit["symbol"], hit["samples"]) == ("hit", 1)

    text = kp("annotate", "--cpu", "0", "left").stdout
    assert text.startswith(f"left in {paths.path}: {len(addresses) - 1} samples")
    assert 'return hit(number, "left")' in text and re.search(r"call\w* +\w+ <leaf>", text)
    assert "return hit" not in kp("annotate", "-s", "left", "--no-source").stdout


def test_flame_graph_merges_what_is_too_narrow_to_see(kp, paths):
    made, chance = Recording(), random.Random(1)
    event = made.probe("probe_paths:hit", CALLCHAIN, number="s32")
    made.start(paths)
    callers = [paths[name] + 16 for name in ("left", "right", "outer", "main")]
    for _ in range(3000):
        made.sample(event, paths["hit"], *chance.choices(callers, k=40), number=0)
    made.save(kp.cwd)
    picture = ElementTree.fromstring(kp("report", "--flamegraph", "-").stdout)
    frames = picture.find("*[@id='frames']")
    merged = [re.match(r"\[\d+ narrow frames?\]: (\d+) sample", frame.findtext("{*}title"))
              for frame in frames]
    assert len(frames) < 25000 and sum(int(each[1]) for each in merged if each) == 3000


def test_mappings_in_any_order_and_across_forks(kp):
    """Each sample must land in the file that was last mapped there, as a list of pages has it."""
    made, chance = Recording(), random.Random(1)
    event = made.probe("probe_paths:hit", number="s32")
    pages, expected = {10: {}}, []
    for number in range(3000):
        pid, first = chance.choice(list(pages)), chance.randrange(16, 300)
        if number % 100 == 99:
            made.fork(pid, 100 + number)
            pages[100 + number] = dict(pages[pid])
        elif number % 2:
            count = chance.randrange(1, 12)
            made.mmap(f"/gone/{number}", first << 12, count << 12, 0, pid)
            pages[pid] |= dict.fromkeys(range(first, first + count), f"/gone/{number}")
        else:
            made.sample(event, (first << 12) + chance.choice([0, 4095]), pid=pid, number=0)
            expected.append(pages[pid].get(first, "[unknown]"))
    made.save(kp.cwd)
    lines = kp("script", "-F", "ip,dso").lines
    assert [line.split("(")[-1].rstrip(")") for line in lines] == expected
