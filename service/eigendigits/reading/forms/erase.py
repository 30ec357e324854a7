"""Takes the form's own print out of a page, and leaves what has been written."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from eigendigits.arrays import Array, Bools, Floats, Pixels, to_pixels
from eigendigits.intake.morphology import blur, close, dilate, grow, smooth
from eigendigits.reading.forms.pieces import without_texture
from eigendigits.reading.forms.zone import INK, Zone

_SLACK = 1.3  # print may be so much darker in places than is measured
_FAINTEST, _MOST_LEFT = 20, 2.0  # grey levels of print; and the most of it that is left, as a share
_CORE = 0.5  # of the depth of print nearby: from there on is the middle of a stroke
_SHOWS = 0.25  # of its expected depth, from which print is there
_ADDED = 0.4  # of the ink that a cell had
_WHOLE = 0.85  # of a mark's ink, that a page must have


@dataclass(frozen=True, eq=False)
class Excerpt:
    """The part of a page that lies on a zone."""

    zone: Zone
    grey: Pixels
    blur: float
    """By which it is less sharp than the form's picture, in its own pixels."""

    @cached_property
    def ink(self) -> Pixels:
        return self.zone.ink_of(self.grey)

    @cached_property
    def gain(self) -> float:
        """How dark its print is, against that of the form's picture."""
        expected, is_print = self._print
        ratios = dilate(self.ink, 1, 1)[is_print] / dilate(to_pixels(expected), 1, 1)[
            is_print
        ].clip(1)
        return float(np.median(ratios)) if len(ratios) else 1

    @property
    def found(self) -> float:
        """The share of the print round the field that it has."""
        (expected, is_core), zone = self._print, self.zone
        is_print = is_core & grow(zone.numbered(zone.cells.corners) > 0, *[zone.side // 2] * 2)
        ink, floor = without_texture(self.ink, grow(is_core, 3, 3))
        shows = dilate(smooth(ink), 1, 1) > np.maximum(_SHOWS * self.gain * expected, floor / 2)
        return float(shows[is_print].mean()) if is_print.sum() > self.zone.side else 1

    @property
    def shared(self) -> Bools:
        """Which marks of the zone's content it has too."""
        numbers, expected = self.zone.content.numbers, self._expected(self.zone.marks)
        there = np.minimum(expected, dilate(self.ink, 1, 1))
        sums = [np.bincount(numbers.ravel(), each.ravel())[1:] for each in (there, expected)]
        return np.asarray(sums[0] > _WHOLE * sums[1])

    @property
    def has_more(self) -> bool:
        """Whether some cell has clearly more ink than it has on the form's picture."""
        zone, cells = self.zone, self.zone.numbered(self.zone.cells.corners).ravel()
        rest, printed = self.erased(np.ones(len(zone.content.boxes), bool))
        rest, floor = without_texture(rest, printed)
        is_added = (smooth(rest) > floor) & ~printed & ~zone.content.is_point
        was_there = (smooth(zone.marks) > floor) & (zone.content.numbers > 0)
        added, before = (np.bincount(cells, each.ravel()) for each in (is_added, was_there))
        return bool((added > _ADDED * before + zone.side)[1:].any())

    def erased(self, are_print: Bools) -> tuple[Pixels, Bools]:
        """Return the ink that is left, and where it may be only remains of print.

        Strokes across print stay whole. `are_print` says that of each mark of the zone's content.
        """
        zone = self.zone
        is_print = np.append(True, are_print)[zone.content.numbers] & ~zone.content.is_point
        weights = is_print * np.where(zone.is_faint, self._faint_share, 1)
        expected = dilate(to_pixels(_SLACK * self._expected(zone.marks * weights)), 1, 1)
        ink = zone.without_rules(self.ink, self.blur)
        reach = 2 + round(self.blur)
        bridged = close(to_pixels(ink - expected), reach, reach)
        rest = np.minimum(to_pixels(ink), bridged)
        nearby = dilate(to_pixels(self._expected(zone.ink - zone.marks * (1 - weights))), 2, 2)
        # Over a watermark, a stroke is far darker than what may be left of that.
        return rest, (nearby > _FAINTEST * self.gain) & (rest < _MOST_LEFT * nearby)

    @cached_property
    def _faint_share(self) -> float:
        """How much of the faint print it has. A watermark is elsewhere on each sheet."""
        zone = self.zone
        is_bare = zone.is_faint & ~grow((zone.ink > zone.marks) | (self.ink > 2 * INK), 3, 3)
        expected, seen = self._expected(zone.marks)[is_bare], self.ink[is_bare]
        expected -= expected.sum() / max(len(expected), 1)
        return float(np.clip((expected * seen).sum() / (np.square(expected).sum() + 1), 0, 1))

    def _expected(self, ink: Array) -> Floats:
        return self.gain * blur(ink.astype(np.float32), self.blur)

    @cached_property
    def _print(self) -> tuple[Floats, Bools]:
        ink = self.zone.ink
        is_core = (ink > INK) & (ink > _CORE * dilate(ink, 2, 2)) & (self.zone.content.numbers == 0)
        return blur(ink.astype(np.float32), self.blur), is_core
