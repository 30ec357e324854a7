"""The loss on the recogniser's outputs for a line, and its gradient."""

from collections.abc import Sequence

import numpy as np

from eigendigits.arrays import Bools, Floats, Ints
from eigendigits.numerics.ctc import BLANK, posteriors
from eigendigits.reading.lines import Strip
from eigendigits.reading.recognise.alphabet import (
    CURRENCIES,
    DIGITS,
    FILLER,
    FILLER_SYMBOLS,
    MARKS,
    STRUCK,
    SYMBOLS,
    UNITS,
    numbers,
)
from eigendigits.reading.recognise.recognizer import Recognizer

_NOT_IN_LABELS = numbers([*CURRENCIES, *UNITS, *"'+)", STRUCK])
_ONE_HOT = np.eye(len(SYMBOLS))


def composed_loss(
    recognizer: Recognizer, strip: Strip, symbols: Sequence[str], boxes: Floats, outputs: Floats
) -> tuple[float, Floats]:
    """CTC, with each character held to the middle of its box; and the error of the box there."""
    frames = strip.columns(boxes[:, 0:4:2]) / recognizer.stride[1]
    middles, reach = frames.mean(axis=1), np.maximum(0.3 * (frames[:, 1] - frames[:, 0]), 1.5)
    spans = np.rint([middles - reach, middles + reach]).astype(np.int64).T.copy()
    loss, gradient, chances = _ctc_loss(recognizer, outputs, symbols, spans)
    extents = (boxes - recognizer.anchors(strip, outputs.shape[1])[:, None]) / strip.line.height
    errors = (10 * (outputs[0, :, None, recognizer.extents] - extents)).clip(-1, 1)
    gradient[0, :, recognizer.extents] = 0.05 * np.einsum("tn,tnk->tk", chances, errors)
    return loss, gradient


def labelled_loss(
    recognizer: Recognizer, text: Sequence[str], digits_only: bool, outputs: Floats
) -> tuple[float, Floats]:
    """CTC, in which symbols count as blanks where a label does not tell of them.

    That holds for units and the like. It holds for marks after the last digit, where filler may
    stand, or everywhere if the labels have only digits.
    """
    anywhere = np.tile([0, outputs.shape[1]], (len(text), 1))
    free = np.zeros((outputs.shape[1], len(SYMBOLS)), bool)
    free[:, FILLER_SYMBOLS] = free[:, _NOT_IN_LABELS] = True
    free[:, numbers(set(text).difference(FILLER))] = False
    if not digits_only and (digits := [symbol for symbol in text if symbol in DIGITS]):
        chances = _ctc_loss(recognizer, outputs, digits, anywhere, free)[2]
        free[: chances[:, -1].argmax(), numbers(MARKS)] = False
    loss, gradient, _ = _ctc_loss(recognizer, outputs, text, anywhere, free)
    return loss, gradient * (10 / max(loss, 10))  # a label that fits so badly is likely wrong


def _ctc_loss(
    recognizer: Recognizer,
    outputs: Floats,
    text: Sequence[str],
    spans: Ints,
    free: Bools | bool = False,
) -> tuple[float, Floats, Floats]:
    """Return −log P(text), its gradient, and the chance that each frame shows each character."""
    probabilities = recognizer.probabilities(outputs[0])
    symbols = np.array(numbers(text), np.int64)
    as_blank = probabilities * free
    as_blank[:, BLANK] = probabilities[:, BLANK]
    merged = probabilities.copy()
    merged[:, BLANK] = as_blank.sum(axis=1)
    chances, log_probability = posteriors(merged, symbols, spans)
    gradient, characters = np.zeros_like(outputs), chances[:, 1::2]
    if not np.isfinite(log_probability):  # its characters are too crowded, or out of the strip
        return 0.0, gradient, characters
    wanted = as_blank * (chances[:, ::2].sum(axis=1) / merged[:, BLANK])[:, None]
    errors = probabilities - wanted - characters @ _ONE_HOT[symbols]
    gradient[0, :, recognizer.logits] = errors[:, recognizer.columns]
    return -log_probability, gradient, characters
