"""Optimised code for random tensor models, rich in element-wise work, is proved to be the model's derivative.

usage: random_models_optimized_test.py [SEED [COUNT]]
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


def main(first_seed=0, count=5):
    seeds = range(first_seed, first_seed + count)
    models = {f"model{seed}": random_model(f"model{seed}", seed, FusibleWriter) for seed in seeds}
    with tempfile.TemporaryDirectory() as folder:
        header = Path(folder, "random.h")
        header.write_text(PRELUDE + "\n".join(models.values()))
        assert adtool("explain", header, "--optimize").stdout.count(": fuses ") >= count
        run = adtool("verify", header, "--optimize", "--json")
    assert checks_of(run).keys() == models.keys()
    failures = [c for c in json.loads(run.stdout)["checks"] if c["verdict"] not in ("bitwise", "structural")]
    for check in failures:
        print(check["function"], check["example"], check["verdict"], check.get("reason"), "\n")
    return 1 if failures else run.returncode


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
