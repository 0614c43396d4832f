"""The mutation operators. Each gives every edited form of a statement to which it applies."""

import itertools
import re
from collections.abc import Callable, Iterator

from mutants.statements import PATH, Call, Span, Statement, without_moves

FACTORS = ("1.001", "0.99", "1.05")
ALIKE = (
    ("sigmoid", "tanh", "silu", "relu"),
    ("sigmoid_backward", "tanh_backward", "silu_backward", "relu_backward"),
    ("add_backward", "sub_backward"),
    ("zeros_like", "ones_like"),
)
CONSTANTS = {
    "1e-5": "1e-6",
    "kEpsilon": "10 * kEpsilon",
    "true": "false",
    "kTanh": "kExact",
    "kMean": "kSum",
    "heads": "2 * heads",
}


def written(s: Statement, call: Call) -> list[Span]:
    """The adjoints that a call adds into."""
    if call.name == "ad::accumulate":
        return call.arguments[:1]
    return [span for span in call.arguments if s.at(span).startswith("d_") and s.at(span) != "d_result"]


def read(s: Statement, call: Call) -> list[Span]:
    return [span for span in call.arguments if span not in written(s, call)]


def tensors_added_into(s: Statement) -> Iterator[Span]:
    return (span for call in s.calls() for span in written(s, call) if s.type_of(s.at(span)) == "Tensor")


def operands(s: Statement) -> Iterator[Span]:
    """The variables and fields that a statement reads."""
    for call in s.calls():
        yield from (span for span in read(s, call) if s.type_of(s.at(span)))
    if s.value and not s.is_loop and "&" not in s.text and "(" not in s.text:
        start = s.value[0]
        yield from ((start + each.start(), start + each.end()) for each in re.finditer(PATH, s.at(s.value)))


def tensors_read(s: Statement) -> Iterator[Span]:
    return (span for span in operands(s) if s.type_of(s.at(span)) == "Tensor" and not keeps_shape_only(s))


def keeps_shape_only(s: Statement) -> bool:
    return (s.type_of(s.text.split(" = ")[0]) or "").startswith("ad::Spec")


def is_call(s: Statement) -> bool:
    return re.match(r"[\w:]+\(", s.text) is not None


def lookalikes(s: Statement, expression: str) -> Iterator[str]:
    """What has the same type, and differs in one name."""
    steps = without_moves(expression).split(".")
    for i, step in enumerate(steps):
        names = s.structs.get(s.type_of(".".join(steps[:i])) or "", {}) if i > 0 else s.variables
        for name in names:
            other = ".".join([*steps[:i], name, *steps[i + 1 :]])
            is_alike = name != step and name.startswith("d_") == step.startswith("d_") and name != "d_result"
            if is_alike and s.type_of(other) == s.type_of(expression):
                yield other


def sign_flipped(s: Statement) -> Iterator[str]:
    return (s.replaced(span, f"-{s.at(span)}") for span in tensors_read(s))


def scaled(s: Statement) -> Iterator[str]:
    return (s.replaced(span, f"({factor} * {s.at(span)})") for span in tensors_read(s) for factor in FACTORS)


def seed_ignored(s: Statement) -> Iterator[str]:
    return (s.replaced(span, "ones_like(d_result)") for span in tensors_read(s) if s.at(span) == "d_result")


def dropped(s: Statement) -> Iterator[str]:
    if not (s.is_loop or s.is_declaration or s.text.startswith("return ")):
        yield ""


def doubled(s: Statement) -> Iterator[str]:
    if is_call(s) and "std::move(saved)" not in s.text:  # the whole of it cannot be copied
        yield f"{without_moves(s.text)} {s.text}"


def call_skipped(s: Statement) -> Iterator[str]:
    for call in s.calls():
        if call.span == s.value and re.match(r"Tensor |return |\w+ = ", s.text):
            inputs = [s.at(span) for span in call.arguments if s.type_of(s.at(span)) == "Tensor"]
            yield from (s.replaced(call.span, first) for first in inputs[:1])


def overwritten(s: Statement) -> Iterator[str]:
    for span in tensors_added_into(s):
        name = s.at(span)
        is_still_empty = "." not in name and name != "d_x" and not re.search(rf"\b{name}\b", s.before)
        if not is_still_empty:
            yield f"{{ Tensor term; {s.replaced(span, 'term')} {name} = term; }}"


def adjoint_lost(s: Statement) -> Iterator[str]:
    return (f"{{ Tensor lost; {s.replaced(span, 'lost')} }}" for span in tensors_added_into(s))


def swapped(s: Statement) -> Iterator[str]:
    for call in s.calls():
        for group in (read(s, call), written(s, call)):
            for a, b in itertools.combinations(group, 2):
                kind = s.type_of(s.at(a))
                if kind and kind == s.type_of(s.at(b)) and s.at(a) != s.at(b):
                    yield s.replaced((a[0], b[1]), s.at(b) + s.at((a[1], b[0])) + s.at(a))
    if match := re.search(r"(\w+) - (\w+);", s.text):
        yield s.replaced(match.span(), f"{match[2]} - {match[1]};")


def substituted(s: Statement, spans: Iterator[Span], is_weight: bool) -> Iterator[str]:
    for span in spans:
        if s.at(span).startswith(("w.", "d_w.")) == is_weight and not keeps_shape_only(s):
            yield from (s.replaced(span, other) for other in lookalikes(s, s.at(span)))


def wrong_value(s: Statement) -> Iterator[str]:
    return substituted(s, tensors_read(s), is_weight=False)


def wrong_weight(s: Statement) -> Iterator[str]:
    yield from substituted(s, tensors_read(s), is_weight=True)
    yield from substituted(s, tensors_added_into(s), is_weight=True)


def wrong_constant(s: Statement) -> Iterator[str]:
    if s.is_loop or not (s.value or is_call(s)):
        return
    start = s.value[0] if s.value else 0
    for match in re.compile(r"(?<![\w.<])(1e-5|-?\d+|[A-Za-z]\w*)(?![\w.>])").finditer(s.text, start):
        word = match[1]
        if word in CONSTANTS:
            yield s.replaced(match.span(), CONSTANTS[word])
        elif re.fullmatch(r"-?\d+", word):
            is_index = s.text[match.start() - 1] == "["
            others = [abs(int(word) - 1)] if is_index else [int(word) - 1, int(word) + 1]
            yield from (s.replaced(match.span(), str(other)) for other in others)
        elif word in ("i", "t") and word not in s.variables:  # a loop's counter
            yield s.replaced(match.span(), "0")


def wrong_rule(s: Statement) -> Iterator[str]:
    for call in s.calls():
        name = (call.span[0], call.span[0] + len(call.name))
        for group in ALIKE:
            if call.name in group:
                yield from (s.replaced(name, other) for other in group if other != call.name)
    if s.value and (match := re.search(r"(?<=\w )[-+*](?= \w+;)", s.text)):
        yield from (s.replaced(match.span(), other) for other in "+-*" if other != match[0])


def loop_off_by_one(s: Statement) -> Iterator[str]:
    if match := re.fullmatch(r"for \(.*? = (.*); \S+ ([<>])=? (.*);.*", s.text):
        inward = "+" if match[2] == "<" else "-"
        outward = "-" if match[2] == "<" else "+"
        yield s.replaced(match.span(1), f"{match[1]} {inward} 1")
        yield s.replaced(match.span(3), f"{match[3]} {outward} 1")


OPERATORS: dict[str, Callable[[Statement], Iterator[str]]] = {
    operator.__name__.replace("_", " "): operator
    for operator in (
        sign_flipped,
        scaled,
        seed_ignored,
        dropped,
        doubled,
        call_skipped,
        overwritten,
        adjoint_lost,
        swapped,
        wrong_value,
        wrong_weight,
        wrong_constant,
        wrong_rule,
        loop_off_by_one,
    )
}
