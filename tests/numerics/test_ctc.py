"""The CTC kernels against a list of every path."""

from collections import Counter
from itertools import groupby, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from eigendigits.numerics.ctc import beam_search, posteriors

SYMBOLS = 3


def random_frames(seed, count):
    return np.random.default_rng(seed).dirichlet(np.ones(SYMBOLS), count)


def paths(frames):
    for path in product(range(SYMBOLS), repeat=len(frames)):
        text = tuple(symbol for symbol, _ in groupby(path) if symbol)
        yield path, text, frames[np.arange(len(frames)), path].prod()


@given(st.integers(0, 99), st.integers(1, 5), st.lists(st.integers(1, 2), max_size=3))
def test_posteriors_sum_the_paths_that_spell_the_text(seed, count, text):
    frames, shown, total = random_frames(seed, count), np.zeros((count, SYMBOLS)), 0
    for path, spelled, probability in paths(frames):
        if spelled == tuple(text):
            shown[np.arange(count), path] += probability
            total += probability
    spans = np.tile([0, count], (len(text), 1))
    chances, log_probability = posteriors(frames, np.array(text, np.int64), spans)
    assert np.exp(log_probability) == pytest.approx(total)
    states = [0, *(state for symbol in text for state in (symbol, 0))]
    np.testing.assert_allclose(chances @ np.eye(SYMBOLS)[states] * total, shown, atol=1e-12)


@given(st.integers(0, 99), st.integers(1, 5))
def test_a_wide_beam_gives_every_accepted_text_its_exact_probability(seed, count):
    frames, exact = random_frames(seed, count), Counter()
    for _, text, probability in paths(frames):
        if text[:1] == (1,) and len(text) % 2:
            exact[text] += probability
    moves = np.array([[0, 1, 0], [0, 2, 2], [0, 1, 1]], np.int32)  # from a 1, to an odd length
    tails = np.append(frames[::-1, 0].cumprod()[::-1], 1)
    parents, lasts, chances = beam_search(frames, tails, moves, np.array([0, 1, 0], bool), 64)
    texts = [()]
    for parent, last in zip(parents[1:], lasts[1:], strict=True):
        texts.append((*texts[parent], last))
    found = {text: chance for text, chance in zip(texts, chances, strict=True) if chance}
    assert found == pytest.approx(dict(exact))
