"""The page on which a person names the clusters."""

from importlib.resources import files
from pathlib import Path

import numpy as np

from eigendigits.arrays import Bools, Ints
from eigendigits.training.clusters.drawings import draw_gaps, draw_map
from eigendigits.training.clusters.find import Clusters, doubtful
from eigendigits.training.clusters.mixture import PARTS
from eigendigits.training.reports import page
from eigendigits.training.reports.page import Html, counted, tag

_SAMPLES = 15  # of each part: one row on a wide screen
_COUNTS = {"total": "images", "clusters": "clusters", "doubtful": "doubtful"}
_SHARED = files("eigendigits.sheets.review") / "static"
_SCRIPTS = _SHARED / "csv.js", _SHARED / "dom.js", Path(__file__).with_name("naming.js")
_STYLE = Path(__file__).with_name("naming.css")


def naming_page(clusters: Clusters, command: str, digest: str) -> str:
    """`command` trains on the names. A browser keeps them under the `digest` of the clusters."""
    summary = clusters.summary()
    figures = [(f"{summary[key]:,}", meaning) for key, meaning in _COUNTS.items()]
    if "accuracy" in summary:
        figures.append((f"{summary['accuracy']:.2%}", "agree with the data's labels"))
    unsure = doubtful(clusters.members, clusters.typicality)
    names = page.file_names(clusters.dataset)
    members = page.section(
        "Members",
        "Each cluster is shown in the two parts into which it divides best. If they are two "
        "classes, name them apart. Clusters may share a name, and training leaves out one that has "
        "none. It also leaves out doubtful images, which are framed in red. Point at an image for "
        "its file and its index in assignments.csv.",
        *(_cluster(clusters, n, unsure, names) for n in range(summary["clusters"])),
    )
    save = tag("button", "Save names.csv", type="button", id="save")
    return page.document(
        f"Clusters of {page.data_name(clusters.dataset)}",
        "Name the clusters below, and save names.csv. Move it beside this page, in place of the "
        "blank one. Then run this, in the folder where you ran cluster:",
        tag("pre", tag("code", command), class_="command"),
        tag("noscript", page.caveat("Saving needs JavaScript. Type the names into names.csv")),
        *([page.caveat(warning)] if (warning := clusters.warning()) else []),
        page.headline(figures),
        tag(
            "div",
            members,
            tag("footer", save, tag("span", role="status", id="progress")),
            id="naming",
            data_digest=digest,
        ),
        page.section(
            "Map and gaps",
            "How distinct the clusters are, and whether the data suggests another number of them.",
            page.columns(draw_map(clusters), draw_gaps(clusters)),
        ),
        tag("script", *(Html(file.read_text("utf-8")) for file in _SCRIPTS), type="module"),
        style=_STYLE.read_text("utf-8"),
    )


def _cluster(clusters: Clusters, cluster: int, unsure: Bools, names: list[str]) -> Html:
    def sheet(rows: Ints) -> Html:
        hints = [f"{names[n]}, index {clusters.dataset.rows[n]}" for n in rows]
        return page.contact_sheet(clusters.images[rows], hints, unsure[rows])

    def samples(rows: Ints) -> list[Html]:
        if len(rows) <= _SAMPLES:
            return [sheet(rows)]
        spread = rows[((np.arange(_SAMPLES) + 0.5) * len(rows) / _SAMPLES).astype(int)]
        return [
            sheet(spread),
            tag("details", tag("summary", f"Show all {len(rows):,}"), sheet(rows)),
        ]

    rows = np.flatnonzero(clusters.members == cluster)
    rows = rows[np.argsort(clusters.parts.position[rows], kind="stable")]
    parts, is_mixed = clusters.parts.part[rows], cluster in clusters.mixed
    heading = [tag("h3", f"Cluster {cluster}"), _name_field(f"{cluster}", "cluster")]
    content = [page.caveat("This cluster looks mixed")] * is_mixed
    if parts[0]:
        box = tag("input", type="checkbox", id=f"apart-{cluster}", checked="" if is_mixed else None)
        heading.append(tag("label", box, "Name its parts apart"))
        for part in PARTS:
            own, key = rows[parts == part], f"{cluster}{part}"
            title = tag("small", f"Part {key}: {counted(len(own), 'image')}")
            line = tag("div", title, _name_field(key, "part"), class_="line")
            content.append(tag("div", line, *samples(own), class_="part"))
    else:
        content += samples(rows)
    size = tag("small", f"{counted(len(rows), 'image')}, {unsure[rows].sum():,} doubtful")
    return tag("div", tag("div", *heading, size, class_="line"), *content, class_="cluster")


def _name_field(key: str, kind: str) -> Html:
    return tag(
        "input",
        type="text",
        id=f"name-{key}",
        name=key,
        aria_label=f"Name of {kind} {key}",
        placeholder="no name: left out",
        autocomplete="off",
        autocapitalize="off",
        spellcheck="false",
    )
