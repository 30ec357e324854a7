"""What the shape and the numbers of an array mean, and which images pass untouched."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis.extra.numpy import array_shapes, arrays
from PIL import Image

from eigendigits import Answer
from eigendigits.errors import BadValueError
from eigendigits.intake.pictures import gather
from eigendigits.intake.preprocess import ImageSettings


@pytest.mark.parametrize(
    "shaped",
    [
        np.ravel,
        np.ndarray.tolist,
        np.asfortranarray,
        lambda image: image[..., None],
        lambda image: np.dstack([image] * 3),
        lambda image: np.dstack([image] * 3 + [np.full_like(image, 255)]),
        lambda image: image / 255,
        lambda image: image.astype(">f4"),
        lambda image: image.astype(np.int64),
    ],
)
def test_one_image_is_seen_alike_in_every_shape_and_scale(bundled, small, shaped):
    answer = bundled.classify(shaped(small.x_test[0]), seen=True)
    assert isinstance(answer, Answer)
    np.testing.assert_array_equal(answer.seen, small.x_test[0])


@pytest.mark.parametrize("shape", [(784,), (28, 28), (28, 28, 1), (1, 28, 28)])
@pytest.mark.parametrize("count", [1, 3, 28])
def test_a_batch_is_seen_alike_in_every_shape(bundled, small, shape, count):
    images = small.x_test[:count]
    answers = bundled.classify(images.reshape(count, *shape), seen=True)
    np.testing.assert_array_equal(answers.seen, images)


def test_scale_is_judged_image_by_image(bundled, small):
    mixed = small.x_test[:2] / np.array([1, 255])[:, None, None]
    np.testing.assert_array_equal(bundled.classify(mixed, seen=True).seen, small.x_test[:2])


@pytest.mark.parametrize("value", [-1, 256, -0.5, np.nan, np.inf, 1e300])
def test_a_value_out_of_range_is_refused_with_its_image(bundled, small, value):
    images = small.x_test[:3].astype(type(value))
    images[2, 5, 5] = value
    with pytest.raises(BadValueError, match=r"images\[2\] has the value"):
        bundled.classify(images)


@pytest.mark.parametrize("white", [1, 255, 65535])
@pytest.mark.parametrize("side", [28, 84])
def test_a_picture_that_resampling_made_overshoot_is_clipped(bundled, small, white, side):
    sharp = np.kron(small.x_test[0] > 127, np.ones((2, 2))).astype(np.float32) * white
    resized = np.array(Image.fromarray(sharp).resize((side, side), Image.Resampling.LANCZOS))
    assert resized.min() < 0 < white < resized.max()
    ours, clipped = bundled.prepare([resized, resized.clip(0, white) / white]).images
    assert abs(ours.astype(int) - clipped).max() <= 2
    assert bundled.classify(resized).label == "7"


def test_a_rounding_error_past_one_does_not_change_the_scale(bundled, small):
    image = small.x_test[0] / np.float32(255)
    image[image == 1] = np.nextafter(np.float32(1), 2)
    np.testing.assert_array_equal(bundled.classify(image, seen=True).seen, small.x_test[0])


@pytest.mark.parametrize("top", [1, 3, 16, 1023, 4095, 65535, 2**31 - 1])
@pytest.mark.parametrize("inverted", [False, True])
def test_integers_are_read_by_the_range_that_they_use(bundled, small, top, inverted):
    levels = np.rint(small.x_test[:5] / 255 * top).astype(np.min_scalar_type(top))
    answers = bundled.classify(top - levels if inverted else levels)
    assert answers.label.tolist() == small.y_test[:5].astype(str).tolist()


def test_a_black_frame_with_a_little_noise_is_blank(bundled):
    assert bundled.classify(np.random.default_rng(0).integers(0, 4, (90, 90))).status == "blank"


@pytest.mark.parametrize("count", [2, 10, 100])
@pytest.mark.parametrize("shape", [(784,), (28, 28)])
def test_images_along_the_last_axis_are_refused_with_the_cure(bundled, small, shape, count):
    columns = np.moveaxis(small.x_test[:count].reshape(count, *shape), 0, -1)
    with pytest.raises(BadValueError, match=rf"transpose it to \({count}, "):
        bundled.classify(columns)


@pytest.mark.parametrize("width", [200, 600])
def test_a_picture_of_784_rows_is_still_a_picture(bundled, small, width):
    page = np.zeros((784, width), np.uint8)
    page[300:384, 8:92] = small.x_test[0].repeat(3, 0).repeat(3, 1)
    assert bundled.classify(page).label == "7"


@pytest.mark.parametrize("method", ["classify", "answer", "embed", "reconstruct"])
def test_images_prepared_for_another_size_are_refused(bundled, small, method):
    other = ImageSettings(size=(56, 42)).prepare(gather(small.x_test[:2], (56, 42)))
    ours = bundled.prepare(small.x_test[:2])
    for prepared in other, ours._replace(findings=ours.findings[:1]):
        with pytest.raises(BadValueError, match=r"expected \(N, 28, 28\)"):
            getattr(bundled, method)(prepared)


@pytest.mark.parametrize("shape", [(783,), (2, 783), (0, 784), (3, 3), (2, 9, 9, 2), (1,) * 5])
def test_a_shape_that_is_no_picture_is_refused(bundled, shape):
    with pytest.raises(BadValueError, match="expected"):
        bundled.classify(np.zeros(shape))


def test_every_mnist_image_passes_untouched(bundled, mnist):
    for images in mnist.x_train, mnist.x_test:
        prepared = bundled.prepare(images)
        np.testing.assert_array_equal(prepared.images, images)
        assert not prepared.findings.any()


def test_an_image_of_the_models_size_that_is_unlike_mnists_is_reframed(bundled, small):
    seven = small.x_test[0]
    shifted = np.roll(seven, (-6, 5), (0, 1))
    rows, columns = np.indices(seven.shape)
    for seen in bundled.classify([shifted, 255 - shifted // 2], seen=True).seen:
        centre = np.average(rows, weights=seen), np.average(columns, weights=seen)
        assert centre == pytest.approx((14, 14), abs=0.5)
        assert seen.any(axis=1).sum() == 20
    np.testing.assert_array_equal(
        bundled.classify(shifted, normalize="never", seen=True).seen, shifted
    )


def test_the_callers_array_is_left_as_it_was(bundled, small):
    images = 255 - small.x_test[:4]
    bundled.classify(images)
    np.testing.assert_array_equal(images, 255 - small.x_test[:4])


def test_plain_intake_only_greys_and_resizes():
    red = np.broadcast_to(np.array([255, 0, 0], np.uint8), (40, 30, 3))
    prepared = ImageSettings(size=(12, 9), intake="plain").prepare(gather(red, (12, 9)))
    np.testing.assert_array_equal(prepared.images, np.full((1, 12, 9), round(0.299 * 255)))


def test_ink_is_framed_for_a_model_of_any_size(small):
    [seen] = ImageSettings(size=(56, 42)).prepare(gather(small.x_test[0], (56, 42))).images
    assert seen.shape == (56, 42)
    assert seen.any(axis=0).sum() == 42 * 20 / 28


@given(arrays(np.uint8, array_shapes(min_dims=2, max_dims=2, min_side=5, max_side=90)))
def test_any_picture_gets_an_answer_with_a_label_unless_it_is_blank(bundled, pixels):
    answer = bundled.classify(pixels)
    assert (answer.label is None) == (answer.status == "blank")
