"""Seeded sets of pictures that the tests and benchmarks/pictures.py both measure on."""

from typing import NamedTuple

import numpy as np

from tests.support import pictures

NOT_DIGITS = ["noise", "scribble", "crossed out", "dash", "two digits", "10", "11"]
MARKS = ["-x", ".x", "x.", "x,"]


class Sample(NamedTuple):
    pictures: list
    labels: np.ndarray

    def where(self, chosen):
        places = np.arange(len(self.labels))[chosen]
        return Sample([self.pictures[n] for n in places], self.labels[places])


def wild(data):
    """Return the files in name order, and each one's source. Only [0::2] may be tuned on."""
    files = sorted((data / "wild").glob("*/*"))
    sources = np.array([file.name.split("-")[0] for file in files])
    return Sample(files, np.array([file.parent.name for file in files])), sources


def printed(fonts, heights=(16, 32, 96)):
    cases = [(str(digit), font, size) for font in fonts for size in heights for digit in range(10)]
    return Sample([pictures.printed(*case) for case in cases], np.array([c[0] for c in cases]))


def inks(digits, labels):
    """Redraw MNIST digits large: a third as they are, the rest with a ballpoint or a felt pen."""
    pens = [None, 6, 10]
    drawn = [pictures.enlarge(digit, pens[n % 3]) for n, digit in enumerate(digits)]
    return Sample(drawn, labels.astype(str))


def of_kind(kind, written):
    rng = np.random.default_rng(list(kind.__name__.encode()))
    return Sample([kind(ink, rng) for ink in written.pictures], written.labels)


def empty(kind, count):
    return of_kind(kind, Sample([None] * count, np.full(count, None))).pictures


def signed(mark, written):
    """Return each digit with a minus, a point or a comma, drawn on a canvas or photographed."""
    rng = np.random.default_rng(list(mark.encode()))
    inks = [pictures.with_mark(ink, mark, rng) for ink in written.pictures]
    return [(pictures.photo if n % 2 else pictures.canvas)(ink, rng) for n, ink in enumerate(inks)]


def not_digits(name, written, count):
    """Return pictures of one of NOT_DIGITS, drawn on a canvas or photographed."""
    rng = np.random.default_rng(list(name.encode()))

    def digit(label=None):
        places = np.flatnonzero(written.labels == label) if label else len(written.labels)
        return written.pictures[rng.choice(places)]

    if name == "noise":
        return [pictures.noise(rng) for _ in range(count)]
    draw = {
        "scribble": lambda: pictures.scribble(rng),
        "crossed out": lambda: pictures.crossed_out(digit(), rng),
        "dash": lambda: pictures.dash(rng),
        "two digits": lambda: pictures.pair(digit(), digit(), rng),
        "10": lambda: pictures.pair(digit("1"), digit("0"), rng),
        "11": lambda: pictures.pair(digit("1"), digit("1"), rng),
    }[name]
    return [(pictures.photo if n % 2 else pictures.canvas)(draw(), rng) for n in range(count)]
