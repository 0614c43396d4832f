"""Pretty-printers for the runtime's types. Load them in gdb with `source ad_printers.py`.

They only read the program's memory, so they also work on a core file, and they must expect garbage: gdb
prints variables before their constructors have run.
"""

import math
import struct
from collections.abc import Iterator

import gdb  # type: ignore[import-untyped, import-not-found, unused-ignore]
import gdb.printing  # type: ignore[import-untyped, import-not-found, unused-ignore]

# In the order of ad::DType, with the formats of `struct`. A bfloat16 is read as its bits.
DTYPES = [
    ("bool", "?"),
    ("int32", "i"),
    ("int64", "q"),
    ("float16", "e"),
    ("bfloat16", "H"),
    ("float32", "f"),
    ("float64", "d"),
]
DEVICES = ["cpu", "cuda"]
MAX_RANK = 8


class GarbageError(Exception):
    """The memory does not hold a live object of the type."""


class ShownElements(gdb.Parameter):  # type: ignore[misc, unused-ignore]
    """How many of a tensor's elements are printed, in row-major order."""

    set_doc = "Set how many elements of an ad::Tensor are printed."
    show_doc = "Show how many elements of an ad::Tensor are printed."

    def __init__(self) -> None:
        super().__init__("print tensor-elements", gdb.COMMAND_DATA, gdb.PARAM_ZUINTEGER)
        self.value = 8


SHOWN = ShownElements()


def require(holds: bool) -> None:
    if not holds:
        raise GarbageError


def items_of(shape: gdb.Value) -> list[int]:
    rank = int(shape["size_"])
    require(0 <= rank <= MAX_RANK)
    return [int(shape["items_"][i]) for i in range(rank)]


def describe(spec: gdb.Value) -> str:
    if not spec["defined"]:
        return "undefined"
    dtype, device = int(spec["dtype"]), int(spec["device"])
    require(0 <= dtype < len(DTYPES) and 0 <= device < len(DEVICES))
    return f"{DTYPES[dtype][0]}{items_of(spec['shape'])} on {DEVICES[device]}"


def offset_of(position: int, shape: list[int], strides: list[int]) -> int:
    offset = 0
    for size, stride in zip(reversed(shape), reversed(strides), strict=True):
        position, index = divmod(position, size)
        offset += index * stride
    return offset


def element(data: int, offset: int, dtype: int) -> str:
    name, code = DTYPES[dtype]
    size = struct.calcsize(code)
    (value,) = struct.unpack(code, bytes(gdb.selected_inferior().read_memory(data + offset * size, size)))
    if name == "bfloat16":
        (value,) = struct.unpack("f", struct.pack("I", value << 16))
    return f"{value:g}" if isinstance(value, float) else str(value).lower()


class Printer:
    """Turns whatever goes wrong in `text` into a short remark."""

    def __init__(self, value: gdb.Value) -> None:
        self._value = value

    def _text(self) -> str:
        raise NotImplementedError

    def to_string(self) -> str:
        try:
            return self._text()
        except (GarbageError, gdb.MemoryError, OverflowError):
            return "<not initialised, or destroyed>"
        except gdb.error as error:
            return f"<{error}>"


class ShapePrinter(Printer):
    def _text(self) -> str:
        return str(items_of(self._value))


class SpecPrinter(Printer):
    def _text(self) -> str:
        return describe(self._value)


class TensorPrinter(Printer):
    def _text(self) -> str:
        if int(self._value["body_"]) == 0:
            return "undefined"
        body = self._value["body_"].dereference()
        spec = body["spec"]
        shape, strides, count = items_of(spec["shape"]), items_of(body["strides"]), int(body["numel"])
        require(bool(spec["defined"]) and int(body["references"]) > 0 and len(strides) == len(shape))
        require(count == math.prod(shape) and all(item >= 0 for item in shape + strides))
        text = describe(spec) + ("" if body["contiguous"] else f", strides {strides}")
        if DEVICES[int(spec["device"])] != "cpu" or SHOWN.value == 0:
            return text
        data, dtype = int(body["data"]), int(spec["dtype"])
        values = [element(data, offset_of(i, shape, strides), dtype) for i in range(min(count, SHOWN.value))]
        return f"{text} = {{{', '.join(values + ['...'] * (count > len(values)))}}}"


class SequencePrinter(Printer):
    """Items that lie in a few runs of adjacent memory."""

    def _runs(self) -> list[tuple[gdb.Value, int]]:
        raise NotImplementedError

    def _items(self) -> Iterator[gdb.Value]:
        for first, count in self._runs():
            for i in range(count):
                yield (first + i).dereference()

    def display_hint(self) -> str:
        return "array"

    def children(self) -> Iterator[tuple[str, gdb.Value]]:
        try:
            for i, item in enumerate(self._items()):
                yield f"[{i}]", item
        except (GarbageError, gdb.error, OverflowError):
            return


def run_of(first: gdb.Value, count: int) -> tuple[gdb.Value, int]:
    require(count >= 0)
    if count > 0:
        for end in (first, first + (count - 1)):
            gdb.selected_inferior().read_memory(int(end), 1)
    return first, count


class StackPrinter(SequencePrinter):
    """The items that have not been popped, the oldest first."""

    def _runs(self) -> list[tuple[gdb.Value, int]]:
        runs: list[tuple[gdb.Value, int]] = []
        seen: set[int] = set()
        chunk = self._value["current_"]
        while int(chunk) != 0:
            count = int((chunk["end"] if runs else self._value["top_"]) - chunk["begin"])
            require(count <= int(chunk["capacity"]) and int(chunk) not in seen)
            seen.add(int(chunk))
            runs.append(run_of(chunk["begin"], count))
            chunk = chunk["previous"]
        return runs[::-1]

    def _text(self) -> str:
        return f"stack of {sum(count for _, count in self._runs())}"


class RowPrinter(SequencePrinter):
    """All that the row has room for, which may be more than its last use covered."""

    def _runs(self) -> list[tuple[gdb.Value, int]]:
        # The standard libraries name a unique_ptr's fields differently, but it is only the pointer.
        pointer = self._value.type.strip_typedefs().template_argument(0).pointer()
        first = self._value["items_"].address.cast(pointer.pointer()).dereference()
        return [run_of(first, int(self._value["capacity_"]))]

    def _text(self) -> str:
        return f"row of {self._runs()[0][1]} from index {int(self._value['start_'])}"


def printers() -> gdb.printing.RegexpCollectionPrettyPrinter:
    collection = gdb.printing.RegexpCollectionPrettyPrinter("ad")
    collection.add_printer("Tensor", "^ad::Tensor$", TensorPrinter)
    collection.add_printer("Shape", "^ad::Shape$", ShapePrinter)
    collection.add_printer("Spec", "^ad::Spec$", SpecPrinter)
    collection.add_printer("Stack", "^ad::Stack<.*>$", StackPrinter)
    collection.add_printer("Row", "^ad::Row<.*>$", RowPrinter)
    return collection


gdb.printing.register_pretty_printer(None, printers(), replace=True)
