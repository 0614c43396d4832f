"""Calls the C functions of a library from `adtool bind`, which runtime/binding/exports.cpp defines."""

import contextlib
import ctypes
import dataclasses
import enum
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
from torch.utils.dlpack import from_dlpack

_INTERFACE = 1
_CODES = {
    torch.bool: 6,
    torch.int32: 0,
    torch.int64: 0,
    torch.bfloat16: 4,
    torch.float16: 2,
    torch.float32: 2,
    torch.float64: 2,
}


class Error(RuntimeError):
    """The C++ code has thrown, or the arguments do not fit it."""


class Request(enum.IntEnum):
    FORWARD = 0
    BACKWARD = 1
    SHAPES = 2  # a forward pass on ones, for arguments that have no data


class _DLTensor(ctypes.Structure):
    _fields_ = (
        ("data", ctypes.c_void_p),
        ("device", ctypes.c_int32 * 2),
        ("ndim", ctypes.c_int32),
        ("dtype", ctypes.c_uint8 * 4),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("strides", ctypes.POINTER(ctypes.c_int64)),
        ("byte_offset", ctypes.c_uint64),
    )


class _DLManagedTensor(ctypes.Structure):
    _fields_ = (
        ("tensor", _DLTensor),
        ("context", ctypes.c_void_p),
        ("deleter", ctypes.CFUNCTYPE(None, ctypes.c_void_p)),
    )


_Receiver = ctypes.CFUNCTYPE(None, ctypes.c_char_p, ctypes.c_void_p)
_capsule_name = b"dltensor"
_new_capsule = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_void_p)(
    ("PyCapsule_New", ctypes.pythonapi)
)


@dataclasses.dataclass(frozen=True)
class Slot:
    """A parameter or a result."""

    name: str
    kind: str
    has_adjoint: bool
    written: bool
    dtype: str


Value = torch.Tensor | int | float


def _described(value: Value, has_data: bool, keep: list[object]) -> _DLTensor:
    """It points into `value`, and into what is added to `keep`."""
    if not isinstance(value, torch.Tensor):
        is_real = isinstance(value, float)
        number = ctypes.c_double(value) if is_real else ctypes.c_int64(int(value))
        keep.append(number)
        return _DLTensor(ctypes.addressof(number), (1, 0), 0, (2 * is_real, 64, 1, 0))
    if value.dtype not in _CODES or value.device.type not in ("cpu", "cuda") or value.layout != torch.strided:
        raise Error(f"adtool takes no {value.layout} tensor of {value.dtype} on {value.device}")
    shape, strides = (
        (ctypes.c_int64 * value.dim())(*map(int, sizes))
        for sizes in (value.shape, value.stride() if has_data else ())
    )
    device = (2, value.device.index) if value.is_cuda else (1, 0)
    dtype = (_CODES[value.dtype], 8 * value.dtype.itemsize, 1, 0)
    return _DLTensor(value.data_ptr() if has_data else None, device, value.dim(), dtype, shape, strides)


def _empty_like(address: int) -> torch.Tensor:
    managed = _DLManagedTensor.from_address(address)
    tensor = managed.tensor
    dtype = next(each for each, code in _CODES.items() if [code, 8 * each.itemsize] == tensor.dtype[:2])
    shape, device = tensor.shape[: tensor.ndim], "cuda:0" if tensor.device[0] == 2 else "cpu"
    managed.deleter(address)
    return torch.empty(shape, dtype=dtype, device=device)


class Library:
    def __init__(self, path: Path) -> None:
        self._library = ctypes.CDLL(str(path))
        if not hasattr(self._library, "adtool_describe"):
            raise Error(f"{path} does not come from `adtool bind`")
        self._library.adtool_describe.restype = self._library.adtool_call.restype = ctypes.c_char_p
        self._library.adtool_stream.restype = ctypes.c_void_p
        size, pointer = ctypes.c_size_t, ctypes.c_void_p
        self._library.adtool_call.argtypes = (
            size,
            ctypes.c_uint8,
            pointer,
            size,
            pointer,
            pointer,
            _Receiver,
        )
        description = json.loads(self._library.adtool_describe())
        if description["interface"] != _INTERFACE:
            raise Error(f"{path} comes from a newer adtool than this package")
        self.functions: list[dict[str, Any]] = description["functions"]

    @contextlib.contextmanager
    def _in_stream_order(self) -> Iterator[None]:
        """The library's work takes its place in PyTorch's current stream, and the host never waits."""
        address = self._library.adtool_stream()
        if address is None:
            raise Error("the library was built without CUDA")
        ours, current = torch.cuda.ExternalStream(address), torch.cuda.current_stream()
        ours.wait_stream(current)
        try:
            yield
        finally:
            current.wait_stream(ours)

    def call(
        self, function: int, request: Request, values: dict[str, Value], token: int = 0
    ) -> list[tuple[str, torch.Tensor]]:
        keep: list[object] = []
        has_data = request != Request.SHAPES
        described = [_described(value, has_data, keep) for value in values.values()]
        names = [
            name.encode() + b"=" * (not isinstance(value, torch.Tensor)) for name, value in values.items()
        ]
        received: list[tuple[str, int]] = []
        is_on_gpu = has_data and any(
            isinstance(value, torch.Tensor) and value.is_cuda for value in values.values()
        )
        with self._in_stream_order() if is_on_gpu else contextlib.nullcontext():
            error = self._library.adtool_call(
                function,
                request,
                token,
                len(names),
                (ctypes.c_char_p * len(names))(*names),
                (ctypes.c_void_p * len(names))(*map(ctypes.addressof, described)),
                _Receiver(lambda name, address: received.append((name.decode(), address))),
            )
        results = [
            (
                name,
                from_dlpack(_new_capsule(address, _capsule_name, None)) if has_data else _empty_like(address),
            )
            for name, address in received
        ]
        if error is not None:
            raise Error(f"{self.functions[function]['name']}: {error.decode(errors='replace')}")
        return results
