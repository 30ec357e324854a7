"""Measures `expected` on answers of one to three digits, half of them wrong by one digit.

    python -m benchmarks.verdicts

EIGENDIGITS_DATA names the folder that holds mnist/ and wild/.
"""

from collections import Counter

import numpy as np

import eigendigits
from benchmarks.pictures import heading, row, test_split
from benchmarks.speed.contest import data_folder
from tests.support import pens, samples

ANSWERS = 2000


def judge(title, judged):
    """Take pairs of whether an answer is right, and its verdict."""
    counts = Counter(judged)
    total, unclear = counts.total(), counts[True, "unclear"] + counts[False, "unclear"]
    row(title, total, counts[True, "wrong"], counts[False, "right"], unclear / total)


def main():
    reader, model = eigendigits.load("numbers@1"), eigendigits.load("digits@1")
    files, sources = samples.wild(data := data_folder())
    # The first half chose the thresholds. Ink that is only in the alpha channel is not traced.
    held_out = (np.arange(len(sources)) % 2 == 1) & (sources != "canvas_transparent")
    sets = {"MNIST": test_split(data / "mnist").where(slice(3000)), "wild": files.where(held_out)}
    heading("digits from", "answers", "right, called wrong", "wrong, called right", "`unclear`, %")
    for name, digits in sets.items():
        rng, traced = np.random.default_rng(0), [pens.traced(one) for one in digits.pictures]
        labels = digits.labels[[bool(strokes) for strokes in traced]]
        answers = list(pens.answers(list(filter(None, traced)), labels, ANSWERS, rng))
        judge(
            f"{name}, as strokes",
            [(t == e, reader.read(strokes=s, expected=e).verdict) for s, t, e in answers],
        )
        judge(
            f"{name}, as an app's pictures",
            [
                (t == e, reader.read(pens.on_canvas(s, rng), expected=e).verdict)
                for s, t, e in answers
            ],
        )
        lone = [answer for answer in answers if len(answer[1]) == 1]
        judge(
            f"{name}, one digit, at /classify",
            [(t == e, model.classify(strokes=s, expected=e).verdict) for s, t, e in lone],
        )


if __name__ == "__main__":
    main()
