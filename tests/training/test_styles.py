"""Generated digits in the styles that MNIST lacks."""

import numpy as np
import pytest
from PIL import Image, ImageDraw

import eigendigits
from eigendigits.training.styles import draw_styles

EUROPEAN = {
    "a 1 with a long upstroke": ("1", [[(25, 70), (68, 15), (66, 108)]]),
    "a 1 with a foot": ("1", [[(38, 40), (62, 15), (62, 105)], [(32, 105), (92, 105)]]),
    "a crossed 7": ("7", [[(30, 18), (88, 16), (56, 108)], [(44, 64), (98, 62)]]),
    "an open 4": ("4", [[(45, 14), (28, 72), (95, 72)], [(72, 44), (70, 108)]]),
    "a closed 4": ("4", [[(74, 108), (74, 14), (24, 76), (98, 76)]]),
    "a curled 9": (
        "9",
        [
            [(82, 26), (62, 14), (40, 24), (38, 46), (56, 56), (82, 40), (83, 20)],
            [(82, 40), (82, 84), (72, 103), (52, 108), (34, 97)],
        ],
    ),
    "a slashed 0": (
        "0",
        [
            [(60 + 29 * np.sin(t), 60 + 46 * np.cos(t)) for t in np.linspace(0, 2 * np.pi, 30)],
            [(84, 24), (36, 96)],
        ],
    ),
}


def recipe(per_template):
    return {
        "styles": {"per_template": per_template},
        "steps": [{"name": "deskew"}, {"name": "gradients"}, {"name": "pca", "components": 40}],
        "classifier": {"name": "knn"},
    }


def styles(seed, size=(28, 28)):
    return draw_styles(size, 5, np.random.default_rng(seed))


def drawn(strokes):
    image = Image.new("L", (120, 120), "white")
    for stroke in strokes:
        ImageDraw.Draw(image).line(stroke, "black", 4, "curve")
    return image


@pytest.mark.parametrize("style", EUROPEAN)
def test_the_bundled_model_reads_european_styles(bundled, style):
    label, strokes = EUROPEAN[style]
    answer = bundled.classify(drawn(strokes))
    assert (answer.label, answer.status) == (label, "ok")


def test_the_seed_decides_the_drawings_and_no_two_are_alike():
    images, _ = styles(0)
    np.testing.assert_array_equal(images, styles(0)[0])
    both = np.concatenate([images, styles(1)[0]])
    assert len(np.unique(both, axis=0)) == len(both)


@pytest.mark.parametrize("side", [28, 56])
def test_drawings_have_the_form_of_mnist(side):
    images, labels = styles(0, (side, side))
    assert set(labels) == set("0123456789")
    spans = np.maximum(*((images > 127).any(axis=axis).sum(axis=1) for axis in (1, 2)))
    assert np.median(spans) == pytest.approx(side * 20 / 28, abs=1)
    for places in np.indices((side, side)):
        centres = (images * places).sum(axis=(1, 2)) / images.sum(axis=(1, 2))
        assert abs(centres - side / 2).max() < 0.6


def test_a_model_that_never_saw_them_agrees_with_most_labels(small):
    images, labels = styles(0)
    plain = eigendigits.train(small.x_train, small.y_train, recipe=recipe(0))
    assert plain.record.data.generated == 0
    agrees = plain.classify(images).label == np.array(labels)
    assert agrees.mean() > 2 / 3  # not all: they are drawn because MNIST lacks such styles


def test_generated_prototypes_are_counted_apart_and_have_no_row(small):
    model = eigendigits.train(small.x_train, small.y_train, recipe=recipe(10))
    assert model.record.data.count == model.record.validation.held_out == 700
    assert model.record.data.generated > 0
    [nearest] = model.classify(drawn(EUROPEAN["a 1 with a foot"][1]), neighbors=1).neighbors
    assert (nearest.label, nearest.index) == ("1", None)


def test_styles_join_only_the_digits_that_the_data_has(small):
    chosen = np.isin(small.y_train, [1, 2, 3])
    model = eigendigits.train(small.x_train[chosen], small.y_train[chosen], recipe=recipe(10))
    assert model.classes == ("1", "2", "3")
    assert model.record.data.generated > 0


@pytest.mark.parametrize("names", ["abcdefghij", "3456789012"])
def test_styles_stay_out_when_the_classes_are_not_western_digits(small, names):
    model = eigendigits.train(
        small.x_train, np.array(list(names))[small.y_train], recipe=recipe(10)
    )
    assert model.record.data.generated == 0
