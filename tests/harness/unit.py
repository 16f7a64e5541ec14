"""Makes each case of a GLib test program (tests/unit/NAME.c) one pytest test."""
import tempfile

import pytest

from . import BUILD
from .process import run


class UnitProgram(pytest.File):
    def collect(self):
        program = BUILD / "tests/unit" / f"test-{self.path.stem}"
        for line in run(program, "-l").lines:
            case = line.removeprefix("# ")
            if case.startswith("/"):
                yield UnitCase.from_parent(self, name=case, program=program)


class UnitCase(pytest.Item):
    def __init__(self, *, program, **options):
        super().__init__(**options)
        self.program = program

    def runtest(self):
        with tempfile.TemporaryDirectory() as home:
            result = run(self.program, "-p", self.name, cwd=home,
                         env={"HOME": home, "G_TEST_SRCDIR": self.path.parent})
        _, skipped, reason = result.stdout.partition("# SKIP")
        if skipped:
            pytest.skip(reason.splitlines()[0].strip())

    def repr_failure(self, excinfo):
        return str(excinfo.value)

    def reportinfo(self):
        return self.path, 0, self.name
