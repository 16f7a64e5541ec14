"""A folder includes only from the layers below its own (docs/architecture.md)."""
import re

import pytest

from harness import ROOT

LAYERS = [
    ["base"],
    ["elf", "value"],
    ["tracefs", "perfdata", "code"],
    ["dwarf", "buildid-cache", "events"],
    ["symbols", "probe"],
    ["bpf"],
    ["capture"],
    ["trace", "record", "stat", "report"],
    ["selftest"],
    ["cli"],
]
LEVEL = {folder: level for level, folders in enumerate(LAYERS) for folder in folders}


def includes(folder):
    for path in sorted((ROOT / folder).rglob("*.[ch]")):
        for header in re.findall(r'^\s*#\s*include\s*["<](.+)[">]', path.read_text(), re.M):
            yield path.relative_to(ROOT), header


@pytest.mark.parametrize("folder", LEVEL)
def test_includes_point_down(folder):
    allowed = {folder} | {other for other in LEVEL if LEVEL[other] < LEVEL[folder]}
    forbidden = (set(LEVEL) - allowed) | {"..", "tests"}
    assert [f"{path}: {header}" for path, header in includes(folder)
            if header.split("/")[0] in forbidden] == []


@pytest.mark.parametrize("folder", sorted(set(LEVEL) - {"elf", "dwarf"}))
def test_libdw_stays_in_elf_and_dwarf(folder):
    assert [f"{path}: {header}" for path, header in includes(folder)
            if header.startswith("elfutils/libdw")] == []
