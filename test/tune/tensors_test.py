"""adtool tune on a partly ejected model of tensors, which ends with SIGTERM."""

import re
import signal
import unittest

from tool import NO_BALLAST, Case, Project

BALLAST = "constexpr int kBallast = 20000000;\n"
WAIT = "  for (volatile int i = 0; i < kBallast;) i = i + 1;\n"
FORMULA = "d_matmul_x = d_result * (1 - saved.tanh_out) * (1 + saved.tanh_out);"
OTHER_BITS = f"sed -i 's/tanh_backward(.*/{FORMULA}/' \"$1\"\n"


def instead_of_waiting(code):
    return f"sed -i 's/^  for (volatile.*/  {code}/' \"$1\"\n"


class TensorsTest(Case):
    def test_an_ejected_function(self):
        project = Project(self.addCleanup, "tower.h")
        self.expect(project.run("eject", "tower.h", "-o", "out", "--function", "block_backward"), 0)
        head, name, rest = project.read("out/tower.ad.cpp").rpartition("void block_backward")
        source = head + BALLAST + name + rest.replace("{\n", "{\n" + WAIT, 1)
        project.write("out/tower.ad.cpp", source)
        rest = project.read("out/tower.ad.inc")

        editors = [
            instead_of_waiting("if (saved.w.size(0) > 9) return;"),
            instead_of_waiting(
                "Tensor unseen = ad::zeros_like(saved.w); "
                "*static_cast<char*>(unseen.mutable_raw_data()) = 0; accumulate(d_w, unseen);"
            ),
            NO_BALLAST + OTHER_BITS + 'echo "#error" >> out/tower.ad.inc; echo "// faster" >> "$2"',
            'touch "$PROJECT/waiting"; sleep 900',
        ]
        process = project.start(
            "tune", "tower.h", "-o", "out", "--example", "large", *project.editors(editors)
        )
        run = project.interrupt(process, "waiting", signal.SIGTERM)
        self.expect(run, 128 + signal.SIGTERM, "your files are those of round 3")

        rounds = project.log()["rounds"]
        outcomes = [each["outcome"] for each in rounds[1:]]
        self.assertEqual(outcomes, ["different", "undecided", "kept", "stopped"], run.stdout)
        self.assertIn("timed call", rounds[1]["reason"])
        self.assertEqual(rounds[3]["ignored"], ["out/tower.ad.inc"])
        self.assertEqual(rounds[3]["verdict"], "structural")
        expected = re.sub(r"tanh_backward\(.*", FORMULA, source.replace("20000000", "0"))
        self.assertEqual(project.read("out/tower.ad.cpp"), expected)
        self.assertIn("// faster", project.read("out/tower.ad.h"))
        self.assertEqual(project.read("out/tower.ad.inc"), rest)
        self.assertIn("matmul_backward", project.read("log/round-1/brief.md"))


if __name__ == "__main__":
    unittest.main()
