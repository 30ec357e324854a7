"""Which classes are taken for which."""

import numpy as np

from eigendigits.arrays import Ints
from eigendigits.training.evaluate import Evaluation
from eigendigits.training.reports.page import Html, columns, counted, section, table, tag

_ROOMY, LARGEST_MATRIX = 16, 64
_LISTED = 8
_LONGEST_HEADING = 3


def confusion(evaluation: Evaluation) -> Html:
    counts, classes = evaluation.confusion, evaluation.classes
    blanks = evaluation.total - int(counts.sum())
    lead = f"{counted(blanks, 'image')} had no writing to read, and so no answer. " * bool(blanks)
    compact = len(classes) <= _ROOMY and max(map(len, classes)) <= _LONGEST_HEADING
    key = "In the matrix, each row is a true class and each column an answer. Mistakes are red. "
    key += "On a narrow screen it scrolls sideways." * (not compact)
    shown = [matrix(counts, classes)]
    if len(classes) > LARGEST_MATRIX:
        key, shown = f"There are too many classes, {len(classes)}, for a matrix.", []
    if evaluation.correct == counts.sum():
        return section("Answers by class", f"{lead}No class was taken for another.", *shown)
    lists = [_hardest(evaluation), _commonest(counts, classes)]
    content = [columns(*shown, tag("div", *lists))] if compact else [columns(*lists), *shown]
    return section("Answers by class", lead + key, *content)


def matrix(counts: Ints, classes: tuple[str, ...]) -> Html:
    worst = max(2, int(np.max(counts - np.diag(counts.diagonal()))))

    def cell(true: int, read: int) -> Html:
        if not (count := counts[true, read]):
            return tag("td")
        share = 0.22 * count / counts[true].sum() if true == read else 0.1 + 0.5 * count / worst
        colour = f"rgb(var(--{'right' if true == read else 'wrong'}) / {share:.2f})"
        hint = f"{classes[true]} read as {classes[read]}"
        return tag("td", count, style=f"background: {colour}", title=hint)

    # A long name is written out once, in its row, and its column has the row's number.
    keys = [f"#{n}" if len(c) > _LONGEST_HEADING else c for n, c in enumerate(classes, 1)]
    places, pairs = range(len(classes)), list(zip(keys, classes, strict=True))
    names = [
        tag("th", c) if key == c else tag("th", tag("span", c, " ", tag("small", key)))
        for key, c in pairs
    ]
    rows = (tag("tr", names[true], *(cell(true, read) for read in places)) for true in places)
    kind = "matrix" + " dense" * (len(classes) > _ROOMY)
    head = tag("thead", tag("tr", tag("th"), *(tag("th", key, title=c) for key, c in pairs)))
    width = f"--column: {min(9, 95 / len(classes)):.1f}%"
    body = tag("tbody", *rows)
    return tag("div", tag("table", head, body, class_=kind, style=width), class_="scrolls")


def _hardest(evaluation: Evaluation) -> Html:
    totals = np.bincount(evaluation.truth)
    errors = np.bincount(evaluation.truth[~evaluation.right], minlength=len(totals))
    rates = errors / np.maximum(totals, 1)
    rows = [
        (evaluation.classes[n], f"{errors[n]:,} of {totals[n]:,}", f"{rates[n]:.2%}")
        for n in np.argsort(-rates, kind="stable")[: _listed(evaluation.classes)]
        if errors[n]
    ]
    return table(["hardest classes", "wrong", "error"], rows)


def _commonest(counts: Ints, classes: tuple[str, ...]) -> Html:
    pairs = [(true, read) for true, read in np.argwhere(counts).tolist() if true != read]
    pairs.sort(key=lambda pair: -counts[pair])
    rows = [(f"{classes[t]} read as {classes[r]}", counts[t, r]) for t, r in pairs]
    return table(["commonest mistakes", "times"], rows[: _listed(classes)])


def _listed(classes: tuple[str, ...]) -> int:
    return _LISTED // 2 if len(classes) <= _ROOMY else _LISTED
