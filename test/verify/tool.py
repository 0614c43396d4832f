"""Runs the adtool that the environment's ADTOOL names."""

import json
import os
import subprocess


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
