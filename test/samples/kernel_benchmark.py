"""The benchmark command checks and times a plain C++ kernel. The figures themselves are not judged."""

import re
import subprocess
import sys

script, adtool, cxx = sys.argv[1:]
options = ["--workloads", "nbody", "--seconds", "0.01", "--adtool", adtool, "--cxx", cxx]
output = subprocess.check_output([sys.executable, script, "cpu", *options], text=True)
print(output)
assert re.search(r"^  nbody( +\d+\.\d\d){3}( +\d+\.\d\dx){3}$", output, re.MULTILINE)
