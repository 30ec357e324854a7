"""Baked kernels are loaded from a folder that is never written."""

import os
import subprocess
import sys

import pytest

from eigendigits.numerics import kernels

PROGRAM = """
import sys
from numba.core import caching, config
from eigendigits.numerics.kernels import kernel

if "read-only" in sys.argv:
    caching.CacheImpl._locator_classes = []  # as if Numba had found no folder to write to

@kernel
def double(x):
    return 2 * x

print(config.CPU_NAME, double(eval(sys.argv[1])), len(double.stats.cache_hits))
"""


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """Bake `double` for whole numbers. A run gives the CPU, the result and the cache's hits."""
    folder = tmp_path_factory.mktemp("kernels")
    (folder / "program.py").write_text(PROGRAM)

    def run(*arguments, **settings):
        usual = {"EIGENDIGITS_KERNELS": f"{folder}/baked", "NUMBA_CACHE_DIR": f"{folder}/cache"}
        command = [sys.executable, folder / "program.py", *arguments]
        return subprocess.check_output(
            command, env=os.environ | usual | settings, text=True
        ).split()

    for cpu in kernels.portable_cpus():
        cache = f"{folder}/baked/{cpu}"
        run("1", NUMBA_CPU_NAME=cpu, NUMBA_CPU_FEATURES="", NUMBA_CACHE_DIR=cache)
    return run


def test_the_best_baked_kernels_load_with_nothing_writable(run):
    assert run("2", "read-only") == [kernels.portable_cpus()[0], "4", "1"]
    assert run("2", "read-only", NUMBA_CPU_NAME="generic") == ["generic", "4", "1"]


def test_what_is_not_baked_is_compiled_and_kept_where_that_is_possible(run):
    runs = run("0.5", "read-only"), run("0.5"), run("0.5")
    assert [found[1:] for found in runs] == [["1.0", "0"], ["1.0", "0"], ["1.0", "1"]]


def test_a_cpu_without_avx2_takes_the_generic_kernels(monkeypatch):
    monkeypatch.setattr(kernels, "get_host_cpu_features", lambda: {"avx": True, "avx2": False})
    assert kernels.portable_cpus() == ["generic"]
