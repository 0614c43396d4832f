"""Random functions, changes to them, and hand edits to their derivatives."""

import cmath
import re
from dataclasses import dataclass, replace

CALLS = ("sin", "cos", "tanh")
FORMS = (
    "{call}({c} * {u}) + {w}",
    "{call}({u}) * {w} + {c}",
    "{u} * {w} * {c}",
    "{call}({u} - {w}) * {c}",
    "{u} / ({c} + {w} * {w})",
)


@dataclass(frozen=True)
class Step:
    """One statement of the model. `key` outlives any change to it."""

    key: int
    name: str
    form: str
    call: str
    c: float
    u: str
    w: str
    in_loop: bool = False

    def value(self):
        return self.form.format(**vars(self))

    def statement(self, type_):
        return (
            f"{self.name} += ({self.value()}) * 0.25;"
            if self.in_loop
            else f"{type_} {self.name} = {self.value()};"
        )


@dataclass(frozen=True)
class Function:
    name: str
    steps: tuple
    parameters: tuple = ("a", "b")
    remark: str = "As first written."

    def point(self):
        return [round(0.4 + 0.3 * i, 1) for i in range(len(self.parameters))]

    def text(self, type_):
        declared = "double" if type_ == "double" else "const Tensor&"
        parameters = ", ".join(f"{declared} {name}" for name in self.parameters)
        lines = [f"// {self.remark}", f"AD_DIFFERENTIABLE inline {type_} {self.name}({parameters}) {{"]
        for step in self.steps:
            if step.in_loop:
                lines += ["  for (int i = 0; i < 3; ++i) {", f"    {step.statement(type_)}", "  }"]
            else:
                lines.append(f"  {step.statement(type_)}")
        value = "{}" if type_ == "double" else "ad::randn({{3}}, ad::kFloat64) * {}"
        example = f"std::tuple{{{', '.join(map(value.format, self.point()))}}}"
        lines += [f"  return {self.steps[-1].name};", "}"]
        lines.append(f"AD_EXAMPLE({self.name}) auto {self.name}_example() {{ return {example}; }}")
        return "\n".join(lines) + "\n\n"

    def slope(self, parameter):
        """By a complex step, which is exact to rounding, and shares nothing with adtool."""
        values = dict(zip(self.parameters, self.point(), strict=True))
        values[parameter] += 1e-30j
        for step in self.steps:
            for _ in range(3 if step.in_loop else 1):
                value = eval(step.value(), dict(vars(cmath)), values)
                values[step.name] = values[step.name] + value * 0.25 if step.in_loop else value
        return values[self.steps[-1].name].imag / 1e-30


def random_step(random, key, u, known):
    constant = round(random.uniform(1.1, 1.9), 2)
    return Step(key, f"v{key}", random.choice(FORMS), random.choice(CALLS), constant, u, random.choice(known))


def random_function(random, name, with_loops):
    known, steps = ["a", "b"], []
    for key in range(random.randint(5, 9)):
        steps.append(random_step(random, key, known[-1], known[:-1]))
        known.append(steps[-1].name)
        if with_loops and random.random() < 0.15:
            steps.append(
                replace(random_step(random, 50 + key, known[-1], known[:-1]), name=known[-1], in_loop=True)
            )
    return Function(name, tuple(steps))


def renamed(steps, old, new):
    return [replace(s, **{f: new for f in ("name", "u", "w") if getattr(s, f) == old}) for s in steps]


def changed(random, function, name=None):
    """Changes the step of that name, or any. Returns the kind of the change, and the function after it."""
    steps = list(function.steps)
    i = random.choice([i for i, step in enumerate(steps) if not step.in_loop and name in (None, step.name)])
    step = steps[i]
    known = [*function.parameters, *(each.name for each in steps[:i])]
    kinds = ["constant", "formula", "operand", "insert", "rename", "parameter", "comment"]
    kind = random.choice(
        kinds + ["delete"] * (i > 0 and not any(s.in_loop and s.name == step.name for s in steps))
    )
    if kind == "constant":
        steps[i] = replace(step, c=round(step.c + 1, 2))
    elif kind == "formula":
        steps[i] = replace(step, form=random.choice([form for form in FORMS if form != step.form]))
    elif kind == "operand":
        steps[i] = replace(step, w=random.choice([name for name in known if name != step.w]))
    elif kind == "insert":
        steps[i : i + 1] = [random_step(random, 99, step.u, known), replace(step, u="v99")]
    elif kind == "delete":
        steps[i:] = renamed(steps[i + 1 :], step.name, step.u)
    elif kind == "rename":
        steps = renamed(steps, step.name, "renamed")
    elif kind == "parameter":
        steps[i] = replace(step, w="gain")
        function = replace(function, parameters=(*function.parameters, "gain"))
    else:
        function = replace(function, remark="Explained better.")
    return kind, replace(function, steps=tuple(steps))


def lines_by_step(lines, function, type_):
    """The generated lines of code that compute each step, or reverse it: pairs of a position and a step."""
    by_statement = {step.statement(type_): step for step in function.steps}
    found, is_inside, reversed_step = [], False, None
    for position, line in enumerate(lines):
        text = line.strip()
        if re.match(r"\w.*\{$", line):
            is_inside = f" {function.name}_" in line
        if text.startswith("//") or not text.endswith(";"):
            reversed_step = by_statement.get(text[3:])
        elif is_inside and (step := reversed_step or by_statement.get(text)):
            found.append((position, step))
    return found


def inline(random, lines, candidates, function, type_):
    """Copies a step's formula into the next step: right today, and wrong once the first one changes."""
    steps = {step.name: step for step in function.steps}
    forward = [(i, s) for i, s in candidates if lines[i].strip() == s.statement(type_) and s.u in steps]
    if not forward or any(step.in_loop for step in function.steps):
        return None
    position, step = random.choice(forward)
    copy = f"mine_{function.name}({steps[step.u].value()})"
    lines[position] = re.sub(rf"\b{step.u}\b", copy, lines[position])
    return step


def edit(random, lines, function, type_):
    """Edits one line, leaving `mine_NAME` in it. Returns the kind, the step, and a helper's text."""
    mark = f"mine_{function.name}"
    helper = f"template <class T>\nT {mark}(T x) {{ return x; }}\n"
    candidates = lines_by_step(lines, function, type_)
    if random.random() < 0.3 and (step := inline(random, lines, candidates, function, type_)):
        return "inlined", step, helper
    position, step = random.choice(candidates)
    line = lines[position]
    indent = line[: len(line) - len(line.lstrip())]
    edits = {}
    edits["comment above"] = f"{indent}// {mark} explains this.\n{line}"
    edits["comment beside"] = f"{line}  // {mark}"
    edits["statement"] = f"{line}\n{indent}[[maybe_unused]] const int {mark} = 1;"
    if assignment := re.fullmatch(r"(.*? [-+]?= )(.*);", line):
        target, value = assignment.groups()
        edits["helper"] = f"{target}{mark}({value});"
        edits["temporary"] = f"{indent}const auto {mark} = {value};\n{target}{mark};"
    elif call := re.fullmatch(r"(\s*\w+_backward\(.*?)ad::take\((d_\w+)\)(.*)", line):
        edits["helper"] = f"{call[1]}{mark}({call[2]}){call[3]}"
        edits["temporary"] = f"{indent}const Tensor {mark} = {call[2]};\n{call[1]}{mark}{call[3]}"
    kind = random.choice([*edits, *["helper"] * ("helper" in edits)])
    lines[position] = edits[kind]
    return kind, step, helper if kind == "helper" else ""
