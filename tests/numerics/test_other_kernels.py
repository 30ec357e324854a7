"""The kernels of the other recipes, of training and of the final decision, against plain twins."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage, special

from eigendigits.classifiers.lvq import _STEEPNESS, _present
from eigendigits.intake.ink import Finding
from eigendigits.model.calibration import STATUSES, Calibration, Evidence
from eigendigits.numerics.eigen import _oja
from eigendigits.numerics.moments import centred
from eigendigits.steps.align import Align
from eigendigits.training.styles import _render

rngs = st.integers(0, 2**32 - 1).map(np.random.default_rng)


@given(rngs, st.integers(1, 3))
def test_aligning_takes_the_window_nearest_to_the_mean(rng, reach):
    image, mean = rng.random((2, 9, 7), np.float32)
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(image, reach, "edge"), (9, 7))
    [aligned] = Align(reach=reach).having(mean=mean).transform(image[None])
    least = ((windows - mean) ** 2).sum(axis=(2, 3)).min()
    assert ((aligned - mean) ** 2).sum() == pytest.approx(least, rel=1e-5)


@given(rngs)
def test_centring_shifts_the_centre_of_mass_by_whole_pixels(rng):
    image = np.zeros((20, 15), np.uint8)
    top, left = rng.integers(0, 10, 2)
    image[top : top + 6, left : left + 5] = rng.integers(1, 256, (6, 5))
    shift = np.subtract((10, 7.5), ndimage.center_of_mass(image))
    assert any(  # a shift of exactly a half may be rounded either way
        np.array_equal(centred(image[None])[0], np.roll(image, np.int64(np.rint(near)), (0, 1)))
        for near in (shift + 1e-6 * np.array(way) for way in [(1, 1), (1, -1), (-1, 1), (-1, -1)])
    )


@given(rngs)
def test_ojas_rule_turns_each_vector_towards_what_the_earlier_ones_leave(rng):
    samples, vectors = rng.standard_normal((2, 4, 6), np.float32)
    expected, variances = vectors.astype(float), np.ones(4)
    for n, x in enumerate(samples.astype(float)):
        for k, u in enumerate(expected):
            u /= np.linalg.norm(u)
            y = u @ x
            x -= y * u
            variances[k] += 0.01 * (y**2 - variances[k])
            u += 0.02 * (1 - n / 10) * y / variances[k] * x
    _oja(samples, vectors, values := np.ones(4, np.float32), 0, 10)
    np.testing.assert_allclose(vectors, expected, atol=1e-5)
    np.testing.assert_allclose(values, variances, rtol=1e-5)


@given(rngs)
def test_lvq_pulls_the_nearest_friend_and_pushes_the_nearest_rival(rng):
    points, centres = rng.standard_normal((2, 6, 5), np.float32)
    labels, order, expected = np.arange(6) % 3, rng.permutation(6), centres.astype(float)
    for n in order:
        distances = ((points[n] - expected) ** 2).sum(axis=1)
        friend = np.where(labels == labels[n], distances, np.inf).argmin()
        rival = np.where(labels != labels[n], distances, np.inf).argmin()
        near, far = distances[[friend, rival]]
        doubt = special.expit(_STEEPNESS * (near - far) / (near + far))
        step = 0.01 * 8 * doubt * (1 - doubt) / (near + far)
        expected[friend] += step * far * (points[n] - expected[friend])
        expected[rival] -= step * near * (points[n] - expected[rival])
    _present(points, labels, order, np.full(6, 0.01), centres, labels)
    np.testing.assert_allclose(centres, expected, atol=1e-4)


@given(rngs)
def test_a_stroke_inks_the_pixels_within_its_radius(rng):
    segments, radius = rng.uniform(2.5, 12, (3, 2, 2)), rng.uniform(0.5, 2)
    along = np.linspace(segments[:, 0], segments[:, 1], 400).reshape(-1, 2)
    y, x = np.indices((12, 10))[..., None]
    distances = np.hypot(x - along[:, 0], y - along[:, 1]).min(axis=2)
    [image] = _render(segments[None], np.array([radius]), 12, 10)
    np.testing.assert_allclose(image, 255 * (radius + 0.5 - distances).clip(0, 1), atol=2)


@given(rngs)
def test_the_decision_is_a_softmax_and_three_thresholds(rng):
    scores, novelty = rng.random((30, 4), np.float32), rng.random(30, np.float32)
    findings, tied = rng.choice(np.uint8([0, 0, 0, 1, 2]), 30), rng.random(30) < 0.2
    calibration = Calibration().having(
        temperature=0.1,
        ceiling=0.9,
        least_confidence=0.7,
        most_novelty=0.8,
        odd_classes=np.arange(4) == 3,
    )
    decision = calibration.decide(Evidence(scores, novelty, tied), findings)
    shares, best = special.softmax(scores / 0.1, axis=1), scores.argmax(axis=1)
    blank, odd = findings == Finding.BLANK, (findings == Finding.ODD) & (best != 3)
    reasons = [blank, odd | (novelty > 0.8), tied | (shares.max(axis=1) < 0.7)]
    expected = np.select(reasons, ["blank", "unfamiliar", "uncertain"], "ok")
    assert [STATUSES[code] for code in decision.status] == expected.tolist()
    np.testing.assert_array_equal(decision.choice, np.where(blank, -1, best))
    np.testing.assert_allclose(
        decision.shares, np.where(odd, 0.09, 0.9)[:, None] * shares, atol=1e-5
    )
