"""Differentiates seeded random programs in both modes, and compares them with dual numbers.

random_programs.py FIRST_SEED COUNT     checks that many
random_programs.py SEED                 prints one
"""

import random
import sys
import tempfile
from pathlib import Path

from harness import SANITIZERS, adtool, build_and_run, require

BATCH = 40
PRELUDE = "using std::exp;\nusing std::sin;\nstruct Pair { Real a, b; int n; };\n"
PARAMETERS = "Real v, Real& r, const Real& c, Real* p, Pair& s, std::vector<Real>& w, int n"


class Scope:
    """What a statement can name. Every array has at least four elements."""

    def __init__(self, **names):
        self.names = {kind: list(each) for kind, each in names.items()}

    def __getattr__(self, kind):
        return self.names.setdefault(kind, [])

    def inner(self):
        return Scope(**self.names)


class Program:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.count = 0
        self.helpers = []

    def pick(self, *options):
        """Calls one of the functions; a false value in its place cannot be picked."""
        return self.random.choice([option for option in options if option])()

    def one(self, names):
        return self.random.choice(names)

    def fresh(self, stem):
        self.count += 1
        return f"{stem}{self.count}"

    def integer(self, scope):
        return self.pick(
            lambda: str(self.random.randrange(4)),
            lambda: self.one(scope.counters + scope.integers),
            lambda: f"({self.one(scope.counters + scope.integers)} + {self.one(scope.integers)})",
            lambda: f"{self.one(scope.pairs)}.n",
        )

    def index(self, scope):
        return f"{self.integer(scope)} & 3"

    def array(self, scope):
        return self.pick(
            lambda: self.one(scope.arrays + scope.pointers), lambda: f"{self.one(scope.vectors)}.data()"
        )

    def place(self, scope):
        return self.pick(
            lambda: self.one(scope.reals),
            lambda: self.one(scope.reals),
            lambda: f"{self.one(scope.arrays + scope.pointers + scope.vectors)}[{self.index(scope)}]",
            lambda: f"{self.one(scope.pairs)}.{self.one('ab')}",
        )

    def condition(self, scope):
        return self.pick(
            lambda: f"{self.place(scope)} > {self.value(scope, 1)}",
            lambda: f"{self.integer(scope)} % 2 == 0",
            lambda: f"{self.integer(scope)} > 0 && {self.place(scope)} < 0.3",
        )

    def value(self, scope, depth=2):
        if depth == 0:
            return self.pick(
                lambda: self.place(scope),
                lambda: self.place(scope),
                lambda: self.one(scope.constants),
                lambda: f"Real({self.random.randrange(1, 9)} / 4.0)",
            )
        a, b = (self.value(scope, self.random.randrange(depth)) for _ in range(2))
        return self.pick(
            lambda: f"({a} {self.one('+-**')} {b})",
            lambda: f"({a} * {b})",
            lambda: f"({a} / (2 + sin({b})))",
            lambda: f"exp(sin(-{a}))",
            lambda: f"({self.integer(scope)} % 2 ? Real({a}) : Real({b}))",
            lambda: a,
        )

    def bounded(self, scope):
        return f"sin({self.value(scope)})"

    def call(self, scope):
        arguments = [
            self.value(scope, 1),
            self.place(scope),
            self.pick(lambda: self.place(scope), lambda: self.one(scope.constants)),
        ]
        arguments += [self.array(scope), self.one(scope.pairs), self.one(scope.vectors), self.integer(scope)]
        return f"{self.one(self.helpers)}({', '.join(arguments)})"

    def declaration(self, scope):
        kind, text = self.pick(
            lambda: ("reals", f"Real @ = {self.bounded(scope)};"),
            lambda: ("constants", f"const Real @ = {self.value(scope)};"),
            lambda: ("reals", f"Real& @ = {self.place(scope)};"),
            lambda: ("counters", f"const int @ = {self.index(scope)};"),
            lambda: ("arrays", f"Real @[4] = {{{self.bounded(scope)}, {self.place(scope)}}};"),
            lambda: ("arrays", f"Real* const @ = {self.array(scope)};"),
            lambda: ("pairs", f"Pair @{{{self.bounded(scope)}, {self.place(scope)}, 1}};"),
            lambda: ("vectors", f"std::vector<Real> @(4, {self.bounded(scope)});"),
            lambda: ("vectors", f"std::vector<Real> @ = {self.one(scope.vectors)};"),
            self.helpers and (lambda: ("constants", f"const Real @ = {self.call(scope)};")),
        )
        name = self.fresh(kind[0])
        getattr(scope, kind).append(name)
        return text.replace("@", name)

    def loop(self, scope, depth):
        inner, i = scope.inner(), self.fresh("i")
        inner.counters.append(i)
        inner.exits.extend(["break", "continue"])
        head = self.pick(
            lambda: f"for (int {i} = 0; {i} < 3; ++{i})",
            lambda: f"for (int {i} = {self.index(scope)}; {i} <= 3; ++{i})",
            lambda: f"for (int {i} = 3; {i} >= ({self.index(scope)}); --{i})",
            lambda: f"for (int {i} = 1; {i} < 6; {i} += 2)",
            lambda: f"for (int {i} = 0; {i} < 3 && {self.place(scope)} < 0.9; ++{i})",
        )
        return f"{head} {self.block(inner, depth)}"

    def choice(self, scope, depth):
        then, otherwise = (self.block(scope.inner(), depth) for _ in range(2))
        return f"if ({self.condition(scope)}) {then} else {otherwise}"

    def statement(self, scope, depth):
        deeper = depth > 0
        return self.pick(
            lambda: f"{self.place(scope)} {self.one(['=', '+=', '-=', '*='])} {self.bounded(scope)};",
            lambda: f"{self.place(scope)} {self.one(['=', '*='])} {self.bounded(scope)};",
            lambda: f"{self.place(scope)} = {self.pick(lambda: self.place(scope), lambda: '0.5')};",
            lambda: self.declaration(scope),
            lambda: self.declaration(scope),
            lambda: self.pick(
                lambda: f"{self.one(scope.integers)} = ({self.integer(scope)} + 1) & 7;",
                lambda: f"++{self.one(scope.pairs)}.n;",
                lambda: f"{self.one(scope.pairs)} = {self.one(scope.pairs)};",
                lambda: f"{self.one(scope.pairs)} = Pair{{{self.place(scope)}, {self.place(scope)}, 2}};",
                lambda: f"std::swap({self.place(scope)}, {self.place(scope)});",
                lambda: f"{self.one(scope.pointers)} = {self.one(scope.lasting)};",
            ),
            self.helpers and (lambda: f"{self.call(scope)};"),
            lambda: (
                f"if ({self.condition(scope)}) {self.one(scope.exits + ['return ' + self.bounded(scope)])};"
                if self.random.random() < 0.5
                else ";"
            ),
            deeper and (lambda: self.loop(scope, depth - 1)),
            deeper and (lambda: self.choice(scope, depth - 1)),
        )

    def block(self, scope, depth):
        return (
            "{\n" + "\n".join(self.statement(scope, depth) for _ in range(self.random.randint(1, 4))) + "\n}"
        )

    def body(self, scope, length):
        lines = [self.statement(scope, 2) for _ in range(length)]
        terms = " + ".join(f"{self.place(scope)} * {self.place(scope)}" for _ in range(3))
        return "\n".join([*lines, f"return sin({terms});"])

    def text(self):
        text = ""
        for name in ("g", "h")[: self.random.randint(0, 2)]:
            scope = Scope(
                reals=["v", "r"],
                constants=["c"],
                pointers=["q"],
                arrays=["p"],
                lasting=["p", "w.data()"],
                pairs=["s"],
                vectors=["w"],
                integers=["n"],
            )
            text += f"inline Real {name}({PARAMETERS}) {{\nReal* q = p;\n{self.body(scope, 3)}\n}}\n"
            self.helpers.append(name)
        scope = Scope(
            reals=["y", "z"],
            constants=["x[0]", "x[1]", "x[2]", "x[3]"],
            arrays=["a", "b"],
            pointers=["q"],
            lasting=["a", "b", "w.data()"],
            pairs=["s"],
            vectors=["w"],
            integers=["n"],
        )
        return text + (
            "inline Real f(const Real* x) {\nReal y = x[0], z = 2;\n"
            "Real a[4] = {x[1], x[2], 1, x[3]}, b[4] = {1, 2, 3, 4}, *q = a;\n"
            "Pair s{x[3], 0.5, 0};\nstd::vector<Real> w(x, x + 4);\nint n = 1;\n"
            + self.body(scope, 6)
            + "\n}\n"
        )


def check(seeds):
    programs = "".join(f"namespace p{seed} {{\n{Program(seed).text()}}}\n" for seed in seeds)
    calls = "".join(f"+ dual::compare({n}, dual::p{n}::f, p{n}::f_grad, p{n}::f_jvp)\n" for n in seeds)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "model.h").write_text(
            f"#pragma once\n#include <cmath>\n#include <vector>\nusing Real = double;\n{PRELUDE}{programs}"
        )
        (folder / "main.cpp").write_text(
            f'#include "dual.h"\n#include "model.ad.cpp"\nnamespace dual {{\n{PRELUDE}{programs}}}\n'
            f"int main() {{ return (0 {calls}) != 0; }}\n"
        )
        require(
            adtool(
                "generate", folder / "model.h", "-o", folder, "--function", "f", "--mode", "reverse,forward"
            )
        )
        build_and_run(folder, folder / "main.cpp", "-w", *SANITIZERS)


if __name__ == "__main__":
    first, *count = map(int, sys.argv[1:])
    if not count:
        print(Program(first).text())
    for start in range(first, first + sum(count), BATCH):
        check(range(start, min(start + BATCH, first + count[0])))
        print(f"programs {first} to {min(start + BATCH, first + count[0]) - 1} agree", flush=True)
