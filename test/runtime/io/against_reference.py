"""A file from the safetensors library passes through our reader and writer and comes back unchanged."""

import subprocess
import sys
import tempfile

try:
    import torch
    from safetensors import safe_open
    from safetensors.torch import load_file, save_file
except ImportError:
    sys.exit(77)

torch.manual_seed(0)
DTYPES = [torch.bool, torch.int32, torch.int64, torch.float16, torch.bfloat16, torch.float32, torch.float64]
tensors = {
    f'{dtype} "é\\\n{shape}': (3 * torch.randn(shape)).round(decimals=1).relu().to(dtype)
    for dtype in DTYPES
    for shape in [(), (0,), (3,), (2, 0, 5), (3, 1, 7)]
}
metadata = {"format": "pt", 'note "1"': "naïve\ttext"}

with tempfile.TemporaryDirectory() as folder:
    save_file(tensors, f"{folder}/theirs", metadata)
    subprocess.run([sys.argv[1], f"{folder}/theirs", f"{folder}/ours"], check=True)
    torch.testing.assert_close(load_file(f"{folder}/ours"), tensors, rtol=0, atol=0)
    assert safe_open(f"{folder}/ours", "pt").metadata() == metadata
print(f"{len(tensors)} tensors came back unchanged")
