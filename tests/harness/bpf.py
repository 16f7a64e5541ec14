"""What the tests of kp's BPF features share."""
import json
import os
from collections import Counter

from . import FIXTURES, ROOT

SOURCES = FIXTURES / "bpf"
BPF_FLAGS = (f"-target bpf -O2 -g -c -I{ROOT}/include "
             f"-idirafter /usr/include/{os.uname().machine}-linux-gnu")
HOOK_FLAGS = f"-shared -fPIC -I{ROOT}/include"

# The kernel frees a program a moment after its last descriptor is closed.
PRELUDE = """
    await() { until eval "$1"; do sleep 0.05; done; }
    ask() { kp stat --json "$@"; }
    nothing_is_left() {
        test -z "$(<$T/dynamic_events)$(dmesg | grep 'verifier bug')"
        await '! bpftool prog | grep -q .'
    }
    """


def documents(result):
    return [json.loads(line) for line in result.lines]


def counts(answer):
    """From each key, or tuple of keys, to its count."""
    found = {}
    for group in answer["groups"]:
        key = tuple(group["keys"].values())
        key = key[0] if len(key) == 1 else key
        assert key not in found
        found[key] = group["count"]
    return found


def stacks(answer, event, depth):
    found = Counter()
    for group in answer["groups"]:
        if group["event"] == event:
            frames = group["keys"]["stack"][:depth]
            found[" ".join(frame["symbol"] for frame in frames)] += group["count"]
    return found


def losses(answer):
    return {name: count for name, count in answer["losses"].items() if count}
