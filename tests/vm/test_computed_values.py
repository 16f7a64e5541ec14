"""Variables that no definition can read, as kp trace shows them, against what they really are."""
from harness.capture import json_lines
from harness.probes import line_of
from harness.process import run
from oracle.plan import resolve

# By the mark of a line in computed.c: its variables, and why kp probe has to refuse each.
POINTS = {
    "mix": dict.fromkeys(["sum", "product", "quotient", "least", "bits", "element", "low"],
                         "computed"),
    "join": {"trio.both": "computed"},
    "straddle": {"word.whole": "split"},
    "descend": {"tag": "entry-value", "twice": "entry-value"},
}


def place(mark):
    return f"computed.c:{line_of('computed.c', f'/* {mark} */')}"


def omitted(answer):
    return {each["expression"]: each["code"]
            for site in answer["sites"] for each in site["omitted"]}


def words(fields, prefix=""):
    for name, value in fields.items():
        if isinstance(value, dict):
            yield from words(value, f"{name}_")
        else:
            yield f"{prefix}{name}={value}"


def test_values_of_a_program(guest, kp, compile):
    program = compile("computed.c")
    assert "jmp" in run("objdump", "--disassemble=relay", program).stdout, "no tail call"
    for mark, codes in POINTS.items():
        [answer] = resolve(kp, ("-x", program), [f"{place(mark)} %ax {' '.join(codes)}"])
        assert "kp trace can show it" in answer["error"]
        [answer] = resolve(kp, ("-x", program), [f"{place(mark)} $vars"])
        assert codes.items() <= omitted(answer).items()

    specs = [f"'{mark}={place(mark)} {'trio' if mark == 'join' else ' '.join(codes)}'"
             for mark, codes in POINTS.items()]
    hits = json_lines(guest.run(f"kp trace --json -x {program} {' '.join(specs)} -- {program}"
                                ).stdout)
    shown = [" ".join([hit["event"], *words(hit["fields"])]) for hit in hits]
    assert shown == run(compile("computed.c", "-DTELLING")).lines


def test_entry_value_of_a_kernel_parameter(guest, warm_kp, indexed_home):
    """ksys_write has let go of its descriptor's number by the time that it writes."""
    points = [f"ksys_write:{line}" for line in range(1, 12)]
    answers = resolve(warm_kp, ("-k", guest.kernel.vmlinux), [f"{each} $params" for each in points])
    point = [each for each, answer in zip(points, answers) if len(answer["sites"]) == 1
             and omitted(answer).get("fd") == "entry-value"][-1]
    result = guest.run(f"""export HOME={indexed_home}; touch first second
        kp trace --json '{point} fd count' -- python3 -c 'if True:
            import os
            for number, name in (41, "first"), (977, "second"), (8, "first"):
                os.write(os.dup2(os.open(name, os.O_WRONLY), number), bytes(number + 1))'""")
    assert [hit["fields"] for hit in json_lines(result.stdout)] == [
        {"fd": number, "count": number + 1} for number in (41, 977, 8)]
