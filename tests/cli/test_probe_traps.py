"""Requests for which the plainest reading of the debug info would be silently wrong."""
import re

import pytest

from harness.probes import definitions, line_of, symbols
from harness.process import run
from harness.programs import build_go


@pytest.fixture
def define(kp, compile):
    def run_on(source, flags, spec, cc=None, **options):
        return kp("probe", "-x", compile(source, flags, cc=cc), "-D", spec, **options)
    return run_on


@pytest.mark.parametrize("cc", ["g++", "clang++"])
@pytest.mark.parametrize("spec, meant", [
    ("disk::room limit", "_ZN4disk5limitE"), ("Pool::peek count", "_ZN4Pool5countE"),
    ("Heir::take count", "_ZN4Pool5countE"), ("main count", "_ZL5count"),
    ("Failure::code ::total", "total"),
])
def test_name_is_looked_up_as_in_the_source(define, compile, cc, spec, meant):
    flags = "-O0 -g -no-pie"
    [probe] = definitions(define("hidden.cc", flags, spec, cc))
    address = dict(symbols(compile("hidden.cc", flags, cc=cc), "dD"))[meant]
    assert list(probe.arguments.values()) == [f"@{address:#x}:s32"]


@pytest.mark.parametrize("cc", ["g++", "clang++"])
def test_member_of_a_captured_this(define, cc):
    spec = f"hidden.cc:{line_of('hidden.cc', 'captured')} total"
    [probe] = definitions(define("hidden.cc", "-O0 -g", spec, cc))
    assert re.fullmatch(r"\+8\(\+0\(.*\)\):s32", probe.arguments["total"])


def test_global_that_something_unknown_may_hide(define):
    assert "::total" in define("hidden.cc", "-O0 -g", "Failure::code total", status=1).stderr


def test_go_variable_on_the_heap(kp, compile):
    spec = f"cart.go:{line_of('programs/cart.go', 'return limit // moved')} limit"
    [probe] = definitions(kp("probe", "-x", build_go(compile), "-D", spec))
    assert re.fullmatch(r"\+0\(.*\):s64", probe.arguments["limit"])


@pytest.mark.parametrize("flags, spec, reason", [
    ("-O2 -g", "copied big.numbers[1]", "not stored"),
    ("-O0 -g", "alone+4 number", "not stored"),
    ("-O0 -g", "windows left", "cannot be sure"),
    ("-O0 -g", "receive packet->length", "cannot record"),
])
def test_refused(define, flags, spec, reason):
    assert reason in define("traps.c", flags, spec, status=1).stderr


def test_wider_cast_keeps_the_sign(define):
    assert define("traps.c", "-O2 -g", "receive flags:s32").stdout.endswith("%si:u8\n")


def test_shared_code_gets_a_warning(define):
    assert "one hit between them" in define("traps.c", "-O2 -g", "tick").stderr
    assert define("traps.c", "-O2 -g", "alias").stderr == ""


@pytest.mark.parametrize("flags", ["-O0 -g", "-O0 -g -shared -fPIC"])
def test_delete_is_one_hit(define, flags):
    assert len(definitions(define("hidden.cc", flags, "Pool::~Pool"))) == 1


def test_overflow_check_does_not_start_a_line_twice(kp, tmp_path):
    (tmp_path / "a.rs").write_text("fn work(x: u32) -> u32 {\n let x = x + 10;\n let x = x * 2;\n"
                                   " x + 1\n}\nfn main() { work(3); }\n")
    run("rustc", "-g", "a.rs", cwd=tmp_path)
    assert len(definitions(kp("probe", "-x", "./a", "-D", "a.rs:3"))) == 1


@pytest.mark.parametrize("cc, flags", [
    ("gcc", ""), ("clang", ""), ("gcc", "-fno-plt -fPIC -shared"), ("gcc", "-fPIC -shared"),
    ("gcc", "-fcf-protection -Wl,-z,ibtplt"), ("aarch64-linux-gnu-gcc", "")])
@pytest.mark.parametrize("callee, starts", [("die", 1), ("exit", 1), ("warn", 2), ("putchar", 2)])
def test_call_that_never_returns_leads_to_no_line(kp, compile, tmp_path, cc, flags, callee, starts):
    """The second part of line 20 lies right after the call, as after a panic in Rust."""
    (tmp_path / "a.c").write_text(f"""#include <stdio.h>
        #include <stdlib.h>
        void warn(int x) {{ putchar(x); }}
        void die(int x) {{ warn(x); abort(); }}
        int main(int x, char **words) {{
            if (x > 5) goto fail;
        #line 20
            x++; goto rest;
        #line 10
            fail: {callee}(x);
        #line 20
            rest: return x;
        }}""")
    program = compile(tmp_path / "a.c", f"-O0 -g {flags}", cc=cc)
    assert len(definitions(kp("probe", "-x", program, "-D", "a.c:20"))) == starts


def test_mark_that_jumps_to_another_is_no_second_hit(kp, compile, tmp_path):
    """As GCC leaves it at -O3: both branches reach the second mark, and one passes the first."""
    (tmp_path / "a.c").write_text("""int main(int x, char **words) {
            if (x > 5) goto join;
            x++;
        #line 20
            goto join;
        #line 10
            other: return 0;
        #line 20
            join: x--;
        #line 11
            if (x) goto other;
            return x; }""")
    program = compile(tmp_path / "a.c", "-O0 -g -no-pie")
    [site] = kp("probe", "-x", program, "--json", "-D", "a.c:20").json()["probes"][0]["sites"]
    said = run("gdb", "-nx", "-batch", "-ex", f"x/i {site['address']}", program).stdout
    assert "sub" in said


TWO = "struct two { long a, b; };"


@pytest.mark.parametrize("flags", ["-O0", "-O2"])
@pytest.mark.parametrize("types, attribute, option", [
    (TWO, "ms_abi", ""), (TWO, "", "-mabi=ms"), (TWO, "", "-fpcc-struct-return"),
    (TWO, "", "-m32 -freg-struct-return"), (TWO, "", "-m32 -mregparm=3"),
    ("struct two { long :64; long b; };", "", ""),
    ("struct two { int :32; float a; long b; };", "", ""),
])
def test_result_under_rules_of_its_own(define, tmp_path, flags, types, attribute, option):
    (tmp_path / "a.c").write_text(f"""{types}
        __attribute__((noipa, {attribute})) struct two f(long x)
        {{ return (struct two){{.b = x}}; }}
        int main(int count, char **words) {{ return f(count).b; }}""")
    result = define(tmp_path / "a.c", f"{flags} -g {option}", "f%return $retval.b", status=1)
    assert "cannot be sure" in result.stderr


@pytest.mark.parametrize("flags", ["-O0", "-O2"])
def test_result_with_a_float_and_its_padding(define, tmp_path, flags):
    (tmp_path / "a.c").write_text("""struct two { float a; long b; };
        __attribute__((noipa)) struct two f(double d, char c, struct two t) { return t; }
        int main(void) { return 0; }""")
    [probe] = definitions(define(tmp_path / "a.c", f"{flags} -g", "f%return $retval.b"))
    assert probe.arguments == {"b": "%ax:s64"}


def test_unnamed_bitfield_moves_later_parameters(define, tmp_path):
    (tmp_path / "a.c").write_text("""struct gap { long :64; long l; };
        long f(struct gap g, long n) { return g.l - n; }
        int main(void) { return 0; }""")
    assert "cannot be sure" in define(tmp_path / "a.c", "-O0 -g", "f+0 n", status=1).stderr


@pytest.mark.parametrize("cc, mark, reason", [
    ("gcc", "__seg_fs", "segment"), ("gcc", "__seg_gs", "segment"),
    ("clang", '__attribute__((btf_type_tag("percpu")))', "per-CPU")])
def test_pointer_that_is_no_address(define, tmp_path, cc, mark, reason):
    (tmp_path / "a.c").write_text(f"int f(int {mark} *p) {{ return *p; }}\nint main(void) {{}}")
    assert definitions(define(tmp_path / "a.c", "-O1 -g", "f p", cc))
    assert reason in define(tmp_path / "a.c", "-O1 -g", "f p[0]", cc, status=1).stderr


def test_member_of_a_shared_virtual_base(define, tmp_path):
    (tmp_path / "a.cc").write_text("""struct A { int a; };
        struct B : virtual A {}; struct C : virtual A {}; struct D : B, C {};
        int f(D *d) { return d->a; }
        int main() { D d; return f(&d); }""")
    assert "virtual base" in define(tmp_path / "a.cc", "-O0 -g", "f d->a", status=1).stderr


OLD_LAYOUT = "struct module { struct module_layout { int size; } core_layout; } this;"
NEW_LAYOUT = "struct module { struct module_memory { int size; } mem[7]; } this;"


@pytest.mark.parametrize("release, layout, size, after, safe", [
    ("6.12.1", NEW_LAYOUT, 9, "", False), ("6.12.1", NEW_LAYOUT, 10, "", True),
    ("6.1.0-40", OLD_LAYOUT, 9, "", True), ("6.1.0-40", "", 9, "", False),
    ("5.14.0-503.11.1.el9_5", NEW_LAYOUT, 9, "", False),
    ("5.14.0-503.11.1.el9_5", NEW_LAYOUT + "int core_layout;", 9, "", False),
    ("6.12.1", NEW_LAYOUT, 9, "other: ret", True),
    ("6.12.1", NEW_LAYOUT, 9, '.section .init.text,"ax"\nother: ret', False),
    ("6.12.1", NEW_LAYOUT, 9, '.section .altinstr_aux,"ax"\n.balign 16\n.fill 2, 1, 0x90', False),
])
def test_last_function_of_a_module(kp, tmp_path, release, layout, size, after, safe):
    (tmp_path / "mod.c").write_text(layout)
    (tmp_path / "a.s").write_text(
        f'.section .modinfo,"a"\n.asciz "vermagic={release} SMP"\n.text\n.type last, @function\n'
        f"last: .fill {size}, 1, 0x90\n.size last, {size}\n.type other, @function\n{after}\n")
    run("gcc", "-c", "-g", "mod.c", cwd=tmp_path)
    run("gcc", "-r", "-nostdlib", "a.s", "mod.o", "-o", "a.ko", cwd=tmp_path)
    result = kp("probe", "-m", "./a.ko", "-D", "last+2", status=0 if safe else 1)
    assert ("can crash this kernel" in result.stderr) != safe
