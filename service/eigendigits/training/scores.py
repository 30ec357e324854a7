"""Figures that say how far confidence can be believed."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from eigendigits.arrays import Bools, Floats

_BINS = 15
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
