"""Right edits, among which a wrong one is hidden. Each gives every rewritten form of a statement."""

import re
from collections.abc import Callable, Iterator

from mutants.operators import is_call, tensors_read
from mutants.statements import Statement, without_moves

# By rule: the place of its seed among the arguments, and what it does with that seed, `d`.
RULES = {
    "sigmoid_backward": (1, "ad::accumulate({2}, d * {0} * (1.0 - {0}));"),
    "tanh_backward": (1, "ad::accumulate({2}, d * (1.0 - {0} * {0}));"),
    "silu_backward": (1, "ad::accumulate({2}, d * sigmoid({0}) * (1.0 + {0} * sigmoid(-{0})));"),
    "transpose_backward": (2, "ad::accumulate({3}, transpose(d, {0}, {1}));"),
    "flatten_backward": (1, "ad::accumulate({2}, reshape(d, {0}.shape));"),
    "unflatten_backward": (1, "ad::accumulate({2}, reshape(d, {0}.shape));"),
    "mul_backward": (2, "{{ mul_left_backward({1}, {0}, d, {4}); mul_left_backward({0}, {1}, d, {3}); }}"),
}
# By function and number of arguments.
FORMULAS = {
    ("sigmoid", 1): "1.0 / (1.0 + exp(-{0}))",
    ("silu", 1): "{0} * sigmoid({0})",
    ("linear", 2): "matmul({0}, transpose({1}, 0, 1))",
    ("linear", 3): "matmul({0}, transpose({1}, 0, 1)) + {2}",
    ("transpose", 3): "transpose({0}, {2}, {1})",
}


def spelled_out(s: Statement) -> Iterator[str]:
    for call in s.calls():
        arguments = [s.at(span) for span in call.arguments]
        if call.name in RULES:
            seed, action = RULES[call.name]
            action = action.format(*map(without_moves, arguments))
            yield f"{{ const Tensor d = {arguments[seed]}; if (d.defined()) {action} }}"
        elif call.span == s.value and (formula := FORMULAS.get((call.name, len(arguments)))):
            yield s.replaced(call.span, formula.format(*arguments))


def exchanged(s: Statement) -> Iterator[str]:
    if s.value and (match := re.fullmatch(r"(\w+) ([-+*]) (\w+)", s.at(s.value))):
        left, sign, right = match.groups()
        yield s.replaced(s.value, f"-{right} + {left}" if sign == "-" else f"{right} {sign} {left}")
    for call in s.calls():
        if call.name == "add_backward":
            yield "add_backward({1}, {0}, {2}, {4}, {3});".format(*map(s.at, call.arguments))


def is_adjoint(expression: str) -> bool:
    return without_moves(expression).startswith("d_")


def cloned(s: Statement) -> Iterator[str]:
    # An adjoint may be empty, and then it has no clone.
    return (
        s.replaced(span, f"clone({s.at(span)})") for span in tensors_read(s) if not is_adjoint(s.at(span))
    )


def not_moved(s: Statement) -> Iterator[str]:
    # Taking an adjoint also empties it, so only a saved value may be copied instead.
    if is_call(s):
        yield from (
            s.replaced(each.span(), each[1]) for each in re.finditer(r"ad::take\((\w+\.\w+)\)", s.text)
        )


REWRITES: tuple[Callable[[Statement], Iterator[str]], ...] = (spelled_out, exchanged, cloned, not_moved)
