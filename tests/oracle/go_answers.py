"""Holds kp's fetches in a generated Go program against what the program prints."""
import contextlib
import json
import os
import subprocess
import time
from collections import defaultdict

from harness import ROOT
from harness.process import run

from .go_generator import Program
from .plan import resolve
from .tally import Tally

# gdb stops at a breakpoint again when a signal comes as it steps over it.
NO_SIGNALS = {"GODEBUG": "asyncpreemptoff=1"}


@contextlib.contextmanager
def emulated(program, socket, told):
    """Starts an arm64 program, stopped until gdb connects to `socket`."""
    with told.open("w") as output:
        process = subprocess.Popen(["qemu-aarch64", "-g", socket, program], stderr=output,
                                   env=os.environ | NO_SIGNALS)
    try:
        while not socket.exists() and process.poll() is None:
            time.sleep(0.05)
        yield str(socket)
    finally:
        process.kill()
        process.wait()


def run_stopping(program, arch, sites):
    """The values of each hit of each site, and what the program told."""
    job, told = program.with_suffix(".job"), program.with_suffix(".told")
    with (emulated(program, program.with_suffix(".gdb"), told) if arch == "arm64"
          else contextlib.nullcontext()) as socket:
        job.write_text(json.dumps({"sites": sites, "arch": arch, "socket": socket,
                                   "told": str(told)}))
        run("gdb-multiarch", "-nx", "-batch", "--readnever", "-iex", "set auto-load off", "-ex",
            f"python import sys; sys.path.insert(0, {str(ROOT / 'tests')!r}); "
            f"from oracle.go_stops import main; main({str(job)!r})", program,
            env={"PYTHONDONTWRITEBYTECODE": 1} | NO_SIGNALS)
    return (json.loads(job.with_suffix(".answer").read_text()),
            {name: int(value) for name, value in map(str.split, told.read_text().splitlines())})


def plan(kp, program, checkpoints):
    """For each checkpoint, its sites by address, with one argument for each word that kp reads."""
    asked = [(index, text) for index, each in enumerate(checkpoints) for text in each.sources]
    answers = resolve(kp, ("-x", program),
                      [f"{checkpoints[index].point} {text}" for index, text in asked])
    sites = defaultdict(dict)
    for (index, _), answer in zip(asked, answers):
        for site in answer["sites"]:
            merged = sites[index].setdefault(site["address"],
                                             {"address": site["address"], "arguments": []})
            merged["arguments"] += site["arguments"]
    return [(checkpoints[index], site) for index in sites for site in sites[index].values()]


def judge(kp, go, folder, seed, functions, flags="", arch="amd64"):
    source = folder / f"s{seed}.go"
    generated = Program(seed, source.name, functions, has_generics=go.release >= 18)
    source.write_text(generated.text)
    program = go.build(source, source.with_suffix(""), flags, arch)
    planned = plan(kp, program, generated.checkpoints)
    hits, told = run_stopping(program, arch, [site for _, site in planned])
    tally = Tally()
    for checkpoint in generated.checkpoints:
        tally[f"{checkpoint.kind}: asked"] += len(checkpoint.sources)
    for (checkpoint, site), seen in zip(planned, hits):
        where = f"go1.{go.release} {arch} {flags} {source}: {checkpoint.point}"
        if len(seen) != 1 and checkpoint.kind != "line":
            tally.note("wrong: count", f"{where}: {len(seen)} hits at {site['address']}")
        for argument, value in zip(site["arguments"], seen[0] if seen else ()):
            truth = told[checkpoint.sources[argument["expression"]]]
            if value == truth:
                tally.note(f"{checkpoint.kind}: right")
            elif value == told.get(checkpoint.before.get(argument["expression"]), truth):
                tally.note("line: the compiler has put off an assignment")
            else:
                tally.note(f"wrong: {checkpoint.kind}", f"{where}: {argument['expression']} is "
                           f"{truth}, but {argument['fetch']} gives {value}")
    return tally
