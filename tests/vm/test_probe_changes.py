"""Adding is all or nothing, and leaves the probes of others as they are."""
import re

import pytest

from harness.probes import installed

FOREIGN = "p:theirs/kept vfs_write"


@pytest.fixture(autouse=True)
def foreign_probe(guest):
    guest.run(f"echo '{FOREIGN}' >>$T/kprobe_events")
    yield
    assert FOREIGN in guest.run("cat $T/kprobe_events").lines


def ours(guest):
    """Each event once, however many inlined copies it has."""
    return list(dict.fromkeys(f"{each.group}:{each.event}" for each in installed(guest)
                              if each.group != "theirs"))


def test_bare_words_are_one_definition(guest):
    guest.run("kp probe vfs_read count pos")
    assert list(installed(guest)[-1].arguments) == ["count", "pos"]


@pytest.mark.parametrize("bad", ["no_such_function", "vfs_read+1", "vfs_open x=@no_such_symbol"])
def test_failure_adds_nothing(guest, bad):
    guest.run(f"kp probe -a vfs_fsync -a load_elf_phdrs -a '{bad}' -a vfs_statfs", status=1)
    assert ours(guest) == []


def test_dry_run_changes_nothing(guest):
    assert "probe:vfs_read" in guest.run("kp probe -n vfs_read").stderr
    assert ours(guest) == []
    guest.run("kp probe -q vfs_read; kp probe -n -d vfs_read")
    assert ours(guest) == ["probe:vfs_read"]


def test_name_in_use_needs_force(guest):
    assert guest.run("kp probe -q vfs_read").stderr == ""
    assert re.search(r"-f\b|--force", guest.run("kp probe vfs_read", status=1).stderr)
    guest.run("kp probe -f vfs_read")
    assert ours(guest) == ["probe:vfs_read", "probe:vfs_read_1"]


def test_never_appends_to_a_foreign_event(guest):
    guest.run("kp probe theirs:kept=vfs_read", status=1)
    assert len(installed(guest)) == 1


def test_list_and_delete_by_filter(guest, tmp_path):
    (tmp_path / "probes").write_bytes(b"vfs_read\r\n\r\nmine:open=vfs_open\r\nvfs_fsync%return\r\n")
    assert guest.run("kp probe -a @probes").stderr.count("Added new event") >= 1

    def listed(rule):
        return sorted({line.split()[0] for line in guest.run(f"kp probe -l {rule}").lines})

    assert listed("") == ["mine:open", "probe:vfs_fsync__return", "probe:vfs_read", "theirs:kept"]
    assert listed("'probe:* & !*return'") == ["probe:vfs_read"]
    guest.run("kp probe -d 'mine:*' -d '*__return'")
    assert ours(guest) == ["probe:vfs_read"]
    assert "nothing_like_it" in guest.run("kp probe -d nothing_like_it", status=1).stderr


def test_list_and_delete_for_one_target(guest, compile):
    one, other = (compile(["points.c", "points_other.c"], name=name) for name in ("one", "other"))
    guest.run(f"kp probe -x {one} -a steps -x {other} -a steps -m overlay -a steps=ovl_open")
    [listed] = guest.run(f"kp probe -x {other} -l").lines
    assert "probe_other:steps" in listed
    guest.run(f"kp probe -x {one} -d steps")
    assert sorted(ours(guest)) == ["probe:steps", "probe_other:steps"]
    guest.run("kp probe -d '*' -m overlay")
    assert ours(guest) == ["probe_other:steps"]


def test_enabled_event_is_not_deleted(guest):
    guest.run("kp probe vfs_fsync; echo 1 >$T/events/probe/enable")
    assert re.search("enabled|in use", guest.run("kp probe -d vfs_fsync", status=1).stderr)
    assert ours(guest) == ["probe:vfs_fsync"]


def test_without_privilege(guest, compile):
    as_nobody = "HOME=/nonexistent setpriv --reuid 65534 --regid 65534 --clear-groups"
    probe = f"kp probe -x {compile('long.c')}"
    assert re.search(r"CAP_\w+|root", guest.run(f"{as_nobody} {probe} plain", status=1).stderr)
    assert guest.run(f"{as_nobody} {probe} -D plain").stdout.startswith("p:probe_long/plain ")


def test_without_tracefs(guest):
    result = guest.run("unshare -m sh -ec 'umount -l $T /sys/kernel/debug; kp probe vfs_read'",
                       status=1)
    assert "mount -t tracefs" in result.stderr
