"""Programs that say what a probe must show, as those in tests/fixtures/whole do.

Each line of their output is a probe point, an expression and its text at one hit, with tabs between
them. Here both that and what kp shows become {(point, expression): [text at each hit]}.
"""
import re
import shlex

from .process import run_here


def told(text):
    values = {}
    for line in text.splitlines():
        point, expression, value = line.split("\t")
        values.setdefault((point, expression), []).append(value)
    return values


def probes(wanted):
    """The spec of each point. Events are p0, p1 and so on, and the Nth of `wanted` is vN."""
    specs = {}
    for number, (point, expression) in enumerate(wanted):
        specs.setdefault(point, f"p{len(specs)}={point}")
        specs[point] += f" v{number}={expression}"
    return specs


def shown(text, wanted):
    """From the output of kp trace or kp script for probes(wanted)."""
    keys, values = list(wanted), {}
    for line in text.splitlines():
        # A return adds its duration, and its result unless that was asked for.
        _, *words = re.split(r" v(\d+)=", re.sub(r"( ret=\S+)? <[\d.]+ \w?s>$", "", line))
        for number, value in zip(words[::2], words[1::2]):
            values.setdefault(keys[int(number)], []).append(value)
    return values


def ask(program, *arguments):
    """What the program says on this machine, where addresses are not those of a traced run."""
    return told(run_here(program, *arguments, cwd=program.parent).stdout)


def traced(bpf, folder, program, *arguments, wanted=None, files=None):
    """What kp trace shows and what the program says, in one run in the guest.

    `files` has the file of each point that is not in the program itself; None is the kernel.
    """
    wanted = wanted or ask(program, *arguments)
    words = []
    for point, spec in probes(wanted).items():
        file = (files or {}).get(point, program)
        words += ["-x", file, spec] if file else [spec]
    command = shlex.join(map(str, [*words, "--", program, *arguments]))
    truth = told(bpf(f"kp trace -o hits {command}").stdout)
    return shown((folder / "hits").read_text(), wanted), {key: truth[key] for key in wanted}


def differences(seen, truth):
    return [f"{point} {expression}: {seen.get((point, expression))}, but it is {values}"
            for (point, expression), values in truth.items()
            if seen.get((point, expression)) != values]
