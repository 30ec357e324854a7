"""Trains a reader's recogniser further on the user's own numbers, mixed with composed ones."""

import hashlib
import warnings
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from PIL import Image

from eigendigits.errors import DatasetError, EigenDigitsWarning, LimitError
from eigendigits.model.artifact import assemble
from eigendigits.model.reader import Reader
from eigendigits.model.record import Parent, Record, Validation
from eigendigits.numerics.threads import one_blas_thread
from eigendigits.progress import stage
from eigendigits.reading.decoding import Hypothesis
from eigendigits.reading.grammar import grammar
from eigendigits.reading.lines import DIGIT_HEIGHT, Line
from eigendigits.reading.numbers import read_line, read_lines
from eigendigits.reading.picture import Grey
from eigendigits.training.examples import listed
from eigendigits.training.reader import sources
from eigendigits.training.reader.calibrating import calibrate
from eigendigits.training.reader.checkpoints import TEACHING_RATE, fit_network
from eigendigits.training.reader.descent import Example
from eigendigits.training.reader.examples import composed_example, labelled_example
from eigendigits.training.reader.glyphs import unpack
from eigendigits.training.reader.labelled import Labelled, map_pictures, picture_digest
from eigendigits.training.reader.writing import Writer

MOST_TAUGHT = 50_000
"""Each is kept in memory, cut down to its line."""

_HOLD_OUT_EVERY, _MOST_HELD_OUT = 7, 1000
_FEWEST_TO_HOLD_OUT = 70  # of fewer pictures, every one is needed to learn from
_REAL_SHARE, _FULL_SHARE_FROM = 0.75, 200  # of a batch; fewer pictures get a smaller share
_FEWEST_STEPS = 60
_SURE = 0.999  # a reading that is this likely and is not the label casts doubt on the label


class RealLine(NamedTuple):
    picture: Image.Image
    line: Line
    before: Hypothesis
    """What the parent reads."""
    digest: str


class Lesson(NamedTuple):
    reader: Reader
    taught: int
    held_out: int
    correct_before: int
    correct_after: int
    """Of the held-out pictures or, if there are none, of the taught ones."""


def teach_reader(
    parent: Reader, labelled: Labelled, skip_unreadable: bool, seed: int = 0
) -> Lesson:
    if (count := len(labelled.dataset)) > MOST_TAUGHT:
        raise LimitError(f"there are {count:,} pictures, and the limit is {MOST_TAUGHT:,}")
    recipe, rng = parent.recipe, np.random.default_rng(seed)
    # Labels without any mark may well leave them out, so they must not count against one.
    digits_only = labelled.has_no_marks
    format = "digits" if digits_only else labelled.format
    pairs = _find_lines(parent, labelled._replace(format=format), skip_unreadable)
    pairs = [pairs[n] for n in rng.permutation(len(pairs))]
    held = min(len(pairs) // _HOLD_OUT_EVERY, _MOST_HELD_OUT) * (len(pairs) >= _FEWEST_TO_HOLD_OUT)
    held_out, taught = pairs[:held], pairs[held:]

    with stage("Tracing fonts"):
        samples = unpack(recipe.rehearsal.strokes, recipe.rehearsal.index)
        writer = Writer(samples + sources.generated(recipe.training, rng)[0])
    share = _REAL_SHARE * min(len(taught) / _FULL_SHARE_FROM, 1) ** 0.5

    def draw(rng: Generator) -> Example:
        if rng.random() > share:
            return composed_example(recipe.recognizer, writer, rng)
        real, text = taught[rng.integers(len(taught))]
        return labelled_example(real.picture, real.line, text, digits_only, rng)

    steps = min(_FEWEST_STEPS + len(taught), recipe.training.teaching_steps)
    with one_blas_thread():
        recognizer = fit_network(recipe.recognizer, draw, steps, TEACHING_RATE, seed)
    judged, texts = zip(*(held_out or taught), strict=True)
    after = [
        read_line(real.picture, real.line, recognizer, grammar(format)).best for real in judged
    ]
    method = "held-out pictures of the last lesson" if held else "none: too few pictures"
    trust, validation = calibrate(recipe.trust, after[:held], texts[:held], method)

    record = _record(parent, [pair[0].digest + pair[1] for pair in taught], validation, seed)
    child = assemble(recipe._replace(recognizer=recognizer, trust=trust), parent.classes, record)
    correct = (
        sum(best.text == text for best, text in zip(read, texts, strict=True))
        for read in ([real.before for real in judged], after)
    )
    return Lesson(child, len(taught), held, *correct)


def _find_lines(
    parent: Reader, labelled: Labelled, skip_unreadable: bool
) -> list[tuple[RealLine, str]]:
    recipe, allowed = parent.recipe, grammar(labelled.format)

    def find(grey: Grey) -> RealLine | None:
        if not (lines := read_lines(grey.image, recipe.detector, recipe.recognizer, allowed, 1)):
            return None
        return RealLine(*_cropped(grey.image, lines[0].line), lines[0].best, picture_digest(grey))

    dataset, found = map_pictures(find, labelled.dataset, skip_unreadable, "Finding the numbers")
    rows = list(zip(found, dataset.known_labels().tolist(), dataset.sources(), strict=True))
    if not any(real and text for real, text, _ in rows):
        raise DatasetError(f"no number was found in {dataset.origin}")
    if blank := [source for real, text, source in rows if text and not real]:
        _warn(f"left out {len(blank):,} pictures in which no writing was found: {listed(blank)}")
    if conflicts := [
        f"{source} (labelled {text or 'empty'}, read as {real.before.text})"
        for real, text, source in rows
        if real and real.before.probability > _SURE and real.before.text != text
    ]:
        _warn(
            f"{parent.identity} confidently reads {len(conflicts):,} of {len(rows):,} pictures as "
            f"another text; check them: {listed(conflicts)}"
        )
    return [(real, text) for real, text, _ in rows if real]


def _cropped(picture: Image.Image, line: Line) -> tuple[Image.Image, Line]:
    """Keep only what a strip can be cut from, at no more than a few times the size of one."""
    bounds = line.bounds + np.array([-2, -1, 2, 1]) * line.height
    left, top, right, bottom = bounds.clip(0, picture.size * 2).astype(int).tolist()
    factor = max(int(line.height / (1.5 * DIGIT_HEIGHT)), 1)
    moved = line._replace(x=line.x - left, y=line.y - top)
    return picture.crop((left, top, right, bottom)).reduce(factor), moved.scaled(1 / factor)


def _record(parent: Reader, taught: list[str], validation: Validation, seed: int) -> Record:
    before = parent.record.data
    data = {
        "count": before.count + len(taught),
        "taught": before.taught + len(taught),
        "fingerprint": hashlib.sha256(f"{before.fingerprint}{taught}".encode()).hexdigest(),
        "samples": before.samples + [entry[:12] for entry in taught[:48]],
    }
    return Record(
        seed=seed,
        data=before.model_copy(update=data),
        validation=validation,
        parent=Parent(name=parent.name, version=parent.version, digest=parent.digest),
    )


def _warn(message: str) -> None:
    warnings.warn(message, EigenDigitsWarning, stacklevel=5)
