"""Correct rewrites of generated code must all pass, and nearly all as `bitwise` or `structural`.

rewrites/MODEL.txt holds those of a model. Each opens with `= name: what it does`. Then every `-` line gives
text that occurs once in the generated code, where `...` stands for anything, and the `+` lines after it
replace that.

`rewrites_test.py WORD...` checks only the models and the rewrites so named, and prints the reports.
"""

import collections
import json
import re
import sys
import tempfile
from pathlib import Path

from tool import adtool

REWRITES = Path(__file__).resolve().parent / "rewrites"
SAMPLES = REWRITES.parents[2] / "samples"
MODELS = {name: SAMPLES / name / f"{name}.h" for name in ("gpt2", "llama", "lstm")} | {
    "mixer": REWRITES / "mixer.h"
}
VERDICTS = ["bitwise", "structural", "numeric", "undecided", "different"]

# Each rewrite is the implementation of a function of its own, so that one build checks them all.
WRAPPER = """
namespace {name} {{
using namespace {model};
AD_DIFFERENTIABLE inline Tensor loss(const Model& w, AD_CONST const Tensor& x, AD_CONST const Tensor& y) {{
  return {model}::loss(w, x, y);
}}
AD_EXAMPLE(loss) auto example() {{ return loss_example(); }}
}}
"""


def read_rewrites(model):
    """Each rewrite's [old, new] pairs, by its name."""
    rewrites = {}
    for line in filter(None, (REWRITES / f"{model}.txt").read_text().splitlines()):
        if line[0] == "=":
            edits = rewrites[line[2:].split(":")[0]] = []
        elif line[0] == "-":
            edits.append([line[2:], ""])
        else:
            edits[-1][1] += line[2:] + "\n"
    return rewrites


def generated_code(model, folder):
    """The Saved structs and the functions, without comments or the model's namespace."""
    run = adtool("generate", MODELS[model], "-o", folder)
    assert run.returncode == 0, run.stderr
    header, source = (
        re.sub(r" *//.*", "", (folder / f"{model}.ad.{end}").read_text()) for end in ("h", "cpp")
    )
    structs = re.findall(r"^struct \w+ \{.*?^\};\n", header, re.DOTALL | re.MULTILINE)
    return "".join(structs) + source.split(f"namespace {model} {{")[1].rsplit("}", 1)[0]


def rewritten(code, name, edits):
    places = []
    for old, new in edits:
        pattern = r"\s*".join(".*?" if word == "..." else re.escape(word) for word in old.split())
        found = list(re.finditer(r"(?<!\w)" + pattern, code, re.DOTALL))
        assert len(found) == 1, f"{name}: '{old}' occurs {len(found)} times"
        places.append((*found[0].span(), new))
    for begin, end, new in sorted(places, reverse=True):
        code = code[:begin] + new + code[end:]
    return code


def check(model, rewrites, folder):
    """The checks of each rewrite, with those of the fusions that it calls."""
    (folder / "generated").mkdir()
    code = generated_code(model, folder / "generated")
    wrappers = f'#pragma once\n#include "{MODELS[model]}"\n'
    implementation = f'#include <ad/core.h>\n#include "all.h"\n#include "{REWRITES / "kernels.h"}"\n'
    for name, edits in rewrites.items():
        wrappers += WRAPPER.format(name=name, model=model)
        implementation += f"namespace {name} {{\n{rewritten(code, name, edits)}}}\n"
    (folder / "all.h").write_text(wrappers)
    (folder / "all.cpp").write_text(implementation)
    only = [f"--function={name}::loss" for name in rewrites]
    run = adtool("verify", folder / "all.h", "--impl", folder / "all.cpp", "--json", *only)
    report = json.loads(run.stdout)
    assert "checks" in report, run.stderr
    checks = collections.defaultdict(list)
    for each in report["checks"]:
        if each["function"].endswith("::loss"):
            name = each["function"].split("::")[0]
        checks[name].append(each)
    assert list(checks) == list(rewrites), run.stdout + run.stderr
    return checks


def main(words):
    tally = collections.Counter()
    for model in MODELS:
        rewrites = {
            name: edits for name, edits in read_rewrites(model).items() if not words or {model, name} & words
        }
        if not rewrites:
            continue
        with tempfile.TemporaryDirectory() as folder:
            for name, checks in check(model, rewrites, Path(folder)).items():
                verdict = max((each["verdict"] for each in checks), key=VERDICTS.index)
                tally[verdict] += 1
                print(f"{model:6} {name:30} {verdict}", flush=True)
                if name in words or verdict in ("undecided", "different"):
                    print(json.dumps(checks, indent=2))
    total = tally.total()
    print(f"{total} rewrites:", ", ".join(f"{tally[verdict]} {verdict}" for verdict in VERDICTS))
    proven = tally["bitwise"] + tally["structural"]
    all_pass = proven + tally["numeric"] == total
    return 0 if all_pass and proven >= 0.9 * total and total >= (1 if words else 40) else 1


if __name__ == "__main__":
    sys.exit(main(set(sys.argv[1:])))
