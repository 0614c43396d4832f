"""Dotted names for what is inside modules, dictionaries and sequences."""

import dataclasses
from collections.abc import Mapping

import torch


def state_of(module: torch.nn.Module) -> dict[str, torch.Tensor]:
    """Parameters and buffers. Of tied ones, the first."""
    return {**dict(module.named_parameters()), **dict(module.named_buffers())}


def flatten(name: str, value: object) -> list[tuple[str, object]]:
    parts: list[tuple[object, object]]
    if isinstance(value, torch.nn.Module):
        parts = list(state_of(value).items())
    elif isinstance(value, Mapping):
        parts = list(value.items())
    elif isinstance(value, (list, tuple)):
        parts = list(enumerate(value))
    elif dataclasses.is_dataclass(value):
        parts = [(field.name, getattr(value, field.name)) for field in dataclasses.fields(value)]
    else:
        return [] if value is None else [(name, value)]
    return [leaf for key, part in parts for leaf in flatten(f"{name}.{key}", part)]
