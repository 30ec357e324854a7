"""Data and models that many tests share."""

import gzip
import os
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest
from hypothesis import HealthCheck, settings

import eigendigits
from eigendigits.numerics.threads import one_blas_thread

ROOT = Path(__file__).parent.parent
FIXTURES = ROOT / "tests" / "fixtures"
DATA = Path(os.environ.get("EIGENDIGITS_DATA") or ROOT.parent / "shared" / "data").resolve()

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=40,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("seeded")


class Splits(NamedTuple):
    x_train: np.ndarray
    y_train: np.ndarray
    x_test: np.ndarray
    y_test: np.ndarray


def need(present, what):
    """Skip a test whose data or program is missing; in CI, where nothing may be, fail it."""
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")
    return present


def read_idx_folder(folder):
    def read(name, offset):
        packed = (folder / f"{name}-ubyte.gz").read_bytes()
        return np.frombuffer(gzip.decompress(packed), np.uint8, offset=offset).copy()

    return Splits(
        read("train-images-idx3", 16).reshape(-1, 28, 28),
        read("train-labels-idx1", 8),
        read("t10k-images-idx3", 16).reshape(-1, 28, 28),
        read("t10k-labels-idx1", 8),
    )


@pytest.fixture(scope="session")
def data():
    """The folder of full datasets: mnist, usps, orl, wild."""
    need(DATA.is_dir(), "the full datasets; set EIGENDIGITS_DATA")
    return DATA


@pytest.fixture(scope="session")
def mnist(data):
    return read_idx_folder(data / "mnist")


@pytest.fixture(scope="session")
def small():
    """MNIST's first 70 training images of each digit, and its first 300 test images."""
    with np.load(FIXTURES / "mnist.npz") as arrays:
        return Splits(**arrays)


@pytest.fixture(scope="session")
def bundled():
    return eigendigits.load("digits@1")


@pytest.fixture(scope="module")
def capped_blas():
    """BLAS as the trainer runs it, for tests that fit a part on its own."""
    with one_blas_thread():
        yield


@pytest.fixture(autouse=True)
def registry(tmp_path, monkeypatch):
    """An empty registry, which is also the default one."""
    monkeypatch.setenv("EIGENDIGITS_MODELS", str(tmp_path / "models"))
    monkeypatch.delenv("EIGENDIGITS_MODEL", raising=False)
    return tmp_path / "models"
