"""Which classes are taken for which, and the worst cases beside their neighbours."""

from base64 import b64decode
from pathlib import Path

import numpy as np

from eigendigits.arrays import Ints, Pixels
from eigendigits.intake.form import Prepared
from eigendigits.model.answers import Answer, Neighbor
from eigendigits.training.evaluate import Evaluation
from eigendigits.training.reports.page import Html, columns, counted, picture, section, table, tag

_ROOMY, _LARGEST_MATRIX = 16, 64
_LISTED, _CASES, _NEIGHBORS = 8, 12, 4


def confusion(evaluation: Evaluation) -> Html:
    counts, classes = evaluation.confusion, evaluation.classes
    matrix = [_matrix(counts, classes)] if len(classes) <= _LARGEST_MATRIX else []
    lead = "Each row is a true class and each column an answer. " * len(matrix)
    if blanks := evaluation.total - int(counts.sum()):
        lead += f"{counted(blanks, 'image')} had no writing to read, and so no answer. "
    if evaluation.correct == counts.sum():
        return section("Answers by class", lead + "No class was taken for another.", *matrix)
    lists = [_hardest(evaluation), _commonest(counts, classes)]
    side_by_side = len(classes) <= _ROOMY
    content = [columns(*matrix, tag("div", *lists))] if side_by_side else [*matrix, columns(*lists)]
    return section("Answers by class", lead + "Mistakes are red.", *content)


def _matrix(counts: Ints, classes: tuple[str, ...]) -> Html:
    worst = max(2, int(np.max(counts - np.diag(counts.diagonal()))))

    def cell(true: int, read: int) -> Html:
        if not (count := counts[true, read]):
            return tag("td")
        share = 0.22 * count / counts[true].sum() if true == read else 0.1 + 0.5 * count / worst
        colour = f"rgb({'37 99 168' if true == read else '214 69 45'} / {share:.2f})"
        hint = f"{classes[true]} read as {classes[read]}"
        return tag("td", count, style=f"background: {colour}", title=hint)

    places, names = range(len(classes)), [tag("th", tag("span", c), title=c) for c in classes]
    rows = (tag("tr", names[true], *(cell(true, read) for read in places)) for true in places)
    kind = "matrix" + " dense" * (len(classes) > _ROOMY) + " turned" * (max(map(len, classes)) > 2)
    head = tag("thead", tag("tr", tag("th"), *names))
    return tag("div", tag("table", head, tag("tbody", *rows), class_=kind), class_="scrolls")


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


def worst_answers(evaluation: Evaluation) -> Html:
    """The most confident mistakes or, when there are none, the least confident answers."""
    if len(wrong := np.flatnonzero(~evaluation.right)):
        cases = wrong[np.argsort(-evaluation.confidence[wrong], kind="stable")][:_CASES]
        title, lead = "The worst mistakes", "Wrong answers, the most confident first. "
    else:
        cases = np.argsort(evaluation.confidence, kind="stable")[: _CASES // 2]
        title, lead = "The closest calls", "There were no mistakes; these were the least sure. "
    lead += "Beside each image, as the model saw it, are the nearest things that it knows"
    if evaluation.model.recipe.neighbors.pictures:
        lead += ", blurred because it keeps only their leading components."
    else:
        lead += ", by name alone: its recipe keeps no pictures of them."

    images, sources = evaluation.batch.images[cases], evaluation.dataset.take(cases).sources()
    batch = Prepared(images, evaluation.batch.findings[cases], {}, single=False)
    answers = evaluation.model.answer(batch, neighbors=_NEIGHBORS)
    labels = evaluation.dataset.known_labels()[cases].tolist()
    return section(title, lead, columns(*map(_case, images, labels, answers, sources)))


def _case(image: Pixels, label: str, answer: Answer, source: str) -> Html:
    read: tuple[object, ...] = (" was taken for a blank",)
    if answer.confidence is not None:
        verdict = tag("small", f"{answer.confidence:.2%} sure, {answer.status}")
        read = (" read as ", tag("b", answer.label), " ", verdict)
    seen = picture(image, tag("b", label), kind=None if answer.label == label else "wrong")
    return tag(
        "article",
        tag("div", tag("b", label), *read),
        tag("div", seen, *map(_neighbor, answer.neighbors or []), class_="strip"),
        tag("small", short_name(source)),
    )


def short_name(source: str) -> Path:
    """A page gets passed around, and need not say where on its maker's disk the data lies."""
    return Path(*Path(source).absolute().parts[-2:])


def _neighbor(neighbor: Neighbor) -> Html:
    away = tag("div", f"{neighbor.distance:,.{0 if neighbor.distance >= 100 else 2}f} away")
    if neighbor.image is None:
        return tag("figure", tag("div", neighbor.label, class_="unseen"), tag("figcaption", away))
    return picture(b64decode(neighbor.image.partition(",")[2]), tag("b", neighbor.label), away)
