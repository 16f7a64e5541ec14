"""The tracefs layer against real kernels: what they accept, and adding all or nothing."""
import itertools
import random

import pytest

from harness import BUILD

DRIVER = BUILD / "tests/tracefs-driver"
THEIRS = ["p:theirs/one vfs_write n=%dx", "p:theirs/two /bin/true:0x0000000000000010"]

HEADS = ["p:g/e vfs_read", "r:g/e vfs_read", "p:g/e /bin/true:0x10", "r:g/e /bin/true:0x10"]
BASES = ["%di", "%r15", "%rdi", "%orig_ax", "%fs", "@0x1000", "@jiffies", "@jiffies-8", "@+0x10",
         "$stack", "$stack3", "$stack2049", "$retval", "$arg1", "$arg0", "$comm", "\\5", "\\-5",
         "\\0x1f", "\\ff", '\\"text"', "$what"]
LOADS = ["{}", "+8({})", "-8({})", "+u0({})", "+0(+u8({}))", "+u0(+8({}))"]
TYPES = ["", ":u8", ":s64", ":x16", ":u", ":u24", ":string", ":ustring", ":symbol", ":symstr",
         ":char", ":%pd", ":%pD", ":b4@2/32", ":b8@28/32", ":u8[4]", ":x64[64]", ":u8[65]",
         ":u8[0]", ":string[2]", ":b4@2/8[2]", ":char[8]", ":symbol[2]", ":symstr[2]"]


def nested(depth, base):
    return "+0(" * depth + base + ")" * depth


def at_the_limits():
    """Each limit from just inside and just outside."""
    for extra in 0, 1:
        yield f"p:{'g' * (63 + extra)}/e vfs_read"
        yield f"p:g/{'e' * (63 + extra)} vfs_read"
        yield f"p:g/e vfs_read {'a' * (32 + extra)}=%di"
        yield f"p:g/e vfs_read a=+{'0' * (53 + extra)}(%di):u32"
        yield f"r{4096 + extra}:g/e vfs_read"
        yield f"p:g/e vfs_read $stack{2048 + extra}"
        yield f"p:g/e /bin/true:0x10({16 + extra})"
        yield "p:g/e vfs_read" + " +0(%di):u64[64]" * 6 + " %di:u8" * extra
        yield "p:g/e vfs_read" + " %di:%pd" * (10 + extra)
        start = "p:g/e /bin/" + "/" * 4000
        yield start + "/" * (4094 + extra - len(start + "true:0x10")) + "true:0x10"
    for depth in range(10, 16):
        for base, kind in itertools.product(["%di", "@8"], ["", ":u8[2]", ":b1@0/8"]):
            yield f"p:g/e vfs_read a={nested(depth, base)}{kind}"
    yield "p:g/e vfs_read" + " %di" * 128
    for name in "g-h/e", "g/e-f", "1g/e", "g/1e":
        yield f"p:{name} vfs_read"
    for arguments in "common_pid=%di", "__probe_ip=%di", "a=%di a=%si", "arg2=%di %si", "1=%di":
        yield f"p:g/e vfs_read {arguments}"


def is_kept_back(line):
    """What kp refuses on purpose although a kernel may take it."""
    # A uprobe takes the first three for addresses of the wrong side. The last fails when enabled.
    return "/bin/true" in line and any(word in line
                                       for word in ['\\"', ":symbol", ":symstr", "(17)"])


def test_kp_and_the_kernel_accept_the_same(guest, tmp_path, sweep):
    every = [f"{head} a={load.format(base)}{kind}"
             for head, base, load, kind in itertools.product(HEADS, BASES, LOADS, TYPES)]
    lines = list(at_the_limits()) + (every if sweep else random.Random(1).sample(every, 400))
    (tmp_path / "lines").write_text("\n".join(lines))
    verdicts = guest.run(f"{DRIVER} judge <lines", timeout=1800).lines
    assert len(verdicts) == len(lines)
    assert min(verdicts.count("yes yes"), verdicts.count("no no")) > len(lines) / 5
    differences = [f"{verdict}: {line}" for verdict, line in zip(verdicts, lines)
                   if verdict == "yes no" or (verdict == "no yes" and not is_kept_back(line))]
    (tmp_path / "differences").write_text("\n".join(differences))
    assert not differences


@pytest.fixture
def drive(guest, tmp_path):
    """Runs the driver on a kernel that has someone else's probes, which must stay as they are."""
    guest.run("".join(f"echo '{line}' >>$T/dynamic_events\n" for line in THEIRS))

    def run(command, lines, status=0):
        (tmp_path / "lines").write_text("\n".join(lines))
        result = guest.run(f"trap 'cat $T/dynamic_events' EXIT; {DRIVER} {command} <lines",
                           status=status)
        assert result.lines[:2] == THEIRS
        return result.lines[2:], result.stderr

    return run


GOOD = ["p:g/a vfs_read n=%dx", "p:g/a vfs_write n=%dx", "p:g/u /bin/true:0x20"]


def test_a_refusal_undoes_the_set_and_is_explained(drive):
    for line, reason in [
        ("p:g/b no_such_function", "is not a symbol of the running kernel"),
        ("p:g/b vfs_read+1", "not an instruction boundary"),
        ("p:g/b do_int3", "blacklist"),
        ("p:g/b start_kernel", "init code"),
        ("p:g/b vfs_read @no_such_data", "no symbol no_such_data"),
        ("p:g/b /no/such/file:0x10", "No such file"),
        ("p:g/a vfs_open other=%di", "same names and types"),
        ("p:theirs/one vfs_open n=%dx", "exists already"),
        ("p:sched/sched_switch vfs_open", "the kernel's own"),
        ("p:g/b vfs_read" + " %di" * 129, "only 128 arguments"),
    ]:
        left, message = drive("add", GOOD + [line], status=1)
        assert left == [] and reason in message, line


def test_deletes_none_while_one_is_enabled(drive, guest):
    added, _ = drive("add", GOOD)
    assert len(added) == 3
    guest.run("mkdir $T/instances/i; echo 1 >$T/instances/i/events/g/u/enable")
    left, message = drive("delete", GOOD, status=1)
    guest.run("rmdir $T/instances/i")
    assert left == added and "instances/i/events/g/u/enable" in message
    assert drive("delete", GOOD)[0] == []


def test_a_path_with_blanks_goes_through_a_link(drive, guest):
    guest.run("cp /bin/true $'/run/a b\\n#;'")
    line = "p:g/e /run/a\\040b\\012\\043\\073:0x10"
    assert len(drive("add", [line])[0]) == 1
    assert guest.run(f"{DRIVER} list").lines[-1] == line
    drive("delete", [line])
    assert guest.run("ls /run/kp/links").lines == []
