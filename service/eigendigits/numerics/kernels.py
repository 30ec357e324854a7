"""How hot loops are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

from eigendigits.errors import EigenDigitsError

Function = TypeVar("Function", bound=Callable[..., Any])

# Sums may be reordered into vector lanes, but NaN and infinity keep their meaning.
_OPTIONS = {"nogil": True, "error_model": "numpy", "fastmath": {"contract", "reassoc", "nsz"}}


def kernel(function: Function) -> Function:
    """Compile for this CPU at the first call, and cache the code on disk. Runs without the GIL."""
    try:
        return cast(Function, numba.njit(function, cache=True, **_OPTIONS))
    except RuntimeError:
        raise EigenDigitsError(
            "there is no writable folder for compiled kernels; set NUMBA_CACHE_DIR to one"
        ) from None


def inlined(function: Function) -> Function:
    """Compile a small function into each kernel that calls it."""
    return cast(Function, numba.njit(function, inline="always", **_OPTIONS))
