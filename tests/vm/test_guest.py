"""What the other tests rely on the guest for."""
import pytest

from harness.guest import GuestError


def test_runs_the_kernel_and_reports_the_result(guest):
    result = guest.run("uname -r; echo trouble >&2; exit 3", status=3)
    assert (result.lines, result.stderr) == ([guest.kernel.release], "trouble\n")


def test_files_pass_both_ways(guest, tmp_path):
    for text in "first", "other":
        (tmp_path / "in").write_text(text)
        guest.run("tr a-z A-Z <in >out")
        assert (tmp_path / "out").read_text() == text.upper()


def test_clean_removes_probes_and_processes(guest):
    guest.run("echo 'p:left/over vfs_read' >>$T/kprobe_events; echo 1 >$T/events/left/enable\n"
              "sleep 1000 & echo $! >pid")
    guest.clean()
    assert guest.run("cat $T/dynamic_events; grep -s '^State:.[^Z]' /proc/$(<pid)/status",
                     status=None).stdout == ""


def test_survives_a_timeout(guest):
    with pytest.raises(GuestError, match="no end after 1 s"):
        guest.run("sleep 1000", timeout=1)
    assert guest.run("echo alive").lines == ["alive"]
