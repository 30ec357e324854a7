"""A lone image replays recorded calls, and gets what it would in a batch."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import eigendigits
from tests.support.data import FIXTURES
from tests.support.stored_models import shrunk


def assert_same_alone(model, images, each=map):
    def alone(image):
        return model.classify(image, normalize="never", top=3)

    assert list(each(alone, images)) == list(model.classify(images, normalize="never", top=3))


@pytest.mark.parametrize("home", sorted(FIXTURES.glob("format-*/*/")), ids=lambda home: home.name)
def test_every_step_and_classifier_answers_a_lone_image_as_in_a_batch(home, small):
    assert_same_alone(eigendigits.load(home.name, home.parent), shrunk(small.x_test[:20]))


def test_with_no_options_too_and_whether_or_not_it_is_model_ready(bundled, small):
    images = [*small.x_test, 255 - small.x_test[0], small.x_test[1] // 9, 0 * small.x_test[0]]
    assert [bundled.classify(image) for image in images] == list(bundled.classify(images))


def test_threads_do_not_share_the_arrays_of_a_lone_image(bundled, small):
    with ThreadPoolExecutor(4) as pool:
        assert_same_alone(bundled, small.x_test, pool.map)


def test_a_model_that_has_answered_a_lone_image_can_be_pickled(bundled, small):
    first = bundled.classify(small.x_test[0])
    assert pickle.loads(pickle.dumps(bundled)).classify(small.x_test[0]) == first


def test_a_later_image_leaves_an_earlier_answer_as_it_was(bundled, small):
    first = bundled.classify(small.x_test[:1])
    bundled.classify(np.rot90(small.x_test[1]))
    assert (first[0].label, first[0].status) == ("7", "ok")
