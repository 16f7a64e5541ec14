"""What the tests of trace, record and stat share."""
import json
import re

from .process import run

POKE = "syscalls:sys_enter_getpgid"  # what tests/fixtures/hits.c calls
FIRST_POKE = 1000000

# Shell functions for the guest. `serve` starts `hits 0 serve` as $server, whose second thread is
# $thread, and `ask N` has it make N hits.
HELPERS = """
await() { for _ in $(seq 1200); do if "$@"; then return; fi; sleep 0.05; done; false; }
serve() {
    rm -f /run/ask /run/answer; mkfifo /run/ask /run/answer
    ./hits 0 serve </run/ask >/run/answer & server=$!
    exec 7>/run/ask 8</run/answer; read -r thread <&8
}
ask() { echo $1 >&7; read -r _ <&8; }
export -f ask
"""


def json_lines(text):
    return [json.loads(line) for line in text.splitlines()]


def perf(folder, *arguments, **options):
    """Debian's perf on this machine, with the build-id cache that HOME=$PWD made in `folder`."""
    __tracebackhide__ = True
    return run("perf", *arguments, cwd=folder, env={"HOME": folder}, **options)


def pokes(text):
    """The indexes in the lines of POKE that `text` has."""
    return [int(number, 16) - FIRST_POKE for number in re.findall(r"getpgid: pid: (\w+)", text)]
