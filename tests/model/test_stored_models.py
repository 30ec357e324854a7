"""What a release has stored opens in this one, and answers as it did."""

import json
import re
import shutil

import numpy as np
import pytest

import eigendigits
from eigendigits.classifiers import CLASSIFIERS
from eigendigits.errors import RecipeError
from eigendigits.model.artifact import FORMAT
from eigendigits.model.reader_recipe import read_any_recipe
from eigendigits.model.recipe import read_recipe
from eigendigits.reading.recognise.alphabet import SYMBOLS
from eigendigits.steps import STEPS
from tests.support.data import FIXTURES
from tests.support.lines import TINY_READER
from tests.support.stored_models import answers_of, readings_of, shrunk

STORED = sorted(FIXTURES.glob("format-*/*/"))
every_model = pytest.mark.parametrize("home", STORED, ids=lambda home: "/".join(home.parts[-2:]))


@every_model
def test_a_stored_model_gives_its_recorded_answers(home, small):
    recorded = json.loads((home / "answers.json").read_text())
    answers = answers_of(eigendigits.load(home.name, home.parent), small)
    for key in ("label", "status", "neighbor"):
        assert answers[key] == recorded[key]
    for key in ("confidence", "pixels", "classifier"):
        np.testing.assert_allclose(answers[key], recorded[key], rtol=1e-4, atol=2e-3)


@pytest.mark.parametrize("home", [home for home in STORED if home.name != "perceptron"])
def test_a_stored_model_can_still_be_taught(home, small, registry):
    shutil.copytree(home, registry / home.name)
    image = shrunk(small.x_test[30:31])
    assert eigendigits.teach(image, ["new"], model=home.name).classify(image)[0].label == "new"


@every_model
def test_a_stored_recipe_means_what_it_meant(home):
    stored = eigendigits.load(home.name, home.parent).recipe
    assert read_recipe(home / "recipe.toml").tables() == stored.tables()


@pytest.mark.parametrize("home", sorted(FIXTURES.glob("readers/format-*/*/")))
def test_a_stored_reader_gives_its_recorded_readings(home, small):
    recorded = json.loads((home / "answers.json").read_text())
    reader = eigendigits.load(home.name, home.parent)
    readings = readings_of(reader, small)
    assert readings["text"] == recorded["text"]
    for key in ("confidence", "features", "detector", "recognizer"):
        np.testing.assert_allclose(readings[key], recorded[key], atol=2e-3)
    assert read_any_recipe(home / "recipe.toml").tables() == reader.recipe.tables()


def test_every_format_step_and_classifier_has_a_stored_model():
    recipes = [read_recipe(home / "recipe.toml") for home in STORED]
    assert {home.parent.name for home in STORED} == {f"format-{n + 1}" for n in range(FORMAT)}
    assert {type(step) for recipe in recipes for step in recipe.steps} == set(STEPS)
    assert {type(recipe.classifier) for recipe in recipes} == set(CLASSIFIERS)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"alphabet": [*"0123456789?", "§"]}, "the alphabet must have 0-9 and ?"),
        ({"alphabet": [*"0123456789?", "?"]}, "each once"),
        ({"alphabet": SYMBOLS[1:]}, "outputs is 32; the alphabet needs 53"),
        ({"strip": {"height": 40}}, "must reach the strip's height, 40"),
    ],
)
def test_a_recognizer_that_could_not_run_is_refused(settings, cause):
    with pytest.raises(RecipeError, match=re.escape(cause)):
        read_any_recipe(TINY_READER | {"recognizer": TINY_READER["recognizer"] | settings})
