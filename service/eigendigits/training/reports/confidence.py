"""How far confidence and status can be believed."""

from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from eigendigits.training.evaluate import Evaluation
from eigendigits.training.reports.page import (
    BLUE,
    GREY,
    Html,
    chart,
    columns,
    in_percent,
    section,
    table,
)
from eigendigits.training.scores import error_against_coverage, reliability

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def confidence(evaluation: Evaluation) -> Html:
    statuses = [
        (status, f"{t['total']:,}", f"{t['total'] - t['correct']:,}", f"{t['error_rate']:.2%}")
        for status, t in evaluation.summary()["by_status"].items()
        if t["total"]
    ]
    kept = [
        (f"{c.coverage:.0%}", f"{c.errors:,}", f"{c.error_rate:.2%}")
        for c in error_against_coverage(evaluation.confidence, evaluation.right, (0.99, 0.95, 0.8))
    ]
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
            table(["status", "images", "wrong", "error"], statuses),
            table(["most confident", "wrong", "error"], kept),
        ),
    )


def _draw_calibration(evaluation: Evaluation, axes: "Axes") -> None:
    claimed, accuracy, images = np.array(reliability(evaluation.confidence, evaluation.right)).T
    axes.plot([0, 1], [0, 1], "--", color=GREY, linewidth=1)
    sizes = 12 + 160 * np.sqrt(images / images.sum())
    axes.scatter(claimed, accuracy, sizes, BLUE, alpha=0.8, linewidths=0, clip_on=False, zorder=3)
    axes.set(xlabel="confidence", ylabel="answers that were right")
    in_percent(axes.xaxis, axes.yaxis)


def _draw_coverage(evaluation: Evaluation, axes: "Axes") -> None:
    shares = np.linspace(0.5, 1, 251).tolist()
    curve = error_against_coverage(evaluation.confidence, evaluation.right, shares)
    axes.plot(shares, [point.error_rate for point in curve], color=BLUE, clip_on=False, zorder=3)
    highest = max(point.error_rate for point in curve) or 0.01
    axes.set(xlabel="answers kept", ylabel="error among them", ylim=(0, 1.1 * highest))
    in_percent(axes.xaxis, axes.yaxis)
