"""The generated gradient of a model has the tape's bits."""

import json
import subprocess
import sys

adtool, model = sys.argv[1:]
process = subprocess.run([adtool, "verify", model, "--json"], stdout=subprocess.PIPE, text=True)
print(process.stdout)
assert process.returncode == 0
assert json.loads(process.stdout)["verdict"] == "bitwise"
