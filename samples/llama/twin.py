"""llama.h in PyTorch, with the same parameter names."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn


def rotate(x: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
    low, high = x.chunk(2, dim=-1)
    return torch.cat([low * cos - high * sin, high * cos + low * sin], dim=-1)


def matrix(rows: int, columns: int) -> nn.Parameter:
    return nn.Parameter(0.02 * torch.randn(rows, columns))


class Block(nn.Module):
    def __init__(self, width: int, heads: int, hidden: int) -> None:
        super().__init__()
        self.heads = heads
        self.norm_1, self.norm_2 = nn.Parameter(torch.ones(width)), nn.Parameter(torch.ones(width))
        self.qkv, self.proj = matrix(3 * width, width), matrix(width, width)
        self.gate, self.up, self.down = matrix(hidden, width), matrix(hidden, width), matrix(width, hidden)

    def forward(self, x: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
        qkv = F.linear(F.rms_norm(x, self.norm_1.shape, self.norm_1, 1e-5), self.qkv)
        q, k, v = (t.unflatten(2, (self.heads, -1)).transpose(1, 2) for t in qkv.chunk(3, dim=2))
        attended = F.scaled_dot_product_attention(rotate(q, cos, sin), rotate(k, cos, sin), v, is_causal=True)
        x = x + F.linear(attended.transpose(1, 2).flatten(2), self.proj)
        normed = F.rms_norm(x, self.norm_2.shape, self.norm_2, 1e-5)
        return x + F.linear(F.silu(F.linear(normed, self.gate)) * F.linear(normed, self.up), self.down)


class Model(nn.Module):
    cos: Tensor
    sin: Tensor

    def __init__(
        self, vocabulary: int, positions: int, width: int, heads: int, layers: int, hidden: int
    ) -> None:
        super().__init__()
        self.wte, self.norm = matrix(vocabulary, width), nn.Parameter(torch.ones(width))
        self.blocks = nn.ModuleList(Block(width, heads, hidden) for _ in range(layers))
        half = width // heads // 2
        angle = torch.outer(torch.arange(positions), 10000 ** (-torch.arange(half) / half))
        self.register_buffer("cos", angle.cos())
        self.register_buffer("sin", angle.sin())

    def forward(self, tokens: Tensor, targets: Tensor) -> Tensor:
        x, length = F.embedding(tokens, self.wte), tokens.shape[1]
        for block in self.blocks:
            x = block(x, self.cos[:length], self.sin[:length])
        logits = F.linear(F.rms_norm(x, self.norm.shape, self.norm, 1e-5), self.wte)
        return F.cross_entropy(logits.flatten(0, 1), targets.flatten())


def workload(device: str) -> tuple[nn.Module, list[Tensor]]:
    shape, dtype = ((16, 1024), torch.bfloat16) if device == "cuda" else ((4, 64), torch.float32)
    model = Model(vocabulary=50304, positions=1024, width=768, heads=12, layers=12, hidden=2048)
    return model.to(device, dtype), [torch.randint(50257, shape, device=device) for _ in range(2)]
