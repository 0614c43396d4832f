"""Seeded calls of the operators whose import depends much on their arguments."""

import random

import torch
import torch.nn.functional as F
from torch import nn


def einsum(draw):
    sizes = {letter: draw.randint(1, 3) for letter in "abcdE"}
    dots = [draw.randint(1, 3) for _ in range(draw.randint(0, 2))]
    terms, shapes = [], []
    for _ in range(draw.randint(1, 3)):
        letters = draw.sample(sorted(sizes), draw.randint(0, 4))
        shape = [sizes[letter] for letter in letters]
        if dots and draw.random() < 0.7:
            place = draw.randint(0, len(letters))
            letters.insert(place, "...")
            shape[place:place] = [draw.choice((size, 1)) for size in dots[draw.randint(0, len(dots)) :]]
        terms.append(letters)
        shapes.append(shape)
    used = sorted({letter for term in terms for letter in term} - {"..."})
    output = draw.sample(used, draw.randint(0, len(used)))
    output.insert(draw.randint(0, len(output)), "...")
    equation = ", ".join(map("".join, terms)) + draw.choice(("", *[" -> " + "".join(output)] * 3))
    return (lambda *operands: torch.einsum(equation, *operands)), shapes


def transposed_convolution(draw):
    rank, groups = draw.randint(1, 2), draw.randint(1, 2)
    stride, padding, dilation, kernel = (
        [draw.randint(least, most) for _ in range(rank)] for least, most in ((1, 3), (0, 2), (1, 2), (1, 3))
    )
    extra = [draw.randrange(max(pair)) for pair in zip(stride, dilation, strict=True)]
    function = (F.conv_transpose1d, F.conv_transpose2d)[rank - 1]
    shapes = [
        [2] * draw.randint(0, 1) + [2 * groups, 5, 6][: rank + 1],
        [2 * groups, 3, *kernel],
        [3 * groups],
    ]
    return (lambda *x: function(*x, stride, padding, extra, groups, dilation)), shapes


def resizing(draw):
    rank = draw.randint(1, 3)
    options = draw.choice(
        (
            {"size": [draw.randint(1, 60 // rank**2) for _ in range(rank)]},
            {"scale_factor": [draw.choice((0.5, 0.7, 1, 1.5, 1.7, 2, 2.6, 3)) for _ in range(rank)]},
        )
    )
    if draw.random() < 0.5:
        options |= {
            "mode": ("linear", "bilinear", "trilinear")[rank - 1],
            "align_corners": draw.random() < 0.5,
        }
    shape = [1, 2] + [draw.randint(2, 50 // rank**2) for _ in range(rank)]
    return (lambda x: F.interpolate(x, **options)), [shape]


def padding(draw):
    rank, mode = draw.randint(1, 2), draw.choice(("reflect", "replicate", "circular"))
    amounts = [draw.randint(0, 3) for _ in range(2 * rank)]
    return (lambda x: F.pad(x, amounts, mode)), [[2, 1, 4, 5][: rank + 2]]


KINDS = (einsum, einsum, transposed_convolution, resizing, padding)


class Drawn(nn.Module):
    """The operands are its weights."""

    def __init__(self, seed, count):
        super().__init__()
        draw = random.Random(seed)
        self.functions, shapes = zip(*(KINDS[i % len(KINDS)](draw) for i in range(count)), strict=True)
        self.operands = nn.ModuleList(
            nn.ParameterList(torch.randn(shape) for shape in each) for each in shapes
        )

    def forward(self, scale):
        return tuple(scale * f(*x) for f, x in zip(self.functions, self.operands, strict=True))
