"""How kp report --latency and the Perfetto export pair the calls of a typed recording."""
import pytest

from harness.recording import Recording
from harness.typed import State, TypedRecording, field

US = 1000


def latencies(kp, *options):
    return kp("report", "--json", "--latency", *options).json()["latencies"]


def longest(found, key):
    return {group["keys"][key]: group["max"] for group in found["groups"]}


def spans(kp, *options):
    events = kp("script", "--chrome-trace", *options).json()["traceEvents"]
    return [each for each in events if each["ph"] == "X"]


@pytest.fixture
def lone_return(kp):
    made = TypedRecording()
    back = made.typed("p:f__return", field("n", at_entry=True), field("ret"), kind="return")
    tail = made.typed("p:f__tail", field("n", at_entry=True), kind="tail_call")
    made.hit(back, 1, 0, 3 * US, after=10 * US)
    made.hit(back, 2, -1, 7 * US, after=10 * US)
    made.hit(back, State.UNSEEN, 0, State.UNSEEN)
    made.hit(tail, 3)
    made.save(kp.cwd)


def test_a_return_times_itself(kp, lone_return):
    [found] = latencies(kp, "-s", "n")
    assert longest(found, "n") == {1: 3 * US, 2: 7 * US}
    assert (found["without_begin"], found["without_end"], found["tail_calls"]) == (1, 0, 1)
    assert latencies(kp, "f", "-s", "n") == latencies(kp, "p:f__return", "-s", "n") == [found]
    assert kp("report", "--latency").lines[0] == "Latency of p:f"
    assert longest(latencies(kp, "-s", "n", "--filter", "duration > 5us")[0], "n") == {2: 7 * US}
    assert "no --pair-by" in kp("report", "--latency", "--pair-by", "n", status=2).stderr


def test_a_return_is_a_span(kp, lone_return):
    assert [(each["name"], each["ts"], each["dur"], each["args"]) for each in spans(kp)] == [
        ("p:f", 100 * 10**6 + start, took,
         {"n": n, "end": {"__probe_ip": "0x1000", "ret": ret, "common_cpu": 0}})
        for start, took, n, ret in ((7, 3, 1, 0), (13, 7, 2, -1))]


def test_goroutines_overlap_on_a_thread_and_move_between_threads(kp):
    made = TypedRecording()
    entry = made.typed("p:q", field("ms"), owner=True)
    back = made.typed("p:q__return", kind="return", owner=True)
    done = made.typed("p:done", owner=True)
    made.hit(entry, 300, owner=0xa0, frame=-64)
    made.hit(entry, 2000, owner=0xb0, frame=-64, after=200 * US)
    made.hit(entry, 5, owner=0xa0, frame=-128, after=0)  # a panic ends this one
    made.hit(entry, 9, owner=0xb0, frame=-64, after=0, pid=20)
    made.hit(back, State.UNSEEN, owner=0xa0, frame=-64, after=100 * US)
    made.hit(back, State.UNSEEN, owner=0xb0, frame=-64, after=1900 * US, tid=11)
    made.hit(done, owner=0xb0, tid=12)
    made.save(kp.cwd)
    [found] = latencies(kp, "-s", "ms")
    assert longest(found, "ms") == {300: 300 * US, 2000: 2000 * US} and found["without_end"] == 2
    assert longest(latencies(kp, "q,done", "-s", "ms")[0], "ms") == {2000: 2001 * US}
    first, second = spans(kp)
    assert [(each["args"]["ms"], each["dur"]) for each in (first, second)] == [
        (300, 300), (2000, 2000)]
    assert first["tid"] != second["tid"] and first["args"]["common_tid"] == 10


def test_a_call_left_by_longjmp_takes_no_return(kp):
    made = TypedRecording()
    entry, back = made.typed("p:f", field("n")), made.typed("p:f__return", field("ret"),
                                                            kind="return")
    for n in 1, 2, 3:
        made.hit(entry, n)
    made.hit(back, 20, 2 * US)
    made.hit(back, 10, 4 * US)
    made.save(kp.cwd)
    [found] = latencies(kp, "-s", "n")
    assert longest(found, "n") == {2: 2 * US, 1: 4 * US} and found["without_end"] == 1
    assert longest(latencies(kp, "-s", "ret")[0], "ret") == {20: 2 * US, 10: 4 * US}


def test_a_return_has_its_own_arguments_after_longjmp(kp):
    """Here the probe on the function fires just before the return's timer starts."""
    made = TypedRecording()
    entry = made.typed("p:f", field("n", expression="n"))
    back = made.typed("p:f__return", field("n", expression="n", at_entry=True), kind="return")
    made.hit(entry, 1)
    made.hit(entry, 2)
    made.hit(back, 1, 2 * US - 10)
    made.save(kp.cwd)
    assert longest(latencies(kp, "-s", "n")[0], "n") == {1: 2 * US - 10}


@pytest.mark.parametrize("condition, expected", [
    ("n == 1", {1: 5}), ("n != 1", {2: 3, 3: 1}), ("ret == 20", {2: 3}),
    ("ret != 20 && tid == 10", {1: 5, 3: 1})])
def test_a_filter_chooses_whole_calls(kp, condition, expected):
    made = Recording()
    entry, back = made.probe("p:f", n="s32"), made.probe("p:f__return", ret="s32")
    for n in 1, 2, 3:
        made.sample(entry, 1, n=n)
    for n in 3, 2, 1:
        made.sample(back, 1, ret=10 * n)
    made.save(kp.cwd)
    [found] = latencies(kp, "-s", "n", "--filter", condition)
    assert longest(found, "n") == {n: took * US for n, took in expected.items()}
    assert (found["without_begin"], found["without_end"]) == (0, 0)
    assert {each["args"]["n"]: each["dur"] for each in spans(kp, "--filter", condition)} == expected
    assert "both p:f and" in kp("report", "--latency", "--filter", "n > 0 && ret > 0",
                                status=1).stderr


def test_values_that_were_not_read_pair_with_nothing(kp):
    made = TypedRecording()
    events = made.typed("p:put", field("id")), made.typed("p:get", field("id"))
    for event in events:
        made.hit(event, 0)
        made.hit(event, State.FAULT)
    made.save(kp.cwd)
    [found] = latencies(kp, "put,get", "--pair-by", "id")
    assert (found["groups"][0]["count"], found["groups"][0]["max"]) == (1, 2 * US)
    assert (found["without_begin"], found["without_end"]) == (1, 1)


def test_an_end_that_comes_out_of_order_takes_no_later_beginning(kp):
    made = Recording()
    entry, back = made.probe("p:f"), made.probe("p:f__return")
    made.sample(entry, 1)
    for _ in range(3):
        made.round()
    made.sample(back, 1, after=-US)
    for _ in range(3):
        made.round()
    made.sample(back, 1, after=4 * US)
    made.save(kp.cwd)
    [found] = latencies(kp)
    assert (found["groups"][0]["max"], found["without_begin"]) == (3 * US, 1)


def test_the_oldest_beginnings_make_room(kp):
    made = Recording()
    entry, back = made.probe("p:f"), made.probe("p:f__return")
    for event in [entry] * 7000 + [back] * 7000:
        made.sample(event, 1)
    made.save(kp.cwd)
    [found] = latencies(kp)
    kept = 7000 - 2 * 2048
    assert (found["without_begin"], found["without_end"]) == (7000 - kept, 7000 - kept)
    assert found["groups"][0]["max"] == (2 * kept - 1) * US
