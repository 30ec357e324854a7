"""Each kernel of the default recipe against a plain twin."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from sklearn.neighbors import NearestNeighbors

from eigendigits.classifiers.local_vote import LocalVote
from eigendigits.numerics import products
from eigendigits.numerics.codes import least
from eigendigits.numerics.kmeans import kmeans
from eigendigits.numerics.search import SearchIndex
from eigendigits.numerics.simd import to_panels
from eigendigits.steps.deskew import Deskew
from eigendigits.steps.gradients import Gradients
from eigendigits.steps.pca import Pca
from eigendigits.steps.whitened_pca import WhitenedPca

pytestmark = pytest.mark.usefixtures("capped_blas")

rngs = st.integers(0, 2**32 - 1).map(np.random.default_rng)
sizes = st.integers(1, 70)
sides = st.integers(3, 40)


def speckled(rng, *shape):
    return (rng.integers(1, 256, shape) * (rng.random(shape) < 0.6)).astype(np.uint8)


def deskewed(image, even_size, even_aspect):
    height, width = image.shape
    places, mass = np.indices(image.shape).reshape(2, -1), image.ravel().astype(float)
    row, column = np.average(places, axis=1, weights=mass)
    (down, both), (_, across) = np.cov(places, aweights=mass, bias=True)
    slant = both / down
    tall = np.clip(down**0.5 / (0.2 * height), 0.125, 2) ** even_size
    upright = max(across - slant * both, 0) ** 0.5
    wide = tall * np.clip(upright / (tall * 0.15 * width), 0.125, 2) ** even_aspect
    y, x = np.indices(image.shape)
    v, u = (y - height / 2) * tall, (x - width / 2) * wide
    sources = [row + v, column + u + slant * v]
    return ndimage.map_coordinates(image.astype(float), sources, order=1, mode="grid-constant")


@given(rngs, sides, sides, st.floats(0, 1), st.floats(0, 1))
def test_deskewing_is_a_bilinear_shear_about_the_centre_of_mass(rng, height, width, size, aspect):
    images = speckled(rng, 2, height, width)
    images[:, 0, 0] = images[:, -1, -1] = 255
    found = Deskew(even_size=size, even_aspect=aspect).transform(images)
    np.testing.assert_allclose(found, [deskewed(i, size, aspect) for i in images], atol=0.05)


def test_an_empty_image_or_one_row_of_ink_deskews_to_finite_levels():
    images = np.zeros((2, 28, 28), np.uint8)
    images[1, 3, 5:9] = 255
    empty, dash = Deskew().transform(images)
    assert not empty.any()
    assert ndimage.center_of_mass(dash) == pytest.approx((14, 14))


def gradient_features(image, directions, grid, sigma):
    dy, dx = (ndimage.sobel(image.astype(float), axis, mode="constant") for axis in (0, 1))
    position = np.arctan2(dy, dx) / (2 * np.pi) * directions
    apart = (position - np.arange(directions)[:, None, None]) % directions
    planes = np.hypot(dy, dx) * np.clip(1 - np.minimum(apart, directions - apart), 0, None)
    rows, columns = (
        np.exp(
            -(((np.arange(n)[:, None] - np.linspace(1, 8, grid) / 9 * (n - 1)) / sigma) ** 2) / 2
        )
        for n in image.shape
    )
    pooled = np.einsum("dyx,yr,xc->rdc", planes, rows, columns, optimize=True).ravel()
    return np.sqrt(pooled / pooled.sum())


@given(rngs, sides, sides, st.integers(2, 17), st.integers(1, 10), st.floats(1, 4))
def test_gradient_features_are_pooled_sobel_directions(rng, height, width, directions, grid, sigma):
    images = speckled(rng, 2, height, width)
    step = Gradients(directions=directions, grid=grid, sigma=sigma).fit(images, None, rng)
    expected = [gradient_features(image, directions, grid, sigma) for image in images]
    np.testing.assert_allclose(step.transform(images) ** 2, np.square(expected), atol=1e-4)


@given(rngs, sizes, sizes, sizes)
def test_products_and_distances_are_numpys(rng, count, depth, width):
    rows, others = (rng.standard_normal((n, depth), np.float32) for n in (count, width))
    panels, norms = to_panels(others), products.squared_norms(others)
    product = products.multiply(rows, panels)[:, :width]
    np.testing.assert_allclose(product, rows @ others.T, atol=1e-4)
    distances = products.squared_distances(rows, panels, norms)[:, :width]
    np.testing.assert_allclose(distances, cdist(rows, others, "sqeuclidean"), atol=1e-3)


@given(rngs, sizes, sizes)
def test_a_row_of_a_product_is_the_same_to_the_bit_alone_or_in_a_batch(rng, count, depth):
    rows = rng.standard_normal((count, depth), np.float32)
    panels = to_panels(rng.standard_normal((40, depth)))
    alone = [products.multiply(row[None], panels)[0] for row in rows]
    np.testing.assert_array_equal(products.multiply(rows, panels), alone)


def test_full_whitening_gives_every_weight_the_variance_of_the_last(small):
    rng = np.random.default_rng(0)
    step = WhitenedPca(components=12, power=0.5).fit(small.x_train, small.y_train, rng)
    np.testing.assert_allclose(
        step.transform(small.x_train).var(axis=0), step.eigenvalues[-1], 1e-3
    )


@given(rngs, st.integers(1, 400), sizes, st.integers(1, 150), st.integers(1, 9))
def test_search_finds_what_a_full_scan_does_and_the_earliest_of_ties(rng, n, depth, asked, count):
    points, queries = (rng.integers(0, 3, (rows, depth)).astype(np.float32) for rows in (n, asked))
    squared = cdist(queries, points, "sqeuclidean")
    found, distances = SearchIndex(points).nearest(queries, count)
    np.testing.assert_array_equal(found, np.argsort(squared, kind="stable")[:, :count])
    np.testing.assert_array_equal(distances, np.sort(squared)[:, :count])


@pytest.fixture(scope="module")
def weights(small, capped_blas):
    space = Pca(components=37).fit(small.x_train, small.y_train, np.random.default_rng(0))
    return space.transform(small.x_train), space.transform(small.x_test)


def test_the_neighbours_of_digits_are_scikit_learns(weights):
    points, queries = weights
    distances, rows = NearestNeighbors(n_neighbors=5).fit(points).kneighbors(queries)
    found, squared = SearchIndex(points).nearest(queries, 5)
    np.testing.assert_array_equal(found, rows)
    np.testing.assert_allclose(np.sqrt(squared), distances, 1e-4)


def test_k_means_is_as_tight_as_scikit_learns(weights):
    points = weights[0]
    ours = kmeans(points, 20, np.random.default_rng(0))
    assert ours.inertia < 1.02 * KMeans(20, n_init=1, random_state=0).fit(points).inertia_
    means = [points[ours.members == n].mean(axis=0) for n in range(20)]
    np.testing.assert_allclose(ours.centres, means, atol=1e-2)


def test_k_means_gives_no_more_centres_than_there_are_distinct_points():
    points = np.repeat(np.eye(3, dtype=np.float32), 10, axis=0)
    assert len(kmeans(points, 8, np.random.default_rng(0)).centres) == 3


@given(st.lists(st.integers(-3, 3) | st.integers(-(2**31), 2**31 - 1)), st.integers(1, 40))
def test_the_least_are_those_of_a_stable_sort(numbers, count):
    values = np.array(numbers, np.int32)
    assert least(values, count).tolist() == sorted(np.argsort(values, kind="stable")[:count])


def voted(vote, query):
    def kernel(left, right):
        return (1 + vote.gamma / vote.variance * cdist(left, right, "sqeuclidean") / 16) ** -16

    likeness = kernel([query], vote.centres)[0]
    scores = vote.centre_votes @ likeness
    owner = vote.centre_labels[likeness.argmax()]
    if scores[owner] - np.delete(scores, owner).max() > vote.lead:
        return scores
    cells = np.sort(np.argsort(-likeness)[: vote.probes])
    rows = np.concatenate([np.arange(vote.starts[c], vote.starts[c + 1]) for c in cells])
    to_half_steps = np.rint(query / vote.step * 2) / 2
    gaps = cdist([to_half_steps], vote.prototypes[rows], "sqeuclidean")[0]
    rows = rows[np.argsort(gaps, kind="stable")[: vote.neighbors]]
    near = vote.points()[rows]
    ridge = kernel(near, near) + vote.ridge * np.eye(len(rows))
    weights = np.linalg.solve(ridge, kernel(near, [query])[:, 0])
    return scores / 1000 + np.bincount(vote.labels[rows], weights, len(scores))


@pytest.mark.parametrize(
    ("depth", "neighbors", "probes"), [(37, 64, 16), (32, 33, 50), (5, 1, 1), (9, 200, 3)]
)
def test_the_local_vote_is_a_kernel_ridge_fit_to_the_nearest(
    small, weights, depth, neighbors, probes
):
    points, queries = (np.ascontiguousarray(rows[:, :depth]) for rows in weights)
    vote = LocalVote(centres_per_class=5, neighbors=neighbors, probes=probes)
    vote = vote.fit(points, small.y_train.astype(int), np.random.default_rng(0))
    verdict = vote.judge(queries)
    np.testing.assert_allclose(verdict.scores, [voted(vote, q) for q in queries], atol=2e-3)
    nearest = cdist(queries, vote.centres, "sqeuclidean").min(axis=1)
    np.testing.assert_allclose(verdict.distance, nearest, 1e-3, atol=2)
    found, _ = vote.nearest(queries, 3)
    np.testing.assert_array_equal(found, np.argsort(cdist(queries, vote.points()))[:, :3])
