"""Differentiates adtool's own output for programs in cases/, and checks that against finite differences.

    run_twice.py GROUP/NAME...

The second model sums the results of `f_grad` and `f_jvp`, so its `f_hvp` holds third derivatives.
"""

import re
import sys
import tempfile
from pathlib import Path

from harness import HERE, SANITIZERS, WARNINGS, adtool, build_and_run, require

POINTS = "{{0.71, -1.33, 2.13, 0.42}, {1.93, 0.62, -0.84, 1.41}, {-0.45, 1.17, 0.36, -1.72}}"
QUIET = "#pragma once\n#ifndef __ADTOOL__\n#pragma GCC system_header\n#endif\n"
SECOND = """namespace twice_NAME {
inline double f(const double* x) {
  double gradient[4] = {};
  const double value = case_NAME::f_grad(x, gradient);
  const double direction[4] = {x[1], 0.5, -x[0], 1};
  double slope = 0;
  case_NAME::f_jvp(x, direction, slope);
  return value + gradient[0] * x[3] - gradient[1] + 2 * gradient[2] + gradient[3] * x[1] + slope / 4;
}
}
"""


def check(cases, folder, modes="reverse,forward,hvp", flags=(*WARNINGS, *SANITIZERS)):
    includes, first, calls = set(), "", ""
    second = '#pragma once\n#include "first.ad.h"\n#ifdef __ADTOOL__\n#include "first.ad.cpp"\n#endif\n'
    for case in cases:
        name, text = case.stem, case.read_text()
        includes.update(re.findall(r"^#include .*$", text, re.M))
        points = re.findall(r"^#define CASE_POINTS (.*)$", text, re.M) or [POINTS]
        body = re.sub(r"^#(include|pragma once|define CASE_).*$", "", text, flags=re.M)
        first += f"namespace case_{name} {{\n{body}}}\n"
        second += SECOND.replace("NAME", name)
        calls += (
            f'{{ using namespace twice_{name}; check::run({{"{name}", f, f_grad, f_jvp, f_hvp, '
            f"{points[0]}, {{}}, [] {{ return 0L; }}}}); }}\n"
        )
    (folder / "first.h").write_text(QUIET + "\n".join(sorted(includes)) + "\n" + first)
    (folder / "second.h").write_text(second)
    (folder / "main.cpp").write_text(
        '#include "check_case.h"\n#include "second.ad.cpp"\n'
        f"int main() {{\n{calls}return check::failures != 0;\n}}\n"
    )
    require(
        adtool("generate", folder / "first.h", "-o", folder, "--function", "f", "--mode", "reverse,forward")
    )
    entries = [word for case in cases for word in ("--function", f"twice_{case.stem}::f")]
    require(adtool("generate", folder / "second.h", "-o", folder, *entries, "--mode", modes))
    build_and_run(folder, folder / "main.cpp", folder / "first.ad.cpp", *flags)


if __name__ == "__main__":
    chosen = [HERE / "cases" / f"{name}.h" for name in sys.argv[1:]]
    assert chosen, "name a case"
    with tempfile.TemporaryDirectory() as temporary:
        check(chosen, Path(temporary))
    print(f"the derivatives of {len(chosen)} programs' derivatives agree with finite differences")
