"""What trace, record and stat refuse before they touch the kernel, and kp stat report."""
import struct

import pytest

from harness.capture import json_lines


@pytest.mark.parametrize("words, message", [
    ("stat -e cylces true", "Did you mean cycles?"),
    ("stat -e {cs,faults true", "expected ',' or '}'"),
    ("stat -e cs:q true", "not a list of modifiers"),
    ("stat -e cycles:pppp true", "at most ppp"),
    ("stat -e cs --filter x>1 true", "no fields to filter on"),
    ("stat --filter x>1 -e cs true", "no event or probe before it"),
    ("stat -e cs -G a,b true", "2 entries for 1 event"),
    ("stat -a -p 1 true", "cannot be combined"),
    ("stat -A true", "add -a or -C"),
    ("stat -r 2 -a", "needs a command"),
    ("stat -x, --json true", "cannot be combined"),
    ("stat -p 1,x", "-p takes a number"),
    ("stat --duration soon", "such as 5"),
    ("stat --exec /bin/sh -e cs true", "no probe is given for /bin/sh"),
    ("record -c 1 -F 1 true", "cannot be combined"),
    ("record -m 2G true", "up to 1G"),
    ("record -z99 true", "from 0 to 22"),
    ("record --call-graph lbr true", "takes fp, dwarf"),
])
def test_refuses_bad_usage(kp, tmp_path, words, message):
    assert message in kp(*words.split(), status=2).stderr
    assert not list(tmp_path.iterdir())


def test_a_missing_command_keeps_the_old_recording(kp, tmp_path):
    (tmp_path / "perf.data").write_text("precious")
    assert "not in PATH" in kp("record", "-e", "cs", "no-such-command", status=1).stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["precious"]


def record(kind, body):
    return struct.pack("<IHH", kind, 0, 8 + len(body)) + body


def stat_pipe(name=b"cycles", cpu=5):
    """One hardware event on CPUs 2 and 5, which on the second ran a quarter of the time."""
    attr = struct.pack("<IIQ", 0, 128, 0).ljust(128, b"\0")
    return b"".join([
        b"PERFILE2", struct.pack("<Q", 16),
        record(64, attr + struct.pack("<Q", 9)),
        record(78, struct.pack("<QQ", 2, 9) + name.ljust(32, b"\0")),
        record(73, struct.pack("<Qq16s", 1, -1, b"")),
        record(74, struct.pack("<HHHI6x", 1, 1, 4, 0b100100)),
        record(75, struct.pack("<5Q", 2, 0, 1, 2, 1)),
        record(76, struct.pack("<QIIQQQ", 9, 2, 0, 1234567, 400, 400)),
        record(76, struct.pack("<QIIQQQ", 9, cpu, 0, 1000, 400, 100)),
        record(77, struct.pack("<QQ", 1, 2 * 10**9)),
    ])


def report(kp, data, *options, status=0):
    return kp("stat", "report", "-i", "-", *options, input=data, status=status)


def test_report_scales_and_groups_digits(kp):
    rows = [line.split() for line in report(kp, stat_pipe(), "-AB").lines if "cycles" in line]
    assert rows == [["CPU2", "1,234,567", "cycles"], ["CPU5", "4,000", "cycles", "(25.00%)"]]
    assert "2.000000000 seconds time elapsed" in report(kp, stat_pipe()).stdout
    assert " 1234567 " in report(kp, stat_pipe(), "-A", "--no-big-num").stdout


def test_report_keeps_names_as_text(kp):
    data = stat_pipe(b'a,"b"\n\033[2J')
    assert report(kp, data, "-Ax,").lines[0] == r'CPU2,1234567,,"a,""b""\x0a\x1b[2J",400,100.00,,'
    assert len(json_lines(report(kp, data, "--json").stdout)) == 1


def test_report_refuses_damage(kp):
    assert "does not list" in report(kp, stat_pipe(cpu=77), status=1).stderr
    data = stat_pipe()
    for size in range(0, len(data), 24):
        assert report(kp, data[:size], status=1).stderr
