"""Expressions and whole values of C programs, against what the programs say or were given."""
import json
import random
import re

import pytest

from harness import FIXTURES
from harness.capture import json_lines
from harness.truth import ask, differences, traced

one_kernel = pytest.mark.series("6.12")
SQUARES = [number * number for number in range(100)]
HOSTILE = "\033[2J\"}, x=1\n\\\a"


@pytest.mark.arm64
def test_expressions(bpf, guest, compile, tmp_path):
    """One kernel has gcc's optimized code, and the other clang's plain code."""
    cc, flags = ("gcc", "-O2 -g") if guest.kernel.series != "6.1" else ("clang", "-O0 -g")
    program = compile("whole/expressions.c", flags, cc=cc)
    # On arm64, no register need point to a large result at the return, so kp refuses that.
    wanted = {key: values for key, values in ask(program).items()
              if key[0] != "in_memory%return" or guest.kernel.series != "arm64"}
    assert differences(*traced(bpf, tmp_path, program, wanted=wanted)) == []


OPERANDS = {"a": "signed char", "b": "unsigned char", "c": "short", "d": "unsigned short",
            "e": "int", "f": "unsigned", "g": "long", "h": "unsigned long"}


def random_expression(chance, depth):
    """One that C defines for all values, given -fwrapv. Precedence has to be worked out."""
    def inner():
        return random_expression(chance, depth - 1)

    if not depth:
        return chance.choice([*(f"n->{name}" for name in OPERANDS), "n->bits", "n->flags", "i", "u",
                              chance.choice(["3", "200u", "7l", "0x80000000", "3000000000", "'a'",
                                             "0xffffffffffffffff", "017", "BELOW"])])
    return chance.choice([
        *[lambda: f"{inner()} {chance.choice('+ - * & | ^'.split())} {inner()}"] * 3,
        lambda: f"({inner()} {chance.choice('+ - *'.split())} {inner()})",
        lambda: f"({inner()} {chance.choice('< <= > >= == != && ||'.split())} {inner()})",
        lambda: f"{inner()} {chance.choice('/%')} ((({inner()}) & 63) + 2)",
        lambda: f"({inner()}) {chance.choice('/%')} -5",
        lambda: f"(({inner()}) {chance.choice(['<<', '>>'])} (({inner()}) & 31))",
        lambda: f"{chance.choice('-~!')}({inner()})",
        lambda: f"({chance.choice(list(OPERANDS.values()))})({inner()})",
        lambda: f"({inner()} ? {inner()} : {inner()})",
    ])()


def arithmetic_program(chance, functions, each):
    def body(name):
        expressions = sorted({f"({random_expression(chance, chance.randint(1, 3))})"
                              for _ in range(each)})
        return "".join(f'SAY("{name}", {expression});\n' for expression in expressions)

    def number():
        return hex(chance.choice([0, 1, 2**64 - 1, 2**31, 2**63, *[chance.getrandbits(64)] * 6]))

    names = [f"compute{index}" for index in range(functions)]
    rows = [f"(&(struct numbers){{ {', '.join(number() for _ in range(10))} }}, "
            f"{number()}, {number()});" for _ in range(8)]
    return "\n".join([
        f'#include "{FIXTURES}/whole/truth.h"',
        "#define SAY(point, x) ((x) < 0 ? NUMBER(point, x) :"
        ' TRUTH(point, #x, "%llu", (unsigned long long)(x)))',
        "enum { BELOW = -9 } below;",
        "struct numbers {", *(f"{type} {name};" for name, type in OPERANDS.items()),
        "int bits : 5; unsigned flags : 7; };",
        *(f"PROBED void {name}(struct numbers *n, int i, unsigned u) {{\n{body(name)}}}"
          for name in names),
        "int main(void) {", *(name + row for name in names for row in rows), "}"])


@one_kernel
def test_arithmetic_is_that_of_the_compiler(bpf, compile, tmp_path, sweep):
    for seed in range(20 if sweep else 1):
        source = tmp_path / f"arithmetic{seed}.c"
        source.write_text(arithmetic_program(random.Random(seed), functions=4, each=30))
        seen, truth = traced(bpf, tmp_path, compile(source, "-O0 -g -fwrapv -w"))
        assert len(truth) > 100 and differences(seen, truth) == []


def test_thread_locals_and_errno(bpf, compile, tmp_path):
    linked, opened = (compile("whole/threads.c", f"-O2 -g -shared -fPIC -DLIBRARY={name}",
                              name=f"lib{name}.so") for name in ("linked", "opened"))
    program = compile("whole/threads.c", f"-O2 -g -pthread {linked}")
    seen, truth = traced(bpf, tmp_path, program, opened, files={
        "linked_look": linked, "opened_look": opened,
        "rmdir%return": "/lib/x86_64-linux-gnu/libc.so.6"})
    assert len(truth) == 8 and differences(seen, truth) == []


@pytest.fixture
def look(bpf, compile):
    """Records one hit of bounds.c, and gives the text and the JSON of it."""
    program = compile("whole/bounds.c")

    def record(arguments, options=""):
        text, document = bpf(f"""
            kp record -q {options} --exec {program} --probe 'look {arguments}' -- {program}
            kp trace --input perf.data; kp trace --input perf.data --json""").lines
        return text.partition("look: ")[2], json.loads(document)
    return record


def row(numbers):
    return ",".join(map(str, numbers))


def test_default_limits_faults_and_hostile_text(look):
    text, hit = look("*ring *broken *large *hostile")
    assert re.sub("0x[0-9a-f]{8,}", "ADDRESS", text) == (
        'ring={value=1, next=ADDRESS} '
        'broken={before=1, bad=(fault), good="fine", lost=0x18, after=2} '
        f'large={{numbers={{{row(SQUARES[:16])},...}}, text="{"x" * 256}"..., '
        'nest={a={b={c={...}, n=0}, n=0}, n=0}} '
        r'hostile={text="\x1b[2J\"}, x=1\n\\\x07", full="full", neighbour="not"}')
    fields = hit["fields"]
    assert fields["broken"] == {"before": 1, "bad": None, "good": "fine", "lost": "0x18",
                                "after": 2}
    assert fields["large"] == {"numbers": SQUARES[:16], "text": "x" * 256,
                               "nest": {"a": {"b": {"c": {}, "n": 0}, "n": 0}, "n": 0}}
    assert fields["hostile"] == {"text": HOSTILE, "full": "full", "neighbour": "not"}
    assert hit["problems"] == {"broken.bad": "fault"}
    assert hit["truncated"] == ["large.numbers", "large.text", "large.nest.a.b.c"]


@one_kernel
def test_other_limits_and_a_cyclic_list(look):
    text, _ = look("*ring *broken *large", "--follow 3 --max-depth 8 --max-elements 40 "
                                           "--max-bytes 5")
    assert re.sub("0x[0-9a-f]{8,}", "ADDRESS", text) == (
        'ring={value=1, next={value=2, next={value=1, next={value=2, next=ADDRESS}}}} '
        'broken={before=1, bad=(fault), good="fine", lost=(fault), after=2} '
        f'large={{numbers={{{row(SQUARES[:40])}}}, text="xxxxx"..., '
        'nest={a={b={c={d=5, n=0}, n=0}, n=0}, n=0}}')


@one_kernel
def test_a_hundred_members(bpf, compile, tmp_path):
    program = compile("whole/bounds.c")
    members = {f"m{index:02}": square for index, square in enumerate(SQUARES)}
    [hit] = json_lines(bpf(f"""
        kp trace --json -x {program} 'look *wide' -- {program}
        TERM=xterm script -qec "stty cols 80 rows 24
            kp trace -q -x {program} 'look *wide' -- {program}" /dev/null >terminal""").stdout)
    assert hit["fields"] == {"wide": members}
    screen = re.sub(r"\033\[[\d;]*m", "", (tmp_path / "terminal").read_text())
    assert max(map(len, screen.splitlines())) <= 80
    assert re.findall(r"(m\d\d)=(\d+)", screen) == [(name, str(value))
                                                    for name, value in members.items()]
