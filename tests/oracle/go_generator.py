"""Seeded Go programs with functions of many signatures, which print what they pass and return.

Every argument, result and assigned value is a global of its own that never changes. The program
prints each word of each global, and a checkpoint says which global a word of a variable came from.
"""
import random
from dataclasses import dataclass, field

INTEGERS = ["int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "int", "uintptr"]
PRELUDE = """package main

import "unsafe"

var sink uint64
var kept interface{}
var cells [1000]int

type code int

func (code) Error() string { return "" }

//go:noinline
func use(n uint64) { sink += n }

//go:noinline
func look(p unsafe.Pointer) { sink += uint64(uintptr(p) & 1) }

//go:noinline
func tell(name string, n uint64) { println(name, n) }

func word(p unsafe.Pointer, index uintptr) uint64 {
\treturn uint64(*(*uintptr)(unsafe.Pointer(uintptr(p) + index*unsafe.Sizeof(index))))
}

func bit(b bool) uint64 {
\tif b {
\t\treturn 1
\t}
\treturn 0
}
"""


@dataclass
class Word:
    """`path` is as kp spells it. `told` and `used` are Go, with {} for the variable."""
    path: str
    told: str
    used: str = ""  # reads this word alone
    is_assignable: bool = False

    def inside(self, step):
        return Word(step + self.path, self.told.replace("{}", "{}" + step),
                    self.used.replace("{}", "{}" + step), self.is_assignable)


@dataclass
class Type:
    name: str
    literal: object  # gives the text of a new value
    words: list


def raw_words(*paths, used=()):
    return [Word(path, f"word(unsafe.Pointer(&{{}}), {index})", dict(used).get(path, ""))
            for index, path in enumerate(paths)]


@dataclass
class Checkpoint:
    kind: str  # "entry", "line" or "return"
    point: str
    sources: dict  # for each of kp's expressions, the name under which the program tells it
    before: dict = field(default_factory=dict)  # the same, before the assignments just above it


class Program:
    def __init__(self, seed, name, functions, has_generics):
        self.random, self.name, self.has_generics = random.Random(seed), name, has_generics
        self.lines, self.declarations, self.tells, self.calls = PRELUDE.split("\n"), [], [], []
        self.checkpoints, self.counter = [], 0
        for number in range(functions):
            self.add_function(number)
        self.text = "\n".join([*self.lines, *self.declarations, "func main() {", *self.calls,
                               *self.tells, "}", ""])

    def fresh(self):
        self.counter += 1
        return self.counter

    def chance(self, share):
        return self.random.random() < share

    def integer(self):
        name = self.random.choice(INTEGERS)
        most = 120 if "8" in name else 30000
        return Type(name, lambda: str(self.fresh() % most + 1),
                    [Word("", "uint64({})", "uint64({})", True)])

    def simple(self):
        length, capacity = (".len", "uint64(len({}))"), (".cap", "uint64(cap({}))")
        return self.random.choice([
            Type("bool", lambda: self.random.choice(["true", "false"]),
                 [Word("", "bit({})", "bit({})", True)]),
            Type("float64", lambda: "1.5", []),
            Type("float32", lambda: "2.5", []),
            Type("complex64", lambda: "1i", []),
            Type("struct{}", lambda: "struct{}{}", []),
            Type("*int", lambda: f"&cells[{self.fresh() % 1000}]",
                 raw_words("", used=[("", "uint64(*{})")])),
            Type("map[int]int", lambda: "map[int]int{1: 2}", raw_words("")),
            Type("func(uint64)", lambda: "use", []),
            Type("error", lambda: f"code({self.fresh() + 300})",
                 raw_words(".tab", ".data", used=[(".tab", "bit({} == nil)")])),
            Type("[]int", lambda: f"cells[{self.fresh() % 300}:{self.fresh() % 300 + 300}]",
                 raw_words(".array", ".len", ".cap", used=[length, capacity])),
            *2 * [Type("string", lambda: '"' + "s" * (self.fresh() % 50 + 1) + '"',
                       raw_words(".str", ".len", used=[length]))],
        ])

    def array(self, depth):
        count, element = self.random.choice([0, 1, 1, 2, 3]), self.type(depth + 1)
        name = f"[{count}]{element.name}"
        return Type(name, lambda: f"{name}{{{', '.join(element.literal() for _ in range(count))}}}",
                    [word.inside(f"[{index}]") for index in range(count) for word in element.words])

    def struct(self, depth):
        name = f"S{self.fresh()}"
        fields = [("_" if self.chance(0.05) else f"F{index}", self.type(depth + 1))
                  for index in range(self.random.choice([1, 2, 2, 3, 3, 4, 4, 5, 6]))]
        self.declarations.append(
            f"type {name} struct {{ {'; '.join(f'{f} {kind.name}' for f, kind in fields)} }}")
        named = [(f, kind) for f, kind in fields if f != "_"]
        return Type(name,
                    lambda: f"{name}{{{', '.join(f'{f}: {kind.literal()}' for f, kind in named)}}}",
                    [word.inside(f".{f}") for f, kind in named for word in kind.words])

    def type(self, depth=0):
        if depth < 2 and self.chance(0.12 if depth else 0.4):
            return self.array(depth) if self.chance(0.2) else self.struct(depth)
        return self.integer() if self.chance(0.55) else self.simple()

    def new_global(self, kind):
        name = f"g{self.fresh()}"
        self.declarations.append(f"var {name} {kind.name} = {kind.literal()}")
        self.tells += [f'\ttell("{name}{word.path}", {word.told.replace("{}", name)})'
                       for word in kind.words]
        return name

    def add_function(self, number):
        Function(self, number).write()


def sources_of(variable, kind, origin):
    return {variable + word.path: origin + word.path for word in kind.words}


class Function:
    def __init__(self, program, number):
        self.program, self.name = program, f"f{number}"
        chance, choice = program.chance, program.random.choice
        self.is_generic = program.has_generics and chance(0.15)
        self.receiver = program.struct(0) if chance(0.25) and not self.is_generic else None
        kinds = [program.type() for _ in range(choice([1, 2, 3, 4, 5, 6, 8, 12]))]
        self.parameters = [("_" if chance(0.08) else f"p{index}", kind, program.new_global(kind))
                           for index, kind
                           in enumerate([self.receiver] * bool(self.receiver) + kinds)]
        kinds = [program.type() for _ in range(choice([0, 1, 1, 2, 3]))]
        names_results = chance(0.4)
        self.results = [((f"r{index}" if chance(0.8) else "_") * names_results, kind,
                         program.new_global(kind)) for index, kind in enumerate(kinds)]
        self.variables = {name: kind for name, kind, _ in self.parameters if name != "_"}
        self.sources = {}
        for name, kind, origin in self.parameters:
            self.sources |= sources_of(name, kind, origin) if name != "_" else {}

    def emit(self, line):
        self.program.lines.append(line)

    def checkpoint(self, statement, before=()):
        self.emit(f"\t{statement}")
        point = f"{self.program.name}:{len(self.program.lines)}"
        self.program.checkpoints.append(Checkpoint("line", point, dict(self.sources), dict(before)))

    def write_head(self):
        declared = [f"{name} {kind.name}" for name, kind, _ in self.parameters]
        arguments = [origin for _, _, origin in self.parameters]
        head, callee = self.name, self.name
        if self.receiver:
            head, callee = f"({declared.pop(0)}) {head}", f"{arguments.pop(0)}.{head}"
        elif self.is_generic:
            head, callee = f"{head}[T any]", f"{head}[int]"
        if self.is_generic and self.program.chance(0.5):
            box = f"B{self.name}"
            self.program.declarations.append(f"type {box}[T any] struct {{ v T; n int8 }}")
            head, callee = f"(b {box}[T]) {self.name}", f"{box}[int]{{}}.{self.name}"
        results = ", ".join(f"{name} {kind.name}" for name, kind, _ in self.results)
        self.emit("//go:noinline")
        self.emit(f"func {head}({', '.join(declared)}) ({results}) {{")
        self.program.calls.append(f"\t{callee}({', '.join(arguments)})")

    def write_body(self):
        program = self.program
        self.checkpoint("sink += 3")
        if program.chance(0.6):
            kind = self.variables["local"] = program.type()
            origin = program.new_global(kind)
            self.emit(f"\tlocal := {origin}")
            self.emit("\t_ = local")
            self.sources |= sources_of("local", kind, origin)
        used = [(name, word) for name, kind in self.variables.items() for word in kind.words
                if word.used and program.chance(0.5)]
        before = dict(self.sources)
        for name, word in used:
            if word.is_assignable and program.chance(0.15):
                origin = program.new_global(self.variables[name]) + word.path
                self.emit(f"\t{name}{word.path} = {origin}")
                self.sources[name + word.path] = origin
        self.checkpoint("use(1)", before)
        for name in self.variables:
            if program.chance(0.1):
                self.emit(f"\tlook(unsafe.Pointer(&{name}))")
            elif program.chance(0.05):
                self.emit(f"\tkept = &{name}")
        self.checkpoint("use(2)")
        for name, word in used:
            self.emit(f"\tuse({word.used.replace('{}', name)})")
        self.emit(f"\treturn {', '.join(origin for _, _, origin in self.results)}")
        self.emit("}")

    def write(self):
        self.write_head()
        passed = dict(self.sources)
        self.program.checkpoints.append(Checkpoint("entry", self.name, passed))
        self.write_body()
        returned = dict(passed)
        for index, (name, kind, origin) in enumerate(self.results):
            returned |= {} if index else sources_of("$retval", kind, origin)
            if name.startswith("r"):
                returned |= sources_of(name, kind, origin)
        self.program.checkpoints.append(Checkpoint("return", f"{self.name}%return", returned))
