"""`evaluate --against` and `--output`, and the thresholds of confidence."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy.stats import binomtest

import eigendigits
from eigendigits.identity import Identity
from eigendigits.training.outcomes import Comparison, Outcomes
from tests.support.commands import cli


@pytest.fixture
def digits(small, tmp_path):
    np.savez(tmp_path / "digits.npz", **small._asdict())
    return tmp_path / "digits.npz"


@pytest.fixture
def weak(small):
    """A stored model, of another size than the bundled one."""
    recipe = {"image": {"size": [12, 12]}, "classifier": {"name": "knn"}}
    return eigendigits.train(small.x_train[:100], small.y_train[:100], recipe=recipe, name="weak")


def outcomes(right):
    count, answers = len(right), ["007" if is_right else "7" for is_right in right]
    columns = range(count), ["f"] * count, ["007"] * count, answers, [1.0] * count, ["ok"] * count
    return Outcomes(Identity("m", 1, ""), *columns)


@given(st.integers(0, 60), st.integers(0, 60))
def test_the_test_is_scipys_exact_binomial(mended, broken):
    ours, theirs = [True] * mended + [False] * broken, [False] * mended + [True] * broken
    comparison = Comparison(outcomes([*ours, True, False]), outcomes([*theirs, True, False]))
    expected = binomtest(mended, mended + broken).pvalue if mended + broken else 1
    assert (len(comparison.mended), len(comparison.broken)) == (mended, broken)
    assert comparison.p_value == pytest.approx(expected)
    assert ("is better" in comparison.verdict) == (expected < 0.05 and mended > broken)
    assert ("is worse" in comparison.verdict) == (expected < 0.05 and mended < broken)


def test_against_lists_what_is_mended_and_broken(digits, small, bundled, weak):
    ours, theirs = (
        m.classify(small.x_test).label == small.y_test.astype(str) for m in (bundled, weak)
    )
    found = cli("evaluate", digits, "--against", "weak", "--json").json["against"]
    assert [row["index"] for row in found["mended"]] == np.flatnonzero(ours & ~theirs).tolist()
    assert [row["index"] for row in found["broken"]] == np.flatnonzero(theirs & ~ours).tolist()
    assert (found["correct"], found["significant"]) == (theirs.sum(), True)

    printed = cli("evaluate", digits, "--model", "weak", "--against", "digits@1").out
    assert f"breaks {len(found['mended'])}. It is worse" in printed
    assert found["mended"][0]["source"] in printed


def test_a_model_is_no_better_than_itself(digits):
    assert "read the same pictures correctly" in cli("evaluate", digits, "--against", "digits").out


def test_the_output_has_every_answer_beside_its_label(digits, small, bundled, weak, tmp_path):
    cli("evaluate", digits, "--against", "weak", "--output", tmp_path / "out.csv")
    table, answers = pd.read_csv(tmp_path / "out.csv"), bundled.classify(small.x_test)
    assert table["label"].tolist() == small.y_test.tolist()
    assert table["answer"].tolist() == answers.label.astype(int).tolist()
    assert table["confidence"].tolist() == answers.confidence.tolist()
    assert table["against_correct"].tolist() == (table["against_answer"] == small.y_test).tolist()


def test_readers_are_compared_and_written_out_too(small, tmp_path):
    (data := tmp_path / "numbers").mkdir()
    for name, rows in {"a.png": [3, 0], "b.png": [1, 4]}.items():
        Image.fromarray(np.pad(255 - np.hstack(small.x_test[rows]), 8, constant_values=255)).save(
            data / name
        )
    (data / "labels.csv").write_text("file,text\na.png,07\nb.png,99\n")
    options = "--model", "numbers", "--against", "numbers", "--output", tmp_path / "out.csv"
    assert cli("evaluate", data, *options, "--json").json["against"]["p_value"] == 1
    table = pd.read_csv(tmp_path / "out.csv", dtype=str)[["label", "answer", "against_correct"]]
    assert table.to_numpy().tolist() == [["07", "07", "True"], ["99", "24", "False"]]


def test_each_threshold_keeps_the_answers_that_reach_it(small, weak):
    images = np.concatenate([small.x_test, np.zeros((1, 28, 28), np.uint8)])
    evaluation = eigendigits.evaluate(images, [*small.y_test, 0], model=weak)
    answers = list(zip(evaluation.answers[:300], small.y_test.astype(str), strict=True))
    for row in evaluation.summary()["acceptance"]:
        kept = [a.label == label for a, label in answers if a.confidence >= row["confidence"]]
        assert (row["kept"], row["wrong"]) == (len(kept), kept.count(False))
    [cut_off] = [row.confidence for row in evaluation.acceptance if row.is_cut_off]
    assert min(a.confidence for a, _ in answers if a.status == "ok") >= cut_off


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--against nobody", "nobody"),
        ("--output out.ods", "would hold CSV"),
        ("--output out.txt --report out.txt", "name two files"),
    ],
)
def test_a_mistake_is_refused_before_the_data_is_read(tmp_path, monkeypatch, options, cause):
    monkeypatch.chdir(tmp_path)
    assert cause in cli("evaluate", "nowhere", *options.split()).err
