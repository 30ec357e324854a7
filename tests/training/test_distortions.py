"""Distorted copies, photographed print, and folds that hold whole writers out."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy import ndimage

import eigendigits
from eigendigits.datasets import read_dataset
from eigendigits.training import distortions
from eigendigits.training.fitting import folds_by_writer
from eigendigits.training.styles import photograph_print
from tests.support.commands import cli
from tests.support.dataset_files import write_folders

NEAREST = {"steps": [{"name": "pca", "components": 20}], "classifier": {"name": "knn"}}
BY_WRITER = NEAREST | {"trust": {"wrong_for_new_writers": 0.1}}


def test_copies_differ_and_are_still_read_as_their_originals(bundled, small):
    copies = distortions.distort(small.x_test, np.random.default_rng(0))
    assert np.abs(copies - small.x_test.astype(int)).mean(axis=(1, 2)).min() > 2
    assert (
        np.mean(bundled.classify(copies, normalize="never").label == small.y_test.astype(str))
        > 0.97
    )


@given(st.integers(8, 30), st.integers(8, 30))
def test_with_no_strength_a_copy_stays_in_its_place(height, width):
    image = np.zeros((1, height, width), np.uint8)
    image[0, 2:5, 3:6] = 255
    (copy,) = distortions.distort(image, np.random.default_rng(0), strength=0)
    assert ndimage.center_of_mass(copy) == pytest.approx((3, 4), abs=0.01)


def test_copies_make_a_few_examples_go_further(small):
    def errors(recipe):
        model = eigendigits.train(small.x_train, small.y_train, recipe=recipe, per_class=8)
        return np.sum(model.classify(small.x_test).label != small.y_test.astype(str))

    assert errors(NEAREST | {"distortions": {"copies": 30}}) < 0.8 * errors(NEAREST)


def test_a_copy_never_vouches_for_its_held_out_original(small):
    labels = np.random.default_rng(0).integers(0, 10, 300)
    recipe = NEAREST | {"distortions": {"copies": 4, "strength": 0.05}}
    model = eigendigits.train(small.x_test, labels, recipe=recipe)
    assert model.record.validation.error_rate > 0.8
    neighbors = model.classify(small.x_test[:20], neighbors=3).neighbors
    assert [{n.index for n in found} for found in neighbors] == [{row} for row in range(20)]


def test_photographed_print_is_broader_than_writing_and_still_legible(bundled, small):
    images, labels = photograph_print((28, 28), 100, np.random.default_rng(1))
    assert len(images) > 90
    assert images.mean() > 1.2 * small.x_test.mean()
    assert np.mean(bundled.classify(images, normalize="never").label == labels) > 0.9


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(-1, 6)), min_size=1), st.integers(2, 6))
def test_no_writer_is_on_both_sides_of_a_fold_and_every_class_stays_known(rows, count):
    labels, writers = np.array([*rows, (0, 7), (0, 8)]).T
    everyone, rng = np.ones(len(labels), bool), np.random.default_rng(0)
    folds = folds_by_writer(labels, everyone, writers, count, rng)
    held = np.concatenate([labels[:0], *folds])
    assert len(set(held)) == len(held)
    for fold in folds:
        assert set(labels[fold]) <= set(np.delete(labels, fold))
        others = np.setdiff1d(held, fold)
        assert set(writers[fold]) & set(writers[others]) <= {-1}


def test_validation_by_writer_does_not_flatter(small, tmp_path):
    """Each writer repeats one picture under a label of their own, which only they can predict."""
    writers = np.arange(200) // 10
    np.savez(tmp_path / "d.npz", x=small.x_test[writers], y=writers % 2, writers=writers)
    mixed, apart = (
        eigendigits.train(tmp_path / "d.npz", recipe=recipe | {"steps": []}).record.validation
        for recipe in (NEAREST, BY_WRITER)
    )
    assert (mixed.error_rate, mixed.new_writers) == (0, None)
    assert (apart.new_writers.writers, apart.new_writers.held_out) == (20, 200)
    assert apart.new_writers.errors > 40


@pytest.mark.parametrize("listed", [False, True])
def test_a_file_name_or_a_column_says_who_wrote_a_picture(small, tmp_path, listed):
    names = ["1/w07-1.png", "1/w8-1.png", "2/w07-2.png", "2/whose.png"]
    for name, image in zip(names, small.x_test, strict=False):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        Image.fromarray(image).save(tmp_path / name)
    expected = ["Zoë", "Al", "Zoë", ""] if listed else ["w07", "w8", "w07", ""]
    if listed:
        rows = [f"{name},{name[0]},{who}" for name, who in zip(names, expected, strict=True)]
        (tmp_path / "labels.csv").write_text("\n".join(["file,label,Writer", *rows]), "utf-8")
    assert read_dataset(tmp_path, "train").writer_names().tolist() == expected


def test_a_folder_for_each_writer_names_them(small, tmp_path):
    for writer in "ann", "bob":
        write_folders(tmp_path / writer, small.x_test[:10], range(10))
    assert read_dataset(tmp_path, "train").writer_names().tolist() == ["ann"] * 10 + ["bob"] * 10


def test_the_figures_for_new_writers_are_shown():
    assert "# new writers" in cli("models", "show", "digits@1").out
