"""A form's checks. They favour the readings that satisfy them, and name what is still broken."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from decimal import Decimal, InvalidOperation
from itertools import accumulate
from statistics import fmean
from typing import NamedTuple, TypeAlias

from eigendigits.reading.checks import OTHER_WRITING, Checked
from eigendigits.reading.forms.fields import FormField
from eigendigits.reading.forms.form import Form
from eigendigits.reading.forms.recognise import Entry
from eigendigits.reading.recognise.decoding import Hypothesis

RANKED = 24
"""How many texts of each cell the checks choose among."""

_Cell: TypeAlias = tuple[str, int]
_Chances: TypeAlias = dict[Decimal, float]

_BROKEN = 0.01  # the weight of a text that breaks a check: people also write wrongly
_PLAIN = 0.9  # the probability from which a text is reported as written, whatever it breaks
_RIVAL = 0.3  # of the likeliest text's probability: one with less that a sum has chosen is doubted
_BY_CHANCE = 0.1  # that a text which was not ranked suits a sum, if none that was ranked does
_ROUNDS = 3  # in which sums that share a field pass on what they know
_MOST_SUMS, _NEGLIGIBLE = 100, 1e-5  # partial sums that are kept; and the chance of one that is not


class _Sum(NamedTuple):
    name: str
    signs: dict[_Cell, int]
    """Its terms count as 1, and its total as −1, so that all add up to 0."""

    def excess(self, ranked: Mapping[_Cell, list[Hypothesis]]) -> Decimal | int:
        """Return by how much its terms are more than its total, in their likeliest texts."""
        cells = self.signs.keys() & ranked.keys()
        return sum(self.signs[cell] * (_value(ranked[cell][0].text) or 0) for cell in cells)


def constrained(entries: Mapping[str, Sequence[Entry]], form: Form) -> dict[str, list[Entry]]:
    """Return the entries with their texts ranked anew, and a doubt on all that break a check.

    Their probabilities must be calibrated, so that Bayes's rule keeps them so.
    """
    cells = {(name, n): one for name, own in entries.items() for n, one in enumerate(own)}
    written = {cell: texts for cell, one in cells.items() if (texts := _texts(one))}
    weights = {
        cell: [_BROKEN if fault(one.text, form.zones[cell[0]].options) else 1 for one in texts]
        for cell, texts in written.items()
    }
    sums = _sums(cells, form)
    alone, ranked = _ranked(written, weights, []), _ranked(written, weights, sums)
    if broken := [one for one in sums if one.excess(ranked)]:  # these must mend nothing
        ranked = _ranked(written, weights, [one for one in sums if one not in broken])
    unlikely = {cell for cell, texts in ranked.items() if _is_unlikely(texts[0], alone[cell])}
    for cell in {cell for each in sums if unlikely & each.signs.keys() for cell in each.signs}:
        if cell in ranked and ranked[cell][0].text == alone[cell][0].text:
            ranked[cell] = alone[cell]  # a sum that holds only so confirms nothing
    doubts: defaultdict[_Cell, list[str | None]] = defaultdict(list)
    for cell, texts in ranked.items():
        doubts[cell].append(fault(texts[0].text, form.zones[cell[0]].options))
        if cell in unlikely:
            doubts[cell].append(f"it looks more like {alone[cell][0].text}, which does not add up")
    for each in sums:
        if excess := each.excess(ranked):
            terms = " + ".join(form.zones[each.name].options.sum_of or ())
            total = _value(ranked[each.name, 0][0].text) or 0
            for cell in each.signs:
                doubts[cell].append(
                    f"sum_of: {terms} is {total + excess}, but {each.name} is {total}"
                )
    confirmed = {cell for each in sums if not each.excess(ranked) for cell in each.signs}
    checked: dict[str, list[Entry]] = {name: [] for name in entries}
    for cell, one in cells.items():
        if cell in ranked and isinstance(content := one.content, Checked):
            read = content.transcript._replace(hypotheses=ranked[cell])
            is_odd_digit = cell in confirmed and content.fault == OTHER_WRITING
            content = content._replace(
                transcript=read, fault=None if is_odd_digit else content.fault
            )
            one = one._replace(content=content)
        doubt = "; ".join(filter(None, [one.doubt, *doubts[cell]]))
        checked[cell[0]].append(one._replace(doubt=doubt or None))
    return checked


def fault(text: str, options: FormField) -> str | None:
    """Return which of a field's own checks a text breaks."""
    digits = [int(character) for character in reversed(text) if character.isdigit()]
    if options.check_digit == "luhn":
        remainder = sum(digits[::2]) + sum(sum(divmod(2 * digit, 10)) for digit in digits[1::2])
    else:
        remainder = sum(digits[::2]) + 3 * sum(digits[1::2])
    if options.check_digit and remainder % 10:
        return f"check_digit: its last digit is not the {options.check_digit} check digit"
    if options.min is None and options.max is None:
        return None
    if (value := _value(text)) is None:
        return "it is no number, so min and max cannot be checked"
    if options.min is not None and float(value) < options.min:
        return f"it is less than min, {options.min:.15g}"
    if options.max is not None and float(value) > options.max:
        return f"it is more than max, {options.max:.15g}"
    return None


def _is_unlikely(chosen: Hypothesis, alone: Sequence[Hypothesis]) -> bool:
    own = sum(one.probability for one in alone if one.text == chosen.text)
    return own < _RIVAL * alone[0].probability


def _texts(entry: Entry) -> list[Hypothesis]:
    read = entry.content.transcript if isinstance(entry.content, Checked) else None
    return read.hypotheses if read and read.may_have_digits else []


def _value(text: str) -> Decimal | None:
    try:
        return Decimal(text.replace(",", ".").replace(" ", ""))
    except InvalidOperation:
        return None


def _sums(cells: Mapping[_Cell, Entry], form: Form) -> list[_Sum]:
    """Return those that can be checked. An empty term is 0, but one that is not read is unknown."""
    sums = []
    for name, zone in form.zones.items():
        if (terms := zone.options.sum_of) and (name, 0) in cells and _texts(cells[name, 0]):
            signs = {cell: 1 for cell in cells if cell[0] in terms} | {(name, 0): -1}
            is_read = all(_texts(cells[cell]) or not cells[cell].content for cell in signs)
            if is_read and {cell[0] for cell in signs}.issuperset(terms):
                sums.append(_Sum(name, signs))
    return sums


def _ranked(
    written: Mapping[_Cell, list[Hypothesis]],
    weights: Mapping[_Cell, Sequence[float]],
    sums: Sequence[_Sum],
) -> dict[_Cell, list[Hypothesis]]:
    """Belief propagation: each sum tells each of its cells which texts the others would suit.

    The last of a cell's weights is for the texts that were not ranked.
    """
    messages: defaultdict[_Cell, dict[str, list[float]]] = defaultdict(dict)

    def belief(cell: _Cell, without: str | None = None) -> list[Hypothesis]:
        factors = [each for name, each in messages[cell].items() if name != without]
        products = list(
            map(math.prod, zip([*weights[cell], fmean(weights[cell])], *factors, strict=True))
        )
        return _reweighted(written[cell], products[:-1], products[-1])

    for name, signs in [*sums] * min(len(sums), _ROUNDS):
        cells = [cell for cell in signs if cell in written]
        terms = [_chances(belief(cell, name), signs[cell]) for cell in cells]
        nothing: _Chances = {Decimal(0): 1}
        before = list(accumulate(terms, _added, initial=nothing))
        after = list(accumulate(reversed(terms), _added, initial=nothing))[::-1]
        for n, cell in enumerate(cells):
            values = [_value(one.text) for one in written[cell]]
            suits = {
                value: _chance_of(-signs[cell] * value, before[n], after[n + 1])
                for value in values
                if value is not None
            }
            unranked = _BY_CHANCE * max(1 - sum(suits.values()), 0)
            chances = [0 if value is None else suits[value] for value in values]
            messages[cell][name] = [_BROKEN + chance for chance in (*chances, unranked)]
    ranked = {}
    for cell, (likeliest, *_) in written.items():
        kept = likeliest.text if likeliest.probability >= _PLAIN else None
        ranked[cell] = sorted(belief(cell), key=lambda one: (one.text != kept, -one.probability))
    return ranked


def _reweighted(
    texts: Sequence[Hypothesis], weights: Sequence[float], rest: float
) -> list[Hypothesis]:
    """Bayes's rule. `rest` is the weight of the texts that were not ranked."""
    chances = [weight * one.probability for weight, one in zip(weights, texts, strict=True)]
    total = sum(chances) + rest * max(1 - sum(one.probability for one in texts), 0)
    return [one._replace(probability=p / total) for one, p in zip(texts, chances, strict=True)]


def _chances(texts: Sequence[Hypothesis], sign: int) -> _Chances:
    chances: defaultdict[Decimal, float] = defaultdict(float)
    for one in texts:
        if one.probability > _NEGLIGIBLE and (value := _value(one.text)) is not None:
            chances[sign * value] += one.probability
    return chances


def _added(first: _Chances, second: _Chances) -> _Chances:
    sums: defaultdict[Decimal, float] = defaultdict(float)
    for a, p in first.items():
        for b, q in second.items():
            sums[a + b] += p * q
    likely = [pair for pair in sums.items() if pair[1] > _NEGLIGIBLE]
    return dict(sorted(likely, key=lambda pair: -pair[1])[:_MOST_SUMS])


def _chance_of(total: Decimal, first: _Chances, second: _Chances) -> float:
    return sum(p * second.get(total - a, 0) for a, p in first.items())
