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
    "clipped": lambda p: torch.optim.AdamW(p, lr=0.1, eps=0.01),
    "accumulated": lambda p: torch.optim.SGD(p, lr=0.1, momentum=0.9),
}
# The batches in a step, the gradient's scale and its largest norm.
SCALING = {"clipped": (1, 1, 400), "accumulated": (3, 0.25, 50)}
# A bfloat16 result is the float32 one, rounded, so it may differ by one unit in its last place.
TOLERANCES = {torch.float64: (0, 1e-13), torch.float32: (0, 4e-6), torch.bfloat16: (2**-7, 4e-6)}

torch.manual_seed(0)
start = [torch.randn(shape).to(dtype) for dtype in TOLERANCES for shape in [(), (0,), (5, 7), (70_001,)]]
given = {"steps": torch.tensor(STEPS)} | {f"start.{i}": tensor for i, tensor in enumerate(start)}
for step in range(STEPS):
    given |= {f"gradient.{step}.{i}": torch.randn_like(t) for i, t in enumerate(start) if (step + i) % 5}

with tempfile.TemporaryDirectory() as folder:
    save_file(given, f"{folder}/in")
    if status := subprocess.run([sys.argv[1], f"{folder}/in", f"{folder}/out"]).returncode:
        sys.exit(status)
    ours = load_file(f"{folder}/out")

for name, make in OPTIMIZERS.items():
    model = [t.to(torch.promote_types(t.dtype, torch.float32), copy=True) for t in start]
    optimizer = make(model)
    batches, scale, largest = SCALING.get(name, (1, 1, 0))
    for step in range(0, STEPS, batches):
        for i, parameter in enumerate(model):
            keys = (f"gradient.{step + batch}.{i}" for batch in range(batches))
            terms = [given[key].to(parameter.dtype) for key in keys if key in given]
            parameter.grad = scale * sum(terms) if terms else None
        if largest:
            gradients = [parameter.grad for parameter in model if parameter.grad is not None]
            norm = torch.cat([gradient.double().flatten() for gradient in gradients]).norm()
            torch.nn.utils.clip_grads_with_norm_(model, largest, norm)
        optimizer.step()
        optimizer.param_groups[0]["lr"] *= 0.9
    for i, parameter in enumerate(model):
        rtol, atol = TOLERANCES[start[i].dtype]
        if largest:  # The norm is as exact as the float32 sums in it.
            atol = TOLERANCES[torch.float32][1]
        torch.testing.assert_close(ours[f"{name}.{i}"], parameter.to(start[i].dtype), rtol=rtol, atol=atol)
    if largest:
        torch.testing.assert_close(ours[f"{name}.norm"].double(), norm, rtol=1e-6, atol=0)
    print(f"{name} agrees")
