"""--filter on recordings, and as the kernel gets it, beside Python's own comparisons."""
import fnmatch
import json
import math
import operator
import random
import re
import struct

import pytest

from harness import BUILD
from harness.process import run
from harness.recording import FAULT, Recording, calls
from harness.typed import State, TypedRecording, field, server

COMPARE = {"==": operator.eq, "!=": operator.ne, "<": operator.lt, "<=": operator.le,
           ">": operator.gt, ">=": operator.ge, "&": operator.and_}
INTEGERS = [field(f"{'us'[signed]}{bits}", bits=bits, signed=signed)
            for bits in (8, 16, 32, 64) for signed in (False, True)]
OTHERS = [field("f32", "float"), field("f64", "float", 64), field("text", "text")]
EDGES = sorted({sign * 2**bits + step for bits in (0, 7, 8, 15, 16, 31, 32, 63, 64)
                for sign in (1, -1) for step in (-1, 0, 1)
                if abs(sign * 2**bits + step) < 2**64})
REALS = [0.0, -0.0, 0.1, -0.1, 1.0, 1.5, -1.5, 127.5, -128.5, 1e30, -1e30]
TEXTS = ["", "a", "ab", "a*", "b?", "[a]", "a b"]


def cut(number, described):
    low = -2 ** (described["bits"] - 1) * described["signed"]
    return (number - low) % 2 ** described["bits"] + low


def narrow(real, described):
    return struct.unpack("f", struct.pack("f", real))[0] if described["bits"] == 32 else real


def random_value(choose, described):
    if described["kind"] == "text":
        return choose.choice(TEXTS)
    if described["kind"] == "float":
        return narrow(choose.choice([*REALS, math.inf, -math.inf, math.nan]), described)
    return cut(choose.choice(EDGES), described)


def random_test(choose, described):
    """Its text, and what it says of a value."""
    mark = choose.choice(list(COMPARE))
    if described["kind"] == "text":
        mark, text = choose.choice(["==", "!=", "~"]), choose.choice(TEXTS)
        judge = fnmatch.fnmatchcase if mark == "~" else COMPARE[mark]
        return f'{mark} "{text}"', lambda value: judge(value, text)
    if described["kind"] == "float":
        mark, real = mark.replace("&", "<"), choose.choice(REALS)
        return f"{mark} {real}", lambda value: COMPARE[mark](value, narrow(real, described))
    number = choose.choice(EDGES if mark == "&" else EDGES + REALS)
    if mark == "&":
        return f"& {number:#x}", lambda value: value & number & 2**64 - 1
    if mark == "<" and number <= 0 and not described["signed"]:  # That is refused.
        mark = "<="
    return f"{mark} {number}", lambda value: COMPARE[mark](value, number)


def random_filter(choose, fields, depth):
    """Its text, and what it says of a hit."""
    if not depth:
        described = choose.choice(fields)
        name, (text, test) = described["name"], random_test(choose, described)
        return f"{name} {text}", lambda hit: hit[name] is not State.FAULT and bool(test(hit[name]))
    (a, left), (b, middle), (c, right) = (
        random_filter(choose, fields, choose.randrange(depth)) for _ in range(3))
    return choose.choice([
        (f"!({a})", lambda hit: not left(hit)),
        (f"({a} || {b} && {c})", lambda hit: left(hit) or middle(hit) and right(hit)),
        (f"(!{a}&&{b})", lambda hit: not left(hit) and middle(hit))])


def test_random_filters_on_a_recording(kp):
    choose, fields = random.Random(13), INTEGERS + OTHERS
    made = TypedRecording()
    event = made.typed("p:f", *fields)
    hits = [{each["name"]: State.FAULT if choose.random() < 0.05 else random_value(choose, each)
             for each in fields} for _ in range(150)]
    for number, hit in enumerate(hits, 1):
        made.hit(event, *hit.values(), tid=number)
    made.save(kp.cwd)
    for turn in range(400):
        text, passes = random_filter(choose, fields, turn % 4 * (turn % 2))
        assert list(map(int, kp("script", "-F", "tid", "--filter", text).lines)) == [
            number for number, hit in enumerate(hits, 1) if passes(hit)], text


def as_the_kernel_would(text):
    """It refuses a negative number for an unsigned field, and cuts each to the field's size."""
    def convert(match):
        name, mark, number = match[1], match[2], int(match[3])
        described = next(each for each in INTEGERS if each["name"] == name)
        assert -2**63 <= number < 2**63 if described["signed"] else 0 <= number < 2**64
        return f"bool({name} {mark} {cut(number, described)})"

    text = re.sub(r"(\w+) ([=<>]=|&) (-?\d+)", convert, text.replace("common_type == 0", "False"))
    return compile(text.replace("&&", "and").replace("||", "or").replace("!(", "not (").strip(),
                   "filter", "eval")


def test_random_filters_for_the_kernel():
    choose = random.Random(14)
    filters = [random_filter(choose, INTEGERS, turn % 3) for turn in range(1500)]
    hits = [{each["name"]: random_value(choose, each) for each in INTEGERS} for _ in range(60)]
    printed = run(BUILD / "tests/drivers/typed-event",
                  json.dumps({"kind": "point", "fields": INTEGERS}),
                  input="".join(text + "\n" for text, _ in filters)).lines
    for (text, passes), kernels in zip(filters, printed, strict=True):
        code = as_the_kernel_would(kernels)
        assert [eval(code, {}, hit) for hit in hits] == list(map(passes, hits)), (text, kernels)


@pytest.mark.parametrize("condition, expected", [
    ("state == READING", [1]), ("state != READING", [0]), ("err == ENOENT", [1]),
    ("err == -ENOENT", [1]), ("ok == false", [0]), ("letter == 'A'", [1]), ("nibble < 0", [1]),
    ("at == 0xdead", [1]), ("name ~ lo*", [0]), ("comm == app && pid == 10", [1, 0, None])])
def test_names(kp, condition, expected):
    server().save(kp.cwd)
    lines = kp("script", "--json", "--filter", condition).lines
    assert [json.loads(line)["fields"]["state"] for line in lines] == expected


@pytest.mark.parametrize("condition, message", [
    ("size > 1", "perf.data has no field 'size'"), ("kp__states == 0", "no field"),
    ("state == GONE", "cannot be compared"), ("state <", "expected a value"),
    ("pair == 1", "is an array"), ("name > 1", "is a string"), ("at < 0", "never below 0")])
def test_refusals(kp, condition, message):
    server().save(kp.cwd)
    for command in "script", "report":
        result = kp(command, "--filter", condition, status=2)
        assert message in result.stderr and not result.stdout


def test_skipped_hits_are_counted(kp):
    made = TypedRecording()
    back = made.typed("p:f__return", field("n"), field("ret"), kind="return")
    tail = made.typed("p:f__tail", field("n"), kind="tail_call")
    for value in 1, 0, State.FAULT, State.FAULT, State.UNAVAILABLE:
        made.hit(back, 0, value, 5)
    for _ in range(3):
        made.hit(tail, 0)
    made.save(kp.cwd)
    for command in "script", "report":
        warnings = kp(command, "--filter", "ret > 0").stderr
        assert re.findall(r"skipped (\d) hits? .*(fault|not known|tail call)", warnings) == [
            ("2", "fault"), ("1", "not known"), ("3", "tail call")]
        assert not kp(command, "--filter", "n == 0").stderr


def test_recordings_without_types(kp, paths):
    calls(paths).save(kp.cwd)
    options = "--filter", "number < 0 || text == right", "--filter", "comm != child"
    count = sum(turn % 3 == 0 or turn % 4 == 1 for turn in range(15))
    assert len(kp("script", *options).lines) == count
    assert kp("report", "-qnt,", "-s", "comm", *options).lines == [f"{5 * count}.00%,{count},paths"]
    functions = kp("annotate", "--json", *options).json()["functions"]
    assert sum(each["samples"] for each in functions) == count

    made = Recording()
    made.sample(made.probe("p:f", text="string"), 1, text=FAULT)
    result = kp("script", "-i", "-", "--filter", "text != x", input=made.pipe())
    assert not result.stdout and "skipped 1 hit in" in result.stderr
