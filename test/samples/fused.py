"""An edited GPT-2 verifies as `structural`: its graphs anywhere, its kernels on a GPU."""

import json
import subprocess
import sys
from pathlib import Path

adtool, samples, folder, part, *probe = sys.argv[1:]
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
for name in (f"{folder}/gpt2.ad.cpp", "fused/add_norm.cu", "fused/cross_entropy.cu"):
    command += ["--impl", Path(samples, name)]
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
    names = ["add_norm_backward", "loss_and_backward", "mean_loss_backward"] + ["add_norm"] * (
        folder == "fused"
    )
    assert {check["function"] for check in fusions} == {f"fused::{name}" for name in names}
