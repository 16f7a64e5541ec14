"""Inside gdb: how much of what it prints at an in_gdb.Stop kp shows too."""
import re
from collections import defaultdict

from . import layout, members, stopped, traced
from .members import attempt

MADE_UP = re.compile(r"__(PRETTY_FUNCTION__|FUNCTION__|func__|begin\d*|end\d*)")  # by compilers


def printed_members(stop, name):
    """The paths that gdb has a value for, which holds at this view."""
    root, known = stop.node_by_gdb(name, []), stop.known_dies(name)
    if root and stop.symbols[name].type.strip_typedefs().code in stopped.POINTERS:
        root = attempt(lambda: root.target)
    paths = list(root.printed()) if root else []
    for die in known:
        entry = stop.entry_here(die)
        # gdb makes up zeros for what lies past the last piece.
        described = sum(map(int, re.findall(r"DW_OP_piece: (\d+)", entry.expression))
                        ) if entry and not stop.changes_here(die) else 0
        if described or stop.changes_here(die):
            nodes = stop.nodes_by_readelf(die, [], described)
            if nodes and all(nodes):
                paths = [path for path in paths if members.is_alike(nodes, path)]
    return paths


def miss(stop, kind, name, is_planned):
    """The verdict on a variable that kp does not show, and its detail."""
    symbol, known = stop.symbols[name], stop.known_dies(name)
    codes = {each["expression"]: each["code"] for each in stop.site["omitted"]}
    if any(map(stop.changes_here, known)) and not any(map(stop.entry_here, known)):
        return "apart: gdb prints what a later statement assigns", name
    if symbol.line > stop.site["line"] and not symbol.is_argument and name not in codes:
        return "apart: gdb prints a variable that is declared later", name
    code = "unavailable" if is_planned else codes.get(name) or codes.get("$vars", "not mentioned")
    places = [entry.expression for entry in map(stop.entry_here, known) if entry]
    return f"{kind}: missed, {code}{stop.site.get('where', '')}", f"{name} {places}"


def measure_aggregate(stop, name, tries):
    """`tries` has the members that $vars shows, and then those that its name alone does."""
    paths = printed_members(stop, name)
    missed = min((members.lacking(paths, shown) for shown in tries), key=len, default=paths)
    if not paths:
        return
    if not missed:
        verdict, detail = "aggregates: shown, " + (
            "by name" if members.lacking(paths, tries[0]) else "by $vars"), name
    elif any(tries):
        verdict, detail = "aggregates: in part", f"{name} lacks {missed[:3]}"
    else:
        verdict, detail = miss(stop, "aggregates", name, bool(tries))
    stop.note(verdict, detail)
    if verdict.startswith("aggregates"):
        stop.tally[f"{stop.site['label']}members: shown"] += len(paths) - len(missed)
        stop.tally[f"{stop.site['label']}members: missed"] += len(missed)


def measure(stop, recorded):
    is_traced, ours = "entry" in stop.site, defaultdict(list)
    for argument, shown in recorded if is_traced else ():
        tries = ours[layout.split_access(argument["expression"])[0]]
        tries += [[]] * (not tries and "by_name" in argument)
        tries.append([member for member in shown if member.value is not traced.Unavailable])
    reached = {name for name in ours if any(ours[name])} if is_traced else {
        argument["expression"] for argument in stop.site["arguments"]}
    for name, symbol in stop.symbols.items():
        if name.startswith(("__for_", "__range")):
            continue
        if is_traced and members.is_aggregate(symbol.type) and not MADE_UP.fullmatch(name):
            measure_aggregate(stop, name, ours[name])
        if symbol.type.strip_typedefs().code not in stopped.SCALARS or (
                stop.by_gdb(name, []) is None):
            continue
        if name in reached:
            stop.note(f"scalars: reached{stop.site.get('where', '')}", name)
        else:
            stop.note(*miss(stop, "scalars", name, bool(ours[name])))
