"""The misread pictures: the worst beside their neighbours, all of them, and those that changed."""

from base64 import b64decode
from itertools import groupby

import numpy as np

from eigendigits.arrays import Ints, Pixels
from eigendigits.intake.pages import Page
from eigendigits.intake.preprocess import Prepared
from eigendigits.model.answers import Neighbor
from eigendigits.training.evaluate import AnyEvaluation, Evaluation
from eigendigits.training.outcomes import Outcomes
from eigendigits.training.reader.evaluate import ReaderEvaluation
from eigendigits.training.reader.labelled import load_labelled
from eigendigits.training.reports.page import (
    THUMBNAIL,
    Html,
    columns,
    counted,
    file_names,
    picture,
    section,
    tag,
)
from eigendigits.training.reports.pictures import MOST_PICTURES, gallery

_CASES, _NEIGHBORS = 6, 4


def changes(evaluation: AnyEvaluation) -> list[Html]:
    """What the model mends and breaks, if it was compared with another."""
    if not (comparison := evaluation.comparison):
        return []
    ours, theirs, content = comparison.ours, comparison.theirs, []
    for title, places in {"Broken": comparison.broken, "Mended": comparison.mended}.items():
        if len(places):
            before = (
                tag("small", f"{theirs.model}: {theirs.answers[n] or 'blank'}") for n in places
            )
            remarks = [
                tag("div", _reading(ours, n), was) for n, was in zip(places, before, strict=True)
            ]
            content += [
                tag("h3", f"{title}: {len(places):,}"),
                _gallery(evaluation, places, remarks),
            ]
    return [section(f"Is it better than {theirs.model}?", comparison.verdict, *content)]


def all_mistakes(evaluation: AnyEvaluation) -> list[Html]:
    if not len(wrong := _wrong(evaluation)):
        return []
    remarks = [_reading(evaluation.outcomes, n) for n in wrong]
    lead = f"{counted(len(wrong), 'image')} read wrongly, the most confident first."
    return [section("Every mistake", lead, _gallery(evaluation, wrong, remarks))]


def _wrong(evaluation: AnyEvaluation) -> Ints:
    wrong = np.flatnonzero(~evaluation.right)
    return wrong[np.argsort(-evaluation.confidence[wrong], kind="stable")]


def _gallery(evaluation: AnyEvaluation, places: Ints, remarks: list[Html]) -> Html:
    dataset = evaluation.dataset.take(places)
    if isinstance(evaluation, Evaluation):
        return gallery(evaluation.batch.images[places], file_names(dataset), remarks)
    pictures = _found(evaluation, places[:MOST_PICTURES].tolist())
    names = [
        name + evaluation.places[n] for name, n in zip(file_names(dataset), places, strict=True)
    ]
    return tag("div", gallery(pictures, names, remarks), class_="numbers")


def _found(evaluation: ReaderEvaluation, places: list[int]) -> list[Pixels | None]:
    """Cut out what was read at these places, decoding each page once however many cells it has.

    A table that was missed is shown with its first cell, and not again with each of the rest.
    """
    dataset, readings, found = evaluation.dataset, evaluation.readings, {}

    def page_of(n: int) -> tuple[int, int]:
        source = dataset.pictures[n]
        return int(dataset.rows[n]), source.number if isinstance(source, Page) else 0

    shown = [n for n in places if not (n and readings[n] is readings[n - 1])]
    for _, cells in groupby(sorted(shown, key=page_of), page_of):
        own = list(cells)
        grey = load_labelled(dataset.pictures[own[0]])
        for n in own:
            corners = readings[n].corners
            cut = grey.cut_out(corners) if corners else grey.within(evaluation.field.region).image
            (small := cut.copy()).thumbnail(THUMBNAIL)
            found[n] = np.asarray(small)
    return [found.get(n) for n in places]


def _reading(outcomes: Outcomes, n: int) -> Html:
    label = tag("b", outcomes.truths[n] or "no number")
    if outcomes.answers[n] is None and outcomes.statuses[n] != "blank":
        return tag("div", label, " is in a table or a form that was not found")
    if (confidence := outcomes.confidences[n]) is None:
        return tag(
            "div",
            label,
            " was taken for a blank" if outcomes.statuses[n] == "blank" else " gave no text",
        )
    verdict = tag("small", f"{confidence:.2%} sure, {outcomes.statuses[n]}")
    return tag("div", label, " read as ", tag("b", outcomes.answers[n]), " ", verdict)


def worst_answers(evaluation: Evaluation) -> Html:
    """The most confident mistakes or, when there are none, the least confident answers."""
    if len(wrong := _wrong(evaluation)):
        cases = wrong[:_CASES]
        title, lead = "The worst mistakes", "The most confident; the next section lists them all. "
    else:
        cases = np.argsort(evaluation.confidence, kind="stable")[:_CASES]
        title, lead = "The closest calls", "There were no mistakes; these were the least sure. "
    lead += "Beside each image, as the model saw it, are the nearest things that it knows"
    if evaluation.model.recipe.neighbors.pictures:
        lead += ", blurred because it keeps only their leading components."
    else:
        lead += ", by name alone: its recipe keeps no pictures of them."

    images, names = evaluation.batch.images[cases], file_names(evaluation.dataset.take(cases))
    batch = Prepared(images, evaluation.batch.findings[cases], {}, single=False)
    answers = evaluation.model.answer(batch, neighbors=_NEIGHBORS)
    articles = []
    for n, image, name, answer in zip(cases, images, names, answers, strict=True):
        seen = picture(image, "as seen", kind=None if evaluation.right[n] else "wrong")
        strip = tag("div", seen, *map(_neighbor, answer.neighbors or []), class_="strip")
        articles.append(tag("article", _reading(evaluation.outcomes, n), strip, tag("small", name)))
    return section(title, lead, columns(*articles))


def _neighbor(neighbor: Neighbor) -> Html:
    away = tag("div", f"{neighbor.distance:,.{0 if neighbor.distance >= 100 else 2}f} away")
    if neighbor.image is None:
        return tag("figure", tag("div", neighbor.label, class_="unseen"), tag("figcaption", away))
    return picture(b64decode(neighbor.image.partition(",")[2]), tag("b", neighbor.label), away)
