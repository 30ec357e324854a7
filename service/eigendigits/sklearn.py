"""EigenDigits as a scikit-learn estimator."""

import math
import os
from dataclasses import replace
from numbers import Integral
from typing import Any, Self

import numpy as np
from PIL.Image import Image

from eigendigits.arrays import Array, Floats
from eigendigits.datasets.dataset import flat_size
from eigendigits.errors import BadValueError, require_extra
from eigendigits.intake.preprocess import Prepared
from eigendigits.model import pipeline
from eigendigits.model.fitted import Space
from eigendigits.model.recipe import RecipeSource, read_recipe
from eigendigits.training.examples import as_datasets
from eigendigits.training.train import train

require_extra("sklearn", "sklearn", "the estimator needs scikit-learn")

from sklearn import base, utils  # noqa: E402
from sklearn.utils import multiclass, validation  # noqa: E402

_FILES = (str, os.PathLike, bytes, Image)


class EigenDigitsClassifier(
    base.ClassNamePrefixFeaturesOutMixin,  # type: ignore[misc]
    base.ClassifierMixin,  # type: ignore[misc]
    base.TransformerMixin,  # type: ignore[misc]
    base.BaseEstimator,  # type: ignore[misc]
):
    """Classifies images, and transforms them into their weights in an eigenspace.

    `X` has an image a row: as pixels, flat or not, or as a path, a file's bytes or a Pillow image.
    `recipe` is a preset's name, a TOML file or its tables, and `space` is as for `Model.embed`.
    After `fit`, `model_` is the `Model`.
    """

    def __init__(
        self, recipe: RecipeSource = "default", *, space: Space = "pixels", random_state: Any = 0
    ) -> None:
        self.recipe = recipe
        self.space = space
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:  # noqa: N803
        recipe = read_recipe(self.recipe)
        for name in ("n_features_in_", "feature_names_in_"):  # which only flat rows set anew
            if hasattr(self, name):
                delattr(self, name)
        y = validation.validate_data(self, y=y)
        multiclass.check_classification_targets(y)
        images = self._images(X, reset=True)
        validation.check_consistent_length(images, y)
        self.classes_, places = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise BadValueError("y has only one class; a model needs two or more")
        if _are_rows(images) and not recipe.image.size and not _is_square(images.shape[1]):
            images = images[:, None]  # no size is given or implied: each is one line of pixels

        # The model's classes are strings, and those named 0 to 9 get the recipe's generated digits.
        names = [str(int(c) if isinstance(c, float) else c) for c in self.classes_.tolist()]
        [dataset] = as_datasets(images, places, "train", size=recipe.image.size)
        dataset = replace(dataset, labels=np.array(names)[places])
        self.model_ = train(dataset, recipe=recipe, seed=self._seed())
        self._columns = [names.index(name) for name in self.model_.classes]
        self._n_features_out = self.model_.width(self.space)
        return self

    def predict(self, X: Any) -> Array:  # noqa: N803
        best = self.predict_proba(X).argmax(axis=1)
        labels: Array = self.classes_[best]
        return labels

    def predict_proba(self, X: Any) -> Floats:  # noqa: N803
        """Return the calibrated confidence of each of `classes_`. For a blank, all are equal."""
        batch, recipe = self._prepare(X), self.model_.recipe
        evidence = pipeline.weigh(recipe.steps, recipe.classifier, batch.images)
        decision = recipe.trust.decide(evidence, batch.findings)
        shares = np.zeros((len(batch.images), len(self.classes_)))
        shares[:, self._columns] = decision.shares
        shares[decision.choice < 0] = 0
        # What is left is the chance that it is none of them, which scikit-learn has no column for.
        shares += (1 - shares.sum(axis=1, keepdims=True)).clip(0) / len(self.classes_)
        shares /= shares.sum(axis=1, keepdims=True)
        return shares

    def transform(self, X: Any) -> Floats:  # noqa: N803
        batch = self._prepare(X)
        return self.model_.embed(batch, space=self.space)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = tags.input_tags.positive_only = True
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags

    def _seed(self) -> int:
        if isinstance(self.random_state, Integral):
            return int(self.random_state)
        return int(utils.check_random_state(self.random_state).randint(2**31 - 1))

    def _prepare(self, given: Any) -> Prepared:
        validation.check_is_fitted(self)
        images = self._images(given, reset=False)
        if _are_rows(images):
            images = images.reshape(len(images), *flat_size(images.shape[1], self.model_.size))
        return self.model_.prepare(images)

    def _images(self, given: Any, reset: bool) -> Any:
        """Return a list of pictures, or else an array of pixels that scikit-learn has checked."""
        items = given
        if not isinstance(given, list | tuple):
            cells = np.asarray(given)
            items = cells.ravel().tolist() if cells.shape[1:] in ((), (1,)) and cells.ndim else []
        if len(items) and (isinstance(items[0], _FILES) or np.ndim(items[0]) > 1):
            return list(items)
        if np.asarray(given).ndim > 2:
            return validation.check_array(given, allow_nd=True, estimator=self)
        return validation.validate_data(self, given, reset=reset, ensure_non_negative=True)


def _is_square(length: int) -> bool:
    return length > 1 and math.isqrt(length) ** 2 == length


def _are_rows(images: Any) -> bool:
    return isinstance(images, np.ndarray) and images.ndim == 2
