"""Classifying and searching, with no HTTP in the way."""

import os
from functools import partial
from typing import Any

import faiss
import numpy as np
from threadpoolctl import threadpool_limits

import eigendigits
from benchmarks.speed import peers
from benchmarks.speed.contest import Bench, heading, race, seconds, show_ratio
from eigendigits.arrays import Array, as_rows
from eigendigits.numerics.search import SearchIndex


def classify(bench: Bench) -> None:
    heading("In process: MNIST's test images, µs an image")
    model, network = eigendigits.load("digits@1"), peers.cnn(bench.cnn)
    pipeline, images = peers.pca_and_nearest(bench.train), bench.test.images
    rows, planes = as_rows(images), images[:, None] / np.float32(255)

    def ours(threads: int) -> Array:
        os.environ["EIGENDIGITS_THREADS"] = str(threads)
        return model.classify(images).label

    def in_batches(size: int) -> Array:
        return np.concatenate([network(planes[n : n + size]) for n in range(0, len(planes), size)])

    with threadpool_limits(1):
        best = min([16, 64, 256, 1024], key=lambda size: seconds(partial(in_batches, size)))
        contenders = {
            "EigenDigits, one thread": partial(ours, 1),
            "EigenDigits, two threads": partial(ours, 2),
            f"CNN, batches of {best}": partial(in_batches, best),
            "scikit-learn PCA(50) + 1-NN": partial(pipeline.predict, rows),
            "EigenDigits, one at a time": lambda: [model.classify(one).label for one in images],
            "CNN, one at a time": partial(in_batches, 1),
        }
        one, two, cnn, scikit, lone, lone_cnn = race(bench, contenders, bench.test.accuracy)
    del os.environ["EIGENDIGITS_THREADS"]
    show_ratio("batch rate over the CNN's", cnn / one, "3")
    show_ratio("batch rate over scikit-learn's", scikit / one, "12")
    show_ratio("one at a time, rate over the CNN's", lone_cnn / lone, "1")
    show_ratio("two threads over one", one / two, "1.7")


def search(bench: Bench) -> None:
    heading("Exact 1-NN among 60,000 × 50 pixel weights, one thread, µs a query")
    model = eigendigits.load("digits@1")
    points, queries = (model.embed(s.images, components=50) for s in (bench.train, bench.test))
    index, flat = SearchIndex(points), faiss.IndexFlatL2(50)
    flat.add(points)
    few = queries[:1000, None]
    theirs = flat.search(queries, 1)[1][:, 0]

    def agreement(found: Any) -> str:
        same = np.ravel(found) == theirs[: len(found)]
        return f"{same.sum():,} of {len(same):,} as in Faiss's batch"

    os.environ["EIGENDIGITS_THREADS"] = "1"
    contenders = {
        "EigenDigits, batch": lambda: index.nearest(queries, 1)[0],
        "Faiss IndexFlatL2, batch": lambda: flat.search(queries, 1)[1],
        "EigenDigits, lone query": lambda: [index.nearest(query, 1)[0] for query in few],
        "Faiss IndexFlatL2, lone query": lambda: [flat.search(query, 1)[1] for query in few],
    }
    with threadpool_limits(1):
        batch, faiss_batch, lone, faiss_lone = race(bench, contenders, agreement)
    del os.environ["EIGENDIGITS_THREADS"]
    show_ratio("batch rate over Faiss's", faiss_batch / batch, "3")
    show_ratio("lone rate over Faiss's", faiss_lone / lone, "6")
