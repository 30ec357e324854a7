"""Trains a reader's recogniser further on the user's own numbers, mixed with composed ones."""

import hashlib
import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from typing import Any, Generic, NamedTuple

import msgspec
import numpy as np
from numpy.random import Generator

from eigendigits.errors import DatasetError, LimitError, warn
from eigendigits.model.artifact import assemble
from eigendigits.model.reader import Reader
from eigendigits.model.record import Parent, Record, Validation
from eigendigits.model.registry import Kind
from eigendigits.numerics.threads import map_threads, one_blas_thread
from eigendigits.progress import stage, track
from eigendigits.reading.cells import Cell
from eigendigits.reading.checks import check
from eigendigits.reading.fields import Field
from eigendigits.reading.layouts import Cells, NotFoundError
from eigendigits.reading.picture import Grey
from eigendigits.reading.recognise.attempt import Attempt
from eigendigits.reading.recognise.decoding import Hypothesis
from eigendigits.reading.recognise.format import Format
from eigendigits.training.examples import listed
from eigendigits.training.reader import sources
from eigendigits.training.reader.calibrating import Trial, calibrate, trials
from eigendigits.training.reader.checkpoints import TEACHING_RATE, fit_network
from eigendigits.training.reader.descent import Example
from eigendigits.training.reader.examples import composed_example, labelled_example
from eigendigits.training.reader.form_labels import FormLabels
from eigendigits.training.reader.form_samples import filled_fields
from eigendigits.training.reader.glyphs import unpack
from eigendigits.training.reader.labelled import Labelled, map_pictures, picture_digest, rows_of
from eigendigits.training.reader.stated import stated
from eigendigits.training.reader.writing import Writer
from eigendigits.training.validation import unordered_fingerprint

MOST_TAUGHT = 50_000
"""Pictures, cells or boxes. Each is kept in memory, cut down to its line."""

_HOLD_OUT_EVERY, _MOST_HELD_OUT = 7, 1000
_FEWEST_TO_HOLD_OUT = 70  # of fewer numbers, every one is needed to learn from
_REAL_SHARE, _FULL_SHARE_FROM = 0.75, 200  # of a batch; fewer examples get a smaller share
_FEWEST_STEPS = 60
_SURE = 0.999  # a reading that is this likely and is not the label casts doubt on the label


class Lesson(NamedTuple, Generic[Kind]):
    """A taught model, and counts of pictures or, with a grid, of cells that hold a number."""

    model: Kind
    taught: int
    held_out: int
    correct_before: int
    correct_after: int
    """Of those held out or, if there are none, of those taught."""


class _Sample(NamedTuple):
    """What the parent found in a picture."""

    attempt: Attempt
    before: list[Hypothesis]
    is_doubted: bool
    """Whether it may be another row of boxes than is meant, or the wrong way up."""
    digest: str
    texts: dict[int, str]
    """The labels, by their place among the attempt's transcripts."""
    examples: Sequence[tuple[Cell, Sequence[str]]] = ()
    field: Field = Field()

    @property
    def question(self) -> str:
        """All that decides whether a reader gets it right."""
        return f"{self.digest}{stated(self.field)}{self.texts}"

    def reads(self, place: int, text: str) -> bool:
        key = self.attempt.format.key
        return key(self.before[place].text) == key(text)


def teach_reader(
    parent: Reader, labelled: Labelled, skip_unreadable: bool, seed: int = 0
) -> Lesson[Reader]:
    field, texts = labelled.field, labelled.texts
    _check_lesson(
        parent, texts, len(texts) * (field.boxes or 1), "boxes" if field.boxes else _unit(field)
    )
    # Labels without any mark may well leave them out, so they must not count against one.
    if digits_only := labelled.has_no_marks:
        field = msgspec.structs.replace(field, format=Format.parse("digits"))
    found = _find_samples(parent, labelled._replace(field=field), skip_unreadable)
    return _teach(parent, found, stated(field), digits_only, seed)


def teach_form(
    parent: Reader, labels: FormLabels, skip_unreadable: bool, seed: int = 0
) -> Lesson[Reader]:
    zones, copies = labels.form.zones, list(chain(*labels.files.values()))
    numbers = [name for name, zone in zones.items() if zone.options.kind == "number"]
    columns = [column for name in numbers for column in labels.form.columns[name]]
    texts = [copy.texts.get(column, "") for copy in copies for column in columns]
    count = len(copies) * sum(math.prod(zones[name].cells.shape) for name in numbers)
    _check_lesson(parent, texts, count, "boxes and cells")
    found = [
        (
            _with_label(
                _sample(parent, one.attempt, one.is_doubted, one.digest), one.label, one.field
            ),
            one.source,
        )
        for one in filled_fields(parent, labels, skip_unreadable)
    ]
    usable = _usable(parent, found, labels.origin, "fields")
    return _teach(parent, usable, {"form": labels.options["form"]}, False, seed)


def _check_lesson(parent: Reader, texts: list[str], count: int, unit: str) -> None:
    if count > MOST_TAUGHT:
        raise LimitError(f"there are {count:,} {unit}, and the limit is {MOST_TAUGHT:,}")
    if strange := sorted(set("".join(texts)).difference(parent.recipe.recognizer.alphabet)):
        raise DatasetError(
            f"a label has {strange[0]!r}, which is not in {parent.identity}'s alphabet"
        )


def _teach(
    parent: Reader, found: list[_Sample], options: dict[str, Any], digits_only: bool, seed: int
) -> Lesson[Reader]:
    recipe, rng = parent.recipe, np.random.default_rng(seed)
    found = [found[n] for n in rng.permutation(len(found))]
    has_enough = _count(found) >= _FEWEST_TO_HOLD_OUT
    held = min(len(found) // _HOLD_OUT_EVERY, _MOST_HELD_OUT) if has_enough else 0
    held_out, taught = found[:held], found[held:]
    examples = [example for sample in taught for example in sample.examples]

    with stage("Tracing fonts"):
        samples = unpack(recipe.rehearsal.strokes, recipe.rehearsal.index)
        writer = Writer(samples + sources.generated(recipe.training, rng)[0])
    share = _REAL_SHARE * min(len(examples) / _FULL_SHARE_FROM, 1) ** 0.5

    def draw(rng: Generator) -> Example:
        if rng.random() > share:
            return composed_example(recipe.recognizer, writer, rng)
        cell, text = examples[rng.integers(len(examples))]
        return labelled_example(recipe.recognizer, cell, text, digits_only, rng)

    steps = min(_FEWEST_STEPS + len(examples), recipe.training.teaching_steps)
    with one_blas_thread():
        recognizer = fit_network(recipe.recognizer, draw, steps, TEACHING_RATE, seed)
    judged = held_out or taught

    def judge(sample: _Sample) -> list[Trial]:
        return list(trials(replace(sample.attempt, recognizer=recognizer), sample.texts))

    after = list(chain(*track(map_threads(judge, judged), len(judged), "Measuring")))
    method = "held-out pictures of the last lesson" if held else "none: too few pictures"
    trust, validation = calibrate(recipe.trust, after if held else [], method)
    questions = unordered_fingerprint(sample.question for sample in held_out) if held else None
    if seen := any(sample.digest in parent.record.data.samples for sample in held_out):
        warn(f"{parent.identity} has learned from held-out pictures, which flatters the figures")
    known = {"fingerprint": questions, "options": options, "seen_before": seen}
    validation = validation.model_copy(update=known)

    fingerprints = [sample.digest + " ".join(sample.texts.values()) for sample in taught]
    record = _record(parent, fingerprints, validation, seed)
    child = assemble(recipe._replace(recognizer=recognizer, trust=trust), parent.classes, record)
    before = sum(sample.reads(n, text) for sample in judged for n, text in sample.texts.items())
    return Lesson(child, _count(taught), _count(held_out), before, sum(t.is_right for t in after))


def _find_samples(parent: Reader, labelled: Labelled, skip_unreadable: bool) -> list[_Sample]:
    field = labelled.field

    def find(grey: Grey) -> _Sample | None:
        with suppress(NotFoundError):
            if found := parent.pipeline.find(grey.within(field.region).image, field):
                best, checked = found[0], check(found, field)[0]
                # What is taken for boxes may be print or a stamp, which must not be learned.
                is_doubted = field.boxes and checked and (checked.fault or checked.doubt)
                doubted = bool(is_doubted or best.may_be_turned)
                return _sample(parent, best, doubted, picture_digest(grey))
        return None

    dataset, found = map_pictures(find, labelled.dataset, skip_unreadable, "Finding the numbers")
    samples, missed = [], []
    for one, label, source in zip(found, dataset.known_labels(), dataset.sources(), strict=True):
        if one and (sample := _with_label(one, str(label), field)).examples:
            samples.append((sample, source))
        elif label.strip():
            missed.append(source)
    if missed:
        cause = "boxes or table like its label" if field.boxes or field.grid else "writing"
        warn(f"left out {len(missed):,} pictures in which no {cause} was found: {listed(missed)}")
    return _usable(parent, samples, dataset.origin, _unit(field))


def _sample(parent: Reader, attempt: Attempt, is_doubted: bool, digest: str) -> _Sample:
    digit_height = parent.recipe.recognizer.strip.digit_height
    cells = [cell and _cropped(cell, digit_height) for cell in attempt.cells]
    return _Sample(replace(attempt, cells=cells), attempt.best, is_doubted, digest, {})


def _usable(
    parent: Reader, found: list[tuple[_Sample, str]], origin: str, unit: str
) -> list[_Sample]:
    """Take samples with their sources, and name those whose labels may be wrong."""
    samples = [sample for sample, _ in found if sample.examples]
    if not any(text for sample in samples for text in sample.texts.values()):
        raise DatasetError(f"no number was found in {origin}")
    conflicts = [
        f"{source} (labelled {text or 'empty'}, read as {best.text})"
        for sample, source in found
        for n, text in sample.texts.items()
        if (best := sample.before[n]).probability > _SURE and not sample.reads(n, text)
    ]
    if conflicts:
        warn(
            f"{parent.identity} confidently reads {len(conflicts):,} of {_count(samples):,} "
            f"{unit} as another text; check them: {listed(conflicts)}"
        )
    return samples


def _with_label(sample: _Sample, label: str, field: Field) -> _Sample:
    """Pair each cell with its text, and each box with its digit, if the label fits the layout."""
    sample = sample._replace(field=field)
    layout, cells, rows = sample.attempt.layout, sample.attempt.cells, rows_of(label)
    if sample.is_doubted and [best.text for best in sample.before] != list(chain(*rows)):
        return sample
    if field.boxes:
        written = [cell for cell in cells if cell]
        characters = label if len(label) == len(written) else list(filter(str.isdigit, label))
        pairs = zip(written, characters, strict=True) if len(written) == len(characters) else ()
        return sample._replace(texts={0: label}, examples=[p for p in pairs if p[1].isdigit()])
    if isinstance(layout, Cells) and layout.shape != (len(rows), len(rows[0])):
        return sample
    has_marks = not field.format.ignores_marks
    # A table's words have no text, and must not be learned as nothing.
    found = {
        n: (cell, text)
        for n, (cell, text) in enumerate(zip(cells, chain(*rows), strict=True))
        if cell and (text or not field.grid)
    }
    # A text does not tell of brackets or thousands marks, but a right reading does.
    examples = [
        (cell, sample.before[n].symbols if sample.reads(n, text) and has_marks else text)
        for n, (cell, text) in found.items()
    ]
    return sample._replace(texts={n: t for n, (_, t) in found.items()}, examples=examples)


def _unit(field: Field) -> str:
    return "cells" if field.grid else "pictures"


def _count(samples: list[_Sample]) -> int:
    return sum(len(sample.texts) for sample in samples)


def _cropped(cell: Cell, digit_height: int) -> Cell:
    """Keep only what a strip can be cut from, at no more than a few times the size of one."""
    picture, line = cell.picture, cell.line
    bounds = line.bounds + np.array([-2, -1, 2, 1]) * line.height
    left, top, right, bottom = bounds.clip(0, picture.size * 2).astype(int).tolist()
    factor = max(int(line.height / (1.5 * digit_height)), 1)
    moved = line._replace(x=line.x - left, y=line.y - top)
    return Cell(picture.crop((left, top, right, bottom)).reduce(factor), moved.scaled(1 / factor))


def _record(parent: Reader, taught: list[str], validation: Validation, seed: int) -> Record:
    before = parent.record.data
    data = {
        "count": before.count + len(taught),
        "taught": before.taught + len(taught),
        "fingerprint": hashlib.sha256(f"{before.fingerprint}{taught}".encode()).hexdigest(),
        "samples": before.samples + [entry[:12] for entry in taught],
    }
    return Record(
        seed=seed,
        data=before.model_copy(update=data),
        validation=validation,
        parent=Parent(name=parent.name, version=parent.version, digest=parent.digest),
    )
