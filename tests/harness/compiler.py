"""Builds the programs in tests/fixtures, once for each set of flags."""
import shlex
import tempfile
from pathlib import Path

from . import FIXTURES
from .process import run

COMPILERS = {".cc": "g++", ".cpp": "g++", ".rs": "rustc"}
# The folder at the end has <sys/sdt.h>, which suits every processor.
FOR_ARM64 = {name: f"{cross} -idirafter /usr/include/x86_64-linux-gnu" for name, cross in {
    "gcc": "aarch64-linux-gnu-gcc", "g++": "aarch64-linux-gnu-g++",
    "clang": "clang --target=aarch64-linux-gnu"}.items()}


class Compiler:
    def __init__(self, folder, for_arm64=False):
        self.folder = folder
        self.instead = FOR_ARM64 if for_arm64 else {}
        self.built = {}

    def __call__(self, sources, flags="-O2 -g", cc=None, name=None):
        """Returns the path of the output, alone in its folder. Copy it before changing it.

        `sources` is one name or a list, relative to tests/fixtures or absolute. `cc` follows from
        the first one's suffix and `name` from its stem. `flags` and `cc` are split like shell
        words.
        """
        __tracebackhide__ = True
        names = sources if isinstance(sources, (list, tuple)) else [sources]
        paths = [FIXTURES / source for source in names]
        cc = cc or COMPILERS.get(paths[0].suffix, "gcc")
        name = name or paths[0].stem
        command = (*shlex.split(self.instead.get(cc, cc)), "-o", name, *paths, *shlex.split(flags))
        if command not in self.built:
            folder = Path(tempfile.mkdtemp(dir=self.folder))
            folder.chmod(0o755)
            run(*command, cwd=folder, timeout=600)
            self.built[command] = folder / name
        return self.built[command]
