"""Each PyTorch twin computes the loss and the gradient that its C++ model does, in float64."""

import importlib
import subprocess
import sys
import tempfile

try:
    import torch
    from safetensors.torch import load_file
except ImportError:
    sys.exit(77)

program, samples, *names = sys.argv[1:]
sys.path.insert(0, samples)
EXAMPLE_SIZES = {
    "gpt2": (96, 24, 64, 2, 2),
    "llama": (96, 24, 64, 2, 2, 80),
    "lstm": (8,),
    "mlp": (6, 10, 4),
    "moe": (8, 12, 3, 2),
    "ssm": (20, 8, 16, 2),
}

with tempfile.TemporaryDirectory() as folder:
    subprocess.run([program, folder], check=True)
    for name in names:
        weights, gradient, data = (
            load_file(f"{folder}/{name}.{part}") for part in ["model", "gradient", "data"]
        )
        twin = importlib.import_module(f"{name}.twin").Model(*EXAMPLE_SIZES[name]).double()
        # Both sides compute the rotary tables in float32.
        for key, table in twin.named_buffers():
            torch.testing.assert_close(weights[key], table, rtol=0, atol=1e-5)
        twin.load_state_dict(weights)
        loss = twin(data["input"], data["target"])
        loss.backward()
        expected = {key: parameter.grad for key, parameter in twin.named_parameters()}
        torch.testing.assert_close(data["loss"], loss, rtol=1e-12, atol=0)
        torch.testing.assert_close(gradient, expected, rtol=1e-10, atol=1e-13)
        print(f"{name}: the loss and {len(expected)} gradients agree")
