"""Which arguments kp probe accepts, refuses or leaves out. tests/vm checks the values live."""
import json
import re

import pytest

from harness.probes import definitions, line_of

ALL_VALUES = f"values.c:{line_of('values.c', 'all values')}"


@pytest.fixture
def define(kp, compile):
    program = compile(["values.c", "values_other.c"])
    return lambda spec, **options: kp("probe", "-x", program, "-D", spec, **options)


def test_names_and_types(define):
    [probe] = definitions(define("inspect record amount record->mask record->tiny n=amount:u8 "
                                 "size=record->part.tag:x text:string record->low"))
    types = {name: fetch.rpartition(":")[2] for name, fetch in probe.arguments.items()}
    assert re.fullmatch(r"b3@\d+/\d+", types.pop("low"))
    assert types == {"record": "x64", "amount": "s32", "mask": "x32", "tiny": "s8", "n": "u8",
                     "size": "x16", "text_string": "string"}


def test_params_follow_the_abi(define):
    [probe] = definitions(define("inspect $params"))
    assert list(probe.arguments.items()) == [
        ("record", "%di:x64"), ("amount", "%si:s32"), ("text", "%dx:x64")]


def test_vars_adds_the_locals(define):
    [probe] = definitions(define(f"{ALL_VALUES} $vars"))
    assert {"record", "amount", "text", "calls", "constant"} <= set(probe.arguments)
    assert "counter" not in probe.arguments


@pytest.mark.parametrize("function, fetch", [("inspect", "%ax:s32"),
                                             ("by_value", "%ax:s64")])
def test_retval_is_typed(define, function, fetch):
    [probe] = definitions(define(f"{function}%return $retval"))
    assert list(probe.arguments.values()) == [fetch]


def test_raw_fetches_pass_through(define):
    [probe] = definitions(define("inspect a=%di b=+8(%si):u16 c=$stack1:x64 d=$comm:string"))
    assert probe.arguments["a"] in ("%di", "%di:x64")
    assert [probe.arguments[name] for name in "bcd"] == [
        "+8(%si):u16", "$stack1:x64", "$comm:string"]


@pytest.mark.parametrize("spec, reason", [
    ("inspect per_thread", "per_thread.*thread-local"),
    ("by_value scale", "scale.*float"),
    ("inspect record->ratio", "ratio.*float"),
    ("inspect record->lable", "lable.*label"),
    ("inspect record.id", "->"),
    ("inspect record->part->tag", "pointer"),
    ("inspect amount[1]", "amount.*(array|pointer)"),
    ("inspect amount:string", "amount.*string"),
    ("inspect record" + "->next" * 12 + "->id", "63"),
    ("keep%return $retval", "void|no value|nothing"),
])
def test_refusal_gives_the_reason(define, spec, reason):
    result = define(spec, status=1)
    assert result.stdout == "" and re.search(reason, result.stderr, re.S)


def test_unknown_type_lists_the_valid_ones(define):
    result = define("inspect amount:u31", status=None)
    assert result.status and "u31" in result.stderr and "string" in result.stderr


def test_unknown_variable_lists_the_known_ones(kp, compile):
    message = kp("probe", "-x", compile("long.c"), "-D", "plain m", status=1).stderr
    assert "'m'" in message and re.search(r"\bn\b", message) and "optimized" not in message


def test_variable_out_of_scope_says_where_it_is(define):
    message = define("shadow turn", status=1).stderr
    assert "scope" in message and "line" in message


@pytest.mark.parametrize("name", ["next", "twice"])
def test_computed_value_is_refused(kp, compile, name):
    result = kp("probe", "-x", compile("loop.c"), "-D", f"calc base {name}", status=1)
    assert result.stdout == "" and name in result.stderr and "comput" in result.stderr


def test_vars_leaves_computed_values_out(kp, compile):
    arguments = "probe", "-x", compile("loop.c"), "-D", "calc $vars"
    result = kp(*arguments)
    assert [each.arguments for each in definitions(result)] == [{"base": "%di:s64"}]
    assert "next" in result.stderr and "twice" in result.stderr
    assert kp(*arguments, "--strict", status=1).stdout == ""


def test_sites_with_different_arguments_become_siblings(kp, compile):
    arguments = "probe", "-x", compile("siblings.c"), "-D", "visit value extra"
    result = kp(*arguments)
    assert {each.event: list(each.arguments) for each in definitions(result)} == {
        "visit": ["value", "extra"], "visit_1": ["value"]}
    assert "extra" in result.stderr and "visit_1" in result.stderr

    strict = kp(*arguments, "--strict", status=1)
    assert strict.stdout == "" and "extra" in strict.stderr


def test_optimized_out_variable_says_where_it_can_be_read(kp, compile):
    program = compile("siblings.c")
    line = line_of("siblings.c", "use(0);")
    assert definitions(kp("probe", "-x", program, "-D", f"siblings.c:{line} extra"))
    message = kp("probe", "-x", program, "-D", f"siblings.c:{line + 2} extra", status=1).stderr
    assert "'extra'" in message and re.search(r"can be read at line", message)


def test_argument_names_suit_the_kernel(define):
    """Distinct even where the last members agree, as the kernel refuses a name used twice."""
    [line] = define("inspect record->id record->next->id record->part.tag file_part.tag").lines
    names = re.findall(r" (\w+)=", line)
    assert len(set(names)) == 4 and names[0] == "id"


@pytest.mark.parametrize("arguments", [
    "n" * 33 + "=amount", "common_pid=amount", "twice=amount twice=text",
    " ".join(f"v{number}=amount" for number in range(129)),
], ids=lambda text: text[:20])
def test_what_the_kernel_would_refuse_is_not_printed(define, arguments):
    result = define(f"inspect {arguments}", status=None)
    assert result.status in (1, 2) and result.stdout == "" and result.stderr


def test_computed_value_comes_with_its_formula(kp, compile):
    arguments = "probe", "-x", compile("loop.c"), "-D"
    assert "%di + 16" in kp(*arguments, "calc:4 next", status=1).stderr
    [site] = json.loads(kp(*arguments, "calc:4 $vars", "--json").stdout)["probes"][0]["sites"]
    assert {each["expression"]: [each["formula"][key] for key in ("fetch", "scale", "addend")]
            for each in site["omitted"]} == {"next": ["%di", "0x1", "0x10"],
                                             "twice": ["%di", "0x2", "0x0"]}


@pytest.mark.parametrize("cc, pack", [("g++", "pack"), ("clang++", "numbers")])
def test_parameters_of_a_pack_are_numbered(kp, compile, cc, pack):
    program = compile("scopes.cc", "-O0 -g -std=c++17", cc=cc)
    [probe] = definitions(kp("probe", "-x", program, "-D", "sum $params"))
    assert {name: fetch[-3:] for name, fetch in probe.arguments.items()} == {
        f"{pack}_0": "s32", f"{pack}_1": "s64"}


def test_variadic_function_is_probed_after_its_prologue(kp, compile):
    program = compile("scopes.cc", "-O0 -g -std=c++17", cc="g++")
    [probe] = definitions(kp("probe", "-x", program, "-D", "count first"))
    assert probe.arguments["first"].endswith("(%bp):s32")


def test_static_of_a_block_is_not_taken_for_the_local_that_it_hid(kp, compile):
    spec = f"scopes.cc:{line_of('scopes.cc', 'after the block')} level"
    exact, hoisted = (compile("scopes.cc", "-O0 -g -std=c++17", cc=cc) for cc in ("g++", "clang++"))
    assert "%bp" in kp("probe", "-x", exact, "-D", spec).stdout
    assert "ambiguous" in kp("probe", "-x", hoisted, "-D", spec, status=1).stderr
