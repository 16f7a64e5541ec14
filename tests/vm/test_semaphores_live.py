"""lld and mold map a semaphore's page twice, and the kernel alone raises the wrong copy."""
import pytest

pytestmark = pytest.mark.aslr

ROUNDS = "programs/sem_rounds.c"
LINKERS = pytest.mark.parametrize("linker", ["lld", "mold"])
TICKS = [f"arg1={i}" for i in range(5)]
QUIET_KERNEL = "if dmesg | grep -E 'ref_ctr|leaking uprobe'; then exit 1; fi"
# Starts a program that fires for each `round`, whose output is what the program says.
ROUND = """
    rm -f /run/in /run/out; mkfifo /run/in /run/out; exec 7<>/run/in 8<>/run/out
    round() { echo >&7; head -1 <&8; }; export -f round"""


def ticks(result):
    return [line.split()[-1] for line in result.lines if "arg1=" in line]


def fired(result):
    return [int(line.split()[1]) for line in (result.stdout + result.stderr).splitlines()
            if line.startswith("fired")]


@LINKERS
def test_a_command_and_its_children(guest, compile, linker):
    app = compile(ROUNDS, f"-O2 -g -fuse-ld={linker}", cc="clang")
    result = guest.run(f"kp trace -x {app} %demo:tick -- {app}")
    assert ticks(result) == TICKS and "Warning" not in result.stderr
    result = guest.run(f"""
        kp stat -x, --exec {app} --probe %demo:tick -- sh -c 'cat {app} >/dev/null; exec {app}'
        kp stat -x, --exec {app} --probe %demo:tick -a -- sh -c '{app} & {app} & {app}; wait'
        {QUIET_KERNEL}""")
    assert fired(result) == [5] * 4
    assert [line.split(",")[0] for line in result.lines] == ["5", "15"]


@LINKERS
def test_a_library_that_is_linked_or_opened(guest, compile, linker):
    library = compile(ROUNDS, f"-O2 -g -DLIBRARY -shared -fPIC -fuse-ld={linker}")
    opener = compile("programs/opener.c", "-O2 -pthread")
    for command in f"{opener} {library}", f"env LD_PRELOAD={library} true":
        assert ticks(guest.run(f"kp trace -x {library} %demo:tick -- {command}")) == TICKS


@pytest.mark.parametrize("flags", ["-fuse-ld=lld", "-fuse-ld=mold", "unprotected"])
def test_a_running_process_is_left_as_it_was(guest, compile, flags):
    if flags == "unprotected":  # As in a static musl program, RELRO stays writable.
        app = compile(ROUNDS, "-O2 -g -fuse-ld=lld -DUNPROTECTED")
    else:
        app = compile(ROUNDS, f"-O2 -g {flags}")
    result = guest.run(f"""{ROUND}
        {app} wait <&7 >&8 &
        head -1 <&8; round
        kp trace -x {app} %demo:tick -p $! -- bash -c round
        round
        {QUIET_KERNEL}""")
    assert fired(result) == [0, 0, 5, 0] and ticks(result) == TICKS


def test_a_process_that_outlives_the_run_is_left_as_it_was(guest, compile):
    app = compile(ROUNDS, "-O2 -g -fuse-ld=lld")
    result = guest.run(f"""{ROUND}
        kp trace -x {app} %demo:tick -- bash -c '{app} wait <&7 >&8 & head -1 <&8'
        round
        grep TracerPid /proc/$(pgrep -f '^{app} wait')/status
        {QUIET_KERNEL}""")
    assert fired(result) == [5, 0] and ticks(result) == TICKS
    assert result.lines[-1].split() == ["TracerPid:", "0"]


def test_an_added_marker_and_a_process_that_cannot_be_served(guest, compile):
    app = compile(ROUNDS, "-O2 -g -fuse-ld=lld")
    assert "Under perf or ftrace" in guest.run(f"kp probe -x {app} %demo:tick").stderr
    assert guest.run(f"kp stat -x, -e sdt_demo:tick -- {app}").stdout.startswith("5,")
    debugged = guest.run(f"kp stat -e sdt_demo:tick -- strace -o /dev/null {app}")
    assert fired(debugged) == [0] and "may lack the hits" in debugged.stderr
    refused = guest.run(f"setpriv --bounding-set -sys_admin kp stat -e sdt_demo:tick -- {app}",
                        status=1)
    assert "Run kp as root" in refused.stderr and not fired(refused)
