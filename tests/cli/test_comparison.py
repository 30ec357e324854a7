"""Two versions' errors stand side by side only if they were measured alike."""

import json
import shlex

import numpy as np
import pytest

import eigendigits
from eigendigits.model.registry import Registry
from tests.support.commands import cli
from tests.support.lines import printed, write_numbers
from tests.training.test_reader import quick_to_teach


@pytest.fixture
def train(small):
    def store(rows=slice(None, None, 4), labels=small.y_train, recipe="eigendigits", **options):
        images = small.x_train[rows]
        return eigendigits.train(images, labels[rows], recipe=recipe, name="mine", **options)

    return store


def compared(version, name="mine"):
    return cli("models", "promote", f"{name}@{version}", "--json").json["comparison"]


def advised(out, data):
    [line] = [line for line in out.splitlines() if "eigendigits evaluate" in line]
    return cli(*(data if word == "DATA" else word for word in shlex.split(line)[1:]), "--json")


def as_of_an_earlier_release(registry, version, **changes):
    manifest = json.loads((path := registry / f"mine/{version}/manifest.json").read_text())
    for key in "fingerprint", "options", "seen_before":
        del manifest["validation"][key]
    manifest["validation"] |= changes
    path.write_text(json.dumps(manifest))


def test_the_same_pictures_compare_in_any_order_and_by_any_recipe(train):
    first, second = train(), train(np.arange(0, 700, 4)[::-1], recipe="compact", seed=1)
    out = cli("models", "promote", "mine@2").out
    assert "on the same 175 held-out pictures" in out
    for model in first, second:
        assert f"{model.identity}  {model.record.validation.error_rate:.2%}" in out
    assert cli("models", "rollback", "mine", "--json").json["comparison"]["comparable"]


def test_as_many_other_pictures_or_one_other_label_do_not_compare(train, small):
    relabelled = small.y_train.copy()
    relabelled[0] = (relabelled[0] + 1) % 10
    train(), train(labels=relabelled), train(slice(1, None, 4)), train(seed=1)
    for version in 2, 3:
        found = compared(version)
        assert (found["errors"], "different pictures or labels" in found["reason"]) == (None, True)
    listed = cli("models", "list", "--json").json["models"]
    assert [version["validation_set"] for version in listed] == [1, 2, 3, 4, 2, 5]


def test_without_a_comparison_no_error_is_shown_and_the_advice_runs(train, small, tmp_path):
    models = tmp_path / "my models"
    train(models=models), train(slice(1, None, 4), models=models)
    out = cli("models", "promote", "mine@2", "--models", models).out
    assert "There is no comparison with mine@1" in out
    assert "%" not in out
    np.savez(tmp_path / "test.npz", x=small.x_test, y=small.y_test)
    figures = advised(out, tmp_path / "test.npz").json
    assert (figures["model"]["version"], figures["against"]["model"]["version"]) == (2, 1)


def test_a_taught_version_is_not_judged_by_its_parents_error(train, small, tmp_path):
    train()
    np.savez(data := tmp_path / "few.npz", x=small.x_test[:5], y=small.y_test[:5])
    out = cli("teach", data, "--model", "mine").out
    assert "does not show which is better" in out
    assert advised(out, data).json["against"]["model"]["version"] == 1
    assert "mine@2 was taught" in compared(2)["reason"]


def test_training_says_that_it_has_no_comparison_with_the_bundled_version(small, tmp_path):
    np.savez(data := tmp_path / "mine.npz", x=small.x_test, y=small.y_test)
    out = cli("train", data, "--recipe", "eigendigits", "--promote").out
    assert "There is no comparison with digits@1" in out


def test_an_earlier_releases_version_compares_only_if_every_image_was_held_out(train, registry):
    train(), train(recipe="compact")
    as_of_an_earlier_release(registry, 1)
    assert compared(2)["comparable"]
    train()
    as_of_an_earlier_release(registry, 3, held_out=70)
    assert "mine@3 does not record" in compared(3)["reason"]
    assert cli("models", "verify").status == cli("models", "show", "mine@3").status == 0


def test_writers_held_out_whole_do_not_compare_with_plain_folds(train, registry):
    train(), train(recipe="compact")
    counts = {"writers": 3, "held_out": 175, "errors": 9, "ok": 0, "errors_among_ok": 0}
    as_of_an_earlier_release(registry, 2, new_writers=counts)
    assert "writers" in compared(2)["reason"]


def test_a_damaged_version_can_still_be_replaced(train, registry):
    train(), train()
    (registry / "mine/1/manifest.json").write_text("{}")
    run = cli("models", "promote", "mine@2", "--force")
    assert (run.status, "There is no comparison" in run.out) == (0, True)


def test_readers_compare_on_the_same_lesson_with_the_same_format(reader, tmp_path, monkeypatch):
    monkeypatch.setattr("eigendigits.training.reader.teach._FEWEST_TO_HOLD_OUT", 7)
    texts = [f"{n}.5" for n in range(7)]
    data = write_numbers(tmp_path / "numbers", list(map(printed, texts)), texts)
    Registry().store(quick_to_teach(reader, 1), "mine")
    for model, options in ("mine@1", []), ("mine@2", []), ("mine@3", ["--format", "number"]):
        taught = cli("teach", data, "--model", model, *options)
    assert "Both read with format=number" in taught.out
    assert "mine@1 does not record" in compared(2)["reason"]
    assert compared(3)["comparable"]
    out = cli("models", "promote", "mine@4").out
    assert "validated with any format, and the other with format=number" in out
    assert advised(out, data).json["options"]["format"] == "number"

    turned = texts[1:] + texts[:1]
    data = write_numbers(tmp_path / "turned", list(map(printed, turned)), turned)
    assert "flatters the figures" in cli("teach", data, "--model", "mine@4").err
    assert "in an earlier lesson" in compared(5)["reason"]
