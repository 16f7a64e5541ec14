"""What kp's listings offer can be probed, and its index finds what a libdw walk finds."""
import random

from harness.probes import symbols

from .plan import in_parallel, resolve
from .tally import Tally
from .whole_kernel import batches


def sample(items, count):
    items = sorted(items)
    return random.Random(5).sample(items, count) if count and count < len(items) else items


class Listings:
    def __init__(self, kp, *target, source=None):
        self.kp, self.file, self.tally = kp, target, Tally()
        self.target = (*target, "-s", source) if source else target

    def ask(self, *words, **options):
        return self.kp("probe", *self.target, *words, **options)

    def require(self, kind, specs):
        for answer in resolve(self.kp, self.target, specs):
            if answer["sites"]:
                self.tally.note(f"{kind}: can be probed")
            elif kind == "-F name" and "add --shared" in answer["error"]:
                self.tally.note(f"{kind}: can be probed with --shared")
            else:
                self.tally.note(f"fault: {kind} cannot be probed",
                                f"{answer['spec']}: {answer['error']}")

    def check_functions(self, count):
        """Returns the names that it tried."""
        names = sample(self.kp("probe", *self.file, "-F").lines, count)
        for start in range(0, len(names), 5000):
            self.require("-F name", names[start:start + 5000])
        return names

    def check_lines(self, functions):
        """Returns the numbered lines, as points."""
        points = []
        for name in functions:
            result = self.ask("-L", name, "--json", status=None)
            if result.status:
                self.tally.note("-L: no source or no lines", f"{name}: {result.stderr}")
                continue
            listings = result.json()["listings"]
            for listing in listings:
                # The name alone means that line of every function that has the name.
                function = f"{name}@{listing['file']}" if len(listings) > 1 else name
                points += [f"{function}:{line['relative']}" for line in listing["lines"]
                           if line["probeable"]]
        self.require("-L line", points)
        return points

    def check_variables(self, points):
        """Each variable must be read at the very site that it is listed for."""
        listed = [(f"{point} {variable['name']}", site["address"]) for point in points
                  for site in self.ask("-V", point, "--json").json()["sites"][:10]
                  for variable in site["variables"] if variable["readable"]]
        specs = sorted({spec for spec, _ in listed})
        answers = dict(zip(specs, resolve(self.kp, self.target, specs)))
        for spec, address in listed:
            if any(site["address"] == address and site["arguments"]
                   for site in answers[spec]["sites"]):
                self.tally.note("-V variable: can be probed")
            else:
                self.tally.note("fault: -V variable cannot be probed",
                                f"{spec} at {address}: {answers[spec].get('error')}")

    def check(self, names, functions, lines, having_source=""):
        """Takes that many of each; None for all. Lines are of the names that start so."""
        tried = [name for name in self.check_functions(names) if name.startswith(having_source)]
        self.check_variables(sample(self.check_lines(sample(tried, functions)), lines))
        return self.tally


def check_index(kp, option, path, walk, count=None):
    """For `count` names of a C program or a vmlinux; None for all."""
    tally, walked, defined, extra = Tally(), walk.functions(path), symbols(path), {}
    starts = {address for _, address in defined}
    pieces = {address for name, address in defined if ".part." in name or ".cold" in name}
    groups = list(batches({name: len(walked[name]) for name in sample(walked, count)}))

    def work(names):
        return [{int(site.get("values_at", site["address"]), 16): site
                 for site in answer["sites"] + answer["left_out"]}
                for answer in resolve(kp, (option, path), names, "--shared")]

    for names, answers in zip(groups, in_parallel(work, groups)):
        for name, ours in zip(names, answers):
            for address, kind in walked[name]:
                if address in ours:
                    tally.note(f"found: {kind}")
                elif address in pieces or kind == "part":
                    tally.note("no entry: a piece that GCC split off")
                elif kind == "inlined" and any(site["view"] is None for site in ours.values()):
                    tally.note("no entry: a shared one, for which the ways into it stand")
                elif kind == "body" and address not in starts:
                    tally.note("no entry: a weak function that was overridden")
                else:
                    tally.note(f"fault: {kind} missing", f"{name} at {address:#x}")
            for address in ours.keys() - {address for address, _ in walked[name]}:
                extra[f"{address:x}", str(ours[address]["line"])] = (
                    name, address in starts, ours[address]["view"] is None)

    marked = {(address, line) for address, line, _ in walk.rows("lines", path)
              if (address, line) in extra}
    for place, (name, is_symbol, is_on_the_way) in extra.items():
        tally.note("more: a further entry that the line table marks" if place in marked
                   else "more: a symbol of that name" if is_symbol
                   else "more: the way into a copy whose entry is shared" if is_on_the_way
                   else "fault: not in the walk",
                   f"{name} at 0x{place[0]}")
    return tally
