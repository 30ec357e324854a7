"""Where the tests' data is, and what happens when some of it is missing."""

import gzip
import os
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest

ROOT = Path(__file__).parents[2]
FIXTURES = ROOT / "tests" / "fixtures"
DATA = Path(os.environ.get("EIGENDIGITS_DATA") or ROOT.parent / "shared" / "data").resolve()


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
