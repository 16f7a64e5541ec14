"""Inside gdb: runs a program and evaluates kp's fetches at each site, as the kernel would."""
import json
from pathlib import Path

import gdb

from .fetch import Fault, record
from .stopped import Machine


class AnyMachine(Machine):
    """fetch.py names registers as x86-64 does."""

    def __init__(self, arch):
        super().__init__(0)
        self.arch = arch

    def register(self, name):
        if self.arch != "amd64":
            name = {"arm64": "", "386": "e"}[self.arch] + name[1:]
        return super().register(name) & (1 << (32 if self.arch == "386" else 64)) - 1


def value_of(argument, machine):
    try:
        number, bits = record(argument["fetch"], argument["type"], machine)
    except Fault:
        return None
    return number % (1 << bits)


class Stop(gdb.Breakpoint):
    def __init__(self, site, arch):
        super().__init__(f"*{site['address']}", internal=True)
        self.site, self.arch, self.hits = site, arch, []

    def stop(self):
        machine = AnyMachine(self.arch)
        self.hits.append([value_of(each, machine) for each in self.site["arguments"]])
        return False


def main(path):
    job = json.loads(Path(path).read_text())
    gdb.execute("handle SIGURG nostop noprint pass")
    gdb.execute("set breakpoint always-inserted on")
    if job["socket"]:
        gdb.execute(f"target remote {job['socket']}")
    stops = [Stop(site, job["arch"]) for site in job["sites"]]
    gdb.execute("continue" if job["socket"] else f"run 2>{job['told']}")
    Path(path).with_suffix(".answer").write_text(json.dumps([stop.hits for stop in stops]))
