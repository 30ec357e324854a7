"""Every method from a recipe to a stored, calibrated model."""

import numpy as np
import pytest

import eigendigits
from eigendigits.classifiers import CLASSIFIERS
from eigendigits.errors import RecipeError
from eigendigits.model.recipe import read_recipe
from eigendigits.steps import STEPS

PCA, KNN = {"name": "pca", "components": 20}, {"name": "knn"}
RECIPES = {
    **{
        step.name: {"steps": [{"name": step.name}, PCA], "classifier": KNN}
        for step in STEPS
        if step.needs_images or not step.gives_vectors
    },
    **{
        step.name: {"steps": [PCA, {"name": step.name}], "classifier": KNN}
        for step in STEPS
        if step.gives_vectors and not step.needs_images
    },
    **{kind.name: {"steps": [PCA], "classifier": {"name": kind.name}} for kind in CLASSIFIERS},
    **{
        "-".join(map(str, classifier.values())): {"steps": [PCA], "classifier": classifier}
        for classifier in [
            {"name": "knn", "k": 5, "metric": "manhattan"},
            {"name": "knn", "k": 5, "metric": "cosine", "vote": "distance"},
            {"name": "min_distance", "metric": "mahalanobis", "centres_per_class": 2},
            {"name": "perceptron", "rule": "rprop", "hidden": [32]},
        ]
    },
}
RECIPES["genetic"]["steps"] = [PCA, {"name": "genetic", "population": 20, "generations": 10}]


@pytest.mark.parametrize("recipe", RECIPES.values(), ids=RECIPES)
def test_a_stored_method_gives_the_same_answers_with_honest_confidence(small, recipe):
    fresh = eigendigits.train(small.x_train, small.y_train, recipe=recipe)
    eigendigits.train(small.x_train, small.y_train, recipe=recipe, name="method")
    stored = eigendigits.load("method")
    assert stored.digest == fresh.digest

    before, after = (model.classify(small.x_test, neighbors=1) for model in (fresh, stored))
    np.testing.assert_array_equal(after.label, before.label)
    np.testing.assert_array_equal(after.confidence, before.confidence)
    assert after.neighbors == before.neighbors

    right = after.label == small.y_test.astype(str)
    assert right.mean() > 0.6
    assert after.confidence.mean() == pytest.approx(right.mean(), abs=0.1)
    assert right[after.status == "ok"].mean() > max(0.9, right.mean())


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"name": "knn", "metric": "taxi"}, "'euclidean', 'manhattan', 'chebyshev'"),
        ({"name": "knn", "metric": "minkowski"}, "exponent p go together"),
        ({"name": "knn", "p": 3}, "exponent p go together"),
        ({"name": "min_distance", "shrinkage": 0.5}, 'needs metric = "mahalanobis"'),
        ({"name": "perceptron", "hidden": [64, 0]}, "hidden is .* greater than or equal to 1"),
        ({"name": "pca", "components": 5, "variance": 0.5}, "not both"),
        ({"name": "pca", "solver": "incremental"}, "needs a number of components"),
        ({"name": "align"}, "needs images"),
        ({"name": "max_gradient"}, "needs images"),
    ],
    ids=str,
)
def test_settings_that_cannot_work_are_refused_with_their_place(table, message):
    is_step = table["name"] in [step.name for step in STEPS]
    recipe = {"steps": [PCA, table], "classifier": KNN} if is_step else {"classifier": table}
    with pytest.raises(RecipeError, match=rf"\({table['name']}\): .*{message}"):
        read_recipe(recipe)
