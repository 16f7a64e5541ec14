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
    assert [each.arguments for each in definitions(result)] == [{"result": "$retval:s64"}]
    assert result.stderr == ""


def test_local_that_is_gone_still_hides_a_global(define):
    [probe] = definitions(define(f"{SOURCE}:{line_of(SOURCE, 'the global')} level"))
    assert "%ip" in probe.arguments["level"]
    assert define(f"{SOURCE}:{line_of(SOURCE, 'the local')} level", status=1).stdout == ""
