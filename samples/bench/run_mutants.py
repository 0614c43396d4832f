"""Applies wrong edits to generated code, and counts how many the verifier passes and how many it locates."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mutants.operators import OPERATORS
from mutants.statements import read_statements
from mutants.switched import Mutant, choose, choose_right_edits, edited_source, switched_source

SAMPLES = Path(__file__).resolve().parents[1]
MODELS = ("gpt2", "llama", "lstm")
# rtol and atol, as torch.testing.assert_close has them by default.
TOLERANCES = {"float32": (1.3e-6, 1e-5), "bfloat16": (1.6e-2, 1e-5)}
PASSES = ("bitwise", "structural", "numeric")


@dataclass(frozen=True)
class Outcome:
    mutant: Mutant
    dtype: str
    is_equivalent: bool
    verdict: str
    threw: bool
    operation_line: int | None
    line: int | None  # of the edit that the report suspects, or else of the operation
    is_allclose: bool

    @property
    def passed(self) -> bool:
        return self.verdict in PASSES

    @property
    def is_located(self) -> bool:
        return not self.passed and self.mutant.is_on(self.line)


def call(*command: object, **environment: object) -> subprocess.CompletedProcess[str]:
    settings = (
        os.environ | {"OMP_NUM_THREADS": "1"} | {name: str(value) for name, value in environment.items()}
    )
    words = [str(word) for word in command]
    try:
        return subprocess.run(words, capture_output=True, text=True, errors="replace", env=settings)
    except OSError as error:
        sys.exit(f"error: cannot run {words[0]}: {error.strerror}")


def require(process: subprocess.CompletedProcess[str], what: str) -> None:
    if process.returncode != 0:
        sys.exit(f"{process.stdout}{process.stderr}error: {what}")


class Check:
    """The check program of one model, with all its edits compiled in."""

    def __init__(self, model: str, root: Path, options: argparse.Namespace) -> None:
        self.model = model
        self.seed: int = options.seed
        self.program = root / model / "check"
        self.path = root / model / f"{model}.ad.cpp"
        header = SAMPLES / model / f"{model}.h"
        require(call(options.adtool, "generate", header, "-o", root / model), f"cannot generate {model}")
        self.source = self.path.read_text()
        headers = header.read_text() + self.path.with_suffix(".h").read_text()
        statements = list(read_statements(self.source, headers))
        self.mutants = choose(model, statements, options.count, options.seed)
        self.right_edits = choose_right_edits(model, statements, options.right_edits, options.seed)
        self.build(options.adtool, header)

    def build(self, adtool: Path, header: Path) -> None:
        self.path.write_text(switched_source(self.source, self.mutants, self.right_edits))
        self.program.unlink(missing_ok=True)
        sources = ["--impl", self.path, "--impl", SAMPLES / "bench/mutants/driver.cpp"]
        flags = [f"-DMODEL={self.model}", f'-DMODEL_HEADER="{self.model}.ad.h"', f"-I{self.path.parent}"]
        command = [adtool, "verify", header, *sources, "--", *flags, "-Wl,--wrap=main"]
        problem = f"{self.model} fails without a wrong edit"
        require(call(*command, KEEP_CHECK_AS=self.program, MUTANT=0), problem)
        require(self.run(None, "equivalent"), f"{problem}, in float64")
        for dtype, tolerance in TOLERANCES.items():
            require(self.run(None, "--dtype", dtype, "--seed", self.seed), f"{problem}, in {dtype}")
            require(self.run(None, "allclose", dtype, *tolerance), f"{problem}, by allclose")

    def run(self, mutant: Mutant | None, *arguments: object) -> subprocess.CompletedProcess[str]:
        # The verifier reads the edited file, which must show just the code that runs.
        wrong_edits = [(mutant.statement, mutant.text)] if mutant else []
        self.path.write_text(edited_source(self.source, self.right_edits + wrong_edits))
        return call(self.program, *arguments, MUTANT=mutant.number if mutant else 0)

    def line_of(self, place: dict[str, Any]) -> int | None:
        return place.get("line") if Path(place.get("file", "")).name == self.path.name else None

    def judge(self, mutant: Mutant) -> Iterator[Outcome]:
        is_equivalent = self.run(mutant, "equivalent").returncode == 0
        for dtype, tolerance in TOLERANCES.items():
            process = self.run(mutant, "--dtype", dtype, "--seed", self.seed, "--json")
            if not process.stdout:
                sys.exit(f"{process.stderr}error: the check of {mutant.name} gave no report")
            report = json.loads(process.stdout)
            divergence = report["checks"][0].get("divergence", {})
            reason = report["checks"][0].get("reason", "")
            yield Outcome(
                mutant,
                dtype,
                is_equivalent,
                verdict=report["verdict"],
                threw=" failed: " in reason or " crashed " in reason,
                operation_line=self.line_of(divergence.get("implementation", {})),
                line=self.line_of(divergence.get("edit", divergence.get("implementation", {}))),
                is_allclose=self.run(mutant, "allclose", dtype, *tolerance).returncode == 0,
            )

    def judge_all(self) -> list[Outcome]:
        return [outcome for mutant in self.mutants for outcome in self.judge(mutant)]


def described(mutant: Mutant) -> str:
    statement = mutant.statement
    title = f"{mutant.name} {mutant.operator}, line {statement.first_line}"
    return f"{title}\n  - {statement.text}\n  + {mutant.text}"


def print_list(title: str, outcomes: list[Outcome]) -> None:
    if outcomes:
        print(f"\n{title}")
    for name in dict.fromkeys(each.mutant.name for each in outcomes):
        runs = [each for each in outcomes if each.mutant.name == name]
        verdicts = (f"{each.dtype} {each.verdict}{', threw' * each.threw}, line {each.line}" for each in runs)
        print(f"{described(runs[0].mutant)}\n  {'; '.join(verdicts)}; operation at {runs[0].operation_line}")


def print_table(wrong: list[Outcome]) -> None:
    columns: dict[str, Callable[[Outcome], bool]] = {
        "runs": lambda each: True,
        "passed": lambda each: each.passed,
        "undecided": lambda each: each.verdict == "undecided",
        "operation": lambda each: not each.passed and each.mutant.is_on(each.operation_line),
        "located": lambda each: each.is_located,
        "threw": lambda each: each.threw,
        "allclose": lambda each: each.is_allclose,
    }
    rows = {name: [each for each in wrong if each.mutant.operator == name] for name in OPERATORS}
    rows |= {name: [each for each in wrong if each.mutant.model == name] for name in MODELS}
    rows |= {name: [each for each in wrong if each.dtype == name] for name in TOLERANCES}
    rows |= {"not throwing": [each for each in wrong if not each.threw], "all": wrong}
    print(f"\n{'':16}" + "".join(f"{name:>11}" for name in columns))
    for name, row in rows.items():
        if row:
            print(f"{name:16}" + "".join(f"{sum(map(counts, row)):11}" for counts in columns.values()))


def print_summary(outcomes: list[Outcome]) -> None:
    wrong = [each for each in outcomes if not each.is_equivalent]
    equivalent = [each for each in outcomes if each.is_equivalent]
    print_table(wrong)
    tolerances = "; ".join(f"{dtype} rtol {rtol}, atol {atol}" for dtype, (rtol, atol) in TOLERANCES.items())
    print(f"""
operation: the first diverging operation is in the edited statement
located:   so is the line that the report blames; for a dropped statement, the comment above its group counts
threw:     the edited code threw or crashed
allclose:  one call of loss_grad is close to the tape's, at the defaults of torch.testing.assert_close
           ({tolerances})
""")
    located = sum(each.is_located for each in wrong) / max(len(wrong), 1)
    print(
        f"{len(wrong) // len(TOLERANCES)} wrong edits, each run in {' and '.join(TOLERANCES)}. Of those runs "
        f"the verifier passes {sum(each.passed for each in wrong)} and locates {located:.1%}; "
        f"allclose passes {sum(each.is_allclose for each in wrong)}."
    )
    print(
        f"{len(equivalent) // len(TOLERANCES)} more edits change nothing in float64, and are left out. "
        f"The verifier passes {sum(each.passed for each in equivalent)} of their {len(equivalent)} runs."
    )


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--adtool", type=Path, default=SAMPLES.parent / "build/bin/adtool")
    parser.add_argument("--model", choices=MODELS, action="append", help="only this one; may be repeated")
    parser.add_argument("--count", type=int, default=150, help="of the edits to each model (default 150)")
    parser.add_argument("--seed", type=int, default=0, help="chooses the edits, and seeds the checks")
    parser.add_argument(
        "--right-edits",
        type=float,
        default=0.25,
        metavar="FRACTION",
        help="of the statements that have a right rewrite, those that get one (default 0.25)",
    )
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), help="how many models run at once")
    parser.add_argument("--list", action="store_true", help="show each wrong edit that is not located")
    parser.add_argument("--show", metavar="MODEL:NUMBER", help="print the verifier's report on one edit")
    parser.add_argument(
        "--keep", type=Path, metavar="DIR", help="leave the check and the last edited file here"
    )
    options = parser.parse_args()
    if min(options.count, options.jobs) < 1 or options.seed < 0:
        parser.error("--count and --jobs must be positive, and --seed must not be negative")
    if not 0 <= options.right_edits <= 1:
        parser.error("--right-edits must be from 0 to 1")
    if options.show and options.show.split(":")[0] not in MODELS:
        parser.error(f"--show takes one of {', '.join(MODELS)}, a colon and a number")
    return options


def show(root: Path, options: argparse.Namespace) -> None:
    check = Check(options.show.split(":")[0], root, options)
    mutant = next((each for each in check.mutants if each.name == options.show), None)
    if mutant is None:
        sys.exit(f"error: there is no edit {options.show}")
    print(described(mutant))
    print(check.run(mutant, "--seed", options.seed).stdout, end="")


def main() -> int:
    options = parse_options()
    with tempfile.TemporaryDirectory() as temporary, ThreadPoolExecutor(options.jobs) as pool:
        root = (options.keep or Path(temporary)).resolve()
        if options.show:
            show(root, options)
            return 0
        checks = list(
            pool.map(lambda model: Check(model, root, options), dict.fromkeys(options.model or MODELS))
        )
        outcomes = [each for group in pool.map(Check.judge_all, checks) for each in group]

    missed = [each for each in outcomes if each.passed and not each.is_equivalent]
    refused = [each for each in outcomes if each.is_equivalent and not each.passed]
    if options.list:
        print_list(
            "Not located:", [each for each in outcomes if not each.is_equivalent and not each.is_located]
        )
    print_list("Unchanged in float64 on the example, but not passed:", refused)
    print_list("Wrong, but passed:", missed)
    print_summary(outcomes)
    counts = ", ".join(f"{len(check.right_edits)} in {check.model}" for check in checks)
    print(f"Right edits beside each wrong one: {counts}.")
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
