"""Pictures of the data, each with its file's name and what was made of it."""

from collections.abc import Iterable, Sequence
from itertools import islice, zip_longest

from eigendigits.arrays import Pixels
from eigendigits.training.reports.page import Html, picture, tag

MOST_PICTURES = 2000

_OPEN = 32


def gallery(images: Iterable[Pixels | None], names: Sequence[str], remarks: Sequence[Html]) -> Html:
    """List them all. A long list is folded after its start, and its far end has no pictures.

    So `images` need only have the first `MOST_PICTURES`.
    """
    cards = [
        tag(
            "li",
            *([] if image is None else [picture(image)]),
            tag("div", remark, tag("small", name)),
        )
        for image, name, remark in zip_longest(islice(images, MOST_PICTURES), names, remarks)
    ]
    shown = tag("ul", *cards[:_OPEN], class_="cards")
    if len(cards) <= _OPEN:
        return shown
    summary = f"Show the other {len(cards) - _OPEN:,}"
    if len(cards) > MOST_PICTURES:
        summary += f", the last {len(cards) - MOST_PICTURES:,} by name alone"
    rest = tag("details", tag("summary", summary), tag("ul", *cards[_OPEN:], class_="cards"))
    return tag("div", shown, rest)
