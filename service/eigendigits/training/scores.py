"""Figures that say how far confidence can be believed."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.special import betaincinv

from eigendigits.arrays import Bools, Floats

_BINS = 15
_RISK = 0.05  # that an upper bound is too low
_COVERAGES = (1.0, 0.99, 0.98, 0.97, 0.95, 0.9, 0.8, 0.5)
_THRESHOLDS = (0.0, 0.5, 0.8, 0.9, 0.95, 0.99, 0.999)


class Bin(NamedTuple):
    confidence: float
    accuracy: float
    images: int


class Coverage(NamedTuple):
    coverage: float
    errors: int
    error_rate: float


class Acceptance(NamedTuple):
    """What comes of accepting every answer that has at least this confidence."""

    confidence: float
    kept: int
    wrong: int
    is_cut_off: bool
    """Whether this is the model's own least confidence for `ok`."""


class Target(NamedTuple):
    """The least threshold at which few enough of the accepted answers are wrong."""

    error_rate: float
    """That which is wanted."""
    fewest_needed: int
    """How many must be kept, with none wrong, for the upper bound to be as low."""
    threshold: float | None = None
    kept: int = 0
    wrong: int = 0
    upper_bound: float | None = None
    """On the true error rate, with 95% confidence (Clopper and Pearson)."""
    assured_threshold: float | None = None
    assured_kept: int = 0
    """The least threshold whose upper bound meets the target too, and what that keeps."""


def target(confidence: Floats, right: Bools, error_rate: float) -> Target:
    """Choose among the answers that a threshold can make `ok`."""
    order = np.argsort(-confidence, kind="stable")
    ranked = confidence[order]
    lasts = np.flatnonzero(ranked != np.append(ranked[1:], -1))  # equals are kept together
    thresholds, kept, wrong = ranked[lasts].tolist(), lasts + 1, np.cumsum(~right[order])[lasts]
    bounds = np.where(wrong < kept, betaincinv(wrong + 1, kept - wrong, 1 - _RISK), 1)
    found = Target(error_rate, math.ceil(math.log(_RISK) / math.log1p(-error_rate)))
    for n in np.flatnonzero(wrong <= error_rate * kept)[-1:].tolist():
        found = Target(*found[:2], thresholds[n], kept.item(n), wrong.item(n), bounds.item(n))
    for n in np.flatnonzero(bounds <= error_rate)[-1:].tolist():
        found = found._replace(assured_threshold=thresholds[n], assured_kept=kept.item(n))
    return found


def tally(right: Bools) -> dict[str, Any]:
    total, correct = len(right), int(right.sum())
    error_rate = (total - correct) / total if total else None
    return {"total": total, "correct": correct, "error_rate": error_rate}


def acceptance(confidence: Floats, right: Bools, cut_off: float | None = None) -> list[Acceptance]:
    """Return a row for each usual threshold and the `cut_off`. Blanks, at NaN, are never kept."""
    rows = []
    for least in sorted({*_THRESHOLDS, cut_off or 0.0}):
        kept = confidence >= least
        rows.append(
            Acceptance(least, int(kept.sum()), int(np.sum(kept & ~right)), least == cut_off)
        )
    return rows


def reliability(confidence: Floats, right: Bools) -> list[Bin]:
    """Return the mean confidence and the accuracy within each of 15 equal ranges that has any."""
    bins = np.minimum(confidence * _BINS, _BINS - 1).astype(int)
    members = (bins == n for n in np.unique(bins))
    return [Bin(float(confidence[m].mean()), float(right[m].mean()), int(m.sum())) for m in members]


def calibration_error(confidence: Floats, right: Bools) -> float:
    """Return the expected calibration error, Σ nᵢ |confidenceᵢ − accuracyᵢ| / n."""
    gaps = (b.images * abs(b.confidence - b.accuracy) for b in reliability(confidence, right))
    return sum(gaps) / max(len(right), 1)


def error_against_coverage(
    confidence: Floats, right: Bools, shares: Sequence[float] = _COVERAGES
) -> list[Coverage]:
    """Return the errors left when only the most confident answers are kept."""
    errors = np.cumsum(~right[np.argsort(-confidence, kind="stable")]).tolist()
    counts = ((share, max(1, round(share * len(right)))) for share in shares)
    return [Coverage(share, errors[kept - 1], errors[kept - 1] / kept) for share, kept in counts]
