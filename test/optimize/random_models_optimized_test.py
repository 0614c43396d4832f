"""Optimised code for random tensor models, rich in element-wise work, is proved to be the model's derivative.

usage: random_models_optimized_test.py [SEED [COUNT [WITH_KERNELS]]]

Testing a kernel takes most of a second, so only the first WITH_KERNELS models run theirs.
"""

import json
import sys
import tempfile
from pathlib import Path

from random_models_test import PRELUDE, Writer, random_model
from tool import adtool, checks_of


class FusibleWriter(Writer):
    more_forms = (
        "({} * sigmoid({}))",
        "({} / (2 + square({})))",
        "silu({})",
        "(-{})",
        "({} - mean({}, -1, true))",
        "({} * rsqrt(1 + sum(square({}), -1, true)))",
        "({} + mean(sin({}), -1))",
        "({} * (0.5 / n))",
        "tanh(linear({}, {}))",
        "({} + linear(tanh({}), tanh({}), select({}, 0, 0)))",
        "tanh(linear(gelu(linear({}, {}), ad::Gelu::kTanh), {}))",
        "({} * tanh(select({}, 0, 2)))",
    )


def holds(check):
    if check["verdict"] == "undecided" and "the graphs are equal if each fusion is right" in check["reason"]:
        return {line["verdict"] for line in check["gradients"]} <= {"bitwise", "structural"}
    return check["verdict"] in ("bitwise", "structural")


def failures_among(seeds, *options):
    models = {f"model{seed}": random_model(f"model{seed}", seed, FusibleWriter) for seed in seeds}
    with tempfile.TemporaryDirectory() as folder:
        header = Path(folder, "random.h")
        header.write_text(PRELUDE + "\n".join(models.values()))
        assert adtool("explain", header, "--optimize").stdout.count(": fuses ") >= len(models)
        run = adtool("verify", header, "--optimize", "--json", *options)
    assert checks_of(run).keys() >= models.keys()
    return [check for check in json.loads(run.stdout)["checks"] if not holds(check)]


def main(first_seed=0, count=10, with_kernels=1):
    failures = failures_among(range(first_seed, first_seed + count), "--structural")
    if with_kernels:
        failures += failures_among(range(first_seed, first_seed + with_kernels))
    for check in failures:
        lines = [line.get("reason") for line in check["gradients"] if line["verdict"] == "different"]
        print(check["function"], check["example"], check["verdict"], check.get("reason"), lines[:1], "\n")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
