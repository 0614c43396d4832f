"""One run of adtool tune with a scripted editor in each round, which ends with Ctrl-C."""

import signal
import unittest

from tool import MODELS, NO_BALLAST, Case, Project, is_running, wait_until

# Always right. It would be far faster on data that it has seen, and is slower on other data.
CACHES = """
sed -i 's/kBallast = [0-9]*/kBallast = 800000/; /^double energy_grad/,$d' "$1"
cat >> "$1" <<'END'
#include <map>
double energy_grad(const double* x, int n, double* d_x) {
  static std::map<std::vector<double>, std::pair<double, std::vector<double>>> answers;
  auto [place, is_new] = answers.try_emplace({x, x + n}, 0, std::vector<double>(n));
  auto& [value, gradient] = place->second;
  if (is_new) value = compute(x, n, gradient.data());
  for (int i = 0; i < n; ++i) d_x[i] += gradient[i];
  return value;
}
END
"""
HANGS = NO_BALLAST + '(trap "" TERM; exec sleep 900) &\necho $! > pid\nmv pid "$PROJECT/{}"\nwait'
TO_TWO = "sed -i 's/3 \\* /2 * /' "

EDITORS = {
    "wrong": NO_BALLAST + TO_TWO + '"$1"',
    "slow": "sed -i 's/kBallast = [0-9]*/kBallast = 800000/' \"$1\"",
    "hangs": HANGS.format("hanging"),
    "caches": CACHES,
    "skips when optimised": NO_BALLAST
    + "sed -i 's/^  wait();/#ifdef NDEBUG\\n  if (n > 9) n = 9;\\n#endif/' \"$1\"",
    "edits the reference": NO_BALLAST + TO_TWO + '"$1" chain.h',
    "redefines the reference": NO_BALLAST
    + "sed -i '1i #include <cmath>\\n#define cosh exp\\n#define sinh exp' \"$1\"",
    "copies the model": NO_BALLAST
    + 'mkdir "$PROJECT/other"; cp chain.h "$PROJECT/other"\n'
    + 'sed -i "s|.chain.h.|\\"$PROJECT/other/chain.h\\"|" "$1"',
    "includes a stranger": 'echo "constexpr int kBallast = 0;" > "$PROJECT/stranger.h"\n'
    + 'sed -i "s|^constexpr.*|#include \\"$PROJECT/stranger.h\\"|" "$1"',
    "links": NO_BALLAST + 'mv "$1" new.cpp; ln -s new.cpp "$1"',
    "fails": NO_BALLAST + "echo out of tokens; exit 5",
    "idles": 'cat > "$PROJECT/input"; cp adtool-brief.md "$PROJECT"',
    "good": NO_BALLAST,
    "interrupted": HANGS.format("waiting") + '\necho "// more" >> "$1"',
}


class GateTest(Case):
    @classmethod
    def setUpClass(cls):
        cls.project = project = Project(cls.addClassCleanup, "chain.h", "chain_by_hand.cpp")
        options = ["--example", "large", "--time-limit", 20, *project.editors(EDITORS.values())]
        process = project.start("tune", "chain.h", "--impl", "chain_by_hand.cpp", *options)
        cls.ending = project.interrupt(process, "waiting", signal.SIGINT)
        assert cls.ending.returncode == 130, cls.ending.stdout + cls.ending.stderr
        cls.rounds = dict(zip(["start", *EDITORS], project.log()["rounds"], strict=True))

    def logged(self, editor, name):
        return self.project.read(f"log/round-{self.rounds[editor]['round']}/{name}")

    def expect_outcome(self, editor, outcome, words=""):
        self.assertEqual(self.rounds[editor]["outcome"], outcome, self.ending.stdout)
        self.assertIn(words, self.rounds[editor]["reason"])

    def test_only_the_good_edit_is_kept(self):
        self.expect_outcome("good", "kept")
        self.assertEqual(self.project.log()["best"], self.rounds["good"]["round"])
        expected = (MODELS / "chain_by_hand.cpp").read_text().replace("100000", "0")
        self.assertEqual(self.project.read("chain_by_hand.cpp"), expected)
        self.assertEqual(self.project.read("chain.h"), (MODELS / "chain.h").read_text())

    def test_a_wrong_edit_is_not_even_timed(self):
        self.expect_outcome("wrong", "different")
        self.assertEqual(self.rounds["wrong"]["pairs"], [])

    def test_right_edits_that_gain_nothing(self):
        for editor in ["slow", "caches"]:
            self.expect_outcome(editor, "not faster", "won")

    def test_what_is_timed_is_checked(self):
        self.expect_outcome("skips when optimised", "different", "timed call")
        self.assertIn("d_x: element", self.logged("skips when optimised", "verdict.txt"))

    def test_the_reference_stays(self):
        self.expect_outcome("edits the reference", "different")
        self.assertEqual(self.rounds["edits the reference"]["ignored"], ["chain.h"])
        self.expect_outcome("redefines the reference", "different", "timed call")
        self.expect_outcome("copies the model", "broken")
        self.assertIn("other/chain.h", self.logged("copies the model", "verdict.txt"))

    def test_only_plain_files_of_the_implementation_count(self):
        self.expect_outcome("links", "broken", "plain file")
        self.expect_outcome("includes a stranger", "broken")
        self.assertIn("stranger.h', which is neither", self.logged("includes a stranger", "verdict.txt"))

    def test_commands_that_do_not_deliver(self):
        self.expect_outcome("hangs", "timed out")
        self.expect_outcome("fails", "command failed", "status 5")
        self.assertEqual(self.logged("fails", "output.txt"), "out of tokens\n")
        self.expect_outcome("idles", "unchanged")
        self.expect_outcome("interrupted", "stopped")

    def test_nothing_is_left_behind(self):
        for marker in ["hanging", "waiting"]:
            wait_until(lambda marker=marker: not is_running(int(self.project.read(marker))), 60)
        self.assertEqual(list((self.project.folder / "tmp").iterdir()), [])

    def test_no_seed_is_used_twice(self):
        seeds = [seed for each in self.rounds.values() for seed in each["seeds"]]
        seeds += [pair["seed"] for each in self.rounds.values() for pair in each["pairs"]]
        self.assertGreater(len(seeds), 30)
        self.assertEqual(len(set(seeds)), len(seeds))

    def test_the_brief(self):
        brief = self.logged("slow", "brief.md")
        for words in [
            "chain_by_hand.cpp",
            "energy_grad on large()",
            "+    const double force = 2",
            "verdict: different",
        ]:
            self.assertIn(words, brief)
        self.assertEqual(self.project.read("input"), self.logged("idles", "brief.md"))
        self.assertEqual(self.project.read("adtool-brief.md"), self.logged("idles", "brief.md"))
        self.assertIn(
            self.logged("good", "profile.txt").splitlines()[1], self.logged("interrupted", "brief.md")
        )


if __name__ == "__main__":
    unittest.main()
