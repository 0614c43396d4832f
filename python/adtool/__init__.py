"""PyTorch's side of adtool. See docs/pytorch.md."""

from adtool._library import Error
from adtool._operators import Operator, Operators, load
from adtool._record import record

__all__ = ["Error", "Operator", "Operators", "load", "record"]
