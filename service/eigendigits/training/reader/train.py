"""From pictures of single characters to a reader, by way of the lines composed from them."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from eigendigits.datasets import Dataset, Split
from eigendigits.datasets.splits import SplitChoice
from eigendigits.datasets.texts import find_texts
from eigendigits.errors import RecipeError, warn
from eigendigits.identity import Identity
from eigendigits.intake.preprocess import ImageSettings
from eigendigits.model.artifact import assemble
from eigendigits.model.reader import Reader
from eigendigits.model.reader_recipe import ReaderRecipe
from eigendigits.model.record import Record, TrainingData
from eigendigits.model.registry import bundled_reader
from eigendigits.numerics.threads import one_blas_thread
from eigendigits.outputs import local_path
from eigendigits.progress import stage
from eigendigits.reading.pipeline import Pipeline
from eigendigits.reading.recognise.alphabet import CHARACTERS
from eigendigits.training.examples import as_datasets, fingerprint, gather_examples, listed
from eigendigits.training.reader import sources
from eigendigits.training.reader.calibrating import calibrate
from eigendigits.training.reader.checkpoints import FIRST_RATE, Trained, fit_network
from eigendigits.training.reader.descent import BATCH, Example
from eigendigits.training.reader.detector_examples import detector_example
from eigendigits.training.reader.examples import composed_example
from eigendigits.training.reader.glyphs import pack
from eigendigits.training.reader.held_out import read_held_out
from eigendigits.training.reader.labelled import read_labelled
from eigendigits.training.reader.teach import teach_reader
from eigendigits.training.reader.writing import Writer

_CHARACTER_IMAGES = ImageSettings(size=(28, 28))
_HOLD_OUT_EVERY = 16  # glyphs


def train_reader(
    recipe: ReaderRecipe,
    data: Any,
    labels: Any,
    format: str | None,
    split: Split | None,
    limit: int | None,
    per_class: int | None,
    seed: int,
    skip_unreadable: bool,
    checkpoints: Path | None,
) -> Reader:
    """Train on datasets of characters, and then on those of whole numbers.

    Numbers alone are seldom enough to start from nothing, so they start from the bundled reader.
    """
    characters, numbers = [], data
    if labels is None:
        given, choice = (
            data if isinstance(data, list | tuple) else [data],
            SplitChoice("train", False),
        )
        numbers = [
            s for s in given if isinstance(s, str | PathLike) and find_texts(local_path(s), choice)
        ]
        characters = [source for source in given if source not in numbers]
    labelled = (
        read_labelled(numbers, labels, {"format": format}, "train", split, limit)
        if len(numbers)
        else None
    )
    if characters or not labelled:
        datasets = as_datasets(characters, None, "train", split, _CHARACTER_IMAGES.size, limit)
        with one_blas_thread():
            reader = _fit(recipe, datasets, per_class, seed, skip_unreadable, checkpoints)
    else:
        reader = _bundled(recipe)
    if not labelled:
        return reader
    taught = teach_reader(reader, labelled, skip_unreadable, seed).model
    return replace(taught, record=taught.record.model_copy(update={"parent": None}))


def _bundled(recipe: ReaderRecipe) -> Reader:
    reader = bundled_reader()
    for ours, its in zip(recipe[:2], reader.recipe[:2], strict=True):
        if ours.layers != its.layers:
            raise RecipeError(
                f"the {ours.name} has other layers than the bundled reader's, so it must be "
                "trained from nothing; give datasets of single digits too, such as MNIST"
            )
    recipe = recipe._replace(detector=reader.recipe.detector, recognizer=reader.recipe.recognizer)
    return replace(reader, recipe=recipe.having(reader.recipe.arrays()))


def _fit(
    recipe: ReaderRecipe,
    datasets: Sequence[Dataset],
    per_class: int | None,
    seed: int,
    skip_unreadable: bool,
    checkpoints: Path | None,
) -> Reader:
    """Given a folder of `checkpoints`, a run that was cut short resumes, with the same result."""
    training, samples, digest, count = recipe.training, [], "", 0
    for dataset in datasets:
        most = per_class or training.per_character
        examples = gather_examples(_CHARACTER_IMAGES, [dataset], most, (), skip_unreadable)
        samples.append(sources.traced(examples, dataset.origin))
        names = np.array(examples.classes)[examples.labels].tolist()
        digest, count = fingerprint(examples.images, names, digest), count + len(names)
    with stage("Tracing fonts"):
        generated, missing = sources.generated(training, np.random.default_rng(seed))
    if missing:
        message = f"{len(missing)} of the recipe's fonts are not installed: {listed(missing)}"
        warn(message)
    kept, held_out = sources.split([*samples, *generated], _HOLD_OUT_EVERY)
    writer, saved = Writer(kept), []

    def fitted(network: Trained, draw: Callable[..., Example], steps: int) -> Trained:
        # A checkpoint is named for all that decides its weights.
        causes = repr((network, steps, seed, digest, missing, training.glyph_settings())).encode()
        name = f"{network.name}-{hashlib.sha256(causes).hexdigest()[:16]}.npz"
        if checkpoint := checkpoints and checkpoints / name:
            saved.append(checkpoint)
        example = partial(draw, network, writer)
        return fit_network(network, example, steps, FIRST_RATE, seed, checkpoint)

    detector = fitted(recipe.detector, detector_example, training.detector_steps)
    recognizer = fitted(recipe.recognizer, composed_example, training.recognizer_steps)
    recipe = recipe._replace(detector=detector, recognizer=recognizer)
    pipeline = Pipeline(detector, recognizer, recipe.trust, Identity(None, None, ""))
    tried = read_held_out(pipeline, Writer(held_out), training.calibration_lines, seed)
    trust, validation = calibrate(recipe.trust, tried, "pages composed from held-out characters")
    strokes, index = pack([source.sample(recipe.rehearsal.per_character) for source in samples])
    recipe = recipe._replace(
        trust=trust, rehearsal=recipe.rehearsal.having(strokes=strokes, index=index)
    )
    lines = BATCH * (training.detector_steps + training.recognizer_steps)
    data = TrainingData(count=count, generated=lines, fingerprint=digest, samples=[])
    for file in saved:
        file.unlink()
    classes = tuple(character for character in CHARACTERS if character in recognizer.alphabet)
    return assemble(recipe, classes, Record(seed=seed, data=data, validation=validation))
