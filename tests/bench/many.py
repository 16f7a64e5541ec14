"""Attaching to all functions of XFS beside the newest bpftrace, in the guest."""
import contextlib
import re

from harness import KP
from harness.guest import Guest
from harness.kernel import Kernel
from harness.process import run
from library import PEER_TREE, BenchError, Cost

LOCAL = "/dev/shm/bench"  # The guest does not cache the shared folder, as it would a disk.
COUNT = "stat --no-inlines --module xfs --probe '{}' --by comm -- true"


@contextlib.contextmanager
def guest_with_xfs(bench, series):
    bench.folder.chmod(0o755)
    guest = Guest(Kernel(series), bench.folder)
    try:
        guest.run(f"modprobe xfs; mkdir {LOCAL}; HOME={LOCAL} {KP} probe -m xfs -D xfs_file_open",
                  timeout=600)
        yield guest
    finally:
        guest.stop()


def measure(bench, guest, command, places):
    """The cost, and how many places the command says that it has attached to."""
    result = guest.run(f"cd {LOCAL}; HOME=$PWD {bench.launcher} {bench.folder}/cost {command} 2>&1",
                       status=None, timeout=3600)
    found = re.search(places, result.stdout)
    if result.status or not found:
        raise BenchError(repr(result))
    return Cost.parse((bench.folder / "cost").read_text())[0], int(found[1])


def compare(bench, guest, pattern, bpftrace):
    commands = [
        (f"{bpftrace} -e 'kprobe:{pattern} {{ @[comm] = count(); }}' -c /bin/true",
         r"Attach\w+ (\d+) probes"),
        (f"{KP} {COUNT.format(pattern)}", r"of the (\d+) probes"),
    ]
    rounds = [[measure(bench, guest, *command) for command in commands]
              for _ in range(1 + bench.runs)]
    other, own = (Cost.median([cost for cost, _ in tool]) for tool in zip(*rounds[1:]))
    bench.row(f"{pattern}: {rounds[0][0][1]} and {rounds[0][1][1]} functions", other, own)
    return other.wall / own.wall


def bench_links(bench):
    bpftrace = run(PEER_TREE, "bpftrace", timeout=1800).stdout.strip()
    with guest_with_xfs(bench, "7.3") as guest:
        version = guest.run(f"{bpftrace} --version").stdout.strip()
        bench.heading(f"From start to exit, on Linux 7.3, beside {version}", "bpftrace")
        bench.at_least("faster than bpftrace", compare(bench, guest, "xfs_*", bpftrace), 3)


def bench_kprobes(bench):
    """Debian's 6.1 has no link for many functions."""
    with guest_with_xfs(bench, "6.1") as guest:
        bench.heading("From start to exit, on Linux 6.1, beside Debian's bpftrace", "bpftrace")
        compare(bench, guest, "xfs_d*", "bpftrace")
