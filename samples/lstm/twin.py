"""lstm.h in PyTorch, with the same parameter names."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn


class Model(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.input = nn.Parameter(torch.randn(4 * width, width) / width**0.5)
        self.hidden = nn.Parameter(torch.randn(4 * width, width) / width**0.5)
        self.bias = nn.Parameter(torch.randn(4 * width) / width**0.5)

    def forward(self, xs: Tensor, target: Tensor) -> Tensor:
        h = c = torch.zeros_like(target)
        for x in xs:
            i, f, g, o = (F.linear(x, self.input, self.bias) + F.linear(h, self.hidden)).chunk(4, dim=1)
            c = f.sigmoid() * c + i.sigmoid() * g.tanh()
            h = o.sigmoid() * c.tanh()
        return F.mse_loss(h, target)


def workload(device: str) -> tuple[nn.Module, list[Tensor]]:
    return Model(256).to(device), [torch.randn(shape, device=device) for shape in [(32, 32, 256), (32, 256)]]
