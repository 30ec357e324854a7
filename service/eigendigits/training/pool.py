"""The given and the generated images as one list, without a second copy of the data."""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator

from eigendigits.arrays import Array, Bools, Floats, Ints, Pixels
from eigendigits.classifiers import Classifier
from eigendigits.model.pipeline import features, transform
from eigendigits.model.recipe import Recipe
from eigendigits.numerics.threads import map_rows, map_threads, spans
from eigendigits.steps import Step
from eigendigits.training.distortions import distort
from eigendigits.training.examples import Examples
from eigendigits.training.fitting import stratified_sample

_SAMPLE = 70_000
_MOST_COPIES, _MOST_VALUES = 700_000, 2**27  # bounds on their time, and on their memory: 512 MB


class Pool:
    """Rows count the given images first."""

    def __init__(self, examples: Examples, generated: Pixels, generated_labels: Ints) -> None:
        self.examples, self.generated = examples, generated
        self.labels = np.append(examples.labels, generated_labels)
        self.writers = np.append(examples.writers, np.full(len(generated), -1))

    def is_real(self, rows: Ints) -> Bools:
        return rows < len(self.examples.labels)

    def sample(self, rng: Generator) -> Ints:
        """Return the rows that steps and calibration learn from; more would only cost memory."""
        real = stratified_sample(self.examples.labels, _SAMPLE, rng)
        return np.append(real, np.arange(len(self.examples.labels), len(self.labels)))

    def through(self, steps: Sequence[Step], rows: Ints, columns: slice = slice(None)) -> Array:
        """Return these rows, which must be in order, after the steps."""
        return map_rows(lambda chunk: transform(steps, self._images(chunk))[:, columns], rows)

    def fit_classifier(
        self, recipe: Recipe, rows: Ints, known: Floats, rng: Generator
    ) -> Classifier:
        """Fit to these rows, whose features are `known`, and to the recipe's copies of them.

        The recipe's steps must be fitted. No other row is copied, so a fold stays unseen.
        """
        real = int(self.is_real(rows).sum())
        kinds = real, len(rows) - real
        if not (settings := recipe.distortions):
            return recipe.classifier.fit_augmented(known, self.labels[rows], *kinds, rng)
        counts = settings.copies * self._shares_of_copies(rows)
        counts *= min(1, min(_MOST_COPIES, _MOST_VALUES // known.shape[1]) / counts.sum())
        places = np.arange(len(rows))
        places = np.append(places, places.repeat((counts + rng.random(len(rows))).astype(int)))
        both, seed = np.empty((len(places), known.shape[1]), np.float32), rng.integers(2**62)
        both[: len(rows)] = known
        copies, originals = both[len(rows) :], rows[places[len(rows) :]]

        def fill(span: slice) -> None:
            own = np.random.default_rng([seed, span.start])
            images = distort(self._images(originals[span]), own, settings.strength)
            copies[span] = features(recipe.steps, images)

        list(map_threads(fill, spans(len(copies))))
        fitted = recipe.classifier.fit_augmented(both, self.labels[rows[places]], *kinds, rng)
        return fitted.having(
            rows=np.where(fitted.rows < 0, -1, places[fitted.rows]).astype(np.int32)
        )

    def _shares_of_copies(self, rows: Ints) -> Floats:
        """A few named writers get more, not to be drowned; generated digits vary already."""
        real, named = self.is_real(rows), self.writers[rows] >= 0
        for_named = np.sqrt(real.sum() / max(named.sum(), 1)).clip(max=4)
        for_generated = min(1, real.sum() / max((~real).sum(), 1)) / 2
        return np.select([named, real], [for_named, 1.0], for_generated)

    def _images(self, rows: Ints) -> Pixels:
        real, given = self.is_real(rows), self.examples.images
        return np.concatenate([given[rows[real]], self.generated[rows[~real] - len(given)]])
