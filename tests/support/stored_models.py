"""Tiny artifacts of each format, with their answers.

Run this file to store those that are missing. It never replaces one: they stand for users' models.
"""

import json
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image

import eigendigits
from eigendigits.model.artifact import FORMAT
from eigendigits.model.recipe import read_recipe
from eigendigits.model.registry import Registry
from eigendigits.reading.lines import Line
from eigendigits.reading.locate.detector import features
from eigendigits.reading.recognise.decoding import decode
from eigendigits.reading.recognise.format import ANY_FORMAT
from tests.support.data import FIXTURES, Splits
from tests.support.dataset_files import write_folders
from tests.support.lines import TINY_READER, written


def part(name, **settings):
    return {"name": name, **settings}


PCA = part("pca", components=8)
RECIPES = {
    "local-vote": (
        [
            part("deskew", even_size=1, even_aspect=0.5),
            part("gradients", grid=3, sigma=1.5),
            part("whitened_pca", components=8),
        ],
        part("local_vote", centres_per_class=3, probes=4, neighbors=12),
    ),
    "knn": ([PCA], part("knn", k=3, metric="minkowski", p=3, vote="distance")),
    "min-distance": (
        [part("align"), part("max_gradient"), PCA, part("discriminant")],
        part("min_distance", metric="mahalanobis", shrinkage=0.1),
    ),
    "lvq": (
        [part("set_maximum"), part("threshold"), part("ica", components=4)],
        part("lvq", centres_per_class=2),
    ),
    "trained-prototypes": (
        [part("gradients", directions=8, grid=3, sigma=1.5), part("whitened_pca", components=8)],
        part("trained_prototypes", centres_per_class=2, dimensions=6, close_call=3),
    ),
    "perceptron": (
        [PCA, part("standardise"), part("genetic", generations=3)],
        part("perceptron", hidden=[8]),
    ),
}
READERS = {
    "reader": {},
    "alphabet": {
        "alphabet": ["?", "kg", "-", ".", *"0123456789", "(", ")", ":", "$"],
        "outputs": 64,
        "strip": {"height": 28, "digit_height": 17, "pen_reach": 4, "stretch": 1.1, "margin": 1},
        "second_view": 1.1,
    },
}


def shrunk(images):
    return np.stack([Image.fromarray(image).reduce(2) for image in images])


def answers_of(model, small):
    batch = model.prepare(shrunk(small.x_test[:20]), "never")
    answers = model.classify(batch, neighbors=1)
    return {
        "label": answers.label.tolist(),
        "status": answers.status.tolist(),
        "neighbor": [answer.neighbors[0].index for answer in answers],
        "confidence": answers.confidence.tolist(),
        "pixels": model.embed(batch).astype(float).round(4).tolist(),
        "classifier": model.embed(batch, space="classifier").astype(float).round(4).tolist(),
    }


def store(name, folder, small):
    steps, classifier = RECIPES[name]
    recipe = {"image": {"size": [14, 14], "intake": "plain"}, "steps": steps}
    recipe |= {"classifier": classifier} | (
        {} if name == "knn" else {"eigenspace": {"components": 4}}
    )
    if name == "trained-prototypes":
        recipe["distortions"] = {"copies": 2}
        recipe["trust"] = {"curved": True}
    images, labels = shrunk(small.x_train), small.y_train
    model = eigendigits.train(images, labels, recipe=recipe, per_class=12)
    if name != "perceptron":
        model = eigendigits.teach(shrunk(small.x_test[:2]), ["seven", "2"], model=model)
    stored = Registry(folder).store(model, name)
    (folder / name / "recipe.toml").write_text(read_recipe(recipe).toml())
    (folder / name / "answers.json").write_text(json.dumps(answers_of(stored, small)) + "\n")
    (folder / ".lock").unlink(missing_ok=True)


def readings_of(reader, small):
    """Return what its networks make of one strip, and its readings of some given lines.

    Which line of a picture is chosen may improve, as the intake may.
    """
    rng, (detector, recognizer, *_) = np.random.default_rng(0), reader.recipe
    strip = np.pad(np.hstack(small.x_test[:2]), ((2, 2), (0, 0)))[..., None] / np.float32(255)
    lines = [written(text, small.x_test, small.y_test, rng) for text in ("7", "10", "-4.1")]
    centres = [Line(np.array([16.0, p.width - 16]), np.full(2, 40.0), 40, False) for p in lines]
    read = [
        decode(recognizer.score(*pair), ANY_FORMAT).best
        for pair in zip(lines, centres, strict=True)
    ]
    grey = np.asarray(lines[2].reduce(3)) // 2 + np.arange(lines[2].reduce(3).width, dtype=np.uint8)
    return {
        "features": features(np.hstack([grey, ~grey]))[8:20:3, ::7].astype(float).round(3).tolist(),
        "text": [best.text for best in read],
        "confidence": [reader.recipe.trust.confidence(best.probability) for best in read],
        "recognizer": recognizer.run(strip)[0, ::4].astype(float).round(3).tolist(),
        "detector": detector.run(strip.repeat(3, 2))[4, :, :4].astype(float).round(3).tolist(),
    }


def store_reader(name, folder, small):
    steps = {"detector_steps": 120, "recognizer_steps": 400, "calibration_lines": 200}
    recipe = TINY_READER | {"training": TINY_READER["training"] | steps}
    recipe["recognizer"] = recipe["recognizer"] | READERS[name]
    with TemporaryDirectory() as digits:
        write_folders(Path(digits), small.x_train, small.y_train)
        reader = eigendigits.train(digits, recipe=recipe)
    stored = Registry(folder).store(reader, name)
    (folder / name / "recipe.toml").write_text(stored.recipe.toml())
    (folder / name / "answers.json").write_text(json.dumps(readings_of(stored, small)) + "\n")
    (folder / ".lock").unlink(missing_ok=True)


if __name__ == "__main__":
    folder = FIXTURES / f"format-{FORMAT}"
    with np.load(FIXTURES / "mnist.npz") as arrays:
        small = Splits(**arrays)
    for name in RECIPES:
        if not (folder / name).exists():
            store(name, folder, small)
    folder = FIXTURES / "readers" / folder.name
    for name in READERS:
        if not (folder / name).exists():
            store_reader(name, folder, small)
