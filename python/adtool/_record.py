"""Records a call of a PyTorch function or module, for `adtool verify --against`."""

import copy
import inspect
import os
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import save_file
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_map_only

from adtool._tree import flatten, state_of

Tensors = dict[str, torch.Tensor]


class _InFloat64(TorchFunctionMode):
    """Models convert to float32 where they want precision, which would hide the rounding error just there."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        args, kwargs = tree_map_only(
            torch.dtype, lambda each: torch.float64 if each.is_floating_point else each, (args, kwargs or {})
        )
        return (torch.Tensor.double if func is torch.Tensor.float else func)(*args, **kwargs)


def _named_arguments(
    function: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]
) -> dict[str, Any]:
    try:
        parameters = inspect.signature(
            function.forward if isinstance(function, torch.nn.Module) else function
        ).parameters
        names = [
            each.name
            for each in parameters.values()
            if each.kind in (each.POSITIONAL_ONLY, each.POSITIONAL_OR_KEYWORD)
        ]
    except ValueError:
        names = []
    return {names[i] if i < len(names) else f"argument_{i}": value for i, value in enumerate(args)} | kwargs


def _run(
    function: Callable[..., Any],
    arguments: dict[str, Any],
    positional: int,
    seeds: Tensors,
    dtype: torch.dtype | None,
) -> Tensors:
    """Works on copies. The first run draws the seeds."""

    def prepared(x: torch.Tensor) -> torch.Tensor:
        return (
            x.detach().to(dtype or x.dtype, copy=True).requires_grad_()
            if x.is_floating_point()
            else x.clone()
        )

    def copied(module: torch.nn.Module) -> torch.nn.Module:
        return copy.deepcopy(module).to(dtype) if dtype else copy.deepcopy(module)

    arguments = tree_map_only(torch.nn.Module, copied, tree_map_only(torch.Tensor, prepared, arguments))
    leaves = [leaf for name, value in arguments.items() for leaf in flatten(f"input.{name}", value)]
    buffers: Callable[[], Tensors] = dict
    if isinstance(function, torch.nn.Module):
        module = function = copied(function)
        leaves += flatten("state", state_of(module))
        buffers = lambda: dict(module.named_buffers())  # noqa: E731
    tensors = {
        name: value
        if isinstance(value, torch.Tensor)
        else torch.tensor(value, dtype=torch.float64 if isinstance(value, float) else torch.int64)
        for name, value in leaves
        if isinstance(value, (torch.Tensor, int, float))
    }
    sources = {name: x for name, x in tensors.items() if x.requires_grad}
    tensors |= {f"state.{name}": x.clone() for name, x in buffers().items()}

    values = list(arguments.values())
    with torch.enable_grad():
        result = function(*values[:positional], **dict(list(arguments.items())[positional:]))
    outputs = [x for _, x in flatten("", result) if isinstance(x, torch.Tensor)]
    has_loss = bool(outputs) and outputs[0].dim() == 0 and outputs[0].is_floating_point()
    varied = {f"seed.{i}": x for i, x in enumerate(outputs[:1] if has_loss else outputs) if x.requires_grad}
    if not varied or not sources:
        raise ValueError("no output depends on a floating-point input or parameter")
    generator = torch.Generator().manual_seed(0)
    for name, x in varied.items():
        seeds.setdefault(
            name, (torch.ones(()) if has_loss else torch.randn(x.shape, generator=generator)).to(x)
        )
    given = [seeds[name].to(x) for name, x in varied.items()]
    gradients = torch.autograd.grad(
        list(varied.values()), list(sources.values()), given, materialize_grads=True
    )
    tensors |= {f"gradient.{name}": gradient for name, gradient in zip(sources, gradients, strict=True)}
    tensors |= {f"output.{i}": x for i, x in enumerate(outputs)}
    tensors |= {
        f"after.{name}": x for name, x in buffers().items() if not torch.equal(x, tensors[f"state.{name}"])
    }
    return {name: x.detach().cpu() for name, x in tensors.items()}


def record(path: str | os.PathLike[str], function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> None:
    """Calls `function(*args, **kwargs)`, and writes its inputs, weights, outputs and gradients to `path`.

    If the first output is a single number, that is differentiated; otherwise all are, with random seeds.
    A module and the arguments stay as they are.
    """
    arguments = _named_arguments(function, args, kwargs)
    seeds: Tensors = {}
    tensors = _run(function, arguments, len(args), seeds, None)
    again = _run(function, arguments, len(args), seeds, None)
    results = [name for name in tensors if name.startswith(("output.", "gradient.", "after."))]
    outputs = [name for name in results if name.startswith("output.")]
    if not all(
        torch.allclose(tensors[name], again[name], rtol=1e-3, atol=1e-5, equal_nan=True) for name in outputs
    ):
        raise ValueError("two calls give different outputs; turn dropout and other random numbers off")
    del again
    try:
        with _InFloat64():
            precise = _run(function, arguments, len(args), seeds, torch.float64)
    except RuntimeError:
        precise = {}  # it insists on its own types, so its rounding error stays unknown
    for name in results:
        if name in precise and tensors[name].is_floating_point() and tensors[name].numel() > 0:
            tensors[f"error.{name}"] = (tensors[name].double() - precise[name]).abs().max()
    metadata = {"adtool.record": "1", "inputs": "\n".join(arguments), "torch": str(torch.__version__)}
    if isinstance(function, torch.nn.Module):
        metadata["module"] = type(function).__name__
    own = {
        name: x.cpu().clone(memory_format=torch.contiguous_format) for name, x in (tensors | seeds).items()
    }
    with tempfile.TemporaryDirectory(dir=Path(path).parent) as folder:
        save_file(own, Path(folder) / "record", metadata)
        (Path(folder) / "record").replace(path)
