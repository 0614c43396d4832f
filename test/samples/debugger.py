"""At a breakpoint in a backward function, gdb shows the adjoints under the names of the model's variables."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

if not shutil.which("gdb"):
    sys.exit(77)

program, source = sys.argv[1:]
lines = Path(source).read_text().splitlines()
start = next(i for i, line in enumerate(lines) if line.startswith("void mlp_backward("))
after_gelu = next(i for i in range(start, len(lines)) if re.search(r"linear_backward\(.*c_fc", lines[i]))

commands = [
    f"break gpt2.ad.cpp:{after_gelu + 1}",
    "run",
    "info locals",
    "print d_hidden.body_->spec.shape",
    "print *(float*)d_hidden.body_->data@2",
]
gdb = ["gdb", "-batch", "-nx", *(f"--eval-command={command}" for command in commands), program]
output = subprocess.run(gdb, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True).stdout
print(output)
assert re.search(r"Breakpoint 1, .*::mlp_backward \(.*d_result=.*d_w=.*d_x=", output, re.DOTALL)
assert re.search(r"^d_activated = ", output, re.MULTILINE)
assert re.search(r"^\$1 = \{items_ = \{3, 16, 256, ", output, re.MULTILINE)
assert re.search(r"^\$2 = \{-?\d\.\d+", output, re.MULTILINE)
