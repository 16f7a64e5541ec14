"""Counts of verdicts, with a few examples of each."""
from collections import Counter

EXAMPLES = 12


class Tally(Counter):
    def __init__(self, counts=(), examples=()):
        super().__init__(counts)
        self.examples = dict(examples)

    @staticmethod
    def sum(tallies):
        whole = Tally()
        for each in tallies:
            whole.merge(each)
        return whole

    def note(self, verdict, example=None):
        self[verdict] += 1
        if example and len(self.examples.setdefault(verdict, [])) < EXAMPLES:
            self.examples[verdict].append(example)

    def merge(self, other):
        self.update(other)
        for verdict, examples in other.examples.items():
            self.examples.setdefault(verdict, []).extend(examples)

    def total(self, prefix):
        return sum(count for verdict, count in self.items() if verdict.startswith(prefix))

    def share(self, part, whole):
        return 100 * self.total(part) / self.total(whole)

    def show(self, title):
        print(f"\n{title}")
        for verdict, count in sorted(self.items()):
            print(f"{count:>10}  {verdict}")

    def explain(self, prefix):
        return "".join(f"\n{verdict}: {example}" for verdict, examples in self.examples.items()
                       if verdict.startswith(prefix) for example in examples)

    def require_none(self, prefix):
        __tracebackhide__ = True
        assert not self.total(prefix), self.explain(prefix)
