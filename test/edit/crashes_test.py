"""Kills sync, or fills the disk, at each system call that it makes while it writes."""

import fcntl
import os
import re
import shutil
import sys
import unittest
from collections import Counter

from project import ADTOOL, run
from small_model import SOURCE, SmallProject

WRITING = "mkdir,mkdirat,openat,write,fsync,chmod,fchmodat,clone,wait4"
MOVING = "rename,renameat,renameat2"


class Crashes(SmallProject):
    def setUp(self):
        super().setUp()
        # A model with few includes, since there are many runs.
        self.write(
            "model.h", "inline double f(double a, double b) {\n  double c = a * b;\n  return c * a;\n}\n"
        )
        self.adtool("eject", "--function", "f")
        self.edit()
        self.replace("model.h", "double b) {\n", "double b, double e) {\n")
        shutil.copytree(self.folder / "ad", self.folder / "old")
        self.old = self.files()
        self.traced(f"trace={WRITING}")
        self.new = self.files()
        self.assertTrue(all(self.old[name] != self.new[name] for name in self.old if "json" not in name))

    def traced(self, *expressions, follows=False):
        """Syncs the old folder under strace, and waits for whoever still writes."""
        shutil.rmtree(self.folder / "ad")
        shutil.copytree(self.folder / "old", self.folder / "ad")
        words = [word for each in expressions for word in ("-e", each)] + ["-f"] * follows
        sync = [ADTOOL, "sync", "model.h", "-o", "ad", "--no-verify"]
        output = self.call("strace", "-o", "trace", *words, *sync, status=None)
        folder = os.open(self.folder / "ad", os.O_RDONLY)
        fcntl.flock(folder, fcntl.LOCK_EX)
        os.close(folder)
        return output

    def calls_while_writing(self):
        """Each call with its number among those of its name, from the first that concerns the draft."""
        counts, calls = Counter(), []
        for line in self.read("trace").splitlines():
            if match := re.match(r"(\w+)\((?!1,)", line):
                counts[match[1]] += 1
                if calls or ".draft" in line:
                    calls.append((match[1], counts[match[1]], line))
        self.assertGreater(len(calls), 30)
        return calls

    def test_a_kill_leaves_the_old_files_or_the_new(self):
        outcomes = set()
        for name, number, line in self.calls_while_writing():
            if name != "fsync" and "/was" not in line:
                self.traced(f"inject={name}:signal=KILL:when={number}")
                self.assertEqual(self.status, -9, line)
                self.assertIn(self.files(), (self.old, self.new), line)
                outcomes.add(self.files() == self.new)
        self.assertEqual(outcomes, {False, True})

    def test_the_draft_of_a_killed_sync_is_cleared_away(self):
        self.traced("inject=fsync:signal=KILL:when=3")
        self.assertEqual(self.files(), self.old)
        self.adtool("sync", "--no-verify")
        self.assertEqual(sorted(os.listdir(self.folder / "ad")), sorted(self.new))

    def test_a_full_disk_leaves_the_old_files(self):
        for name, number, line in self.calls_while_writing():
            if name in ("mkdir", "mkdirat", "write") or "O_CREAT" in line or (name, number) == ("fsync", 1):
                self.assertIn("No space left", self.traced(f"inject={name}:error=ENOSPC:when={number}"), line)
                self.assertEqual(self.status, 1)
                self.assertEqual(self.files(), self.old, line)
                self.assertEqual(sorted(os.listdir(self.folder / "ad")), sorted(self.old))

    def test_a_machine_that_stops_among_the_moves_is_caught_up_with(self):
        for number in range(2, 2 + len(self.old)):
            self.traced(f"inject={MOVING}:signal=KILL:when={number}", follows=True)
            self.assertIn("cut short", self.build_step(status=1))
            self.adtool("sync", "--no-verify")
            self.assertEqual(self.files(), self.new)
            self.assertEqual(sorted(os.listdir(self.folder / "ad")), sorted(self.new))

    def test_an_edit_after_such_a_stop_is_not_overwritten(self):
        self.traced(f"inject={MOVING}:signal=KILL:when=2", follows=True)
        self.replace(SOURCE, "mine", "later")
        self.assertIn("was changed after a write", self.adtool("sync", status=1))
        self.assertIn("later", self.read(SOURCE))


if __name__ == "__main__":
    if not shutil.which("strace") or run("strace", "true").returncode != 0:
        print("skipped: strace cannot run here")
        sys.exit(77)
    unittest.main()
