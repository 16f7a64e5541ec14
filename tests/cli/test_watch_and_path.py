"""What kp trace --watch and --path refuse before they touch the kernel."""
import pytest

from harness.watch import build_writes

USAGE = 2


@pytest.fixture(autouse=True)
def no_bpf(monkeypatch):
    monkeypatch.setenv("KP_NO_BPF", "1")


def refusal(kp, program, *words):
    result = kp("trace", "-x", program, *words, "--", "true", status=None)
    assert result.status == (USAGE if "takes one" in result.stderr else 1)
    return result.stderr


@pytest.mark.parametrize("variable, reason", [
    ("fixed", "read-only"),
    ("own", "a copy for each thread"),
    ("*pointer", "no fixed address"),
    ("packed.across", "across two aligned words"),
    ("config", "has 16 bytes"),
    ("zeroed[4096]", "out of bounds"),
    ("name:string", "cast to a number"),
    ("last", "no global variable 'last'"),
    ("plain was", "cannot watch 'was'"),
    ("counter state ratio", "takes one variable"),
    ("counter", "needs BPF"),
])
def test_variables(kp, compile, variable, reason):
    program, _ = build_writes(compile)
    assert reason in refusal(kp, program, "--watch", variable)


@pytest.mark.parametrize("function, reason", [
    ("check:2", "takes one function"),
    ("check*", "takes one function"),
    ("check", "only as inlined code"),
    ("checker", "needs BPF"),
])
def test_functions(kp, compile, function, reason):
    program = compile("paths/inlined.c")
    assert reason in refusal(kp, program, "--path", function)


@pytest.mark.parametrize("option", ["--watch", "--path"])
@pytest.mark.parametrize("other", ["vfs_read", "-e cpu-clock", "--graph f", "--shared",
                                   "--uretprobe", "--bpf-filter f.o", "--input perf.data"])
def test_options_that_suit_neither(kp, option, other):
    assert "cannot be combined" in kp("trace", option, "x", *other.split(), status=USAGE).stderr


@pytest.mark.parametrize("other", ["--path f", "--no-inlines", "--follow 1", "--max-bytes 4",
                                   "--errno"])
def test_options_that_do_not_suit_watch(kp, other):
    assert (f"{other.split()[0]} cannot be combined with --watch"
            in kp("trace", "--watch", "x", *other.split(), status=USAGE).stderr)


def test_a_fifth_watch(kp):
    assert "4 times" in kp("trace", *["--watch", "x"] * 5, status=1).stderr
