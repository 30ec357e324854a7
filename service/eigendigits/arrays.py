"""Names for the kinds of array that pass between the layers."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Bools: TypeAlias = NDArray[np.bool_]
Ints: TypeAlias = NDArray[np.signedinteger[Any]]
Floats: TypeAlias = NDArray[np.floating[Any]]
Pixels: TypeAlias = NDArray[np.uint8]
"""Grey levels, 0..255: one picture (H, W) or a batch (N, H, W)."""

Size: TypeAlias = tuple[int, int]
"""Height, then width."""


def as_rows(batch: Array) -> Floats:
    """Return a batch as contiguous float32, one row an image."""
    return np.ascontiguousarray(batch, np.float32).reshape(len(batch), -1)


def objects_as_list(source: Any) -> Any:
    """Turn a pandas column or NumPy array of paths, or of other objects, into a list."""
    holds_objects = getattr(getattr(source, "dtype", None), "kind", None) in ("O", "U", "T")
    return source.tolist() if holds_objects and source.ndim == 1 else source


def quantise(values: Floats, step: Floats) -> NDArray[np.int8]:
    """Return the nearest multiples of `step`, as int8 counts."""
    counts = values / step
    return np.rint(counts, out=counts).clip(-127, 127, out=counts).astype(np.int8)


def to_pixels(levels: Array) -> Pixels:
    """Round grey levels into 0..255."""
    pixels: Pixels = np.rint(levels).clip(0, 255).astype(np.uint8)
    return pixels
