"""Fills the review file with a sheet's doubts, each cut out of its picture the right way up."""

from collections.abc import Sequence
from itertools import chain, groupby
from pathlib import Path

import numpy as np

from eigendigits.errors import EigenDigitsError
from eigendigits.numerics.threads import map_threads
from eigendigits.progress import track
from eigendigits.reading.fields import Region
from eigendigits.reading.picture import Grey, load_grey
from eigendigits.reading.results import Reading
from eigendigits.review import Doubt, crop, write_review
from eigendigits.sheets.sheet import Flag, Sheet

ALTERNATIVES = 3

_LEAST_OFFERED = 0.001  # the confidence of an alternative


def write_checks(path: Path, sheet: Sheet, region: Region | None, saves_as: str) -> None:
    """Open again the pictures that are in doubt, so that none had to stay in memory."""
    groups = [list(flags) for _, flags in groupby(sheet.flags, lambda flag: id(flag.scan.picture))]
    work = map_threads(lambda flags: _doubts(flags, region), groups)
    doubts = list(chain.from_iterable(track(work, len(groups), "Cutting out the doubts")))
    rosters = {
        column: {text: dict(enumerate(one.cells, start)) for text, one in roster.members.items()}
        for column, (roster, start) in sheet.rosters.items()
        if not roster.is_list
    }
    options = sheet.header, sheet.rows, doubts
    write_review(
        path, *options, saves_as=saves_as, once_checked=sheet.once_checked, rosters=rosters
    )


def _doubts(flags: Sequence[Flag], region: Region | None) -> list[Doubt]:
    try:
        grey = load_grey(flags[0].scan.picture)
    except EigenDigitsError:
        grey = None
    return [
        Doubt(
            flag.row,
            flag.column,
            grey and _picture(grey, flag.reading, region),
            flag.place,
            flag.reason,
            [other.text for other in flag.reading.top or () if other.confidence > _LEAST_OFFERED],
        )
        for flag in flags
    ]


def _picture(grey: Grey, reading: Reading, region: Region | None) -> str:
    if reading.corners:
        return crop(grey.cut_out(reading.corners))
    if reading.box and reading.status != "unfamiliar":  # or the number may be another line
        return crop(grey.image, np.divide(reading.box, grey.scale * 2).tolist())
    return crop(grey.within(region).image)
