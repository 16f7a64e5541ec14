"""Asks kp about many probes in one call."""
import json
import os
from concurrent.futures import ThreadPoolExecutor

from harness import BUILD
from harness.process import run

MOST_SITES = 1000000


def resolve(kp, target, specs, *options):
    """The answer for each of `specs`, as --json gives it; a refused one has no sites."""
    if not specs:
        return []
    result = kp("probe", *target, "-q", "--json", "--keep-going", f"--max-probes={MOST_SITES}",
                *options, "-D", "-", input="".join(f"{spec}\n" for spec in specs), status=None,
                timeout=1800)
    assert result.status in (0, 1) and result.stdout, result
    answers = result.json()["probes"]
    assert len(answers) == len(specs)
    for answer in answers:
        assert answer.get("sites") or answer["error"], answer
    return [{"sites": [], "left_out": []} | answer for answer in answers]


def resolve_traced(program, specs):
    """As resolve(), for what kp trace would do. Each argument has an expr in place of a fetch."""
    result = run(BUILD / "tests/drivers/value-plans", program, timeout=1800,
                 input="".join(f"{spec}\n" for spec in specs))
    assert len(result.lines) == len(specs)
    return [json.loads(line) for line in result.lines]


def address_of(site):
    return int(site["address"], 16)


def in_parallel(work, items):
    """Threads do: the time goes into compilers, gdb, perf and kp."""
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        yield from pool.map(work, items)
