"""Random statements with loops, branches, calls, aliasing and overwrites, and programs made of them."""

import contextlib
import random

PARAMETERS = "Real v, Real& r, const Real& c, Real* p, Pair& s, std::vector<Real>& w, int n"
PURE_BODIES = [
    "return a * b + a;",
    "return 1 / (1 + exp(-sin(a))) * b;",
    "const Real gap = a - b; return gap * gap;",
    "if (a > b) return a * b; return sin(b);",
    "return dot(Vec{a, b} - Vec{b, 1}, Vec{b, a});",
    "Real sum = 0; for (int i = 0; i < 2; ++i) sum += sin(a * i + b); return sum;",
]


class NoSuchName(Exception):
    """The scope has no name of the kind that a construct needs."""


class Scope:
    """What a statement can name. Every array has at least four elements."""

    def __init__(self, **names):
        self.names = {kind: list(each) for kind, each in names.items()}

    def __getattr__(self, kind):
        return self.names.setdefault(kind, [])

    def inner(self):
        return Scope(**self.names)


class Statements:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.count = 0
        self.helpers = []
        self.definitions = ""
        # A stream of its own, so that the marks change nothing else in a program.
        self.marks = random.Random(-seed)
        self.mark_rate = self.marks.choice([0, 0, 0, 0.3])

    def pick(self, *options):
        """Calls one of the functions that the scope has the names for. A false value cannot be picked."""
        options = [option for option in options if option]
        self.random.shuffle(options)
        for option in options:
            with contextlib.suppress(NoSuchName):
                return option()
        raise NoSuchName

    def chance(self, probability):
        return self.random.random() < probability

    def one(self, names):
        if not names:
            raise NoSuchName
        return self.random.choice(names)

    def checkpoint(self, text):
        """Sometimes marks a loop or a function. A loop that `return` leaves cannot be marked."""
        is_allowed = text.startswith("inline") or "return" not in text
        return f"AD_CHECKPOINT {text}" if is_allowed and self.marks.random() < self.mark_rate else text

    def define(self, function):
        self.definitions += self.checkpoint(f"inline {function}\n")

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
        indexed = scope.arrays + scope.pointers + scope.vectors + scope.swapped
        return self.pick(
            lambda: self.one(scope.reals),
            lambda: self.one(scope.reals),
            lambda: f"{self.one(indexed)}[{self.index(scope)}]",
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
                not scope.reals and (lambda: self.one(scope.constants)),
                not scope.reals and (lambda: self.one(scope.constants[-2:])),
                lambda: f"Real({self.random.randrange(1, 9)} / 4.0)",
            )
        a, b = (self.value(scope, self.random.randrange(depth)) for _ in range(2))
        return self.pick(
            lambda: f"({a} {self.one('+-**')} {b})",
            lambda: f"({a} * {b})",
            lambda: f"({a} / (2 + sin({b})))",
            lambda: f"exp(sin(-{a}))",
            lambda: f"({self.integer(scope)} % 2 ? Real({a}) : Real({b}))",
            self.chance(0.5) and (lambda: f"{self.one(['std::max', 'std::min'])}({a}, {b})"),
            self.chance(0.5) and (lambda: f"{self.pure_function()}({a}, {b})"),
            lambda: a,
        )

    def pure_function(self):
        """The name of a small function of two numbers."""
        name = self.fresh("mix")
        a, b = (self.one(["Real", "const Real&"]) for _ in range(2))
        body = self.one(PURE_BODIES + (["a *= b; return sin(a) * a;"] if a == "Real" else []))
        self.define(f"Real {name}({a} a, {b} b) {{ {body} }}")
        return name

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
        if self.chance(0.15):
            loop = f"while ({i}++ < {self.integer(scope)} % 3) {self.block(inner, depth)}"
            return f"{{ int {i} = 0; {self.checkpoint(loop)} }}"
        return self.checkpoint(f"{head} {self.block(inner, depth)}")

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
                if self.chance(0.5)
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

    def define_helper(self):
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
        name, body = self.fresh("g"), self.body(scope, 3)
        self.define(f"Real {name}({PARAMETERS}) {{\nReal* q = p;\n{body}\n}}")
        self.helpers.append(name)

    def entry_body(self, outputs):
        for _ in range(self.one([0, 0, 1, 1, 2])):
            self.define_helper()
        scope = Scope(
            reals=["y", "z"],
            constants=["x[0]", "x[1]", "x[2]", "x[3]"],
            counters=["m"],
            arrays=["a", "b", *outputs],
            pointers=["q"],
            lasting=["a", "b", "w.data()", *outputs],
            pairs=["s"],
            vectors=["w"],
            integers=["n"],
        )
        return (
            "Real y = x[0], z = 2;\nReal a[4] = {x[1], x[2], 1, x[3]}, b[4] = {1, 2, 3, 4}, *q = a;\n"
            "Pair s{x[3], 0.5, 0};\nstd::vector<Real> w(x, x + 4);\nint n = 1;\n" + self.body(scope, 5)
        )
