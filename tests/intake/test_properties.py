"""What is done to a picture of a clear digit on its way to us does not change its label."""

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from PIL import Image

from tests.support.pictures import encode

CHOICES = st.integers(0, 199)
MARGINS = st.tuples(st.integers(0, 150), st.integers(0, 150))


@pytest.fixture(scope="module")
def clear(bundled, small):
    """The 200 test digits of the fixture that the model is surest of, with MNIST's labels."""
    surest = np.argsort(-bundled.classify(small.x_test).confidence, kind="stable")[:200]
    return [(small.x_test[n], str(small.y_test[n])) for n in surest]


def test_inverting_keeps_the_label(bundled, clear):
    images, labels = zip(*clear, strict=True)
    assert tuple(bundled.classify(~np.array(images)).label) == labels


@given(CHOICES, MARGINS, MARGINS, st.booleans())
def test_padding_keeps_the_label(bundled, clear, choice, rows, columns, invert):
    image, label = clear[choice]
    padded = np.pad(image, (rows, columns))
    assert bundled.classify(~padded if invert else padded).label == label


@given(CHOICES, st.data())
def test_shifting_as_far_as_the_border_keeps_the_label(bundled, clear, choice, data):
    image, label = clear[choice]
    shift = [data.draw(st.integers(-inked.min(), 27 - inked.max())) for inked in image.nonzero()]
    assert bundled.classify(np.roll(image, shift, (0, 1))).label == label


@given(CHOICES, st.sampled_from([(0, 3), (-3, 1), (2, -3)]), st.booleans())
def test_a_digit_that_is_only_out_of_place_is_moved_back_unchanged(
    bundled, clear, choice, shift, invert
):
    image = clear[choice][0]
    moved = np.roll(np.pad(image, 3), shift, (0, 1))[3:-3, 3:-3]
    assume(moved.sum() == image.sum())
    sent = ~moved if invert else moved
    for source in sent, encode(Image.fromarray(sent), "PNG"):
        np.testing.assert_array_equal(bundled.prepare(source).images[0], image)


@given(CHOICES, st.integers(29, 1200), st.sampled_from(Image.Resampling))
def test_enlarging_keeps_the_label(bundled, clear, choice, side, resampling):
    image, label = clear[choice]
    assert bundled.classify(Image.fromarray(image).resize((side, side), resampling)).label == label


@given(CHOICES, st.sampled_from(["JPEG", "WEBP", "GIF"]), st.integers(20, 100), st.integers(28, 99))
def test_encoding_with_loss_keeps_the_label(bundled, clear, choice, kind, quality, side):
    image, label = clear[choice]
    file = encode(Image.fromarray(~image).resize((side, side)), kind, quality=quality)
    assert bundled.classify(file).label == label


@given(CHOICES, st.integers(0, 215), st.integers(40, 255))
def test_fading_keeps_the_label(bundled, clear, choice, darkest, contrast):
    image, label = clear[choice]
    faded = darkest + min(contrast, 255 - darkest) * (~image / 255)
    assert bundled.classify(faded.round().astype(np.uint8)).label == label
