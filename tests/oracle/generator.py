"""Seeded C programs that know their answers.

Built with -DTELLING, a program prints the value of everything in sight at each checkpoint. Built
without, the checkpoints are empty and it prints only what it passes to pass(). That build is the
one to probe: there, as in real code, statements fold into each other and share addresses.
"""
import random
from dataclasses import dataclass

INTEGERS = ["signed char", "unsigned char", "short", "unsigned short", "int", "int", "unsigned",
            "long", "long", "unsigned long"]
RECORDS = {
    "struct tiny": ["a", "b"],
    "struct pair": ["a", "b"],
    "struct mixed": ["a", "b"],
    "struct flags": ["a", "b", "c", "d"],
    "struct large": ["a", "in.a", "in.b", "row[0]", "row[2]"],
}
LINKAGES = ["static inline __attribute__((always_inline))", "static inline",
            "static __attribute__((noinline))", "__attribute__((noinline))"]
BUILDS = [("gcc", "-O2"), ("clang", "-O0"), ("gcc", "-Os -gdwarf-4"), ("clang", "-O2"),
          ("gcc", "-O0 -gdwarf-4"), ("gcc", "-O2 -flto"), ("clang", "-Os -gdwarf-4"),
          ("gcc", "-O3 -fno-omit-frame-pointer -no-pie"), ("clang", "-O2 -flto")]
PRELUDE = """\
#include <stdio.h>
#ifdef TELLING
#define TELL(number, ...) \\
  { long told[] = { 0, ##__VA_ARGS__ }; printf("tell %d", number); \\
    for (unsigned n = 1; n < sizeof(told) / 8; n++) printf(" %ld", told[n]); puts(""); }
#else
#define TELL(...)
#endif
typedef unsigned long U;
struct tiny { signed char a; unsigned short b; };
struct pair { long a; int b; };
struct mixed { double ratio; int a; short b; };
struct flags { unsigned a : 3; unsigned b : 11; unsigned char c : 1; unsigned long d : 37; };
struct large { int a; struct pair in; short row[3]; };
volatile long source = 1234567;
volatile long shared = 5;
long sum;
__attribute__((noinline)) U pass(U first, U second)
{ printf("pass %lu %lu\\n", first, second); return first * 7 + second + source; }
__attribute__((noinline)) void escape(void *pointer)
{ __asm__ volatile("" : : "r"(pointer) : "memory"); }
""".splitlines()


@dataclass
class Checkpoint:
    kind: str  # "entry", "return", "call" for a line that calls pass(), or "statement"
    point: str
    expressions: list


@dataclass
class Function:
    name: str
    linkage: str
    result: str
    parameters: list


def parts(name, kind):
    """The integers that a variable holds or points to."""
    if kind.endswith("*"):
        return [f"{name}->{member}" for member in RECORDS[kind[:-2]]]
    if kind.endswith("]"):
        return [f"{name}[0]", f"{name}[1]"]
    if kind in RECORDS:
        return [f"{name}.{member}" for member in RECORDS[kind]]
    return [name] if kind in INTEGERS else []


class Program:
    def __init__(self, seed, file, functions=6):
        self.random, self.file = random.Random(seed), file
        self.lines, self.checkpoints, self.functions = list(PRELUDE), [], []
        self.scopes, self.serial = [{"shared": "long"}], 0
        for number in range(functions):
            self.function(f"f{number}", LINKAGES[(seed + number) % len(LINKAGES)])
        self.main()

    @property
    def text(self):
        return "\n".join(self.lines) + "\n"

    def variables(self):
        return {name: kind for scope in self.scopes for name, kind in scope.items()}

    def integers(self, without=None):
        return [text for name, kind in self.variables().items() if name != without
                for text in parts(name, kind)]

    def checkpoint(self, kind, point, expressions, told=None):
        self.checkpoints.append(Checkpoint(kind, point, expressions))
        return f"TELL({', '.join([str(len(self.checkpoints) - 1), *(told or expressions)])})"

    def emit(self, text, kind="statement", declares=None):
        tell = self.checkpoint(kind, f"{self.file}:{len(self.lines) + 1}", self.integers(declares))
        self.lines.append(f"{tell} {text}")

    def number(self, without=None):
        first, second = (f"(U){self.random.choice(self.integers(without))}" for _ in range(2))
        constant = self.random.randrange(2, 300)
        return self.random.choice([first, first, f"{first} + {constant}", f"{first} + {second}",
                                   f"{first} * {constant} ^ {second}", f"{first} >> 3",
                                   f"(U)-{constant}", f"(U)source * {constant}"])

    def value(self, kind, without=None):
        same = [name for name, each in self.variables().items() if each == kind and name != without]
        if kind in INTEGERS or kind == "double":
            return f"({kind})({self.number(without)})"
        if same and self.random.random() < 0.6:
            return self.random.choice(same)
        if kind.endswith("*"):
            return f"&{self.value(kind[:-2])}"
        members = (f".{member} = {self.number(without)}" for member in RECORDS[kind])
        return f"({kind}){{ {', '.join(members)} }}"

    def fresh(self):
        """A new name, or one that hides a variable of an outer scope."""
        outer = [name for name in self.variables() if name not in self.scopes[-1]]
        self.serial += 1
        return self.random.choice(outer) if outer and self.random.random() < 0.4 and (
            len(self.scopes) > 2) else f"v{self.serial}"

    def declare(self):
        name = self.fresh()
        kind = self.random.choice([*INTEGERS, *RECORDS])
        self.emit(f"{kind} {name} = {self.value(kind, name)};", declares=name)
        self.scopes[-1][name] = kind

    def array(self):
        """Of variable length, or aligned beyond the stack; both together need a second frame."""
        name, kind = self.fresh(), self.random.choice(INTEGERS)
        shape = self.random.choice(["[2 + (source & 7)]", "[4] __attribute__((aligned(64)))"])
        self.lines.append(f"{kind} {name}{shape}; {name}[0] = {self.number(name)}; "
                          f"{name}[1] = {self.number(name)}; escape({name});")
        self.scopes[-1][name] = f"{kind}[]"

    def assign(self):
        targets = [text for text in self.integers("shared") if not text.startswith("turn")]
        self.emit(f"{self.random.choice(targets or ['sum'])} = {self.number()};")

    def report(self):
        self.emit(f"pass({self.number()}, {self.number()});", "call")

    def call(self):
        if not self.functions or not self.calls_left:
            return self.report()
        self.calls_left -= 1
        callee = self.random.choice(self.functions)
        sink = self.random.choice(["", "sum += "])
        self.emit(f"{sink}{callee.name}({', '.join(map(self.value, callee.parameters))});")

    def block(self):
        if len(self.scopes) > 3:
            return self.assign()
        turn = f"turn{len(self.lines)}"
        head = self.random.choice(["", f"if (({self.number()}) % 3) ",
                                   f"for (int {turn} = 0; {turn} < source % 5; {turn}++) "])
        self.lines.append(f"{head}{{")
        self.scopes.append({turn: "int"} if turn in head else {})
        self.statements(self.random.randint(2, 4))
        self.scopes.pop()
        self.lines.append("}")

    def statements(self, count):
        for _ in range(count):
            self.random.choice([self.declare, self.declare, self.declare, self.assign, self.assign,
                                self.report, self.call, self.call, self.block, self.block,
                                self.array])()
        self.report()

    def function(self, name, linkage):
        kinds = [*INTEGERS, *RECORDS, "double", "struct large *", "struct flags *"]
        parameters = self.random.choices(kinds, k=self.random.choice([1, 2, 3, 4, 8, 10]))
        result = self.random.choice(INTEGERS)
        self.scopes.append({f"p{number}": kind for number, kind in enumerate(parameters)})
        declared = ", ".join(f"{kind} {name}" for name, kind in self.scopes[-1].items())
        self.lines += [f"{linkage} {result} {name}({declared})", "{",
                       self.checkpoint("entry", name, self.integers())]
        self.calls_left = 2
        self.statements(self.random.randint(3, 6))
        self.emit(f"{result} result = {self.value(result)};")
        if "noinline" in linkage:
            self.lines.append(self.checkpoint("return", f"{name}%return", ["$retval"], ["result"]))
        self.lines += ["return result;", "}"]
        self.scopes.pop()
        self.functions.append(Function(name, linkage, result, parameters))

    def main(self):
        # A probe cannot read a page that the program has not touched.
        self.lines += ["int main(void)", "{", "long input = shared += source;"]
        self.scopes.append({"input": "long"})
        for callee in self.functions:
            sink = self.random.choice(["", "input += "])
            for _ in range(2):
                self.lines.append(
                    f"{sink}{callee.name}({', '.join(map(self.value, callee.parameters))});")
        self.lines += ["return 0;", "}"]
