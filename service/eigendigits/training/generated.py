"""Chooses which generated digits join the training data."""

import numpy as np
from numpy.random import Generator

from eigendigits.arrays import Ints, Pixels
from eigendigits.model.pipeline import features
from eigendigits.model.recipe import Recipe
from eigendigits.numerics.kmeans import kmeans_by_class
from eigendigits.numerics.lanes import to_panels
from eigendigits.numerics.products import squared_distances, squared_norms
from eigendigits.training.examples import Examples
from eigendigits.training.fitting import fixed_steps, stratified_sample
from eigendigits.training.styles import draw_styles

_DROPPED = 0.03


def generated_digits(recipe: Recipe, examples: Examples, rng: Generator) -> tuple[Pixels, Ints]:
    """Draw the recipe's styles for the classes named 0 to 9, without those nearest another class.

    None are kept if they mostly resemble the wrong class: then the names are not Western digits.
    """
    places = {name: place for place, name in enumerate(examples.classes)}
    nothing = examples.images[:0], examples.labels[:0]
    if not recipe.styles.per_template or places.keys().isdisjoint("0123456789"):
        return nothing
    images, names = draw_styles(recipe.size, recipe.styles.per_template, rng)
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
