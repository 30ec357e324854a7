"""The classical classifiers against scikit-learn and plain loops, and what they all promise."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sklearn.covariance import shrunk_covariance
from sklearn.decomposition import PCA
from sklearn.neighbors import KNeighborsClassifier, NearestCentroid
from sklearn.neural_network import MLPClassifier

from eigendigits.classifiers.knn import Knn
from eigendigits.classifiers.lvq import Lvq
from eigendigits.classifiers.min_distance import MinDistance
from eigendigits.classifiers.perceptron import Perceptron
from eigendigits.classifiers.trained_prototypes import TrainedPrototypes
from eigendigits.errors import RecipeError
from eigendigits.numerics import network

pytestmark = pytest.mark.usefixtures("capped_blas")

METRICS = {
    "euclidean": {},
    "manhattan": {},
    "chebyshev": {},
    "minkowski": {"p": 3},
    "cosine": {},
}
TEACHABLE = {
    **{f"knn-{metric}": Knn(k=5, metric=metric, **more) for metric, more in METRICS.items()},
    "knn-1": Knn(),
    "knn-weighted": Knn(k=5, vote="distance"),
    "means": MinDistance(),
    "mahalanobis": MinDistance(metric="mahalanobis"),
    "mahalanobis-centres": MinDistance(metric="mahalanobis", centres_per_class=3),
    "lvq": Lvq(centres_per_class=3),
    "trained-prototypes": TrainedPrototypes(centres_per_class=5, close_call=3),
}
ALL = {**TEACHABLE, "backprop": Perceptron(), "rprop": Perceptron(rule="rprop", hidden=(16, 8))}

each_teachable = pytest.mark.parametrize("classifier", TEACHABLE.values(), ids=TEACHABLE)
each_classifier = pytest.mark.parametrize("classifier", ALL.values(), ids=ALL)


def rows(values):
    return np.array(values, np.float32, order="C").reshape(len(values), -1)


def fit(classifier, features, labels):
    return classifier.fit(rows(features), np.asarray(labels, int), np.random.default_rng(0))


def answers(fitted, features):
    return fitted.judge(rows(features)).scores.argmax(axis=1).tolist()


@pytest.fixture(scope="module")
def digits(small):
    space = PCA(20, svd_solver="full").fit(rows(small.x_train))
    known, unseen = (rows(space.transform(rows(x))) for x in (small.x_train, small.x_test))
    return small._replace(x_train=known, x_test=unseen)


@each_classifier
def test_a_row_is_judged_the_same_alone_and_in_a_batch(digits, classifier):
    fitted = fit(classifier, digits.x_train, digits.y_train)
    together = fitted.judge(digits.x_test[:70])
    assert together.scores.dtype == np.float32
    assert together.scores.flags.c_contiguous
    for n in range(70):
        alone = fitted.judge(digits.x_test[n : n + 1])
        np.testing.assert_array_equal(alone.scores[0], together.scores[n])
        assert alone.distance[0] == together.distance[n]


@each_classifier
def test_right_answers_lead_by_more_than_wrong_ones(digits, classifier):
    scores = fit(classifier, digits.x_train, digits.y_train).judge(digits.x_test).scores
    right = scores.argmax(axis=1) == digits.y_test
    leads = np.diff(np.sort(scores)[:, -2:])[:, 0]
    assert np.mean(leads[right][:, None] > leads[~right]) > 0.75


@each_classifier
@pytest.mark.parametrize(
    ("features", "labels", "expected"),
    [
        pytest.param([[1, 2], [3, 1]], [0, 0], [0, 0], id="one class"),
        pytest.param(np.eye(3), [0, 1, 2], [0, 1, 2], id="one image a class"),
        pytest.param([[-2, 7], [-3, 7], [2, 7], [3, 7]], [0, 0, 1, 1], [0, 0, 1, 1], id="constant"),
        pytest.param(np.zeros((4, 3)), [0, 1, 0, 1], None, id="all alike"),
    ],
)
def test_degenerate_data_gives_finite_scores(classifier, features, labels, expected):
    fitted = fit(classifier, features, labels)
    scores, distance, _ = fitted.judge(np.concatenate([rows(features), rows(features) + 1]))
    assert np.isfinite(scores).all()
    assert np.isfinite(distance).all()
    assert expected in (None, answers(fitted, features))


@each_teachable
def test_each_taught_example_gets_its_label_even_of_a_new_class(digits, classifier):
    lessons, labels = digits.x_test[:24], np.arange(24) % 12
    taught = fit(classifier, digits.x_train, digits.y_train).teach(lessons, labels)
    assert answers(taught, lessons) == labels.tolist()


@each_teachable
def test_teaching_a_picture_again_corrects_its_label(digits, classifier):
    fitted, lessons = fit(classifier, digits.x_train, digits.y_train), digits.x_train[:10]
    for offset in (3, 7, 1):
        labels = (digits.y_train[:10] + offset) % 10
        fitted = fitted.teach(lessons, labels)
        assert answers(fitted, lessons) == labels.tolist()


def test_a_perceptron_asks_to_be_retrained_instead_of_taught():
    with pytest.raises(RecipeError, match="must be retrained"):
        fit(Perceptron(), [0, 1], [0, 1]).teach(rows([2]), np.array([0]))


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize(("k", "vote"), [(1, "majority"), (5, "majority"), (5, "distance")])
def test_knn_answers_as_scikit_learn_does_unless_the_vote_is_tied(digits, metric, k, vote):
    weights = "uniform" if vote == "majority" else vote
    theirs = KNeighborsClassifier(k, metric=metric, weights=weights, **METRICS[metric])
    shares = theirs.fit(digits.x_train, digits.y_train).predict_proba(digits.x_test)
    tied = (shares == shares.max(axis=1, keepdims=True)).sum(axis=1) > 1

    ours = Knn(k=k, metric=metric, vote=vote, **METRICS[metric])
    verdict = fit(ours, digits.x_train, digits.y_train).judge(digits.x_test)
    np.testing.assert_array_equal(verdict.tied, tied)
    np.testing.assert_array_equal(verdict.scores.argmax(1)[~tied], shares.argmax(1)[~tied])


@given(
    count=st.integers(1, 100),
    width=st.integers(1, 20),
    p=st.sampled_from([1, 1.5, 2, 3, 16]),
    scale=st.sampled_from([1e-3, 1, 1e4]),
)
def test_minkowski_neighbours_are_those_of_a_full_scan(count, width, p, scale):
    points = rows(np.random.default_rng(count).standard_normal((count + 5, width)) * scale)
    fitted = fit(Knn(metric="minkowski", p=p), points[5:], np.zeros(count))
    found, distances = fitted.nearest(points[:5], 4)
    every = cdist(points[:5], points[5:], "minkowski", p=p)
    np.testing.assert_allclose(distances, np.sort(every)[:, :4], rtol=1e-5)
    np.testing.assert_allclose(np.take_along_axis(every, found, 1), distances, rtol=1e-5)


def test_a_tie_goes_to_the_nearest_of_the_tied_classes():
    verdict = fit(Knn(k=5), [1, 2, 3, 4, 5], [0, 2, 1, 1, 2]).judge(rows([0]))
    assert verdict.scores.argmax() == 2
    assert verdict.tied[0]


def test_a_majority_outvotes_an_identical_training_image():
    assert answers(fit(Knn(k=3), [0, 5, 6], [0, 1, 1]), [0]) == [1]


@pytest.mark.parametrize(
    ("metric", "expected"), [("euclidean", [1, 0, 0, 1, 1, 0]), ("mahalanobis", [0, 0, 0, 1, 1, 1])]
)
def test_minimum_distance_gives_the_textbook_answers_for_six_patterns(metric, expected):
    patterns = [(5, 12), (19, 39), (44, 81), (8, 7), (10, 11), (44, 51)]
    fitted = fit(MinDistance(metric=metric), patterns, [0, 0, 0, 1, 1, 1])
    assert answers(fitted, patterns) == expected


def test_class_means_answer_as_scikit_learns_nearest_centroid(digits):
    expected = NearestCentroid().fit(digits.x_train, digits.y_train).predict(digits.x_test)
    ours = fit(MinDistance(), digits.x_train, digits.y_train)
    assert answers(ours, digits.x_test) == expected.tolist()


@pytest.mark.parametrize("centres", [1, 3])
def test_mahalanobis_scores_follow_scipys_distances(digits, centres):
    known, labels = digits.x_train[:500], np.unique_inverse(digits.y_train[:500]).inverse_indices
    fitted = fit(MinDistance(metric="mahalanobis", centres_per_class=centres), known, labels)

    def to_class(label):
        inverse = np.linalg.inv(np.cov(known[labels == label].T))
        own = fitted.prototypes[fitted.labels == label]
        return cdist(digits.x_test, own, "mahalanobis", VI=inverse).min(axis=1) ** 2

    distances = np.transpose([to_class(label) for label in range(labels.max() + 1)])
    expected = distances.min(axis=1, keepdims=True) / distances
    np.testing.assert_allclose(fitted.judge(digits.x_test).scores, expected, atol=2e-3)


def test_shrinkage_is_scikit_learns(digits):
    fitted = fit(MinDistance(metric="mahalanobis", shrinkage=0.4), digits.x_train, np.zeros(700))
    inverse = np.linalg.inv(shrunk_covariance(np.cov(digits.x_train.T), 0.4))
    ours = fitted.whitenings[0] @ fitted.whitenings[0].T
    np.testing.assert_allclose(ours, inverse, atol=1e-4 * inverse.max())


def test_singular_covariances_still_beat_class_means(small):
    theirs = PCA(200, svd_solver="full").fit(rows(small.x_train))
    known, unseen = (theirs.transform(rows(x)) for x in (small.x_train, small.x_test))
    ours = answers(fit(MinDistance(metric="mahalanobis"), known, small.y_train), unseen)
    means = NearestCentroid().fit(known, small.y_train).score(unseen, small.y_test)
    assert np.mean(ours == small.y_test) > means


def test_covariances_too_large_for_memory_ask_for_pca_first():
    with pytest.raises(RecipeError, match="put a pca step before it"):
        fit(MinDistance(metric="mahalanobis"), np.zeros((2, 112 * 92)), [0, 1])


def test_lvq_moves_the_border_from_between_the_means_into_the_gap():
    points = np.concatenate([np.linspace(-1, 0, 200), np.linspace(0.5, 4, 200)])
    labels = [0] * 200 + [1] * 200
    assert NearestCentroid().fit(rows(points), labels).score(rows(points), labels) < 0.96
    assert answers(fit(Lvq(centres_per_class=1), points, labels), points) == labels


@pytest.mark.parametrize("sizes", [(4, 3), (4, 6, 3), (4, 6, 5, 3)], ids=str)
def test_back_propagation_gives_the_numerical_gradient(sizes):
    rng = np.random.default_rng(0)
    weights = rng.standard_normal(len(network.initial_weights(sizes, rng))) / 2
    inputs, labels = rng.standard_normal((9, 4)), np.arange(9) % 3

    def loss(weights):
        signal = inputs
        for matrix, biases in network.layers(weights, sizes):
            logits = signal @ matrix + biases
            signal = np.maximum(logits, 0)
        surprise = np.log(np.exp(logits).sum(axis=1)) - logits[np.arange(9), labels]
        return surprise.mean() + 0.01 / 2 * weights @ weights

    nudges = 1e-6 * np.eye(len(weights))
    numerical = [(loss(weights + nudge) - loss(weights - nudge)) / 2e-6 for nudge in nudges]
    ours = network.back_propagate(weights, sizes, inputs, labels, 0.01)
    np.testing.assert_allclose(ours, numerical, atol=1e-7)


@pytest.mark.parametrize("rule", ["backprop", "rprop"])
def test_a_hidden_layer_learns_exclusive_or(rule):
    corners = [(0, 0), (0, 1), (1, 0), (1, 1)]
    assert answers(fit(Perceptron(rule=rule), corners, [0, 1, 1, 0]), corners) == [0, 1, 1, 0]


@pytest.mark.parametrize("rule", ["backprop", "rprop"])
def test_the_perceptron_is_as_accurate_as_scikit_learns(digits, rule):
    scale = digits.x_train.std()
    theirs = MLPClassifier((128,), solver="lbfgs", max_iter=500, random_state=0)
    theirs.fit(digits.x_train / scale, digits.y_train)
    ours = answers(fit(Perceptron(rule=rule), digits.x_train, digits.y_train), digits.x_test)
    assert (
        np.mean(ours == digits.y_test) > theirs.score(digits.x_test / scale, digits.y_test) - 0.02
    )


def test_a_rate_that_diverges_is_refused_with_the_cure(digits):
    with pytest.raises(RecipeError, match=r"diverged at rate = 10.*lower it"):
        fit(Perceptron(rate=10), digits.x_train, digits.y_train)
