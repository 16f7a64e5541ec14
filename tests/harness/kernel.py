"""Debian's kernels, unpacked by tests/vm/kernel-tree."""
import subprocess
from pathlib import Path

from . import ROOT

SERIES = ("6.1", "6.12")
# For trying things by hand: no test runs on these.
OTHER_SERIES = ("5.10", "7.3")


class Unavailable(Exception):
    """This machine cannot fetch or boot a kernel."""


class Kernel:
    """`root` is laid out like a root file system, so it also serves as a --symfs."""

    def __init__(self, series):
        done = subprocess.run([ROOT / "tests/vm/kernel-tree", series], stdout=subprocess.PIPE,
                              text=True)
        if done.returncode:
            raise Unavailable(f"cannot fetch the kernel: run tests/vm/kernel-tree {series}")
        self.series = series
        self.root = Path(done.stdout.strip())
        self.release = (self.root / "release").read_text().strip()
        self.vmlinux = (self.root / "vmlinux").resolve()
        self.vmlinuz = (self.root / "vmlinuz").resolve()
        self.source = (self.root / "source").resolve()

    def module(self, name):
        """The module as installed: stripped, and compressed on some kernels."""
        return next((self.root / "lib/modules" / self.release).rglob(f"{name}.ko*"))

    def debug_module(self, name):
        return next((self.root / "usr/lib/debug/lib/modules" / self.release).rglob(f"{name}.ko"))
