"""A folder includes only from the layers below its own, and files form no cycle.

See docs/architecture.md. A source and the header of the same name count as one file.
"""
import graphlib
import json
import re
import subprocess
from collections import defaultdict
from pathlib import Path

import pytest

from harness import BUILD, ROOT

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
    # libbpf's headers also start with bpf/.
    assert [f"{path}: {header}" for path, header in includes(folder)
            if header.split("/")[0] in forbidden
            and (not header.startswith("bpf/") or (ROOT / header).is_file())] == []


@pytest.mark.parametrize("folder", sorted(set(LEVEL) - {"elf", "dwarf"}))
def test_libdw_stays_in_elf_and_dwarf(folder):
    assert [f"{path}: {header}" for path, header in includes(folder)
            if header.startswith("elfutils/libdw")] == []


def stem(path):
    return str(path.with_suffix(""))


def include_edges():
    """Maps (user, used) to the reason, for the headers that are kp's own."""
    edges = {}
    for folder in LEVEL:
        for path, header in includes(folder):
            for found in (Path(header), path.parent / header):
                if (ROOT / found).is_file():
                    edges[stem(path), stem(found)] = f"{path} includes {header}"
    return edges


def built_sources():
    """Maps each object of the build to its source. Old objects that lie about are left out."""
    sources = {}
    for entry in json.loads((BUILD / "compile_commands.json").read_text()):
        source = Path(entry["directory"], entry["file"]).resolve()
        if any(source.is_relative_to(ROOT / folder) for folder in LEVEL) and \
                entry["output"].endswith(".c.o"):
            sources[entry["output"]] = source.relative_to(ROOT)
    return sources


def symbol_edges():
    """The same for the functions and data that one object takes from another."""
    sources = built_sources()
    listing = subprocess.check_output(["nm", "-gAP", *sources], cwd=BUILD, text=True)
    homes, uses = {}, []
    for output, symbol, kind in re.findall(r"^(.+): (\S+) (\w)", listing, re.M):
        if kind == "U":
            uses.append((sources[output], symbol))
        else:
            homes[symbol] = sources[output]
    return {(stem(user), stem(homes[symbol])): f"{user} uses {symbol} of {homes[symbol]}"
            for user, symbol in uses if symbol in homes}


def find_cycle(edges):
    """The reasons along one cycle, or none."""
    users = defaultdict(set)
    for user, used in edges:
        if user != used:
            users[used].add(user)
    try:
        graphlib.TopologicalSorter(users).prepare()
    except graphlib.CycleError as error:
        files = error.args[1]
        return [edges[pair] for pair in zip(files, files[1:])]
    return []


def test_a_planted_cycle_is_found():
    edges = {("a", "a"): "own header", ("a", "b"): "1", ("b", "c"): "2", ("a", "d"): "aside"}
    assert find_cycle(edges) == []
    assert sorted(find_cycle(edges | {("c", "a"): "3"})) == ["1", "2", "3"]


def test_includes_form_no_cycle():
    edges = include_edges()
    assert ("base/filter", "base/glob") in edges
    assert find_cycle(edges) == []


def test_calls_form_no_cycle_even_with_includes():
    edges = symbol_edges()
    assert ("base/filter", "base/glob") in edges
    assert find_cycle(include_edges() | edges) == []
