"""Versions appear whole, stay as they are, and are refused when damaged."""

import errno
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import eigendigits
from eigendigits.errors import ArtifactError, BadValueError, RegistryError, UnknownModelError
from eigendigits.model.registry import Registry
from tests.support.commands import cli

KILLED_AT_A_WRITE = """
import os, sys, eigendigits
from eigendigits.model.registry import Registry

model, writes = eigendigits.load("mine"), iter(range(int(sys.argv[1])))
os.fsync = lambda _: next(writes, None) is None and os._exit(9)
Registry().store(model, sys.argv[2])
"""


@pytest.fixture(scope="module")
def model(small):
    return eigendigits.train(small.x_train, small.y_train, recipe="eigendigits", per_class=6)


@pytest.fixture
def shelf(registry, model):
    """A registry with mine@1, which is current, and mine@2 and mine@3."""
    shelf = Registry(registry)
    for _ in range(3):
        shelf.store(model, "mine")
    return shelf


def contents(folder):
    files = (file for file in folder.glob("[!.]*/**/*") if file.is_file())
    return {file: file.read_bytes() for file in files}


def test_the_first_version_is_current_and_later_ones_wait(shelf):
    assert eigendigits.load("mine").version == 1
    assert eigendigits.load("mine@3").version == 3


def test_rollback_returns_to_what_was_current_before(shelf):
    shelf.promote("mine", 3)
    shelf.promote("mine", 2)
    assert [shelf.rollback("mine"), shelf.rollback("mine")] == [3, 1]
    with pytest.raises(RegistryError, match="current before mine@1"):
        shelf.rollback("mine")


def test_promotion_shows_both_versions_and_needs_force_to_lose_a_class(shelf, small):
    few = small.y_train < 8
    eigendigits.train(small.x_train[few], small.y_train[few], recipe="eigendigits", name="mine")
    refused = cli("models", "promote", "mine@4")
    assert refused.status == 2
    assert "lacks the classes 8, 9" in refused.err
    assert shelf.current("mine") == 1
    _, before, after, verdict, *_ = cli("models", "promote", "mine@4", "--force").out.splitlines()
    assert verdict.startswith("There is no comparison with mine@1")
    assert {"mine@1", "60"} < set(before.split())
    assert {"*", "mine@4", "560"} < set(after.split())
    assert "%" not in before + after


def test_removal_spares_the_current_version_and_the_one_to_roll_back_to(shelf):
    shelf.promote("mine", 2)
    for version, role in [(2, "current"), (1, "roll back")]:
        with pytest.raises(RegistryError, match=role):
            shelf.remove("mine", version)
    shelf.remove("mine", 3)
    assert shelf.versions("mine") == [1, 2]


def test_a_removed_number_is_never_given_again(shelf, model):
    shelf.remove("mine", 3)
    assert shelf.store(model, "mine").version == 4


def test_the_bundled_model_is_version_one_of_digits_in_any_registry(registry, model, bundled):
    assert Registry().store(model, "digits").version == 2
    assert eigendigits.load().digest == bundled.digest
    assert cli("models", "remove", "digits@1").status == 2
    assert cli("models", "copy", "digits@1", "kept", "--json").json["digest"] == bundled.digest
    assert (registry / "kept" / "1" / "manifest.json").is_file()


def test_the_environment_names_the_default_model(shelf, monkeypatch):
    monkeypatch.setenv("EIGENDIGITS_MODEL", "mine@2")
    assert str(eigendigits.load().identity) == "mine@2"


@pytest.mark.parametrize("name", ["../x", "a/b", "Mine", "", ".", "a\n", "x" * 65, "a@0", "a@b"])
def test_a_name_that_could_be_a_path_is_refused(registry, model, name):
    with pytest.raises(BadValueError):
        eigendigits.load(name)
    with pytest.raises(BadValueError):
        Registry().store(model, name)
    assert not registry.exists()


def test_an_unknown_name_or_version_gets_the_known_ones(shelf):
    with pytest.raises(UnknownModelError, match="known: digits, mine"):
        eigendigits.load("yours")
    with pytest.raises(UnknownModelError, match="it has 1, 2, 3"):
        eigendigits.load("mine@9")


def test_writers_at_once_each_get_a_version(model):
    with ThreadPoolExecutor(6) as pool:
        stored = list(pool.map(lambda _: Registry().store(model, "raced"), range(6)))
    assert sorted(version.version for version in stored) == [1, 2, 3, 4, 5, 6]


@pytest.mark.parametrize(("writes", "name"), [(0, "mine"), (9, "new")])
def test_a_killed_writer_leaves_the_registry_as_it_was(shelf, model, writes, name):
    before = contents(shelf.root)
    assert subprocess.call([sys.executable, "-c", KILLED_AT_A_WRITE, str(writes), name]) == 9
    assert contents(shelf.root) == before
    assert shelf.names() == ["digits", "mine", "numbers"]
    assert shelf.store(model, "mine").version == 4
    assert not (shelf.root / ".scratch").exists()


def test_a_full_disk_leaves_the_registry_as_it_was(shelf, model, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    before = contents(shelf.root)
    monkeypatch.setattr(os, "fsync", full)
    for change in (lambda: shelf.store(model, "mine"), lambda: shelf.promote("mine", 2)):
        with pytest.raises(RegistryError, match="No space left"):
            change()
    assert contents(shelf.root) == before


def edited(**fields):
    return lambda file: file.write_text(json.dumps(json.loads(file.read_text()) | fields))


@pytest.mark.parametrize(
    ("name", "spoil", "cause"),
    [
        ("classifier.labels.npy", lambda f: f.write_bytes(f.read_bytes()[:-1] + b"\1"), "damaged"),
        ("steps.0.basis.npy", lambda f: f.write_bytes(f.read_bytes()[:200]), "damaged"),
        ("steps.0.mean.npy", lambda f: f.unlink(), "cannot be read"),
        ("manifest.json", lambda f: f.write_text(f.read_text()[:-40]), "damaged"),
        ("manifest.json", lambda f: f.write_text("[]"), "damaged"),
        ("manifest.json", edited(classes=list("9876543210")), "digest does not match"),
        ("manifest.json", edited(format=2), "has format 2.*upgrade"),
    ],
)
def test_a_damaged_or_newer_version_is_refused_with_the_files_name(shelf, name, spoil, cause):
    spoil(shelf.folder("mine", 2) / name)
    with pytest.raises(ArtifactError, match=f"mine/2/{name} .*{cause}"):
        eigendigits.load("mine@2")
    with pytest.raises(ArtifactError):
        shelf.promote("mine", 2)
    verified = cli("models", "verify")
    assert (verified.status, verified.out.count("is sound")) == (2, 4)
    assert cli("models", "list").status == 0
    assert cli("models", "remove", "mine@2").status == 0


def test_a_version_is_plain_little_endian_arrays_that_are_mapped(shelf):
    manifest = json.loads((shelf.folder("mine", 1) / "manifest.json").read_text())
    assert manifest["recipe"]["classifier"]["metric"] == "euclidean", "defaults are written out"
    for name in manifest["files"]:
        assert np.load(shelf.folder("mine", 1) / name, allow_pickle=False).dtype.str[0] in "<|"
    array = eigendigits.load("mine").components
    while not isinstance(array, np.memmap):
        array = array.base
    assert array.filename.name == "steps.0.basis.npy"
