"""What kp why refuses before it needs a kernel."""
import pytest


@pytest.mark.parametrize("words, said", [
    ([], "there is no failure to explain"),
    (["read", "--error", "EINVALL"], "EINVAL"),
    (["read", "--error", "0"], "--error"),
    (["--error", "EIO", "--error", "EPERM"], "only once"),
    (["read", "--repeat", "-p", "1"], "--repeat needs a command"),
    (["read", "true"], "put -- before it"),
    (["-x", "true", "--", "true"], "no function is named"),
    (["read", "-a", "-p", "1"], "cannot be combined"),
    (["read", "-G", "a,b"], "one cgroup"),
])
def test_usage(kp, words, said):
    assert said in kp("why", *words, status=2).stderr


def test_a_program_needs_debug_info(kp, compile):
    program = compile("why/service.c", "-O2")
    assert "debug info" in kp("why", "-x", program, "handle", "--", program, status=1).stderr


def test_a_function_without_a_result_is_refused(kp, compile):
    program = compile("why/service.c", "-O2 -g")
    assert "returns void" in kp("why", "-x", program, "log_it", "--", program, status=1).stderr
