"""ssm.h in PyTorch, with the same parameter names."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn


def dense(inputs: int, outputs: int) -> nn.Parameter:
    return nn.Parameter(torch.randn(outputs, inputs) / inputs**0.5)


def normalize(x: Tensor, gain: Tensor) -> Tensor:
    return x * ((x * x).mean(-1, keepdim=True) + 1e-5).rsqrt() * gain


def convolve(x: Tensor, taps: Tensor) -> Tensor:
    padded = torch.cat([x.new_zeros(2, *x.shape[1:]), x])
    return F.silu(padded[:-2] * taps[0] + padded[1:-1] * taps[1] + x * taps[2])


def scan(decay: Tensor, drive: Tensor) -> Tensor:
    state, states = torch.zeros_like(drive[0]), []
    for kept, added in zip(decay.unbind(), drive.unbind(), strict=True):
        state = kept * state + added
        states.append(state)
    return torch.stack(states)


class Layer(nn.Module):
    def __init__(self, width: int, inner: int) -> None:
        super().__init__()
        self.norm, self.output = nn.Parameter(torch.ones(width)), dense(inner, width)
        self.input, self.gate, self.step = (dense(width, inner) for _ in range(3))
        self.taps = nn.Parameter(0.5 * torch.randn(3, inner))
        self.log_rate = nn.Parameter(torch.randn(inner) - 1)

    def forward(self, x: Tensor) -> Tensor:
        normed = normalize(x, self.norm)
        signal = convolve(F.linear(normed, self.input), self.taps)
        decay = (-F.softplus(F.linear(normed, self.step)) * self.log_rate.exp()).exp()
        states = scan(decay, (1 - decay) * signal)
        return x + F.linear(states * F.silu(F.linear(normed, self.gate)), self.output)


class Model(nn.Module):
    def __init__(self, vocabulary: int, width: int, inner: int, layers: int) -> None:
        super().__init__()
        self.wte, self.norm = dense(width, vocabulary), nn.Parameter(torch.ones(width))
        self.layers = nn.Sequential(*(Layer(width, inner) for _ in range(layers)))

    def forward(self, tokens: Tensor, targets: Tensor) -> Tensor:
        rows = normalize(self.layers(F.embedding(tokens, self.wte)), self.norm).flatten(0, 1)
        return F.cross_entropy(F.linear(rows, self.wte), targets.flatten())


def workload(device: str) -> tuple[nn.Module, list[Tensor]]:
    shape, dtype = ((64, 256), torch.bfloat16) if device == "cuda" else ((64, 8), torch.float32)
    model = Model(vocabulary=256, width=768, inner=1536, layers=2)
    return model.to(device, dtype), [torch.randint(256, shape, device=device) for _ in range(2)]
