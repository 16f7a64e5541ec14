"""kp trace and temporary probes, against what the traced programs really do."""
import re

import pytest

from harness.capture import HELPERS, POKE, json_lines, perf, pokes

one_kernel = pytest.mark.series("6.12")
NO_PROBES = "\n[[ -z $(<$T/dynamic_events) ]]"


def bodies(text):
    """Each hit's line after its time, without a duration."""
    return [re.sub(r" <[\d.]+ [um]?s>$", "", body)
            for body in re.findall(r"^ *\S+ +\d+ \[\d{3}\] +\d+\.\d{6}: (.*)", text, re.M)]


def fib_returns(n):
    calls = [] if n < 2 else fib_returns(n - 1) + fib_returns(n - 2)
    return calls + [(n, n if n < 2 else fib_returns(n - 1)[-1][1] + fib_returns(n - 2)[-1][1])]


def test_why_open_fails(guest, compile):
    result = guest.run("kp trace 'do_sys_openat2%return filename:ustring $retval' "
                       f"--filter 'ret < 0' -- {compile('openfail.c', '-O1 -g')}" + NO_PROBES)
    lines = [body.removeprefix("do_sys_openat2%return: ") for body in bodies(result.stdout)]
    assert lines[-3:] == ['filename="/no/such/file" ret=-2 (ENOENT)',
                          'filename="/etc/passwd/x" ret=-20 (ENOTDIR)',
                          'filename="/etc" ret=-21 (EISDIR)']
    assert all(" ret=-" in line for line in lines) and "unseen" not in result.stdout


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_types_and_returns(guest, compile, level):
    program = compile("traced.c", f"{level} -g")
    result = guest.run(f"""kp trace -x {program} --errno \\
        'typed color small flag letter text item->level item->ratio item->next->id item->sizes' \\
        'fib%return n $retval' 'dive%return depth $retval' --filter 'ret > 0' \\
        'nap%return milliseconds $retval' --filter 'duration > 450ms && ret == -ETIMEDOUT' \\
        -- {program}""" + NO_PROBES)
    lines = bodies(result.stdout)
    assert lines[:3] == [
        r"""typed: color=-3 (BLUE) small=-1 flag=true letter=120 ('x') """
        r"""text="a \"b\"\n\x1b[2J\xff" level=-4 ratio=0.1 id=8 sizes={1,-2,3}""",
        "typed: color=9 small=127 flag=false letter=0 text=(fault) level=0 ratio=0 id=(fault) "
        "sizes={0,0,0}",
        """typed: color=5 (GREEN) small=0 flag=false letter=121 ('y') text="" level=(fault) """
        "ratio=(fault) id=(fault) sizes=(fault)"]
    assert sorted(lines[3:-3]) == sorted(f"fib%return: n={n} ret={value}"
                                         for n, value in fib_returns(6))
    assert lines[-3:] == ["dive%return: depth=2 ret=20", "dive%return: depth=3 ret=30",
                          "nap%return: milliseconds=500 ret=-110 (ETIMEDOUT)"]


def test_an_error_pointer_is_negative(guest, compile):
    program = compile("openfail.c", "-O1 -g")
    function = "do_file_open" if guest.kernel.series == "7.3" else "do_filp_open"
    result = guest.run(f"""
        kp trace --json {function}%return --filter 'ret < 0' -- {program}
        for filter in 'ret < 0' 'ret > 0xfffffffffffff000'; do
            kp stat -x, --probe '{function}%return $retval' --filter "$filter" \\
                -o count --append {program} >&2
        done
        """)
    found = json_lines(result.stdout)
    assert [hit["names"]["ret"] for hit in found[-3:]] == ["ENOENT", "ENOTDIR", "EISDIR"]
    assert list(found[0]["fields"]) == ["dfd", "pathname", "op", "ret"]
    counts = (guest.dir / "count").read_text()
    assert counts.count(f"\n{len(found)},,probe:{function}__return,") == 2


@one_kernel
def test_names_are_those_that_were_typed(guest, hits):
    result = guest.run(f"""
        kp trace 'vfs_write file->f_path.dentry->d_name.name $comm' \\
            -x libc 'write buf:string' -o out -- sh -c 'echo hi >greeting'
        cat out; kp trace {POKE} -- ./hits 1""")
    assert bodies(result.stdout) == ['write: buf="hi\\n"', 'vfs_write: name="greeting" comm="sh"',
                                     f"{POKE}: pid: 0x000f4240"]


@one_kernel
def test_says_what_it_could_not_see(guest, compile):
    program = compile("traced.c", "-O2 -g")
    result = guest.run(f"kp trace -x {program} 'note value' descend%return --uretprobe "
                       f"-- {program} 99")
    assert bodies(result.stdout) == ["note: value=6", "note: value=(unavailable)"] + [
        f"descend%return: depth={depth} ret={depth}" for depth in range(36, 100)]
    assert "36 calls are not shown" in result.stderr


def test_marks_a_string_that_is_cut(guest, compile):
    program = compile("traced.c", "-O2 -g")
    result = guest.run(f"""
        for format in -q --json; do
            kp trace $format -x {program} 'compare left right' -- {program} 0 {"a" * 5000}
        done
        kp trace 'do_sys_openat2 filename' -- cat {"b" * 5000} || true""")
    assert re.search(r'left="a{4095}"\.\.\. right="a{4095}"\.\.\.$', result.lines[0])
    assert json_lines(result.lines[1])[0]["truncated"] == ["left", "right"]
    assert re.search(r'filename="b{4095,4096}"\.\.\.$', result.stdout, re.M)


@one_kernel
def test_stacks_need_no_frame_pointers(guest, compile):
    program = compile("traced.c", "-O2 -g")
    found = json_lines(guest.run(f"kp trace --json -g -x {program} descend -- {program} 2").stdout)
    assert [[frame["symbol"] for frame in hit["stack"]].index("main") for hit in found] == [1, 2, 3]


@one_kernel
def test_hints_at_a_missing_separator(guest, hits):
    assert "put -- before it" in guest.run("kp trace -x ./hits hit ./hits", status=1).stderr


@one_kernel
def test_computes_what_the_compiler_does_not_store(guest, compile):
    program = compile("loop.c")
    found = json_lines(guest.run(f"kp trace --json -x {program} 'calc:4 base next twice' "
                                 f"--filter 'next == 1016' -- {program}").stdout)
    assert [hit["fields"] for hit in found] == [{"base": 1000, "next": 1016, "twice": 2000}]


def test_threads_children_markers_and_events_in_time_order(guest, hits):
    found = json_lines(guest.run(
        f"kp trace --json %hits:tick -e {POKE} -x ./hits 'hit%return index name $retval' "
        "-- ./hits 30 family" + NO_PROBES).stdout)
    assert [(hit["event"], hit["fields"]) for hit in found] == [
        row for name in ("thread", "child", "main") for index in range(30) for row in [
            ("sdt_hits:tick", {"arg1": index}),
            (POKE, {"__syscall_nr": 121, "pid": f"{1000000 + index:#x}"}),
            ("hit%return", {"index": index, "name": name, "ret": index + ord(name[0])})]]
    times = [hit["time_ns"] for hit in found]
    assert times == sorted(times) and {hit["comm"] for hit in found} == {"hits"}
    assert (len({hit["tid"] for hit in found}), len({hit["pid"] for hit in found})) == (3, 2)
    assert all(hit["duration_ns"] > times[i] - times[i - 2] for i, hit in enumerate(found)
               if i % 3 == 2)


@one_kernel
def test_follows_a_process_live_with_stacks(guest, hits, tmp_path):
    guest.run(HELPERS + """
        serve
        kp trace -x ./hits 'hit index' --call-graph dwarf -p $server -n 5 >out 2>err & tracer=$!
        await grep -q Tracing err
        ./hits 9; ask 2; await grep -q index=1 out
        ask 100; wait $tracer
        kp trace -e sdt_hits:tick -t $thread -d 50ms 2>timed""" + NO_PROBES)
    text = (tmp_path / "out").read_text()
    assert bodies(text) == [f"hit: index={index}" for index in (0, 1, 0, 1, 2)]
    assert len(re.findall(r" hit\+.*\n.* repeat\+.*\n.* serve\+", text)) == 5
    assert "No hits" in (tmp_path / "timed").read_text()


def test_probes_go_however_kp_ends(guest, hits):
    result = guest.run(HELPERS + """
        probes() { wc -l <$T/dynamic_events; }
        start() {
            rm -f err; kp trace -x ./hits hit 2>err & tracer=$!
            await grep -qs -e Tracing -e "kp trace:" err; grep -q Tracing err
        }
        start; survivor=$tracer
        start; kill -9 $(pgrep -P $tracer) $tracer; wait $tracer || probes
        start; grep -c 'Removed 1 temporary probe' err; probes
        kill -HUP $tracer; wait $tracer || echo $?
        one_is_left() { [ $(probes) = 1 ]; }
        start; kill -9 $tracer; wait $tracer || await one_is_left
        kill -TERM $survivor; wait $survivor; probes
        kp trace -x ./hits 'hit index' -- ./hits 100000000 quiet | head -1 | grep -c index=0
        mkfifo /run/unread; kp trace -x ./hits hit -o /run/unread & tracer=$!
        await grep -q kp_tmp $T/dynamic_events; kill -TERM $tracer; wait $tracer || rm /run/unread
        kp trace -x ./hits hit -e no:such -- true || probes""" + NO_PROBES)
    assert result.lines == ["2", "1", "2", "129", "0", "1", "0"]


@one_kernel
def test_record_and_stat_take_probes_and_markers(guest, hits, tmp_path):
    result = guest.run("""
        kp stat -x, --probe do_getpgid --exec ./hits --probe 'hit index' \\
            --filter 'index >= 7' --probe hit -e sdt_hits:tick ./hits 10 family
        kp record -qN --exec ./hits --probe 'hit index name:string' -e sdt_hits:tick ./hits 2
        kp list sw 'syscalls:*getpgid' >list; perf list sw 'syscalls:*getpgid' >perf-list
        """ + NO_PROBES)
    assert [tuple(line.split(",")[0:3:2]) for line in result.lines] == [
        ("30", "probe:do_getpgid"), ("9", "probe_hits:hit"), ("30", "probe_hits:hit_1"),
        ("30", "sdt_hits:tick")]
    text = perf(tmp_path, "script", "-i", "perf.data").stdout
    assert re.findall(r" (\w+:\w+): \(\w+\) (.*)", text) == [
        row for index in range(2) for row in [("probe_hits:hit", f'index={index} name="main"'),
                                              ("sdt_hits:tick", f"arg1={index}")]]
    assert (tmp_path / "list").read_text() == (tmp_path / "perf-list").read_text()


@one_kernel
def test_reports_losses_and_misses(guest, hits):
    result = guest.run(f"""
        kp trace -e {POKE} --mmap-pages 1 -- ./hits 3000 stall
        echo 'r1:few/sleeps do_nanosleep' >>$T/kprobe_events
        kp stat -e few:sleeps -o /dev/null -- sh -c 'for i in 1 2 3 4 5 6; do sleep 2 & done; wait'
        """)
    lost = int(re.search(r"lost (\d+) samples", result.stderr)[1])
    assert lost > 0 and lost + len(pokes(result.stdout)) == 3000
    assert re.search(r"few:sleeps missed [1-5] hit", result.stderr)
