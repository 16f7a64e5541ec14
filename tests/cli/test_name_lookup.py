"""A name reads what the compiler took it to mean, or is refused. The programs say what that is."""
import re

import pytest

from harness.probes import definitions, symbols
from harness.process import run
from oracle.plan import resolve

BUILDS = ["", "-gdwarf-4", "-fdebug-types-section"]


def in_c(fetch):
    if load := re.fullmatch(r"([+-]\w+)\((.*)\)", fetch):
        return f"*(long *)({in_c(load[2])} {load[1]})"
    starts = {"%": "(long)$r", "\\": "", "@": "*(long *)"}
    return starts[fetch[0]] + fetch[1:].removeprefix("r")


@pytest.fixture
def refused(kp, compile):
    """The names that kp refuses. gdb follows the fetch of each other one."""
    def check(source, cc, flags):
        program = compile(source, f"-O0 -g -no-pie {flags}", cc=cc)
        told = [line.split() for line in run(program).lines]
        specs = [f"{source}:{line} {name}" for line, name, _ in told]
        answers = resolve(kp, ("-x", program), specs)
        commands, expected = ["starti >/dev/null", "set language c"], []
        for (_, name, value), answer in zip(told, answers):
            for site in answer["sites"][:1]:
                commands += [f"tbreak *{site['address']}", "continue",
                             f'printf "is {name} %ld\\n", {in_c(site["arguments"][0]["fetch"])}']
                expected.append(f"is {name} {value}")
        said = run("gdb", "-nx", "-batch", *(f"-ex={each}" for each in commands), program).lines
        assert [line for line in said if line.startswith("is ")] == expected != []
        return {name for (_, name, _), answer in zip(told, answers) if not answer["sites"]}
    return check


@pytest.mark.parametrize("cc", ["g++", "clang++"])
@pytest.mark.parametrize("flags", BUILDS)
def test_static_member_hides_that_of_a_base(refused, cc, flags):
    assert not refused("statics.cc", cc, flags)


def test_hidden_member_is_no_part_of_the_object(kp, compile):
    program = compile("statics.cc", "-O0 -g", cc="g++")
    [whole] = definitions(kp("probe", "-x", program, "-D", "look heir[0]"))
    assert list(whole.arguments) == ["heir_kept", "heir_current", "heir_kind"]
    assert "ambiguous" in kp("probe", "-x", program, "-D", "look both.level", status=1).stderr


@pytest.mark.parametrize("cc, flags, unsure", [*(("g++", flags, "used") for flags in BUILDS[:2]),
                                               *(("clang++", flags, "kept") for flags in BUILDS)])
def test_scopes_of_cxx(refused, cc, flags, unsure):
    """GCC's type units leave some of these declarations out: see docs/debug-info.md."""
    assert refused("namesakes.cc", cc, f"-std=c++17 {flags}") == {"later", "uncaptured", unsure}


@pytest.mark.parametrize("cc, unsure", [("gcc", {"enclosed"}), ("clang", {"listed", "kept"})])
def test_scopes_of_c(refused, cc, unsure):
    assert refused("namesakes.c", cc, "") == unsure


def test_constants_are_not_listed_as_variables(kp, compile):
    program = compile("namesakes.cc", "-O0 -g -std=c++17", cc="g++")
    for function in "function", "usings":
        assert not definitions(kp("probe", "-x", program, "-D", f"{function} $vars"))[0].arguments


def test_enumerator_hides_the_static_of_another_file(kp, compile, tmp_path):
    (tmp_path / "a.c").write_text("enum { LIMIT = 3 } kind; int main(void) { return LIMIT; }")
    (tmp_path / "b.c").write_text("static long LIMIT = 55; long next(void) { return LIMIT++; }")
    program = compile([tmp_path / "a.c", tmp_path / "b.c"], "-O0 -g")
    [probe] = definitions(kp("probe", "-x", program, "-D", "main LIMIT"))
    assert probe.arguments["LIMIT"].startswith("\\3:")


def test_rust_sees_its_own_function_and_module(kp, tmp_path):
    (tmp_path / "a.rs").write_text("""
        static mut USED: i64 = 1; static mut OWN: i64 = 2; static mut INNER: i64 = 3;
        mod other { pub static mut USED: i64 = 11; }
        mod part {
            use crate::other::USED;
            static mut OWN: i64 = 12;
            pub fn work<T>(_: T, row: &[i64; 3]) -> i64 {
                static mut INNER: i64 = 13;
                fn nested() -> i64 { unsafe { OWN + INNER } }
                unsafe { USED + nested() + row[1] }
            }
        }
        fn main() { println!("{}", part::work(0, &[1, 2, 3]) + unsafe { USED + OWN + INNER }); }""")
    run("rustc", "-g", "-Crelocation-model=static", "a.rs", cwd=tmp_path)
    places = {re.sub(r"17h\w+E$", "", name): address
              for name, address in symbols(tmp_path / "a", "dD")}
    for function in "part::work", "work::nested":
        [probe] = definitions(kp("probe", "-x", "./a", "-D", f"{function} OWN INNER other::USED"))
        assert list(probe.arguments.values()) == [
            f"@{places[name]:#x}:s64"
            for name in ("_ZN1a4part3OWN", "_ZN1a4part4work5INNER", "_ZN1a5other4USED")]
    assert "a::other::USED" in kp("probe", "-x", "./a", "-D", "part::work USED", status=1).stderr
    [probe] = definitions(kp("probe", "-x", "./a", "-D", "part::work a=row[1] b=(*row)[1]"))
    assert probe.arguments["a"] == probe.arguments["b"] and probe.arguments["a"].startswith("+8(")


def test_go_local_and_package_variable(kp, compile, tmp_path):
    (tmp_path / "a.go").write_text("""package main
        var size = 1000
        func call(f func()) { f() }
        func main() {
            println(size)
            size := size + 1
            println(size)
            call(func() {
                println(0)
            })
        }""")
    program = compile(tmp_path / "a.go", "", cc="go build -gcflags=-N")
    package = f"@{dict(symbols(program, 'dD'))['main.size']:#x}:s64"
    fetches = [definitions(kp("probe", "-x", program, "-D", f"a.go:{line} size"))[0].arguments
               for line in (5, 6, 7)]
    assert [each["size"] == package for each in fetches] == [True, True, False]
    assert "enclosing" in kp("probe", "-x", program, "-D", "a.go:9 size", status=1).stderr
