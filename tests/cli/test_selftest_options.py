"""How kp test chooses and reports. Only tests that touch no kernel feature are run here."""
import re

import pytest


def numbers(result):
    return re.findall(r"^ *([\d.]+): ", result.stdout, re.M)


def test_list(kp):
    listed = numbers(kp("test", "list"))
    assert [number for number in listed if "." not in number] == [str(n) for n in range(1, 17)]
    assert numbers(kp("test", "list", "UNWIND", "4", "15.3")) == [
        "4", "13", "13.1", "13.2", "15", "15.3"]


@pytest.mark.parametrize("flags", [[], ["-F"]])
def test_choosing_and_skipping(kp, tmp_path, flags):
    result = kp("test", *flags, "3.3", "Decoding", "-s", "ARM64", env={"TMPDIR": tmp_path})
    assert re.findall(r"^ *([\d.]+): .*: (.*)", result.stdout, re.M) == [
        ("3.3", "Ok"), ("14.1", "Ok"), ("14.2", "Skip (user override)")]
    assert (result.lines[-1], result.stderr) == ("2 ok, 1 skipped, 0 failed", "")
    assert list(tmp_path.iterdir()) == list(kp.home.iterdir()) == []


def test_verbose_shows_the_commands(kp):
    assert "probe -x ./subject -V inner" in kp("test", "-v", "3.3").stderr


def test_a_failure_sets_the_status(kp, tmp_path):
    (tmp_path / "clang").write_text("#!/bin/sh\nexit 1\n")
    (tmp_path / "clang").chmod(0o755)
    result = kp("test", "15.2", "14.1", env={"CLANG": tmp_path / "clang"}, status=1)
    assert "FAILED" in result.stdout and result.lines[-1] == "1 ok, 0 skipped, 1 failed"


def test_a_crash_ends_only_its_own_test(kp, tmp_path):
    (tmp_path / "clang").write_text("#!/bin/sh\nkill -KILL $PPID\n")
    (tmp_path / "clang").chmod(0o755)
    result = kp("test", "15.2", "14.1", env={"CLANG": tmp_path / "clang", "TMPDIR": tmp_path},
                status=1)
    assert "FAILED (it crashed: Killed)" in result.stdout


@pytest.mark.parametrize("words", [["17"], ["1.9"], ["nonesuch"], ["-s", "1,99"]])
def test_unknown_tests_are_refused(kp, words):
    assert "kp test list" in kp("test", *words, status=2).stderr
