"""Answers beside the truth, from any kind of model: as a table, and against another model's."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import bdtr

from eigendigits.arrays import Bools, Floats, Ints
from eigendigits.datasets import Dataset
from eigendigits.datasets.spreadsheet import write_rows
from eigendigits.identity import Identity
from eigendigits.model.calibration import ERROR, STATUSES
from eigendigits.training import scores

SIGNIFICANCE = 0.05


@dataclass(frozen=True, repr=False)
class Outcomes:
    """Each sequence has an item for each picture. A blank has no answer and no confidence."""

    model: Identity
    indices: Sequence[int]
    sources: Sequence[str]
    truths: Sequence[str]
    answers: Sequence[str | None]
    confidences: Sequence[float | None]
    statuses: Sequence[str]
    key: Callable[[str], str] = str
    """Gives what is equal for an answer and a truth that say the same."""

    @cached_property
    def right(self) -> Bools:
        pairs = zip(self.answers, self.truths, strict=True)
        return np.array([a is not None and self.key(a) == self.key(b) for a, b in pairs], bool)

    def picture(self, n: int) -> dict[str, Any]:
        return {"index": self.indices[n], "source": self.sources[n], "label": self.truths[n]}

    def answer(self, n: int, prefix: str = "") -> dict[str, Any]:
        return {
            f"{prefix}answer": self.answers[n],
            f"{prefix}confidence": self.confidences[n],
            f"{prefix}status": self.statuses[n],
            f"{prefix}correct": bool(self.right[n]),
        }


class Measured(ABC):
    """What evaluations of any kind of model share. An answer counts whatever its status."""

    dataset: Dataset
    seconds: float
    unreadable: int
    against: "Measured | None"
    target_error: float | None

    @cached_property
    @abstractmethod
    def outcomes(self) -> Outcomes: ...

    @property
    @abstractmethod
    def cut_off(self) -> float | None:
        """The least confidence that is `ok`; None for a model that never says `ok`."""

    @property
    @abstractmethod
    def acceptable(self) -> Bools:
        """Which answers are `ok` if the threshold is low enough."""

    @abstractmethod
    def _own_figures(self) -> dict[str, Any]:
        """Return the figures that only this kind of model has."""

    @property
    def rated(self) -> Bools:
        """Which answers the calibration is judged on."""
        return np.ones(self.total, bool)

    def __repr__(self) -> str:
        on = f" on the {self.split} split" if self.split else ""
        return f"<Evaluation of {self.outcomes.model}{on}: {self.correct} of {self.total} correct>"

    @property
    def split(self) -> str | None:
        return self.dataset.split

    @property
    def right(self) -> Bools:
        return self.outcomes.right

    @property
    def total(self) -> int:
        return len(self.right)

    @property
    def correct(self) -> int:
        return int(self.right.sum())

    @property
    def error_rate(self) -> float:
        return (self.total - self.correct) / self.total

    @cached_property
    def comparison(self) -> "Comparison | None":
        return Comparison(self.outcomes, self.against.outcomes) if self.against else None

    @cached_property
    def confidence(self) -> Floats:
        """That of each answer, and 0 where there is none."""
        return np.array([confidence or 0 for confidence in self.outcomes.confidences], float)

    @cached_property
    def acceptance(self) -> list[scores.Acceptance]:
        confidence = np.array(self.outcomes.confidences, float)
        return scores.acceptance(confidence, self.right, self.cut_off)

    @cached_property
    def target(self) -> scores.Target | None:
        if self.target_error is None:
            return None
        chosen = self.acceptable
        return scores.target(self.confidence[chosen], self.right[chosen], self.target_error)

    @property
    def by_status(self) -> dict[str, dict[str, Any]]:
        statuses = np.array(self.outcomes.statuses)
        return {name: scores.tally(self.right[statuses == name]) for name in STATUSES[:ERROR]}

    def summary(self) -> dict[str, Any]:
        """Return every figure, ready for JSON."""
        confidence, right = self.confidence, self.right
        rated = confidence[self.rated], right[self.rated]
        return {
            "model": asdict(self.outcomes.model),
            "split": self.split,
            **scores.tally(right),
            **self._own_figures(),
            "by_status": self.by_status,
            "calibration_error": scores.calibration_error(*rated),
            "reliability": [row._asdict() for row in scores.reliability(*rated)],
            "coverage": [row._asdict() for row in scores.error_against_coverage(confidence, right)],
            "acceptance": [row._asdict() for row in self.acceptance],
            **({"target": self.target._asdict()} if self.target else {}),
            "seconds": self.seconds,
            "skipped_files": self.dataset.skipped + self.unreadable,
            **({"against": self.comparison.summary()} if self.comparison else {}),
        }


@dataclass(frozen=True, repr=False)
class Comparison:
    """Two models' outcomes on the same pictures."""

    ours: Outcomes
    theirs: Outcomes

    def __repr__(self) -> str:
        return f"<Comparison: {self.verdict}>"

    @cached_property
    def mended(self) -> Ints:
        return np.flatnonzero(self.ours.right & ~self.theirs.right)

    @cached_property
    def broken(self) -> Ints:
        return np.flatnonzero(self.theirs.right & ~self.ours.right)

    @property
    def p_value(self) -> float:
        """McNemar's exact test: how often a fair coin would split the changes so unevenly."""
        fewer, more = sorted([len(self.mended), len(self.broken)])
        return min(1.0, 2 * float(bdtr(fewer, fewer + more, 0.5)))

    @property
    def verdict(self) -> str:
        ours, theirs = self.ours.model, self.theirs.model
        mended, broken = len(self.mended), len(self.broken)
        if not mended and not broken:
            return f"{ours} and {theirs} read the same pictures correctly."
        changes = f"Against {theirs}, {ours} mends {mended:,} and breaks {broken:,}."
        p = "p < 0.001" if self.p_value < 0.001 else f"p = {self.p_value:.3g}"
        if self.p_value >= SIGNIFICANCE:
            return f"{changes} The difference could be chance (exact test, {p})."
        better = "better" if mended > broken else "worse"
        return f"{changes} It is {better} on this data, and hardly by chance (exact test, {p})."

    def row(self, n: int) -> dict[str, Any]:
        return self.ours.picture(n) | self.ours.answer(n) | self.theirs.answer(n, "against_")

    def summary(self) -> dict[str, Any]:
        return {
            "model": asdict(self.theirs.model),
            "correct": int(self.theirs.right.sum()),
            "error_rate": float(np.mean(~self.theirs.right)),
            "mended": [self.row(n) for n in self.mended],
            "broken": [self.row(n) for n in self.broken],
            "p_value": self.p_value,
            "significant": self.p_value < SIGNIFICANCE,
        }


def write_answers(path: Path, ours: Outcomes, comparison: Comparison | None = None) -> None:
    """Write a row for each picture, with the other model's answer if there is one."""
    rows = [
        comparison.row(n) if comparison else ours.picture(n) | ours.answer(n)
        for n in np.argsort(ours.indices, kind="stable").tolist()
    ]
    write_rows(path, list(rows[0]), (list(row.values()) for row in rows))
