"""kp trace --graph and kp record --graph, beside the calls that the program says it made."""
import json
import re

import pytest


@pytest.fixture
def calls(compile):
    return compile("graph/calls.c", "-O2 -g -pthread")


def walk(call, depth=0):
    yield depth, call
    for inner in call["calls"]:
        yield from walk(inner, depth + 1)


def retell(tree):
    """As the program prints it."""
    return "{} {} {}".format(tree["fields"]["id"], tree["fields"]["ret"], "".join(
        f"{depth} {call['event']} {next(iter(call['fields'].values()))};"
        for depth, call in walk(tree)))


def read_trees(text):
    return [json.loads(line) for line in text.splitlines()]


def trees_in(guest):
    return read_trees((guest.dir / "trees").read_text())


def told(guest, *ids):
    return sorted(line for line in (guest.dir / "told").read_text().splitlines()
                  if not ids or int(line.split()[0]) in ids)


@pytest.mark.parametrize("patterns", ["'db_*'", "'db_*' 'db_[gw]*' 'hand*'", "--graph-depth 2"])
@pytest.mark.arm64
def test_trees_of_three_threads(guest, calls, patterns):
    guest.run(f"kp trace --json -o trees -x {calls} --graph handle {patterns} -- {calls} >told")
    trees = trees_in(guest)
    assert sorted(map(retell, trees)) == told(guest) and len(trees) == 30
    for tree in trees:
        assert tree["incomplete"] is False
        for _, call in walk(tree):
            assert sum(inner["duration_ns"] for inner in call["calls"]) <= call["duration_ns"]


def test_words_follow_the_root_and_values_win(bpf, guest, compile):
    """The kernel has functions that match, too. It also has a handle(), so the root is renamed."""
    calls = compile("graph/calls.c", "-O2 -g -pthread -Dhandle=serve_one")
    bpf(f"kp trace --json -o trees --graph serve_one '[d]*' 'db_read n=page' -- {calls} >told",
        timeout=300)
    trees = trees_in(guest)
    assert sorted(retell(tree).replace("serve_one", "handle") for tree in trees) == told(guest)
    assert all("n" in call["fields"] for tree in trees for _, call in walk(tree)
               if call["event"] == "db_read")


@pytest.mark.arm64
def test_library_that_calls_itself_through_its_plt(guest, compile):
    library = compile("graph/calls.c", "-O2 -g -shared -fPIC -Dmain=run", name="libcalls.so")
    (guest.dir / "start.c").write_text("int run(); int main(int c, char **v) { run(c, v); }")
    program = compile([guest.dir / "start.c", library], "-O2", cc="gcc")
    guest.run(f"kp trace --json -o trees -x {library} --graph handle -- {program} >told")
    assert sorted(map(retell, trees_in(guest))) == told(guest) != []


def test_cgroup_holds_for_the_whole_graph(guest, calls):
    guest.run(f"""
        mkdir groups; mount -t cgroup2 none groups; mkdir groups/graph
        trap 'rmdir groups/graph; umount groups' EXIT
        kp trace --json -o trees -x {calls} --graph handle -G graph -- bash -c \\
            '{calls}; (echo $BASHPID >groups/graph/cgroup.procs; exec {calls} >told)'""")
    assert sorted(map(retell, trees_in(guest))) == told(guest) != []


def test_depth_limits_the_functions(guest, calls):
    result = guest.run(f"kp trace --json -o trees -x {calls} --graph handle --graph-depth 1 "
                       f"-- {calls}")
    assert "Showing 1 function that handle can reach in 1 direct call." in result.stderr
    assert {call["event"] for tree in trees_in(guest) for _, call in walk(tree)} == {
        "handle", "db_get"}


def test_filter_keeps_or_drops_whole_trees(guest, calls):
    """handle(5) calls handle(50), which is no root."""
    guest.run(f"""kp trace --json -o trees -x {calls} --graph handle 'db_*' \\
                      --filter 'id == 5 || id == 50 || (id >= 7 && id < 8 && duration > 250ms)' \\
                      -- {calls} >told""")
    assert sorted(map(retell, trees_in(guest))) == told(guest, 5, 7)


def test_text_and_count(guest, calls):
    guest.run(f"kp trace -n 1 -o trees -x {calls} --graph handle 'db_*' --filter 'id < 2' "
              f"-- {calls}")
    text = re.sub(r" <\S+ .?s>", "", (guest.dir / "trees").read_text())
    assert text.split(": ", 1)[1] == """handle: id=0 ret=4
  db_get: key=0 ret=0
    db_read: page=0 ret=0
    db_walk: level=0 ret=0
  db_get: key=1 ret=4
    db_read: page=1 ret=2
    db_walk: level=1 ret=2
      db_walk: level=0 ret=0
      db_read: page=1 ret=2

"""


@pytest.mark.arm64
def test_tail_calls_nest(guest, calls):
    guest.run(f"kp trace --json -o trees -x {calls} --graph forward 'db_*' -- {calls} tail")
    [tree] = trees_in(guest)
    assert [(depth, call["event"], call["fields"]["ret"]) for depth, call in walk(tree)] == [
        (0, "forward", 4), (1, "db_forward", 4), (2, "db_last", 4)]
    assert not tree["incomplete"]


@pytest.mark.parametrize("root, first", [("outer", 0), ("twice", 1)])
def test_inlined_call_as_a_node_and_as_the_root(guest, calls, root, first):
    guest.run(f"kp trace --json -o trees -x {calls} --graph {root} twice db_last "
              f"-- {calls} inlined")
    [tree] = trees_in(guest)
    assert [(depth + first, call["event"]) for depth, call in walk(tree)] == [
        (0, "outer"), (1, "twice"), (2, "db_last"), (2, "db_last"), (1, "db_last")][first:5 - first]


def test_calls_that_never_return_mark_the_tree(guest, calls):
    result = guest.run(f"kp trace -x {calls} --graph recover 'db_*' -- {calls} jump")
    assert [re.sub(r" <.*", "", line) for line in result.stdout.splitlines()[1:4]] == [
        "  (2 calls missing here)", "  db_read: page=1 ret=2",
        "  (incomplete: 2 calls were lost or did not return)"]


def test_root_that_never_returns(guest, calls):
    guest.run(f"kp trace --json -o trees -x {calls} --graph main db_last -- {calls} exit")
    [tree] = trees_in(guest)
    assert tree["incomplete"] and tree["event"] is None
    assert [call["fields"] for call in tree["calls"]] == [{"key": 8, "ret": 9}]


def test_lost_hits_mark_their_trees(guest, calls):
    """kp is stopped while the program fills a small buffer."""
    guest.run(f"""kp trace --json -o trees --mmap-pages 1 -x {calls} --graph handle 'db_*' -- \\
                      bash -c 'kill -STOP $PPID; {calls} >told; kill -CONT $PPID'""")
    trees = trees_in(guest)
    whole = [retell(tree) for tree in trees if not tree["incomplete"]]
    assert set(whole) < set(told(guest)) and trees


def test_recording(guest, kp, calls):
    guest.run(f"kp record --exec {calls} --graph handle --probe 'db_*' --filter 'id < 8' "
              f"-- {calls} >told")
    again = kp("trace", "--input", "perf.data", "--json")
    assert sorted(map(retell, read_trees(again.stdout))) == told(guest, *range(8))
    assert not again.stderr
    chosen = kp("trace", "--input", "perf.data", "--json", "--filter", "id == 5")
    assert list(map(retell, read_trees(chosen.stdout))) == told(guest, 5)
    assert "the root of the graph has no field 'page'" in kp(
        "trace", "--input", "perf.data", "--filter", "page == 5", status=2).stderr
    spans = [event for event in kp("script", "--chrome-trace").json()["traceEvents"]
             if event["ph"] == "X"]
    assert len(spans) == sum(line.count(";") for line in told(guest, *range(8)))


@pytest.mark.arm64
def test_kernel_tree_has_no_interrupts(bpf, guest):
    """On loopback, the answer is received in a softirq in the middle of the call."""
    connect = "bash -c '! exec 3<>/dev/tcp/127.0.0.1/1'"
    probes = "tcp_connect ip_output tcp_v4_rcv ip_rcv 'tcp_connect;*tcp_connect_init(sk)*'"
    bpf(f"""kp trace --json -o trees --graph tcp_v4_connect {probes} -- {connect} || true
            kp trace --json -o hits 'tcp_v4_connect%return' tcp_v4_rcv -- {connect} || true
        """, timeout=300)
    [tree] = trees_in(guest)
    assert [(depth, re.sub(r":\d+", ":LINE", call["event"])) for depth, call in walk(tree)] == [
        (0, "tcp_v4_connect"), (1, "tcp_connect"), (2, "tcp_connect:LINE"), (2, "ip_output")]
    assert tree["fields"]["uaddr"] == "127.0.0.1:1" and not tree["incomplete"]
    assert read_trees((guest.dir / "hits").read_text())[0]["event"] == "tcp_v4_rcv"


@pytest.mark.arm64
def test_kernel_callees_in_a_module(bpf, guest):
    bpf("kp trace --json -o trees -m overlay --graph ovl_lookup --graph-depth 1 "
        "-- bash -c '! test -e /usr/no-such-name'", timeout=300)
    trees = trees_in(guest)
    assert trees and not any(tree["incomplete"] for tree in trees)
    names = {call["event"] for tree in trees for call in tree["calls"]}
    assert "ovl_override_creds" in names and all(name.startswith("ovl_") for name in names)


@pytest.mark.parametrize("arguments, message", [
    ("trace -x {} --graph handle:2", "is no function"),
    ("trace -x {} --graph handle 'all=db_*'", "names each call after its function"),
    ("trace -x {} --graph handle 'handle id'", "that another probe has"),
    ("trace -x {} --graph handle --graph db_get", "only once"),
    ("trace -x {} --graph handle 'db_*' --graph-depth 2", "a graph that has no patterns"),
    ("trace -x {} handle --graph-depth 2", "needs --graph"),
    ("trace -x {} --graph handle -e sched:sched_switch", "cannot be combined with --graph"),
    ("record --exec {} --graph handle -c 2", "need every hit"),
])
@pytest.mark.series("6.12")
def test_refusals(guest, calls, arguments, message):
    result = guest.run(f"kp {arguments.format(calls)} -- true", status=None)
    assert result.status and message in result.stderr
