"""A few labelled pictures make a new version."""

import numpy as np
import pytest

import eigendigits
from eigendigits.errors import LimitError, RegistryError
from tests.support.commands import cli
from tests.support.dataset_files import write_folders


def test_each_taught_picture_gets_its_label_even_against_a_confident_answer(bundled, small):
    images, wrong = small.x_test[:40], ((small.y_test[:40] + 3) % 10).astype(str)
    assert np.median(bundled.classify(images).confidence) > 0.999
    taught = eigendigits.teach(images, wrong, model=bundled)
    assert taught.classify(images).label.tolist() == wrong.tolist()
    np.testing.assert_array_equal(taught.embed(images), bundled.embed(images))


def test_a_training_image_can_be_relabelled_and_the_latest_lesson_holds(bundled, small):
    image = small.x_train[:1]
    once = eigendigits.teach(image, ["8"], model=bundled)
    twice = eigendigits.teach(image, ["2"], model=once)
    assert [model.classify(image).label[0] for model in (once, twice)] == ["8", "2"]


def test_the_command_prints_before_and_after_and_names_a_new_class(small, tmp_path, bundled):
    lesson = write_folders(tmp_path / "lesson", small.x_test[:3], ["7", "2", "stroke"])
    printed = cli("teach", lesson).out
    assert "digits@1 read 2 of these 3" in printed
    assert "digits@2 reads 3" in printed
    assert "New classes: stroke" in printed
    assert eigendigits.load().version == 1
    assert eigendigits.load("digits@2").record.parent.digest == bundled.digest


def test_a_version_that_waits_for_promotion_is_pointed_out(small, tmp_path):
    lesson = write_folders(tmp_path / "lesson", small.x_test[:2], ["7", "2"])
    assert "waiting" not in cli("teach", lesson).err
    assert "digits@2 is waiting for promotion" in cli("teach", lesson, "--promote").err
    assert eigendigits.load().version == 3
    assert "waiting" not in cli("teach", lesson).err


def test_only_mislabelled_pictures_are_named(small, tmp_path):
    warned = cli("teach", write_folders(tmp_path / "lesson", small.x_test[:3], "751")).err
    assert "1 of 3 pictures" in warned
    assert "001.png (labelled 5, read as 2)" in warned


@pytest.mark.filterwarnings("ignore:.*waiting for promotion")
def test_promotion_never_drops_what_another_run_taught(small, bundled):
    def teach(row, model, promote=True):
        rows = slice(row, row + 1)
        return eigendigits.teach(
            small.x_test[rows], small.y_test[rows], model=model, promote=promote
        )

    teach(0, bundled)
    for stale in (bundled, "digits@3"):
        with pytest.raises(RegistryError, match="stored but not promoted"):
            teach(1, stale)
    assert eigendigits.load().version == 2
    teach(2, teach(1, "digits", promote=False))
    assert eigendigits.load().record.data.taught == 3


def test_the_validation_figure_of_a_taught_version_is_marked_as_inherited(small):
    eigendigits.teach(small.x_test[:1], small.y_test[:1])
    versions = [line for line in cli("models", "list").out.splitlines() if "digits@" in line]
    assert ["inherited" in line for line in versions] == [False, True]


def test_a_whole_dataset_is_sent_to_train(bundled, small):
    with pytest.raises(LimitError, match="use `train`"):
        eigendigits.teach(np.tile(small.x_train, (15, 1, 1)), [0] * 10_500, model=bundled)
