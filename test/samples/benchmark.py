"""The benchmark command prints a row for each mode. The figures themselves are not judged."""

import importlib.util
import re
import subprocess
import sys

if not importlib.util.find_spec("torch"):
    sys.exit(77)

MODES = ["optimized", "generated", "tape", "pytorch"]
script, binary = sys.argv[1:]
options = [
    "--workloads",
    "mlp",
    "--modes",
    *MODES,
    "--rounds",
    "1",
    "--seconds",
    "0.01",
    "--binary",
    binary,
    "--python",
    sys.executable,
]
output = subprocess.check_output([sys.executable, script, "cpu", *options], text=True)
print(output)
assert "6,792 parameters, float32, input 32 x 32" in output
for mode in MODES:
    assert re.search(rf"^  {mode} .*\dx +\d+\.\d\dx( +\d+\.\d\dx)?$", output, re.MULTILINE)
