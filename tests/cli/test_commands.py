"""The commands that train, evaluate and classify."""

import csv
import subprocess
import sys
import tomllib

import numpy as np
import pytest
from PIL import Image
from sklearn.metrics import confusion_matrix

from tests.support.commands import cli
from tests.support.data import FIXTURES, ROOT
from tests.support.dataset_files import write_folders

DIGITS = FIXTURES / "mnist.npz"


def test_training_prints_one_json_document_and_progress_apart(tmp_path):
    options = ["--name", "mine", "--models", tmp_path / "elsewhere", "--json"]
    run = cli("train", DIGITS, "--recipe", "eigendigits", "--per-class", 10, *options)
    assert (run.json["version"], run.json["components"]) == (1, 24)
    assert "Fitting" in run.err
    listed = cli("models", "list", *options[2:]).json["models"]
    assert [(model["name"], model["current"]) for model in listed] == [
        ("digits", True),
        ("mine", True),
        ("numbers", True),
    ]


def test_a_shown_recipe_trains_the_same_model(tmp_path):
    first = cli("train", DIGITS, "--recipe", "compact", "--name", "mine", "--json").json
    (tmp_path / "shown.toml").write_text(cli("models", "show", "mine").out)
    again = cli("train", DIGITS, "--recipe", tmp_path / "shown.toml", "--promote", "--json").json
    assert (again["digest"], again["current"]) == (first["digest"], True)


def test_evaluation_counts_as_scikit_learn_does(small):
    model = ["--model", "mine", "--limit", 200]
    cli("train", DIGITS, "--recipe", "eigendigits", "--per-class", 5, "--name", "mine")
    read = [int(r["label"]) for r in cli("classify", DIGITS, *model, "--json").json["results"]]
    expected = confusion_matrix(small.y_test[:200], read)
    summary = cli("evaluate", DIGITS, *model, "--json").json
    assert summary["confusion"] == expected.tolist()
    assert (summary["total"], summary["correct"]) == (200, expected.trace())
    assert summary["by_class"]["4"]["error_rate"] == pytest.approx(
        1 - expected[4, 4] / expected[4].sum()
    )
    assert f"{expected.trace()} of 200 correct" in cli("evaluate", DIGITS, *model).out


def test_evaluating_on_the_training_data_is_warned_of():
    assert "trained on these images" in cli("evaluate", DIGITS, "--split", "train").err
    assert "warning" not in cli("evaluate", DIGITS).err


def test_files_folders_and_datasets_get_the_answers_of_python(bundled, small, tmp_path):
    folder = write_folders(tmp_path / "scans", small.x_test[:5], ["page"] * 5)
    run = cli("classify", folder / "page" / "000.png", folder, DIGITS, "--limit", 5, "--json")
    expected = bundled.classify(small.x_test[[0, *range(5), *range(5)]])
    found = [(r["label"], r["confidence"], r["status"]) for r in run.json["results"]]
    assert found == [(a.label, a.confidence, a.status) for a in expected]


def test_an_unreadable_file_is_reported_and_the_rest_are_written(small, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Image.fromarray(small.x_test[0]).save("=cmd.png")
    (tmp_path / "cut.png").write_bytes((tmp_path / "=cmd.png").read_bytes()[:60])
    run = cli("classify", "cut.png", "gone.png", "=cmd.png", "--output", "out.csv")
    assert (run.status, run.err.count("error: ")) == (2, 2)
    rows = csv.DictReader((tmp_path / "out.csv").read_text("utf-8-sig").splitlines())
    assert [(row["source"], row["label"], row["status"]) for row in rows] == [
        ("cut.png", "", "error"),
        ("gone.png", "", "error"),
        ("'=cmd.png", "7", "ok"),
    ]


@pytest.mark.parametrize(
    "command",
    [
        ["train", "--recipe", "eigenfaces"],
        ["teach"],
        ["evaluate"],
        ["cluster", "--clusters", 2],
        ["classify"],
        ["audit", "--recipe", "eigenfaces"],
        ["tune", "--grid", "grid.toml"],
    ],
    ids=lambda command: command[0],
)
def test_every_unreadable_picture_is_named_and_may_be_skipped(
    small, tmp_path, monkeypatch, command
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "grid.toml").write_text('[classifier]\nname = "knn"\n')
    folder = write_folders(tmp_path / "scans", small.x_test[:20], small.y_test[:20])
    bad = [folder / "0" / "0-cut.png", folder / "9" / "empty.jpg", folder / "notes.txt"]
    for file in bad:
        file.write_bytes((folder / "7" / "000.png").read_bytes()[: 60 * (file == bad[0])])
    runs = [cli(*command, folder), cli(*command, folder, "--skip-unreadable")]
    assert [run.status for run in runs] == [2, 0]
    assert all(str(file) in run.err for run in runs for file in bad)


def test_skipped_pictures_are_in_no_figure(small, tmp_path):
    folder = write_folders(tmp_path / "scans", small.x_test[:5], small.y_test[:5])
    (folder / "1" / "002.png").write_text("not a picture")
    summary = cli("evaluate", folder, "--skip-unreadable", "--json", "--json").json
    assert (summary["total"], summary["correct"], summary["skipped_files"]) == (4, 4, 1)


def test_the_version_is_the_projects():
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert cli("--version")[:2] == (0, f"eigendigits {version}\n")


def test_labels_restricts_the_answer():
    results = cli("classify", DIGITS, "--limit", 2, "--labels", "1, 2", "--json").json["results"]
    assert [result["status"] == "ok" for result in results] == [False, True]
    assert {result["label"] for result in results} <= {"1", "2"}


def test_a_label_cannot_steer_the_terminal(small, tmp_path):
    labels = np.where(small.y_train == 0, "\x1b[2J", small.y_train.astype(str))
    np.savez(tmp_path / "odd.npz", x=small.x_train, y=labels)
    cli("train", tmp_path / "odd.npz", "--recipe", "eigendigits", "--promote")
    printed = cli("evaluate", tmp_path / "odd.npz").out
    assert "\x1b" not in printed
    assert r"\x1b[2J" in printed


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["train", "nowhere"], "nowhere cannot be read"),
        (["train", DIGITS, "--recipe", "best"], "neither a file nor a preset (compact, default"),
        (["train", DIGITS, "--name", "../x"], "not a model name"),
        (["train", __file__], "is not a dataset"),
        (["evaluate", DIGITS, "--model", "digits@7"], "no version 7"),
        (["classify", DIGITS, "--labels", "1,x"], "labels names 'x'"),
        (["classify", DIGITS, "--output", DIGITS], "would overwrite"),
        (["classify", DIGITS, "--output", "nowhere/out.csv"], "cannot write nowhere"),
        (["evaluate", DIGITS, "--model", "a", "--model=b"], "--model is given more than once"),
        (["models", "list", "--models", "a", "--models", "b"], "more than once (a, b)"),
        (["train", DIGITS, "--models", "s3://bucket/models"], "s3://… is a URL"),
        (["train", "gs://bucket/digits"], "is a URL"),
        (["train", "nowhere", "--models", DIGITS / "models"], "cannot write"),
        (["classify", DIGITS, "--output", "out.ods"], "would hold CSV"),
        (["evaluate", DIGITS, "--report", "out.pdf"], "would hold HTML"),
        (["models", "promote", "digits"], "name the version"),
        (["models", "rollback", "digits"], "current before"),
    ],
)
def test_a_mistake_gets_one_line_and_status_2(arguments, cause):
    run = cli(*arguments)
    assert (run.status, run.out) == (2, "")
    assert run.err.splitlines()[-1].startswith("error: ")
    assert cause in run.err


def test_an_invisible_mistake_in_a_recipe_is_shown(tmp_path):
    (tmp_path / "mine.toml").write_text('[classifier]\nname =\xa0"knn"\n', "utf-8")
    assert r"name =\xa0" in cli("train", DIGITS, "--recipe", tmp_path / "mine.toml").err


def test_help_does_not_wait_for_the_numerical_libraries():
    check = "import sys, eigendigits.cli; sys.exit('numba' in sys.modules)"
    assert subprocess.call([sys.executable, "-c", check]) == 0
