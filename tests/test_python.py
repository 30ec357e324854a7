"""What `import eigendigits` offers."""

import re
from dataclasses import astuple

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import eigendigits
from tests.support.data import ROOT

LAYERS = [
    {"cli"},
    {"api", "training"},
    {"model", "datasets"},
    {"steps", "classifiers", "intake"},
    {"numerics"},
]


def test_the_public_names_are_these():
    names = "Answer Answers EigenDigitsError EigenDigitsWarning Model Reader Reading Reconstruction"
    assert eigendigits.__all__ == [*names.split(), "evaluate", "load", "teach", "train"]
    assert [getattr(eigendigits, name).__name__ for name in eigendigits.__all__] == (
        eigendigits.__all__
    )


@pytest.mark.parametrize("layer", sorted(set().union(*LAYERS)))
def test_a_layer_imports_only_those_below_it(layer):
    files = (ROOT / "service" / "eigendigits" / layer).rglob("*.py")
    imported = set(re.findall(r"from eigendigits\.(\w+)", "".join(f.read_text() for f in files)))
    height = next(n for n, names in enumerate(LAYERS) if layer in names)
    assert imported.intersection(set().union(*LAYERS[: height + 1])) <= {layer}


def test_an_array_a_path_bytes_and_a_pillow_image_get_one_answer(bundled, small, tmp_path):
    image, path = small.x_test[0], tmp_path / "7.png"
    Image.fromarray(image).save(path)
    forms = [image.ravel(), image.tolist(), image / 255, path, str(path), path.read_bytes()]
    forms += [Image.fromarray(image), np.dstack([image] * 3)]
    expected = bundled.classify(image)
    assert astuple(expected)[:3] == ("7", pytest.approx(1, abs=0.01), "ok")
    assert [bundled.classify(form) for form in forms] == [expected] * len(forms)
    assert list(bundled.classify(forms)) == [expected] * len(forms)


@given(st.lists(st.integers(0, 299), min_size=1, max_size=200))
def test_an_answer_does_not_depend_on_the_rest_of_its_batch(bundled, small, rows):
    together, weights = bundled.classify(small.x_test[rows]), bundled.embed(small.x_test[rows])
    for place in (0, len(rows) // 2, -1):
        assert together[place] == bundled.classify(small.x_test[rows[place]])
        np.testing.assert_array_equal(weights[place], bundled.embed(small.x_test[rows[place]]))


def test_a_batch_holds_arrays_and_can_be_indexed(bundled, small):
    answers = bundled.classify(small.x_test[:5], top=2)
    assert answers.label.tolist() == ["7", "2", "1", "0", "4"]
    assert answers.confidence.shape == answers.status.shape == (5,)
    assert [answer.top[0].label for answer in answers[3:]] == ["0", "4"]
    with pytest.raises(IndexError):
        answers[5]


def test_weights_are_the_centred_pixels_times_the_components(bundled, small):
    weights = bundled.embed(small.x_test)
    expected = (small.x_test.reshape(300, -1) - bundled.mean) @ bundled.components
    assert weights.dtype == np.float32
    np.testing.assert_allclose(weights, expected, atol=0.01)
    np.testing.assert_array_equal(bundled.embed(small.x_test[0], components=9), weights[0, :9])


def test_weights_rebuild_what_their_images_do_and_more_of_them_do_better(bundled, small):
    errors = []
    for count in (1, 10, 40, 128):
        rebuilt = bundled.reconstruct(small.x_test, components=count)
        weights = bundled.embed(small.x_test, components=count)
        np.testing.assert_array_equal(bundled.reconstruct(weights=weights).image, rebuilt.image)
        gaps = rebuilt.image - small.x_test.astype(float)
        np.testing.assert_allclose(rebuilt.error, np.sqrt((gaps**2).mean(axis=(1, 2))))
        errors.append(rebuilt.error)
    assert (np.diff(errors, axis=0) < 0).all()


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda m, x: m.classify(x.ravel()[1:]), "783 values"),
        (lambda m, x: m.classify(x * np.nan), "value nan"),
        (lambda m, x: m.classify([]), "empty"),
        (lambda m, x: m.classify(None), "expected 784"),
        (lambda m, x: m.classify("no-such.png"), "no-such.png cannot be read"),
        (lambda m, x: m.classify(x, top=-1), "top is -1"),
        (lambda m, x: m.classify(x, normalize="yes"), "auto, always or never"),
        (lambda m, x: m.embed(x, components=999), "has 1 to 128"),
        (lambda m, x: m.embed(x, space="other"), "pixels or classifier"),
        (lambda m, x: m.reconstruct(x, weights=[1]), "either images or weights"),
        (lambda m, x: m.reconstruct(weights=[np.inf]), "finite"),
        (lambda m, x: eigendigits.train(x[None]), "images and their labels"),
    ],
)
def test_a_mistake_raises_the_packages_own_error(bundled, small, call, cause):
    with pytest.raises(eigendigits.EigenDigitsError, match=cause):
        call(bundled, small.x_test[0])
