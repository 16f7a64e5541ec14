"""Probes that name no file, $argN in programs, and --target-ns."""
import json

import pytest

from harness.bpf import documents

pytestmark = pytest.mark.aslr

NINE = "a=$arg1:s64 b=$arg2:string f=$arg6:s64 g=$arg7:s64 h=$arg8:string i=$arg9:s64"
GIVEN = {"a": 11, "b": "two", "f": 66, "g": 77, "h": "the eighth", "i": 99}


@pytest.fixture
def numbered(compile):
    return compile("numbered.c", "-O2 -g")


@pytest.mark.parametrize("backend", ["", "KP_NO_BPF=1"])
@pytest.mark.parametrize("flags", ["-O2", "-O0 -g"])
def test_numbered_arguments(guest, compile, backend, flags):
    program = compile("numbered.c", flags)
    entry, end = documents(guest.run(
        f"{backend} kp trace --json -x {program} 'take_nine {NINE}' "
        f"'take_nine%return {NINE} $retval:s64' -- {program}"))
    numbers = {name: value for name, value in GIVEN.items() if isinstance(value, int)}
    # Without BPF, a string whose page is not in memory yet is a fault.
    expected = numbers if backend else GIVEN
    assert expected.items() <= entry["fields"].items()
    assert (expected | {"ret": 385}).items() <= end["fields"].items()


def test_function_of_the_command(bpf, numbered):
    result = bpf(f"""kp trace --json 'take_nine a' -- {numbered}
                     kp stat --json --probe 'take_n* i' --by i -- {numbered}""")
    hit, answer = documents(result)
    assert hit["fields"] == {"a": 11} and answer["groups"][0]["keys"] == {"i": 99}
    assert f"Taking take_nine from {numbered}." in result.stderr


def test_functions_of_a_process(bpf, numbered):
    result = bpf(f"""{numbered} on &
                     await "grep -q libc /proc/$!/maps"
                     kp trace --json -n 1 -p $! 'take_nine c'
                     kp trace --json -n 1 -p $! 'usleep us=$arg1:u32'
                     kp stat -q -o counts -p $! --probe hrtimer_nanosleep --duration 1ms
                     kp trace -p $! --no-inlines sched_setaffinity -d 1ms >&2
                     ! kp trace -p $! no_such_function
                     kill $!""", timeout=400)
    assert [hit["fields"] for hit in documents(result)] == [{"c": 33}, {"us": 50000}]
    assert "Taking usleep from /usr/lib/x86_64-linux-gnu/libc.so.6." in result.stderr
    assert ("Taking the kernel's sched_setaffinity. For the one in "
            "/usr/lib/x86_64-linux-gnu/libc.so.6" in result.stderr)
    assert "has no function 'no_such_function'" in result.stderr


def test_target_namespace(guest, numbered):
    """The path exists only for the other process."""
    guest.run(f"""
        unshare -m bash -ec 'mount -t tmpfs none /mnt; cp {numbered} /mnt/app; exec /mnt/app on' &
        until grep -qs /mnt/app /proc/$!/maps; do sleep 0.1; done
        kp trace --json -o hits -n 1 --target-ns $! -x /mnt/app 'take_nine d'
        ! kp trace -n 1 -x /mnt/app 'take_nine d' || exit 1
        kill $!""")
    assert json.loads((guest.dir / "hits").read_text())["fields"] == {"d": 44}
