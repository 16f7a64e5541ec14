"""$argN in a program, by the System V calling conventions."""
import pytest

from harness.probes import definitions


@pytest.mark.parametrize("flags, typed, fetch", [
    ("-O2", "$arg1", "%di"), ("-O2", "$arg4", "%cx"), ("-O2", "$arg7:s64", "+8(%sp):s64"),
    ("-O2", "+4($arg9):u8", "+4(+24(%sp)):u8"), ("-O2", "$arg2:string", "+0(%si):string"),
    ("-O2", "$arg8:string", "+0(+16(%sp)):string"), ("-O2 -m32", "$arg3:s32", "+12(%sp):s32")])
def test_place(kp, compile, flags, typed, fetch):
    [only] = definitions(kp("probe", "-x", compile("numbered.c", flags), "-D",
                            f"take_nine x={typed}"))
    assert only.arguments == {"x": fetch}


@pytest.mark.parametrize("flags, probe, reason", [
    ("-O0 -g", "take_nine:4 $arg1", "only at the first instruction"),
    ("-O0 -g", "take_nine $arg1 c", "only at the first instruction"),
    ("-O2 -m32", "take_nine $arg2:string", "pointer of 32 bits")])
def test_refusal(kp, compile, flags, probe, reason):
    assert reason in kp("probe", "-x", compile("numbered.c", flags), "-D", probe, status=1).stderr


def test_namespace_needs_a_program(kp):
    assert "needs a program" in kp("trace", "--target-ns", "1", "vfs_read", status=2).stderr
