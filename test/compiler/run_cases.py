"""Differentiates the programs in cases/GROUP, and checks the results under ASan and UBSan.

    run_cases.py GROUP [NAME]...

Each program defines `double f(const double* x)` of four inputs. It may define CASE_POINTS, CASE_GRADIENTS
and CASE_EFFECT (see check_case.h). A group is compiled as one model, with each program in its own namespace.
"""

import re
import sys
import tempfile
from pathlib import Path

from harness import HERE, SANITIZERS, WARNINGS, adtool, build_and_run, require

MODES = "reverse,forward,hvp"
POINTS = "{{0.71, -1.33, 2.13, 0.42}, {1.93, 0.62, -0.84, 1.41}, {-0.45, 1.17, 0.36, -1.72}}"


def check(programs, flags):
    """`programs` maps a name to the text of a program."""
    includes, model, calls = set(), "", ""
    for name, text in programs.items():
        includes.update(re.findall(r"^#include .*$", text, re.M))
        macros = dict(re.findall(r"^#define (CASE_\w+) (.*)$", text, re.M))
        body = re.sub(r"^#(include|pragma once|define CASE_).*$", "", text, flags=re.M)
        model += f'namespace case_{name} {{\n#line 1 "{name}.h"\n{body}}}\n'
        calls += (
            f'{{ using namespace case_{name}; check::run({{"{name}", f, f_grad, f_jvp, f_hvp, '
            f"{macros.get('CASE_POINTS', POINTS)}, {macros.get('CASE_GRADIENTS', '{}')}, "
            f"[]() -> long {{ return {macros.get('CASE_EFFECT', 0)}; }}}}); }}\n"
        )
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        # Only the generated code has to be free of warnings.
        quiet = "#ifndef __ADTOOL__\n#pragma GCC system_header\n#endif\n"
        (folder / "model.h").write_text("#pragma once\n" + quiet + "\n".join(sorted(includes)) + "\n" + model)
        (folder / "main.cpp").write_text(
            '#include "check_case.h"\n#include "model.ad.cpp"\n'
            f"int main() {{\n{calls}return check::failures != 0;\n}}\n"
        )
        require(adtool("generate", folder / "model.h", "-o", folder, "--function", "f", "--mode", MODES))
        build_and_run(folder, folder / "main.cpp", *flags)


if __name__ == "__main__":
    group, *only = sys.argv[1:]
    cases = [case for case in sorted((HERE / "cases" / group).glob("*.h")) if not only or case.stem in only]
    assert cases, "no such case"
    check({case.stem: case.read_text() for case in cases}, WARNINGS + SANITIZERS)
    print(f"{len(cases)} programs agree with finite differences")
