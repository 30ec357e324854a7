"""Measures spectral clustering, for docs/clustering.md.

    python -m benchmarks.cluster speed      # the whole command, against scikit-learn
    python -m benchmarks.cluster accuracy   # five seeds on each dataset, and peak memory
    python -m benchmarks.cluster model      # a model from ten names
    python -m benchmarks.cluster mixtures   # how many mixed clusters get a warning
    python -m benchmarks.cluster solvers    # the power method against Lanczos

EIGENDIGITS_DATA names the folder that holds mnist/, usps/, swiss/ and wild/.
"""

import argparse
import csv
import json
import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

DATA = Path(os.environ.get("EIGENDIGITS_DATA") or sys.exit(__doc__))
MNIST = DATA / "mnist"

# Digits, images and clusters. Too few clusters merge the digits that look alike.
SAMPLES = [("0123456789", size, count) for size in (200, 700, 2000) for count in (6, 8, 9, 10)] * 2
SAMPLES += [("490", 300, 2), ("351", 300, 2), ("7106", 400, 3), ("493571", 600, 3)]

PEER = """
import gzip, json, sys
import numpy as np
from scipy.optimize import linear_sum_assignment
from sklearn.cluster import SpectralClustering
from sklearn.metrics.cluster import contingency_matrix

def read(name, offset):
    with gzip.open(f"{sys.argv[1]}/t10k-{name}-ubyte.gz") as file:
        return np.frombuffer(file.read(), np.uint8, offset=offset)

pixels = read("images-idx3", 16).reshape(-1, 784).astype(np.float32)
found = SpectralClustering(10, affinity="nearest_neighbors", random_state=0).fit_predict(pixels)
table = contingency_matrix(read("labels-idx1", 8), found)
print(json.dumps({"accuracy": table[linear_sum_assignment(-table)].sum() / len(found)}))
"""


class Run(NamedTuple):
    result: dict
    seconds: float
    cpu_seconds: float
    megabytes: float


def python(*arguments):
    """Run a process that prints JSON. Its peak memory starts at ours, so ours must be small."""
    start = time.perf_counter()
    command = [sys.executable, *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        output, errors = process.stdout.read(), process.stderr.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(errors.decode())
    seconds, cpu_seconds = time.perf_counter() - start, usage.ru_utime + usage.ru_stime
    return Run(json.loads(output), seconds, cpu_seconds, usage.ru_maxrss * 1024 / 1e6)


def eigendigits(*arguments):
    return python("-m", "eigendigits", *arguments, "--json")


def speed():
    with TemporaryDirectory() as out:
        contenders = {
            "scikit-learn": lambda: python("-c", PEER, MNIST),
            "cluster": lambda: eigendigits("cluster", MNIST),
            "cluster --out": lambda: eigendigits("cluster", MNIST, "--out", out),
        }
        rounds = [[run() for run in contenders.values()] for _ in range(3)]
    best = [min(runs, key=lambda run: run.seconds) for runs in zip(*rounds, strict=True)]
    for name, run in zip(contenders, best, strict=True):
        print(
            f"{name:14} {run.result['accuracy']:.2%}  {run.seconds:5.2f} s, "
            f"{best[0].seconds / run.seconds:.1f}× as fast; in CPU time {run.cpu_seconds:5.2f} s, "
            f"{best[0].cpu_seconds / run.cpu_seconds:.1f}×"
        )


def accuracy():
    usps = DATA / "usps" / "usps.npz"
    splits = [(path, split) for path in (MNIST, usps) for split in ("test", "train")]
    for path, split in [*splits, (DATA / "wild", "test")]:
        runs = [eigendigits("cluster", path, "--split", split, "--seed", n) for n in range(5)]
        first, megabytes = runs[0].result, max(run.megabytes for run in runs)
        print(
            f"{path.stem:6}{first['total']:7,} ",
            *(f"{run.result['accuracy']:.2%}" for run in runs),
            f" NMI {first['nmi']:.3f}  ARI {first['ari']:.3f} ",
            f"{min(run.seconds for run in runs):.1f} s  {megabytes:.0f} MB",
            flush=True,
        )


def model():
    from eigendigits.datasets import read_dataset

    labels = read_dataset(MNIST, "train").labels
    with TemporaryDirectory() as out:
        found = eigendigits("cluster", MNIST, "--split", "train", "--out", out).result
        with Path(out, "assignments.csv").open(encoding="utf-8-sig") as file:
            rows = sorted(csv.DictReader(file), key=lambda row: float(row["typicality"]))
        names = {row["cluster"]: labels[int(row["index"])] for row in rows}
        with Path(out, "names.csv").open("w") as file:
            csv.writer(file).writerows([("cluster", "name"), *names.items()])
        registry = ["--models", Path(out, "models")]
        eigendigits("train", MNIST, "--from-clusters", out, "--name", "named", *registry)
        tested = eigendigits("evaluate", MNIST, "--model", "named", *registry).result
    print(f"{found['doubtful']:,} doubtful images left out; test error {tested['error_rate']:.2%}")


def mixtures():
    import warnings

    import numpy as np

    from eigendigits import load
    from eigendigits.datasets import read_dataset
    from eigendigits.datasets.dataset import from_arrays
    from eigendigits.model.recipe import read_recipe
    from eigendigits.training.clusters.find import find_clusters
    from eigendigits.training.clusters.method import Method

    warnings.simplefilter("ignore")
    rng, usps = np.random.default_rng(0), DATA / "usps" / "usps.npz"
    training = [(path, "train") for path in (MNIST, usps, DATA / "swiss")]
    for path, split in training + [(path, "test") for path in (MNIST, usps, DATA / "wild")]:
        dataset, rows = read_dataset(path, split), []
        images = load("digits@1").prepare(dataset.pictures).images
        for digits, size, count in SAMPLES:
            chosen = rng.permutation(np.flatnonzero(np.isin(dataset.labels, list(digits))))[:size]
            sample = from_arrays("sample", images[chosen], dataset.labels[chosen])
            found = find_clusters(sample, read_recipe("quick"), Method(count))
            for cluster in range(count):
                own = found.members == cluster
                labels, parts = found.dataset.labels[own].astype(int), found.parts.part[own]
                second, first = np.sort(np.bincount(labels, minlength=10))[-2:]
                right = sum(np.bincount(labels[parts == part]).max() for part in set(parts))
                rows.append((len(labels), first, second, right, cluster in found.mixed))
        size, first, second, right, warned = np.array(rows).T
        mixed, pure = second >= 0.2 * size, first > 0.9 * size
        two = mixed & (first + second > 0.9 * size)
        print(
            f"{path.stem:6}{split:6} mixed: {warned[mixed].sum()} of {mixed.sum()}; "
            f"pure: {warned[pure].sum()} of {pure.sum()}; in clusters of two digits, right with "
            f"one name {first[two].sum() / size[two].sum():.1%}, "
            f"with two {right[two].sum() / size[two].sum():.1%}",
            flush=True,
        )


def solvers():
    import numpy as np
    from scipy.linalg import subspace_angles

    from eigendigits.datasets import read_dataset
    from eigendigits.model.recipe import read_recipe
    from eigendigits.numerics.spectral import laplacian, smallest_eigenpairs
    from eigendigits.numerics.threads import one_blas_thread
    from eigendigits.training.clusters.find import find_clusters
    from eigendigits.training.clusters.method import Method

    points = find_clusters(read_dataset(MNIST, "test"), read_recipe("quick"), Method()).points
    operator, spaces = laplacian(Method().join(points), normalised=True), []
    for solver in ("lanczos", "power"):
        start = time.perf_counter()
        with one_blas_thread():
            values, vectors = smallest_eigenpairs(operator, 10, solver, np.random.default_rng(0))
        residual = np.linalg.norm(operator.matrix @ vectors - vectors * values, axis=0).max()
        print(f"{solver:8} {time.perf_counter() - start:6.2f} s  largest residual {residual:.1e}")
        spaces.append(vectors)
    print(f"largest angle between the two subspaces: {subspace_angles(*spaces).max():.1e} radians")


if __name__ == "__main__":
    measures = {
        measure.__name__: measure for measure in (speed, accuracy, model, mixtures, solvers)
    }
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("measure", choices=measures)
    measures[parser.parse_args().measure]()
