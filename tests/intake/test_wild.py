"""The bundled model on other people's pictures, none of which it was trained on."""

import numpy as np
import pytest

from tests.support import pictures, samples
from tests.support.data import need


@pytest.fixture(scope="module")
def wild(bundled, data):
    """For each file: whether it is read right, whether it is `ok`, and its source."""
    files, sources = samples.wild(data)
    answers = bundled.classify([file.read_bytes() for file in files.pictures])
    return answers.label == files.labels, answers.status == "ok", sources


@pytest.mark.parametrize("half", [0, 1], ids=["tuned on", "held out"])
def test_each_half_of_the_wild_pictures_is_read(wild, half):
    right, _, _ = wild
    assert right[half::2].mean() >= 0.985


def test_no_source_of_wild_pictures_is_read_badly(wild):
    right, _, sources = wild
    shares = {source: right[sources == source].mean() for source in set(sources)}
    assert min(shares.values()) >= 0.96, shares


def test_most_wild_pictures_are_ok_and_those_are_right(wild):
    right, ok, _ = wild
    assert ok.mean() >= 0.9
    assert right[ok].mean() >= 0.997


def test_digits_printed_in_twenty_common_fonts_are_read(bundled):
    fonts = pictures.font_files()
    need(len(fonts) == 20, "the fonts that docs/pictures.md lists")
    sample = samples.printed(fonts)
    assert np.mean(bundled.classify(sample.pictures).label == sample.labels) >= 0.99


def test_digits_from_envelopes_are_read(bundled, data):
    with np.load(data / "usps" / "usps.npz") as usps:
        wrong = bundled.classify(usps["x_test"]).label != usps["y_test"].astype(str)
    assert wrong.mean() <= 0.02
