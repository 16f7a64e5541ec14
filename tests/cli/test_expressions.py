"""Expressions of C in definitions, their refusals and --type. tests/vm checks the values live."""
import re

import pytest

from harness.probes import definitions, line_of
from harness.process import run
from oracle.plan import resolve_traced


@pytest.fixture
def program(compile):
    return compile("whole/expressions.c")


@pytest.fixture(params=["gcc", "gcc -gdwarf-4", "clang"])
def laid_out(compile, request):
    """A program, and by its own word the first bit and the bits of each member of struct job."""
    program = compile("whole/layout.c", cc=request.param)
    rows = map(str.split, run(program).lines)
    return program, {name: (int(first), int(bits)) for name, first, bits in rows}


def test_casts_and_container_of_in_a_definition(kp, laid_out):
    program, places = laid_out
    at = {name: first // 8 for name, (first, _) in places.items()}
    [probe] = definitions(kp("probe", "-x", program, "-D", """cast
        ((struct job *)data)->tag ((job_t*)data)->retry.attempts (short)number
        second=((job_t *)data)[1].kind byte=*((unsigned char *)data + 3)
        up=container_of(node, struct job, queue)->tag
        down=container_of(again, job_t, retry.again)->items[2]
        next=container_of(node->next, job_t, queue)->word
        row=((job_t *)data)->items[1:4] size=sizeof(job_t)""".replace("\n", " ")))
    size = places["job"][1] // 8
    assert probe.arguments == {
        "tag": f"+{at['tag']}(%di):s64",
        "attempts": f"+{at['attempts']}(%di):s16",
        "number": "%si:s16",
        "second": f"+{size + at['kind']}(%di):s8",
        "byte": "+3(%di):x8",
        "up": f"{at['tag'] - at['queue']:+}(%dx):s64",
        "down": f"{at['items'] + 8 - at['again']:+}(%cx):s32",
        "next": f"{at['word'] - at['queue']:+}(+0(%dx)):x32",
        "row": f"+{at['items'] + 4}(%di):s32[3]",
        "size": f"\\{size}:x64"}


@pytest.mark.parametrize("name", ["struct job", "job_t"])
def test_type_has_the_layout_of_the_compiler(kp, laid_out, name):
    program, places = laid_out
    [listed] = kp("probe", "-x", program, "--type", name, "--json").json()["types"]
    assert {"job": (0, listed["size"] * 8)} | {
        member["name"]: (member["bit_offset"], member["bits"])
        for member in listed["members"] if member["name"]} == places
    assert [member["name"] for member in listed["members"] if member["depth"]] == [
        "attempts", "again", "word", "bytes"]

    text = kp("probe", "-x", program, "--type", name).stdout
    rows = re.findall(r"^ +(\d+)(?:\.(\d))? +(\d+)( bits)?  .* (\w+)$", text, re.M)
    assert {"job": (0, int(re.match(rf"{name}.*: (\d+) bytes", text)[1]) * 8)} | {
        member: (int(byte) * 8 + int(bit or 0), int(size) * (1 if in_bits else 8))
        for byte, bit, size, in_bits, member in rows} == places


def test_type_of_an_enum_and_of_nothing(kp, program):
    values = {"MODE_READ": 1, "MODE_WRITE": 2, "MODE_MASK": 3, "MODE_NONE": -7}
    [listed] = kp("probe", "-x", program, "--type", "enum mode", "--json").json()["types"]
    assert {each["name"]: each["value"] for each in listed["enumerators"]} == values
    assert kp("probe", "-x", program, "--type", "enum mode").lines[1:] == [
        f"    {name} = {value}" for name, value in values.items()]
    missing = kp("probe", "-x", program, "--type", "struct jbo", status=1)
    assert "'struct jbo' is no type" in missing.stderr and not missing.stdout


REFUSALS = {
    "cast data->tag": "with a cast: ((struct NAME *)data)->MEMBER",
    "cast *data": "with a cast: *(struct NAME *)data",
    "cast ((struct jbo *)data)->tag": "needs the type 'struct jbo'",
    "cast container_of(node, job_t, qeue)->tag": "Did you mean queue?",
    "cast container_of(node, job_t, low)": "'low' has no address",
    "cast (number / 0)": "divides by 0",
    "cast (number & O_RDONLY)": "Debug info has no macros",
    "cast this_cpu(table)": "a program has no per-CPU variables",
    "cast current->pid": "is not a variable",
    "cast &number": "not in memory",
    "cast number[:2]": "no array or pointer",
    "cast (float)number": "a value of type float",
    "pick job->items[5]": "has 5 elements",
    "pick job->items[3:9]": "out of bounds",
    "pick job->items[3:2]": "ends before it starts",
    "pick &job->low": "the address of a bitfield",
    "pick (job->share + 1)": "a value of type float",
    "pick job->items[:2]:u8": "takes no cast but :string",
    "pick job->items[:2]:string": "its elements are not bytes",
    "scale factor": "in an SSE or x87 register",
    "scale%return $retval": "in an SSE or x87 register",
    "fill%return $retval1": "fewer than 2 results",
}


@pytest.mark.parametrize("spec", REFUSALS)
def test_what_nothing_can_show(kp, program, spec):
    result = kp("probe", "-x", program, "-D", spec, status=1)
    assert REFUSALS[spec] in result.stderr and not result.stdout
    assert "kp trace can" not in result.stderr and "\\x0a" not in result.stderr
    [answer] = resolve_traced(program, [spec])
    assert REFUSALS[spec] in answer["error"]


@pytest.mark.parametrize("spec", [
    "cast (number * number)", "cast &node->previous", "cast errno", "pick job->items[i]",
    "slice buf[:len]", "slice buf[:len]:string", "cast data:ipv6", "halve:5 count@entry"])
def test_what_only_trace_can_show(kp, program, spec):
    result = kp("probe", "-x", program, "-D", spec, status=1)
    assert "  kp trace can show it." in result.stderr.splitlines() and not result.stdout
    [answer] = resolve_traced(program, [spec])
    assert answer["sites"] and not answer["error"]


@pytest.mark.parametrize("option, value, bounds", [
    ("--max-depth", 0, "1 to 16"), ("--max-depth", 17, "1 to 16"),
    ("--max-elements", 251, "1 to 250"), ("--max-bytes", 4096, "1 to 4095"),
    ("--follow", -1, "0 to 16"), ("--follow", "x", "0 to 16")])
def test_limits_have_bounds(kp, program, option, value, bounds):
    said = kp("trace", option, value, "-x", program, "cast", "--", program, status=2).stderr
    assert f"{option} takes a number from {bounds}" in said


def test_variables_say_who_can_read_them(kp, compile, program):
    def readers(program, point):
        [site] = kp("probe", "-x", program, "-V", point, "--json").json()["sites"]
        return {each["name"]: (each["readable"], each["traceable"]) for each in site["variables"]}

    assert readers(program, "in_registers") == {"pair": (True, True)}
    assert readers(program, "scale") == {"factor": (False, False)}
    mix = f"computed.c:{line_of('computed.c', '/* mix */')}"
    assert readers(compile("computed.c"), mix)["product"] == (False, True)
