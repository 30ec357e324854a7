"""`threshold` wherever a status is given, and the search for one that meets a target error."""

from base64 import b64encode

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import ImageFilter
from scipy.stats import binomtest

import eigendigits
from eigendigits.errors import BadValueError
from eigendigits.training.scores import target
from tests.support import forms
from tests.support.commands import cli
from tests.support.dataset_files import write_folders
from tests.support.lines import printed, write_numbers
from tests.support.servers import InProcess, picture_file


@pytest.fixture(scope="module")
def client():
    return InProcess()


@pytest.mark.parametrize(("command", "name"), [("classify", "digits"), ("read", "numbers")])
def test_an_answer_is_ok_from_its_own_confidence_everywhere(client, small, tmp_path, command, name):
    model = eigendigits.load(name)
    files = [picture_file(image) for image in small.x_test[:100]]
    answers = zip(files, getattr(model, command)(files, threshold=0), strict=True)
    file, answer = min((p for p in answers if p[1].status == "ok"), key=lambda p: p[1].confidence)
    (path := tmp_path / "digit.png").write_bytes(file)
    image = {"name": "image", "shape": [1], "datatype": "BYTES", "data": [b64encode(file).decode()]}
    for threshold, status in (answer.confidence, "ok"), (answer.confidence + 1e-4, "uncertain"):
        asked = {"threshold": threshold}
        inference = {"inputs": [image], "outputs": [{"name": "status"}], "parameters": asked}
        assert {
            getattr(model, command)(file, **asked).status,
            client.post(f"/{command}", params=asked, content=file).json()["status"],
            client.post(f"/v2/models/{name}/infer", json=inference).json()["outputs"][0]["data"][0],
            cli(command, path, "--threshold", threshold, "--json").json["results"][0]["status"],
        } == {status}


def test_a_threshold_reaches_the_cells_and_lifts_no_other_doubt(reader, bundled):
    table = reader.read(forms.ruled([["12", "470"], ["8", "33"]]), grid="auto", threshold=1)
    assert {cell.status for row in table.cells for cell in row} == {table.status} == {"uncertain"}
    assert reader.read(printed("-34.48"), format="digits", threshold=0).status == "uncertain"
    assert reader.read(printed("Total"), threshold=0).status == "unfamiliar"
    assert bundled.classify(printed("7"), labels="1,2", threshold=0).status == "uncertain"


@pytest.mark.parametrize("threshold", [-0.1, 95, "high", float("nan")])
def test_a_bad_threshold_is_refused(client, bundled, threshold):
    with pytest.raises(BadValueError, match="expected a number from 0 to 1"):
        bundled.classify(printed("7"), threshold=threshold)
    file = picture_file(np.asarray(printed("7")))
    assert (
        client.post("/classify", params={"threshold": threshold}, content=file).status_code == 422
    )


@given(st.lists(st.tuples(st.integers(0, 9), st.booleans()), max_size=40), st.floats(0.01, 0.6))
def test_the_target_is_met_by_the_threshold_that_keeps_the_most(answers, rate):
    confidence, right = (
        np.array([c / 10 for c, _ in answers]),
        np.array([r for _, r in answers], bool),
    )
    found = target(confidence, right, rate)
    meeting = [
        t for t in confidence if np.sum(~right[confidence >= t]) <= rate * np.sum(confidence >= t)
    ]
    assert found.threshold == min(meeting, default=None)
    if meeting:
        assert found.kept == np.sum(confidence >= found.threshold)
        interval = binomtest(found.wrong, found.kept, alternative="less").proportion_ci(0.95)
        assert found.upper_bound == pytest.approx(interval.high)


def test_a_small_sample_cannot_assure_a_small_error():
    few, enough = (target(np.full(n, 0.9), np.ones(n, bool), 0.005) for n in (597, 598))
    assert (few.threshold, few.assured_threshold, few.fewest_needed) == (0.9, None, 598)
    assert (enough.assured_threshold, enough.assured_kept) == (0.9, 598)


@pytest.mark.parametrize("model", ["digits", "numbers"])
def test_the_threshold_that_evaluate_finds_does_what_it_says(small, tmp_path, model):
    if model == "digits":
        labels = np.where(np.arange(200) % 25, small.y_test[:200], 3)  # a few are wrong
        write_folders(data := tmp_path / "data", small.x_test[:200], labels)
    else:
        texts = [str(n) for n in range(380, 420)]
        blurred = [printed(t).filter(ImageFilter.GaussianBlur(n / 7)) for n, t in enumerate(texts)]
        data = write_numbers(tmp_path / "data", blurred, texts)
    command = "evaluate", data, "--model", model
    found = cli(*command, "--target-error", 0.05, "--json").json["target"]
    ok = cli(*command, "--threshold", found["threshold"], "--json").json["by_status"]["ok"]
    assert (ok["total"], ok["total"] - ok["correct"]) == (found["kept"], found["wrong"])
    assert ok["error_rate"] <= 0.05
    said = cli(*command, "--target-error", 0.05).out
    assert f"use threshold {found['threshold']:g}" in said
    assert "95% confidence" in said
    assert "between 0 and 1" in cli(*command, "--target-error", 5).err
