"""Data and models that many tests share."""

import numpy as np
import pytest
from hypothesis import HealthCheck, settings

import eigendigits
from eigendigits.numerics.threads import one_blas_thread
from tests.support.data import DATA, FIXTURES, Splits, need, read_idx_folder

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=40,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("seeded")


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


@pytest.fixture(scope="session")
def reader():
    return eigendigits.load("numbers@1")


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


@pytest.fixture(scope="module")
def corrections(tmp_path_factory):
    return tmp_path_factory.mktemp("corrections")


@pytest.fixture(scope="module")
def browser():
    from tests.support.browsers import chromium  # most tests run without Playwright

    with chromium() as launched:
        yield launched
