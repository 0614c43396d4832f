"""The edited GPT-2 of samples/fused verifies as `structural`: its graphs anywhere, its kernels on a GPU."""

import json
import subprocess
import sys
from pathlib import Path

adtool, samples, part, *probe = sys.argv[1:]
if probe and subprocess.run(probe, stdout=subprocess.DEVNULL).returncode == 77:
    sys.exit(77)

command = [
    adtool,
    "verify",
    Path(samples, "gpt2/gpt2.h"),
    "--device",
    "cuda",
    "--dtype",
    "bfloat16",
    "--json",
]
for name in ("gpt2.ad.cpp", "add_norm.cu", "cross_entropy.cu"):
    command += ["--impl", Path(samples, "fused", name)]
if part == "graphs":
    command.append("--structural")
process = subprocess.run(command, stdout=subprocess.PIPE, text=True)
print(process.stdout)
report = json.loads(process.stdout)
model, *fusions = report["checks"]
assert {line["verdict"] for line in model["gradients"]} <= {"bitwise", "structural"}
assert len(model["gradients"]) == 28
if part == "graphs":
    assert report["verdict"] == "undecided"
    assert "the graphs are equal if each fusion is right" in model["reason"]
else:
    assert report["verdict"] == "structural"
    names = ("add_norm", "add_norm_backward", "loss_and_backward", "mean_loss_backward")
    assert {check["function"] for check in fusions} == {f"fused::{name}" for name in names}
