"""Kernels are compiled for the CPU at hand, and answers do not depend on it."""

import os
import subprocess
import sys

import numpy as np

from eigendigits.numerics.search import SearchIndex
from tests.support.data import FIXTURES

ON_A_PLAIN_CPU = """
import sys, numpy as np, eigendigits
from eigendigits.numerics.search import SearchIndex

images, model = np.load(sys.argv[1])["x_test"], eigendigits.load("digits@1")
answers, weights = model.classify(images), model.embed(images)
found, _ = SearchIndex(weights[:200]).nearest(weights[200:], 3)
np.savez(sys.argv[2], answers.choice, answers.codes, answers.confidence, weights, found)
"""


def test_a_cpu_without_avx_gives_the_same_answers_beside_anothers_cache(bundled, small, tmp_path):
    answers, weights = bundled.classify(small.x_test), bundled.embed(small.x_test)
    command = [sys.executable, "-c", ON_A_PLAIN_CPU, FIXTURES / "mnist.npz", tmp_path / "out.npz"]
    subprocess.run(command, env=os.environ | {"NUMBA_CPU_NAME": "generic"}, check=True)
    with np.load(tmp_path / "out.npz") as saved:
        choice, codes, confidence, their_weights, found = saved.values()
    np.testing.assert_array_equal(choice, answers.choice)
    np.testing.assert_array_equal(codes, answers.codes)
    np.testing.assert_allclose(confidence, answers.confidence, atol=1e-3)
    np.testing.assert_allclose(their_weights, weights, atol=1e-2)
    np.testing.assert_array_equal(found, SearchIndex(weights[:200]).nearest(weights[200:], 3)[0])
