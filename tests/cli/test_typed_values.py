"""kp script and kp report show the values of a typed recording, and perf can read it too."""
import json
import random
import shutil
import sys

import pytest

from harness import BUILD, FIXTURES, ROOT
from harness.process import run
from harness.recording import perf
from harness.typed import State, TypedRecording, field, server

WORDS = [
    {"state": "1 (READING)", "err": "-2 (ENOENT)", "nibble": "-3", "name": r'"a \"b\""',
     "ratio": "0.1", "ok": "true", "letter": "65 ('A')", "at": "0xdead", "pair": "{-1,2}",
     "words": '{"x","y"}'},
    {"state": "0 (IDLE)", "err": "0", "nibble": "7", "name": '"long"...', "ratio": "-2.5",
     "ok": "false", "letter": "0", "at": "0x0", "pair": "{0,(fault)}", "words": '{"",(fault)}'},
    {"state": "(unavailable)",
     **dict.fromkeys("err nibble name ratio ok letter at pair words".split(), "(fault)")},
]
HANDLER = "def p__f__return(event, context, cpu, s, ns, pid, comm, stack, {0}): print({1})\n"


@pytest.fixture(autouse=True)
def this_python(monkeypatch):
    monkeypatch.setenv("KP_PYTHON", sys.executable)


def objects(kp, *options):
    return [json.loads(line) for line in kp("script", "--json", *options).lines]


def rows(kp, key):
    return [line.split(None, 2)[1:] for line in kp("report", "-qn", "-s", key).lines if line]


def returns():
    """f%return n $retval, which also got the parameter `flags`. The second entry was not seen."""
    made = TypedRecording()
    arguments = field("n", at_entry=True), field("flags", at_entry=True, implied=True)
    back = made.typed("p:f__return", *arguments, field("ret"), kind="return")
    tail = made.typed("p:f__tail", *arguments, kind="tail_call",
                      sites=[{}, {"callee": "g", "shared": True}])
    made.hit(back, 1, 2, 3, 1250000)
    made.hit(back, State.UNSEEN, State.UNSEEN, 4, State.UNSEEN)
    made.hit(tail, 5, 6, site=1)
    return made


@pytest.mark.parametrize("order", "<>")
def test_lines(kp, order):
    made = server(order=order)
    made.save(kp.cwd)
    expected = ["(1000) " + " ".join(map("=".join, words.items())) for words in WORDS]
    assert kp("script", "-F", "trace").lines == expected
    assert kp("script", "-F", "trace", "-i", "-", input=made.pipe()).lines == expected


def test_json(kp):
    server().save(kp.cwd)
    first, second, third = objects(kp, "-F", "trace")
    assert first == {
        "fields": {"__probe_ip": "0x1000", "state": 1, "err": -2, "nibble": -3, "name": 'a "b"',
                   "ratio": 0.1, "ok": True, "letter": 65, "at": "0xdead", "pair": [-1, 2],
                   "words": ["x", "y"]},
        "names": {"state": "READING", "err": "ENOENT"}}
    assert (second["truncated"], second["fields"]["pair"]) == (["name"], [0, None])
    assert second["problems"] == {"pair": "fault", "words": "fault"}
    assert list(third["fields"].values()) == ["0x1000", *[None] * 10]
    assert third["problems"] == dict.fromkeys(WORDS[2], "fault") | {"state": "unavailable"}
    assert objects(kp, "--decimal")[0]["fields"]["at"] == 0xdead
    spans = kp("script", "--chrome-trace").json()["traceEvents"]
    arguments = [each["args"] for each in spans if each["ph"] == "i"]
    assert arguments[0] == first["fields"] | {"common_names": first["names"], "common_cpu": 0}
    assert arguments[2]["common_problems"] == third["problems"]


def test_returns(kp):
    returns().save(kp.cwd)
    assert kp("script", "-F", "trace").lines == [
        "(1000) n=1 flags=2 ret=3 <1.250 ms>",
        "(1000) n=(unseen) flags=(unseen) ret=4 <entry unseen>",
        "(1000) n=5 flags=6 <left by a tail call to g>"]
    timed, unseen, tail = objects(kp, "-F", "trace")
    assert (timed["duration_ns"], unseen["duration_ns"]) == (1250000, None)
    assert tail == {"fields": {"__probe_ip": "0x1000", "n": 5, "flags": 6}, "duration_ns": None,
                    "tail_call": True, "callee": "g", "shared": True}
    assert ["1", "(1000) n=1 flags=2 ret=3"] in rows(kp, "trace")
    assert "count 1  min 1.25 ms" in kp("report", "--hist", "duration").stdout
    refusal = kp("report", "-s", "kp__site", status=2).stderr
    assert "fields are: n, flags, ret, duration\n" in refusal


@pytest.mark.parametrize("name", WORDS[0])
def test_rows_have_the_words_of_lines(kp, name):
    server().save(kp.cwd)
    assert sorted(rows(kp, name)) == sorted(["1", words[name]] for words in WORDS)


def test_rows_for_programs(kp):
    server().save(kp.cwd)
    assert kp("report", "-qt", ";", "-s", "err,name").lines == [
        r'33.33%;\x2d2 (ENOENT);a "b"', "33.33%;0;long...", "33.33%;(fault);(fault)"]
    found = kp("report", "--json", "-s", "state,name,ratio").json()["events"][0]["rows"]
    assert [{key: row[key] for key in row.keys() - {"samples", "period"}} for row in found] == [
        {"keys": {"state": 0, "name": "long", "ratio": -2.5}, "names": {"state": "IDLE"},
         "truncated": ["name"]},
        {"keys": {"state": 1, "name": 'a "b"', "ratio": 0.1}, "names": {"state": "READING"}},
        {"keys": dict.fromkeys(["state", "name", "ratio"]),
         "problems": {"state": "unavailable", "name": "fault", "ratio": "fault"}}]


def test_histograms_leave_out_what_was_not_read(kp):
    server().save(kp.cwd)
    result = kp("report", "--hist", "err")
    assert "count 2  min -2" in result.stdout and "| -2 (ENOENT)\n" in result.stdout
    assert "left out 1 sample in which 'err' is (fault)" in result.stderr
    [found] = kp("report", "--json", "--hist", "state").json()["histograms"]
    assert found["problems"] == {"unavailable": 1}
    assert [bar["name"] for bar in found["groups"][0]["bars"]] == ["IDLE", "READING"]
    assert "not a whole number" in kp("report", "--hist", "ratio", status=1).stderr


def test_a_name_with_a_type_for_each_site(kp):
    made = TypedRecording()
    event = made.typed("p:f", field("x"), field("x", bits=64, signed=False), field("x", "text"),
                       field("y"), sites=[{}] * 3)
    for site, value in (0, 5), (1, 5), (1, 2**40), (0, -1), (2, "five"), (1, State.FAULT):
        made.hit(event, *(value if n == site else State.ABSENT for n in range(3)), State.ABSENT,
                 site=site)
    made.save(kp.cwd)
    assert kp("script", "-F", "trace").lines == [
        f"(1000) x={text}" for text in (5, 5, 2**40, -1, '"five"', "(fault)")]
    values = [5, 5, 2**40, -1, "five", None]
    assert [each["fields"] for each in objects(kp)] == [
        {"__probe_ip": "0x1000", "x": value} for value in values]
    assert sorted(rows(kp, "x")) == [["1", '"five"'], ["1", "(fault)"], ["1", "-1"],
                                     ["1", str(2**40)], ["2", "5"]]
    result = kp("report", "--hist", "x")
    assert "count 4  min -1" in result.stdout
    assert "1 sample in which 'x' has another" in result.stderr
    assert len(kp("script", "--filter", "x == 5").lines) == 2
    (kp.cwd / "h.py").write_text("def p__f(*all): print(all[9:])")
    assert kp("script", "-s", "h.py").lines == [repr((value, None)) for value in values]
    (kp.cwd / "h.py").write_text("def trace_unhandled(e, c, fields): print(list(fields)[6:])")
    assert set(kp("script", "-s", "h.py").lines) == {"['__probe_ip', 'x']"}


def test_an_existing_probe_keeps_perfs_text(kp):
    made = TypedRecording()
    event = made.typed("p:f__return", field("n"), field("name", "text"), kind="return",
                       perf_text=True, return_probe=True)
    made.hit(event, -1, 'a"b')
    made.hit(event, State.FAULT, State.FAULT)
    made.save(kp.cwd)
    assert kp("script", "-F", "trace").lines == [
        '(1000 <- 1010) n=-1 name="a"b"', "(1000 <- 1010) n=(fault) name=(fault)"]
    assert "no entry with its return" in kp("report", "--latency", status=1).stderr


def test_python_values(kp):
    server().save(kp.cwd)
    (kp.cwd / "h.py").write_text("""from Core import *
def probe_app__handle(*all): print(all[9:], repr(symbol_str(all[0], 'state', all[9] or 0)))""")
    assert kp("script", "-s", "h.py").lines == [f"{values!r} {name!r}" for values, name in [
        ((1, -2, -3, 'a "b"', 0.10000000149011612, True, 65, 0xdead,
          bytearray(b"\xff\xff\2\0"), ["x", "y"]), "READING"),
        ((0, 0, 7, "long", -2.5, False, 0, 0, None, ["", None]), "IDLE"),
        ((*[None] * 9, [None, None]), "IDLE")]]
    (kp.cwd / "h.py").write_text(
        "def trace_unhandled(e, c, f, d): print(d.get('names'), d.get('problems', {}).get('err'))")
    assert kp("script", "-s", "h.py").lines == [
        "{'state': 'READING', 'err': 'ENOENT'} None", "{'state': 'IDLE'} None", "None fault"]


@pytest.mark.parametrize("parameters, shown, expected", [
    ("ip, n, ret", "n, ret", "1 3"), ("ip, a, b", "a, b", "1 3"),
    ("ip, a, b, last", "a, b, last['fields']['flags']", "1 3 2"),
    ("ip, n, ret, duration_ns, flags", "duration_ns, flags", "1250000 2"),
    ("ip, n, ret, flags, d", "flags, d['fields']['duration_ns']", "2 1250000"),
    ("ip, result", "result", "3"), ("ret, n", "ret, n", "3 1"),
    ("ip, arg2, perf_sample_dict", "arg2, perf_sample_dict['ev_name']", "3 p:f__return"),
    ("ip, ret, rest", "ret, rest['ev_name']", "3 p:f__return"),
    ("*all", "all", "(4096, 1, 3)")])
def test_handlers_of_a_return(kp, parameters, shown, expected):
    returns().save(kp.cwd)
    (kp.cwd / "h.py").write_text(HANDLER.format(parameters, shown))
    assert kp("script", "-s", "h.py").lines[0] == expected


def test_handlers_that_would_be_misled(kp):
    returns().save(kp.cwd)
    (kp.cwd / "h.py").write_text(HANDLER.format("ip, n", "n"))
    assert "fields: __probe_ip, n, ret\n" in kp("script", "-s", "h.py", status=1).stderr
    (kp.cwd / "h.py").write_text(HANDLER.format("ip, a, b", "a") + "def p__f__entry(*all): pass")
    result = kp("script", "-s", "h.py")
    assert result.lines == ["3", "4"] and "p__f__entry() is not called" in result.stderr


def test_the_starter_and_the_module(kp):
    returns().save(kp.cwd)
    kp("script", "-g", "python")
    assert "kp__" not in (kp.cwd / "perf-script.py").read_text()
    assert kp("script", "-s", "perf-script.py").lines[1].endswith(
        "__probe_ip=4096 n=1 ret=3 flags=2 duration_ns=1250000")
    shutil.copy(ROOT / "report/python/kp.py", kp.cwd)
    code = "import kp\nfor e in kp.events(): print(e.duration_ns, e.problems.get('n'), e.callee)"
    assert run(sys.executable, "-c", code, cwd=kp.cwd, env={"KP": kp.path, "HOME": kp.home}
               ).lines == ["1250000 None None", "None unseen None", "None None g"]


def test_a_stored_recording_opens_whole(kp):
    """kp record made it from typed-1.c. It is never regenerated: a new format adds files."""
    hits = objects(kp, "-i", FIXTURES / "stored/typed-1.data")
    assert [list(each["fields"].values())[1:] for each in hits] == [
        [1, -3, "alice", 0.5, [-1, 2]], [1, -1], [None] * 5, [2, 2]]
    assert hits[0]["names"] == {"state": "READING"}
    assert hits[2]["problems"] == dict.fromkeys("state delta name ratio pair".split(), "fault")
    assert [each["duration_ns"] for each in hits[1::2]] == [12543789, 4006372]  # as perf shows


def with_kps_formats(made):
    for event in made.events:
        event.format = run(BUILD / "tests/drivers/typed-event", json.dumps(event.schema),
                           event.name.split(":")[1], event.id).stdout
    return made


def test_perf_reads_the_values(kp):
    made = with_kps_formats(server())
    made.save(kp.cwd)
    expected = [
        '(1000) state=1 err=-2 nibble=-3 name="a "b"" ratio=0x3dcccccd ok=1 letter=65 at=0xdead '
        'pair={-1,2} words={"x","y"}',
        '(1000) state=0 err=0 nibble=7 name="long..." ratio=0xc0200000 ok=0 letter=0 at=0x0 '
        'pair={0,(fault)} words={"","(fault)"}',
        "(1000) " + " ".join(map("=".join, (WORDS[2] | {
            "name": '"(fault)"', "pair": "{(fault),(fault)}",
            "words": '{"(fault)","(fault)"}'}).items()))]
    for source in {}, {"input": made.pipe()}:
        name = "-" if source else "perf.data"
        assert perf(kp, "script", "-i", name, "-F", "trace", **source).lines == expected
        table = perf(kp, "report", "-i", name, "--stdio", "-s", "trace", **source).stdout
        assert all(line in table for line in expected)
    assert kp("script", "-F", "trace").lines[0].startswith("(1000) state=1 (READING)")


def test_perf_reads_returns_and_large_events(kp):
    made = returns()
    large = made.typed("p:large", *(field(f"a{n}", bits=8, count=64) for n in range(24)))
    made.hit(large, *[[-7] * 64] * 24)
    with_kps_formats(made).save(kp.cwd)
    lines = perf(kp, "script", "-i", "perf.data", "-F", "trace").lines
    assert lines[:3] == ["(1000) n=1 flags=2 ret=3 duration=1250000",
                         "(1000) n=(unseen) flags=(unseen) ret=4 duration=(unseen)",
                         "(1000) n=5 flags=6"]
    assert lines[3].startswith("(1000) a0={-7,-7,")
    assert objects(kp)[3]["fields"]["a23"] == [-7] * 64


@pytest.mark.parametrize("change, message", [
    ({"version": 2}, "a later kp"), ({"kind": "other"}, "malformed"),
    ({"fields": [7]}, "malformed"),
    ({"fields": [field("a\33[2J")]}, "malformed"), ({"fields": [field("a", bits=65)]}, "malformed"),
    ({"fields": [field("a")] * 1025}, "malformed"), ({"owner": True}, "do not fit")])
def test_bad_schemas(kp, change, message):
    made = server()
    made.events[0].schema |= change
    made.save(kp.cwd)
    result = kp("script", status=1)
    assert message in result.stderr and "\33" not in result.stdout + result.stderr


def test_hostile_names_stay_text(kp):
    made = TypedRecording()
    event = made.typed("p:f__tail", field("x", names={"A)+B(\33\x9b": -1}), kind="tail_call",
                       sites=[{"callee": "\33[2J"}])
    made.hit(event, -1)
    made.save(kp.cwd)
    for command in "script", "script --json", "report", "report --hist x", "report -s x --json":
        assert not set(kp(*command.split()).stdout) & {"\33", "\x9b"}
    assert kp("report", "-qt,", "-s", "x").stdout.startswith(r"100.00%,\x2d1 (A)")


def test_damage_never_crashes(kp):
    whole = server().file()
    choose = random.Random(13)
    commands = ["script --json", "report -s state,words,pair,trace", "report --hist err -s name",
                "script --filter err<0"]
    for turn in range(80):
        data = bytearray(whole)
        for _ in range(3):
            data[choose.randrange(256, whole.rindex(b'"sites"'))] = choose.choice(b"\0\xff0169")
        (kp.cwd / "perf.data").write_bytes(data)
        assert kp(*commands[turn % 4].split(), status=None).status in (0, 1, 2)
