"""How far confidence and status can be believed."""

from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from eigendigits.training.evaluate import AnyEvaluation
from eigendigits.training.reports.page import (
    BLUE,
    GREY,
    Html,
    chart,
    columns,
    in_percent,
    section,
    table,
    tag,
)
from eigendigits.training.scores import error_against_coverage, reliability

if TYPE_CHECKING:
    from matplotlib.axes import Axes


_MEANINGS = {
    "ok": "It can be used as it is.",
    "uncertain": "The confidence is below the cut-off, or two answers tie. Ask a person.",
    "unfamiliar": "It is unlike what the model learned from, or is not one character or "
    "number. Ask a person.",
    "blank": "No writing was found, so there is no answer.",
}


def thresholds(evaluation: AnyEvaluation) -> Html:
    """What a program gets by trusting a confidence, or a status."""

    def figures(kept: int, wrong: int) -> tuple[str, ...]:
        share = f"{kept:,} ({kept / evaluation.total:.1%})"
        return share, f"{wrong:,}", f"{wrong / kept:.2%}" if kept else "–"

    accepted = [
        (
            tag("b", f"{least:g}, the model's cut-off") if is_cut_off else f"{least:g}",
            *figures(kept, wrong),
        )
        for least, kept, wrong, is_cut_off in evaluation.acceptance
    ]
    statuses = [
        (
            tag("div", tag("b", status), " ", tag("small", _MEANINGS[status])),
            *figures(tally["total"], tally["total"] - tally["correct"]),
        )
        for status, tally in evaluation.by_status.items()
    ]
    lead = "This model has no cut-off of its own, and marks no answer ok."
    if evaluation.cut_off is not None:
        lead = (
            f"The model's own cut-off is {evaluation.cut_off:g}: an answer "
            "that reaches it is ok, unless its image is unfamiliar."
        )
    return section(
        "Which answers can be accepted?",
        f"A higher threshold keeps fewer answers, and fewer wrong ones. {lead}",
        columns(
            table(["accept from confidence", "keeps", "wrong", "error"], accepted),
            table(["status", "images", "wrong", "error"], statuses),
        ),
    )


def confidence(evaluation: AnyEvaluation) -> Html:
    return section(
        "Can the confidence be believed?",
        "Of answers given with 90% confidence, nine in ten should be right. And the mistakes "
        "should be among the least confident, where a person can be asked to look.",
        columns(
            chart(
                partial(_draw_calibration, evaluation),
                "Calibration. A dot below the line is overconfident; a larger one has more images.",
            ),
            chart(
                partial(_draw_coverage, evaluation),
                "Error against coverage: what is left when the least confident are set aside.",
            ),
        ),
    )


def _draw_calibration(evaluation: AnyEvaluation, axes: "Axes") -> None:
    rated = evaluation.confidence[evaluation.rated], evaluation.right[evaluation.rated]
    claimed, accuracy, images = np.reshape(reliability(*rated), (-1, 3)).T
    axes.plot([0, 1], [0, 1], "--", color=GREY, linewidth=1)
    sizes = 12 + 160 * np.sqrt(images / images.sum())
    axes.scatter(claimed, accuracy, sizes, BLUE, alpha=0.8, linewidths=0, clip_on=False, zorder=3)
    axes.set(xlabel="confidence", ylabel="answers that were right")
    in_percent(axes.xaxis, axes.yaxis)


def _draw_coverage(evaluation: AnyEvaluation, axes: "Axes") -> None:
    shares = np.linspace(0.5, 1, 251).tolist()
    curve = error_against_coverage(evaluation.confidence, evaluation.right, shares)
    axes.plot(shares, [point.error_rate for point in curve], color=BLUE, clip_on=False, zorder=3)
    highest = max(point.error_rate for point in curve) or 0.01
    axes.set(xlabel="answers kept", ylabel="error among them", ylim=(0, 1.1 * highest))
    in_percent(axes.xaxis, axes.yaxis)
