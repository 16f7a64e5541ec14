"""kp why, on calls whose causes are known."""
import json
import re
import shutil
import time

import pytest

from harness import FIXTURES
from oracle.failures import CASES, SETUP, verdict

SLOW = 600
NOTHING_LEFT = 'nothing_is_left; test -z "$(ls $T/instances)"; grep -qx nop $T/current_tracer'
NO_DEBUG_INFO = """
    bare() {
        HOME=$(mktemp -d) unshare -m sh -ec 'mount -t tmpfs tmpfs /usr/lib/debug; "$@"' sh "$@"
    }
    """
# The kernel refuses probes in two functions, and the compiler has dropped the test of the third.
WITHOUT_LINE = {"mremap", "frequency", "epoll_absent"}
MARKED = {mark: number for number, line in
          enumerate((FIXTURES / "why/service.c").read_text().split("\n"), 1)
          for mark in re.findall(r"/\* (-\d+|NULL|false) \*/", line)}


@pytest.fixture
def why(bpf, compile, tmp_path):
    shutil.copy(compile("why/failing.c", "-O1 -w", name="failing"), tmp_path / "failing")
    return lambda script, **options: bpf(SETUP + script, timeout=SLOW, **options)


def failures(result):
    return json.loads(result.stdout)["failures"]


def only(found, known):
    [failure] = [each for each in found
                 if (each["call"], each["error"]) == (known.call, known.error)]
    return failure


def test_every_failing_call_of_a_command(why, kernel):
    names = ["maxseg", "accept", "listen_udp", "epoll_twice", "no_process", "module"]
    result = why(f"kp why --json --repeat -- ./failing {','.join(names)},fine,maxseg 2\n"
                 + NOTHING_LEFT)
    found = {name: only(failures(result), CASES[name]) for name in names}
    assert {name: verdict(CASES[name], found[name], kernel.source) for name in names} \
        == dict.fromkeys(names, "right line")
    assert [found[name]["count"] for name in names] == [4, 2, 2, 2, 2, 2]
    assert found["maxseg"]["arguments"]["fields"]["optname"] == 2
    assert found["maxseg"]["origin"]["values"]["fields"] == {"val": 5}
    callers = [each["function"] for each in found["maxseg"]["origin"]["callers"]]
    assert callers[:3] == ["do_tcp_setsockopt", "tcp_setsockopt", "sock_common_setsockopt"]
    assert found["no_process"]["because"]["what"] == "pid_task returned NULL"


@pytest.mark.series("6.12")
def test_one_occurrence_names_no_line_and_runs_the_command_once(why):
    result = why("kp why tcp_v4_connect -- ./failing connect\n" + NOTHING_LEFT)
    assert result.lines == ["EAFNOSUPPORT", "tcp_v4_connect failed with EAFNOSUPPORT",
                            "  in tcp_v4_connect"]
    assert "--repeat" in result.stderr


def test_the_whole_machine_needs_no_tracer_and_ends_with_the_answer(why):
    result = why("""
        ./failing protocol 100000 100 & busy=$!
        kp why socket --error EINVAL
        kill $busy
        """ + NOTHING_LEFT)
    assert result.lines[0].startswith(
        "socket(family=2 type=1 protocol=9999) failed with EINVAL in failing (")
    assert result.lines[1].startswith("  in inet_create < __sock_create < ")
    assert result.lines[2].endswith(":  if (protocol < 0 || protocol >= IPPROTO_MAX)")
    assert result.lines[3:] == ["  protocol=9999"]


@pytest.mark.series("6.1")
def test_btf_alone_names_the_function(why):
    result = why(NO_DEBUG_INFO + """
        bare kp why socket --json --repeat -- ./failing protocol
        ! bare kp why socket
        """ + NOTHING_LEFT)
    [failure] = failures(result)
    assert (failure["origin"]["function"], failure["origin"]["line"]) == ("inet_create", None)
    assert "with -p or -t" in result.stderr


@pytest.mark.series("6.12")
def test_a_killed_kp_leaves_no_tracer(why):
    why("""
        ./failing fine 100000 100 & busy=$!
        kp why socket -p $busy 2>said & asking=$!
        await 'grep -q Waiting said'
        grep -qx function $T/instances/*/current_tracer
        kill -9 $asking
        await '[ -z "$(ls $T/instances)" ]'
        kill $busy
        """ + NOTHING_LEFT)


@pytest.mark.parametrize("cc, flags", [("gcc", "-O2"), ("gcc", "-O0"), ("clang", "-O2")])
def test_functions_of_a_program(bpf, compile, kernel, sweep, cc, flags):
    if not sweep and (flags == "-O0" or (cc == "gcc") != (kernel.series == "6.12")):
        pytest.skip("part of ./dev sweep")
    program = compile("why/service.c", flags + " -g", cc=cc)
    found = failures(bpf(f"kp why -x {program} handle --json --repeat -- {program} 3",
                         timeout=SLOW))
    by_result = {str(each["result"]): each for each in found}
    assert len(found) == len(by_result) == 10
    for mark, failure in by_result.items():
        named = [failure["origin"]] if failure["origin"] else failure["candidates"]
        assert MARKED[mark] in [each["line"] for each in named], mark
        assert failure["origin"] or mark == "-110"
        assert failure["count"] == (6 if mark == "-101" else 3)
    assert by_result["-101"]["origin"]["values"]["fields"] == {"size": 500}
    assert by_result["-104"]["because"]["origin"]["line"] == MARKED["NULL"]


def test_a_running_program_and_what_is_refused(bpf, compile):
    program = compile("why/service.c", "-O2 -g")
    result = bpf(f"""
        {program} 100000 & busy=$!
        kp why -x {program} is_small --json -p $busy
        kill $busy
        ! kp why -x {program} log_it -- true
        ! kp why -x {program} 'han*' -- true
        ! kp why no_such_call -- true
        nothing_is_left
        """, timeout=SLOW)
    [failure] = failures(result)
    assert failure["origin"]["line"] == MARKED["false"]
    assert failure["origin"]["values"]["fields"] == {"size": 7}
    for said in "log_it returns void", "not the name of one", "no_such_call":
        assert said in result.stderr


@pytest.mark.parametrize("name, script", [
    ("seek_pipe", "kp why lseek --json -- sh -c './failing seek_pipe 150 300; :'"),
    ("rmdir", "./failing rmdir 100000 100 & kp why rmdir --json -t $!"),
    ("epoll_flags", "./failing epoll_flags 100000 100 & kp why --error EINVAL --json -a"),
    ("module", "./failing module 100000 100 & kp why -m loop loop_control_ioctl --json"),
    ("mkdir", """
        mkdir /sys/fs/cgroup/why
        ./failing mkdir 100000 100 & echo $! >/sys/fs/cgroup/why/cgroup.procs
        kp why filename_create -G why --json
        kill $!; wait; rmdir /sys/fs/cgroup/why"""),
    ("epoll_flags", """
        ./failing epoll_flags 100000 100 &
        kp why epoll_create1 --json -d 1h 2>said & asking=$!
        await 'grep -q again said'; sleep 5; kill -TERM $asking; wait $asking"""),
], ids=["command", "thread", "error", "module", "cgroup", "signal"])
def test_targets_that_go_on(why, kernel, sweep, name, script):
    if not sweep:
        pytest.skip("part of ./dev sweep")
    found = failures(why(f"{script}\n{NOTHING_LEFT}"))
    assert "right line" in [verdict(CASES[name], each, kernel.source) for each in found]


def pytest_generate_tests(metafunc):
    if "judged" in metafunc.fixturenames:
        metafunc.parametrize("judged", CASES if metafunc.config.option.sweep else [])


def test_judge(why, kernel, sweep, judged):
    """./dev sweep asks about each case alone, and prints the figures of docs/correctness.md."""
    known = CASES[judged]
    start = time.monotonic()
    result = why(f"kp why {known.call} --error {known.error} --json --repeat"
                 f" -- ./failing {judged}")
    seconds = time.monotonic() - start
    failure = only(failures(result), known)
    found = verdict(known, failure, kernel.source)
    print(f"{found}, {seconds:.0f} s")
    if found == "right line":
        return
    assert found == "candidates" and judged in WITHOUT_LINE
    if judged == "epoll_absent":
        assert "right line" in [verdict(known, {"origin": each}, kernel.source)
                                for each in failure["candidates"]]
    else:
        [named] = [each["function"] for each in failure["candidates"]]
        assert named in known.causes
        why(f"grep -qw {named} $T/available_filter_functions", status=1)
