"""Opens spreadsheets in LibreOffice, and says what it shows."""

import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple
from xml.etree import ElementTree

from tests.support.programs import program

_SPACE = "{urn:oasis:names:tc:opendocument:xmlns:%s:1.0}"
OFFICE, TABLE, TEXT, STYLE = (_SPACE % name for name in ("office", "table", "text", "style"))
_COLOUR = _SPACE % "xsl-fo-compatible" + "background-color"
_SETTINGS = """<oor:items xmlns:oor="http://openoffice.org/2001/registry">
<item oor:path="/org.openoffice.Setup/L10N"><prop oor:name="ooSetupSystemLocale" oor:op="fuse">
<value>%s</value></prop></item></oor:items>"""


class Cell(NamedTuple):
    shown: str
    value: float | None
    is_formula: bool
    is_tinted: bool


def opened(*paths, locale="en-US", options=()):
    """Return the rows of each file, without the empty cells at their ends."""
    with TemporaryDirectory() as folder:
        (user := Path(folder, "profile", "user")).mkdir(parents=True)
        (user / "registrymodifications.xcu").write_text(_SETTINGS % locale)
        command = [program("soffice"), f"-env:UserInstallation={user.parent.as_uri()}", *options]
        command += ["--headless", "--convert-to", "fods", "--outdir", folder, *paths]
        subprocess.run(command, check=True, capture_output=True, timeout=300)
        return [_rows(ElementTree.parse(Path(folder, f"{path.stem}.fods"))) for path in paths]


def _rows(document):
    tinted = {
        style.get(f"{STYLE}name")
        for style in document.iter(f"{STYLE}style")
        if any(part.get(_COLOUR) == "#ffe699" for part in style)
    }
    defaults = [
        column.get(f"{TABLE}default-cell-style-name")
        for column in _repeated(document.iter(f"{TABLE}table-column"))
    ]
    rows = []
    for row in document.iter(f"{TABLE}table-row"):
        cells = [
            Cell(
                "\n".join("".join(line.itertext()) for line in cell.iter(f"{TEXT}p")),
                float(value) if (value := cell.get(f"{OFFICE}value")) else None,
                f"{TABLE}formula" in cell.attrib,
                cell.get(f"{TABLE}style-name", default) in tinted,
            )
            for cell, default in zip(_repeated(row), defaults, strict=False)
        ]
        while cells and not (cells[-1].shown or cells[-1].is_tinted):
            cells.pop()
        rows += [cells] if cells else []
    return rows


def _repeated(parts):
    return [p for p in parts for _ in range(int(p.get(f"{TABLE}number-columns-repeated", 1)))]
