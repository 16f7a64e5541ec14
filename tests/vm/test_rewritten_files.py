"""A uprobe is an inode and an offset, so it corrupts a program that was written over."""
import pytest
from harness.process import run

SOURCE = "programs/replaced.c"
APP = "/run/app"
EVENT = "probe_app:work"


@pytest.fixture
def versions(compile):
    return compile(SOURCE, "-O1 -g"), compile(SOURCE, "-O1 -g -DV2")


def test_no_command_enables_it(guest, versions):
    old, new = versions
    guest.run(f"rm -f {APP}; cp {old} {APP}; kp probe -x {APP} -a 'work x' -a main; cp {new} {APP}")
    for command in (f"stat -e {EVENT}", "stat -a -e 'probe_app:w*'", f"trace -e {EVENT}",
                    f"record -e {EVENT}", f"stat -e {EVENT} --by x",
                    f"stat --latency {EVENT},probe_app:main"):
        result = guest.run(f"kp {command} -- {APP}", status=1)
        assert f"{APP} was rewritten" in result.stderr and not result.stdout, command
        assert f"kp probe -d {EVENT}" in result.stderr
    assert "[stale: the file was rewritten]" in guest.run("kp probe -l").stdout
    again = guest.run(f"""kp probe -q -d {EVENT}; kp probe -q -x {APP} work
        kp stat -x, -e {EVENT} -- {APP}""")
    assert again.stderr == run(new).stdout and again.stdout.startswith("1,")


def test_contents_count_and_times_do_not(guest, versions):
    old, _ = versions
    same = guest.run(f"""rm -f {APP}; cp {old} {APP}; kp probe -q -x {APP} work
        cp {old} {APP}; touch {APP}; chmod 700 {APP}
        kp probe -l; kp stat -x, -e {EVENT} -- {APP}""")
    assert "stale" not in same.stdout and same.lines[-1].startswith("1,")
    patched = guest.run(f"""touch -r {APP} /run/time
        offset=$(($(sed 's/.*://' $T/uprobe_events) - 1))
        printf '\\x66' | dd of={APP} bs=1 seek=$offset conv=notrunc status=none
        touch -r /run/time {APP}
        kp stat -e {EVENT} -- {APP}""", status=1)
    assert "was rewritten" in patched.stderr


def test_a_replaced_file_fires_only_in_old_processes(guest, versions):
    old, new = versions
    guest.run(f"rm -f {APP}; cp {old} {APP}; kp probe -x {APP} work; rm {APP}; cp {new} {APP}")
    assert "was replaced" in guest.run(f"kp stat -e {EVENT} -- {APP}", status=1).stderr
    assert "still have the old" in guest.run(f"kp stat -a -e {EVENT} -- true").stderr
    # For BPF kp copies the probe, and the copy would be on the new file.
    assert "was replaced" in guest.run(f"kp stat -a -e {EVENT} --by comm -- true", status=1).stderr


def test_a_probe_that_a_shell_added(guest, versions):
    old, new = versions
    add = f"""rm -f {APP} /run/kp/files; cp {old} {APP}
        kp probe -x {APP} -D work >>$T/uprobe_events"""
    # Nothing has looked at the event before the file is written, so only the code can tell.
    unseen = guest.run(f"{add}; cp {new} {APP}; kp stat -e {EVENT} -- {APP}", status=1)
    assert "corrupt the program" in unseen.stderr and not unseen.stdout
    used = guest.run(f"kp probe -q -d {EVENT}; {add}; kp stat -x, -e {EVENT} -- {APP}")
    assert used.stdout.startswith("1,")
    changed = guest.run(f"cp {new} {APP}; kp stat -e {EVENT} -- {APP}", status=1)
    assert "was changed after the probe was added" in changed.stderr


def test_a_write_between_resolving_and_adding(guest, versions):
    old, new = versions
    # kp waits for the lock on tracefs once it has resolved the probe.
    result = guest.run(f"""rm -f {APP}; cp {old} {APP}
        exec 9<$T; flock 9
        kp trace -x {APP} work -- {APP} 9<&- &
        until grep -q {APP} /proc/$!/maps && grep -q '^State:.S' /proc/$!/status; do sleep .1; done
        sleep .5; cp {new} {APP}; flock -u 9
        wait $! || echo status $?; cat $T/uprobe_events""")
    assert result.lines == ["status 1"] and "changed while kp was reading it" in result.stderr


@pytest.mark.parametrize("command", ["trace -x {} work", "stat -a --exec {} --latency work",
                                     "record --exec {} --probe work"])
def test_a_write_during_the_run_waits_until_the_probes_are_out(guest, versions, command):
    old, new = versions
    result = guest.run(f"""rm -f {APP}; cp {old} {APP}
        kp {command.format(APP)} -- sh -c '{APP} >/dev/null; cp {new} {APP}; {APP} >out'""",
                       status=1, timeout=40)
    assert f"about to write to {APP}" in result.stderr
    assert (guest.dir / "out").read_text() == run(new).stdout
