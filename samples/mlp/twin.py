"""mlp.h in PyTorch, with the same parameter names."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn


class Model(nn.Module):
    def __init__(self, inputs: int, width: int, outputs: int) -> None:
        super().__init__()
        self.input = nn.Linear(inputs, width)
        self.hidden = nn.Linear(width, width)
        self.output = nn.Linear(width, outputs)

    def forward(self, x: Tensor, target: Tensor) -> Tensor:
        return F.mse_loss(self.output(self.hidden(self.input(x).tanh()).tanh()), target)


def workload(device: str) -> tuple[nn.Module, list[Tensor]]:
    return Model(32, 64, 8).to(device), [torch.randn(shape, device=device) for shape in [(32, 32), (32, 8)]]
