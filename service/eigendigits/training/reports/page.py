"""The pieces of a self-contained HTML page. Whatever is not `Html` already is taken as text."""

import warnings
from base64 import b64encode
from collections.abc import Callable, Iterable, Sequence
from html import escape
from importlib.util import find_spec
from io import BytesIO, StringIO
from pathlib import Path
from typing import TYPE_CHECKING

from PIL import Image

from eigendigits.arrays import Pixels
from eigendigits.errors import BadValueError, EigenDigitsError

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis

BLUE, RED, GREY = "#2563a8", "#c2412d", "#8b929c"

_STYLE = Path(__file__).with_name("page.css")
_CHART_STYLE = Path(__file__).with_name("charts.mplstyle")
_VOID = {"br", "img", "meta"}


class Html(str):
    """Markup, which is not escaped again."""


def require_matplotlib() -> None:
    """Call this before the long work whose result is to be drawn."""
    if find_spec("matplotlib") is None:
        raise EigenDigitsError(
            "reports need matplotlib; install it with: pip install 'eigendigits[reports]'"
        )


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
    file = BytesIO()
    image.thumbnail((160, 160))
    image.save(file, "PNG")
    source = "data:image/png;base64," + b64encode(file.getvalue()).decode()
    shown = tag("img", src=source, alt="", class_="coarse" if image.width < 64 else None)
    return tag("figure", shown, tag("figcaption", *caption), class_=kind)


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
    return tag("figure", Html(opening + rest), tag("figcaption", caption), class_="chart")


def in_percent(*axes: "Axis") -> None:
    for axis in axes:
        axis.set_major_formatter(lambda share, _: f"{round(100 * share, 6) + 0:g}%")


def check_destination(path: Path) -> None:
    """Refuse to put a page in the place of anything but another page."""
    if path.is_dir() or (path.exists() and path.suffix.lower() not in (".html", ".htm")):
        raise BadValueError(f"{path} exists and is not an HTML file; name one such as report.html")
    path.parent.mkdir(parents=True, exist_ok=True)


def write_page(path: Path, title: str, lead: str, *content: Html) -> None:
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("title", title),
        tag("style", Html(_STYLE.read_text("utf-8"))),
    )
    body = tag("body", tag("header", tag("h1", title), tag("p", lead)), tag("main", *content))
    # A file's name need not be valid Unicode.
    path.write_text(f"<!doctype html>\n{tag('html', head, body, lang='en')}\n", "utf-8", "replace")
