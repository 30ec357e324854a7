"""Confidence means what it says, and `ok` can be relied on."""

from dataclasses import replace
from decimal import ROUND_DOWN, Decimal
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax

import eigendigits
from eigendigits.model.calibration import Calibration, Evidence
from eigendigits.model.recipe import read_recipe
from eigendigits.numerics.rounding import reported
from eigendigits.training.scores import calibration_error, error_against_coverage
from tests.support import samples
from tests.support.data import need, read_idx_folder

MOST = Decimal("0.9999")
FASHION = Path("/usr/share/datasets/fashion-mnist")


def test_mnist_is_read_surely_and_with_calibrated_confidence(bundled, data):
    summary = eigendigits.evaluate(data / "mnist", model=bundled).summary()
    assert summary["total"] - summary["correct"] <= 45
    assert summary["by_status"]["ok"]["total"] >= 9700
    assert summary["by_status"]["ok"]["error_rate"] <= 0.001
    assert summary["calibration_error"] <= 0.005


def test_clothes_are_not_ok(bundled):
    need(FASHION.is_dir(), "Debian's dataset-fashion-mnist")
    clothes = read_idx_folder(FASHION).x_test[:2000]
    assert np.mean(bundled.classify(clothes).status != "ok") >= 0.98


@pytest.mark.parametrize("kind", ["two digits", "scribble", "noise"])
def test_what_is_not_a_digit_gets_little_confidence(bundled, small, kind):
    written = samples.inks(small.x_test[:20], small.y_test[:20])
    assert np.nanmean(bundled.classify(samples.not_digits(kind, written, 30)).confidence) < 0.15


def test_noise_of_a_digits_size_and_place_is_not_ok(bundled):
    noise = np.random.default_rng(0).integers(0, 256, (200, 20, 20), np.uint8)
    assert "ok" not in bundled.classify(np.pad(noise, ((0, 0), (4, 4), (4, 4)))).status


def test_confidence_falls_with_novelty_once_an_image_is_unfamiliar():
    rng = np.random.default_rng(0)
    scores, novelty = np.tile(np.float32([9, 0]), (1000, 1)), rng.random(1000, np.float32)
    tied = np.zeros(1000, bool)
    trust = Calibration().fit(Evidence(scores, novelty, tied), np.zeros(1000, int), tied[:2])
    asked = Evidence(scores[:4], np.float32([0.1, 0.9, 1.02, 2]), tied[:4])
    usual, rare, strange, alien = trust.decide(asked, np.zeros(4, np.uint8)).confidence
    assert usual == rare > strange > 0.5 > 0.01 > alien


def test_calibration_recovers_the_temperature_that_made_the_labels():
    rng = np.random.default_rng(0)
    scores = rng.standard_normal((20_000, 4), np.float32)
    labels = rng.multinomial(1, softmax(scores.astype(float) / 0.3, axis=1)).argmax(axis=1)
    evidence = Evidence(scores, np.zeros(20_000, np.float32), np.zeros(20_000, bool))
    trust = Calibration().fit(evidence, labels, np.zeros(4, bool))
    assert trust.temperature == pytest.approx(0.3, rel=0.05)


def test_a_curved_calibration_recovers_the_curve_that_made_the_labels():
    rng = np.random.default_rng(0)
    scores = 2 * rng.standard_normal((20_000, 3), np.float32)
    gaps = scores.max(axis=1, keepdims=True) - scores.astype(float)
    chances = softmax(-gaps - 0.25 * gaps**2, axis=1)
    evidence = Evidence(scores, np.zeros(20_000, np.float32), np.zeros(20_000, bool))
    labels = rng.multinomial(1, chances).argmax(axis=1)
    trust = Calibration(curved=True).fit(evidence, labels, np.zeros(3, bool))
    shares = trust.decide(evidence, np.zeros(20_000, np.uint8)).shares
    assert trust.curvature > 0
    np.testing.assert_allclose(shares, chances, atol=0.02)


def test_the_recipes_rates_hold_on_new_images(mnist):
    rates = {"uncertain": 0.2, "unfamiliar": 0.1, "wrong": 1}
    recipe = read_recipe("eigendigits").tables() | {"trust": rates}
    model = eigendigits.train(mnist.x_train[:5000], mnist.y_train[:5000], recipe=recipe)
    answers = model.classify(mnist.x_train[5000:10_000])
    assert np.mean(answers.status == "unfamiliar") == pytest.approx(0.1, abs=0.03)
    familiar = model.recipe._replace(trust=model.recipe.trust.having(most_novelty=np.inf))
    confidence = replace(model, recipe=familiar).classify(mnist.x_train[5000:10_000]).confidence
    doubted = confidence < model.recipe.trust.least_confidence
    assert np.mean(doubted) == pytest.approx(0.2, abs=0.04)
    assert "ok" not in answers.status[doubted]


def test_a_tiny_training_set_is_never_ok_and_says_so(small):
    with pytest.warns(eigendigits.EigenDigitsWarning, match="too few to calibrate"):
        model = eigendigits.train(small.x_train, small.y_train, recipe="eigendigits", per_class=3)
    answers = model.classify(small.x_test)
    assert set(answers.status) == {"uncertain"}
    assert answers.confidence.max() < 0.8


@given(st.sets(st.sampled_from("0123456789"), min_size=1))
def test_labels_restrict_the_answer_and_an_excluded_digit_is_never_ok(bundled, small, allowed):
    free, bound = bundled.classify(small.x_test), bundled.classify(small.x_test, labels=allowed)
    excluded = ~np.isin(free.label, list(allowed))
    assert set(bound.label) <= allowed
    assert "ok" not in bound.status[excluded]
    np.testing.assert_array_equal(bound.label[~excluded], free.label[~excluded])
    assert (bound.confidence[~excluded] >= free.confidence[~excluded]).all()


def test_calibration_error_and_coverage_of_a_worked_example():
    confidence = np.array([0.99, 0.97, 0.5, 0.5])
    right = np.array([True, True, False, False])
    assert calibration_error(confidence, right) == pytest.approx((2 * 0.02 + 2 * 0.5) / 4)
    assert [c.errors for c in error_against_coverage(confidence, right, [1, 0.75, 0.5])] == [
        2,
        1,
        0,
    ]


@given(st.floats(0, 1) | st.integers(0, 10_000).map(lambda n: n / 10_000))
def test_a_confidence_is_rounded_down_to_four_decimals_and_is_never_1(confidence):
    expected = min(Decimal(f"{confidence:.10f}").quantize(Decimal("0.0001"), ROUND_DOWN), MOST)
    assert Decimal(repr(reported(confidence))) == expected
