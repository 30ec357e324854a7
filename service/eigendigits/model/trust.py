"""Turns a classifier's scores into a confidence and a status."""

from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from pydantic import Field

from eigendigits.arrays import Array, Bools, Floats, Ints
from eigendigits.intake.ink import Finding
from eigendigits.numerics.kernels import kernel
from eigendigits.parts import Part, learned

STATUSES = ("ok", "uncertain", "unfamiliar", "blank", "error")
OK, UNCERTAIN, UNFAMILIAR, BLANK, ERROR = range(len(STATUSES))

FEWEST_HELD_OUT = 50
"""With fewer held-out images nothing is `ok`, and confidence stays below their accuracy."""

_EXCLUDED_WEIGHT = 0.02  # a caller who rules out a label is very likely right, but may not be


class Evidence(NamedTuple):
    scores: Floats
    novelty: Floats
    """The squared distance to the nearest thing known, plus that to the eigenspace."""
    tied: Bools


class Decision(NamedTuple):
    choice: Ints
    confidence: Floats
    status: Array
    shares: Floats
    """The confidence of every class, (N, classes)."""


class Trust(Part):
    """Confidence is softmax(scores / T). T and the thresholds come from held-out images."""

    name = "trust"

    uncertain: float = Field(0.02, ge=0, le=1)
    """The share of held-out images, the least confident, that are `uncertain`."""
    wrong: float = Field(0.02, ge=0, le=1)
    """More are `uncertain` if need be, until at most this share of the rest are wrong."""
    unfamiliar: float = Field(0.005, ge=0, le=1)
    """The share of held-out images, the farthest from all that is known, that are `unfamiliar`."""
    folds: int = Field(5, ge=2, le=20)

    temperature: Floats = learned()
    ceiling: Floats = learned()
    least_confidence: Floats = learned()
    most_novelty: Floats = learned()
    odd_classes: Bools = learned()
    """Classes, such as a dash, whose own pictures the intake finds odd."""

    def fit(self, held_out: Evidence, labels: Ints, odd_classes: Bools) -> Self:
        right = held_out.scores.argmax(axis=1) == labels
        temperature = _best_temperature(held_out.scores, labels)
        if len(labels) < FEWEST_HELD_OUT:
            ceiling, least, most = (right.sum() + 1) / (len(right) + 2), np.inf, np.inf
        else:
            confidence = np.exp(_log_softmax(held_out.scores / temperature).max(axis=1))
            ceiling, least = 1.0, self._least_confidence(confidence, right)
            most = float(np.quantile(held_out.novelty, 1 - self.unfamiliar))
        return self.having(
            temperature=temperature,
            ceiling=ceiling,
            least_confidence=least,
            most_novelty=most if self.unfamiliar else np.inf,
            odd_classes=odd_classes,
        )

    def _least_confidence(self, confidence: Floats, right: Bools) -> float:
        order = np.argsort(-confidence)
        kept = np.arange(1, len(order) + 1)
        enough = np.cumsum(~right[order]) <= self.wrong * kept
        enough &= kept <= (1 - self.uncertain) * len(order)
        if not enough.any():
            return np.inf
        # The margin keeps the last image in, whichever way its confidence is rounded.
        return 0.0 if enough[-1] else float(confidence[order[enough][-1]]) - 1e-9

    def decide(self, evidence: Evidence, findings: Array, allowed: Bools | None = None) -> Decision:
        everything, odd_classes, numbers = self._arguments
        allowed = everything if allowed is None else allowed
        return Decision(*_decide(*evidence, findings, allowed, odd_classes, *numbers))

    @cached_property
    def _arguments(self) -> tuple[Bools, Bools, list[float]]:
        numbers = self.temperature, self.ceiling, self.least_confidence, self.most_novelty
        everything = np.ones(len(self.odd_classes), bool)
        return everything, self.odd_classes.copy(), [float(number) for number in numbers]


def _log_softmax(logits: Floats) -> Floats:
    shifted = logits.astype(float) - logits.max(axis=1, keepdims=True)
    logs: Floats = shifted - np.log(np.exp(shifted).sum(axis=1, keepdims=True))
    return logs


def _best_temperature(scores: Floats, labels: Ints) -> float:
    """Minimise the log loss of the top answer's confidence, by ternary search on log T.

    The targets allow for one mistake more than was seen, or a faultless fold would give T = 0.
    """
    if not len(labels) or not (spread := float(np.ptp(scores, axis=1).mean())):
        return 1.0
    doubt = 1 / (len(labels) + 2)
    target = np.where(scores.argmax(axis=1) == labels, 1 - doubt, doubt)
    gaps = np.sort(scores, axis=1).T.astype(float)
    gaps = gaps[:-1] - gaps[-1]

    def loss(log_temperature: float) -> float:
        odds_against = np.exp(np.maximum(gaps / np.exp(log_temperature), -600)).sum(axis=0)
        return float(np.sum(np.log1p(odds_against) - (1 - target) * np.log(odds_against)))

    low, high = np.log(spread) - 9, np.log(spread) + 3
    for _ in range(22):
        left, right = low + (high - low) / 3, high - (high - low) / 3
        low, high = (low, right) if loss(left) < loss(right) else (left, high)
    return float(np.exp((low + high) / 2))


@kernel
def _decide(
    scores: Floats,
    novelty: Floats,
    tied: Bools,
    findings: Array,
    allowed: Bools,
    odd_classes: Bools,
    temperature: float,
    ceiling: float,
    least_confidence: float,
    most_novelty: float,
) -> tuple[Ints, Floats, Array, Floats]:
    count, classes = scores.shape
    choice = np.empty(count, np.int64)
    confidence = np.empty(count)
    status = np.empty(count, np.uint8)
    shares = np.empty((count, classes))
    for n in range(count):
        best, highest = -1, scores[n, 0]
        for c in range(classes):
            highest = max(highest, scores[n, c])
            if allowed[c] and (best < 0 or scores[n, c] > scores[n, best]):
                best = c
        total = 0.0
        for c in range(classes):
            shares[n, c] = np.exp((float(scores[n, c]) - float(highest)) / temperature)
            total += shares[n, c] if allowed[c] else shares[n, c] * _EXCLUDED_WEIGHT
        doubtful = shares[n, best] / total < least_confidence
        for c in range(classes):
            shares[n, c] = np.rint(shares[n, c] / total * ceiling * 1e6) / 1e6
        choice[n], confidence[n] = best, shares[n, best]

        if findings[n] == Finding.BLANK.value:
            choice[n], confidence[n], status[n] = -1, np.nan, BLANK
        elif novelty[n] > most_novelty or (
            findings[n] == Finding.ODD.value and not odd_classes[best]
        ):
            status[n] = UNFAMILIAR
        elif doubtful or tied[n] or scores[n, best] < highest:
            status[n] = UNCERTAIN
        else:
            status[n] = OK
    return choice, confidence, status, shares
