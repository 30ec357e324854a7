"""An exported graph, in ONNX Runtime alone, answers as the product does."""

import json
import os
import subprocess
import sys
from typing import NamedTuple

import numpy as np
import onnx
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import eigendigits
from eigendigits.model.recipe import read_recipe
from eigendigits.steps import Step
from eigendigits.steps.threshold import Threshold
from eigendigits.training.export import export
from tests.support.commands import cli
from tests.support.data import FIXTURES
from tests.support.stored_models import PCA, part, shrunk

STORED = FIXTURES / "format-1"
CLOSE = 0.005  # in confidence: float32 sums in another order, and may swap two equal neighbours


class Exported(NamedTuple):
    proto: onnx.ModelProto
    session: object

    @classmethod
    def of(cls, model, folder):
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
        from onnxruntime import InferenceSession, SessionOptions

        export(model, path := folder / "model.onnx")
        onnx.checker.check_model(path, full_check=True)
        options = SessionOptions()
        options.intra_op_num_threads = 1
        return cls(onnx.load(path), InferenceSession(path, options))

    def __call__(self, images):
        return self.session.run(None, {"image": images})

    @property
    def metadata(self):
        return self.session.get_modelmeta().custom_metadata_map

    @property
    def threshold(self):
        return float(self.metadata["threshold"])


def assert_agrees(model, images, folder):
    label, confidence = Exported.of(model, folder)(images)
    expected = model.classify(images, normalize="never")
    assert label.tolist() == expected.label.tolist()
    np.testing.assert_allclose(confidence, expected.confidence, atol=CLOSE)
    return label


def plain(images, labels, steps, classifier, **options):
    recipe = {"image": {"size": images.shape[1:], "intake": "plain"}, "steps": steps}
    recipe |= {"classifier": classifier, "eigenspace": {"components": 4}, "trust": {"folds": 2}}
    return eigendigits.train(images, labels, recipe=recipe, **options)


@pytest.fixture(scope="module")
def digits(bundled, tmp_path_factory):
    return Exported.of(bundled, tmp_path_factory.mktemp("export"))


def test_the_bundled_model_answers_mnist_as_the_product_does(digits, bundled, mnist):
    label, confidence = digits(mnist.x_test)
    expected = bundled.classify(mnist.x_test)
    gaps = np.abs(confidence - expected.confidence)
    assert np.sum(label != expected.label) <= 10
    assert np.sum(gaps > CLOSE) <= 10
    assert gaps.mean() < 1e-4

    familiar = expected.status != "unfamiliar"
    assert np.sum(((confidence >= digits.threshold) != (expected.status == "ok"))[familiar]) <= 10


@pytest.mark.parametrize("preset", ["default", "quick", "compact", "eigendigits"])
def test_a_preset_is_exported_before_and_after_lessons(preset, small, tmp_path):
    recipe = read_recipe(preset).tables() | {"styles": {}, "trust": {"folds": 2}}
    if preset == "default":
        recipe["distortions"] = {"copies": 1}
        recipe["classifier"]["centres_per_class"] = 5
        recipe["trust"]["curved"] = True
    model = eigendigits.train(small.x_train, small.y_train, recipe=recipe, per_class=30)
    assert_agrees(model, small.x_test, tmp_path)

    mirrored = np.ascontiguousarray(small.x_test[small.y_test == 3][:, :, ::-1])
    lessons = np.concatenate([small.x_test[:3], mirrored[:4]])
    names = ["1", "2", "007", *["Ɛ, or E"] * 4]
    taught = eigendigits.teach(lessons, names, model=model)
    label = assert_agrees(taught, np.concatenate([lessons, mirrored, small.x_test]), tmp_path)
    assert label[: len(names)].tolist() == names


@pytest.mark.parametrize("name", ["local-vote", "lvq", "trained-prototypes", "perceptron"])
def test_a_model_stored_by_an_earlier_release_is_exported(name, small, tmp_path):
    assert_agrees(eigendigits.load(f"{name}@1", STORED), shrunk(small.x_test), tmp_path)


@pytest.mark.parametrize(
    ("steps", "classifier"),
    [
        ([part("align"), part("max_gradient"), PCA, part("discriminant")], part("min_distance")),
        ([part("standardise"), part("deskew", even_size=0.5)], part("knn", k=4)),
        ([part("deskew"), part("gradients", directions=3)], part("knn", k=5, vote="distance")),
        ([], part("local_vote", centres_per_class=2, neighbors=200, lead=2)),
    ],
    ids=["align", "tied votes", "odd directions", "fewer prototypes than neighbours"],
)
def test_other_recipes_are_exported_for_images_that_are_not_square(
    steps, classifier, small, tmp_path
):
    train, test = (np.ascontiguousarray(x[:, ::2, 4:24:2]) for x in (small.x_train, small.x_test))
    model = plain(train, small.y_train, steps, classifier, per_class=8)
    assert_agrees(model, test[:60], tmp_path)


@given(st.lists(st.integers(0, 299), max_size=6), st.sampled_from([1, 1, 1, 43, 64]))
def test_an_image_gets_the_same_answer_in_a_batch_of_any_size(digits, small, rows, copies):
    alone = [digits(small.x_test[[row]]) for row in rows] * copies
    label, confidence = digits(small.x_test[rows * copies])
    assert label.tolist() == [each[0] for each, _ in alone]
    assert confidence.tolist() == pytest.approx([each[0] for _, each in alone], abs=CLOSE)


@given(st.integers(0, 299), arrays(np.uint8, (8, 8)), st.integers(0, 20), st.integers(0, 20))
def test_the_graph_is_never_surer_of_a_blotted_digit_than_the_product(
    digits, bundled, small, row, blot, top, left
):
    image = small.x_test[[row]]
    image[0, top : top + 8, left : left + 8] = blot
    [label], [confidence] = digits(image)
    expected = bundled.classify(image, normalize="never")[0]
    assert 0 <= confidence <= (expected.confidence or 0) + CLOSE
    assert confidence < digits.threshold or label == expected.label


def test_confidence_falls_with_novelty_as_in_the_product(small, tmp_path):
    model = eigendigits.load("trained-prototypes@1", STORED)
    ever_greyer = np.maximum(
        shrunk(small.x_test[:200]), np.arange(200, dtype=np.uint8)[:, None, None]
    )
    assert_agrees(model, ever_greyer, tmp_path)
    # No softmax gives its best class so little.
    assert model.classify(ever_greyer).confidence.min() < 1 / len(model.classes)


@pytest.mark.parametrize("level", [0, 1, 200, 255])
def test_a_blank_has_no_label_and_no_confidence(digits, level):
    label, confidence = digits(np.full((1, 28, 28), level, np.uint8))
    assert (label.tolist(), confidence.tolist()) == ([""], [0])


@pytest.mark.parametrize(
    "spoil",
    [
        pytest.param(np.invert, id="dark on light"),
        pytest.param(lambda x: x // 255, id="from 0 to 1"),
        pytest.param(lambda x: np.roll(x, 4, axis=2), id="off centre"),
        pytest.param(lambda x: np.pad(shrunk(x), ((0, 0), (7, 7), (7, 7))), id="half the size"),
        pytest.param(lambda x: np.random.default_rng(0).integers(0, 256, x.shape), id="noise"),
        pytest.param(
            lambda x: np.pad(
                np.random.default_rng(0).integers(0, 256, (9, 20, 20)), [[0], [4], [4]]
            ),
            id="noise in the middle",
        ),
    ],
)
def test_what_is_not_model_ready_gets_no_confidence(digits, small, spoil):
    assert not digits(spoil(small.x_test).astype(np.uint8))[1].any()


def test_what_the_intake_makes_of_a_picture_counts_as_model_ready(digits, bundled, small):
    ready = bundled.prepare(~small.x_test[:60].repeat(3, 1).repeat(2, 2))
    writing = ready.findings == 0
    assert writing.sum() > 50
    expected = bundled.classify(ready).confidence[writing]
    np.testing.assert_allclose(digits(ready.images[writing])[1], expected, atol=CLOSE)


def test_the_file_is_standard_and_little_larger_than_the_prototypes(digits, bundled):
    ports = [*digits.session.get_inputs(), *digits.session.get_outputs()]
    assert [(port.name, port.type, port.shape) for port in ports] == [
        ("image", "tensor(uint8)", ["N", 28, 28]),
        ("label", "tensor(string)", ["N"]),
        ("confidence", "tensor(float)", ["N"]),
    ]
    assert [(each.domain, each.version) for each in digits.proto.opset_import] == [("", 18)]
    assert digits.proto.ByteSize() < bundled.recipe.classifier.prototypes.size + 3e6


def test_the_metadata_says_which_model_it_is(digits, bundled):
    facts = digits.metadata
    assert (facts["name"], facts["version"], facts["digest"]) == ("digits", "1", bundled.digest)
    assert json.loads(facts["classes"]) == list(bundled.classes)
    assert digits.threshold == pytest.approx(bundled.recipe.trust.least_confidence, abs=1e-4)


def test_the_licence_follows_the_bundled_model_under_any_name(small, tmp_path):
    assert cli("models", "copy", "digits@1", "mine").status == 0
    taught = eigendigits.teach(small.x_test[:1], ["seven"], model="mine")
    facts = Exported.of(taught, tmp_path).metadata
    assert (facts["name"], facts["model_license"]) == ("mine", "CC-BY-SA-3.0")
    assert "LeCun" in facts["credit"]
    assert "model_license" not in Exported.of(eigendigits.load("lvq@1", STORED), tmp_path).metadata


def test_nothing_reaches_the_threshold_of_a_model_with_too_little_validation(small, tmp_path):
    with pytest.warns(eigendigits.EigenDigitsWarning, match="too few to calibrate"):
        model = plain(small.x_train, small.y_train, [PCA], part("knn"), per_class=3)
    graph = Exported.of(model, tmp_path)
    assert "ok" not in model.classify(small.x_train).status
    assert graph(small.x_train)[1].max() < graph.threshold <= 1


def test_the_command_writes_the_same_file_each_time(tmp_path):
    command = "export", "lvq@1", "--models", STORED, "--output"
    said, facts = (
        cli(*command, tmp_path / "a.onnx"),
        cli(*command, tmp_path / "b.onnx", "--json").json,
    )
    assert (tmp_path / "a.onnx").read_bytes() == (tmp_path / "b.onnx").read_bytes()
    stored = {each.key: each.value for each in onnx.load(facts["output"]).metadata_props}
    assert facts["model"]["digest"] == stored["digest"]
    assert str(facts["threshold"]) == stored["threshold"]
    assert stored["threshold"] in said.out


@pytest.mark.parametrize(
    ("model", "output", "cause"),
    [
        ("numbers", "old.onnx", "numbers@1 reads whole numbers, and cannot be exported"),
        ("knn@1", "old.onnx", 'knn with metric = "minkowski" cannot be exported'),
        ("min-distance@1", "old.onnx", 'min_distance with metric = "mahalanobis" cannot'),
        ("lvq@1", "new.csv", "end its name with .onnx"),
        ("lvq@1", "absent/new.onnx", "cannot write"),
    ],
)
def test_a_refusal_names_its_cause_and_writes_nothing(model, output, cause, tmp_path):
    (old := tmp_path / "old.onnx").write_text("as it was")
    run = cli("export", model, "--models", STORED, "--output", tmp_path / output)
    assert run.status == 2
    assert cause in run.err
    assert (list(tmp_path.iterdir()), old.read_text()) == ([old], "as it was")


def test_a_step_that_does_not_say_how_it_exports_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(Threshold, "export", Step.export)
    run = cli("export", "lvq@1", "--models", STORED, "--output", tmp_path / "lvq.onnx")
    assert "the step threshold cannot be exported" in run.err


def test_without_onnx_the_model_loads_and_the_extra_is_named(tmp_path):
    code = "import sys; sys.modules['onnx'] = None; from eigendigits.cli import main; main()"
    command = [sys.executable, "-c", code, "export", "digits", "--output", tmp_path / "a.onnx"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 2
    assert "pip install 'eigendigits[onnx]'" in done.stderr
