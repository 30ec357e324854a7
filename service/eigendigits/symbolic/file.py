"""Turns a recorded graph into an ONNX file. It needs the extra `onnx`."""

from collections.abc import Mapping, Sequence
from importlib.metadata import version
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike
from onnx import GraphProto, TensorProto, ValueInfoProto, helper, numpy_helper
from onnx.checker import MAXIMUM_PROTOBUF

from eigendigits.arrays import Array
from eigendigits.errors import LimitError
from eigendigits.symbolic.tensor import OPSET, Graph, Tensor


class Port(NamedTuple):
    """An input or an output."""

    name: str
    dtype: DTypeLike
    shape: Sequence[int | str]


def serialise(
    graph: Graph, name: str, ports: Sequence[Port], description: str, metadata: Mapping[str, str]
) -> bytes:
    """Return the file's bytes. The `ports` are the graph's inputs, and then its outputs."""
    writer = _Writer()
    writer.declare([*graph.inputs, *graph.outputs], ports)
    proto = writer.graph(graph, name)
    if (size := sum(len(content) for *_, content in writer.constants)) > 0.99 * MAXIMUM_PROTOBUF:
        raise LimitError(f"its arrays take {size / 1e9:.1f} GB, and an ONNX file holds 2 GB")
    proto.initializer.extend(writer.constants.values())
    # The oldest version of the format that has this opset, so that old runtimes open it too.
    model = helper.make_model_gen_version(
        proto,
        opset_imports=[helper.make_opsetid("", OPSET)],
        producer_name="eigendigits",
        producer_version=version("eigendigits"),
        doc_string=description,
    )
    helper.set_model_props(model, dict(metadata))
    return bytes(model.SerializeToString())


class _Writer:
    """Names the tensors, and keeps each constant once, however many nodes use it."""

    def __init__(self) -> None:
        self.constants: dict[tuple[str, tuple[int, ...], bytes], TensorProto] = {}
        self._values: dict[Tensor, ValueInfoProto] = {}

    def declare(self, tensors: Sequence[Tensor], ports: Sequence[Port]) -> None:
        for tensor, (name, dtype, shape) in zip(tensors, ports, strict=True):
            element = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
            self._values[tensor] = helper.make_tensor_value_info(name, element, shape)

    def graph(self, graph: Graph, name: str) -> GraphProto:
        nodes = [
            helper.make_node(
                operator,
                [self._name(each) for each in inputs],
                [self._name(each) for each in outputs],
                **{k: self._body(v) if isinstance(v, Graph) else v for k, v in attributes.items()},
            )
            for operator, inputs, outputs, attributes in graph.nodes
        ]
        taken, given = (list(map(self._value, end)) for end in (graph.inputs, graph.outputs))
        return helper.make_graph(nodes, name, taken, given)

    def _body(self, body: Graph) -> GraphProto:
        """A runtime infers the types of a loop's state, but must be told those of its counters."""
        turn, going = counters = body.inputs[:2]
        ports = Port(self._name(turn), np.int64, ()), Port(self._name(going), bool, ())
        self.declare(counters, ports)
        return self.graph(body, f"loop_{self._name(turn)}")

    def _value(self, tensor: Tensor) -> ValueInfoProto:
        return self._values.setdefault(tensor, ValueInfoProto(name=f"t{len(self._values)}"))

    def _name(self, value: Tensor | Array) -> str:
        if isinstance(value, Tensor):
            return self._value(value).name
        key = value.dtype.str, value.shape, value.tobytes()
        if key not in self.constants:
            self.constants[key] = numpy_helper.from_array(value, f"c{len(self.constants)}")
        return self.constants[key].name
