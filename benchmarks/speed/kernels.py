"""Each kernel of ours that a library could replace, against that library, on one thread."""

import json
from collections.abc import Callable
from functools import partial
from typing import Any

import cv2
import msgspec
import numpy as np
import onnxruntime
from onnx import TensorProto, helper, numpy_helper

import eigendigits
from benchmarks.speed.contest import Bench, heading, seconds, show, show_ratio
from eigendigits.api.http.bodies.json_arrays import read_array
from eigendigits.intake.regions import label
from eigendigits.reading.recognise.network import Network


def against_libraries(bench: Bench) -> None:
    cv2.setNumThreads(1)
    digit = bench.test.images[0]

    heading("A digit's 784 numbers, from JSON to an array, µs")
    text = json.dumps(digit.ravel().tolist()).encode()
    with_msgspec = lambda: np.array(msgspec.json.decode(text), np.float32)  # noqa: E731
    _compare(bench, "msgspec", partial(read_array, memoryview(text)), with_msgspec)

    heading("A digit of 224×224 pixels: its connected components, their bounds and weights, µs")
    ink = cv2.resize(digit, (224, 224))
    mask = ink > 127

    def with_opencv() -> Any:
        count, numbers, _, _ = cv2.connectedComponentsWithStats(mask.view(np.uint8))
        return np.bincount(numbers[mask], ink[mask], count)[1:]

    _compare(bench, "OpenCV", lambda: label(mask, ink, 1)[1][5], with_opencv)

    recipe, rng = eigendigits.load("numbers@1").recipe, np.random.default_rng(0)
    for network, shape in (recipe.recognizer, (32, 128, 1)), (recipe.detector, (64, 192, 3)):
        heading(f"The {network.name} on {shape[1]}×{shape[0]} pixels, µs")
        image, run = rng.random(shape, np.float32), _in_onnx_runtime(network)
        _compare(bench, "ONNX Runtime", partial(network.run, image), partial(run, image))


def _compare(bench: Bench, peer: str, ours: Callable[[], Any], theirs: Callable[[], Any]) -> None:
    np.testing.assert_allclose(ours(), theirs(), atol=1e-2)
    repeated = {
        name: partial(seconds, lambda work=work: [work() for _ in range(200)])
        for name, work in {"our kernel": ours, peer: theirs}.items()
    }
    times = bench.interleave(repeated)
    for name, figures in times.items():
        show(name, figures * 1e6 / 200, "µs")
    show_ratio(f"rate over {peer}'s", times[peer] / times["our kernel"], "1")


def _in_onnx_runtime(network: Network) -> Callable[[Any], Any]:
    nodes, arrays, name, filters = [], [], "image", network.filters(network.weights)
    for n, (weights, window, residual) in enumerate(filters):
        size, stride, dilation = np.reshape(window, (3, 2))
        reach = (size - 1) * dilation + 1
        before = np.maximum(reach - stride, 0) // 2
        taps = weights[:-1].reshape(*size, -1, weights.shape[1]).transpose(3, 2, 0, 1)
        arrays += [
            numpy_helper.from_array(taps, f"w{n}"),
            numpy_helper.from_array(weights[-1], f"b{n}"),
        ]
        settings = {
            "strides": stride,
            "dilations": dilation,
            "pads": np.append(before, reach - 1 - before),
        }
        steps = [("Conv", [f"w{n}", f"b{n}"], {k: v.tolist() for k, v in settings.items()})]
        steps += [("Relu", [], {})] * (n < len(filters) - 1) + [("Add", [name], {})] * residual
        for kind, others, attributes in steps:
            nodes.append(
                helper.make_node(kind, [name, *others], [name := f"{kind}{n}"], **attributes)
            )
    shape = [1, network.inputs, None, None]
    image = helper.make_tensor_value_info("image", TensorProto.FLOAT, shape)
    output = helper.make_tensor_value_info(name, TensorProto.FLOAT, None)
    graph = helper.make_graph(nodes, network.name, [image], [output], arrays)
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)

    def run(image: Any) -> Any:
        return session.run(None, {"image": image.transpose(2, 0, 1)[None]})[0][0].transpose(1, 2, 0)

    return run
