"""`reproduce` sets our figures beside the published ones."""

import shutil

import numpy as np
import pytest

from tests.support.commands import cli


def rows_of(document, name):
    (experiment,) = (each for each in document["experiments"] if each["name"] == name)
    return experiment["rows"]


def test_mnist_gives_the_published_counts_and_breuels_errors(data, registry):
    document = cli("reproduce", data / "mnist", "--json", "--models", registry).json
    classic, deskewed = rows_of(document, "classic"), rows_of(document, "deskewed")
    for side in ("published", "our"):
        assert [row[f"{side}_correct"] for row in classic] == [1706, 1932, 2158, 2310, 3840, 2468]
        assert [100 * row[f"{side}_error"] for row in deskewed] == pytest.approx(
            [24.14, 13.59, 8.30, 7.12, 7.57, 7.53, 7.62], abs=0.4
        )
    assert [row["our_components"] for row in classic] == [15, 24, 37, 49, 49, 79]
    assert not registry.exists()


def test_orl_gives_the_same_figure_split_or_as_first_published(data, tmp_path):
    for split in ("train", "test"):
        shutil.copytree(data / "orl" / split, tmp_path / "faces", dirs_exist_ok=True)
    (row,) = rows_of(cli("reproduce", data / "orl", "--json").json, "eigenfaces")
    assert row["our_error"] <= 0.11
    whole = cli("reproduce", tmp_path / "faces").out
    assert whole.split()[-2:] == ["10.50%", f"{row['our_error']:.2%}"]


def test_half_of_orl_is_not_measured_against_itself(data):
    assert "not a dataset with published figures" in cli("reproduce", data / "orl" / "train").err


def test_other_data_is_told_what_is_needed(small, tmp_path):
    np.savez(tmp_path / "few.npz", **small._asdict())
    run = cli("reproduce", tmp_path / "few.npz")
    assert (run.status, run.out) == (2, "")
    assert "all of MNIST" in run.err
    assert "ORL" in run.err


def test_an_unreadable_face_is_named_and_may_be_skipped(data, tmp_path):
    faces = shutil.copytree(data / "orl", tmp_path / "orl", copy_function=shutil.copyfile)
    bad = [next(faces.glob(f"{split}/*/*")) for split in ("train", "test")]
    for file in bad:
        file.write_bytes(file.read_bytes()[:60])
    stopped, done = cli("reproduce", faces), cli("reproduce", faces, "--skip-unreadable", "--json")
    assert stopped.status == 2
    assert all(str(file) in run.err for run in (stopped, done) for file in bad)
    assert done.json["experiments"][0]["rows"][0]["our_error"] < 0.15
