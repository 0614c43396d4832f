"""Trains GPT-2 124M in bfloat16 on CUDA, optimised and in PyTorch, and compares the loss curves.

The data are the bytes of this project's own sources. Both sides use AdamW with float32 master weights, and
clip the gradient. Ours starts from the weights of PyTorch's first seed. The status is 1 if it strays from
that run by more than PyTorch's seeds do from each other, or if its memory changes after the second step.

usage: PYTHONPATH=samples python3 -m bench.curve build/bin/bench_curve
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import torch
from gpt2.twin import workload
from safetensors.torch import save_file
from torch import Tensor, nn

STEPS, WINDOW, SEEDS = 200, 20, 4
ROOT = Path(__file__).resolve().parents[2]


def make_data() -> dict[str, Tensor]:
    files = sorted(file for folder in ("lib", "runtime") for file in (ROOT / folder).rglob("*.cpp"))
    text = torch.frombuffer(bytearray(b"".join(file.read_bytes() for file in files)), dtype=torch.uint8)
    starts = torch.randint(len(text) - 1025, (STEPS, 16, 1), generator=torch.Generator().manual_seed(0))
    rates = 3e-4 * (torch.arange(1, STEPS + 1, dtype=torch.float64) / 40).clamp(max=1)
    return {"batches": text[starts + torch.arange(1025)].long(), "rates": rates}


def new_model(seed: int) -> nn.Module:
    torch.manual_seed(seed)
    with torch.device("cuda"):
        return workload("cuda")[0]


def train(model: nn.Module, data: dict[str, Tensor]) -> Tensor:
    parameters = list(model.parameters())
    masters = [parameter.detach().float() for parameter in parameters]
    optimizer = torch.optim.AdamW(masters, betas=(0.9, 0.95), weight_decay=0.1, fused=True)
    losses = []
    for batch, rate in zip(data["batches"].cuda(), data["rates"].tolist(), strict=True):
        loss = model(batch[:, :-1], batch[:, 1:])
        for master, gradient in zip(masters, torch.autograd.grad(loss, parameters), strict=True):
            master.grad = gradient.float()
        nn.utils.clip_grad_norm_(masters, 1)
        optimizer.param_groups[0]["lr"] = rate
        optimizer.step()
        for parameter, master in zip(parameters, masters, strict=True):
            parameter.detach().copy_(master)
        losses.append(loss.detach())
    return torch.stack(losses).float().cpu()


def main() -> int:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    data = make_data()
    with tempfile.TemporaryDirectory() as folder:
        save_file(new_model(0).state_dict(), f"{folder}/weights")
        save_file(data, f"{folder}/data")
        output = subprocess.check_output([sys.argv[1], f"{folder}/weights", f"{folder}/data"], text=True)
    steps = [json.loads(line) for line in output.splitlines()]
    ours = torch.tensor([step["loss"] for step in steps]).view(-1, WINDOW).mean(1)
    theirs = torch.stack([train(new_model(seed), data).view(-1, WINDOW).mean(1) for seed in range(SEEDS)])
    difference, spread = (ours - theirs[0]).abs(), theirs.amax(0) - theirs.amin(0)

    print(f"{'steps to':>8}{'ours':>9}{'PyTorch':>9}{'difference':>12}{'spread':>9}")
    for i in range(len(ours)):
        print(f"{(i + 1) * WINDOW:8}{ours[i]:9.4f}{theirs[0, i]:9.4f}{difference[i]:12.4f}{spread[i]:9.4f}")
    memory = {step["device_bytes"] >> 20 for step in steps[1:]}
    print(
        f"MiB in use on the device from step 2: {sorted(memory)}; {steps[-1]['replays']} steps were replays"
    )
    return 0 if bool((difference <= spread).all()) and len(memory) == 1 else 1


if __name__ == "__main__":
    sys.exit(main())
