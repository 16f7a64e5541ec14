"""kp script on made-up recordings, beside Debian's perf."""
import json
import os
import re
import select
import signal
import subprocess

import pytest

from harness.process import run
from harness.recording import ADDR, CALLCHAIN, FAULT, Recording, calls, perf

HOSTILE = 'a\x1b[2J\n"b",<c>&\udcff'


def same(ours, theirs, program):
    """kp prints as perf 6.1 does. perf 6.12 pads a thread's number to seven places, not five, and
    gives a frame of a stack by its address in the process, not by its offset in the file."""
    if re.search(r"version 6\.1\.", run("perf", "--version").stdout):
        return ours == theirs
    start, size, offset = program.text

    def in_file(frame):
        distance = int(frame[1], 16) - start
        return f"\t{offset + distance:16x}" if 0 <= distance < size else frame[0]

    theirs = re.sub(r"(?m)^\t *([0-9a-f]+)\b", in_file, theirs)
    return re.sub(" +", " ", ours) == re.sub(" +", " ", theirs)


@pytest.mark.parametrize("made", [{}, {"extra": CALLCHAIN}, {"clock": True},
                                  {"clock": True, "extra": CALLCHAIN}, {"lock_depth": True},
                                  {"identified": False}], ids=str)
def test_default_line_is_perfs(kp, paths, made):
    calls(paths, **made).save(kp.cwd)
    expected = perf(kp, "script", "-i", "perf.data").stdout
    assert expected.count("paths ") >= 15 and same(kp("script").stdout, expected, paths)


@pytest.mark.parametrize("options", [
    "-F comm,pid,tid,cpu,time,period,event,trace", "-F pid,ip,sym,symoff,dso", "-F +period,-cpu",
    "-F trace:tid,trace -F sw:comm", "-F ip,sym --max-stack 2", "-G --ns", "-G --reltime",
    "-f --no-inline",
    "-G --deltatime", "--cpu 1", "-c child", "--pid 10", "--tid 20,30", "-S left", "--dsos paths",
    "--time 100.005,100.0105", "--time 25%-50%", "--time 10%/1,10%/10"])
def test_options_are_perfs(kp, paths, options):
    calls(paths, CALLCHAIN).save(kp.cwd)
    expected = perf(kp, "script", "-i", "perf.data", *options.split()).stdout
    assert expected and same(kp("script", *options.split()).stdout, expected, paths)


def test_every_container_gives_the_same_lines(kp, paths):
    made = calls(paths, CALLCHAIN)
    made.save(kp.cwd)
    expected = kp("script").stdout
    swapped = calls(paths, CALLCHAIN, order=">")
    swapped.save(kp.cwd, "swapped")
    assert same(expected, perf(kp, "script", "-i", "swapped").stdout, paths)
    assert kp("script", "-i", "swapped").stdout == expected
    for data in made.pipe(), swapped.pipe(), made.file():
        assert kp("script", "-i", "-", input=data).stdout == expected

    stream = run("zstd", input=b"".join(made.records), binary=True).stdout
    made.records = [made.record(81, stream[at:at + 100]) for at in range(0, len(stream), 100)]
    assert kp("script", "-i", made.save(kp.cwd, "packed")).stdout == expected
    assert kp("script", input=made.pipe()).stdout == expected


def test_rings_are_merged_by_time(kp):
    made = Recording()
    event = made.probe("p:tick", n="s32")
    for n in 2, 4, 0, 1, None, 6, 3, 5, None, 7:
        if n is None:
            made.round()
        else:
            made.now = 10**9 + n * 1000
            made.sample(event, 1, n=n)
    made.save(kp.cwd)
    assert kp("script", "-F", "trace").lines == [f"(1) n={n}" for n in range(8)]


def test_source_lines_are_those_of_addr2line(kp, paths):
    calls(paths, clock=True).save(kp.cwd)
    lines = kp("script", "-F", "ip,srcline", "--full-source-path").lines
    addresses = [hex(int(line, 16) - paths.base) for line in lines[::2]]
    expected = run("addr2line", "-e", paths.path, *addresses).lines
    assert [line.strip() for line in lines[1::2]] == [line.split()[0] for line in expected]


def test_addr_names_variables_and_functions(kp, paths):
    made = Recording()
    event = made.clock(ADDR)
    made.start(paths)
    for addr in paths["sink"] + 4, paths["leaf"], 0x1000:
        made.sample(event, paths["main"], addr=addr)
    made.save(kp.cwd)
    assert [line.split()[1] for line in kp("script", "-F", "addr,sym,symoff").lines] == [
        "sink+0x4", "leaf+0x0", "[unknown]"]


@pytest.fixture
def awkward(kp):
    made = Recording()
    event = made.probe("p:odd", small="s8", first="string", second="string", wide="x64")
    made.comm("c\x1b]0;x")
    made.sample(event, 1, small=-1, first=FAULT, second=HOSTILE, wide=2**64 - 1)
    made.lost(7)
    made.save(kp.cwd)


def test_values_are_right_and_stay_text(kp, awkward):
    result = kp("script", "-F", "comm,trace", "--show-lost-events")
    assert [line.strip() for line in result.lines] == [
        r'c\x1b]0;x (1) small=-1 first=(fault) second="a\x1b[2J\x0a"b",<c>&\xff" '
        "wide=0xffffffffffffffff", r"c\x1b]0;x PERF_RECORD_LOST lost 7"]
    assert "7 samples were lost" in result.stderr


def test_json(kp, awkward, paths):
    sample, loss = map(json.loads, kp("script", "--json", "--show-lost-events").lines)
    assert sample["fields"] == {"__probe_ip": "0x1", "small": -1, "first": None,
                                "second": HOSTILE[:-1] + "\ufffd", "wide": "0xffffffffffffffff"}
    assert (sample["symbol"], loss["lost"]) == (None, 7)

    made = calls(paths, CALLCHAIN)
    made.save(kp.cwd)
    first = json.loads(kp("script", "--json", "--decimal").lines[0])
    assert [frame["symbol"] for frame in first.pop("stack")] == ["hit", "left", "outer", "main"]
    assert first == {
        "event": "probe_paths:hit", "time_ns": made.times[0], "cpu": 0, "pid": 10, "tid": 10,
        "comm": "paths", "period": 1, "ip": paths["hit"] + 9, "symbol": "hit", "offset": 9,
        "dso": str(paths.path),
        "fields": {"__probe_ip": paths["hit"] + 9, "number": -1, "text": "left"}}
    assert kp("script", "--json", "-F", "tid").lines[-1] == '{"tid":20}'


def test_chrome_trace_has_calls_as_spans(kp):
    made = Recording()
    entry, back = made.probe("p:f", n="s32"), made.probe("p:f__return", returns=True, r="s32")
    other = made.probe("p:tick")
    made.comm("worker")
    made.sample(back, 1, r=0)
    for n in 1, 2, 3:
        made.sample(entry, 1, n=n)
    made.sample(back, 1, r=30, after=1500)
    made.sample(other, 1)
    made.sample(back, 1, r=20)
    made.save(kp.cwd)
    events = kp("script", "--chrome-trace").json()["traceEvents"]
    assert [(e["name"], e["ts"], e["dur"], e["args"]["n"], e["args"]["end"]["r"])
            for e in events if e["ph"] == "X"] == [
        ("p:f", made.times[3] / 1000, 1.5, 3, 30), ("p:f", made.times[2] / 1000, 4.5, 2, 20)]
    assert sorted(e["name"] for e in events if e["ph"] == "i") == ["p:f", "p:f__return", "p:tick"]
    assert {e["args"]["name"] for e in events if e["ph"] == "M"} == {"worker"}
    named = kp("script", "--chrome-trace", "--span", "f,tick").json()["traceEvents"]
    assert [e["dur"] for e in named if e["ph"] == "X"] == [2.5]


def test_header(kp, paths):
    calls(paths).save(kp.cwd)
    theirs = perf(kp, "script", "-i", "perf.data", "--header-only", "-I").lines
    ours = kp("script", "--header-only", "-I").lines
    assert [line for line in ours if line not in theirs and "event :" not in line] == []
    assert {"# os release : 6.1.0-made-up", "# sibling threads : 2-3"} <= set(ours)
    assert "sibling" not in kp("report", "--header").stdout
    assert kp("report", "--stdio", "--header-only", "-i", "perf.data").stderr == ""
    assert "--sort KEYS has no effect" in kp("report", "--header-only", "-s", "comm").stderr
    assert "only the last" in kp("script", "--reltime", "--deltatime").stderr


def test_lists_from_files(kp, paths):
    calls(paths).save(kp.cwd)
    (kp.cwd / "my list").write_bytes(b"\xef\xbb\xbfchild\r\n\r\nother\r\n")
    assert len(kp("script", "--comms", "file://my list").lines) == 5
    assert "nowhere" in kp("script", "-S", "file://nowhere", status=1).stderr


@pytest.mark.parametrize("options, status, message", [
    ("-F tiem", 2, "time"), ("-F addr", 1, "Record with -d"), ("-F x:comm", 2, "event types"),
    ("-F ip,symoff", 2, "needs the field sym"), ("--time 2,1", 2, "not a span"),
    ("--time 1.5x,", 2, "not a span"), ("--pid me", 2, "takes numbers"),
    ("--json --chrome-trace", 2, "cannot go with"), ("--decimal", 2, "needs --json"),
    ("-a", 2, "needs -e"), ("--json --header", 2, "header"), ("word", 2, "not an option"),
    ("-s .", 1, "cannot read ."),
    ("-s missing.py", 1, "missing.py"), ("-g perl", 2, "python"), ("-k missing", 1, "missing"),
    ("--kallsyms missing", 1, "missing"), ("-i missing", 1, "kp record")])
def test_refusals(kp, paths, options, status, message):
    calls(paths).save(kp.cwd)
    result = kp("script", *options.split(), status=status)
    assert message in result.stderr and not result.stdout


@pytest.mark.parametrize("handlers", [[], ["-s", "live.py"]], ids=["text", "python"])
def test_a_live_pipe_is_shown_as_it_comes_and_survives_ctrl_c(kp, handlers):
    (kp.cwd / "live.py").write_text("def p__tick(*all): print(f'n={all[-1]}')\n"
                                    "def trace_end(): print('the end')\n")
    made = Recording()
    event = made.probe("p:tick", n="s32")
    with subprocess.Popen([kp.path, "script", "-i", "-", *handlers], env=kp.env, cwd=kp.cwd,
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0,
                          start_new_session=True) as child:
        child.stdin.write(made.pipe_head())
        for n in range(3):
            made.records = []
            made.sample(event, 1, n=n)
            made.round()
            child.stdin.write(b"".join(made.records))
            assert select.select([child.stdout], [], [], 60)[0]
            assert child.stdout.readline().endswith(b"n=%d\n" % n)
        os.killpg(child.pid, signal.SIGINT)
        assert child.communicate()[0] == (b"the end\n" if handlers else b"")
    assert child.returncode == 0


@pytest.mark.parametrize("command", ["script", "script --json", "script -s all.py", "report"])
def test_a_closed_pipe_ends_quietly(kp, command):
    made = Recording()
    event = made.probe("p:tick", n="s32")
    for n in range(10000):
        made.sample(event, 1, n=n)
    made.save(kp.cwd)
    (kp.cwd / "all.py").write_text("def trace_unhandled(*all): print(all)\n")
    result = run("sh", "-c", f"trap '' PIPE; '{kp.path}' {command} | head -1", cwd=kp.cwd,
                 env={"HOME": kp.home})
    assert len(result.lines) == 1 and result.stderr == ""
