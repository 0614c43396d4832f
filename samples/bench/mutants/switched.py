"""Chooses mutants, and writes them all into one source in which a number switches one on."""

import itertools
import random
import re
from dataclasses import dataclass

from mutants.operators import OPERATORS
from mutants.statements import Statement


@dataclass(frozen=True)
class Mutant:
    model: str
    number: int  # 0 stands for the unedited code
    operator: str
    statement: Statement
    text: str

    @property
    def name(self) -> str:
        return f"{self.model}:{self.number}"

    def is_on(self, line: int | None) -> bool:
        # A statement that is gone has left only the comment above its group.
        if self.operator == "dropped" and line is not None and line == self.statement.heading:
            return True
        return line in range(self.statement.first_line, self.statement.end_line + 1)


def choose(model: str, statements: list[Statement], count: int, seed: int) -> list[Mutant]:
    """The operators take turns, each drawing at random from the edits that it has left."""
    generator = random.Random(f"{model} {seed}")
    piles = []
    for name, operator in OPERATORS.items():
        pile = [(name, each, text) for each in statements for text in dict.fromkeys(operator(each))]
        generator.shuffle(pile)
        piles.append(pile)
    turns = (edit for turn in itertools.zip_longest(*piles) for edit in turn if edit)
    return [Mutant(model, number, *edit) for number, edit in enumerate(itertools.islice(turns, count), 1)]


def switched_statement(statement: Statement, mutants: list[Mutant]) -> str:
    if not (statement.is_loop or statement.is_declaration):
        branches = "".join(f"if (is_mutant({each.number})) {{ {each.text} }} else " for each in mutants)
        return f"{branches}{{ {statement.text} }}"
    # A declaration must stay in its scope, so only its expressions are switched.
    pattern = r"(.*? = )(.*)(; )(.*)(;.*)" if statement.is_loop else r"(.*? = )(.*)(;)"
    parts = list(split(pattern, statement.text))
    for each in mutants:
        for i, (old, new) in enumerate(
            zip(split(pattern, statement.text), split(pattern, each.text), strict=True)
        ):
            if new != old:
                parts[i] = f"(is_mutant({each.number}) ? {new} : {parts[i]})"
    return "".join(parts)


def split(pattern: str, text: str) -> tuple[str, ...]:
    match = re.fullmatch(pattern, text)
    if not match:
        raise ValueError(f"cannot switch between the forms of: {text}")
    return match.groups()


def switched_source(source: str, mutants: list[Mutant]) -> str:
    """Every statement stays on its first line, so a line number means the same in both sources."""
    lines = source.splitlines()
    lines[0] = f"bool is_mutant(int number);  {lines[0]}"
    for first in {each.statement.first_line for each in mutants}:
        group = [each for each in mutants if each.statement.first_line == first]
        statement = group[0].statement
        blanks = [""] * (statement.last_line - first)
        lines[first - 1 : statement.last_line] = [switched_statement(statement, group), *blanks]
    return "\n".join(lines) + "\n"
