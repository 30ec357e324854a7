"""What people would use instead, each with its best ordinary settings."""

import json
import os
from collections.abc import Callable
from pathlib import Path

import joblib
import numpy as np
import onnx
import onnxruntime
from fastapi import FastAPI
from onnx import numpy_helper
from pydantic import BaseModel
from sklearn.decomposition import PCA
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline, make_pipeline

from benchmarks.speed.contest import Split
from eigendigits.arrays import Floats, Ints, as_rows


def cnn(file: Path) -> Callable[[Floats], Ints]:
    """Return the zoo's CNN on one thread, freed from its batch size of 1."""
    model = onnx.load(file)
    graph = model.graph
    for weights in graph.initializer:
        if numpy_helper.to_array(weights).tolist() == [1, 256]:
            weights.CopyFrom(numpy_helper.from_array(np.array([-1, 256]), weights.name))
    for end in (graph.input[0], graph.output[0]):
        end.type.tensor_type.shape.dim[0].dim_param = "batch"
    del graph.value_info[:]
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    return lambda images: session.run(None, {"Input3": images})[0].argmax(axis=1)


def pca_and_nearest(train: Split) -> Pipeline:
    steps = PCA(50, svd_solver="covariance_eigh"), KNeighborsClassifier(1, algorithm="brute")
    return make_pipeline(*steps).fit(as_rows(train.images), train.labels.astype(int))


def empty_app() -> FastAPI:
    app = FastAPI()

    @app.get("/")
    async def nothing() -> dict[str, str]:
        return {}

    return app


class Digit(BaseModel):
    image: list[float]


def scikit_learn_app() -> FastAPI:
    app, pipeline = FastAPI(), joblib.load(os.environ["PIPELINE"])

    @app.post("/classify")
    async def classify(digit: Digit) -> dict[str, str]:
        return {"label": str(pipeline.predict(np.array([digit.image], np.float32))[0])}

    return app


def configure_mlserver(folder: Path, pipeline: Path, port: int, grpc_port: int) -> None:
    """Have it infer in its one process, with no access log and no metrics."""
    server = {"host": "127.0.0.1", "http_port": port, "grpc_port": grpc_port}
    server |= {"parallel_workers": 0, "debug": False, "metrics_endpoint": None}
    model = {"name": "digits", "implementation": "mlserver_sklearn.SKLearnModel"}
    model |= {"parameters": {"uri": str(pipeline)}}
    (folder / "settings.json").write_text(json.dumps(server))
    (folder / "model-settings.json").write_text(json.dumps(model))
