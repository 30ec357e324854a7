"""The page from which a person names the clusters."""

from pathlib import Path

import numpy as np

from eigendigits.arrays import Bools, Ints
from eigendigits.training.clusters.drawings import draw_gaps, draw_map
from eigendigits.training.clusters.find import Clusters, doubtful
from eigendigits.training.reports import page
from eigendigits.training.reports.page import Html, tag

_SHOWN = 14
_COUNTS = {"total": "images", "clusters": "clusters", "doubtful": "doubtful"}


def write_contact_sheets(path: Path, clusters: Clusters) -> None:
    summary = clusters.summary()
    figures = [(f"{summary[key]:,}", meaning) for key, meaning in _COUNTS.items()]
    if "accuracy" in summary:
        figures.append((f"{summary['accuracy']:.2%}", "agree with the data's labels"))
    unsure, sources = doubtful(clusters.members, clusters.typicality), clusters.dataset.sources()

    def strip(title: str, rows: Ints) -> list[Html]:
        pictures = (_picture(clusters, row, sources[row], unsure) for row in rows)
        return [tag("div", title), page.grid(pictures, width=56)] if len(rows) else []

    sheets = []
    ranked = np.argsort(-clusters.typicality, kind="stable")
    for cluster in range(summary["clusters"]):
        rows = ranked[clusters.members[ranked] == cluster]
        sheets += [
            tag("h3", f"Cluster {cluster}"),
            tag("p", f"{page.counted(len(rows), 'image')}, {unsure[rows].sum():,} doubtful"),
            *strip("Most typical", rows[:_SHOWN]),
            *strip("Least typical", rows[_SHOWN:][-_SHOWN:]),
        ]
    page.write_page(
        path,
        "Clusters",
        f"Of {clusters.dataset.origin}. Type each cluster's name in names.csv, then give this "
        "folder to eigendigits train DATA --from-clusters.",
        page.headline(figures),
        page.section(
            "Members",
            "Two clusters may share a name; leave a mixed one empty to drop it. Under each image "
            "is its typicality. Those framed in red are doubtful, and training leaves them out.",
            *sheets,
        ),
        page.section(
            "Map and gaps",
            "How cleanly the clusters part, and whether the data suggests another number of them.",
            page.columns(draw_map(clusters), draw_gaps(clusters)),
        ),
    )


def _picture(clusters: Clusters, row: int, source: str, unsure: Bools) -> Html:
    caption, kind = f"{clusters.typicality[row]:.2f}", "wrong" if unsure[row] else None
    return tag("div", page.picture(clusters.images[row], caption, kind=kind), title=source)
