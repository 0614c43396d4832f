"""With one sign flipped in GPT-2's generated file, verify exits with 1 and names the gradient."""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

adtool, model = sys.argv[1:]
with tempfile.TemporaryDirectory() as folder:
    subprocess.run([adtool, "generate", model, "-o", folder], check=True)
    source = Path(folder, "gpt2.ad.cpp")
    # Only the position embedding's gradient depends on this adjoint.
    text, count = re.subn(
        r"(narrow_backward\([^;]*?)(ad::take\(d_positions\)|d_positions)", r"\1-\2", source.read_text()
    )
    assert count == 1
    source.write_text(text)
    process = subprocess.run([adtool, "verify", model, "--impl", source], stdout=subprocess.PIPE, text=True)

print(process.stdout)
assert process.returncode == 1
assert re.search(r"different.*wpe\.weight|wpe\.weight.*different", process.stdout)
assert re.search(r"bitwise.*wte\.weight|wte\.weight.*bitwise", process.stdout)
