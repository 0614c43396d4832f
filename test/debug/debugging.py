"""What the tests of the debugging aids share."""

import resource
import shutil
import unittest
from pathlib import Path

from harness import run

HERE = Path(__file__).resolve().parent
needs_gdb = unittest.skipUnless(shutil.which("gdb"), "there is no gdb")

# The programs end by a signal on purpose.
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


def gdb(commands, *program):
    done = run("gdb", "-batch", "-nx", *(f"--eval-command={each}" for each in commands), "--args", *program)
    return done.stdout + done.stderr


def line_of(text, source):
    (line,) = [n for n, each in enumerate(Path(source).read_text().splitlines(), 1) if text in each]
    return line
