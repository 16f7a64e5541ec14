"""Seeded C programs of branches, loops and jumps, with one statement on each line.

Their statements come from a small stock, so that compilers find much to merge and hoist.
"""
import random

PRELUDE = """\
#include <stdio.h>
int mode, column, rows;
volatile int sink;
__attribute__((noinline)) int step(int x)
{
\tsink = x;
\treturn (x * 37 + 11) % 101;
}
"""
STOCK = ["column = 0;", "rows++;", "mode = {number};", "sink = {name};", "step({name});",
         "{own} = step({name});", "{own} += {name};", "{own} = {number};", "{own} ^= column;",
         "column += {name};", "step({number});"]
TESTS = ["{name} > {number}", "{name} % 3 == 1", "{name} & 4", "{name} == {number}",
         "step({name}) < 30", "mode == 2", "{name} > 500", "{name} & 1 && rows & 2",
         "{name} < 3 || column > 40"]


class Program:
    def __init__(self, seed, functions=12):
        self.random, self.lines, self.helpers = random.Random(seed), [], []
        for number in range(functions):
            self.function(f"f{number}", is_helper=number < functions // 3)
        calls = "".join(f"\t\tsink = f{number}(i, step(i + {number}));\n"
                        for number in range(functions // 3, functions))
        self.text = (PRELUDE + "".join(self.lines) + "int main(void)\n{\n"
                     f"\tfor (int i = 0; i < 40; i++) {{\n{calls}\t}}\n\treturn 0;\n}}\n")

    def put(self, depth, text):
        pick = self.random.choice
        self.lines.append("\t" * depth + text.format(
            name=pick("abxy"), own=pick("xy"), number=pick((0, 1, 2, 7, 20))) + "\n")

    def function(self, name, is_helper):
        self.put(0, f"{'static inline' if is_helper else '__attribute__((noinline))'} "
                    f"unsigned {name}(unsigned a, unsigned b)")
        self.put(0, "{{")
        self.put(1, "unsigned x = a, y = 0;")
        self.block(1, 1 if is_helper else 3, in_loop=False)
        self.block(1, 1 if is_helper else 2, in_loop=False)
        self.put(0, "out:")
        self.put(1, "return x + y;")
        self.put(0, "}}")
        if is_helper:
            self.helpers.append(name)

    def block(self, depth, room, in_loop, jumps=()):
        for _ in range(self.random.randint(1, 3)):
            nested = [self.choice, self.choice, self.loop, self.switch] * (room > 0)
            self.random.choice([self.plain] * 4 + nested)(depth, room - 1, in_loop)
        if jumps and self.random.random() < 0.35:
            self.put(depth, self.random.choice(jumps))

    def plain(self, depth, room, in_loop):
        calls = [f"{{own}} += {name}({{name}}, b);" for name in self.helpers[-2:]]
        self.put(depth, self.random.choice(STOCK + calls))

    def choice(self, depth, room, in_loop):
        jumps = ["return {name};", "goto out;", *["break;", "continue;"] * in_loop]
        self.put(depth, f"if ({self.random.choice(TESTS)}) {{{{")
        self.block(depth + 1, room, in_loop, jumps)
        if self.random.random() < 0.4:
            self.put(depth, "}} else {{")
            self.block(depth + 1, room, in_loop, jumps)
        self.put(depth, "}}")

    def loop(self, depth, room, in_loop):
        self.put(depth, f"for (unsigned i{depth} = 0; i{depth} < {self.random.choice('ab')} % 5; "
                        f"i{depth}++) {{{{")
        self.put(depth + 1, "{own} = step({name});")
        self.block(depth + 1, room, True)
        self.put(depth, "}}")

    def switch(self, depth, room, in_loop):
        self.put(depth, "switch ({name} % 8) {{")
        for case in self.random.sample(range(9), self.random.randint(2, 6)):
            self.put(depth, f"case {case}:")
            self.block(depth + 1, room - 1, in_loop)
            if self.random.random() < 0.85:
                self.put(depth + 1, "break;")
        self.put(depth, "}}")
