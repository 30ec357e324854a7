"""The pieces of a self-contained HTML page. Whatever is not `Html` already is taken as text."""

import os
import warnings
from collections.abc import Callable, Iterable, Sequence
from html import escape
from io import BytesIO, StringIO
from pathlib import Path
from typing import TYPE_CHECKING

from PIL import Image

from eigendigits.arrays import Bools, Pixels
from eigendigits.datasets.dataset import Dataset
from eigendigits.datasets.splits import KEYWORDS
from eigendigits.encoding import data_url
from eigendigits.errors import require_extra
from eigendigits.numerics.threads import spans
from eigendigits.outputs import write_output

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis

BLUE, RED, GREY = "#2563a8", "#c2412d", "#8b929c"
# The charts' colours, as the page's variables, which the dark theme changes.
_THEME = {BLUE: "blue", RED: "red", "#1d232b": "ink", "#5a626d": "quiet", "#e6e8ec": "line"}
THUMBNAIL = 160, 160
_STRIP, _TILE = 200, 64  # images in one file of a contact sheet, and their longest side

_STYLE = Path(__file__).with_name("page.css")
_CHART_STYLE = Path(__file__).with_name("charts.mplstyle")
_VOID = {"br", "img", "input", "meta"}


class Html(str):
    """Markup, which is not escaped again."""


def require_matplotlib() -> None:
    """Call this before the long work whose result is to be drawn."""
    require_extra("matplotlib", "reports", "reports need matplotlib")


def tag(name: str, /, *children: object, **attributes: object) -> Html:
    """Make an element. Write `class_` for class and `aria_label` for aria-label."""
    written = "".join(
        f' {key.rstrip("_").replace("_", "-")}="{escape(str(value))}"'
        for key, value in attributes.items()
        if value is not None
    )
    inner = "".join(c if isinstance(c, Html) else escape(str(c)) for c in children)
    return Html(f"<{name}{written}>" if name in _VOID else f"<{name}{written}>{inner}</{name}>")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def section(title: str, lead: str, *content: Html) -> Html:
    return tag("section", tag("h2", title), tag("p", lead), *content)


def caveat(text: str) -> Html:
    return tag("p", f"{text}.", class_="caveat")


def data_name(dataset: Dataset) -> str:
    """A page gets passed around, and need not say where on its maker's disk the data lies."""
    path = Path(os.path.abspath(dataset.origin))  # noqa: PTH100
    if path.name == dataset.split or path.name.lower() in KEYWORDS:
        return f"{path.parent.name}/{path.name}"
    return f"{path.name} ({dataset.split} split)" if dataset.split else path.name


def file_names(dataset: Dataset) -> list[str]:
    base = common_folder([dataset])
    return [name_within(source, base) for source in dataset.sources()]


def common_folder(datasets: Sequence[Dataset]) -> Path:
    paths = [Path(dataset.origin).absolute() for dataset in datasets]
    return Path(os.path.commonpath([path if path.is_dir() else path.parent for path in paths]))


def name_within(source: str, folder: Path) -> str:
    """Name a picture from the data's folder on or, if it lies elsewhere, with its own folder."""
    parts, start = Path(source).absolute().parts, len(folder.parts)
    return "/".join(parts[start:] if parts[:start] == folder.parts else parts[-2:])


def columns(*content: Html) -> Html:
    """Set things side by side, or one under another on a narrow screen."""
    return tag("div", *content, class_="columns")


def headline(figures: Iterable[tuple[str, str]]) -> Html:
    """Show a few large figures, each with what it measures."""
    cards = (tag("div", tag("strong", value), meaning) for value, meaning in figures)
    return tag("div", *cards, class_="headline")


def table(header: Sequence[str], rows: Iterable[Sequence[object]], left: int = 1) -> Html:
    """Make a table whose first `left` columns are flush left."""

    def line(kind: str, cells: Sequence[object]) -> Html:
        return tag(
            "tr", *(tag(kind, c, class_="left" if n < left else None) for n, c in enumerate(cells))
        )

    body = tag("tbody", *(line("td", row) for row in rows))
    return tag("div", tag("table", tag("thead", line("th", header)), body), class_="scrolls")


def picture(pixels: Pixels | bytes, *caption: object, kind: str | None = None) -> Html:
    """Show grey or colour pixels, or an image file, over a caption. `kind` is a CSS class."""
    image = Image.open(BytesIO(pixels)) if isinstance(pixels, bytes) else Image.fromarray(pixels)
    image.thumbnail(THUMBNAIL)
    shown = tag("img", src=data_url(image), alt="", class_="coarse" if image.width < 64 else None)
    return tag("figure", shown, tag("figcaption", *caption), class_=kind)


def contact_sheet(images: Pixels, hints: Sequence[str], framed: Bools) -> Html:
    """Show any number of small images. They are cut from strips, which keeps the page light."""
    height, width = images.shape[1:]
    scale = min(1, _TILE / max(height, width))
    tile = max(1, round(width * scale)), max(1, round(height * scale))
    strips = []
    for span in spans(len(images), _STRIP):
        tiles = [
            tag("i", title=hint, style=f"--n:{n}", class_="framed" if is_framed else None)
            for n, (hint, is_framed) in enumerate(zip(hints[span], framed[span], strict=True))
        ]
        strip = Image.fromarray(images[span].reshape(-1, width))
        source = data_url(strip.resize((tile[0], tile[1] * len(tiles)), Image.Resampling.BOX))
        style = f"--last:{max(len(tiles) - 1, 1)};background-image:url({source})"
        strips.append(tag("span", *tiles, style=style))
    return tag("div", *strips, class_="sheet", style=f"--shape:{tile[0]}/{tile[1]}")


def grid(pictures: Iterable[Html], width: int = 72) -> Html:
    """Lay out pictures in as many columns of at least `width` pixels as fit."""
    return tag("div", *pictures, class_="grid", style=f"--width: {width}px")


def chart(
    draw: Callable[["Axes"], object], caption: str, inches: tuple[float, float] = (4.6, 3.1)
) -> Html:
    """Draw on fresh axes, as inline SVG. Give a scatter of thousands `rasterized=True`."""
    from matplotlib import style
    from matplotlib.figure import Figure

    file = StringIO()
    with style.context(["default", _CHART_STYLE]), warnings.catch_warnings():
        # The browser sets the text, in its own fonts; Matplotlib's only measure it.
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        figure = Figure(inches, layout="constrained")
        draw(figure.add_subplot())
        figure.savefig(
            file, format="svg", metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"])
        )
    _, opening, rest = file.getvalue().partition("<svg")
    for colour, name in _THEME.items():
        rest = rest.replace(f": {colour}", f": var(--{name})")
    return tag("figure", Html(opening + rest), tag("figcaption", caption), class_="chart")


def in_percent(*axes: "Axis") -> None:
    for axis in axes:
        axis.set_major_formatter(lambda share, _: f"{round(100 * share, 6) + 0:g}%")


def write_page(path: Path, title: str, lead: str, *content: Html) -> None:
    write_output(path, document(title, lead, *content))


def document(title: str, lead: str, *content: Html, style: str = "") -> str:
    """`style` is CSS that this page has beside that of all."""
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("title", title),
        tag("style", Html(_STYLE.read_text("utf-8") + style)),
    )
    body = tag("body", tag("header", tag("h1", title), tag("p", lead)), tag("main", *content))
    return f"<!doctype html>\n{tag('html', head, body, lang='en')}\n"
