"""Seeded pairs of a model change and a hand edit. Each pair has a function of its own, many to a model.

pairs_test.py PLAIN_MODELS TENSOR_MODELS
"""

import math
import random
import re
import sys
import unittest
from collections import Counter
from functools import partial

import pairs
from project import Project

PAIRS_IN_A_MODEL = 25
SOURCE = "ad/model.ad.cpp"
CONFLICT = re.compile(r"<<<<<<< yours\r?\n.*?=======\r?\n(.*?)>>>>>>> generated\r?\n", re.DOTALL)
OPENINGS = {
    "double": "#include <ad/annotations.h>\n#include <math.h>\n#include <tuple>\n",
    "Tensor": "#include <ad/ad.h>\nusing ad::Tensor;\n",
}


def definitions_of(name):
    return re.compile(rf"^\w[^;{{}}\n]*\b{name}_\w+\(.*?^\}}\r?\n", re.DOTALL | re.MULTILINE)


class Pairs(Project):
    counts = (1, 0)
    wrong_count = 0

    def write_model(self, functions, type_):
        self.write("model.h", "#pragma once\n" + OPENINGS[type_] + "".join(f.text(type_) for f in functions))

    def edit(self, generator, functions, type_):
        lines = self.read(SOURCE).split("\n")
        edits = [pairs.edit(generator, lines, function, type_) for function in functions]
        lines[2:2] = [helper for _, _, helper in edits if helper]
        text = "\n".join(lines)
        if generator.random() < 0.5:
            text = re.sub(r"(?m)^( +[^/\n]+?[=,]) ", r"\1\n\t", text).replace("\n", "\r\n")
        self.write(SOURCE, text)
        return edits

    def restore_what_does_not_compile(self, functions):
        """Returns the names of those functions."""
        errors = self.compile("-fsyntax-only", SOURCE, status=None)
        names = {f.name for f in functions if re.search(rf"In function \S+ {f.name}_|{f.name}_\w+\(", errors)}
        if self.status == 0:
            return set()
        self.assertIn("Cannot verify", self.adtool("sync", status=1))
        text, base = self.read(SOURCE), self.read(SOURCE + ".base")
        for name in names:
            text = definitions_of(name).sub("", text) + "".join(definitions_of(name).findall(base))
        self.write(SOURCE, text)
        return names

    def wrong_gradients(self, functions):
        lines = ["#include <cstdio>", f'#include "{SOURCE}"', "int main() {"]
        for function in functions:
            count = len(function.parameters)
            arguments = ", ".join([*map(str, function.point()), *(f"d[{i}]" for i in range(count))])
            lines += [f"{{ double d[{count}]{{}};", f"{function.name}_grad({arguments});"]
            lines.append('for (double each : d) std::printf("%.17g ", each); }')
        self.write("main.cpp", "\n".join([*lines, "}\n"]))
        self.compile("main.cpp", "-o", "main")
        slopes = [(f.name, f.slope(parameter)) for f in functions for parameter in f.parameters]
        found = zip(slopes, map(float, self.call("./main").split()), strict=True)
        return {
            name for (name, slope), got in found if not math.isclose(got, slope, rel_tol=1e-7, abs_tol=1e-12)
        }

    def try_model(self, seed, type_, tally):
        generator = random.Random(f"{type_} {seed}")
        before = [
            pairs.random_function(generator, f"f{i}", type_ == "double") for i in range(PAIRS_IN_A_MODEL)
        ]
        self.write(
            ".clang-format",
            "BasedOnStyle: Google\nColumnLimit: 400\nAllowShortFunctionsOnASingleLine: None\n",
        )
        self.write_model(before, type_)
        self.adtool("eject")
        edits = self.edit(generator, before, type_)
        targets = [step.u if kind == "inlined" else None for kind, step, _ in edits]
        changes, after = zip(*map(partial(pairs.changed, generator), before, targets), strict=True)
        self.write_model(after, type_)

        report = self.adtool("sync", "--no-verify", status=None)
        merged = self.read(SOURCE)
        clashed = set(re.findall(r"'(f\d+)_\w+' is in conflict", report))
        self.assertEqual(self.status, 1 if clashed else 0, report)
        self.assertEqual(bool(clashed), bool(CONFLICT.search(merged)), report)
        self.write(SOURCE, CONFLICT.sub(r"\1", merged))
        broken = self.restore_what_does_not_compile(after)
        report = self.adtool("sync", status=None)
        reported = set(re.findall(r"(?m)^(f\d+) on .*\n(?:  .*\n)*?  .*\bdifferent\b", report))
        self.assertEqual(self.status, 1 if reported else 0, report)
        if type_ == "double":
            wrong = self.wrong_gradients(after)
            self.assertLessEqual(wrong, reported)
            self.wrong_count += len(wrong)

        for new, change, (kind, step, helper) in zip(after, changes, edits, strict=True):
            what = f"{type_} {seed} {new.name}: {change} against {kind}"
            self.assertGreaterEqual(
                len(re.findall(rf"\bmine_{new.name}\b", merged)), 2 if helper else 1, what
            )
            is_apart = step in new.steps
            outcome = next(
                (
                    n
                    for n, s in [("conflict", clashed), ("broken", broken), ("wrong", reported)]
                    if new.name in s
                ),
                "clean",
            )
            tally["different statements" if is_apart else "the same statement", outcome] += 1
            if is_apart and outcome != "clean":
                print(what, "is", outcome)

    def test_pairs(self):
        tally = Counter()
        for type_, count in zip(("double", "Tensor"), self.counts, strict=True):
            for seed in range(count):
                self.setUp()
                self.try_model(seed, type_, tally)
        for (where, outcome), count in sorted(tally.items()):
            print(f"{where}: {count} {outcome}")
        apart = sum(count for (where, _), count in tally.items() if where == "different statements")
        print(f"{self.wrong_count} gradients in plain C++ were wrong after a merge, and all were reported")
        self.assertGreater(self.wrong_count, 0)
        self.assertGreater(apart, tally.total() / 2)
        self.assertLessEqual(tally["different statements", "conflict"], 0.05 * apart)


if __name__ == "__main__":
    Pairs.counts = (int(sys.argv[1]), int(sys.argv[2]))
    unittest.main(argv=sys.argv[:1])
