"""Pictures of the data, each with its file's name and what was made of it."""

from collections.abc import Iterable, Sequence

from eigendigits.arrays import Pixels
from eigendigits.training.reports.page import Html, picture, tag

_OPEN, _MOST_PICTURES = 32, 2000


def gallery(images: Iterable[Pixels | None], names: Sequence[str], remarks: Sequence[Html]) -> Html:
    """List them all. A long list is folded after its start, and its far end has no pictures."""
    cards = [
        tag(
            "li",
            *([picture(image)] if n < _MOST_PICTURES and image is not None else []),
            tag("div", remark, tag("small", name)),
        )
        for n, (image, name, remark) in enumerate(zip(images, names, remarks, strict=True))
    ]
    shown = tag("ul", *cards[:_OPEN], class_="cards")
    if len(cards) <= _OPEN:
        return shown
    summary = f"Show the other {len(cards) - _OPEN:,}"
    if len(cards) > _MOST_PICTURES:
        summary += f", the last {len(cards) - _MOST_PICTURES:,} by name alone"
    rest = tag("details", tag("summary", summary), tag("ul", *cards[_OPEN:], class_="cards"))
    return tag("div", shown, rest)
