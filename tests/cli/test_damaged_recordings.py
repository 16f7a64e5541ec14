"""A damaged recording gives all that can be read, the offset, and a failure."""
import random

import pytest

from harness.recording import CALLCHAIN, calls


def offset_of(made, index):
    return len(made.head(0)[0]) + sum(map(len, made.records[:index]))


@pytest.mark.parametrize("command", ["script", "report", "annotate"])
def test_a_cut_off_file(kp, paths, command):
    made = calls(paths, clock=True)
    cut = offset_of(made, -2)
    (kp.cwd / "perf.data").write_bytes(made.file()[:cut + 20])
    result = kp(command, status=1)
    assert f"offset {cut}" in result.stderr and "hit" in result.stdout
    assert command != "script" or len(result.lines) == 18


def test_a_cut_off_pipe(kp, paths):
    data = calls(paths).pipe()
    whole = kp("script", "-i", "-", input=data).lines
    assert kp("script", "-i", "-", input=data[:-5], status=1).lines == whole[:-1]


def test_lost_formats_leave_the_raw_bytes(kp, paths):
    made = calls(paths)
    (kp.cwd / "perf.data").write_bytes(made.file()[:offset_of(made, len(made.records))])
    lines = kp("script", status=1).lines
    assert len(lines) == 20 and b"left".hex() in lines[0]


def test_reading_goes_on_after_garbage(kp, paths):
    made = calls(paths)
    whole = kp("script", "-i", made.save(kp.cwd)).lines
    made.records[-5] = b"\xff" * len(made.records[-5])
    result = kp("script", "-i", made.save(kp.cwd), status=1)
    assert result.lines == whole[:-5] + whole[-4:]
    assert f"offset {offset_of(made, -5)}" in result.stderr


@pytest.mark.parametrize("data, message", [(b"", "empty"), (b"hello, world", "not a perf.data"),
                                           (b"PERFILE2" + bytes(200), "list of events")])
def test_other_files(kp, data, message):
    (kp.cwd / "perf.data").write_bytes(data)
    assert message in kp("report", status=1).stderr


def test_flipped_bytes_never_crash(kp, paths):
    whole = calls(paths, CALLCHAIN).file()
    choose = random.Random(3)
    for _ in range(25):
        data = bytearray(whole)
        for _ in range(8):
            data[choose.randrange(len(data))] = choose.randrange(256)
        (kp.cwd / "perf.data").write_bytes(data)
        for command in "script", "report":
            # libtraceevent leaks on a malformed format.
            result = kp(command, status=None, env={"LSAN_OPTIONS": "detect_leaks=0"})
            assert result.status in (0, 1) and "\x1b" not in result.stdout + result.stderr
