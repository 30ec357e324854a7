"""What a worker does: tries related recipes on one fold, fitting each shared step once."""

import time
import warnings
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from eigendigits.arrays import Array, Ints, as_rows
from eigendigits.errors import EigenDigitsError, EigenDigitsWarning
from eigendigits.intake.preprocess import ImageSettings
from eigendigits.model.pipeline import transform, weigh
from eigendigits.model.recipe import Recipe
from eigendigits.numerics.threads import one_blas_thread, one_thread
from eigendigits.steps import Step
from eigendigits.training.examples import Examples
from eigendigits.training.fitting import fixed_steps, held_out_folds
from eigendigits.training.generated import generated_digits
from eigendigits.training.pool import Pool

_LARGEST_FAMILY = 25  # an interruption loses a whole trial, and other workers cannot help with it


class Score(NamedTuple):
    errors: int
    images: int
    seconds: float
    """CPU time to take the held-out images through the steps and the classifier."""
    bytes: int


class Outcome(NamedTuple):
    fold: int
    scores: dict[int, Score | str]
    """By candidate. A string says why there is no score."""
    warnings: list[str]


class Trial(NamedTuple):
    recipes: dict[int, Recipe]
    """One of `families`, by candidate."""
    fold: int
    held_out: Ints
    seed: int

    @property
    def image(self) -> ImageSettings:
        return next(iter(self.recipes.values())).image

    def failed(self, error: BaseException) -> Outcome:
        return Outcome(self.fold, dict.fromkeys(self.recipes, _reason(error)), [])

    def rng(self, stage: int) -> Generator:
        """Each stage has its own, so that a score does not depend on the other candidates."""
        return np.random.default_rng([self.seed, self.fold, stage])


def deal_folds(examples: Examples, count: int, seed: int) -> list[Ints]:
    """Return folds of places in the sample that the trainer would learn from."""
    rng = np.random.default_rng(seed)
    sample = Pool(examples, examples.images[:0], examples.labels[:0]).sample(rng)
    return held_out_folds(examples.labels[sample], np.ones(len(sample), bool), count, rng)


def families(recipes: dict[int, Recipe]) -> Iterator[dict[int, Recipe]]:
    """Group recipes that are alike up to and including their first step that learns."""
    groups = defaultdict(list)
    for number, recipe in recipes.items():
        fixed = len(list(takewhile(lambda step: not step.learns, recipe.steps)))
        groups[recipe.image, recipe.styles, recipe.steps[: fixed + 1]].append((number, recipe))
    for members in groups.values():
        for start in range(0, len(members), _LARGEST_FAMILY):
            yield dict(members[start : start + _LARGEST_FAMILY])


def run_trial(trial: Trial, examples: Examples) -> Outcome:
    """Score each recipe of the trial. Whatever goes wrong with one costs only that one."""
    with warnings.catch_warnings(record=True) as caught, one_blas_thread(), one_thread():
        warnings.simplefilter("always", EigenDigitsWarning)
        try:
            scores = dict(_scores(trial, examples))
        except Exception as error:
            return trial.failed(error)
    messages = [str(w.message) for w in caught if w.category is EigenDigitsWarning]
    return Outcome(trial.fold, scores, messages)


def _scores(trial: Trial, examples: Examples) -> Iterator[tuple[int, Score | str]]:
    first, rng = next(iter(trial.recipes.values())), np.random.default_rng(trial.seed)
    first = first._replace(
        image=ImageSettings(size=examples.images.shape[1:], intake=first.image.intake)
    )
    pool = Pool(examples, *generated_digits(first, examples, rng))
    sample = pool.sample(np.random.default_rng(trial.seed))
    known, unseen = np.delete(sample, trial.held_out), sample[trial.held_out]
    labels, images, answers = pool.labels[known], examples.images[unseen], pool.labels[unseen]

    def score(recipe: Recipe, steps: Sequence[Step], batch: Array) -> Score | str:
        try:
            fitted, rng = recipe._replace(steps=tuple(steps)), trial.rng(len(steps))
            classifier = pool.fit_classifier(fitted, known, as_rows(batch), rng)
            weigh(steps, classifier, images[:1])  # so that compiling and indexing are not timed
            start = time.thread_time()
            choices = weigh(steps, classifier, images).scores.argmax(axis=1)
            seconds = time.thread_time() - start
        except Exception as error:
            return _reason(error)
        size = sum(a.nbytes for part in (*steps, classifier) for a in part.arrays().values())
        return Score(int(np.sum(choices != answers)), len(images), seconds, size)

    def descend(
        recipes: dict[int, Recipe], steps: tuple[Step, ...], batch: Array
    ) -> Iterator[tuple[int, Score | str]]:
        """Score the recipes that end with these fitted steps, and fit the next of the others."""
        branches: dict[Step, dict[int, Recipe]] = defaultdict(dict)
        for number, recipe in recipes.items():
            if len(recipe.steps) == len(steps):
                yield number, score(recipe, steps, batch)
            else:
                branches[recipe.steps[len(steps)]][number] = recipe
        for step, branch in branches.items():
            try:
                fitted = step.fit(batch, labels, trial.rng(len(steps)))
                output = transform([fitted], batch)
            except Exception as error:
                yield from dict.fromkeys(branch, _reason(error)).items()
            else:
                yield from descend(branch, (*steps, fitted), output)

    fixed = fixed_steps(first.steps, examples.images, rng)
    return descend(trial.recipes, fixed, pool.through(fixed, known))


def _reason(error: BaseException) -> str:
    return str(error) if isinstance(error, EigenDigitsError) else f"{type(error).__name__}: {error}"
