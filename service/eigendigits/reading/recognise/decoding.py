"""From a line's frames to its likeliest texts, and to where each character of one is."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from eigendigits.arrays import Array, Bools, Floats
from eigendigits.numerics.ctc import BLANK, beam_search, posteriors
from eigendigits.reading.recognise.alphabet import (
    CROSS,
    CURRENCIES,
    DIGIT_SYMBOLS,
    DIGITS,
    FILLER,
    FILLER_SYMBOLS,
    FRACTIONS,
    MARKS,
    MINUS,
    NUMBER,
    STRUCK,
    SYMBOLS,
    UNITS,
    UNKNOWN,
    numbers,
)
from eigendigits.reading.recognise.format import Format
from eigendigits.reading.recognise.notation import Meaning
from eigendigits.reading.recognise.recognizer import TINY, Frames

_BEAM, _LISTED_BEAM = 16, 64
_SPARE = 2  # more texts than are asked for, since another view may rank them higher
_MASK_SPELLINGS = 4  # for each text: with and without marks, and among dates that do not exist
# A spelling is negligible with this share of all probability, or of what the best text lacks.
_NEGLIGIBLE, _SLIGHT = 1e-5, 0.005
_SURELY_EMPTY = 0.85  # the chance of no digit from which a line gets no text
_NO_CHANCE = 1e-30
_ALIGNED = 0.01  # the chance from which a frame counts towards a character
_DOUBTFUL_SHARE = 0.25  # of a text's probability: spellings that raise a doubt may have so much
# Priors:
_SLASH, _SLASH_WEIGHT = NUMBER["/"], 0.1  # among digits alone, it is likelier a slanted 1
_CLOSING_SLASH_WEIGHT = 0.5  # after the last digit, it is as likely to be one
_RULED_OUT_WEIGHT = 0.02  # a caller who rules a text out is very likely right, but may not be
_UNUSUAL_WEIGHT = 0.02  # for a spelling that people seldom write
_UNEXPLAINED = 0.2  # it still counts so much against other texts, which leave some of its ink out
_SKIPPING_WEIGHT = 0.01  # a letter is passed over, but what might be a digit is read as one

_OTHER = numbers([CROSS, UNKNOWN])
_NOT_IN_TEXTS = numbers([*CURRENCIES, *UNITS, *"=+')"])
_NOT_DIGITS = numbers([*MARKS, "(", MINUS, *FRACTIONS])
# A column for each thing whose absence from a whole line matters.
_KINDS = np.array(
    [
        np.isin(SYMBOLS, kind)
        for kind in (
            [*DIGITS, *FRACTIONS],
            [CROSS, UNKNOWN],
            [STRUCK],
            SYMBOLS[FILLER_SYMBOLS.stop :],
        )
    ],
    float,
).T


class Hypothesis(NamedTuple):
    text: str
    probability: float
    symbols: tuple[str, ...] = ()
    """Its likeliest spelling."""
    meaning: Meaning = Meaning("", ())


class _Spelling(NamedTuple):
    weight: float
    """Its chance, lowered if it is unusual."""
    chance: float
    symbols: tuple[str, ...]
    meaning: Meaning


class Transcript(NamedTuple):
    frames: Frames
    hypotheses: list[Hypothesis]
    """The likeliest first. There are none if the line is too short for any text of the format."""
    empty: float
    """The chance that the line has no digit."""
    unknown: float
    """The chance that it has writing of another kind."""
    struck: float = 0
    """The chance that something in it is struck out."""
    besides: float = 0
    """The chance that it has anything besides digits and filler."""

    @property
    def best(self) -> Hypothesis:
        return self.hypotheses[0] if self.hypotheses else Hypothesis("", 0)

    @property
    def legibility(self) -> float:
        """Roughly the chance of its likeliest digits, whatever the format."""
        frames = self.frames.probabilities
        digits = frames[:, DIGIT_SYMBOLS]
        doubts = digits.sum(axis=1) - digits.max(axis=1) + frames[:, _OTHER].sum(axis=1)
        return float((1 - doubts).prod()) * (1 - self.empty)

    @property
    def has_digits(self) -> bool:
        return self.empty < 1 / 2

    @property
    def may_have_digits(self) -> bool:
        return self.empty < _SURELY_EMPTY

    @property
    def has_other_writing(self) -> bool:
        return self.unknown > 1 / 2

    @property
    def has_struck_writing(self) -> bool:
        return self.struck > 1 / 2

    @property
    def is_number(self) -> bool:
        return self.has_digits and bool(self.hypotheses) and not self.has_other_writing

    @property
    def has_writing(self) -> bool:
        return self.may_have_digits or self.besides > 1 / 2


def decode(frames: Frames, format: Format, count: int = 1) -> Transcript:
    """Find the `count` likeliest texts, or more. Marks after the last digit are free filler."""
    search = _allowed_texts if format.is_narrow else _written_texts
    empty, *absent = (1 - frames.probabilities @ _KINDS).prod(axis=0).tolist()
    return Transcript(frames, search(frames, format, count), empty, *(1 - p for p in absent))


def averaged(views: Sequence[Transcript], format: Format) -> Transcript:
    """Average the views of one line. The frames are those of the one that is surest of the best."""
    found = [(one, view.frames) for view in views for one in view.hypotheses]
    same = defaultdict(list)
    for one, frames in sorted(found, key=lambda pair: -pair[0].probability):
        same[format.key(one.text), one.meaning.unit].append((one, frames))
    totals = {key: sum(one.probability for one, _ in pairs) for key, pairs in same.items()}
    keys = sorted(totals, key=lambda key: -totals[key])
    ranked = [same[key][0][0]._replace(probability=totals[key] / len(views)) for key in keys]
    chances = np.mean([view[2:] for view in views], axis=0).tolist()
    return Transcript(same[keys[0]][0][1] if keys else views[0].frames, ranked, *chances)


def place(frames: Frames, format: Format, best: Hypothesis) -> tuple[Floats, Floats]:
    """Align a text with the frames, and return each character's probability and mean box."""
    probabilities = _merged(frames.probabilities, format)
    symbols = np.array(numbers(best.symbols), np.int64)
    characters = 1 - probabilities[:, BLANK]
    probabilities[:, BLANK] += probabilities[:, FILLER_SYMBOLS].sum(axis=1) / 2  # lets filler pass
    anywhere = np.array([(0, len(probabilities))] * len(symbols))
    shown = posteriors(probabilities, symbols, anywhere)[0][:, 1::2].T + TINY
    boxes = shown @ frames.boxes / shown.sum(axis=1, keepdims=True)
    # That a character is there at all, and that it is this one.
    own = shown * probabilities[:, symbols].T
    present = np.minimum((shown > _ALIGNED) @ characters, 1)
    chances = present * own.sum(axis=1) / (shown @ characters + _NO_CHANCE)
    return chances[sources := list(best.meaning.sources)], boxes[sources]


def _written_texts(frames: Frames, format: Format, count: int) -> list[Hypothesis]:
    """Search what may be written, and add up the spellings that give one text and unit."""
    probabilities, spelled = _merged(frames.probabilities, format), "".join(frames.spelled)
    filler = spelled[len(spelled.rstrip(FILLER)) :]
    found, _ = _search(probabilities, *format.spellings, max(_BEAM, 2 * count))
    spellings: defaultdict[tuple[str, str | None], list[_Spelling]] = defaultdict(list)
    total, most = 1.0, 0.0
    for symbols, chance in found:
        if not (meaning := format.meaning(symbols, filler)).text:
            continue
        weighted = chance if meaning.is_usual else chance * _UNUSUAL_WEIGHT
        total -= chance - weighted
        same = spellings[format.key(meaning.text), meaning.unit]
        same.append(_Spelling(weighted, chance, symbols, meaning))
        most = max(most, sum(one.weight for one in same))
        if len(spellings) >= count and chance < max(_NEGLIGIBLE * total, _SLIGHT * (total - most)):
            break
    hypotheses, probability = [], 1.0
    for same in sorted(spellings.values(), key=lambda same: -sum(one.weight for one in same)):
        weights, chances, _, meanings = zip(*same, strict=True)
        _, _, symbols, meaning = same[weights.index(max(weights))]
        doubted = [(p, one.doubt) for p, one in zip(chances, meanings, strict=True) if one.doubt]
        is_doubted = sum(p for p, _ in doubted) > _DOUBTFUL_SHARE * sum(chances)
        meaning = meaning._replace(doubt=doubted[0][1] if is_doubted else None)
        weight = sum(weights)
        against = _UNEXPLAINED * (1 - sum(chances)) + (1 - _UNEXPLAINED) * (total - weight)
        probability = min(weight / (weight + max(against, 0)), probability)
        hypotheses.append(Hypothesis(meaning.text, probability, symbols, meaning))
    return hypotheses[: count + _SPARE]


def _allowed_texts(frames: Frames, format: Format, count: int) -> list[Hypothesis]:
    """Search just the texts of a mask or a list."""
    width = max(_LISTED_BEAM if format.is_listed else _BEAM, 2 * count)
    found, allowed = _search(_merged(frames.probabilities, format), *format.spellings, width)
    seen = format.meaning(frames.spelled, "")
    doubt = seen.doubt if format.ignores_marks else None
    texts: dict[str, Hypothesis] = {}
    for symbols, chance in islice(
        found, (count + _SPARE) * (_MASK_SPELLINGS if format.mask else 1)
    ):
        meaning = format.completed(symbols)
        meaning = meaning._replace(unit=seen.unit, doubt=meaning.doubt or doubt)
        if not meaning.is_usual:
            allowed, chance = allowed - chance, chance * _RULED_OUT_WEIGHT
        same = texts.get(meaning.text, Hypothesis(meaning.text, 0, symbols, meaning))
        texts[meaning.text] = same._replace(probability=same.probability + chance)
    # Bayes's rule, with less weight on the texts that the caller has ruled out.
    total = max(allowed, 0) + (1 - allowed) * _RULED_OUT_WEIGHT
    ranked = sorted(texts.values(), key=lambda one: -one.probability)[: count + _SPARE]
    return [one._replace(probability=one.probability / total) for one in ranked]


def _search(
    probabilities: Floats, moves: Array, accepting: Bools, width: int
) -> tuple[Iterator[tuple[tuple[str, ...], float]], float]:
    """Return what an automaton accepts, the likeliest first, and the probability of all that."""
    silent = probabilities[:, BLANK] + probabilities[:, FILLER_SYMBOLS].sum(axis=1)
    silent -= (1 - _CLOSING_SLASH_WEIGHT) * probabilities[:, _SLASH]
    tails = np.append(silent[::-1].cumprod()[::-1], 1)
    parents, lasts, chances = beam_search(probabilities, tails, moves, accepting, width)

    def spell(prefix: int) -> tuple[str, ...]:
        return (*spell(parents.item(prefix)), SYMBOLS[lasts.item(prefix)]) if prefix else ()

    ranked = np.argsort(-chances)[: min(np.count_nonzero(chances), 2 * width)].tolist()
    return ((spell(n), chances.item(n)) for n in ranked), min(float(chances.sum()), 1)


def _merged(probabilities: Floats, format: Format) -> Floats:
    """Count as blanks the symbols that are passed over."""
    merged = probabilities.copy()
    if format.ignores_marks:
        merged[:, _SLASH] *= _SLASH_WEIGHT
        merged /= 1 - (1 - _SLASH_WEIGHT) * probabilities[:, _SLASH, None] + TINY
    merged[:, BLANK] += merged[:, NUMBER[STRUCK]] + _SKIPPING_WEIGHT * merged[:, _OTHER].sum(axis=1)
    if format.is_narrow:
        passed = _NOT_IN_TEXTS + _NOT_DIGITS * format.ignores_marks
        merged[:, BLANK] += merged[:, passed].sum(axis=1)
        merged[:, passed] = 0
        merged[:, NUMBER["-"]] += merged[:, NUMBER["("]]
    return merged
