"""Generated code for random tensor models has the tape's bits.

usage: random_models_test.py [SEED [COUNT]]
"""

import json
import random
import sys
import tempfile
from pathlib import Path

from tool import adtool, checks_of

PRELUDE = """\
#pragma once
#include <ad/ad.h>
#include <vector>
using ad::Tensor;

struct Pair { Tensor a, b; };
struct Model { Pair pair; std::vector<Pair> layers; };

inline auto arguments(int n) {
  const auto noise = [] { return 0.5 * ad::randn({4, 4}); };
  const auto pair = [&] { return Pair{noise(), noise()}; };
  return std::tuple{Model{pair(), {pair(), pair()}}, noise(), noise(), n};
}
"""


class Writer:
    """Writes one function. Every tensor is 4 x 4, so any two fit any operator."""

    more_forms = ()

    def __init__(self, rng, callees, readable, writable):
        self.rng = rng
        self.callees = callees
        self.readable = readable
        self.writable = writable
        self.count = 0

    def fresh(self, stem):
        self.count += 1
        return f"{stem}{self.count}"

    def value(self):
        # Favouring the newest keeps most statements alive.
        return self.rng.choice(self.readable[-3:] if self.rng.random() < 0.5 else self.readable)

    def expression(self, depth=2):
        if depth == 0 or self.rng.random() < 0.2:
            return self.value()
        forms = [
            "({} + {})",
            "({} - {})",
            "tanh({} * {})",
            "tanh(matmul({}, {}))",
            "sigmoid({})",
            "(0.3 * {})",
        ]
        forms += ["transpose({}, 0, 1)", "softmax({}, 1)", "({} + mean({}, 0))", "(n > 1 ? {} : {})"]
        forms += [
            "slice(ad::cat({{{}, {}}}, 0), 0, 2, 6)",
            "layer_norm({}, select({}, 0, 1), select({}, 1, 2))",
        ]
        forms += self.more_forms
        forms += 2 * [callee + "({}, {}, n)" for callee in self.callees]
        form = self.rng.choice(forms)
        return form.format(*(self.expression(depth - 1) for _ in range(form.count("{}"))))

    def declare(self, *names):
        self.readable += names
        self.writable += names

    def block(self, depth, extra=()):
        readable, writable = self.readable, self.writable
        self.readable, self.writable = [*readable, *extra], list(writable)
        lines = [self.statement(depth) for _ in range(self.rng.randint(0, 2))]
        lines.append(f"{self.rng.choice(writable)} = tanh({self.expression()} + {self.value()});")
        self.readable, self.writable = readable, writable
        return "{ " + " ".join(lines) + " }"

    def statement(self, depth):
        kinds = ["new", "new", "copy", "assign", "update", "pair", "chunk"]
        if depth > 0:
            kinds += ["if", "for", "while"] + ["layers"] * ("w.pair.a" in self.readable)
        name = self.fresh("v")
        match self.rng.choice(kinds):
            case "new" | "copy" as kind:
                text = f"Tensor {name} = {self.expression() if kind == 'new' else self.value()};"
                self.declare(name)
            case "assign":
                text = f"{self.rng.choice(self.writable)} = {self.expression()};"
            case "update":
                text = (
                    f"{self.rng.choice(self.writable)} {self.rng.choice(['+=', '-='])} {self.expression()};"
                )
            case "pair":
                source = f"Pair{{{self.expression(1)}, {self.expression(1)}}}"
                if "w.pair.a" in self.readable and self.rng.random() < 0.5:
                    source = "w.pair"
                text = f"Pair {name} = {source};"
                self.declare(f"{name}.a", f"{name}.b")
            case "chunk":
                joined = f"ad::cat({{{self.expression(1)}, {self.expression(1)}}}, 1)"
                text = f"auto [{name}a, {name}b] = ad::chunk<2>({joined}, 1);"
                self.readable += [f"{name}a", f"{name}b"]
            case "if":
                text = f"if (n > 1) {self.block(depth - 1)} else {self.block(depth - 1)}"
            case "for":
                text = f"for (int {name} = 0; {name} < n; ++{name}) {self.block(depth - 1)}"
            case "while":
                body = self.block(depth - 1)
                text = f"int {name} = 1; while ({name} <= n) {{ {body} {name} *= 2; }}"
            case _:
                body = self.block(depth - 1, [f"{name}.a", f"{name}.b"])
                text = f"for (const Pair& {name} : w.layers) {body}"
        return text

    def body(self, length, depth):
        lines = [f"Tensor first = {self.expression()};"]
        self.declare("first")
        lines += [self.statement(depth) for _ in range(length)]
        lines.append(f"return {self.expression()} + tanh(first * {self.rng.choice(self.writable)}) + x;")
        return "{\n" + "".join(f"  {line}\n" for line in lines) + "}\n"


def random_model(name, seed, writer=Writer):
    rng = random.Random(seed)
    callees = []
    text = ""
    for index in range(3):
        by_value = [parameter for parameter in "xy" if rng.random() < 0.5]
        x, y = (f"Tensor {p}" if p in by_value else f"const Tensor& {p}" for p in "xy")
        if index < 2:
            body = writer(rng, list(callees), ["x", "y"], by_value).body(rng.randint(0, 2), 1)
            callees.append(f"{name}_part{index}")
            text += f"inline Tensor {callees[-1]}({x}, {y}, int n) {body}"
        else:
            body = writer(rng, callees, ["w.pair.a", "w.pair.b", "x", "y"], by_value).body(
                rng.randint(2, 5), 2
            )
            text += f"AD_DIFFERENTIABLE inline Tensor {name}(const Model& w, {x}, {y}, int n) {body}"
    for n in (1, 3):
        text += f"AD_EXAMPLE({name}) auto {name}_example{n}() {{ return arguments({n}); }}\n"
    return text


# In these, one statement both copies a tensor and computes from it.
COPY_ORDER_SEEDS = (113, 147, 168, 192)


def main(first_seed=0, count=12):
    models = {
        f"model{seed}": random_model(f"model{seed}", seed)
        for seed in [*range(first_seed, first_seed + count), *COPY_ORDER_SEEDS]
    }
    with tempfile.TemporaryDirectory() as folder:
        header = Path(folder, "random.h")
        header.write_text(PRELUDE + "\n".join(models.values()))
        run = adtool("verify", header, "--json")
    assert checks_of(run).keys() == models.keys()
    failures = [check for check in json.loads(run.stdout)["checks"] if check["verdict"] != "bitwise"]
    for check in failures:
        lines = [line["name"] for line in check["gradients"] if line["verdict"] != "bitwise"]
        print(models[check["function"]], check["example"], check["verdict"], check.get("reason", lines), "\n")
    print(f"{len(failures)} of {2 * len(models)} examples are not bitwise")
    return 1 if failures else run.returncode


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
