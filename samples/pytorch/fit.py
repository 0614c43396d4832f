"""Learns the stiffness of springs from where they end up, with C++ in a PyTorch loop: fit.py springs.so"""

import sys

import adtool
import torch


def fit(library: str, steps: int = 200) -> float:
    swing = adtool.load(library).swing
    start = torch.linspace(-0.5, 0.5, 6, dtype=torch.float64) ** 2
    _, wanted = swing(start, torch.linspace(1, 2, 6, dtype=torch.float64), 0.1, 30)
    stiffness = torch.ones(6, dtype=torch.float64, requires_grad=True)
    optimizer = torch.optim.Adam([stiffness], lr=0.05)
    for _ in range(steps):
        _energy, end = swing(start, stiffness, 0.1, 30)
        loss = (end - wanted).square().sum() / (start - wanted).square().sum()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    return float(loss.item())


if __name__ == "__main__":
    print(f"the relative squared error is {fit(sys.argv[1]):.2g}")
