"""A model with an ejected folder, for the tests of editing. ADTOOL and CXX come from the environment."""

import os
import subprocess
import tempfile
import unittest
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
ADTOOL = os.environ.get("ADTOOL", str(ROOT / "build/bin/adtool"))
CXX = os.environ.get("CXX", "c++")


def run(*command, **options):
    words = [str(word) for word in command]
    return subprocess.run(words, capture_output=True, text=True, errors="replace", check=False, **options)


class Project(unittest.TestCase):
    """Commands run in a fresh folder, on model.h and ad/."""

    model = "model.h"
    prefix = "édit test's $#"

    def setUp(self):
        folder = tempfile.TemporaryDirectory(prefix=self.prefix)
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def read(self, name):
        return (self.folder / name).read_bytes().decode()

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode())

    def replace(self, name, old, new):
        text = self.read(name)
        self.assertIn(old, text)
        self.write(name, text.replace(old, new, 1))

    def files(self, folder="ad"):
        return {path.name: path.read_bytes() for path in (self.folder / folder).iterdir() if path.is_file()}

    def call(self, *command, status=0):
        """Returns all that it prints."""
        done = run(*command, cwd=self.folder)
        output = done.stdout + done.stderr
        if status is not None:
            self.assertEqual(done.returncode, status, f"{done.args}\n{output}")
        self.status = done.returncode
        return output

    def adtool(self, subcommand, *arguments, status=0, folder="ad"):
        return self.call(ADTOOL, subcommand, self.model, "-o", folder, *arguments, status=status)

    def build_step(self, *arguments, status=0):
        return self.adtool("generate", "--ejected", "ad", *arguments, status=status, folder="built")

    def compile(self, *arguments, status=0):
        return self.call(CXX, "-std=c++20", "-I", ROOT / "runtime/include", *arguments, status=status)
