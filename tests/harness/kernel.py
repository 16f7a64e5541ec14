"""Debian's kernels, unpacked by tests/vm/kernel-tree."""
import subprocess
from functools import cached_property
from pathlib import Path

from . import ROOT

SERIES = ("6.1", "6.12")
# ./dev matrix runs these. Each also takes the tests that are marked for the series beside it.
OTHER_SERIES = {"5.10": "6.1", "7.3": "6.12", "arm64": "6.12"}
ALL_SERIES = (*SERIES, *OTHER_SERIES)


class Unavailable(Exception):
    """This machine cannot fetch or boot a kernel."""


def fetch(script, *arguments):
    """The folder that a script of tests/vm has unpacked."""
    done = subprocess.run([ROOT / "tests/vm" / script, *arguments], stdout=subprocess.PIPE,
                          text=True)
    if done.returncode:
        raise Unavailable(f"cannot fetch the kernel: run tests/vm/{script} {' '.join(arguments)}")
    return Path(done.stdout.strip())


class Kernel:
    """`root` is laid out like a root file system, so it also serves as a --symfs."""

    def __init__(self, series):
        self.series = series
        self.root = fetch("kernel-tree", series)
        self.release = (self.root / "release").read_text().strip()
        self.vmlinux = (self.root / "vmlinux").resolve()
        self.system_map = next(self.vmlinux.parent.glob("System.map*"))
        self.vmlinuz = (self.root / "vmlinuz").resolve()
        self.source = (self.root / "source").resolve()

    @cached_property
    def has_bpf(self):
        """Whether it has the newest of the helpers that kp's BPF programs need."""
        return " bpf_loop\n" in self.system_map.read_text()

    def module(self, name):
        """The module as installed: stripped, and compressed on some kernels."""
        return next((self.root / "lib/modules" / self.release).rglob(f"{name}.ko*"))

    def debug_module(self, name):
        return next((self.root / "usr/lib/debug/lib/modules" / self.release).rglob(f"{name}.ko"))
