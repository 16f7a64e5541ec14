"""Resolves a kernel's or module's functions with $params, and checks entries against the ABI."""
import re
from collections import Counter

from .plan import in_parallel, resolve
from .tally import Tally

SITES_A_CALL = 20000


def batches(weights):
    """Names in groups whose answers fit in memory."""
    batch, weight = [], 0
    for name in weights:
        batch.append(name)
        weight += weights[name]
        if weight > SITES_A_CALL:
            yield batch
            batch, weight = [], 0
    yield batch


def check_reasons(answer, tally):
    for site in answer["left_out"]:
        explained = site["code"] and site["reason"]
        tally.note(f"sites: left out, {site['code']}" if explained else "fault: no reason",
                   answer["spec"])
    for site in answer["sites"]:
        tally["sites: defined"] += 1
        tally["parameters: fetched"] += len(site["arguments"])
        for each in site["omitted"]:
            explained = each["code"] and each["reason"] and each["code"] != "damaged"
            tally.note(f"parameters: omitted, {each['code']}" if explained else "fault: no reason",
                       f"{answer['spec']}: {each}")
    if not answer["sites"] and not answer["left_out"]:
        tally.note("functions: refused, as DWARF has no code for them"
                   if "does not describe" in answer["error"] else "fault: function not resolved",
                   f"{answer['spec']}: {answer['error']}")


def check_entry(site, places, tally):
    """A fetch must be the ABI's place, and each parameter be fetched or named as omitted."""
    def root(each):
        return re.match(r"[\w$]+", each["expression"])[0]

    # BTF may have the names of a weak definition that was overridden.
    names = list(dict.fromkeys(map(root, site["arguments"])))
    if len(names) == len(places) and not site["omitted"] and set(names) != set(places):
        places = dict(zip(names, places.values()))
    for argument in site["arguments"]:
        example = f"{site['definition']}: BTF has {places}"
        if root(argument) not in places:
            tally.note("fault: not a parameter in BTF", example)
            continue
        fetches, size = places[root(argument)]
        whole = argument["expression"] == root(argument)
        if argument["fetch"].startswith("\\"):
            tally.note("entries: a constant that all callers pass", example)
        elif whole and argument["fetch"] == fetches[0] and argument["type"][1:] == str(size * 8):
            tally.note("entries: as the ABI")
        elif not whole and (argument["fetch"] in fetches or "%sp" in fetches[0]
                            and "%sp" in argument["fetch"]):
            tally.note("entries: as the ABI")
        else:
            tally.note("fault: not the ABI's place", example)
    omitted = {root(each): each["code"] for each in site["omitted"]}
    for name in places.keys() - set(map(root, site["arguments"])) - {"(anon)"}:
        if code := omitted.get(name) or omitted.get("$params"):
            tally.note(f"entries: omitted, {code}", f"{site['definition']}: {name}")
        elif places[name][1]:
            tally.note("fault: parameter not mentioned", f"{site['definition']}: {name}")


def survey(kp, target, weights, symbols, prototypes):
    """`weights` has the names to resolve, with about how many sites each has."""
    bodies = Counter(name for name, _ in symbols)

    def work(names):
        tally = Tally()
        for name, answer in zip(names, resolve(kp, target, [f"{name} $params" for name in names])):
            tally.note("functions: asked for")
            check_reasons(answer, tally)
            # BTF has one prototype for a name, which may be that of an inlined namesake.
            namesakes = {site["file"] for site in answer["sites"] + answer["left_out"]}
            is_one = bodies[name] == 1 and len(namesakes) == 1
            places = prototypes.parameters(name) if is_one else None
            for site in answer["sites"] if places else ():
                if (site["symbol"], site["offset"], site["inlined"]) == (name, 0, []):
                    check_entry(site, places, tally)
        return tally

    return Tally.sum(in_parallel(work, batches(weights)))
