"""Registers the functions of a library as operators of torch.library, with autograd."""

import hashlib
import json
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import torch

from adtool._library import Error, Library, Request, Slot, Value
from adtool._tree import flatten


def _schema_of(slot: Slot) -> list[str]:
    """A struct is its tensors, and a text with their names and its plain numbers."""
    if slot.kind == "struct":
        return [f"Tensor[] {slot.name}", f"str {slot.name}_fields"]
    plain = {"integer": "SymInt", "bool": "bool", "real": "Tensor" if slot.has_adjoint else "float"}
    return [f"{plain.get(slot.kind, 'Tensor')} {slot.name}"]


def _entry(name: str, leaf: Any) -> str:
    """Inductor copies the text into a comment, so it has to stay on one line."""
    for special in "%;=\n\r":
        name = name.replace(special, f"%{ord(special):02x}")
    return f"{name};" if isinstance(leaf, torch.Tensor) else f"{name}={leaf};"


class Operator:
    """One C++ function. It returns the function's result, and then the new contents of what that writes."""

    def __init__(self, library: Library, index: int, namespace: str, name: str) -> None:
        description = library.functions[index]
        self._library, self._index, self._name = library, index, description["name"]
        self._slots = [Slot(**each) for each in description["parameters"] if each["kind"] != "stream"]
        self._result = Slot(**description["result"])
        parameters = ", ".join(part for slot in self._slots for part in _schema_of(slot))
        forward = torch.library.custom_op(
            f"{namespace}::{name}", self._forward, mutates_args=(), schema=f"({parameters}) -> Tensor[]"
        )
        backward = torch.library.custom_op(
            f"{namespace}::{name}_backward",
            self._backward,
            mutates_args=(),
            schema=f"({parameters}, Tensor[] adtool_results, Tensor?[] adtool_seeds) -> Tensor[]",
        )
        forward.register_fake(self._fake_forward)
        backward.register_fake(self._fake_backward)
        forward.register_autograd(self._gradients, setup_context=self._save)
        self.op = getattr(getattr(torch.ops, namespace), name).default
        """It takes `arguments(...)`, and its last result stands for the saved values."""
        self._backward_op = getattr(getattr(torch.ops, namespace), f"{name}_backward").default

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        *results, _ = self.op(*self.arguments(*args, **kwargs))
        return results[0] if len(results) == 1 else tuple(results)

    def arguments(self, *args: Any, **kwargs: Any) -> tuple[Any, ...]:
        """Those of `op`, for the function's own."""
        names = [slot.name for slot in self._slots]
        if len(args) > len(names) or sorted(kwargs) != sorted(names[len(args) :]):
            raise TypeError(f"{self._name} takes {', '.join(names)}")
        given = [*args, *(kwargs[name] for name in names[len(args) :])]
        devices = [value.device for value in given if isinstance(value, torch.Tensor) and value.dim() > 0]
        flat: list[Any] = []
        for slot, value in zip(self._slots, given, strict=True):
            if slot.kind == "struct" and slot.written:
                raise Error(
                    f"{self._name} changes '{slot.name}', which an operator cannot; return the new values"
                )
            if slot.kind == "struct":
                leaves = flatten(slot.name, value)
                flat.append([leaf for _, leaf in leaves if isinstance(leaf, torch.Tensor)])
                flat.append("".join([_entry(name, leaf) for name, leaf in leaves]))
            elif slot.kind == "real" and slot.has_adjoint and not isinstance(value, torch.Tensor):
                flat.append(torch.scalar_tensor(value, dtype=torch.float64))
            elif slot.kind == "memory" and slot.written and isinstance(value, tuple):
                flat.append(
                    torch.zeros(
                        (), dtype=getattr(torch, slot.dtype), device=devices[0] if devices else None
                    ).expand(value)
                )
            else:
                flat.append(value)
        return tuple(flat)

    def _named(self, flat: Sequence[Any]) -> Iterator[tuple[Slot, str, Value]]:
        rest = iter(flat)
        for slot in self._slots:
            value = next(rest)
            if slot.kind != "struct":
                yield slot, slot.name, value
                continue
            tensors = iter(value)
            for entry in next(rest).split(";")[:-1]:
                name, _, number = entry.partition("=")
                yield slot, unquote(name), json.loads(number.lower()) if number else next(tensors)

    def _values(self, flat: Sequence[Any]) -> dict[str, Value]:
        return {name: value for _, name, value in self._named(flat)}

    def _varied(self, flat: Sequence[Any]) -> dict[str, torch.Tensor]:
        named = self._named(flat)
        return {
            name: x
            for slot, name, x in named
            if slot.has_adjoint and isinstance(x, torch.Tensor) and x.is_floating_point()
        }

    def _forward(self, *flat: Any) -> list[torch.Tensor]:
        return [x for _, x in self._library.call(self._index, Request.FORWARD, self._values(flat))]

    def _backward(self, *everything: Any) -> list[torch.Tensor]:
        *flat, results, seeds = everything
        values = self._values(flat) | {f"#{i}": seed for i, seed in enumerate(seeds) if seed is not None}
        found = dict(self._library.call(self._index, Request.BACKWARD, values, results[-1].data_ptr()))
        return [
            found[name].reshape(x.shape).to(x) if name in found else x.new_zeros(x.shape)
            for name, x in self._varied(flat).items()
        ]

    def _fake_forward(self, *flat: Any) -> list[torch.Tensor]:
        values = self._values(flat)
        written = [slot for slot in self._slots if slot.written]
        if self._result.kind not in ("nothing", "real") or any(slot.kind != "memory" for slot in written):
            return [x for _, x in self._library.call(self._index, Request.SHAPES, values)]
        number = [torch.empty((), dtype=getattr(torch, self._result.dtype))] * (self._result.kind == "real")
        arrays = [
            x.new_empty(x.shape, dtype=getattr(torch, slot.dtype))
            for slot in written
            if isinstance(x := values[slot.name], torch.Tensor)
        ]
        return [*number, *arrays, torch.empty(1, dtype=torch.int64)]

    def _fake_backward(self, *everything: Any) -> list[torch.Tensor]:
        return [x.new_empty(x.shape) for x in self._varied(everything[:-2]).values()]

    def _save(self, ctx: Any, inputs: tuple[Any, ...], output: list[torch.Tensor]) -> None:
        """The C++ side may read inputs and results again, so autograd must know if one is overwritten."""
        leaves, ctx.tree = torch.utils._pytree.tree_flatten((inputs, output))
        ctx.others = [None if isinstance(leaf, torch.Tensor) else leaf for leaf in leaves]
        ctx.save_for_backward(*(leaf for leaf in leaves if isinstance(leaf, torch.Tensor)))

    def _gradients(self, ctx: Any, seeds: list[torch.Tensor | None]) -> tuple[Any, ...]:
        saved = iter(ctx.saved_tensors)
        flat, results = torch.utils._pytree.tree_unflatten(
            [next(saved) if leaf is None else leaf for leaf in ctx.others], ctx.tree
        )
        real_seeds = [
            seed if result.is_floating_point() else None for seed, result in zip(seeds, results, strict=True)
        ]
        gradients = dict(zip(self._varied(flat), self._backward_op(*flat, results, real_seeds), strict=True))
        ordered = iter(
            [gradients.get(name) for name, x in self._values(flat).items() if isinstance(x, torch.Tensor)]
        )
        return tuple(
            [next(ordered) for _ in x]
            if isinstance(x, list)
            else next(ordered)
            if isinstance(x, torch.Tensor)
            else None
            for x in flat
        )


class Operators:
    """The functions of a library, as attributes. They go by their last names, or else by `namespace_name`."""

    def __init__(self, library: Library, namespace: str) -> None:
        whole = [re.sub(r"\W+", "_", each["name"]) for each in library.functions]
        last = [re.sub(r"\W+", "_", each["name"].split("::")[-1]) for each in library.functions]
        for index, name in enumerate(last):
            free = (
                name
                if last.count(name) == 1
                else whole[index]
                if whole.count(whole[index]) == 1
                else f"{whole[index]}_{index}"
            )
            setattr(self, free, Operator(library, index, namespace, free))

    def __getattr__(self, name: str) -> Operator:
        raise AttributeError(f"the library has no function '{name}', but {', '.join(vars(self))}")


_loaded: dict[Path, tuple[str, Operators]] = {}


def load(path: str | os.PathLike[str]) -> Operators:
    """Opens a library that `adtool bind` has built."""
    file = Path(path).resolve()
    digest = hashlib.sha256(file.read_bytes()).hexdigest()[:12]
    if file not in _loaded:
        same = [operators for known, operators in _loaded.values() if known == digest]
        # With the digest in the name, torch.compile's caches never mistake one build for another.
        _loaded[file] = digest, same[0] if same else Operators(Library(file), f"adtool_{digest}")
    if _loaded[file][0] != digest:
        raise Error(f"{file} has changed since this process loaded it; give the new one another name")
    return _loaded[file][1]
