"""The Go toolchains that tests build with."""
import functools
import os
import re
import shlex
from pathlib import Path

from . import FIXTURES
from .process import run

# $KP_GO adds the paths of further `go` commands, such as an older and a newer one.
TOOLCHAINS = ["go", *os.environ.get("KP_GO", "").split()]


class Go:
    def __init__(self, command):
        self.command = command
        self.env = {"CGO_ENABLED": 0, "GOROOT": "", "GOFLAGS": "", "GOTOOLCHAIN": "local"}
        version = run(command, "version", env=self.env).stdout
        self.release = int(re.search(r"go1\.(\d+)", version)[1])

    def build(self, source, program, flags="", arch="amd64"):
        """`source` is a file or the folder of a package, in tests/fixtures or absolute."""
        source = FIXTURES / source
        folder, what = (source, ".") if source.is_dir() else (source.parent, source.name)
        vcs = ["-buildvcs=false"] if self.release >= 18 else []
        run(self.command, "build", *vcs, *shlex.split(flags), "-o", program, what, cwd=folder,
            env=self.env | {"GOARCH": arch}, timeout=600)
        return Path(program)


toolchain = functools.cache(Go)
