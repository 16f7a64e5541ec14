"""Asks perf probe and kp the same things, and names the kind of each difference.

A kind is the first cell of a row in docs/perf-differences.md.
"""
import random
import re
from collections import defaultdict

from harness.probes import definitions, numbered_lines, symbols, variables
from harness.process import run

from .plan import in_parallel, resolve
from .tally import Tally

OMISSIONS = {
    "computed": "Computed values", "entry-value": "Values that are gone",
    "optimized-out": "Values that are gone", "not-declared": "Values that are gone",
    "not-stored": "Stack slots not yet filled", "float": "Floats", "register": "Floats",
    "aggregate": "Structs and arrays", "void": "Results", "unused-result": "Results",
    "per-cpu": "Per-CPU and thread-local variables", "no-scope": "Whose variables",
    "thread-local": "Per-CPU and thread-local variables", "shadowed": "Whose variables",
}
PERF_FAILURES = {
    "sharing the address": "Lines that share an address",
    "Failed to find the location of": "A variable missing at some sites",
    "is out of .text": "Init and exit code",
    "inlined function has no return": "Return probes on inlined functions",
    "Failed to find symbol": "Return probes on clones",
    "Too many": "Number of sites",
}


class Comparison:
    def __init__(self, kp, walk, option, path, *more):
        self.kp, self.option, self.target = kp, option, (option, path)
        self.more, self.walked = more, walk.functions(path)
        self.addresses = defaultdict(set)
        for name, address in symbols(path):
            self.addresses[name].add(address)

    def perf(self, *words):
        return run("perf", "probe", *self.more, *self.target, *words, env={"HOME": self.kp.home},
                   status=None)

    def queries(self, count):
        """Entries, returns, lines and listings in turn, of functions with few copies."""
        chooser = random.Random(6)
        names = sorted(name for name, entries in self.walked.items() if len(entries) < 6)
        found = []
        for name in chooser.sample(names, min(len(names), 3 * count)):
            listing = self.kp("probe", *self.target, *self.more, "-L", name, status=None)
            lines = sorted(numbered_lines(listing)) if not listing.status else [0]
            line = f"{name}:{chooser.choice(lines or [0])}"
            found.append([("-D", f"{name} $params"), ("-D", f"{line} $vars"), ("-V", name),
                          ("-D", f"{name}%return $retval"), ("-D", f"{line} $vars"),
                          ("-L", name), ("-D", name)][len(found) % 7])
            if len(found) == count:
                break
        return found

    def places(self, text):
        """Where a definition's place may be, in nm's terms."""
        if self.option == "-x":
            return {int(text.rpartition(":")[2], 16)}
        name, _, offset = text.rpartition(":")[2].partition("+")
        return {address + int(offset or "0") for address in self.addresses[name]}

    def place_of(self, site):
        if self.option == "-m":
            return min(self.places(f"{site['symbol']}+{site['offset']}"))
        return int(site["address"], 16)

    def compare_definitions(self, spec):
        as_perf = ["--uretprobe"] * ("%return" in spec and self.option == "-x")
        theirs, [ours] = self.perf("-D", spec), resolve(self.kp, self.target, [spec], *as_perf)
        if theirs.status or not theirs.lines:
            yield from failure_kinds(theirs, ours) if ours["sites"] else ()
            return
        sites, matched = defaultdict(list), set()
        for site in ours["sites"] + ours["left_out"]:
            sites[self.place_of(site)].append(site)
        for probe in definitions(theirs):
            places = self.places(probe.place)
            matched |= places
            here = [site for place in places for site in sites.get(place, ())]
            if len(places) > 1:
                yield "Functions of one name", probe.place
            elif not here:
                yield self.why_only_perf(spec, probe, min(places), ours), probe.place
            elif not here[0].get("definition"):
                yield "Places that the kernel refuses", probe.place
            else:
                yield from argument_kinds(probe, here[0])
        for site in ours["sites"]:
            if self.place_of(site) not in matched:
                yield ("Where a line starts" if site["role"] == "inside" else "Inlined copies"
                       if site["inlined"] else "Functions of one name"
                       if len(ours["sites"]) > 1 else None), site["definition"]

    def why_only_perf(self, spec, probe, address, ours):
        name, line = re.match(r"(\w+)(:[1-9])?", spec).groups()
        if not ours["sites"] and not ours["left_out"]:
            return "Results" if "$retval" in ours["error"] else None
        if any(address in places and ".part." in symbol
               for symbol, places in self.addresses.items() if symbol.startswith(name)):
            return "Split functions"
        if line:
            return "Where a line starts"
        kinds = {kind for _, kind in self.walked[name]}
        return "Split functions" if "part" in kinds else "inlined" in kinds and "Inlined copies"

    def compare_listing(self, option, name):
        theirs = self.perf(option, name)
        ours = self.kp("probe", *self.target, *self.more, option, name, status=None)
        if theirs.status or ours.status:
            if theirs.status != ours.status and not (theirs.status and ours.status):
                yield "Inlined copies" if theirs.status else None, theirs.stderr + ours.stderr
        elif option == "-L":
            first, second = numbered_lines(theirs), numbered_lines(ours)
            if first.keys() != second.keys():
                yield "Lines that `-L` numbers", sorted(first.keys() ^ second.keys())
            if any(first[line] != second[line] for line in first.keys() & second.keys()):
                yield "Functions of one name" if len(self.walked[name]) > 1 else None, "text"
        else:
            first, second = ({name: kind for kind, name in variables(each)}
                             for each in (theirs, ours))
            if first.keys() != second.keys():
                yield "Variables that `-V` lists", sorted(first.keys() ^ second.keys())
            for each in first.keys() & second.keys():
                if first[each] != second[each]:
                    yield "Type names in `-V`", f"{first[each]} | {second[each]}"

    def judge(self, query):
        tally = Tally()
        found = list(self.compare_definitions(query[1]) if query[0] == "-D"
                     else self.compare_listing(*query))
        tally.note("queries: differ" if found else "queries: same answer")
        for kind, detail in dict(found).items():
            tally.note(f"kind: {kind}" if kind else "unexplained", f"{' '.join(query)}: {detail}")
        return tally

    def run(self, count):
        return Tally.sum(in_parallel(self.judge, self.queries(count)))


def failure_kinds(theirs, ours):
    kind = next((kind for text, kind in PERF_FAILURES.items() if text in theirs.stderr), None)
    if theirs.status < 0:
        kind = "Crashes"
    if not kind and "not found" in theirs.stderr:
        kind = ("Where a line starts" if ours["sites"][0]["role"] == "inside"
                else any(site["inlined"] for site in ours["sites"]) and "Inlined copies")
    yield kind, theirs.stderr


def argument_kinds(probe, site):
    ours = {each["name"]: f"{each['fetch']}:{each['type']}" for each in site["arguments"]}
    omitted = {each["expression"].replace("$retval", "arg1"): each["code"]
               for each in site["omitted"]}
    split = {re.split(r"[.\[]", each["expression"])[0].replace("$retval", "arg1")
             for each in site["arguments"] + site["omitted"]
             if re.search(r"[.\[]", each["expression"])}
    for name, fetch in probe.arguments.items():
        detail = f"{probe.place} {name}={fetch} | {ours.get(name)}"
        if ours.get(name) == fetch:
            continue
        if name in split or re.search(r"\]$|:string", ours.get(name, "")):
            yield "Structs and arrays", detail
        elif name in omitted:
            yield OMISSIONS.get(omitted[name]), f"{detail} {omitted[name]}"
        elif "deade12d" in fetch:
            yield "A variable missing at some sites", detail
        elif name not in ours:
            yield "Whose variables", detail
        elif fetch.startswith("$retval"):
            yield "Results", detail
        elif fetch.startswith("@"):
            yield "Static variables", detail
        elif fetch.rpartition(":")[0] == ours[name].rpartition(":")[0]:
            yield "Types", detail
        elif "(" in fetch and "(" not in ours[name] and ours[name].split(":")[0] in fetch:
            yield "Computed values", detail
        else:
            shared = site["view"] is not None and (site["inlined"] or site["role"] == "inside")
            yield shared and "Statements at one address", detail
    for each in site["arguments"]:
        if each["name"] not in probe.arguments:
            yield ("Structs and arrays" if re.search(r"[.\[]", each["expression"])
                   else "Values that perf does not find"), f"{probe.place} {each['name']}"
