"""kp script, report and annotate on what real kernels record."""
import re
import shutil

import pytest

from harness.capture import HELPERS, json_lines, perf
from harness.probes import symbols
from harness.process import run
from harness.recording import CALLCHAIN, Recording

pytestmark = pytest.mark.aslr

FRAME = re.compile(r"^\s+(\w+) (\S+) \((.*)\)$", re.M)


def test_kernel_and_module_symbols(guest, kp, tmp_path):
    """Each source of symbols gives the frames that the guest's own kallsyms has."""
    guest.run("""
        export HOME=$(mktemp -d)
        modprobe dummy numdummies=1
        echo 'p:kp/stats dummy:dummy_get_stats64' >>$T/kprobe_events
        kp record -q -g -e kp:stats cat /proc/net/dev >/dev/null
        cp /proc/kallsyms kallsyms; cp -r ~/.debug .""")
    options = "script", "-i", "perf.data", "-F", "ip,sym,symoff,dso"

    def in_kernel(text):
        return [frame for frame in FRAME.findall(text) if frame[2].startswith("[")]

    table = {}
    for line in (tmp_path / "kallsyms").read_text().splitlines():
        table.setdefault(line.split()[2], set()).add(int(line.split()[0], 16))
    sources = [kp(*options, "--kallsyms", "kallsyms"), kp(*options, env={"HOME": tmp_path}),
               kp(*options, "--symfs", guest.kernel.root)]
    for result in sources:
        frames = in_kernel(result.stdout)
        assert frames[0][1].startswith("dummy_get_stats64+") and frames[0][2] == "[dummy]"
        assert len(frames) > 5
        for address, place, _ in frames:
            name, offset = place.split("+")
            assert int(address, 16) - int(offset, 16) in table[name]

    offline = "--symfs", guest.kernel.root
    assert guest.kernel.release in kp(*options, *offline, "--show-kernel-path").stdout
    assert "dummy.c:" in kp("report", *offline, "-s", "srcline", "--no-children", "-gnone").stdout
    stats, = kp("annotate", *offline, "--json").json()["functions"]
    assert [each["samples"] for each in stats["instructions"]].index(1) <= 1
    assert "dev_lstats_read" in [each["refers_to"] for each in stats["instructions"]]
    wrong = kp(*options, "-k", guest.kernel.debug_module("dummy"), "--kallsyms", "kallsyms")
    assert wrong.stdout == sources[0].stdout and "from kallsyms instead" in wrong.stderr


def test_inlined_calls_in_walked_stacks(guest, kp, indexed_home):
    """addr2line says which calls are inlined at each address."""
    vmlinux = guest.kernel.vmlinux
    result = guest.run(f"""
        export HOME={indexed_home}
        kp record -qN -g --probe vfs_write -- sh -c 'echo >/dev/null'
        for format in --json -q; do
            kp trace $format --with-inlined vfs_write -- sh -c 'echo >/dev/null'
        done""")

    def kernel_frames(hit):
        return [frame for frame in hit["stack"] if int(frame["ip"], 16) >> 63]

    options = "script", "--json", "-k", vmlinux
    plain, whole = (kernel_frames(json_lines(kp(*options, *more).stdout)[0])
                    for more in ((), ["--with-inlined"]))
    assert [frame for frame in whole if not frame.get("inlined")] == plain != whole
    linked = dict(symbols(vmlinux))
    addresses = [hex(linked[frame["symbol"]] + frame["offset"] - 1) for frame in plain[1:3]]
    expected = run("addr2line", "-fie", vmlinux, *addresses).lines[::2]
    assert [frame["symbol"] for frame in whole[1:1 + len(expected)]] == expected
    traced = kernel_frames(json_lines(result.lines[0])[0])
    assert [(frame["symbol"], frame.get("inlined")) for frame in traced] == [
        (frame["symbol"], frame.get("inlined")) for frame in whole]
    assert re.search(r" do_syscall_x64\+\w+ \(inlined\)$", result.stdout, re.M)
    assert "do_syscall_x64 (inlined)" in kp("report", "-k", vmlinux, "--with-inlined").stdout


def test_a_kernel_call_that_never_returns(kernel, kp):
    """rest_init() ends with one, so its return address lies outside it."""
    places = {words[-1]: [int(word, 16) for word in words[:-2]]
              for words in map(str.split, run("nm", "-S", kernel.vmlinux).lines)}
    made = Recording(release=kernel.release)
    event = made.clock(CALLCHAIN)
    text, = places["_text"]
    made.mmap("[kernel.kallsyms]_text", text, 1 << 25, text, pid=-1)
    made.sample(event, places["cpu_startup_entry"][0], sum(places["rest_init"]))
    made.save(kp.cwd)
    assert kp("script", "-F", "sym", "-k", kernel.vmlinux).stdout.split() == [
        "cpu_startup_entry", "rest_init"]


@pytest.mark.series("6.12")
def test_tracepoints_read_as_in_perf(guest, kp, tmp_path):
    guest.run("""
        export HOME=$PWD
        kp record -q -e sched:sched_switch -e sched:sched_process_exec -e raw_syscalls:sys_enter \\
            -e irq:softirq_entry -e signal:signal_generate sh -c 'sleep 0.05; :'""")
    expected = perf(tmp_path, "script", "-i", "perf.data").stdout
    assert "prev_state=S" in expected and kp("script").stdout == expected
    (tmp_path / "h.py").write_text("""
import os, sys
sys.path.append(os.environ['PERF_EXEC_PATH'] + '/scripts/python/Perf-Trace-Util/lib/Perf/Trace')
from Core import *
def trace_unhandled(name, context, fields):
    print(name, fields.get('args'), fields.get('filename'), fields.get('next_comm'))
def trace_end():
    print(symbol_str('irq__softirq_entry', 'vec', 3))
    print(flag_str('sched__sched_switch', 'prev_state', 3))""")
    options = "script", "-i", "perf.data", "-s", "h.py"
    assert kp(*options).stdout == perf(tmp_path, *options).stdout


@pytest.mark.series("6.12")
def test_dwarf_unwinding(guest, kp, compile, tmp_path):
    builds = {"plain": "-O2", "debug_frame": "-O2 -g -fno-asynchronous-unwind-tables",
              "realigned": "-O1 -g -mstackrealign -mincoming-stack-boundary=3"}
    for name, flags in builds.items():
        shutil.copy(compile("unwound.c", f"{flags} -fomit-frame-pointer -pthread"), tmp_path / name)
    guest.run(f"""
        export HOME=$PWD
        kp record -q --call-graph dwarf,16384 -e syscalls:sys_enter_getpgid \\
            sh -c '{"; ".join(f"./{name}" for name in builds)}'""")
    events = json_lines(kp("script", "--json", "--no-inline", env={"HOME": tmp_path}).stdout)
    for name in builds:
        stacks = [[frame["symbol"] for frame in event["stack"] if frame["dso"].endswith(name)]
                  for event in events if event["comm"] == name]
        assert stacks == [["mark", "compare", "sort", "sort", "sort", "main", "_start"],
                          ["mark", "handle", "interrupt", "main", "_start"],
                          ["mark", "work"]]

    # The thread calls mark() through two inlined functions.
    options = "script", "-i", "perf.data", "-c", "realigned", "-F", "ip,sym,symoff,dso"
    ours, theirs = ([line for line in result.lines if re.search(r" (inner|outer|work)\+", line)]
                    for result in (kp(*options), perf(tmp_path, *options)))
    assert len(ours) == 3 and ours == theirs
    stack = json_lines(kp(*options[:-1], "+srcline", "--json").stdout)[-1]["stack"]
    frames = [frame for frame in stack if frame["symbol"] in ("inner", "outer", "work")]
    expected = run("addr2line", "-ise", tmp_path / "realigned", ours[0].split()[0]).lines
    assert [(frame["srcline"], "inlined" in frame) for frame in frames] == [
        (line.split()[0], inlined) for line, inlined in zip(expected, (True, True, False))]
    assert ";work;outer (inlined);inner (inlined);mark;" in kp("report", "-gfolded").stdout


@pytest.mark.series("6.12")
def test_live_handlers(guest, tmp_path):
    (tmp_path / "h.py").write_text("""
def probe__icmp_rcv(name, context, cpu, secs, nsecs, pid, comm, stack, ip): print('ping')
def trace_end(): print('end')""")
    result = guest.run(HELPERS + """
        export KP_PYTHON=/usr/bin/python3
        echo 'p:probe/icmp_rcv icmp_rcv' >>$T/kprobe_events
        mkfifo stop
        kp record -q -a --no-buffering -e probe:icmp_rcv -o - -- sh -c 'touch ready; cat stop' |
            kp script -i - -s h.py >out &
        await test -e ready
        has() { [[ $(grep -c ping out) == $1 ]]; }
        for count in 2 4; do busybox ping -qc1 127.0.0.1 >/dev/null; await has $count; done
        : >stop; wait; cat out
        kp script -s h.py -a -e probe:icmp_rcv -- sh -c \\
            'busybox ping -qc1 127.0.0.1 >/dev/null; exit 3'""", status=3)
    assert result.lines == ["ping"] * 4 + ["end"] + ["ping"] * 2 + ["end"]
    assert result.stderr == ""


@pytest.mark.series("6.12")
def test_a_live_run_into_a_closed_pipe_leaves_nothing(guest, compile, tmp_path):
    shutil.copy(compile("serve.c"), tmp_path / "serve")
    result = guest.run("""
        kp script -x serve --probe 'serve size' -- sh -c 'while ./serve; do :; done' | head -1
        cat $T/uprobe_events""")
    assert len(result.lines) == 1 and "size=" in result.stdout and result.stderr == ""


@pytest.mark.series("6.12")
def test_latency_and_values(guest, kp, compile, tmp_path):
    shutil.copy(compile("serve.c"), tmp_path / "serve")
    guest.run("""
        kp probe -q -x serve -a 'serve size' -a 'serve%return' -a sdt_demo:begin -a sdt_demo:end
        kp record -q -e 'probe_serve:*' -e 'sdt_demo:*' ./serve""")
    assert re.findall(r"(\d+)\.00%  \(\w+\) size=(\d+)", kp("report").stdout) == [
        ("70", "64"), ("20", "512"), ("10", "4096")]
    found = kp("report", "--latency", "--json").json()["latencies"]
    assert sorted(each["end"] for each in found) == ["probe_serve:serve__return", "sdt_demo:end"]
    for each in found:
        group, = each["groups"]
        assert group["count"] == 100 and 10**6 <= group["p50"] < 2 * 10**7 <= group["p99"]
    by_size = kp("report", "--latency", "serve", "-s", "size", "--json").json()["latencies"][0]
    assert [(group["count"], group["min"] >= 2 * 10**7) for group in by_size["groups"]] == [
        (70, False), (20, False), (10, True)]

    # Cut off anywhere, the file keeps its events' names and fields.
    data, whole = (tmp_path / "perf.data").read_bytes(), kp("script").lines
    for size, least in (len(data) - 1, 400), (len(data) * 3 // 4, 100):
        (tmp_path / "cut").write_bytes(data[:size])
        result = kp("script", "-i", "cut", status=1)
        assert len(result.lines) >= least and set(result.lines) <= set(whole)
        assert size - 1000 < int(re.search(r"offset (\d+)", result.stderr)[1]) <= size
