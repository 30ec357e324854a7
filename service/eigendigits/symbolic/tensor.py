"""Tensors that are written like NumPy's arrays, and the graph that their operations leave."""

from collections.abc import Callable, Sequence
from contextvars import ContextVar
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from eigendigits.arrays import Array

OPSET = 18

Operand: TypeAlias = "Tensor | Array | float | Sequence[int]"
"""What is no tensor is a constant. ONNX never promotes, so write 2.0 beside floats, and not 2."""

_ELEMENT_TYPES = {float: 1, int: 7}  # ONNX's numbers for float32 and int64
_END = 2**31 - 1


class Node(NamedTuple):
    operator: str
    inputs: list["Tensor | Array"]
    outputs: list["Tensor"]
    attributes: dict[str, Any]


class Graph(NamedTuple):
    inputs: list["Tensor"]
    nodes: list[Node]
    outputs: Sequence["Tensor"]


_recorded: ContextVar[list[Node]] = ContextVar("recorded")


def trace(function: Callable[..., Sequence["Tensor"]], arguments: int) -> Graph:
    """Return what a function does to so many tensors."""
    inputs, nodes = [Tensor() for _ in range(arguments)], list[Node]()
    outer = _recorded.set(nodes)
    try:
        return Graph(inputs, nodes, function(*inputs))
    finally:
        _recorded.reset(outer)


def ops(operator: str, *inputs: Operand, results: int, **attributes: Any) -> list["Tensor"]:
    """Record an operator that has so many results."""
    outputs = [Tensor() for _ in range(results)]
    _recorded.get().append(Node(operator, list(map(_operand, inputs)), outputs, attributes))
    return outputs


def op(operator: str, *inputs: Operand, **attributes: Any) -> "Tensor":
    """Record an operator, by its name in the ONNX standard."""
    return ops(operator, *inputs, results=1, **attributes)[0]


def _operand(value: Operand) -> "Tensor | Array":
    """Every float becomes a float32, since small runtimes lack kernels for float64."""
    if isinstance(value, Tensor):
        return value
    array = np.asarray(value)
    return array.astype(np.float32, copy=False) if array.dtype.kind == "f" else array


def _binary(operator: str, reflected: bool = False) -> Callable[["Tensor", Operand], "Tensor"]:
    return lambda own, other: op(operator, *((other, own) if reflected else (own, other)))


class Tensor:
    """A value that will exist when the graph runs."""

    __array_ufunc__ = None  # so that `array * tensor` is left to the tensor

    __add__, __radd__ = _binary("Add"), _binary("Add", reflected=True)
    __sub__, __rsub__ = _binary("Sub"), _binary("Sub", reflected=True)
    __mul__, __rmul__ = _binary("Mul"), _binary("Mul", reflected=True)
    __truediv__, __rtruediv__ = _binary("Div"), _binary("Div", reflected=True)
    __matmul__, __pow__ = _binary("MatMul"), _binary("Pow")
    __lt__, __le__ = _binary("Less"), _binary("LessOrEqual")
    __gt__, __ge__ = _binary("Greater"), _binary("GreaterOrEqual")
    __and__, __or__, equals = _binary("And"), _binary("Or"), _binary("Equal")

    def __neg__(self) -> "Tensor":
        return op("Neg", self)

    def __abs__(self) -> "Tensor":
        return op("Abs", self)

    def __bool__(self) -> bool:
        raise TypeError("a tensor has no value until its graph runs; use `where`")

    def __getitem__(self, key: Any) -> "Tensor":
        """Take slices and new axes, and then indices along at most one axis."""
        result = self
        for axis, part in enumerate(key if isinstance(key, tuple) else [key]):
            if part is None:
                result = op("Unsqueeze", result, [axis])
            elif not isinstance(part, slice):
                result = op("Gather", result, part, axis=axis)
            elif part != slice(None):
                result = op("Slice", result, [part.start or 0], [part.stop or _END], [axis])
        return result

    def length(self, axis: int = 0) -> "Tensor":
        return op("Shape", self)[axis]

    def astype(self, kind: type[float] | type[int]) -> "Tensor":
        return op("Cast", self, to=_ELEMENT_TYPES[kind])

    def as_rows(self) -> "Tensor":
        return op("Flatten", self)

    def clip(self, least: float, most: float) -> "Tensor":
        return op("Clip", self, least, most)

    def sum(self, *axes: int, keepdims: bool = False) -> "Tensor":
        return op("ReduceSum", self, axes, keepdims=keepdims)

    def min(self, *axes: int, keepdims: bool = False) -> "Tensor":
        return op("ReduceMin", self, axes, keepdims=keepdims)

    def max(self, *axes: int, keepdims: bool = False) -> "Tensor":
        return op("ReduceMax", self, axes, keepdims=keepdims)

    def argmin(self, axis: int, last: bool = False) -> "Tensor":
        """Of equals, the first or the `last`."""
        return op("ArgMin", self, axis=axis, keepdims=False, select_last_index=last)

    def argmax(self, axis: int) -> "Tensor":
        return op("ArgMax", self, axis=axis, keepdims=False)
