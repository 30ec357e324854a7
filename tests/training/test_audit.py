"""`audit` finds the wrong labels and copies that were planted."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from eigendigits.training.duplicates import originals
from tests.support.commands import cli
from tests.support.dataset_files import write_folders


def audit(data, *options):
    return cli("audit", data, "--recipe", "compact", *options, "--json")


def test_planted_labels_come_first_with_the_right_ones_suggested(mnist, tmp_path):
    rng, truth = np.random.default_rng(0), mnist.y_train[:2000]
    planted, labels = rng.choice(2000, 40, replace=False), truth.copy()
    labels[planted] = (truth[planted] + rng.integers(1, 10, 40)) % 10
    np.savez(tmp_path / "d.npz", x=mnist.x_train[:2000], y=labels)
    first = cli("audit", tmp_path / "d.npz", "--json").json["suspects"][:50]
    found = [suspect for suspect in first if suspect["index"] in planted]
    assert len(found) >= 38
    assert all(suspect["label"] == str(labels[suspect["index"]]) for suspect in found)
    assert sum(suspect["suggested"] == str(truth[suspect["index"]]) for suspect in found) >= 37


def test_copies_cannot_vouch_for_each_others_label(small, tmp_path):
    rows = [*range(300), 0, 0, 0, 0]
    labels = np.where(np.equal(rows, 0), 3, small.y_test[rows])
    np.savez(tmp_path / "d.npz", x=small.x_test[rows], y=labels)
    found = audit(tmp_path / "d.npz").json
    assert {suspect["index"] for suspect in found["suspects"][:6]} >= {0, 300, 301, 302, 303}
    assert [len(group["pictures"]) for group in found["duplicates"]] == [5]


def test_duplicates_are_found_across_splits_and_shown_by_name(small, tmp_path):
    data = tmp_path / "scans"
    write_folders(data / "train", small.x_train[:150], small.y_train[:150])
    write_folders(data / "test", small.x_test[:50], small.y_test[:50])
    Image.fromarray(small.x_train[0]).save(data / "test/5/again.jpg", quality=90)
    Image.fromarray(small.x_train[1]).save(data / "train/6/<b>.png")
    found = audit(data, "--output", tmp_path / "a.csv", "--report", tmp_path / "a.html").json
    conflict, leak = found["duplicates"]
    assert (conflict["identical"], conflict["conflicting"], conflict["across_splits"]) == (1, 1, 0)
    assert (leak["conflicting"], leak["across_splits"]) == (False, True)
    assert [p["source"] for p in leak["pictures"]] == [
        str(data / name) for name in ("train/5/000.png", "test/5/again.jpg")
    ]
    table, page = pd.read_csv(tmp_path / "a.csv"), (tmp_path / "a.html").read_text()
    assert table["source"][0] == found["suspects"][0]["source"] == str(data / "train/6/<b>.png")
    assert page.count("<img") == len(table) == len(found["suspects"]) + 4
    assert ">test/5/again.jpg<" in page
    assert "&lt;b&gt;.png" in page
    assert str(tmp_path) not in page
    assert audit(data, "--split", "test").json["total"] == 51


def test_a_label_that_only_one_picture_has_is_named(small, tmp_path):
    np.savez(tmp_path / "d.npz", x=small.x_test[:99], y=["seven", *map(str, small.y_test[1:99])])
    assert "d.npz:x[0] (seven)" in audit(tmp_path / "d.npz").err


@pytest.mark.parametrize("labels", ["7", "777", "123"])
def test_data_that_cannot_judge_itself_is_named_and_passes(small, tmp_path, labels):
    data = write_folders(tmp_path, small.x_test[: len(labels)], labels)
    done = audit(data, "--report", tmp_path / "a.html")
    assert (done.json["suspects"], done.err.count(".png (")) == ([], len(labels))
    assert "too few pictures" in done.err


@given(st.lists(st.integers(0, 40), min_size=1, max_size=60))
def test_each_copy_points_to_its_first_occurrence(small, rows):
    assert originals(small.x_test[rows]).tolist() == [rows.index(row) for row in rows]
