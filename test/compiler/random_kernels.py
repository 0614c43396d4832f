"""Random programs in the shapes of numerical kernels, which the compiler's optimisations act on.

Now and then a stray statement or operand spoils a shape, so that an optimisation must not fire.
"""

from random_statements import Scope, Statements


class Kernels(Statements):
    def __init__(self, seed):
        super().__init__(seed)
        self.spoiling = self.one([0, 0, 0.1, 0.3])
        # In the style of C, a function declares its variables at the top, and its loops share counters.
        self.is_c_style = self.chance(0.25)
        self.top = {}

    def with_declarations(self, make_body):
        outer, self.top = self.top, {}
        body = make_body()
        declarations, self.top = "".join(self.top.values()), outer
        return declarations + body

    def stray(self, scope):
        return self.statement(scope, 0) + "\n" if self.chance(self.spoiling) else ""

    def term(self, scope, *wanted):
        """A value of the expressions `wanted`, and of what the loop leaves alone."""
        reads = scope if self.chance(self.spoiling) else Scope(constants=scope.constants[-6:])
        term = self.value(reads, self.one([1, 1, 2]))
        for each in wanted:
            term = self.one(["{} * {}", "{} * {}", "({} + {})", "sin({} - {})"]).format(each, term)
        return term

    def head(self, i, scope):
        """A loop over some of the indices 0 to 3."""
        inner = scope.counters[-1]
        return self.one(
            [
                f"for (int {i} = 0; {i} < m; ++{i})",
                f"for (int {i} = 0; {i} < m; ++{i})",
                f"for (int {i} = 0; {i} < 4; ++{i})",
                f"for (int {i} = 0; {i} < ({inner} & 3); ++{i})",
                f"for (int {i} = 1; {i} + 1 < m; ++{i})",
                f"for (int {i} = m - 1; {i} >= 0; --{i})",
                f"for (int {i} = 0; {i} < m; {i} += 2)",
            ]
        )

    def each(self, scope, body, head=None):
        """A loop whose body is `body(inner scope, counter)`."""
        inner, i = scope.inner(), f"k{len(scope.counters)}" if self.is_c_style else self.fresh("i")
        head = head.replace("@", i) if head else self.head(i, scope)
        if self.is_c_style:
            head = head.replace("(int ", "(")
            self.top[i] = f"int {i} = 0;\n"
        inner.counters.append(i)
        inner.constants.extend([f"x[{i}]", f"x[{i} + 4]"])
        inner.exits.extend(["break", "continue"])
        return self.checkpoint(f"{head} {{\n{self.stray(inner)}{body(inner, i)}\n{self.stray(inner)}}}\n")

    def whole(self, scope, body):
        return self.each(scope, body, "for (int @ = 0; @ < 4; ++@)")

    def constant(self, scope, text):
        name = self.fresh("c")
        scope.constants.append(name)
        return self.declare(name, text) if self.is_c_style else f"const Real {name} = {text};\n"

    def declare(self, name, start):
        if not self.is_c_style:
            return f"Real {name} = {start};\n"
        is_carried = self.chance(self.spoiling)
        self.top[name] = f"Real {name} = 0.5;\n" if is_carried or self.chance(0.3) else f"Real {name};\n"
        if is_carried:
            return self.one([f"{name} = sin({name}) + {start};\n", f"if (x[2] > 0.5) {name} = {start};\n"])
        return f"{name} = {start};\n"

    def variable(self, scope, start):
        name = self.fresh("r")
        scope.reals.append(name)
        return name, self.declare(name, start)

    def buffer(self, scope):
        """An array of four numbers: its name, a pointer to it, and its declaration."""
        name, start = self.fresh("t"), self.one(scope.constants)
        kind, pointer, text = self.one(
            [
                ("arrays", name, f"Real {name}[4] = {{}};"),
                ("arrays", name, f"Real {name}[4] = {{{start}, 1, x[5], x[6]}};"),
                ("vectors", f"{name}.data()", f"std::vector<Real> {name}(4);"),
                ("vectors", f"{name}.data()", f"std::vector<Real> {name}(x + 2, x + 6);"),
                ("swapped", f"{name}.data()", f"std::array<Real, 4> {name}{{1, {start}}};"),
            ]
        )
        getattr(scope, kind).append(name)
        return name, pointer, text + "\n"

    def add(self, scope, total, *wanted):
        term = self.term(scope, *wanted)
        return self.pick(
            *[lambda: f"{total} += {term};"] * 4,
            lambda: f"{total} -= {term};",
            lambda: f"{total} = {total} + {term};",
            lambda: f"if ({self.one(scope.constants)} > 0.4) {total} += {term};",
            self.spoiling and (lambda: f"{total} = 0.5 * {total} + {term};"),
            self.spoiling and (lambda: f"{total} += sin({total}) * {term};"),
            self.spoiling and (lambda: f"{total} = {term};"),
        )

    def early_exit(self, scope, total):
        leave = self.one(["break", "continue", f"return {total}", f"return {total} * {self.term(scope)}"])
        return (
            f"if ({self.one([*scope.constants[-3:], total])} > 0.9) {leave};\n" if self.chance(0.12) else ""
        )

    def summation(self, scope, total, depth):
        def body(inner, i):
            text = self.constant(inner, self.term(inner)) if self.chance(0.5) else ""
            text += self.early_exit(inner, total)
            if depth > 0 and self.chance(0.6):
                return text + self.motif(inner, total, depth - 1)
            return text + self.add(inner, total, inner.constants[-1]) + self.early_exit(inner, total)

        loop = self.each(scope, body)
        if self.is_c_style and self.chance(self.spoiling):
            return loop + f"{total} += x[1] * k{len(scope.counters)};\n"
        return loop

    def inner_sum(self, scope, total, depth):
        part, text = self.variable(scope, self.one(["0", self.one(scope.constants)]))
        text += self.summation(scope, part, depth - 1)
        return text + self.add(scope, total, self.one([part, f"log(1 + {part} * {part})"]))

    def fill(self, scope, name, pointer):
        """Overwrites a buffer wholly, partly or conditionally, or updates it."""

        def write(inner, i):
            return f"{name}[{i}] = {self.term(inner, f'x[{i}]')};"

        def by_call():
            function, operator = self.fresh("fill"), self.one(["=", "=", "+="])
            self.define(
                f"void {function}(const Real* in, Real scale, int n, Real* to) {{\n"
                "for (int r = 0; r < n; ++r) {\nReal sum = scale;\n"
                "for (int c = 0; c < n; ++c) sum += sin(in[(r + c) & 3] * scale);\n"
                f"to[r] {operator} sum;\n}}\n}}"
            )
            source = self.pick(lambda: "x", lambda: "x + 4", lambda: self.array(scope))
            return f"{function}({source}, {self.term(scope)}, {self.one('4m')}, {pointer});\n"

        return self.pick(
            lambda: self.whole(scope, write),
            lambda: self.whole(scope, write),
            lambda: self.each(scope, write),
            lambda: self.whole(scope, lambda inner, i: f"if (x[{i}] > {self.term(scope)}) {write(inner, i)}"),
            lambda: f"if ({self.one(scope.counters)} % 2 == 0) {{ {self.whole(scope, write)} }}",
            lambda: self.each(
                scope, lambda inner, i: f"{name}[{i}] = sin({self.term(inner, f'{name}[{i}]')});"
            ),
            lambda: self.each(scope, lambda inner, i: f"{name}[{i}] += {self.term(inner)};"),
            lambda: self.whole(scope, lambda inner, i: f"{name}[{i}] = sin({name}[({i} + 3) & 3]) * x[{i}];"),
            lambda: f"std::fill({pointer}, {pointer} + {self.one('4m')}, {self.term(scope)});\n",
            by_call,
        )

    def drain(self, scope, total, name):
        def body(inner, i):
            element = f"{name}[{self.one([i, i, f'3 - {i}'])}]"
            return self.add(inner, total, *[element] * self.one([1, 2]))

        return self.one([self.each, self.whole])(scope, body)

    def scratch(self, scope, total, depth):
        is_inside = self.chance(0.25)
        outside = None if is_inside else self.buffer(scope)

        def body(inner, i):
            name, pointer, text = outside or self.buffer(inner)
            steps = [self.fill(inner, name, pointer) for _ in range(self.one([1, 1, 2]))]
            steps.insert(0 if self.chance(0.15) else len(steps), self.drain(inner, total, name))
            return (text if is_inside else "") + self.early_exit(inner, total) + "".join(steps)

        loop = self.each(scope, body)
        if is_inside:
            return loop
        return outside[2] + loop + (self.drain(scope, total, outside[0]) if self.chance(0.25) else "")

    def table(self, scope, total, depth):
        """Filled once, and then only read."""
        name, pointer, text = self.buffer(scope)
        text += self.fill(scope, name, pointer)
        scope.constants.extend(f"{name}[{index}]" for index in (f"{scope.counters[-1]} & 3", 2))
        return text + self.each(scope, lambda inner, i: self.drain(inner, total, name))

    def stencil(self, scope, total, depth):
        now, then = self.fresh("now"), self.fresh("next")
        text = self.one(
            [
                f"std::vector<Real> {now}(x, x + 4), {then} = {now};\n",
                f"std::array<Real, 4> {now}{{x[0], x[1], x[2], x[3]}}, {then}{{}};\n",
                f"Real {now}_[4] = {{x[4], 1, x[5], 2}}, {then}_[4] = {{}};\n"
                f"Real *{now} = {now}_, *{then} = {then}_;\n",
            ]
        )
        scope.swapped.extend([now, then])
        turn = self.pick(
            *[lambda: f"std::swap({now}, {then});"] * 3,
            lambda: f"if ({scope.counters[-1]} != 1) std::swap({now}, {then});",
            lambda: f"for (int k = 0; k < 4; ++k) {now}[k] = {then}[k];",
            "std" in text and (lambda: f"{now} = {then};"),
        )

        def update(inner, i):
            to = now if self.chance(self.spoiling) else then
            flux = f"({now}[{i} - 1] - 2 * {now}[{i}] + {now}[{i} + 1])"
            flux = self.one([flux, flux, f"sin({flux} * {now}[{i}])"])
            return f"{to}[{i}] = {now}[{i}] + 0.2 * {self.one([f'x[{i} + 4]', 'x[7]', '1.5'])} * {flux};"

        def step(inner, t):
            text = self.each(inner, update, f"for (int @ = 1; @ + 1 < {self.one('4m')}; ++@)") + turn
            return text + (self.add(inner, total, f"{now}[1]") if self.chance(0.3) else "")

        return text + self.each(scope, step) + self.drain(scope, total, self.one([now, now, now, then]))

    def argmax(self, scope, total, depth):
        top, text = self.variable(scope, self.one(["x[0]", "-1e3", self.term(scope)]))
        best = self.fresh("best")
        values = "x"
        if self.chance(0.4):
            values, pointer, declaration = self.buffer(scope)
            text += declaration + self.fill(scope, values, pointer)

        def body(inner, i):
            candidate = self.one([f"{values}[{i}]", f"{values}[{i}]", self.term(inner, f"x[{i}]")])
            return self.one(
                [
                    f"if ({candidate} > {top}) {top} = {candidate};",
                    f"if ({candidate} >= {top}) {{ {top} = {candidate}; {best} = {i}; }}",
                    f"{top} = std::max({top}, {candidate});",
                    f"{top} = {candidate} > {top} ? {candidate} : {top};",
                    f"if ({candidate} > 0.4) {top} = {values}[3 - {i}];",
                    f"if (x[{i}] < x[{best}]) {best} = {i};",
                    f"if ({candidate} > {top}) {top} = sin({top}) + {candidate};",
                    f"if ({candidate} > {top}) {{ {total} += sin({top}); {top} = {candidate}; }}",
                ]
            )

        text += f"int {best} = 0;\n" + self.each(scope, body)
        if values != "x" and self.chance(0.5):
            text += self.fill(scope, values, pointer)
        scope.constants.append(f"x[{best}]")
        return text + self.each(scope, lambda inner, i: self.add(inner, total, f"exp(sin(x[{i}] - {top}))"))

    def recurrence(self, scope, total, depth):
        state, text = self.variable(scope, self.term(scope))

        def body(inner, i):
            term = f"sin({self.term(inner)})"
            update = self.one(
                [f"= sin({state}) * {term}", f"*= {term}", f"= 0.5 * {state} + {term}", f"= {term}"]
            )
            steps = [f"{state} {update};\n", self.add(inner, total, state) if self.chance(0.7) else ""]
            self.random.shuffle(steps)
            return "".join(steps) + self.early_exit(inner, total)

        return text + self.each(scope, body) + (self.add(scope, total, state) if self.chance(0.6) else "")

    def particles(self, scope, total, depth):
        at = self.fresh("at")
        text = self.one([f"std::vector<Vec> {at}(4);\n", f"Vec {at}[4];\n"])
        text += f"for (int k = 0; k < 4; ++k) {at}[k] = position(x, k);\n"

        def pair(inner, i, j):
            gap = self.fresh("gap")
            text = f"const Vec {gap} = {at}[{i}] - {at}[{j}];\n"
            text += self.constant(inner, f"1 / (1 + dot({gap}, {gap}))")
            if self.chance(self.spoiling + 0.1):
                text += f"{at}[{self.one([i, j])}].push({gap}, {inner.constants[-1]});\n"
            return text + self.add(inner, total, inner.constants[-1])

        return text + self.each(scope, lambda outer, i: self.each(outer, lambda inner, j: pair(inner, i, j)))

    def matrix(self, scope, total, depth):
        """A nest with affine indices, which may write the array that it reads."""
        cells = self.fresh("cells")
        text = self.one([f"Real {cells}[21];\n", f"std::vector<Real> {cells}(21);\n"])
        text += f"for (int k = 0; k < 21; ++k) {cells}[k] = x[k & 7] * (0.1 * k - 0.95);\n"

        def cell(i, j):
            indices = ["4 * I + J", "4 * I + J", "4 * J + I", "I + J", "I * (I + 1) / 2 + J", "4 * I + J + 1"]
            index = self.one(
                [*indices, "4 * (I + 1) + J", "4 * I + J + 5", "15 - 4 * I - J", "2 * I + J", "I", "J"]
            )
            return f"{cells}[{index.replace('I', i).replace('J', j)}]"

        def body(inner, i, j):
            if self.chance(0.4):
                return self.add(inner, total, cell(i, j))
            to = f"{cells}[4 * {i} + {j} + 5]" if self.chance(0.3) else cell(i, j)
            reads = [cell(i, j) for _ in range(self.one([1, 2]))]
            return f"{to} {self.one(['=', '=', '+=', '*='])} sin({self.term(inner, *reads)});"

        for _ in range(self.one([1, 2])):
            text += self.each(scope, lambda outer, i: self.each(outer, lambda inner, j: body(inner, i, j)))
        return text + f"for (int k = 0; k < 21; ++k) {total} += sin({cells}[k] + k);\n"

    def wide_stencil(self, scope, total, depth):
        """Reaches up to two cells to either side, on rows that may be too short to have an inside."""
        now, then = self.fresh("row"), self.fresh("row")
        text = f"std::vector<Real> {now}(x, x + 8), {then}(8, x[3]);\n"
        offsets = self.random.sample(range(-2, 3), self.one([2, 3]))
        before, after = max(0, -min(offsets)), max(0, *offsets)
        head = f"for (int @ = {before}; @ + {after} < {self.one(['8', '2 * m', 'm'])}; ++@)"

        def update(i):
            cells = [f"{now}[{i} {'-' if by < 0 else '+'} {abs(by)}]" for by in offsets]
            flux = self.one([f"0.3 * ({' - '.join(cells)})", f"sin({' * '.join(cells)})"])
            to = now if self.chance(self.spoiling) else then
            return f"{to}[{i}] {self.one(['=', '=', '+='])} {self.one([f'x[{i}]', 'x[7]', '1'])} * {flux};"

        def step(inner, t):
            i = self.fresh("i")
            loop = f"{head.replace('@', i)} {update(i)}\n"
            return loop + self.one([f"std::swap({now}, {then});"] * 3 + [f"{now} = {then};"])

        return text + self.each(scope, step) + f"for (int k = 0; k < 8; ++k) {total} += sin({now}[k] + k);\n"

    def call_of_kernel(self, scope, total, depth):
        name, inner = self.fresh("part"), Scope(constants=["x[0]", "scale"], counters=["m"], reals=["sum"])
        body = self.with_declarations(lambda: self.motif(inner, "sum", depth - 1))
        self.define(f"Real {name}(const Real* x, Real scale, int m) {{\nReal sum = 0;\n{body}return sum;\n}}")
        return self.add(scope, total, f"{name}(x, {self.term(scope)}, m)")

    def motif(self, scope, total, depth):
        """Statements that add into `total`."""
        simple = [self.summation, self.summation, self.inner_sum, self.argmax, self.recurrence]
        large = [self.scratch, self.scratch, self.table, self.stencil, self.particles, self.matrix]
        large += [self.wide_stencil, self.call_of_kernel]
        return self.one(simple + (large if depth > 0 else []))(scope, total, depth) + "\n"

    def entry_body(self, outputs):
        return self.with_declarations(lambda: self.steps(outputs))

    def steps(self, outputs):
        scope = Scope(constants=["x[0]", "x[5]"], counters=["m"], arrays=outputs)
        text = self.constant(scope, self.term(scope)) if self.chance(0.4) else ""
        total, declaration = self.variable(scope, self.one(["0", "0", "0", self.term(scope)]))
        text += declaration
        steps = [self.motif] * self.one([1, 1, 1, 2])
        steps += [lambda *_: self.fill(scope, "out", "out"), lambda *_: self.drain(scope, total, "out")][
            : len(outputs) * self.one([1, 2])
        ]
        self.random.shuffle(steps)
        for step in steps:
            text += step(scope, total, self.one([1, 1, 2])) + self.stray(scope)
        other = self.one(scope.constants + scope.reals)
        results = ["@", "@", "@", "0.5 * @", "-@ / (m + 1)", "@ + #", "@ * #", "# + log(2 + @ * @)", "sin(@)"]
        return text + f"return {self.one(results).replace('@', total).replace('#', other)};"
