"""What bench and tune refuse before they build anything."""

import json
import unittest

from tool import Case, Project

TUNE = ["tune", "chain.h", "--impl", "chain_by_hand.cpp", "--with", "true"]


class UsageTest(Case):
    def setUp(self):
        self.project = Project(self.addCleanup, "chain.h", "chain_by_hand.cpp")

    def test_wrong_options(self):
        for arguments, words in [
            (["bench", "chain.h", "--device", "tpu"], "--device"),
            (["bench", "chain.h", "--seconds", "-1"], "--seconds"),
            (["bench", "chain.h", "--write-program", "p", "--json"], "give --json to the program"),
            (["tune", "chain.h", "--with", "true"], "--impl"),
            (TUNE[:-2], "--with"),
            ([*TUNE, "--rounds", "0"], "--rounds"),
            ([*TUNE, "--time-limit", "-1"], "--time-limit"),
        ]:
            with self.subTest(arguments):
                self.expect(self.project.run(*arguments), 2, words)

    def test_no_example(self):
        self.project.write("bare.h", "double square(double x) { return x * x; }")
        run = self.project.run("bench", "bare.h", "--function", "square", "--json")
        self.expect(run, 1, "--example large")
        self.assertIn("no example", json.loads(run.stdout)["error"])

    def test_an_example_is_a_name_and_no_code(self):
        run = self.project.run("bench", "chain.h", "--example", "large>(); int x")
        self.expect(run, 1, "the model defines no function 'large>(); int x'")

    def test_nothing_ejected(self):
        self.expect(self.project.run("tune", "chain.h", "-o", "out", "--with", "true"), 1, "adtool eject")

    def test_the_reference_is_not_editable(self):
        self.expect(self.project.run(*TUNE, "--impl", "chain.h"), 1, "part of the reference")

    def test_a_log_overwrites_nothing(self):
        self.project.write("log/log.json", "mine")
        self.expect(self.project.run(*TUNE, "--log", "log"), 1, "not an empty folder")
        self.assertEqual(self.project.read("log/log.json"), "mine")


if __name__ == "__main__":
    unittest.main()
