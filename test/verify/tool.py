"""Runs the adtool that the environment's ADTOOL names."""

import json
import os
import re
import subprocess
import tempfile
import unittest
from pathlib import Path


def adtool(*arguments, **environment):
    command = [os.environ["ADTOOL"], *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, env=os.environ | environment, check=False)


def checks_of(run):
    """The checks in a --json report, by function."""
    report = json.loads(run.stdout)
    assert "checks" in report, run.stdout + run.stderr
    return {check["function"]: check for check in report["checks"]}


def verdicts_of(check):
    return {line["name"]: line["verdict"] for line in check["outputs"] + check["gradients"]}


class Case(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory(prefix="vérify test $#")
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    def expect(self, run, status, words=""):
        self.assertEqual(run.returncode, status, run.stdout + run.stderr)
        self.assertIn(words, run.stdout + run.stderr)

    def edited(self, model, pattern, replacement):
        """Generates the model's derivatives, and changes the first match."""
        (self.folder / "out").mkdir()
        self.expect(adtool("generate", model, "-o", self.folder / "out"), 0)
        source = self.folder / "out" / f"{model.stem}.ad.cpp"
        text, count = re.subn(pattern, replacement, source.read_text(), count=1)
        self.assertEqual(count, 1)
        source.write_text(text)
        return source
