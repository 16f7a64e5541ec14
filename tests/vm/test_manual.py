"""The examples of the README and of the manual's first pages, a section at a time.

Each `$ ` line is run, and each line shown below it must be in its output, but for what changes from
run to run. The order is not checked, as kp and its workload print at the same time.
"""
import re
import shutil
from dataclasses import dataclass, field

import pytest

from harness import ROOT
from harness.process import run

PAGES = "README.md", "docs/getting-started.md", "docs/recipes.md", "docs/trace.md", "docs/stat.md"
# The guest would take minutes over these.
BUILD_TOOLS = "gcc ", "g++ ", "objcopy ", "strip "
FAILURE = re.compile(r"(cat|mount|kp \w+): ")

# Some hosts have another python3.
PRELUDE = "PATH=${PATH%%:*}:$PWD/bin:/usr/sbin:/usr/bin"
# The other machine is this one under its name, without its debug info and cache.
SSH = """#!/bin/bash
while [[ $1 == -* ]]; do [[ $1 != -l ]] || shift; shift; done
HOME=$(mktemp -d) exec unshare -mu sh -ec \\
    'hostname "$0"; mount -t tmpfs tmpfs /usr/lib/debug; eval "$*"' "${1#*@}" "${@:2}"
"""

CHANGING = [
    (r" \d+ \[\d+\] +[\d.]+: ", " PID CPU TIME "),
    (r".* \.\. .*\|[# ]+\|", "BAR"),
    (r"\(percentiles within .*\)", ""),
    (r"[\d.]+ (ns|us|ms|s|MB)\b", "AMOUNT"),
    (r"\bffff[0-9a-f]{12}\b|(?<=[+<])0x[0-9a-f]+", "ADDRESS"),
    (r" \(\w+\.[ch]:\d+\)$", " LINE"),
    (r"(?<=\.c):\d+:  ", " LINE "),
    (r"(?<=optval=)0x\w+", "ADDRESS"),
    (r"^( *in \w+ \(inlined\) < \w+ < \w+) < .*", r"\1 CALLERS"),
    (r"^mount: \S+", "mount: FOLDER"),
    (r"\s+", " "),
]
# What the manual shows for 6.12.
ON_OLDER_KERNEL = {
    "_noprof": "",
    "linux-source-6.12": "linux-source-6.1",
    "btrfs_get_tree%return: ret=-2": "btrfs_mount%return: ret=0xfffffffffffffffe",
}


@dataclass
class Example:
    command: str
    shown: list = field(default_factory=list)


def sections(page):
    for section in (ROOT / page).read_text().split("\n## ")[1:]:
        examples = [
            Example(command, [line for line in map(str.strip, shown.splitlines())
                              if line not in ("", "...")])
            for command, shown in re.findall(
                r"^    \$ ((?:.*\\\n)*.*)\n((?:(?:    (?!\$ ).*)?\n)*)", section + "\n", re.M)]
        if examples:
            yield pytest.param(examples, id=re.sub(r"\W+", "-", section.partition("\n")[0]))


def steady(line):
    for pattern, name in CHANGING:
        line = re.sub(pattern, name, line)
    return line.strip()


@pytest.mark.parametrize("examples", [one for page in PAGES for one in sections(page)])
def test_examples(examples, guest, kernel, indexed_home, tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path, dirs_exist_ok=True)
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/ssh").write_text(SSH)
    (tmp_path / "bin/ssh").chmod(0o755)
    assert any(example.shown for example in examples)
    for example in examples:
        if example.command.startswith(BUILD_TOOLS):
            run("sh", "-c", example.command, cwd=tmp_path)
            continue
        result = guest.run(f"export HOME={indexed_home}; {PRELUDE}\n{example.command}", status=None)
        assert bool(result.status) == any(map(FAILURE.match, example.shown)), result
        printed = {steady(line) for line in result.lines + result.stderr.splitlines()}
        for line in example.shown:
            for new, old in ON_OLDER_KERNEL.items() if kernel.series == "6.1" else ():
                line = line.replace(new, old)
            assert steady(line) in printed, f"'{line}' is not in the output of {result}"
