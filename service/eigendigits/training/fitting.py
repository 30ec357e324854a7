"""Fits steps and classifiers, and judges them on images that were held out."""

from collections.abc import Sequence
from itertools import takewhile

import numpy as np
from numpy.random import Generator

from eigendigits.arrays import Array, Bools, Floats, Ints, as_rows
from eigendigits.model.pipeline import transform
from eigendigits.steps import Step

_ENOUGH_HELD_OUT = 20_000


def fixed_steps(steps: Sequence[Step], images: Array, rng: Generator) -> tuple[Step, ...]:
    """Return the leading steps that learn nothing from data, set up for images of this size."""
    leading = list(takewhile(lambda step: not step.learns, steps))
    return fit_steps(leading, images[:1], np.zeros(1, int), rng)[0]


def fit_steps(
    steps: Sequence[Step], batch: Array, labels: Ints, rng: Generator
) -> tuple[tuple[Step, ...], Floats]:
    """Fit each step to the output of the one before. Return them, and the features that result."""
    fitted = []
    for step in steps:
        fitted.append(step.fit(batch, labels, rng))
        batch = transform(fitted[-1:], batch)
    return tuple(fitted), as_rows(batch)


def dealing_order(labels: Ints, chosen: Bools, rng: Generator) -> Ints:
    """Return the chosen rows shuffled, class by class: dealt in turn, they give even folds."""
    rows = rng.permutation(np.flatnonzero(chosen))
    return rows[np.argsort(labels[rows], kind="stable")]


def held_out_folds(labels: Ints, eligible: Bools, count: int, rng: Generator) -> list[Ints]:
    """Deal each class's eligible rows into folds, and return as many as hold out enough.

    An image that is alone in its class stays in training, so that every fold knows every class.
    """
    rows = dealing_order(labels, eligible & (np.bincount(labels)[labels] > 1), rng)
    folds = [np.sort(rows[n::count]) for n in range(min(count, len(rows)))]
    return [fold for n, fold in enumerate(folds) if n * len(fold) < _ENOUGH_HELD_OUT]


def folds_by_writer(
    labels: Ints, eligible: Bools, writers: Ints, count: int, rng: Generator
) -> list[Ints]:
    """Deal whole writers into folds, and the pictures of unknown writers, −1, one by one.

    Every writer is held out once, except for pictures of a class that no other fold has.
    """
    named = writers >= 0
    if len(names := np.unique(writers[named])) < 2:
        return held_out_folds(labels, eligible, count, rng)
    places = np.full(len(labels), -1)
    rows = dealing_order(labels, eligible & ~named, rng)
    places[rows] = np.arange(len(rows)) % count
    places[named] = rng.permutation(len(names))[np.searchsorted(names, writers[named])] % count
    folds = [
        np.flatnonzero((places == n) & np.isin(labels, labels[places != n])) for n in range(count)
    ]
    return [fold for fold in folds if len(fold)]


def stratified_sample(labels: Ints, count: int, rng: Generator) -> Ints:
    """Return about `count` rows, in order, with every class among them."""
    if len(labels) <= count:
        return np.arange(len(labels))
    firsts = np.unique(labels, return_index=True)[1]
    return np.union1d(firsts, rng.choice(len(labels), count, replace=False))
