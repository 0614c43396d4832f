"""adtool bench counts the right calls, times without its hooks, and gives every call new data."""

import json
import os
import subprocess
import unittest

from tool import Case, Project

# It says whether its build has hooks, and fails without optimisation or if it sees the same data twice.
WATCHFUL = """
#include <cstdio>
#include <cstdlib>
#include <set>

#include "chain.ad.h"

double energy_grad(const double* x, int n, double* d_x) {
  static std::set<std::pair<double, double>> seen;
  if (!seen.emplace(x[0], x[n - 1]).second) std::abort();
#if !defined(__OPTIMIZE__) || !defined(NDEBUG)
  std::abort();
#endif
  if (seen.size() == 1) std::printf("hooks: '%s'\\n", TEXT(AD_DETAIL_PROFILE(0)));
  return energy_vjp(x, n, 1, d_x);
}
"""
TEXT = "#define QUOTED(x) #x\n#define TEXT(x) QUOTED(x)\n"


def calls(lines):
    return {line["name"]: line["calls"] for line in lines}


class BenchTest(Case):
    def test_plain_code_with_one_function_replaced(self):
        project = Project(self.addCleanup, "chain.h")
        project.write("mine.cpp", TEXT + WATCHFUL)
        run = project.run(
            "bench", "chain.h", "--impl", "mine.cpp", "--example", "large", "--seconds", 0.1, "--json"
        )
        self.expect(run, 0, "hooks: ''")
        (timing,) = json.loads(run.stdout)["timings"]
        self.assertEqual(
            (timing["step"], timing["example"], timing["elements"]), ("energy_grad", "large", 202)
        )
        self.assertGreaterEqual(timing["samples"], 5)
        functions = timing["profile"]["functions"]
        for name, count in {"energy_grad": 1, "energy_vjp": 1, "spring_vjp": 200}.items():
            self.assertEqual(calls(functions)[name], count)
        self.assertEqual((functions[0]["name"], functions[0]["file"]), ("energy_grad", "mine.cpp"))
        self.assertEqual(timing["profile"]["operators"], [])
        self.assertEqual(list((project.folder / "tmp").iterdir()), [])

    def test_tensors_by_function_and_operator(self):
        project = Project(self.addCleanup, "tower.h")
        run = project.run("bench", "tower.h", "--dtype", "bfloat16", "--seconds", 0.1, "--json")
        self.expect(run, 0)
        (timing,) = json.loads(run.stdout)["timings"]
        self.assertEqual((timing["step"], timing["example"]), ("tower_vjp", "small"))
        profile = timing["profile"]
        self.assertEqual(calls(profile["functions"])["block_backward"], 3)
        for name, count in {"matmul": 3, "matmul_backward": 3, "tanh_backward": 3, "mul": 1}.items():
            self.assertEqual(calls(profile["operators"])[name], count)
        # No second is counted twice, or lost.
        parts = sum(line["self_seconds"] for line in profile["functions"] + profile["operators"])
        self.assertAlmostEqual(parts / profile["functions"][0]["seconds"], 1)
        self.assertLessEqual(profile["functions"][0]["share"], 1)

    def test_a_written_program(self):
        project = Project(self.addCleanup, "chain.h")
        self.expect(project.run("bench", "chain.h", "--write-program", "program"), 0)
        # Not every build tool takes the project folder's name.
        moved = Project(self.addCleanup, prefix="moved").folder / "program"
        (project.folder / "program").rename(moved)

        def run(*command):
            return subprocess.run(command, cwd=moved, capture_output=True, text=True, check=False)

        self.expect(run(os.environ["CMAKE"], "-S", ".", "-B", "build", "-DCMAKE_BUILD_TYPE=Debug"), 0)
        self.expect(run(os.environ["CMAKE"], "--build", "build"), 0)
        report = run("build/adtool_bench", "--seconds", "0.01")
        self.expect(report, 0, "energy_grad on small()")
        self.assertRegex(report.stdout, r"spring_vjp +4 ")
        self.expect(run("build/adtool_bench", "--seconds", "soon"), 2, "usage")
        (moved / "build/adtool_profile").unlink()
        self.expect(run("build/adtool_bench"), 1, "must stay beside")


if __name__ == "__main__":
    unittest.main()
