"""PCA: its four solvers and its three rules for the number of components."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.decomposition import PCA

from eigendigits.errors import EigenDigitsWarning, RecipeError
from eigendigits.numerics.eigen import power_iteration
from eigendigits.steps import Pca

pytestmark = pytest.mark.usefixtures("capped_blas")

SOLVERS = ["covariance", "gram", "power", "incremental"]


def fit(batch, **settings):
    return Pca(**settings).fit(batch, np.zeros(len(batch), int), np.random.default_rng(0))


def lapack(batch):
    rows = batch.reshape(len(batch), -1).astype(float)
    values, vectors = np.linalg.eigh(np.cov(rows.T, bias=True))
    return values[::-1], vectors[:, ::-1]


def cosines(ours, theirs):
    return np.abs((ours * theirs[:, : ours.shape[1]]).sum(axis=0))


@pytest.fixture(scope="module")
def mnist_spectrum(mnist):
    return lapack(mnist.x_train)


@pytest.mark.parametrize(
    ("solver", "cosine"), [("covariance", 0.99999), ("power", 0.9999), ("incremental", 0.99)]
)
def test_ten_leading_components_of_mnist_agree_with_lapack(mnist, mnist_spectrum, solver, cosine):
    values, vectors = mnist_spectrum
    space = fit(mnist.x_train, components=10, solver=solver)
    assert cosines(space.basis, vectors).min() > cosine
    np.testing.assert_allclose(space.eigenvalues, values[:10], rtol=1e-3)


@pytest.mark.parametrize("solver", SOLVERS)
def test_every_solver_finds_the_components_of_scikit_learn(small, solver):
    rows = small.x_train.reshape(700, -1).astype(float)
    theirs = PCA(10, svd_solver="full").fit(rows)
    ours = fit(small.x_train, components=10, solver=solver)
    loose = solver == "incremental"
    assert cosines(ours.basis, theirs.components_.T).min() > (0.99 if loose else 0.9999)
    shares = ours.eigenvalues / ours.total_variance
    np.testing.assert_allclose(shares, theirs.explained_variance_ratio_, 0.01 if loose else 1e-6)


@pytest.mark.parametrize("solver", SOLVERS)
def test_components_are_orthonormal_and_begin_with_a_positive_entry(small, solver):
    basis = fit(small.x_train, components=10, solver=solver).basis
    np.testing.assert_allclose(basis.T @ basis, np.eye(10), atol=1e-5)
    assert all(column[column != 0][0] > 0 for column in basis.T)


@pytest.mark.parametrize("settings", [{"iterations": 3}, {"passes": 1}], ids=str)
def test_a_solver_that_stops_short_says_so(small, settings):
    solver = "power" if "iterations" in settings else "incremental"
    with pytest.warns(EigenDigitsWarning, match=f"{solver} .* did not converge .* allow more"):
        fit(small.x_train, components=30, solver=solver, **settings)


def test_the_power_method_parts_equal_eigenvalues_and_reaches_zero_ones():
    rng = np.random.default_rng(0)
    turn = np.linalg.qr(rng.standard_normal((5, 5))).Q
    matrix = turn @ np.diag([3.0, 3, 1, 0, 0]) @ turn.T
    values, vectors = power_iteration(
        matrix.dot, 5, lambda _: False, rng, tolerance=1e-10, iterations=1000
    )
    np.testing.assert_allclose(values, [3, 3, 1, 0, 0], atol=1e-8)
    np.testing.assert_allclose(vectors * values @ vectors.T, matrix, atol=1e-8)
    np.testing.assert_allclose(vectors.T @ vectors, np.eye(5), atol=1e-8)


@pytest.mark.parametrize("solver", ["covariance", "gram", "power"])
@pytest.mark.parametrize(("per_class", "published"), [(10, 24), (20, 37)])
def test_the_mean_eigenvalue_rule_keeps_the_published_count(small, solver, per_class, published):
    first = [small.x_train[small.y_train == digit][:per_class] for digit in range(10)]
    assert fit(np.concatenate(first), solver=solver).basis.shape[1] == published


def test_the_mean_eigenvalue_rule_keeps_87_components_of_all_mnist(mnist):
    assert fit(mnist.x_train).basis.shape[1] == 87


@pytest.mark.parametrize("solver", ["covariance", "gram", "power"])
@pytest.mark.parametrize("share", [0.3, 0.65, 0.8])
def test_a_share_of_variance_keeps_as_many_as_scikit_learn(small, solver, share):
    theirs = PCA(share, svd_solver="full").fit(small.x_train.reshape(700, -1))
    assert fit(small.x_train, variance=share, solver=solver).basis.shape[1] == theirs.n_components_


@pytest.mark.parametrize("solver", SOLVERS)
@given(samples=st.integers(2, 6), width=st.integers(1, 12), seed=st.integers(0, 99))
def test_asking_for_more_than_the_rank_gives_the_rank(solver, samples, width, seed):
    rows = np.random.default_rng(seed).standard_normal((samples, width)).astype(np.float32)
    space = fit(rows, components=20, solver=solver)
    assert space.basis.shape == (width, min(samples - 1, width))
    np.testing.assert_allclose(space.rebuild(space.transform(rows)), rows, atol=1e-3)


def test_the_loss_is_the_squared_distance_to_the_eigenspace(small):
    rows, unseen = (x.reshape(len(x), -1).astype(float) for x in (small.x_train, small.x_test))
    theirs = PCA(20, svd_solver="full").fit(rows)
    gaps = unseen - theirs.inverse_transform(theirs.transform(unseen))
    _, loss = fit(small.x_train, components=20).transform_with_loss(small.x_test)
    np.testing.assert_allclose(loss, np.square(gaps).sum(axis=1), rtol=1e-3)


@pytest.mark.parametrize("solver", SOLVERS)
def test_identical_images_are_refused(solver):
    with pytest.raises(RecipeError, match="no variation"):
        fit(np.full((5, 4, 4), 7, np.uint8), components=2, solver=solver)


def test_a_covariance_too_large_for_memory_is_refused_with_the_cure():
    images = np.random.default_rng(0).integers(256, size=(3, 300, 250), dtype=np.uint8)
    with pytest.raises(RecipeError, match=r'75000×75000 .* solver = "auto"'):
        fit(images, solver="covariance")
