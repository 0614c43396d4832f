"""Applies wrong edits to generated code, and counts how many the verifier passes and how many it locates."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mutants.operators import OPERATORS
from mutants.statements import read_statements
from mutants.switched import Mutant, choose, switched_source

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
    line: int | None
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


def build(model: str, folder: Path, options: argparse.Namespace) -> list[Mutant]:
    """Leaves the check program, with all the mutants in it, in `folder`."""
    header = SAMPLES / model / f"{model}.h"
    require(call(options.adtool, "generate", header, "-o", folder), f"cannot generate {model}")
    path = folder / f"{model}.ad.cpp"
    source = path.read_text()
    headers = header.read_text() + path.with_suffix(".h").read_text()
    mutants = choose(model, list(read_statements(source, headers)), options.count, options.seed)
    path.write_text(switched_source(source, mutants))

    program = folder / "check"
    program.unlink(missing_ok=True)
    sources = ["--impl", path, "--impl", SAMPLES / "bench/mutants/driver.cpp"]
    flags = [f"-DMODEL={model}", f'-DMODEL_HEADER="{model}.ad.h"', f"-I{folder}", "-Wl,--wrap=main"]
    verified = call(options.adtool, "verify", header, *sources, "--", *flags, KEEP_CHECK_AS=program, MUTANT=0)
    require(verified, f"the unedited {model} does not pass")
    require(call(program, "equivalent", MUTANT=0), f"the unedited {model} differs from itself")
    for dtype, tolerance in TOLERANCES.items():
        require(call(program, "--dtype", dtype, MUTANT=0), f"the unedited {model} does not pass in {dtype}")
        require(
            call(program, "allclose", dtype, *tolerance, MUTANT=0), f"the unedited {model} is not allclose"
        )
    return mutants


def judge(mutant: Mutant, program: Path, seed: int) -> list[Outcome]:
    def run(*arguments: object) -> subprocess.CompletedProcess[str]:
        return call(program, *arguments, MUTANT=mutant.number)

    is_equivalent = run("equivalent").returncode == 0
    outcomes = []
    for dtype, tolerance in TOLERANCES.items():
        process = run("--dtype", dtype, "--seed", seed, "--json")
        if not process.stdout:
            sys.exit(f"{process.stderr}error: the check of {mutant.name} gave no report")
        report = json.loads(process.stdout)
        check: dict[str, Any] = report["checks"][0]
        place = check.get("divergence", {}).get("implementation", {})
        line = place.get("line") if Path(place.get("file", "")).name == f"{mutant.model}.ad.cpp" else None
        threw = any(words in check.get("reason", "") for words in (" failed: ", " crashed "))
        is_allclose = run("allclose", dtype, *tolerance).returncode == 0
        outcomes.append(Outcome(mutant, dtype, is_equivalent, report["verdict"], threw, line, is_allclose))
    return outcomes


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
        print(f"{described(runs[0].mutant)}\n  {'; '.join(verdicts)}")


def print_table(wrong: list[Outcome]) -> None:
    columns: dict[str, Callable[[Outcome], bool]] = {
        "runs": lambda each: True,
        "passed": lambda each: each.passed,
        "undecided": lambda each: each.verdict == "undecided",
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
located:  the report's line is in the edited statement, or for a dropped one on the comment above its group
threw:    the edited code threw or crashed
allclose: one call of loss_grad is close to the tape's, at the defaults of torch.testing.assert_close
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
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--list", action="store_true", help="show each wrong edit that is not located")
    parser.add_argument("--show", metavar="MODEL:NUMBER", help="print the verifier's report on one edit")
    parser.add_argument(
        "--keep", type=Path, metavar="DIR", help="leave DIR/MODEL/check, to run with MUTANT=NUMBER"
    )
    options = parser.parse_args()
    if min(options.count, options.jobs) < 1 or options.seed < 0:
        parser.error("--count and --jobs must be positive, and --seed must not be negative")
    if options.show and options.show.split(":")[0] not in MODELS:
        parser.error(f"--show takes one of {', '.join(MODELS)}, a colon and a number")
    return options


def show(root: Path, options: argparse.Namespace) -> None:
    model = options.show.split(":")[0]
    mutant = next((each for each in build(model, root / model, options) if each.name == options.show), None)
    if mutant is None:
        sys.exit(f"error: there is no edit {options.show}")
    print(described(mutant))
    print(call(root / model / "check", "--seed", options.seed, MUTANT=mutant.number).stdout, end="")


def main() -> int:
    options = parse_options()
    with tempfile.TemporaryDirectory() as temporary, ThreadPoolExecutor(options.jobs) as pool:
        root = (options.keep or Path(temporary)).resolve()
        if options.show:
            show(root, options)
            return 0
        built = pool.map(
            lambda model: build(model, root / model, options), dict.fromkeys(options.model or MODELS)
        )
        mutants = [each for group in built for each in group]
        judged = pool.map(lambda each: judge(each, root / each.model / "check", options.seed), mutants)
        outcomes = [each for group in judged for each in group]

    missed = [each for each in outcomes if each.passed and not each.is_equivalent]
    refused = [each for each in outcomes if each.is_equivalent and not each.passed]
    if options.list:
        print_list(
            "Not located:", [each for each in outcomes if not each.is_equivalent and not each.is_located]
        )
    print_list("Unchanged in float64 on the example, but not passed:", refused)
    print_list("Wrong, but passed:", missed)
    print_summary(outcomes)
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
