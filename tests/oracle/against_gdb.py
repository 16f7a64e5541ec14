"""Probes a program's statement lines with $vars and with members, and lets gdb judge."""
import bisect
import json
import random
import shlex
import tempfile
from collections import defaultdict
from pathlib import Path

from harness import ROOT
from harness.process import run

from . import readelf
from .layout import split_access
from .plan import address_of, resolve, resolve_traced
from .tally import Tally

SEED = 4
TRACED = "kp trace, "  # starts each verdict on what kp trace reads; the others are on definitions
TRACED_ALONE = ", at a line that kp probe refuses"


def ask_gdb(program, **job):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "job"
        path.write_text(json.dumps({"program": str(program)} | job))
        result = run("gdb", "-nx", "-batch", "-iex", "set auto-load off", "-ex",
                     f"python import sys; sys.path.insert(0, {str(ROOT / 'tests')!r}); "
                     f"from oracle.in_gdb import main; main({str(path)!r})",
                     program, env={"HOME": folder, "PYTHONDONTWRITEBYTECODE": 1}, status=None,
                     timeout=1800)
        assert path.with_suffix(".answer").exists(), result
        return json.loads(path.with_suffix(".answer").read_text())


def sites_of(answer):
    """gdb cannot judge a probe that sits beside the place where its variables were looked up."""
    return [site | {"spec": answer["spec"]} for site in answer["sites"] if "values_at" not in site]


def note_next_statements(sites, rows):
    starts = sorted(address for address in rows if any(row.is_statement for row in rows[address]))
    for site in sites:
        site["next_statement"] = starts[bisect.bisect(starts, address_of(site)) % len(starts)]


def check_place(site, rows, tally):
    """The view that excuses a difference from gdb must be that of a statement of the line."""
    here = rows[address_of(site)]
    views = {row.view for row in here if row.is_statement and row.line == site["line"]}
    site["shared"] = len(here) > 1
    example = f"{site['spec']} at {site['address']} view {site['view']}"
    if site["view"] in views or views and site["view"] is None:
        tally.note("sites: at a statement of the line")
    elif site["role"] == "entry" or site["view"] is None:
        tally.note("sites: moved to a function's entry or past its prologue", example)
    else:
        tally.note("wrong: not a view of the line", example)


def add_by_name(program, sites):
    """$vars shares its room among all variables. One that it may cut is asked for by name too."""
    def place(site):
        return json.dumps([site[key] for key in ("address", "view", "inlined")])

    wanted = defaultdict(dict)
    for site in sites:
        line, asked = site["spec"].split()
        cut = [each for each in site["omitted"] if each["code"] == "aggregate"] + [
            each for each in site["arguments"] for node in each["shape"] or ()
            if node.get("cut") or node["kind"] in ("omitted", "list")]
        for each in cut if asked == "$vars" else ():
            wanted[f"{line} {split_access(each['expression'])[0]}"][place(site)] = site
    for answer in resolve_traced(program, list(wanted)):
        for named in sites_of(answer):
            site = wanted[answer["spec"]].get(place(named), {"arguments": []})
            site["arguments"] += [each | {"by_name": True} for each in named["arguments"]
                                  if each not in site["arguments"]]


def compare(kp, walk, program, arguments=(), most_lines=None, tamper=None):
    """Returns the verdicts. `tamper` may change each site before it is judged."""
    tally, target = Tally(), ("-x", program)
    lines = sorted(walk.statements(program))
    if most_lines and most_lines < len(lines):
        lines = random.Random(SEED).sample(lines, most_lines)

    sites, firsts = [], {}
    for line, answer in zip(lines, resolve(kp, target, [f"{line} $vars" for line in lines])):
        if answer["sites"]:
            tally.note("lines: accepted")
            sites += sites_of(answer)
            firsts[line] = answer["sites"][0]
        elif "kp trace, kp stat and kp record can" in answer["error"]:
            tally.note("lines: accepted by temporary probes alone")
        else:
            tally.note("lines: refused", f"{line}: {answer['error']}")
    accesses = ask_gdb(program, task="suggest", seed=SEED, sites=list(firsts.values()))
    specs = [f"{line} {access}" for line, access in zip(firsts, accesses) if access]
    for answer in resolve(kp, target, specs):
        tally.note("members: accepted" if answer["sites"] else "members: refused",
                   f"{answer['spec']}: {answer.get('error')}")
        sites += [site for site in sites_of(answer) if site["arguments"]]
    for answer in resolve_traced(program, [f"{line} $vars" for line in lines] + specs):
        where = "" if answer["spec"].split()[0] in firsts else TRACED_ALONE
        sites += [site | {"label": TRACED, "where": where} for site in sites_of(answer)]
    if not tamper:  # Reach is of no interest then.
        add_by_name(program, [site for site in sites if "label" in site])

    rows = readelf.line_rows(program)
    note_next_statements(sites, rows)
    addresses = defaultdict(list)
    for address, row in ((address, row) for address in rows for row in rows[address]):
        addresses[row.line].append(address)
    for site in sites:
        check_place(site, rows, tally)
        if site["role"] == "entry" and address_of(site) not in addresses[site["line"]]:
            site["line_at"] = addresses[site["line"]]
        if tamper:
            tamper(site)
    tally.merge(Tally(*ask_gdb(program, task="judge", sites=sites, ranges=walk.ranges(program),
                               arguments=shlex.join(map(str, arguments)))))
    return tally


def reach(tally, label=""):
    return tally.share(f"{label}scalars: reached", f"{label}scalars")


def at_own_code(tally, kind, verdict):
    """Without the lines that have no code, where a probe on a branch only counts."""
    beside = tally[f"{TRACED}{kind}: missed, moved{TRACED_ALONE}"]
    return 100 * tally.total(f"{TRACED}{kind}: {verdict}") / max(
        tally.total(f"{TRACED}{kind}") - beside, 1)


def reach_at_own_code(tally):
    return at_own_code(tally, "scalars", "reached")


def aggregates_shown(tally, how="shown"):
    return tally.share(f"{TRACED}aggregates: {how}", f"{TRACED}aggregates")


def aggregates_at_own_code(tally):
    return at_own_code(tally, "aggregates", "shown")


def members_shown(tally):
    return tally.share(f"{TRACED}members: shown", f"{TRACED}members:")


def summary(tally):
    def figures(label):
        wrong = tally.total(f"{label}wrong")
        return (f"{wrong} wrong of {tally.total(f'{label}values') + wrong} values "
                f"({tally.total(f'{label}values: as readelf')} judged by readelf), "
                f"{reach(tally, label):.2f}% of {tally.total(f'{label}scalars')} scalars")

    return (f"definitions: {figures('')}; kp trace: {figures(TRACED)}, "
            f"{reach_at_own_code(tally):.2f}% at lines with code; "
            f"{aggregates_shown(tally):.2f}% of {tally.total(f'{TRACED}aggregates')} aggregates "
            f"({aggregates_at_own_code(tally):.2f}% at lines with code, "
            f"{aggregates_shown(tally, 'shown, by $vars'):.2f}% by $vars, "
            f"{aggregates_shown(tally, 'in part'):.2f}% more in part), "
            f"{members_shown(tally):.2f}% of their {tally.total(f'{TRACED}members:')} members, "
            f"{tally.total(f'{TRACED}members judged')} members judged; "
            f"{tally.share('lines: accepted', 'lines'):.2f}% of {tally.total('lines')} lines")
