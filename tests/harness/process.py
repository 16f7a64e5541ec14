"""Running programs on this machine and judging how they ended."""
import json
import os
import re
import subprocess
from dataclasses import dataclass

SANITIZER_REPORT = re.compile(r"(ERROR|WARNING): \w+Sanitizer|: runtime error: ")
STRICT_ENVIRONMENT = {
    "ASAN_OPTIONS": "exitcode=99",
    "UBSAN_OPTIONS": "halt_on_error=1:print_stacktrace=1:exitcode=99",
    "G_DEBUG": "fatal-warnings",
    "G_SLICE": "always-malloc",  # or GLib's own allocator hides leaks
    "LC_ALL": "C.UTF-8",
    "DEBUGINFOD_URLS": "",
    "KP_NO_BPF": "1",  # BPF is loaded only in a guest
}


@dataclass(repr=False)
class Result:
    command: str
    status: int
    stdout: str
    stderr: str

    @property
    def lines(self):
        return self.stdout.splitlines()

    def json(self):
        return json.loads(self.stdout)

    def check(self, status):
        """Fails on a sanitizer's report, or unless the exit status is `status` (None: any)."""
        __tracebackhide__ = True
        if SANITIZER_REPORT.search(self.stderr):
            raise AssertionError(f"sanitizer report from {self}")
        if status is not None and self.status != status:
            raise AssertionError(f"expected exit status {status} from {self}")
        return self

    def __repr__(self):
        return (f"{self.command}\n--- exit status {self.status}\n"
                f"--- stdout\n{self.stdout[-4000:]}\n--- stderr\n{self.stderr[-8000:]}")


def decode(data):
    return data.decode(errors="surrogateescape")


def run(*argv, status=0, input=b"", env=None, cwd=None, timeout=120, binary=False):
    """Runs a program to its end. `env` adds to the environment; `binary` keeps stdout as bytes."""
    __tracebackhide__ = True
    argv = [str(word) for word in argv]
    added = {name: str(value) for name, value in (env or {}).items()}
    done = subprocess.run(
        argv, input=input.encode() if isinstance(input, str) else input, capture_output=True,
        env=os.environ | STRICT_ENVIRONMENT | added, cwd=cwd, timeout=timeout)
    stdout = done.stdout if binary else decode(done.stdout)
    return Result(" ".join(argv), done.returncode, stdout, decode(done.stderr)).check(status)


def run_here(program, *arguments, **options):
    """Runs a test program on this machine, even if it was built for the arm64 guest."""
    with open(program, "rb") as file:
        is_arm64 = file.read(20)[18:] == b"\xb7\0"
    return run(*["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu"] * is_arm64, program, *arguments,
               **options)


class Kp:
    """The binary under test, with a home folder and a working folder of its own."""

    def __init__(self, path, home, cwd):
        self.path, self.home, self.cwd = path, home, cwd

    @property
    def env(self):
        """The whole environment, for a test that starts kp by itself."""
        return os.environ | STRICT_ENVIRONMENT | {"HOME": str(self.home)}

    def __call__(self, *args, env=None, cwd=None, **options):
        __tracebackhide__ = True
        return run(self.path, *args, env={"HOME": self.home} | (env or {}), cwd=cwd or self.cwd,
                   **options)
