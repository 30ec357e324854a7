"""Measures the classical methods, on one thread.

    python -m benchmarks.methods training   # time to fit, against scikit-learn
    python -m benchmarks.methods table      # error, time and size, for docs/methods.md

EIGENDIGITS_DATA names the folder that holds mnist/ and orl/.
"""

import argparse
import os
import sys
import time
import warnings
from pathlib import Path
from statistics import median

import numpy as np
from sklearn.cluster import KMeans
from sklearn.covariance import EmpiricalCovariance
from sklearn.decomposition import PCA, FastICA, IncrementalPCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.exceptions import ConvergenceWarning
from sklearn.neighbors import KNeighborsClassifier, NearestCentroid
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import StandardScaler

import eigendigits
from eigendigits.arrays import as_rows
from eigendigits.classifiers.knn import Knn
from eigendigits.classifiers.min_distance import MinDistance
from eigendigits.classifiers.perceptron import Perceptron
from eigendigits.model.recipe import read_recipe
from eigendigits.numerics.threads import one_blas_thread
from eigendigits.steps.discriminant import Discriminant
from eigendigits.steps.ica import Ica
from eigendigits.steps.pca import Pca
from eigendigits.steps.standardise import Standardise
from eigendigits.training.examples import as_datasets, gather_examples, sized


def part(name, **settings):
    return {"name": name, **settings}


PCA_50, KNN = part("pca", components=50), part("knn")

RECIPES = [
    ([PCA_50], KNN),
    ([PCA_50], part("knn", k=5, vote="distance")),
    ([PCA_50], part("knn", metric="cosine")),
    ([PCA_50], part("knn", metric="manhattan")),
    ([PCA_50], part("knn", metric="chebyshev")),
    ([PCA_50], part("knn", metric="minkowski", p=3)),
    ([PCA_50], part("min_distance")),
    ([PCA_50], part("min_distance", centres_per_class=50)),
    ([PCA_50], part("min_distance", metric="mahalanobis")),
    ([PCA_50], part("lvq")),
    ([PCA_50], part("perceptron")),
    ([PCA_50], part("perceptron", rule="rprop")),
    ([PCA_50], part("local_vote")),
    ([part("standardise"), PCA_50], KNN),
    ([part("set_maximum"), PCA_50], KNN),
    ([part("threshold"), PCA_50], KNN),
    ([part("max_gradient"), PCA_50], KNN),
    ([part("align"), PCA_50], KNN),
    ([part("deskew"), PCA_50], KNN),
    ([part("deskew"), part("gradients"), PCA_50], KNN),
    ([part("ica", components=50)], KNN),
    ([PCA_50, part("genetic")], KNN),
    ([PCA_50, part("discriminant")], KNN),
]
PRESETS = [
    ("mnist", "eigendigits"),
    ("mnist", "compact"),
    ("mnist", "quick"),
    ("mnist", "default"),
    ("orl", "eigenfaces"),
    ("orl", "fisherfaces"),
]


def seconds(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def training_data(folder):
    datasets = as_datasets(folder, None, "train", None, None)
    examples = gather_examples(sized(read_recipe("eigenfaces").image, datasets[0]), datasets, None)
    return as_rows(examples.images), examples.labels


def contests(data):
    """Return each method's name, our fit, and scikit-learn's of the same float32 rows."""
    pixels, labels = training_data(data / "mnist")
    faces, _ = training_data(data / "orl")

    def fit(ours, rows):
        return ours.fit(rows, labels[: len(rows)], np.random.default_rng(0))

    weights = fit(Pca(components=50), pixels).transform(pixels)
    unit = weights / np.sqrt(weights.var(axis=0).mean())

    def pair(ours, theirs, rows):
        return lambda: fit(ours, rows), lambda: theirs.fit(rows, labels[: len(rows)])

    def by_class(ours, theirs):
        return lambda: fit(ours, weights), lambda: [
            theirs.fit(weights[labels == c]) for c in range(10)
        ]

    def pca(count, solver, theirs, rows=pixels):
        return pair(Pca(components=count, solver=solver), theirs, rows)

    network = MLPClassifier(
        (128,), solver="sgd", batch_size=128, max_iter=20, n_iter_no_change=20, random_state=0
    )
    ica = FastICA(50, max_iter=500, random_state=0)
    return {
        "standardise": pair(Standardise(), StandardScaler(), pixels),
        "pca, covariance": pca(50, "covariance", PCA(50, svd_solver="covariance_eigh")),
        "pca, gram (ORL)": pca(50, "gram", PCA(50, random_state=0), faces),
        "pca, power": pca(10, "power", PCA(10, svd_solver="arpack", random_state=0)),
        "pca, incremental": pca(10, "incremental", IncrementalPCA(10, batch_size=500)),
        "ica": pair(Ica(components=50), ica, weights),
        "discriminant": pair(Discriminant(), LinearDiscriminantAnalysis(solver="eigen"), weights),
        # Neither does any work until it is asked.
        "knn, and 1,000 answers": (
            lambda: fit(Knn(), weights[:-1000]).judge(weights[-1000:]),
            lambda: (
                KNeighborsClassifier(1)
                .fit(weights[:-1000], labels[:-1000])
                .predict(weights[-1000:])
            ),
        ),
        "min_distance": pair(MinDistance(), NearestCentroid(), weights),
        "min_distance, mahalanobis": by_class(
            MinDistance(metric="mahalanobis"), EmpiricalCovariance()
        ),
        "min_distance, 50 centres": by_class(
            MinDistance(centres_per_class=50), KMeans(50, max_iter=25, random_state=0)
        ),
        "perceptron, backprop": pair(Perceptron(), network, unit),
    }


def training(data, rounds):
    print("| method | ours, s | scikit-learn, s | ratio |\n| --- | --- | --- | --- |")
    for name, (ours, theirs) in contests(data).items():
        ours()  # compiles the kernels
        # Taking turns shares out whatever else the machine is doing.
        pairs = [(seconds(ours), seconds(theirs)) for _ in range(rounds)]
        mine, peer = map(median, zip(*pairs, strict=True))
        ratio = median(a / b for a, b in pairs)
        print(f"| {name} | {mine:.3f} | {peer:.3f} | {ratio:.2f} |", flush=True)


def describe(table):
    settings = ", ".join(f"{key} {value}" for key, value in table.items() if key != "name")
    return f"`{table['name']}` {settings}".strip()


def measure(title, folder, recipe):
    eigendigits.train(folder, recipe=recipe, per_class=70)  # compiles the kernels
    start = time.perf_counter()
    model = eigendigits.train(folder, recipe=recipe)
    trained = time.perf_counter() - start
    result = eigendigits.evaluate(folder, model=model)
    size = sum(array.nbytes for array in model.recipe.arrays().values())
    print(
        f"| {title} | {100 * result.error_rate:.2f} | {trained:.1f} "
        f"| {1e6 * result.seconds / result.total:.0f} | {size / 1e6:.1f} |",
        flush=True,
    )


def table(data):
    print("| recipe | error, % | training, s | µs an image | MB |\n| --- | --- | --- | --- | --- |")
    for steps, classifier in RECIPES:
        title = " → ".join(map(describe, [*steps, classifier])).replace("components ", "")
        measure(title, data / "mnist", {"steps": steps, "classifier": classifier})
    for folder, preset in PRESETS:
        measure(f"preset `{preset}`, {folder.upper()}", data / folder, preset)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("what", choices=["training", "table"])
    parser.add_argument("--rounds", type=int, default=3, help="of each training contest")
    options = parser.parse_args()
    if not (data := os.environ.get("EIGENDIGITS_DATA")):
        sys.exit("set EIGENDIGITS_DATA to the folder that holds mnist/ and orl/")
    os.environ["EIGENDIGITS_THREADS"] = "1"
    warnings.simplefilter("ignore", ConvergenceWarning)  # both networks stop at 20 epochs
    with one_blas_thread():
        if options.what == "training":
            training(Path(data), options.rounds)
        else:
            table(Path(data))


if __name__ == "__main__":
    main()
