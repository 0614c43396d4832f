"""Reads generated tensor code into statements, with as much of their types as an edit needs to compile."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

Fields = dict[str, str]  # types by name
Span = tuple[int, int]

PATH = r"[A-Za-z_]\w*(?:\.\w+|\[\w+\])*"
DECLARATION = re.compile(r"(?:const )?([\w:]+(?:<.*?>)?)&? (\w+)(?= =|;|\{|\(|$)")


@dataclass(frozen=True)
class Call:
    name: str
    span: Span
    arguments: list[Span]


@dataclass(frozen=True)
class Statement:
    text: str  # on one line; of a loop, the header
    first_line: int
    last_line: int  # of `text`
    end_line: int  # of the whole statement
    heading: int | None  # the line of the comment above its group
    before: str  # the function's earlier statements, less the declarations
    variables: Fields
    structs: dict[str, Fields]

    @property
    def is_loop(self) -> bool:
        return self.text.startswith("for (")

    @property
    def is_declaration(self) -> bool:
        return not self.text.startswith("return ") and DECLARATION.match(self.text) is not None

    @property
    def value(self) -> Span | None:
        """What is assigned or returned."""
        match = re.fullmatch(r"(?:return|[^(=]* =) (.*);", self.text)
        return match.span(1) if match else None

    def at(self, span: Span) -> str:
        return self.text[span[0] : span[1]]

    def replaced(self, span: Span, text: str) -> str:
        return self.text[: span[0]] + text + self.text[span[1] :]

    def type_of(self, expression: str) -> str | None:
        path = without_moves(expression)
        if not re.fullmatch(PATH, path):
            return None
        root, *steps = re.findall(r"\[\w+\]|\w+", path)
        found = self.variables.get(root)
        for step in steps:
            element = re.fullmatch(r"std::\w+<(\w+).*>", found or "")
            found = element[1] if element and step[0] == "[" else self.structs.get(found or "", {}).get(step)
        return found

    def calls(self) -> Iterator[Call]:
        for match in re.finditer(r"(?<![\w.:])([\w:]+)(?:<\d+>)?\(", self.text):
            arguments, end = split_arguments(self.text, match.end())
            if match[1] not in ("ad::take", "std::move"):
                yield Call(match[1], (match.start(), end), arguments)


def without_moves(text: str) -> str:
    return re.sub(rf"(?:ad::take|std::move)\(({PATH})\)", r"\1", text)


def split_arguments(text: str, start: int) -> tuple[list[Span], int]:
    """The arguments that begin at `start`, and where their closing parenthesis ends."""
    arguments = []
    depth = 0
    for position in range(start, len(text)):
        letter = text[position]
        if depth == 0 and letter in ",)":
            arguments.append((start, position))
            start = position + 2
            if letter == ")":
                return arguments, position + 1
        depth += (letter in "({[") - (letter in ")}]")
    raise ValueError(f"unbalanced parentheses in: {text}")


def read_structs(headers: str) -> dict[str, Fields]:
    structs: dict[str, Fields] = {}
    for name, body in re.findall(r"^struct (\w+) \{$(.*?)^\};", headers, re.MULTILINE | re.DOTALL):
        lines = re.findall(r"^ +(?:AD_CONST )?(\S+) ([\w, ]+?)(?: = .*)?;", body, re.MULTILINE)
        structs[name] = {field: kind for kind, fields in lines for field in fields.split(", ")}
    return structs


def read_statements(source: str, headers: str) -> Iterator[Statement]:
    structs = read_structs(headers)
    lines = source.splitlines()
    scopes: list[Fields] = []
    text, before, first, heading = "", "", 0, None
    for number, line in enumerate(lines, 1):
        stripped = line.strip()
        if not text and (not stripped or stripped.startswith(("//", "#", "namespace", "}"))):
            heading = number if stripped.startswith("//") else None
            if stripped == "}":
                scopes.pop()
            continue
        text, first = (f"{text} {stripped}", first) if text else (stripped, number)
        if not text.endswith((";", "{")):
            continue
        if not scopes:
            parameters, _ = split_arguments(text, text.index("(") + 1)
            declared = (DECLARATION.match(text[start:end]) for start, end in parameters)
            scopes.append({match[2]: match[1] for match in declared if match})
            before = ""
        else:
            closing = re.sub(r"\S.*", "}", lines[first - 1])
            end = lines.index(closing, number) + 1 if text.endswith("{") else number
            variables = {name: kind for scope in scopes for name, kind in scope.items()}
            statement = Statement(text, first, number, end, heading, before, variables, structs)
            yield statement
            if text.endswith("{"):
                scopes.append({})
            elif statement.is_declaration and (match := DECLARATION.match(text)):
                scopes[-1][match[2]] = match[1]
            else:
                before += text
        text = ""
