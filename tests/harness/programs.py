"""The programs of tests/fixtures/programs, built in each way that kp supports."""
import re
import shutil
from collections import defaultdict

from . import FIXTURES
from .probes import trace
from .process import run

LIBC = "/usr/lib/x86_64-linux-gnu/libc.so.6"
LIBSTDCXX = "/usr/lib/x86_64-linux-gnu/libstdc++.so.6"
PYTHON = "/usr/bin/python3"


def after(*commands):
    def change(program):
        for command in commands:
            run("sh", "-c", command, cwd=program.parent)
    return change


KEEP_DEBUG = "objcopy --only-keep-debug work work.debug"
# name: compiler, flags, and what is done to a copy of the result
BUILDS = {
    "gcc_O0": ("gcc", "-O0 -g", None),
    "gcc_O1_dwarf4": ("gcc", "-O1 -gdwarf-4", None),
    "gcc_O2_no_pie": ("gcc", "-O2 -g -no-pie -fno-pie", None),
    "gcc_O3_cet": ("gcc", "-O3 -g -fcf-protection", None),
    "gcc_static": ("gcc", "-Os -g -static", None),
    "gcc_static_pie": ("gcc", "-O2 -g -static-pie", None),
    "gcc_lto": ("gcc", "-O2 -g -flto", None),
    "gcc_lld": ("gcc", "-O2 -g -fuse-ld=lld -ffunction-sections -Wl,--gc-sections", None),
    "gcc_split": ("gcc", "-O2 -g -gsplit-dwarf", None),
    "gcc_split_dwarf4": ("gcc", "-O2 -gdwarf-4 -gsplit-dwarf", None),
    "gcc_type_units": ("gcc", "-O2 -g -fdebug-types-section", None),
    "gcc_type_units_dwarf4": ("gcc", "-O2 -gdwarf-4 -fdebug-types-section", None),
    "gcc_dwarf64": ("gcc", "-O2 -g -gdwarf64", None),
    "gcc_no_build_id": ("gcc", "-O2 -g -Wl,--build-id=none", None),
    "clang_O0": ("clang", "-O0 -g", None),
    "clang_O2": ("clang", "-O2 -g", None),
    "clang_O3_dwarf4": ("clang", "-O3 -gdwarf-4", None),
    "clang_lld": ("clang", "-O2 -g -fuse-ld=lld", None),
    "clang_lto": ("clang", "-O2 -g -flto -fuse-ld=lld", None),
    "clang_split": ("clang", "-O2 -g -gsplit-dwarf", None),
    "zlib": ("gcc", "-O2 -g -gz=zlib", None),
    "zlib_gnu": ("gcc", "-O2 -g", after("objcopy --compress-debug-sections=zlib-gnu work")),
    "zstd": ("gcc", "-O2 -g", after("objcopy --compress-debug-sections=zstd work")),
    "dwz": ("gcc", "-O2 -g", after("cp work twin", "dwz -m shared.debug work twin")),
    "debuglink": ("gcc", "-O2 -g", after(KEEP_DEBUG, "strip work",
                                         "objcopy --add-gnu-debuglink=work.debug work")),
}


def build_work(compile, build, folder):
    """programs/work.c as `folder`/`build`/work."""
    cc, flags, change = BUILDS[build]
    program = folder / build / "work"
    program.parent.mkdir()
    shutil.copy(compile("programs/work.c", flags, cc=cc), program)
    if change:
        change(program)
    return program


def build_rust(compile, flags="-g -O"):
    return compile("programs/cart.rs", flags)


def build_go(compile, flags=""):
    return compile("programs/cart.go", "", cc=f"go build {flags}")


def add_lines(guest, *results):
    """Installs what -D printed, as a user without kp on that machine would."""
    (guest.dir / "definitions").write_text("".join(result.stdout for result in results))
    guest.run("cat definitions >>$T/uprobe_events")


def values_by_event(guest, command):
    """The values of each hit, in order, for each event."""
    found = defaultdict(list)
    for hit in trace(guest, command):
        found[hit.event].append(hit.values)
    return found


def stated_runs(source):
    """For each line of a fixture that says /* runs N times */, its FILE:LINE and N."""
    lines = (FIXTURES / source).read_text().split("\n")
    return {f"{FIXTURES / source}:{number}": int(found[1]) for number, line in enumerate(lines, 1)
            if (found := re.search(r"runs (\d+) times", line))}
