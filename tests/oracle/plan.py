"""Asks kp about many probes in one call."""
import os
from concurrent.futures import ThreadPoolExecutor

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


def address_of(site):
    return int(site["address"], 16)


def in_parallel(work, items):
    """Threads do: the time goes into compilers, gdb, perf and kp."""
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        yield from pool.map(work, items)
