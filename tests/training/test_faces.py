"""The face recipes: pictures of any size, and classes with names."""

import tracemalloc

import numpy as np
import pytest
from PIL import Image

import eigendigits


@pytest.mark.parametrize(("preset", "most_wrong"), [("eigenfaces", 22), ("fisherfaces", 10)])
def test_five_orl_pictures_a_person_are_enough_to_name_the_other_200(data, preset, most_wrong):
    result = eigendigits.evaluate(
        data / "orl", model=eigendigits.train(data / "orl", recipe=preset)
    )
    assert result.total == 200
    assert result.total - result.correct <= most_wrong


@pytest.fixture(scope="module")
def portraits():
    """Eleven noisy 300×250 pictures of each of six smooth patterns, and whose they are."""
    rng = np.random.default_rng(0)
    coarse = rng.integers(50, 200, (6, 6, 5), np.uint8)
    smooth = np.array([Image.fromarray(pattern).resize((250, 300)) for pattern in coarse])
    pictures = np.tile(smooth, (11, 1, 1)) + rng.integers(20, size=(66, 300, 250), dtype=np.uint8)
    return pictures, ["Ada", "Émilie", "Emmy", "Grace Hopper", "Sofia", "王贞仪"] * 11


@pytest.mark.parametrize("preset", ["eigenfaces", "fisherfaces"])
def test_a_face_model_names_a_picture_of_another_size(portraits, preset):
    pictures, names = portraits
    eigendigits.train(pictures[6:], names[6:], recipe=preset, name="faces")
    larger = [Image.fromarray(picture).resize((400, 480)) for picture in pictures[:6]]
    assert eigendigits.load("faces").classify(larger).label.tolist() == names[:6]


def test_large_pictures_train_without_their_45_gb_covariance(portraits):
    pictures, names = portraits
    tracemalloc.start()
    try:
        model = eigendigits.train(pictures, names, recipe="eigenfaces")
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 500e6
    assert model.components.shape == (300 * 250, 65)
    np.testing.assert_array_equal(model.reconstruct(pictures[0]).image, pictures[0])
