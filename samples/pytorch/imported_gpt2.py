"""Times GPT-2 as imported from transformers beside samples/gpt2, both optimised and bound.

imported_gpt2.py FOLDER builds the two libraries there with the `adtool` on the path, if they are missing.
"""

import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import adtool
import torch
import transformers

SAMPLE = Path(__file__).resolve().parent.parent / "gpt2/gpt2.h"


def build(model: torch.nn.Module, folder: Path) -> None:
    ids = torch.randint(100, (2, 16))
    sizes = dict.fromkeys((0, 1), torch.export.Dim.DYNAMIC)
    inputs = {"input_ids": ids, "labels": ids.clone()}
    program = torch.export.export(model, (), inputs, dynamic_shapes=dict.fromkeys(inputs, sizes))
    folder.mkdir(parents=True, exist_ok=True)
    torch.export.save(program, folder / "gpt2.pt2")
    subprocess.run(["adtool", "import", folder / "gpt2.pt2", "-o", folder, "--force"], check=True)
    for name, source in (("imported", folder / "model.h"), ("sample", SAMPLE)):
        subprocess.run(["adtool", "bind", source, "--optimize", "-o", folder / f"{name}.so"], check=True)


def main(folder: Path) -> None:
    library: Any = transformers
    model = library.GPT2LMHeadModel(library.GPT2Config(use_cache=False)).eval()
    if not (folder / "sample.so").exists():
        build(model, folder)
    is_on_gpu = torch.cuda.is_available()
    device, dtype = ("cuda", torch.bfloat16) if is_on_gpu else ("cpu", torch.float32)
    model.to(device, dtype)
    ids = torch.randint(50257, (16, 1024) if is_on_gpu else (2, 256), device=device)
    targets = torch.nn.functional.pad(ids[:, 1:], (0, 1), value=-100)
    # The sample keeps its matrices as nn.Linear does.
    weights = {
        name: (x.t() if ".c_" in name else x).detach().contiguous().requires_grad_()
        for name, x in model.transformer.named_parameters()
    }
    # Both get dictionaries, since walking a module's tree takes Python a part of a GPU step.
    state = dict(model.named_parameters())
    imported, sample = (adtool.load(folder / f"{name}.so").loss for name in ("imported", "sample"))
    steps: dict[str, tuple[Callable[[], torch.Tensor], list[Any]]] = {
        "imported": (lambda: imported(state, ids, ids), list(state.values())),
        "sample": (lambda: sample(weights | {"heads": 12}, ids, targets), list(weights.values())),
    }
    times: dict[str, list[float]] = {name: [] for name in steps}
    for _ in range(25 if is_on_gpu else 8):
        for name, (step, leaves) in steps.items():
            start = time.perf_counter()
            torch.autograd.grad(step(), leaves)[0].sum().item()
            times[name].append(time.perf_counter() - start)
    for name, (step, _) in steps.items():
        print(f"{name:8} loss {step().item():.4f} {1000 * statistics.median(times[name][2:]):8.2f} ms")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
