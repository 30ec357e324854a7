"""Turns a classifier's scores into a confidence and a status."""

import operator
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from pydantic import Field

from eigendigits.arrays import Array, Bools, Floats, Ints
from eigendigits.estimator import Estimator, learned
from eigendigits.intake.ink import Finding
from eigendigits.numerics.calls import Call
from eigendigits.numerics.kernels import kernel
from eigendigits.numerics.rounding import reported
from eigendigits.symbolic.functions import decay
from eigendigits.symbolic.tensor import Tensor, op

STATUSES = ("ok", "uncertain", "unfamiliar", "blank", "error")
OK, UNCERTAIN, UNFAMILIAR, BLANK, ERROR = range(len(STATUSES))

FEWEST_HELD_OUT = 50
"""With fewer held-out images nothing is `ok`, and confidence stays below their accuracy."""

_CURVATURES = 0.0, 0.03, 0.06, 0.12, 0.25, 0.5
_EXCLUDED_WEIGHT = 0.02  # a caller who rules out a label is very likely right, but may not be
_ODD_CHANCE = 0.1  # that what the intake finds odd is one character after all
_FAINT_CHANCE = 0.7  # the same, for a mark as pale as a stain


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
    """The confidence of every class, (N, classes), not yet rounded."""


class Calibration(Estimator):
    """Confidence is softmax(scores / T), times the chance that the image is a character at all.

    T and the thresholds come from held-out images.
    """

    name = "trust"

    uncertain: float = Field(0.02, ge=0, le=1)
    """The share of held-out images, the least confident, that are `uncertain`."""
    wrong: float = Field(0.02, ge=0, le=1)
    """More are `uncertain` if need be, until at most this share of the rest are wrong."""
    wrong_for_new_writers: float | None = Field(None, ge=0, le=1)
    """If given, named writers are held out whole, and this is `wrong` for their pictures."""
    unfamiliar: float = Field(0.005, ge=0, le=1)
    """The share of held-out images, the farthest from all that is known, that are `unfamiliar`."""
    folds: int = Field(5, ge=2, le=20)
    curved: bool | None = None
    """Whether wide leads may count for more than in proportion, as smoothed labels need."""

    temperature: Floats = learned()
    curvature: Floats = learned()
    """q, by which a score that is g temperatures behind the best has the logit −g − q g²."""
    ceiling: Floats = learned()
    least_confidence: Floats = learned()
    most_novelty: Floats = learned()
    novelty_width: Floats = learned()
    """How far past `most_novelty` the chance of a character at all has fallen to 0.6."""
    odd_classes: Bools = learned()
    """Classes, such as a dash, whose own pictures the intake finds odd."""

    def fit(
        self, held_out: Evidence, labels: Ints, odd_classes: Bools, new_writers: Bools | None = None
    ) -> Self:
        """`new_writers` marks the images whose writers were held out whole."""
        right = held_out.scores.argmax(axis=1) == labels
        temperature, curvature = _best_softmax(held_out.scores, labels, bool(self.curved))
        if len(labels) < FEWEST_HELD_OUT:
            ceiling, least, most = (right.sum() + 1) / (len(right) + 2), np.inf, np.inf
            width = np.inf
        else:
            confidence = 1 / (1 + _odds_against(_gaps(held_out.scores) / temperature, curvature))
            ceiling, least = 1.0, _least_confidence(confidence, right, self.wrong, self.uncertain)
            wrong = self.wrong_for_new_writers
            if wrong is not None and new_writers is not None and new_writers.any():
                least = max(
                    least, _least_confidence(confidence[new_writers], right[new_writers], wrong)
                )
            most = float(np.quantile(held_out.novelty, 1 - self.unfamiliar))
            width = float(np.ptp(np.quantile(held_out.novelty, [0.95, 0.995]))) or np.inf
        return self.having(
            temperature=temperature,
            curvature=curvature,
            ceiling=ceiling,
            least_confidence=least,
            most_novelty=most if self.unfamiliar else np.inf,
            novelty_width=width,
            odd_classes=odd_classes,
        )

    def decide(
        self,
        evidence: Evidence,
        findings: Array,
        allowed: Bools | None = None,
        threshold: float | None = None,
        call: Call = operator.call,
    ) -> Decision:
        """A `threshold` takes the place of the fitted least confidence."""
        everything, odd_classes, numbers = self._arguments
        allowed = everything if allowed is None else allowed
        count = len(findings)
        choice, confidence = np.empty(count, np.int64), np.empty(count)
        status, shares = np.empty(count, np.uint8), np.empty(evidence.scores.shape)
        decision = choice, confidence, status, shares
        least = -1.0 if threshold is None else float(threshold)
        call(_decide, *decision, *evidence, findings, allowed, odd_classes, least, *numbers)
        return Decision(*decision)

    def export(self, scores: Tensor, novelty: Tensor) -> Tensor:
        """Record the confidence of `decide`, for writing that the intake has no doubt of."""
        temperature, ceiling, _, most_novelty, curvature, novelty_width = self._arguments[2]
        gaps = (scores.max(1, keepdims=True) - scores) / temperature
        excess = op("Relu", novelty - most_novelty) / novelty_width
        chance = ceiling * decay(excess * excess / 2.0)
        confidence = chance / decay(gaps + curvature * gaps * gaps).sum(1)
        return op("Floor", confidence * 10_000.0).clip(0.0, 9_999.0) / 10_000.0  # as `reported`

    @cached_property
    def _arguments(self) -> tuple[Bools, Bools, list[float]]:
        numbers = self.temperature, self.ceiling, self.least_confidence, self.most_novelty
        # A stored model may have neither of these.
        newer = self.curvature or 0, self.novelty_width or np.inf
        everything = np.ones(len(self.odd_classes), bool)
        return everything, self.odd_classes.copy(), [float(n) for n in (*numbers, *newer)]


def _least_confidence(
    confidence: Floats, right: Bools, wrong: float, uncertain: float = 0
) -> float:
    order = np.argsort(-confidence)
    kept = np.arange(1, len(order) + 1)
    enough = np.cumsum(~right[order]) <= wrong * kept
    enough &= kept <= (1 - uncertain) * len(order)
    if not enough.any():
        return np.inf
    # The margin keeps the last image in, whichever way its confidence is rounded.
    return 0.0 if enough[-1] else float(confidence[order[enough][-1]]) - 1e-9


def _gaps(scores: Floats) -> Floats:
    """Return how far each of the other classes is behind the best, (classes − 1, N)."""
    ordered = np.sort(scores, axis=1).T.astype(float)
    gaps: Floats = ordered[-1] - ordered[:-1]
    return gaps


def _odds_against(gaps: Floats, curvature: float) -> Floats:
    odds: Floats = np.exp(-np.minimum(gaps + curvature * gaps * gaps, 600)).sum(axis=0)
    return odds


def _best_softmax(scores: Floats, labels: Ints, curved: bool) -> tuple[float, float]:
    """Return the T and the curvature that minimise the log loss of the top answer's confidence.

    The targets allow for one mistake more than was seen, or a faultless fold would give T = 0.
    """
    from scipy.optimize import minimize_scalar  # slow to import, and only training needs it

    if not len(labels) or not (spread := float(np.ptp(scores, axis=1).mean())):
        return 1.0, 0.0
    doubt, gaps = 1 / (len(labels) + 2), _gaps(scores)
    target = np.where(scores.argmax(axis=1) == labels, 1 - doubt, doubt)

    def loss(log_temperature: float, curvature: float) -> float:
        odds_against = _odds_against(gaps / np.exp(log_temperature), curvature)
        return float(np.sum(np.log1p(odds_against) - (1 - target) * np.log(odds_against)))

    bounds = np.log(spread) - 9, np.log(spread) + 3
    fits = {
        q: minimize_scalar(loss, bounds=bounds, args=(q,), method="bounded")
        for q in (_CURVATURES if curved else _CURVATURES[:1])
    }
    best = min(fits, key=lambda q: fits[q].fun)
    return float(np.exp(fits[best].x)), best


@kernel
def _decide(
    choice: Ints,
    confidence: Floats,
    status: Array,
    shares: Floats,
    scores: Floats,
    novelty: Floats,
    tied: Bools,
    findings: Array,
    allowed: Bools,
    odd_classes: Bools,
    threshold: float,
    temperature: float,
    ceiling: float,
    least_confidence: float,
    most_novelty: float,
    curvature: float,
    novelty_width: float,
) -> None:
    count, classes = scores.shape
    for n in range(count):
        best, highest = -1, scores[n, 0]
        for c in range(classes):
            if scores[n, c] > highest:
                highest = scores[n, c]
            if allowed[c] and (best < 0 or scores[n, c] > scores[n, best]):
                best = c
        total = 0.0
        for c in range(classes):
            gap = (float(highest) - float(scores[n, c])) / temperature
            shares[n, c] = np.exp(-gap - curvature * gap * gap)
            total += shares[n, c] if allowed[c] else shares[n, c] * _EXCLUDED_WEIGHT
        doubtful = shares[n, best] / total < least_confidence
        strange = novelty[n] > most_novelty
        odd = findings[n] == Finding.ODD.value and not odd_classes[best]
        chance = ceiling * _ODD_CHANCE if odd else ceiling
        faint = findings[n] == Finding.FAINT.value
        if faint:
            chance *= _FAINT_CHANCE
        if strange:
            chance *= np.exp(-(((novelty[n] - most_novelty) / novelty_width) ** 2) / 2)
        for c in range(classes):
            shares[n, c] *= chance / total
        choice[n], confidence[n] = best, reported(shares[n, best])
        if threshold >= 0:
            doubtful = confidence[n] < threshold

        if findings[n] == Finding.BLANK.value:
            choice[n], confidence[n], status[n] = -1, np.nan, BLANK
        elif strange or odd:
            status[n] = UNFAMILIAR
        elif doubtful or faint or tied[n] or scores[n, best] < highest:
            status[n] = UNCERTAIN
        else:
            status[n] = OK
