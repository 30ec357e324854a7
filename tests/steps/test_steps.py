"""Each step against scikit-learn, a plain loop, or data whose answer is planted."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from sklearn.decomposition import PCA, FastICA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import StandardScaler, binarize, normalize

from eigendigits.errors import EigenDigitsWarning, RecipeError
from eigendigits.steps.align import Align
from eigendigits.steps.discriminant import Discriminant
from eigendigits.steps.genetic import Genetic
from eigendigits.steps.ica import Ica
from eigendigits.steps.max_gradient import MaxGradient
from eigendigits.steps.pca import Pca
from eigendigits.steps.set_maximum import SetMaximum
from eigendigits.steps.standardise import Standardise
from eigendigits.steps.threshold import Threshold

pytestmark = pytest.mark.usefixtures("capped_blas")

STEPS = [
    Align(),
    Discriminant(),
    Genetic(population=6, generations=2),
    Ica(components=5),
    MaxGradient(),
    Pca(),
    SetMaximum(),
    Standardise(),
    Threshold(),
]
each_step = pytest.mark.parametrize("step", STEPS, ids=lambda step: step.name)
pictures = arrays(np.uint8, st.tuples(st.integers(1, 3), st.integers(3, 9), st.integers(3, 9)))


def fit(step, batch, labels=None):
    labels = np.arange(len(batch)) % 2 if labels is None else labels.astype(int)
    return step.fit(batch, labels, np.random.default_rng(0))


def apply(step, batch):
    return fit(step, batch).transform(batch)


def flat(images):
    return images.reshape(len(images), -1)


def matched_correlations(ours, theirs):
    """Return each column's |correlation| with the column of `theirs` most like it."""
    count = ours.shape[1]
    return np.abs(np.corrcoef(ours.T, theirs.T)[:count, count:]).max(axis=1)


@pytest.fixture(scope="module")
def weights(small):
    space = PCA(50, svd_solver="full").fit(flat(small.x_train))
    return [space.transform(flat(x)).astype(np.float32, "C") for x in (small.x_train, small.x_test)]


@each_step
def test_an_image_comes_out_the_same_alone_and_in_a_batch(small, step):
    fitted = fit(step, small.x_train, small.y_train)
    together = fitted.transform(small.x_test[:7])
    assert together.dtype == np.float32
    assert together.ndim == (2 if step.gives_vectors else 3)
    for n in range(7):
        np.testing.assert_array_equal(fitted.transform(small.x_test[n : n + 1])[0], together[n])


@each_step
@pytest.mark.parametrize(("count", "level"), [(1, 9), (4, 0), (4, 9)])
def test_constant_images_give_finite_features_or_a_clear_error(step, count, level):
    batch = np.full((count, 5, 5), level, np.uint8)
    if step.name in ("pca", "ica") or (step.name == "discriminant" and count == 1):
        with pytest.raises(RecipeError, match=r"no variation|two classes"):
            fit(step, batch)
    else:
        assert np.isfinite(fit(step, batch).transform(np.concatenate([batch, batch + 1]))).all()


def test_standardising_is_scikit_learns_with_divisor_n_minus_one(small):
    scaler = StandardScaler().fit(flat(small.x_train))
    varies = scaler.var_ > 0
    expected = scaler.transform(flat(small.x_test)) * np.where(varies, np.sqrt(699 / 700), 1)
    assert not varies.all()
    ours = fit(Standardise(), small.x_train).transform(small.x_test)
    np.testing.assert_allclose(flat(ours), expected, rtol=1e-5, atol=1e-5)


@given(pictures)
def test_the_maximum_gradient_is_the_largest_difference_across_a_window(images):
    count, height, width = images.shape
    expected = np.empty((count, height - 2, width - 2))
    for n, y, x in np.ndindex(expected.shape):
        window = images[n, y : y + 3, x : x + 3].astype(int)
        expected[n, y, x] = np.abs(window - window[::-1, ::-1]).max()
    np.testing.assert_array_equal(apply(MaxGradient(), images), expected)


def test_the_maximum_gradient_refuses_images_smaller_than_its_window():
    with pytest.raises(RecipeError, match="2×9; it needs 3×3"):
        fit(MaxGradient(), np.zeros((4, 2, 9), np.uint8))


@given(pictures)
def test_setting_the_maximum_is_scikit_learns_max_norm(images):
    expected = 10 * normalize(flat(images).astype(float), "max")
    np.testing.assert_allclose(flat(apply(SetMaximum(value=10), images)), expected, rtol=1e-6)


def test_a_pattern_with_nothing_above_zero_keeps_its_values():
    rows = np.array([[-2, -1], [-2, 0]], np.float32)
    np.testing.assert_array_equal(apply(SetMaximum(), rows), rows)


@given(pictures, st.integers(0, 300))
def test_thresholding_is_scikit_learns_binarising(images, level):
    expected = binarize(flat(images).astype(float), threshold=level - 0.5)
    np.testing.assert_array_equal(flat(apply(Threshold(level=level), images)), expected)


def test_aligning_undoes_any_shift_within_reach(small):
    digit = np.pad(small.x_train[:1], ((0, 0), (3, 3), (3, 3)))
    shifted = np.concatenate([np.roll(digit, by, (1, 2)) for by in product(range(-3, 4), repeat=2)])
    assert (fit(Align(reach=3), digit).transform(shifted) == digit).all()
    assert (fit(Align(reach=2), digit).transform(shifted) == digit).all(axis=(1, 2)).sum() == 25


def test_aligning_leaves_an_image_in_place_when_no_shift_is_better(small):
    fitted = fit(Align(), np.zeros((2, 34, 34), np.uint8))
    digit = np.pad(small.x_train[:1] // 128, ((0, 0), (3, 3), (3, 3)))
    np.testing.assert_array_equal(fitted.transform(digit), digit)


@pytest.fixture(scope="module")
def mixture():
    rng = np.random.default_rng(1)
    draws = rng.laplace(size=5000), rng.uniform(-1, 1, 5000), rng.exponential(size=5000)
    sources = np.stack([*draws, np.sign(np.sin(np.arange(5000) / 7))], axis=1)
    return sources, (sources @ rng.standard_normal((4, 12))).astype(np.float32)


def test_ica_unmixes_planted_sources_as_scikit_learn_does(mixture):
    sources, mixed = mixture
    ours = apply(Ica(components=4), mixed)
    theirs = FastICA(4, random_state=0).fit_transform(mixed.astype(float))
    assert matched_correlations(sources, ours).min() > 0.995
    assert matched_correlations(theirs, ours).min() > 0.9999
    np.testing.assert_allclose(np.cov(ours.T, bias=True), np.eye(4), atol=1e-3)


def test_ica_that_stops_short_says_so(mixture):
    with pytest.warns(EigenDigitsWarning, match="ica did not converge in 1 iterations"):
        fit(Ica(components=4, iterations=1), mixture[1])


@pytest.mark.parametrize("components", [None, 3, 40])
def test_the_discriminant_projection_is_scikit_learns(small, weights, components):
    known, unseen = weights[0][:450], weights[1]
    labels = small.y_train[:450]
    count = min(components or 99, len(set(labels)) - 1)
    theirs = LinearDiscriminantAnalysis("eigen", n_components=count).fit(known, labels)
    expected = (unseen - known.mean(axis=0)) @ theirs.scalings_[:, :count]
    ours = fit(Discriminant(components=components), known, labels).transform(unseen)
    np.testing.assert_allclose(ours * np.sign((ours * expected).sum(axis=0)), expected, atol=2e-3)


def test_a_discriminant_of_one_image_a_class_keeps_their_distances(weights):
    rows = weights[0][:5]
    projected = fit(Discriminant(), rows, np.arange(5)).transform(rows)
    before, after = (np.linalg.norm(x[1:] - x[0], axis=1) for x in (rows, projected))
    np.testing.assert_allclose(after / after[0], before / before[0], rtol=1e-4)


def test_a_discriminant_of_large_pictures_asks_for_pca_first():
    with pytest.raises(RecipeError, match="put a pca step before it"):
        fit(Discriminant(), np.zeros((4, 112, 92), np.uint8))


def test_genetic_selection_finds_planted_features_among_noise():
    rng = np.random.default_rng(2)
    planted = [3, 11, 24, 37]
    labels = rng.integers(16, size=600)
    rows = rng.standard_normal((600, 40)).astype(np.float32)
    rows[:, planted] = (labels[:, None] >> np.arange(4) & 1) * 2 + 0.45 * rows[:, planted]
    assert fit(Genetic(), rows, labels).chosen.tolist() == planted


def test_genetic_selection_on_digits_beats_random_subsets_of_its_size(small, weights):
    def accuracy(columns):
        known, unseen = (rows[:, columns] for rows in weights)
        return KNeighborsClassifier(1).fit(known, small.y_train).score(unseen, small.y_test)

    chosen = fit(Genetic(), weights[0], small.y_train).chosen
    rng = np.random.default_rng(0)
    assert all(accuracy(chosen) > accuracy(rng.permutation(50)[: len(chosen)]) for _ in range(20))


def test_more_parsimony_selects_fewer_features_and_never_none(small, weights):
    steps = [Genetic(parsimony=parsimony, sample=200) for parsimony in (0, 0.3, 1)]
    many, some, few = (len(fit(step, weights[0], small.y_train).chosen) for step in steps)
    assert many > some > few > 0
