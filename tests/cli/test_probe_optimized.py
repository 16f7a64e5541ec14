"""Values that an optimizer removed are refused, not read from whatever took their place."""
import pytest

from harness.probes import definitions, line_of

SOURCE = "optimized_away.c"


@pytest.fixture(params=["gcc", "clang"])
def define(request, kp, compile):
    program = compile(SOURCE, cc=request.param)
    return lambda spec, **options: kp("probe", "-x", program, "-D", spec, **options)


def test_result_that_no_caller_uses(define):
    assert "no caller uses" in define("ignored%return $retval", status=1).stderr
    result = define("wanted%return result=$retval")
    assert [each.arguments for each in definitions(result)] == [{"result": "%ax:s64"}]
    assert result.stderr == ""


@pytest.mark.parametrize("after, is_used", [
    ("imul $3, %ecx, %eax", False), ("popcnt %ecx, %eax", False), ("or $-1, %eax", False),
    ("sbb %eax, %eax", False), ("mulsd %xmm0, %xmm1", False), ("push %rax; pop %rcx", False),
    ("imul $3, %eax, %ecx", True), ("add %ecx, %eax", True), ("mul %ecx", True),
    ("mov %ecx, 8(%rax, %rdx)", True), ("call *%rax", True), ("cltq", True)])
def test_only_a_read_shows_that_a_result_is_used(kp, compile, tmp_path, after, is_used):
    (tmp_path / "a.c").write_text(f"""volatile int level;
        __attribute__((used, noinline)) static int f(void) {{ return level; }}
        int main(void) {{ asm volatile("call f; {after}"); return 0; }}""")
    kp("probe", "-x", compile(tmp_path / "a.c", "-O2 -g", cc="clang"), "-D", "f%return $retval",
       status=0 if is_used else 1)


def test_local_that_is_gone_still_hides_a_global(define):
    [probe] = definitions(define(f"{SOURCE}:{line_of(SOURCE, 'the global')} level"))
    assert "%ip" in probe.arguments["level"]
    assert define(f"{SOURCE}:{line_of(SOURCE, 'the local')} level", status=1).stdout == ""
