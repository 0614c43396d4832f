"""Modules that between them use each operator that adtool imports, and each way to repeat a layer."""

import torch
import torch.nn.functional as F
from torch import nn


def in_place(x, ids):
    y = x.clone()
    y[:, 0] = 1.5
    y[:, 1:3] *= x[:, :2]
    y += x
    z = torch.zeros_like(x)
    z[..., -1] = x[..., 0]
    return y.masked_fill_(x > 1, 0.5).relu_() + z


def without_gradient(x, ids):
    with torch.no_grad():
        scale = x.abs().amax(-1, keepdim=True)
    return x / scale + x.detach() * x


def unchanged_without_gradient(x, ids):
    y, kept = x.sin(), torch.zeros_like(x)
    with torch.no_grad():
        same = F.dropout(y.float(), training=False)
        kept[:, 0] = y[:, 1]
    return same * y * kept + y


def masked_attention(x, ids):
    q = x.unflatten(-1, (2, 4)).transpose(1, 2)
    steps = torch.arange(x.size(1))
    masks = [
        steps[:, None] >= steps,
        steps[:, None] + 1 >= steps,
        steps[:, None] <= steps,
        (ids > 0)[:, None, None] | (steps == 0),
    ]
    return sum(F.scaled_dot_product_attention(q, q * i, q.sin(), mask) for i, mask in enumerate(masks, 1))


# x is [batch, length, 8], and ids [batch, length] with values below 8.
FUNCTIONS = [
    lambda x, ids: 2 - x * (x - 1) / (x.square() + 2) - (x - (-x).exp()) + torch.add(x, x.cos(), alpha=3),
    lambda x, ids: (
        x.expm1()
        + x.abs().log1p()
        + (x.abs() + 1).log().sqrt()
        + (x * x + 1).rsqrt()
        + x.erf()
        + x.floor() * x.sign()
    ),
    lambda x, ids: (
        2**x
        + (x.abs() + 1) ** x
        + 1 / (x**2 + 1)
        + torch.max(x, x.flip(1) - 0.1)
        + x.clamp(-0.5, 0.5)
        + x.clamp(min=0.1)
    ),
    lambda x, ids: (
        F.gelu(x)
        + F.gelu(x, approximate="tanh")
        + F.silu(x)
        + F.elu(x, 2)
        + F.leaky_relu(x, 0.3)
        + F.softplus(x, 2)
    ),
    lambda x, ids: (
        F.relu6(4 * x)
        + F.hardswish(3 * x)
        + F.hardsigmoid(3 * x)
        + F.hardtanh(x)
        + F.mish(x)
        + F.logsigmoid(x)
        + x.sigmoid()
    ),
    lambda x, ids: (
        torch.where((x > 0) & ~(x > 1) | (ids == 2)[..., None], x, 0.25)
        + torch.where(x <= 0, 1.0, 2.0)
        + x.masked_fill(x < 0, float("-inf")).exp()
    ),
    lambda x, ids: (
        x.sum((0, 1))
        + x.mean()
        + x.var(1).sum(0)
        + x.std((0, 1), unbiased=False)
        + x.logsumexp(1)[0]
        + x.max()
        + x.min(1).values[-1]
    ),
    lambda x, ids: (
        F.normalize(x, dim=-1)
        + x.norm(1, -1, keepdim=True)
        + x.softmax(1)
        + x.log_softmax(-1)
        + F.rms_norm(x, (8,))
        + F.layer_norm(x, (8,), eps=0.1)
    ),
    lambda x, ids: (
        x.cumsum(1)
        + x.roll((1, -3), (1, 2))
        + F.pad(x, (1, -1, 2, 0), value=0.5)[:, 1:-1]
        + x.diff(dim=1, prepend=x[:, :1] * 2)
    ),
    lambda x, ids: (
        torch.stack(x.unbind(-1)[::-1], 0).permute(1, 2, 0)
        + torch.cat(x.split([3, 5], -1)[::-1], -1)
        + torch.cat(x.chunk(2, -1)[::-1], 2)
    ),
    lambda x, ids: x.repeat(2, 1, 3)[..., ::5].reshape(-1, 5).t() / x.size(1) ** 0.5,
    lambda x, ids: (
        x[torch.arange(x.size(0))[:, None], -(ids > 3).long()]
        + x[:, :, ids[0, :1]]
        + x.gather(2, ids[..., None])
    ),
    lambda x, ids: (
        (x @ x.mT).tril(-1)
        + torch.baddbmm(x[..., :1], x, x.transpose(1, 2), alpha=0.5, beta=2)
        + torch.eye(x.size(1))
    ),
    lambda x, ids: (
        x * (ids * 0.5 + ids // 3 + (ids != 1).cumsum(1))[..., None]
        + torch.arange(0, 2, 0.25)
        + torch.tensor([1.0, 2.0]).repeat(4)
    ),
    lambda x, ids: (
        F.cross_entropy(x.mT, ids, ignore_index=3, reduction="none")
        + F.nll_loss(x.flatten(0, 1), ids.flatten(), ignore_index=1)
    ),
    lambda x, ids: (
        x[0]
        * (
            F.mse_loss(x, x.sin())
            + F.l1_loss(x, x.cos(), reduction="sum")
            + F.binary_cross_entropy_with_logits(x, x.flip(0).sigmoid())
        )
    ),
    lambda x, ids: (
        torch.einsum("bihd,bjhd->bhij", x.unflatten(2, (2, 4)), x.sin().unflatten(2, (2, 4)))
        + torch.einsum("bid,cjd->ij", x, x.cos())
        + torch.einsum("bid,cjd->ibcj", x, x).sum((1, 2))
    ),
    lambda x, ids: (
        F.selu(x)
        + F.glu(x.repeat_interleave(2, -1))
        + F.glu(x.repeat_interleave(2).view(-1, 2), 1).view_as(x)
        + F.dropout(x * 2, training=False, inplace=True)
        + F.cosine_similarity(x, x[0].sin(), 2, eps=2)[..., None]
        + F.instance_norm(x)
        + F.interpolate(F.interpolate(x.mT, scale_factor=2), x.size(1), mode="linear").mT
        + F.pixel_shuffle(x.mT[..., None], 2).sum()
    ),
    lambda x, ids: (
        F.cross_entropy(x.mT, ids, ignore_index=3, label_smoothing=0.2)
        + F.cross_entropy(x.mT, x.sin().mT.softmax(1), label_smoothing=0.1, reduction="none")
        + F.huber_loss(x, x.cos(), delta=0.5)
        + F.smooth_l1_loss(x, x.cos(), beta=0.5)
        + F.smooth_l1_loss(x, x.cos(), beta=0)
        + F.kl_div(x, x.detach().relu(), reduction="batchmean")
        + F.kl_div(x, x.sin(), reduction="sum", log_target=True)
    ),
    in_place,
    without_gradient,
    unchanged_without_gradient,
    masked_attention,
]


class Functions(nn.Module):
    def forward(self, x, ids):
        return tuple(function(x, ids) for function in FUNCTIONS)


class Residual(nn.Module):
    def __init__(self):
        super().__init__()
        self.LayerNorm, self.default = nn.LayerNorm(8), nn.Linear(8, 8)

    def forward(self, x, memory):
        return x + self.default(self.LayerNorm(x)).tanh() * memory, memory * 0.9 + x


class Layers(nn.Module):
    """Loops, names that C++ forbids, tied and frozen weights, and buffers that change."""

    def __init__(self):
        super().__init__()
        self.words = nn.Embedding(8, 8, padding_idx=2)
        self.pairs = nn.ModuleList(Residual() for _ in range(3))
        self.first, self.second = (nn.ModuleList(nn.Linear(8, 8) for _ in range(4)) for _ in range(2))
        self.kept = nn.ModuleList(nn.Linear(8, 8) for _ in range(3))
        self.images = nn.Sequential(
            nn.Conv2d(1, 4, (3, 2), padding=(1, 0), dilation=(1, 2)),
            nn.BatchNorm2d(4),
            nn.ReLU(inplace=True),
            nn.GroupNorm(2, 4),
            nn.Conv2d(4, 4, 1, groups=2, bias=False),
            nn.BatchNorm2d(4).eval(),
            nn.MaxPool2d(2),
            nn.AvgPool2d((1, 2), 1),
            nn.AdaptiveAvgPool2d(1),
        )
        self.odd = nn.ModuleDict(
            {"größer als @x": nn.Conv1d(8, 2, 3, stride=2, padding=1), "int": nn.Linear(8, 8)}
        )
        self.odd["int"].weight = self.words.weight
        self.odd["int"].bias.requires_grad_(False)
        self.register_buffer("average", torch.ones(8))

    def forward(self, x, ids):
        x = memory = x * (self.average + 1) + self.words(ids)
        self.average.mul_(0.5).add_(x.detach().mean((0, 1)))
        for pair in self.pairs:
            x, memory = pair(x, memory)
        for first, second in zip(self.first[1:], self.second[1:], strict=True):
            x = x + second(first(x).tanh())
        states = [x := layer(x) for layer in self.kept]
        x = self.odd["int"](sum(states) + memory) * self.average
        return self.images(x[:, None]).square().mean() + self.odd["größer als @x"](x.mT).square().mean()


class Recurrent(nn.Module):
    def __init__(self):
        super().__init__()
        self.lstm = nn.LSTM(8, 3, 2, batch_first=True, bidirectional=True, dropout=0.5).eval()
        self.gru = nn.GRU(6, 5, bias=False)
        self.lstm_cell, self.gru_cell = nn.LSTMCell(5, 4), nn.GRUCell(4, 4)
        self.norm = nn.InstanceNorm1d(4, affine=True, track_running_stats=True).eval()
        self.slopes = nn.PReLU(4)
        self.register_buffer("scales", torch.ones(5))
        nn.init.normal_(self.slopes.weight)

    def forward(self, x):
        outputs, (h, c) = self.lstm(x)
        steps, last = self.gru(outputs.transpose(0, 1))
        with torch.no_grad():
            self.scales.mul_(0.5).add_(last.mean())
        state = self.lstm_cell(steps[1] * self.scales, self.lstm_cell(last[0]))
        return h, c, steps, self.slopes(self.norm(torch.stack([self.gru_cell(*state), state[0]], 2)))


class Branches(nn.Module):
    def forward(self, x):
        rows, columns = x.shape
        return x.sin() if columns % 2 == 0 and columns > rows and rows**0.5 - columns // 3 < 7.5 else x.cos()
