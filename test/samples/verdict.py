"""`adtool verify` passes a model with the given verdict, or a stronger one."""

import json
import subprocess
import sys

adtool, verdict, *arguments = sys.argv[1:]
process = subprocess.run([adtool, "verify", "--json", *arguments], stdout=subprocess.PIPE, text=True)
print(process.stdout)
assert process.returncode == 0
assert json.loads(process.stdout)["verdict"] in (verdict, "bitwise")
