"""SDT markers, against readelf. tests/vm/test_markers_live.py checks the values."""
import os
import re
import shutil

import pytest

from harness.probes import definitions, file_offset, line_of
from harness.process import run
from harness.programs import LIBSTDCXX, PYTHON

MARKS = "programs/marks.c"


@pytest.fixture
def marks(compile):
    return compile(MARKS)


def notes(program):
    """(provider, name, address, semaphore, operands) of each note."""
    found = re.findall(r"Provider: (.*)\n +Name: (.*)\n +Location: (\w+), Base: \w+, "
                       r"Semaphore: (\w+)\n +Arguments: (.*)", run("readelf", "-n", program).stdout)
    return [(provider, name, int(address, 16), int(semaphore, 16), operands)
            for provider, name, address, semaphore, operands in found]


def places(program, pattern):
    def place(address, semaphore):
        counter = f"({file_offset(program, semaphore):#x})" if semaphore else ""
        return f"{os.path.realpath(program)}:{file_offset(program, address):#x}{counter}"

    return sorted(place(address, semaphore)
                  for provider, name, address, semaphore, _ in notes(program)
                  if re.fullmatch(pattern, f"{provider}:{name}"))


def defined(kp, *args):
    return sorted(definition.place for definition in definitions(kp("probe", *args)))


@pytest.mark.parametrize("typed, pattern", [
    ("%demo:text", "demo:text"), ("sdt_demo:text", "demo:text"), ("%sdt_demo:text", "demo:text"),
    ("%text", "demo:text"), ("%other:two__sites", "other:two__sites"), ("sdt_demo:*", "demo:.*"),
    ("%*:*t", ".*t")])
def test_spellings(kp, marks, typed, pattern):
    assert defined(kp, "-x", marks, "-D", typed) == places(marks, pattern) != []


def test_event_names(kp, marks):
    def names(typed):
        found = definitions(kp("probe", "-x", marks, "-D", typed))
        return [(one.group, one.event) for one in found]

    assert names("%other:two__sites") == [("sdt_other", "two__sites")] * 2
    assert names("mine:said=%demo:text") == [("mine", "said")]


@pytest.mark.parametrize("program", [PYTHON, LIBSTDCXX])
def test_debians_markers(kp, program):
    assert defined(kp, "-x", program, "-D", "%*:*") == places(program, ".*") != []
    listed = kp("probe", "-x", program, "--sdt", "--json").json()["markers"]
    assert sorted(
        (marker["provider"], marker["name"], int(site["address"], 16),
         [argument["operand"] for argument in site["arguments"]])
        for marker in listed for site in marker["sites"]) == sorted(
        (provider, name, address, [operand.partition("@")[2] for operand in operands.split()])
        for provider, name, address, _, operands in notes(program))


def test_listing(kp, marks):
    text = kp("probe", "-x", marks, "--sdt").stdout
    assert re.findall(r"^\S+", text, re.M) == sorted(
        {f"sdt_{provider}:{name}" for provider, name, *_ in notes(marks)})
    line = line_of(MARKS, "constant")
    assert re.search(rf"constant\n\t@<run\+\d+> .*marks.c:{line}\n\t\ts32\targ1\t\$5\n", text)
    assert re.search(r"arg1\t\(%rdi,%rsi,8\)\tcannot be fetched: .*index register", text)
    assert kp("probe", "-x", marks, "--sdt", "--filter", "sdt_other:b*").lines[::2] == [
        "sdt_other:bare"]


def test_an_operand_that_cannot_be_fetched_is_reported(kp, marks):
    result = kp("probe", "-x", marks, "-D", "%demo:indexed")
    assert list(definitions(result)[0].arguments) == ["arg2"]
    assert "arg1" in result.stderr and "index register" in result.stderr
    site, = kp("probe", "-x", marks, "--json", "-D", "%demo:indexed").json()["probes"][0]["sites"]
    assert [omitted["expression"] for omitted in site["omitted"]] == ["arg1"]
    for args in ("--strict", "-D", "%demo:indexed"), ("-D", "%demo:indexed arg1"):
        assert "index register" in kp("probe", "-x", marks, *args, status=1).stderr


@pytest.mark.parametrize("typed, said", [
    ("%demo:txet", "%demo:text"), ("%demo:text arg2", "the marker has 1"),
    ("%demo:text name", "arg1, arg2"), ("%demo:text arg1->x", "arg1:string"),
    ("%demo:global arg2:string", "not a pointer"), ("%demo:global arg1:u64", "32 bits")])
def test_mistakes(kp, marks, typed, said):
    result = kp("probe", "-x", marks, "-D", typed, status=None)
    assert result.status and not result.stdout and said in result.stderr


def test_a_file_is_found_by_name_by_build_id_and_in_the_cache(kp, compile, marks, tmp_path):
    copy = shutil.copy(marks, tmp_path / "copy")
    expected = places(copy, "demo:text")
    assert defined(kp, "-D", f"%demo:text@{copy}") == expected
    assert "buildid-cache --add" in kp("probe", "-D", "%demo:text", status=1).stderr

    kp("buildid-cache", "--add", copy)
    build_id = re.search(r"Build ID: (\w+)", run("readelf", "-n", copy).stdout)[1]
    assert defined(kp, "-D", "sdt_demo:text") == expected

    other = compile(MARKS, "-O1")
    kp("buildid-cache", "--add", other)
    assert str(other) in kp("probe", "-D", "%demo:text", status=None).stderr
    assert defined(kp, "-D", f"%demo:text@{build_id[:12]}") == expected

    os.unlink(copy)
    shutil.copy(other, copy)
    assert "has changed" in kp("probe", "-D", f"%demo:text@{build_id}", status=1).stderr


def patch_notes(program, path, change):
    run("objcopy", f"--dump-section=.note.stapsdt={path}.notes", program, path)
    data = open(f"{path}.notes", "rb").read()
    changed = bytearray(data)
    for owner in re.finditer(b"stapsdt\0", data):
        for field in range(3):
            at = owner.end() + 8 * field
            value = int.from_bytes(data[at:at + 8], "little")
            changed[at:at + 8] = change(field, value).to_bytes(8, "little")
    path.write_bytes(program.read_bytes().replace(data, changed))


def test_prelinked_notes_are_moved_by_their_base(kp, compile, tmp_path):
    program, moved = compile("programs/sem.c"), tmp_path / "moved"
    patch_notes(program, moved, lambda field, value: value + 0x3000000)
    assert defined(kp, "-x", moved, "-D", "%demo:hit") == [
        place.replace(str(program), str(moved)) for place in places(program, "demo:hit")]


def test_a_note_that_points_elsewhere_is_refused(kp, marks, tmp_path):
    patch_notes(marks, tmp_path / "stale", lambda field, value: value + 2 * (field == 0))
    assert "nop" in kp("probe", "-x", "./stale", "-D", "%other:bare", status=1).stderr


def test_a_stripped_file_keeps_its_markers(kp, marks, tmp_path):
    run("strip", "-o", tmp_path / "bare", marks)
    result = kp("probe", "-x", "./bare", "-D", "%demo:global")
    assert list(definitions(result)[0].arguments) == ["arg2"]
    assert "depth" in result.stderr
