"""The presets and the bundled model, against published figures."""

import numpy as np
import pytest
from sklearn.decomposition import PCA

import eigendigits
from eigendigits.errors import DatasetError
from eigendigits.model.recipe import read_recipe
from eigendigits.model.registry import Registry
from tests.support.commands import cli
from tests.support.data import FIXTURES, ROOT

PUBLISHED = {5: 1706, 10: 1932, 20: 2158, 30: 2310, 70: 2468}


def bytes_in(folder):
    return sum(file.stat().st_size for file in folder.iterdir())


@pytest.mark.parametrize("solver", ["gram", "covariance"])
@pytest.mark.parametrize(("each", "correct"), PUBLISHED.items())
def test_the_classic_method_gives_the_published_counts(small, mnist, solver, each, correct):
    recipe = read_recipe("eigendigits").tables()
    recipe["steps"][0]["solver"] = solver
    model = eigendigits.train(small.x_train, small.y_train, recipe=recipe, per_class=each)
    assert eigendigits.evaluate(mnist[2:], model=model, limit=3000).correct == correct


def test_the_pixel_eigenspace_is_scikit_learns_whatever_the_steps(small):
    model = eigendigits.train(small.x_train, small.y_train, recipe="compact")
    theirs = PCA(20, svd_solver="full").fit(small.x_train.reshape(700, -1).astype(float))
    signs = np.sign(np.sum(theirs.components_.T * model.components[:, :20], axis=0))
    expected = theirs.transform(small.x_test.reshape(300, -1)) * signs
    np.testing.assert_allclose(model.embed(small.x_test, components=20), expected, atol=0.05)
    np.testing.assert_allclose(model.eigenvalues[:20], theirs.explained_variance_ * 699 / 700, 1e-4)


def test_the_digest_follows_data_recipe_and_seed_and_nothing_else(small, monkeypatch):
    fewer = {"styles": {"per_template": 2}, "distortions": {"copies": 1}}
    recipe = read_recipe("default").tables() | fewer

    def digest(images=small.x_train, **options):
        return eigendigits.train(images, small.y_train, **{"recipe": recipe} | options).digest

    first = digest()
    assert first not in [digest(seed=1), digest(recipe="compact"), digest(small.x_train[::-1])]
    monkeypatch.setenv("EIGENDIGITS_THREADS", "3")
    assert digest(name="other") == first


def test_the_compact_preset_is_under_a_megabyte(data, registry):
    assert cli("train", data / "mnist", "--recipe", "compact", "--name", "small").status == 0
    assert bytes_in(registry / "small" / "1") < 1_000_000
    assert eigendigits.evaluate(data / "mnist", model="small").error_rate < 0.0129


def test_the_bundled_model_is_the_default_recipe_on_mnist_and_swiss_within_20_mb(bundled):
    assert bundled.recipe.tables() == read_recipe("default").tables()
    assert bundled.record.data.count > 66_000
    assert bytes_in(ROOT / "models" / "digits" / "1") <= 20_000_000


def test_every_mnist_image_reaches_the_model_untouched(bundled, mnist):
    for images in (mnist.x_train, mnist.x_test):
        np.testing.assert_array_equal(bundled.prepare(images).images, images)


def test_a_neighbours_index_is_its_row_in_the_data_given(small):
    model = eigendigits.train(small.x_train, small.y_train, recipe="eigendigits", per_class=9)
    rows = [np.flatnonzero(small.y_train == digit)[8] for digit in range(10)]
    answers = model.classify(small.x_train[rows], neighbors=1)
    assert [(n.index, n.distance) for (n,) in answers.neighbors] == [(row, 0) for row in rows]


def test_a_recipe_for_private_data_keeps_no_pictures(small):
    recipe = read_recipe("compact").tables() | {"neighbors": {"pictures": False}}
    model = eigendigits.train(small.x_train, small.y_train, recipe=recipe, name="private")
    assert model.classify(small.x_test[0], neighbors=1).neighbors[0].image is None
    assert "neighbors.codes.npy" not in Registry().manifest("private", 1).files


def test_several_datasets_are_joined(small, tmp_path):
    np.savez(tmp_path / "more.npz", x=small.x_test[:50], y=["ten"] * 50)
    model = eigendigits.train([FIXTURES / "mnist.npz", tmp_path / "more.npz"], recipe="eigendigits")
    assert (model.record.data.count, model.classes[-2:]) == (750, ("9", "ten"))


def test_blank_pictures_are_left_out_with_a_warning(small):
    images = small.x_train.copy()
    images[3] = 0
    with pytest.warns(eigendigits.EigenDigitsWarning, match=r"1 blank pictures.*\[3\]"):
        model = eigendigits.train(images, small.y_train, recipe="eigendigits")
    assert model.record.data.count == 699


def test_one_class_is_not_enough(small):
    with pytest.raises(DatasetError, match="only the class '4'"):
        eigendigits.train(small.x_train, np.full(700, 4))
