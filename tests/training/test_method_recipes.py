"""Every method from a recipe to a stored, calibrated model."""

import numpy as np
import pytest

import eigendigits
from eigendigits.classifiers import CLASSIFIERS
from eigendigits.errors import RecipeError
from eigendigits.model.recipe import PRESETS, read_recipe
from eigendigits.model.registry import Registry
from eigendigits.steps import STEPS
from tests.support.servers import InProcess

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
            {"name": "perceptron", "rule": "rprop", "epochs": 40},
        ]
    },
}
RECIPES["genetic"]["steps"] = [PCA, {"name": "genetic", "population": 20, "generations": 10}]


def facts(answer):
    return answer.label, answer.confidence, answer.status, answer.neighbors


@pytest.fixture(scope="module")
def shelf(tmp_path_factory):
    return tmp_path_factory.mktemp("methods")


@pytest.fixture(scope="module", params=RECIPES)
def method(request):
    return request.param


@pytest.fixture(scope="module")
def fresh(small, method):
    return eigendigits.train(small.x_train, small.y_train, recipe=RECIPES[method])


@pytest.fixture(scope="module")
def stored(fresh, method, shelf):
    Registry(shelf).store(fresh, method)
    return eigendigits.load(method, shelf)


def test_a_method_trained_again_has_the_same_digest(small, method, stored):
    again = eigendigits.train(small.x_train, small.y_train, recipe=RECIPES[method])
    assert again.digest == stored.digest


def test_a_stored_method_gives_the_answers_that_it_gave_before(small, fresh, stored):
    before, after = (model.classify(small.x_test[:50], neighbors=2) for model in (fresh, stored))
    assert list(map(facts, after)) == list(map(facts, before))


def test_a_method_answers_the_same_alone_and_in_a_batch(small, stored):
    together = stored.classify(small.x_test[:140], neighbors=2)
    for n in range(0, 140, 9):
        assert facts(stored.classify(small.x_test[n], neighbors=2)) == facts(together[n])


def test_a_methods_confidence_is_near_its_accuracy(small, stored):
    answers = stored.classify(small.x_test)
    right = answers.label == small.y_test.astype(str)
    assert right.mean() > 0.6
    assert answers.confidence.mean() == pytest.approx(right.mean(), abs=0.1)
    assert right[answers.status == "ok"].mean() > max(0.9, right.mean())


def test_a_taught_picture_gets_its_label_even_of_a_new_class(small, fresh):
    pictures, names = small.x_test[:8], ["3", "loop", "0", "hook"] * 2
    if fresh.recipe.classifier.name == "perceptron":
        with pytest.raises(RecipeError, match="must be retrained"):
            eigendigits.teach(pictures, names, model=fresh)
    else:
        answers = eigendigits.teach(pictures, names, model=fresh).classify(pictures, neighbors=1)
        assert answers.label.tolist() == names
        assert [nearest.label for (nearest,) in answers.neighbors] == names


def test_the_three_routes_serve_a_method(small, stored, method, shelf):
    image = small.x_test[0]
    with InProcess(models=shelf, model=method) as client:
        answer, embedded, rebuilt = (
            client.post(route, json={"image": image.tolist()}).raise_for_status().json()
            for route in ("/classify?neighbors=3", "/embed?space=classifier", "/reconstruct")
        )
    expected = stored.classify(image)
    assert (answer["label"], answer["confidence"]) == (expected.label, expected.confidence)
    distances = [neighbor["distance"] for neighbor in answer["neighbors"]]
    assert len(distances) == 3
    assert distances == sorted(distances)
    np.testing.assert_allclose(embedded["weights"], stored.embed(image, space="classifier"), 1e-6)
    assert np.corrcoef(np.ravel(rebuilt["image"]), image.ravel())[0, 1] > 0.8


@pytest.mark.parametrize("sizes", [(1, 1), (1, 9), (2, 2, 2)], ids=str)
def test_a_few_pictures_with_constant_pixels_give_finite_answers(small, method, sizes):
    classes = [small.x_train[small.y_train == digit][:size] for digit, size in enumerate(sizes)]
    labels = np.repeat(range(len(sizes)), sizes)
    with pytest.warns(eigendigits.EigenDigitsWarning, match="too few to calibrate"):
        model = eigendigits.train(np.concatenate(classes), labels, recipe=RECIPES[method])
    answers = model.classify(small.x_test[:20])
    assert ((answers.confidence > 0) & (answers.confidence < 1)).all()
    assert "ok" not in answers.status
    assert np.isfinite(model.embed(small.x_test[:20], space="classifier")).all()


@pytest.mark.parametrize("preset", ["eigenfaces", "fisherfaces"])
def test_a_recipe_saved_on_windows_is_the_same_recipe(tmp_path, preset):
    saved = tmp_path / "my recipe.toml"
    saved.write_text((PRESETS / f"{preset}.toml").read_text("utf-8"), "utf-8-sig", newline="\r\n")
    assert read_recipe(saved).tables() == read_recipe(preset).tables()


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
