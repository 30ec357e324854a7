"""Trained prototypes against their formula, and the lessons that correct them."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from scipy.special import log_softmax
from sklearn.neighbors import KNeighborsClassifier

from eigendigits.classifiers.trained_prototypes import TrainedPrototypes
from eigendigits.numerics import prototypes

pytestmark = pytest.mark.usefixtures("capped_blas")


def scores(weights, inputs):
    metric, centres, votes = weights
    return np.exp(-cdist(inputs @ metric, centres, "sqeuclidean")) @ votes.T


def random_weights(rng, features, dimensions, centres, classes):
    shapes = (features, dimensions), (centres, dimensions), (classes, centres)
    scales = (features * dimensions) ** -0.5, dimensions**-0.5, 1
    arrays = (rng.normal(0, scale, shape) for shape, scale in zip(shapes, scales, strict=True))
    return prototypes.Prototypes(*(array.astype(np.float32) for array in arrays))


def fit(features, labels, **settings):
    features = np.asarray(features, np.float32)
    return TrainedPrototypes(**settings).fit(features, labels, np.random.default_rng(0))


def answers(fitted, features):
    return fitted.judge(np.asarray(features, np.float32)).scores.argmax(axis=1)


@given(st.tuples(*[st.integers(1, 40)] * 4), st.integers(1, 15))
def test_scores_and_distances_follow_their_formulas(sizes, count):
    rng = np.random.default_rng(sizes)
    weights = random_weights(rng, *sizes)
    step = np.abs(weights.centres).max() / 127
    weights = weights._replace(centres=np.rint(weights.centres / step) * step)
    inputs, landmarks = rng.standard_normal((2, count, sizes[0]), np.float32)
    verdict = (
        TrainedPrototypes(close_call=0)
        .having(**weights._asdict(), landmarks=landmarks)
        .judge(inputs)
    )
    np.testing.assert_allclose(verdict.scores, scores(weights, inputs), atol=2e-4)
    nearest = cdist(inputs, landmarks, "sqeuclidean").min(axis=1)
    np.testing.assert_allclose(verdict.distance, nearest, atol=1e-4)


def test_the_gradient_is_the_numerical_one():
    rng = np.random.default_rng(0)
    weights, inputs = random_weights(rng, 5, 3, 4, 2), rng.standard_normal((9, 5), np.float32)
    targets = np.eye(2, dtype=np.float32)[np.arange(9) % 2]

    def loss(part, nudge):
        nudged = [array + nudge if n == part else array for n, array in enumerate(weights)]
        return -np.sum(targets * log_softmax(scores(nudged, inputs.astype(float)), axis=1))

    for part, slopes in enumerate(prototypes.gradient(weights, inputs, targets)):
        nudges = 1e-5 * np.eye(slopes.size).reshape(-1, *slopes.shape)
        numerical = [(loss(part, nudge) - loss(part, -nudge)) / 2e-5 for nudge in nudges]
        np.testing.assert_allclose(slopes.ravel(), numerical, atol=1e-3)


def test_the_metric_learns_to_ignore_features_that_say_nothing():
    features = np.random.default_rng(0).standard_normal((3000, 12))
    labels = (features[:, 0] * features[:, 1] > 0).astype(int)
    fitted = fit(features[:2000], labels[:2000], centres_per_class=20, epochs=60, noise=0.1)
    plain = KNeighborsClassifier().fit(features[:2000], labels[:2000])
    assert plain.score(features[2000:], labels[2000:]) < 0.85
    assert np.mean(answers(fitted, features[2000:]) == labels[2000:]) > 0.9


def test_a_close_call_adds_a_ridge_fit_to_the_nearest_and_a_clear_one_does_not():
    rng = np.random.default_rng(0)
    known, queries = rng.standard_normal((2, 200, 6), np.float32)
    labels = (known[:8, 0] > 0).astype(int)
    plain, voting = (fit(known[:8], labels, close_call=lead).judge(queries) for lead in (0, 3))
    fitted = fit(known[:8], labels)
    points, scale = fitted.points(), fitted.variance

    def likeness(rows):
        return (1 + cdist(rows, points, "sqeuclidean") / scale / 16) ** -16

    weights = np.linalg.solve(likeness(points) + 0.03 * np.eye(8), likeness(queries).T).T
    lack = (3 - np.ptp(plain.scores, axis=1, keepdims=True)).clip(0)
    assert 0 < np.count_nonzero(lack) < len(lack)
    expected = plain.scores + lack / 2 * (weights @ np.eye(2)[fitted.labels])
    np.testing.assert_allclose(voting.scores, expected, atol=1e-3)


def test_only_real_rows_are_kept_as_neighbours():
    features = np.random.default_rng(0).standard_normal((60, 4), np.float32)
    rng, labels = np.random.default_rng(0), np.arange(60) % 3
    fitted = TrainedPrototypes(centres_per_class=2).fit_augmented(features, labels, 20, 30, rng)
    found, _ = fitted.nearest(features, 1)
    assert fitted.rows[found[:20, 0]].tolist() == list(range(20))
    assert fitted.rows[found].max() < 20


def test_a_few_lessons_mend_their_like_and_leave_the_rest_alone():
    rng = np.random.default_rng(0)
    means, labels = 2 * np.eye(4, 16), np.arange(800) % 4
    known = means[labels] + rng.normal(0, 0.3, (800, 16))
    # A writer whose 0s look more like other people's 1s, with a quirk of their own.
    own = 0.35 * means[0] + 0.65 * means[1] + 1.2 * np.eye(16)[9] + rng.normal(0, 0.2, (105, 16))
    fitted = fit(known, labels, centres_per_class=5)
    taught = fitted.teach(own[:5].astype(np.float32), np.zeros(5, int))
    assert np.mean(answers(fitted, own[5:]) == 0) < 0.2
    assert np.mean(answers(taught, own[5:]) == 0) > 0.9
    others = means[labels] + rng.normal(0, 0.3, (800, 16))
    assert np.mean(answers(taught, others) == labels) > 0.99
