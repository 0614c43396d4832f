"""Follows docs/tutorial.md. Its blocks are files, diffs, commands, and text that the last commands print."""

import os
import re
import unittest
from pathlib import Path

from project import ADTOOL, ROOT, Project


class Tutorial(Project):
    prefix = "édit test "  # CMake allows no # in an output's path

    def apply(self, diff):
        for name, lines in re.findall(r"--- (.*)\n((?:(?!--- ).*\n)+)", diff):
            old, new = ("".join(re.findall(rf"(?m)^\{sign}(.*\n)", lines)) for sign in "-+")
            self.replace(name, old, new)

    def follow(self, commands):
        path = f"PATH={Path(ADTOOL).parent}{os.pathsep}{os.environ['PATH']}"
        printed = ""
        for command in commands.splitlines():
            printed += self.call("env", path, "sh", "-c", command, status=None)
            self.assertEqual(self.status != 0, command.endswith("# fails"), f"{command}\n{printed}")
        return printed

    def test_every_step_does_what_it_says(self):
        blocks = re.findall(r"(?s)```(\w+)\n(.*?)```", (ROOT / "docs/tutorial.md").read_text())
        self.assertEqual({kind for kind, _ in blocks}, {"cpp", "cmake", "diff", "sh", "text"})
        printed = ""
        for kind, text in blocks:
            if kind == "sh":
                printed = self.follow(text)
            elif kind == "text":
                self.assertIn(text, printed)
            elif kind == "diff":
                self.apply(text)
            else:
                self.write(text.split()[1], text)


if __name__ == "__main__":
    unittest.main()
