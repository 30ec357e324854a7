"""How hot loops are compiled.

Numba compiles everything that a kernel calls once more inside it, and an array expression, a slice
assignment or `np.empty` costs as much as a loop nest. So the kernels that every picture needs are
plain loops over arrays that their callers allocate.
"""

import gc
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from llvmlite.binding import get_host_cpu_features
from numba.core import caching, config, event
from numba.extending import register_jitable

from eigendigits.errors import EigenDigitsError

Function = TypeVar("Function", bound=Callable[..., Any])

# Sums may be reordered into vector lanes, but NaN and infinity keep their meaning.
_OPTIONS = {"nogil": True, "error_model": "numpy", "fastmath": {"contract", "reassoc", "nsz"}}
_OPTIONS["no_cfunc_wrapper"] = True
_X86_64_V3 = "avx", "avx2", "bmi", "bmi2", "f16c", "fma", "lzcnt", "movbe", "xsave"


class _PauseCollector(event.Listener):  # type: ignore[misc]
    """Compiling makes millions of objects, and scanning them for cycles is a ninth of its time."""

    def __init__(self) -> None:
        self.were_enabled: list[bool] = []

    def on_start(self, _: Any) -> None:
        self.were_enabled.append(gc.isenabled())
        gc.disable()

    def on_end(self, _: Any) -> None:
        if self.were_enabled.pop():
            gc.enable()


event.register("numba:compile", _PauseCollector())


def portable_cpus() -> list[str]:
    """Return LLVM's names of the common CPUs whose code runs on this one, the fastest first."""
    features = get_host_cpu_features()
    return ["x86-64-v3", "generic"] if all(map(features.get, _X86_64_V3)) else ["generic"]


def _choose_baked() -> Path | None:
    """Return the best folder of baked kernels for this CPU, and compile the rest to match."""
    if not (root := os.environ.get("EIGENDIGITS_KERNELS")):
        return None
    for cpu in [config.CPU_NAME] if config.CPU_NAME else portable_cpus():
        if (folder := Path(root, cpu)).is_dir():
            os.environ.update(NUMBA_CPU_NAME=cpu, NUMBA_CPU_FEATURES="")
            config.reload_config()
            return folder
    return None


_BAKED = _choose_baked()


class _BakedLocator(caching.UserProvidedCacheLocator):  # type: ignore[misc]
    """Numba's own locators pass over a folder that cannot be written."""

    @classmethod
    def from_function(cls, function: Any, file: str) -> Any:
        locator = cls(function, file)
        locator._cache_path = f"{_BAKED}/{cls.get_suitable_cache_subpath(file)}"
        return locator


class _BakedFiles(caching.CompileResultCacheImpl):  # type: ignore[misc]
    _locator_classes = (_BakedLocator,)


class _BakedCache(caching.FunctionCache):  # type: ignore[misc]
    """Reads baked kernels. Others go to the usual cache, or stay in memory if there is none."""

    _impl_class = _BakedFiles

    def __init__(self, function: Any) -> None:
        super().__init__(function)
        self.usual = caching.NullCache()
        with suppress(RuntimeError):
            self.usual = caching.FunctionCache(function)

    def load_overload(self, *key: Any) -> Any:
        return super().load_overload(*key) or self.usual.load_overload(*key)

    def save_overload(self, *entry: Any) -> None:
        self.usual.save_overload(*entry)


def kernel(function: Function) -> Function:
    """Compile for this CPU at the first call, and cache the code on disk. Runs without the GIL."""
    try:
        compiled = numba.njit(function, cache=not _BAKED, **_OPTIONS)
    except RuntimeError:
        raise EigenDigitsError(
            "there is no writable folder for compiled kernels; set NUMBA_CACHE_DIR to one"
        ) from None
    if _BAKED:
        compiled._cache = _BakedCache(function)
    return cast(Function, compiled)


def inlined(function: Function) -> Function:
    """Compile a small function into each kernel that calls it."""
    return cast(Function, numba.njit(function, inline="always", **_OPTIONS))


def jitable(function: Function) -> Function:
    """Leave a function as Python for Python's callers, and let kernels call it too."""
    return cast(Function, register_jitable(**_OPTIONS)(function))
