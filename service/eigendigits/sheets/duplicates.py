"""Finds the pages of a stack that claim the same person."""

from collections import defaultdict
from collections.abc import Sequence

from eigendigits.reading.roster import Roster
from eigendigits.reading.wholes import whole_of
from eigendigits.sheets.stack import Scan, Setup

_MOST_NAMED = 3  # other pages, in a duplicate's detail


def flag_duplicates(scans: Sequence[Scan], setup: Setup) -> None:
    """Make uncertain every reading that is matched to the same member of a roster as another."""
    copies = [(scan, fields) for scan in scans if (fields := scan.reading.fields)]
    for name in setup.unique:
        own = [scan._replace(reading=fields[name]) for scan, fields in copies] if name else scans
        _flag(own, setup.rosters[name])
    for scan, _ in copies:
        if scan.reading.status == "ok":
            whole = whole_of(scan.reading.parts, scan.reading, "fields")
            scan.reading.status, scan.reading.detail = whole.status, whole.detail


def _flag(scans: Sequence[Scan], roster: Roster) -> None:
    claims = defaultdict(list)
    for scan in scans:
        if member := roster.match(scan.reading):
            claims[member.line].append(scan)
    for rivals in claims.values():
        for scan in rivals if len(rivals) > 1 else ():
            others = [rival for rival in rivals[: _MOST_NAMED + 1] if rival is not scan]
            places = [
                f"page {page}" if (page := o.reading.page) and o.source == scan.source else o.place
                for o in others[:_MOST_NAMED]
            ]
            more = f" and {len(rivals) - 1 - len(places)} more" * (len(rivals) - 1 > len(places))
            scan.reading.doubt(f"duplicate: also read on {', '.join(places)}{more}")
