"""Python handlers and the importable module."""
import shutil
import sys

import pytest

from harness import ROOT
from harness.process import run
from harness.recording import CALLCHAIN, FAULT, Recording, calls, perf

PERF_SCRIPTS = "/usr/lib/perf-core/scripts/python"
OPENING = """
import os, sys
sys.path.append(os.environ['PERF_EXEC_PATH'] + '/scripts/python/Perf-Trace-Util/lib/Perf/Trace')
from perf_trace_context import *
from Core import *
from Util import nsecs, strerror
def trace_begin(): print(sys.argv, __name__, strerror(-2), trace_flag_str(9), not autodict()[1])
def trace_end(): print('end')
def show(d):
    print([d[key] for key in 'ev_name comm dso symbol symoff callchain raw_buf'.split()],
          [d['sample'][key] for key in ('pid', 'tid', 'cpu', 'ip', 'time', 'period', 'cpumode')])
"""
HANDLERS = {
    "named": """
def probe_paths__hit(name, context, cpu, s, ns, pid, comm, stack, ip, number, text):
    print(name, cpu, nsecs(s, ns), pid, comm, stack, ip, number % 2**32, text, common_pc(context),
          common_flags(context), common_lock_depth(context))""",
    "named with the sample": """
def probe_paths__hit(name, context, cpu, s, ns, pid, comm, stack, ip, number, text, d): show(d)""",
    "unhandled": """
def trace_unhandled(name, context, fields): print(name, fields | {'number': 0})""",
    "unhandled with the sample": "def trace_unhandled(name, context, fields, d): show(d)",
    "clock": "def process_event(d): show(d)",
}


@pytest.fixture(autouse=True)
def this_python(monkeypatch):
    monkeypatch.setenv("KP_PYTHON", sys.executable)


@pytest.mark.parametrize("name", HANDLERS)
def test_handlers_get_what_perf_gives(kp, paths, name):
    calls(paths, CALLCHAIN, clock=name == "clock", lock_depth=True).save(kp.cwd)
    (kp.cwd / "h.py").write_text(OPENING + HANDLERS[name])
    arguments = "script", "-i", "perf.data", "-s", "h.py", "one", "two"
    expected = perf(kp, *arguments).lines[-22:]  # its Util may first advertise a package
    assert expected[0].startswith("['h.py'") and kp(*arguments).lines == expected


def test_a_script_of_perfs_runs_unchanged(kp, paths):
    calls(paths, CALLCHAIN, clock=True).save(kp.cwd)
    arguments = "script", "-i", "perf.data", "-s", f"{PERF_SCRIPTS}/stackcollapse.py"
    result = kp(*arguments, "--", "--include-pid")
    assert "paths-10;main;outer;left;hit 4" in result.lines
    assert result.lines == perf(kp, *arguments, "--", "--include-pid").lines


def test_a_handler_for_an_older_kernel_gets_its_fields_by_name(kp):
    """Linux has put rx_sk among the fields since perf's script was written."""
    made = Recording()
    event = made.probe("skb:kfree_skb", skbaddr="x64", location="x64", rx_sk="x64", protocol="u32",
                       reason="u32")
    made.sample(event, 1, skbaddr=1, location=2, rx_sk=3, protocol=4, reason=5)
    made.save(kp.cwd)
    handler = "def skb__kfree_skb(name, context, cpu, s, ns, pid, comm, stack, {0}): print({0})"
    (kp.cwd / "h.py").write_text(handler.format("skbaddr, location, protocol, reason"))
    assert kp("script", "-s", "h.py").lines == ["1 2 4 5"]
    (kp.cwd / "h.py").write_text(handler.format("skbaddr, where"))
    assert "location, rx_sk, protocol" in kp("script", "-s", "h.py", status=1).stderr


def test_values_keep_their_types_over_many_batches(kp):
    made = Recording()
    event = made.probe("p:f", signed="s64", wide="x64", text="string")
    values = [(-1, 2**64 - 1, "\u00e9\n"), (-2**63, 2**31, "a\udcff"), (2**31 - 1, 0, FAULT)]
    for signed, wide, text in values * 500:
        made.sample(event, 1, signed=signed, wide=wide, text=text)
    made.save(kp.cwd)
    (kp.cwd / "h.py").write_text("def p__f(*all): print(ascii(all[-3:]))")
    assert kp("script", "-s", "h.py").lines == 500 * [
        ascii(values[0]), ascii((-2**63, 2**31, bytearray(b"a\xff\0"))),
        ascii((2**31 - 1, 0, bytearray()))]


def test_the_starter_runs_in_both_and_is_never_overwritten(kp):
    made = Recording()
    made.sample(made.probe("p:f", **{"from": "s32", "context": "string"}), 1, context="x",
                **{"from": 5})
    made.save(kp.cwd)
    kp("script", "-g", "python")
    lines = kp("script", "-s", "perf-script.py").lines
    assert lines[1].endswith("from_=5 context_='x'")
    assert lines == perf(kp, "script", "-i", "perf.data", "-s", "perf-script.py").lines
    assert "exists" in kp("script", "-g", "python", status=1).stderr


def test_failures(kp, paths):
    calls(paths).save(kp.cwd)
    (kp.cwd / "pickle.py").write_text("raise SystemExit('not the real one')")
    (kp.cwd / "h.py").write_bytes(b"\xef\xbb\xbfdef trace_unhandled(*all):\r\n    1 / 0\r\n")
    result = kp("script", "-s", "h.py", status=1)
    assert 'File "h.py", line 2' in result.stderr and "<kp>" not in result.stderr
    (kp.cwd / "h.py").write_text("def trace_end(): exit(5)")
    kp("script", "-s", "h.py", status=5)
    (kp.cwd / "h.py").write_text("perf_db_export_mode = True")
    assert "database export" in kp("script", "-s", "h.py", status=1).stderr

    without = {"PATH": "/nonexistent", "KP_PYTHON": ""}
    assert "Install python3" in kp("script", "-s", "h.py", env=without, status=1).stderr
    assert len(kp("script", env=without).lines) == 20


def test_the_module_iterates(kp, paths):
    data = calls(paths, CALLCHAIN).file()
    (kp.cwd / "perf.data").write_bytes(data)
    (kp.cwd / "cut").write_bytes(data[:-10])
    shutil.copy(ROOT / "report/python/kp.py", kp.cwd)
    result = run(sys.executable, "-c", """if True:
        import kp
        first = next(kp.events())
        print(first.name, first.fields['number'], first.ip, [each.symbol for each in first.stack])
        print(sum(1 for _ in kp.events('perf.data', '--comms', 'child')))
        try:
            for count, _ in enumerate(kp.events('cut'), 1): pass
        except kp.Error as error:
            print(count, 'offset' in str(error))""", cwd=kp.cwd,
                 env={"KP": kp.path, "HOME": kp.home})
    assert result.lines == [
        f"probe_paths:hit -1 {paths['hit'] + 9} ['hit', 'left', 'outer', 'main']", "5", "20 True"]
