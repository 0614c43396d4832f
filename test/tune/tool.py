"""Runs the adtool that the environment's ADTOOL names, in a folder with an awkward name."""

import json
import os
import shutil
import subprocess
import tempfile
import time
import unittest
from pathlib import Path

MODELS = Path(__file__).parent / "models"
NO_BALLAST = "sed -i 's/kBallast = [0-9]*/kBallast = 0/' \"$1\"\n"


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def wait_until(condition, seconds=800):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.05)


class Project:
    def __init__(self, add_cleanup, *models, prefix="tüne test $(#'"):
        folder = tempfile.TemporaryDirectory(prefix=prefix)
        add_cleanup(folder.cleanup)
        self.add_cleanup = add_cleanup
        self.folder = Path(folder.name).resolve()
        for model in models:
            shutil.copy(MODELS / model, self.folder)
        (self.folder / "tmp").mkdir()
        self.environment = os.environ | {"PROJECT": str(self.folder), "TMPDIR": str(self.folder / "tmp")}

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)

    def read(self, name):
        return (self.folder / name).read_text()

    def start(self, *arguments):
        process = subprocess.Popen(
            [os.environ["ADTOOL"], *map(str, arguments)],
            cwd=self.folder,
            env=self.environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )
        self.add_cleanup(process.terminate)
        return process

    def run(self, *arguments):
        return finish(self.start(*arguments))

    def editors(self, scripts):
        """The options that run one shell script in each round."""
        for number, script in enumerate(scripts, 1):
            self.write(f"editors/{number}", script)
        return [
            "--with",
            'sh -e "$PROJECT/editors/$ADTOOL_ROUND" "$@"',
            "--rounds",
            len(scripts),
            "--log",
            "log",
        ]

    def interrupt(self, process, marker, number):
        """Sends the signal once an editor has written the marker."""
        wait_until(lambda: (self.folder / marker).exists() or process.poll() is not None)
        process.send_signal(number)
        return finish(process)

    def log(self):
        return json.loads(self.read("log/log.json"))


def finish(process):
    stdout, stderr = process.communicate()
    return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)


class Case(unittest.TestCase):
    def expect(self, run, status, words=""):
        self.assertEqual(run.returncode, status, run.stdout + run.stderr)
        self.assertIn(words, run.stdout + run.stderr)
