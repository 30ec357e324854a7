"""Chooses which generated digits join the training data."""

import numpy as np
from numpy.random import Generator

from eigendigits.arrays import Ints, Pixels
from eigendigits.model.pipeline import features
from eigendigits.model.recipe import Recipe
from eigendigits.numerics.kmeans import kmeans_by_class
from eigendigits.numerics.products import squared_distances, squared_norms
from eigendigits.numerics.simd import to_panels
from eigendigits.training.examples import Examples
from eigendigits.training.fitting import fixed_steps, stratified_sample
from eigendigits.training.styles import draw_styles, photograph_print

_DROPPED = 0.03
_GIVEN_FOR_ONE, _FEWEST_EACH = 20, 20


def generated_digits(recipe: Recipe, examples: Examples, rng: Generator) -> tuple[Pixels, Ints]:
    """Draw the recipe's styles for the classes named 0 to 9, without those nearest another class.

    None are kept if they mostly resemble the wrong class: then the names are not Western digits.
    """
    places = {name: place for place, name in enumerate(examples.classes)}
    styles, nothing = recipe.styles, (examples.images[:0], examples.labels[:0])
    if not styles.per_template or places.keys().isdisjoint("0123456789"):
        return nothing
    each, share = styles.per_template, len(examples.labels) // _GIVEN_FOR_ONE
    if recipe.distortions:  # copies do much of their work, and they would drown a small set
        each = min(each, max(share, _FEWEST_EACH))
    images, names = draw_styles(recipe.size, each, rng, bool(styles.rare))
    if count := min(styles.photographed or 0, share):
        photographs, more = photograph_print(recipe.size, count, rng)
        images, names = np.concatenate([images, photographs]), names + more
    labels = np.array([places.get(name, -1) for name in names])
    images, labels = images[labels >= 0], labels[labels >= 0]

    steps = fixed_steps(recipe.steps, images, rng)
    sample = stratified_sample(examples.labels, 4000, rng)
    real = features(steps, examples.images[sample])
    centres, owners, _ = kmeans_by_class(real, examples.labels[sample], 16, rng)
    distances = squared_distances(
        features(steps, images), to_panels(centres), squared_norms(centres)
    )[:, : len(centres)]
    own = owners == labels[:, None]
    to_own = distances.min(axis=1, where=own, initial=np.inf)
    to_others = distances.min(axis=1, where=~own, initial=np.inf)

    chance = 1 / len(places)
    if np.mean(to_own < to_others) < (chance + 1) / 2:
        return nothing
    kept = np.sort(np.argsort(to_others, kind="stable")[int(_DROPPED * len(labels)) :])
    return images[kept], labels[kept]
