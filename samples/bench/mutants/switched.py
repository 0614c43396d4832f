"""Chooses wrong and right edits, and writes them into one source where a number switches a wrong one on."""

import itertools
import random
import re
from dataclasses import dataclass

from mutants.operators import OPERATORS
from mutants.rewrites import REWRITES
from mutants.statements import Statement

Edit = tuple[Statement, str]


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


def choose_right_edits(model: str, statements: list[Statement], fraction: float, seed: int) -> list[Edit]:
    """One each for that fraction of the statements that have any."""
    generator = random.Random(f"{model} {seed} right")
    edits = []
    for statement in statements:
        if kinds := [forms for rewrite in REWRITES if (forms := list(rewrite(statement)))]:
            edits.append((statement, generator.choice(generator.choice(kinds))))
    return generator.sample(edits, round(fraction * len(edits)))


def switched_statement(statement: Statement, forms: dict[str, str]) -> str:
    """`forms` are by their conditions. The first that holds wins."""
    if not (statement.is_loop or statement.is_declaration):
        branches = "".join(f"if ({condition}) {{ {text} }} else " for condition, text in forms.items())
        return f"{branches}{{ {statement.text} }}"
    # A declaration must stay in its scope, so only its expressions are switched.
    pattern = r"(.*? = )(.*)(; )(.*)(;.*)" if statement.is_loop else r"(.*? = )(.*)(;)"
    original = split(pattern, statement.text)
    parts = list(original)
    for condition, text in reversed(forms.items()):
        for i, part in enumerate(split(pattern, text)):
            if part != original[i]:
                parts[i] = f"({condition} ? {part} : {parts[i]})"
    return "".join(parts)


def split(pattern: str, text: str) -> tuple[str, ...]:
    match = re.fullmatch(pattern, text)
    if not match:
        raise ValueError(f"cannot switch between the forms of: {text}")
    return match.groups()


def edited_source(source: str, edits: list[Edit]) -> str:
    """A later edit replaces an earlier one. Line numbers stay as they are."""
    lines = source.splitlines()
    for statement, text in edits:
        blanks = [""] * (statement.last_line - statement.first_line)
        lines[statement.first_line - 1 : statement.last_line] = [text, *blanks]
    return "\n".join(lines) + "\n"


def switched_source(source: str, mutants: list[Mutant], right_edits: list[Edit]) -> str:
    conditional = [(each.statement, f"is_mutant({each.number})", each.text) for each in mutants]
    conditional += [(statement, "has_right_edits()", text) for statement, text in right_edits]
    edits = []
    for statement in {each.first_line: each for each, _, _ in conditional}.values():
        forms = {condition: text for each, condition, text in conditional if each is statement}
        edits.append((statement, switched_statement(statement, forms)))
    return "bool is_mutant(int number); bool has_right_edits();  " + edited_source(source, edits)
