"""A form: the pictures of its pages, and its fields."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from eigendigits.arrays import Bools, Floats
from eigendigits.reading.forms.patches import Patches
from eigendigits.reading.forms.template import Template
from eigendigits.reading.forms.twins import Spot
from eigendigits.reading.forms.zone import Zone
from eigendigits.reading.layouts import bounds
from eigendigits.reading.recognise.format import Format
from eigendigits.reading.roster import Roster


@dataclass(frozen=True, eq=False, repr=False)
class Form:
    templates: list[Template]
    zones: Mapping[str, Zone]
    """Each field's, by its name, in the order of the form file."""
    rosters: Mapping[str, Roster]
    differences: dict[tuple[int, int], list[Spot]] = field(default_factory=dict)
    """Between pages that look alike, once they have been needed."""

    def on_page(self, page: int) -> dict[str, Zone]:
        return {name: zone for name, zone in self.zones.items() if zone.options.page == page}

    def cells(self, page: int, without: Zone | None = None) -> Floats:
        """(n, 4, 2): the corners of the boxes and cells on a page."""
        zones = (zone for zone in self.on_page(page).values() if zone is not without)
        each = [zone.cells.corners.reshape(-1, 4, 2) for zone in zones]
        return np.concatenate([np.empty((0, 4, 2)), *each])

    def fixed_words(self, page: int) -> Floats:
        """The printed words outside the fields. Those within may be typed into each copy."""
        words, boxes = self.templates[page - 1].words, bounds(self.cells(page))
        middles = (words[:, None, :2] + words[:, None, 2:4]) / 2
        is_inside: Bools = (middles > boxes[:, :2]) & (middles < boxes[:, 2:])
        return np.asarray(words[~np.any(np.all(is_inside, axis=2), axis=1)])

    @cached_property
    def patches(self) -> list[tuple[Patches, Patches]]:
        """Coarse and fine ones for each page. Writing in a field would match other writing."""
        inks = [template.ink.copy() for template in self.templates]
        for zone in self.zones.values():
            boxes = zone.window.in_form(zone.content.boxes[~zone.content.is_type].reshape(-1, 2, 2))
            for (left, top), (right, bottom) in np.rint(boxes).clip(0).astype(int).tolist():
                inks[zone.options.page - 1][top:bottom, left:right] = 0
        return [(Patches.of(ink, 2), Patches.of(ink, 1)) for ink in inks]

    @property
    def pixels(self) -> int:
        """Those in which its fields are read."""
        return sum(math.prod(zone.window.size) for zone in self.zones.values())

    @property
    def formats(self) -> dict[str, Format]:
        return {name: zone.options.field.format for name, zone in self.zones.items()}

    @cached_property
    def columns(self) -> dict[str, list[str]]:
        """Each field's in a spreadsheet: `marks.2` in a row or list, and `marks.2.3` in a table."""
        return {name: _columns(name, zone) for name, zone in self.zones.items()}


def _columns(name: str, zone: Zone) -> list[str]:
    if not zone.options.field.grid:
        return [name]
    places = np.ndindex(*(side for side in zone.cells.shape if side > 1))
    return [".".join([name, *(str(n + 1) for n in place)]) for place in places]
