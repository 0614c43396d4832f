"""moe.h in PyTorch, with the same parameter names."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn


def dense(inputs: int, outputs: int) -> nn.Parameter:
    return nn.Parameter(torch.randn(outputs, inputs) / inputs**0.5)


class Expert(nn.Module):
    def __init__(self, width: int, hidden: int) -> None:
        super().__init__()
        self.gate, self.up, self.down = dense(width, hidden), dense(width, hidden), dense(hidden, width)

    def forward(self, x: Tensor) -> Tensor:
        return F.linear(F.silu(F.linear(x, self.gate)) * F.linear(x, self.up), self.down)


class Layer(nn.Module):
    def __init__(self, width: int, hidden: int, experts: int) -> None:
        super().__init__()
        self.norm, self.router = nn.Parameter(torch.ones(width)), dense(width, experts)
        self.experts = nn.ModuleList(Expert(width, hidden) for _ in range(experts))

    def forward(self, x: Tensor) -> Tensor:
        normed = F.rms_norm(x, self.norm.shape, self.norm, 1e-5)
        affinity = F.linear(normed, self.router).softmax(-1)
        choice = affinity.argmax(-1, keepdim=True)
        order = choice.flatten().argsort(stable=True)
        rank = torch.empty_like(order).scatter_(0, order, torch.arange(len(order), device=x.device))
        counts = (choice == torch.arange(len(self.experts), device=x.device)).sum(0).tolist()
        shares = normed.index_select(0, order).split(counts)
        answers = [expert(share) for expert, share in zip(self.experts, shares, strict=True)]
        return x + affinity.gather(1, choice) * torch.cat(answers).index_select(0, rank)


class Model(nn.Module):
    def __init__(self, width: int, hidden: int, experts: int, layers: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(*(Layer(width, hidden, experts) for _ in range(layers)))

    def forward(self, tokens: Tensor, target: Tensor) -> Tensor:
        return F.mse_loss(self.layers(tokens), target)


def workload(device: str) -> tuple[nn.Module, list[Tensor]]:
    count, dtype = (16384, torch.bfloat16) if device == "cuda" else (512, torch.float32)
    inputs = [torch.randn(count, 768, device=device, dtype=dtype) for _ in range(2)]
    return Model(width=768, hidden=2048, experts=8, layers=4).to(device, dtype), inputs
