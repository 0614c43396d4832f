"""Seeded programs on 4 x 4 matrices that mix views, writes in place and torch.no_grad()."""

import contextlib

import torch
import torch.nn.functional as F
from torch import nn

VALUES = [
    lambda a, b: a.t(),
    lambda a, b: a[:],
    lambda a, b: a.detach(),
    lambda a, b: a.float(),
    lambda a, b: a.broadcast_to(4, 4),
    lambda a, b: F.dropout(a, training=False),
    lambda a, b: torch.einsum("ij->ji", a),
    lambda a, b: a.clone(),
    lambda a, b: a * 1,
    lambda a, b: a + b,
    lambda a, b: torch.max(a, b),
    lambda a, b: torch.zeros_like(a),
]
WRITES = [
    lambda a, b: a.mul_(2),
    lambda a, b: a.add_(b * 2),
    lambda a, b: a[0].copy_(b[1]),
    lambda a, b: a[1:][:, -2].fill_(3),
    lambda a, b: a[3:9].add_(b[:1] * 2),
    lambda a, b: a.masked_fill_(b > 0, 1),
    lambda a, b: a.t_(),
]


def run(steps, x, y):
    values = [x.sin(), y.cos()]
    for function, first, second, is_unseen in steps:
        with torch.no_grad() if is_unseen else contextlib.nullcontext():
            result = function(values[first % len(values)], values[second % len(values)])
        if function in VALUES:
            values.append(result)
    return values[-1] * 1.5 + values[-2] + x * y


def drawn_program(draw):
    """One that PyTorch itself can differentiate."""
    while True:
        steps = [
            (draw.choice(VALUES + WRITES), draw.randint(-3, -1), draw.randrange(9), draw.random() < 0.25)
            for _ in range(draw.randint(2, 6))
        ]
        with contextlib.suppress(RuntimeError):
            Programs([steps])(torch.ones(()))[0].sum().backward()
            return steps


class Programs(nn.Module):
    def __init__(self, programs):
        super().__init__()
        self.programs = programs
        self.operands = nn.ParameterList(torch.randn(2, 4, 4) for _ in programs)

    def forward(self, scale):
        return tuple(run(steps, *x * scale) for steps, x in zip(self.programs, self.operands, strict=True))
