"""Jobs of several ranks on this machine: test_jobs.py TRAIN_PARALLEL ON_EACH_RANK"""

import os
import re
import signal
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from harness import ROOT, adtool, require, run

TRAIN, ON_EACH_RANK = sys.argv[1:3]
MODEL = ROOT / "samples/parallel/parallel.h"
BOTH = ["--function", "data_loss", "--function", "tensor_loss"]


def job(ranks, *command):
    return run("mpirun", "-n", ranks, *command, timeout=300)


def losses(output):
    return {int(step): loss for step, loss in re.findall(r"step (\d+) loss (\S+)", output)}


class Jobs(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def test_collectives(self):
        for ranks in (1, 3):
            require(job(ranks, ON_EACH_RANK))

    def test_training_follows_one_process(self):
        alone = losses(require(job(1, TRAIN, "data", "small", "cpu", 8)))
        self.assertLess(float(alone[7]), float(alone[0]) - 0.5)
        for way in ("data", "tensor"):
            for ranks in (2, 4):
                with self.subTest(way=way, ranks=ranks):
                    output = require(job(ranks, TRAIN, way, "small", "cpu", 8))
                    for step, loss in alone.items():
                        self.assertAlmostEqual(float(losses(output)[step]), float(loss), delta=1e-4)
                    # The two layers have 12 width^2 + 13 width weights each.
                    self.assertIn(f"early {2 * 4 * (12 * 32 + 13) * 32 if way == 'data' else 0}\n", output)

    def test_the_verifier_compares_ranks_with_one_process(self):
        for ranks in (2, 4):
            self.assertIn("verdict: numeric", require(adtool("verify", MODEL, *BOTH, "--ranks", ranks)))

    def test_a_missing_or_doubled_all_reduce_fails(self):
        require(adtool("generate", MODEL, "-o", self.folder))
        source = self.folder / "parallel.ad.cpp"
        text = source.read_text()
        rule = re.search(r"[\w:]*all_reduce_backward\((.*?), (d_mlp_part)\);", text, re.S)
        edits = {
            "missing": f"ad::accumulate({rule[2]}, {rule[1]});",
            "doubled": f"all_reduce_backward(all_reduce({rule[1]}), {rule[2]});",
        }
        for name, edit in edits.items():
            with self.subTest(name):
                source.write_text(
                    text.replace(rule[0], re.sub(r"\ball_reduce", "ad::distributed::all_reduce", edit))
                )
                done = adtool("verify", MODEL, "--function", "tensor_loss", "--impl", source, "--ranks", 2)
                self.assertEqual(done.returncode, 1, done.stderr)
                self.assertRegex(done.stdout, r"d_w.h.1.mlp.c_fc.weight .* different")
        model = self.folder / "parallel.h"
        model.write_text(
            MODEL.read_text()
            .replace("../gpt2", str(ROOT / "samples/gpt2"))
            .replace("all_reduce(mlp_part)", "mlp_part")
        )
        self.assertRegex(
            adtool("verify", model, "--function", "tensor_loss", "--ranks", 2).stdout, r"result .* different"
        )

    def interrupted(self, number, steps, seconds):
        """Sends the signal to one rank after step 3. Returns the job's output."""
        command = [
            "mpirun",
            "-n",
            "2",
            TRAIN,
            "tensor",
            "small",
            "cpu",
            str(steps),
            str(self.folder / "saved"),
        ]
        environment = os.environ | {"AD_TIMEOUT": str(seconds)}
        with subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, env=environment
        ) as started:
            output = ""
            while "step 3 " not in output:
                output += next(started.stdout)
            ranks = [
                pid
                for task in Path(f"/proc/{started.pid}/task").iterdir()
                for pid in (task / "children").read_text().split()
            ]
            os.kill(int(ranks[-1]), number)
            output += started.communicate(timeout=120)[0]
        self.assertNotEqual(started.returncode, 0)
        return output

    def test_a_killed_run_resumes_with_the_same_losses(self):
        output = self.interrupted(signal.SIGKILL, 10**6, 600)
        self.assertRegex(output, "signal 9|Killed")
        steps = max(losses(output)) + 5
        resumed = losses(require(job(2, TRAIN, "tensor", "small", "cpu", steps, self.folder / "saved")))
        self.assertGreaterEqual(min(resumed), 3)
        self.assertEqual(
            losses(output) | resumed, losses(require(job(2, TRAIN, "tensor", "small", "cpu", steps)))
        )
        self.assertIn(
            "a checkpoint of 2 ranks, and there are 1",
            job(1, TRAIN, "tensor", "small", "cpu", 1, self.folder / "saved").stderr,
        )

    def test_a_rank_that_stops_ends_the_job(self):
        self.assertIn("has waited 3 s for the others", self.interrupted(signal.SIGSTOP, 10**6, 3))

    def test_a_rank_that_leaves_ends_the_job(self):
        done = job(2, ON_EACH_RANK, "leave")
        self.assertNotEqual(done.returncode, 0)
        self.assertIn("rank 1 is in the end of its job", done.stderr)


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1] + sys.argv[3:])
