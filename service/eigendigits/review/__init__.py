"""The review file: one HTML page on which a person checks doubtful readings, and saves the CSV."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from hashlib import sha256
from pathlib import Path
from string import Template

from PIL import Image

from eigendigits.arrays import Pixels
from eigendigits.encoding import data_url
from eigendigits.intake.files import as_image
from eigendigits.outputs import write_output

_FOLDER = Path(__file__).parent
_MARGIN = 0.2  # of a box's shorter side: a stroke that was missed may lie just outside it
_LONGEST_SIDE = 900


@dataclass(frozen=True, slots=True)
class Doubt:
    """A cell that a person should check. `row` and `column` count from 0, below any header."""

    row: int
    column: int
    picture: str | None
    """From `crop`; None for a page that could not be opened."""
    place: str
    """Such as "exams.pdf, page 3"."""
    reason: str = ""
    alternatives: Sequence[str] = ()


def crop(picture: Pixels | Image.Image, box: Sequence[float] | None = None) -> str:
    """Return a box with a margin, or the whole picture, as a data URL that is cheap to keep."""
    image = as_image(picture)
    left, top, right, bottom = box or (0, 0, *image.size)
    margin = 1 + _MARGIN * min(right - left, bottom - top)
    near = max(0, left - margin), max(0, top - margin)
    far = min(image.width, right + margin), min(image.height, bottom + margin)
    part = image.crop((*near, *far)).convert("RGB")
    part.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE))
    return data_url(part, quality=80)


def write_review(
    path: Path,
    header: Sequence[str],
    rows: Sequence[Sequence[object]],
    doubts: Sequence[Doubt],
    *,
    saves_as: str,
    once_checked: Mapping[int, str] | None = None,
    rosters: Mapping[int, Mapping[str, Mapping[int, str]]] | None = None,
) -> None:
    """Write the page for a table, which has no header row if `header` is empty.

    `rosters` has one for each column of numbers. Its entries and `once_checked` hold cells by
    column. A row takes the first from its number, and the second when all its doubts are checked.
    """
    table = {
        "name": saves_as,
        "header": list(header),
        "rows": [["" if cell is None else str(cell) for cell in row] for row in rows],
        "doubts": [asdict(doubt) for doubt in doubts],
        "onceChecked": dict(once_checked or {}),
        "rosters": {column: list(each.items()) for column, each in (rosters or {}).items()},
    }
    data = json.dumps(table).replace("<", r"\u003c")  # so that no text ends its <script>
    page = Template(_joined("page.html")).substitute(
        style=_joined("static/theme.css", "page.css"),
        script=_joined("static/csv.js", "page.js"),
        data=data,
        digest=sha256(data.encode()).hexdigest()[:16],
    )
    write_output(path, page)


def _joined(*names: str) -> str:
    return "\n".join((_FOLDER / name).read_text("utf-8") for name in names)
