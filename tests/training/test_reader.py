"""Training, teaching and measuring a reader."""

import warnings
from dataclasses import replace
from itertools import count, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import ImageOps
from scipy.ndimage import label
from scipy.special import expit

import eigendigits
from eigendigits.errors import DatasetError, EigenDigitsWarning
from eigendigits.model.registry import Registry
from eigendigits.numerics.strokes import draw
from eigendigits.reading.confidence import Case, TextCalibration
from eigendigits.training.reader import checkpoints, glyphs
from eigendigits.training.reader.calibrating import Trial, calibrate
from tests.support.commands import cli
from tests.support.dataset_files import write_folders
from tests.support.lines import TINY_READER, printed, write_numbers

TEXTS = ["007", "-1.5", "2048", "3/4", "96"]


@pytest.fixture
def numbers(tmp_path):
    return write_numbers(tmp_path / "numbers", [printed(text) for text in TEXTS], TEXTS)


def quick_to_teach(reader, steps):
    settings = {"teaching_steps": steps, "script_fonts": (), "print_fonts": (), "per_template": 8}
    training = reader.recipe.training.model_copy(update=settings)
    return replace(reader, recipe=reader.recipe._replace(training=training))


def test_a_run_that_is_cut_short_resumes_to_the_same_reader(small, tmp_path, monkeypatch):
    write_folders(data := tmp_path / "digits", small.x_train, small.y_train)
    monkeypatch.setenv("EIGENDIGITS_THREADS", "2")
    whole = eigendigits.train(data, recipe=TINY_READER)
    monkeypatch.setenv("EIGENDIGITS_THREADS", "1")
    monkeypatch.setattr(checkpoints, "_SAVE_EVERY", 2)
    descend, taken = checkpoints.descend, []

    def interrupted(*arguments):
        for progress in descend(*arguments):
            taken.append(progress.step)
            if len(taken) == 5:
                raise KeyboardInterrupt
            yield progress

    monkeypatch.setattr(checkpoints, "descend", interrupted)
    with pytest.raises(KeyboardInterrupt):
        eigendigits.train(data, recipe=TINY_READER, name="mine")
    assert eigendigits.train(data, recipe=TINY_READER, name="mine").digest == whole.digest
    assert taken == [1, 2, 1, 2, 3, 3, 4]
    assert not list(Registry().root.glob(".checkpoints/*"))


def test_teaching_a_strange_hand_without_marks_keeps_the_marks(reader):
    def mirrored(text):
        return ImageOps.mirror(printed(text[::-1]))

    rng = np.random.default_rng(0)
    texts = rng.permutation(["".join(digits) for digits in product("3479", repeat=3)]).tolist()
    pictures = [mirrored(text) for text in texts]
    with warnings.catch_warnings(action="ignore", category=EigenDigitsWarning):
        taught = eigendigits.teach(pictures[:49], texts[:49], model=quick_to_teach(reader, 40))
    before, after = (
        eigendigits.evaluate(pictures[49:], texts[49:], model=model, format="digits").correct
        for model in (reader, taught)
    )
    assert before <= 3 < 12 <= after
    assert taught.read(printed("-12.5")).text == "-12.5"
    assert (taught.version, eigendigits.load("numbers").version) == (2, 1)


def test_the_commands_teach_promote_compare_and_report(reader, numbers, tmp_path):
    Registry().store(quick_to_teach(reader, 2), "mine")
    taught = cli("teach", numbers, "--model", "mine", "--promote", "--json").json
    assert (taught["version"], taught["current"], taught["correct_after"]) == (2, True, 5)

    (numbers / "labels.csv").write_text(
        "File;Text\r\n0.png;007\r\n1.png;\u22121.5\r\n2.png;2049\r\n"
    )
    report, table = tmp_path / "report.html", tmp_path / "answers.csv"
    options = ["--against", "numbers", "--report", report, "--output", table]
    run = cli("evaluate", numbers, "--model", "mine", *options, "--json")
    assert (run.json["total"], run.json["correct"], run.json["against"]["mended"]) == (3, 2, [])
    assert run.json["character_error_rate"] == 1 / 11
    assert "trained on these pictures" in run.err
    assert "<b>2049</b> read as <b>2048</b>" in report.read_text()
    assert ",007,007," in table.read_text()
    assert "character error" in cli("evaluate", numbers, "--model", "numbers").out


def test_numbers_alone_are_trained_from_the_bundled_reader(reader, numbers):
    trained = eigendigits.train(numbers, recipe=quick_to_teach(reader, 2).recipe, promote=True)
    assert eigendigits.load("numbers").identity == trained.identity
    assert trained.read(printed("2048")).text == "2048"
    with pytest.raises(eigendigits.EigenDigitsError, match="give datasets of single digits too"):
        eigendigits.train(numbers, recipe=TINY_READER)


def test_format_digits_takes_the_marks_out_of_labels_and_readings(reader, numbers):
    evaluation = eigendigits.evaluate(numbers, model=reader, format="digits")
    assert evaluation.outcomes.truths == ["007", "15", "2048", "34", "96"]
    assert evaluation.correct == 5


def test_a_bad_text_and_every_unreadable_picture_are_named(reader, numbers):
    for name in "1.png", "3.png":
        (numbers / name).write_bytes(b"")
    with pytest.raises(eigendigits.EigenDigitsError, match=r"1\.png.*3\.png.*--skip-unreadable"):
        eigendigits.teach(numbers, model=reader)
    with pytest.warns(EigenDigitsWarning, match="skipped"):
        assert eigendigits.evaluate(numbers, model=reader, skip_unreadable=True).total == 3
    (numbers / "labels.csv").write_text("file,text\n0.png,1.2E+11\n")
    with pytest.raises(DatasetError, match=r"0\.png has the text '1\.2E\+11', which has 'E'"):
        eigendigits.teach(numbers, model=reader)


def test_calibration_finds_how_overconfident_the_probabilities_are_in_each_case():
    rng, tried = np.random.default_rng(0), []
    wanted = {Case(0, 0): (0.5, -1), Case(1, 2): (1.3, 1)}
    for case, (slope, intercept) in wanted.items():
        odds = rng.normal(1, 3, 6000)
        right = rng.random(len(odds)) < expit(slope * odds + intercept)
        tried += [Trial(case, *pair) for pair in zip(expit(odds), right, strict=True)]
    trust, validation = calibrate(TextCalibration(), tried, "")
    for case, coefficients in (wanted | {Case(2, 0): (1, 0)}).items():
        np.testing.assert_allclose(trust.coefficients[case], coefficients, atol=0.1)
    assert validation.calibration_error < 0.03


def test_labels_may_be_typed_as_the_numbers_are_written(reader):
    labels = ["(87.81)", "$1,054.24", "779 g", "3½", "12,5"]
    pictures = [printed(text) for text in ("-87.81", "1054.24", "779", "3.5", "12.5")]
    evaluation = eigendigits.evaluate(pictures, labels, model=reader, format="number")
    assert evaluation.outcomes.truths == ["-87.81", "1054.24", "779", "3.5", "12,5"]
    assert evaluation.correct == 5


def test_teaching_says_how_far_it_is_without_a_terminal(reader, numbers, monkeypatch):
    Registry().store(quick_to_teach(reader, 4), "mine")
    monkeypatch.setattr("eigendigits.cli.output.monotonic", count(step=60).__next__)
    said = cli("teach", numbers, "--model", "mine").err
    assert all(f"Training the recognizer: {share}%" in said for share in (25, 50, 75))
    assert "Measuring" in said


def test_thinning_keeps_a_digits_pieces_and_holes(small):
    def topology(shape):
        return label(shape, np.ones((3, 3)))[1], label(~shape)[1]

    for shape in np.pad(small.x_test[:50] > 127, ((0, 0), (1, 1), (1, 1))):
        skeleton = glyphs.thin(shape)
        assert topology(skeleton) == topology(shape)
        assert skeleton.sum() < shape.sum()
        assert not (skeleton & ~shape).any()


@given(st.lists(st.floats(-5, 25), min_size=4, max_size=4), st.floats(0.5, 4))
def test_a_stroke_inks_the_pixels_within_its_radius(ends, radius):
    points = np.linspace(ends[:2], ends[2:], 2000)
    y, x = np.indices((20, 20))[..., None] + 0.5
    distances = np.hypot(x - points[:, 0], y - points[:, 1]).min(axis=2)
    drawn = draw(np.array([[*ends, radius, 1]]), 20, 20)
    np.testing.assert_allclose(drawn, (radius + 0.5 - distances).clip(0, 1), atol=0.02)
