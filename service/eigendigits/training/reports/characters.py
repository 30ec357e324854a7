"""Which characters a reader takes for which, drops and adds."""

import numpy as np

from eigendigits.training.reader.characters import Characters, kind_of
from eigendigits.training.reports.confusion import LARGEST_MATRIX, matrix
from eigendigits.training.reports.page import Html, columns, counted, section, table, tag

_NOTHING = "∅"
_LISTED = 5
_TITLE = "Confusions between characters"
# Quoted, since a lone point or comma is easily overlooked.
_WORDING = {"substituted": "“{0}” read as “{1}”", "dropped": "“{0}”", "added": "“{1}”"}


def character_confusions(characters: Characters) -> Html:
    counts, confusions = characters.counts, characters.confusions
    lead = (
        f"The labels have {counted(counts['total'], 'character')}: {counts['substituted']:,} read "
        f"as another, {counts['dropped']:,} dropped, and {counts['added']:,} added. "
    )
    if counts["unread"]:
        lead += f"Texts that got no reading have {counts['unread']:,}, which are not shown here. "
    if not confusions:
        return section(_TITLE, lead)
    lists = []
    for kind, wording in _WORDING.items():
        rows = [
            (wording.format(*pair), f"{n:,}") for pair, n in confusions if kind_of(pair) == kind
        ]
        if rows:
            lists.append(table([f"most often {kind}", "times"], rows[:_LISTED]))
    seen = {character for pair in characters.pairs for character in pair if character}
    order = [*sorted(seen, key=lambda character: (not character.isdigit(), character)), ""]
    if len(order) > LARGEST_MATRIX:
        return section(_TITLE, lead, columns(*lists))
    lead += (
        "Each reading is aligned with its label by the fewest edits. In the matrix, each row is a "
        f"true character and each column one that was read; the column {_NOTHING} has those "
        f"dropped, and the row {_NOTHING} those added."
    )
    cells = np.array([[characters.pairs[true, read] for read in order] for true in order])
    shown = matrix(cells, (*order[:-1], _NOTHING))
    return section(_TITLE, lead, columns(shown, tag("div", *lists)))
