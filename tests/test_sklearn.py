"""The scikit-learn estimator, and what it needs of models: pickling and comparing."""

import copy
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numba.core.event import install_recorder
from sklearn.compose import make_column_transformer
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

import eigendigits
from eigendigits.model.recipe import read_recipe
from eigendigits.sklearn import EigenDigitsClassifier
from tests.support.dataset_files import write_folders
from tests.support.servers import picture_file

ANY_SIZE = {"image": {"intake": "plain"}, "classifier": {"name": "knn"}}


@pytest.fixture(scope="module")
def rows(small):
    return small.x_train.reshape(-1, 784)


@pytest.mark.filterwarnings("ignore:only .* images could be held out")
@parametrize_with_checks([EigenDigitsClassifier(ANY_SIZE)])
def test_it_passes_the_checks_of_scikit_learn(estimator, check):
    check(estimator)


def test_it_answers_as_the_model_that_train_makes(small, rows):
    estimator = EigenDigitsClassifier().fit(rows / 255, small.y_train)
    model = eigendigits.train(small.x_train, small.y_train)
    answers = model.classify(small.x_test)
    assert estimator.model_.digest == model.digest
    assert estimator.predict(small.x_test).tolist() == answers.label.astype(int).tolist()
    shares = estimator.predict_proba(small.x_test)
    familiar = answers.status != "unfamiliar"
    np.testing.assert_allclose(
        shares.max(axis=1)[familiar], answers.confidence[familiar], atol=1e-4
    )
    assert (shares.max(axis=1) <= answers.confidence + 0.1).all()
    np.testing.assert_array_equal(estimator.transform(small.x_test), model.embed(small.x_test))
    assert estimator.predict_proba(np.zeros((1, 784))).tolist() == [[0.1] * 10]


@pytest.mark.parametrize("kind", ["images", "files"])
def test_a_refit_forgets_the_features_of_an_earlier_one(small, rows, kind):
    frame = pd.DataFrame(rows).add_prefix("pixel")
    estimator = EigenDigitsClassifier("eigendigits").fit(frame, small.y_train)
    assert estimator.n_features_in_ == 784
    images = small.x_train if kind == "images" else [picture_file(x) for x in small.x_train]
    fresh = EigenDigitsClassifier("eigendigits").fit(images, small.y_train)
    assert vars(estimator.fit(images, small.y_train)).keys() == vars(fresh).keys()
    assert not hasattr(estimator, "n_features_in_")


@pytest.mark.parametrize(
    "classes",
    [[10, 9, -1], [2.0, 1.0, 0.0], [True, False, True], ["nan", "7.0", "7"], ["s10", "s2", ""]],
)
def test_labels_keep_their_type_and_spelling(small, classes):
    chosen = small.y_train < 3
    images, labels = small.x_train[chosen], np.array(classes)[small.y_train[chosen]]
    estimator = EigenDigitsClassifier("eigendigits").fit(images, labels)
    assert estimator.predict(images).dtype == labels.dtype
    assert estimator.score(images, labels) > 0.95


def test_it_is_searched_and_validated_in_other_processes(small, rows):
    search = GridSearchCV(
        EigenDigitsClassifier(), {"recipe": [ANY_SIZE, "compact"]}, cv=2, n_jobs=2
    )
    assert search.fit(rows, small.y_train).best_params_ == {"recipe": "compact"}
    assert cross_val_score(search.best_estimator_, rows, small.y_train, cv=2, n_jobs=2).min() > 0.9


def test_a_pipeline_takes_a_column_of_paths(small, tmp_path):
    files = sorted(write_folders(tmp_path, small.x_test, small.y_test).glob("*/*"))
    table = pd.DataFrame({"file": map(str, files), "digit": [int(f.parent.name) for f in files]})
    for column in ("file", ["file"]):
        weights = make_column_transformer(
            (EigenDigitsClassifier("compact", space="classifier"), column)
        )
        pipeline = make_pipeline(weights, RidgeClassifier()).fit(table[::2], table["digit"][::2])
        assert pipeline.score(table[1::2], table["digit"][1::2]) > 0.85


def test_rows_of_the_wrong_length_are_refused(small, rows):
    with pytest.raises(eigendigits.EigenDigitsError, match="783 values an image"):
        EigenDigitsClassifier().fit(rows[:, 1:], small.y_train)


@pytest.mark.parametrize("duplicate", [lambda m: pickle.loads(pickle.dumps(m, 4)), copy.deepcopy])
def test_a_copy_of_a_model_compiles_nothing(bundled, small, duplicate):
    expected = list(bundled.classify(small.x_test))
    twin = duplicate(bundled)
    with install_recorder("numba:compiler_lock") as compiling:
        assert list(twin.classify(small.x_test)) == expected
    assert not compiling.buffer
    assert not any(array.flags.writeable for array in twin.recipe.arrays().values())


def test_recipes_are_equal_when_their_settings_and_arrays_are(small):
    first, same, other = (
        eigendigits.train(small.x_train[:count], small.y_train[:count], recipe="eigendigits").recipe
        for count in (100, 100, 101)
    )
    assert first == same != other
    assert first != read_recipe("eigendigits") == read_recipe("eigendigits")
    assert len({first, same, other}) == 2


def test_a_missing_scikit_learn_names_the_extra():
    code = "import sys; sys.modules['sklearn'] = None; import eigendigits.sklearn"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "pip install 'eigendigits[sklearn]'" in done.stderr
