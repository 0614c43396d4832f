"""Our optimizers end where PyTorch's do, with a falling learning rate and some gradients missing."""

import subprocess
import sys
import tempfile

try:
    import torch
    from safetensors.torch import load_file, save_file
except ImportError:
    sys.exit(77)

STEPS = 12
OPTIMIZERS = {
    "adamw": lambda p: torch.optim.AdamW(p),
    "adamw_tuned": lambda p: torch.optim.AdamW(p, lr=0.1, betas=(0.8, 0.95), eps=0.01, weight_decay=0.3),
    "sgd": lambda p: torch.optim.SGD(p),
    "momentum": lambda p: torch.optim.SGD(p, lr=0.1, momentum=0.9, weight_decay=0.2),
    "nesterov": lambda p: torch.optim.SGD(p, lr=0.1, momentum=0.7, nesterov=True),
}
# A bfloat16 result is the float32 one, rounded, so it may differ by one unit in its last place.
TOLERANCES = {torch.float64: (0, 1e-13), torch.float32: (0, 4e-6), torch.bfloat16: (2**-7, 4e-6)}

torch.manual_seed(0)
start = [torch.randn(shape).to(dtype) for dtype in TOLERANCES for shape in [(), (0,), (5, 7), (70_001,)]]
given = {"steps": torch.tensor(STEPS)} | {f"start.{i}": tensor for i, tensor in enumerate(start)}
for step in range(STEPS):
    given |= {f"gradient.{step}.{i}": torch.randn_like(t) for i, t in enumerate(start) if (step + i) % 5}

with tempfile.TemporaryDirectory() as folder:
    save_file(given, f"{folder}/in")
    subprocess.run([sys.argv[1], f"{folder}/in", f"{folder}/out"], check=True)
    ours = load_file(f"{folder}/out")

for name, make in OPTIMIZERS.items():
    model = [t.to(torch.promote_types(t.dtype, torch.float32), copy=True) for t in start]
    optimizer = make(model)
    for step in range(STEPS):
        for i, parameter in enumerate(model):
            gradient = given.get(f"gradient.{step}.{i}")
            parameter.grad = None if gradient is None else gradient.to(parameter.dtype, copy=True)
        optimizer.step()
        optimizer.param_groups[0]["lr"] *= 0.9
    for i, parameter in enumerate(model):
        rtol, atol = TOLERANCES[start[i].dtype]
        torch.testing.assert_close(ours[f"{name}.{i}"], parameter.to(start[i].dtype), rtol=rtol, atol=atol)
    print(f"{name} agrees")
