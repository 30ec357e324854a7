"""The page from which a person names the clusters."""

import numpy as np

from eigendigits.arrays import Bools, Ints
from eigendigits.training.clusters.drawings import draw_gaps, draw_map
from eigendigits.training.clusters.find import Clusters, doubtful
from eigendigits.training.reports import page
from eigendigits.training.reports.page import Html, counted, tag

_SAMPLES = 30
_COUNTS = {"total": "images", "clusters": "clusters", "doubtful": "doubtful"}


def contact_sheets(clusters: Clusters, command: str) -> str:
    """`command` is the one that trains on the names."""
    summary = clusters.summary()
    figures = [(f"{summary[key]:,}", meaning) for key, meaning in _COUNTS.items()]
    if "accuracy" in summary:
        figures.append((f"{summary['accuracy']:.2%}", "agree with the data's labels"))
    unsure, names = (
        doubtful(clusters.members, clusters.typicality),
        page.file_names(clusters.dataset),
    )
    return page.document(
        f"Clusters of {page.data_name(clusters.dataset)}",
        "Type each cluster's name in names.csv, beside this page. Then run this, in the folder "
        "where you ran cluster:",
        tag("pre", tag("code", command), class_="command"),
        *([page.caveat(warning)] if (warning := clusters.warning()) else []),
        page.headline(figures),
        page.section(
            "Members",
            "The samples are spread evenly across each cluster. Two clusters may share a name; "
            "leave one empty to drop it. Images framed in red are doubtful, and training leaves "
            "them out. Point at one for its file and its index in assignments.csv.",
            *(_cluster(clusters, n, unsure, names) for n in range(summary["clusters"])),
        ),
        page.section(
            "Map and gaps",
            "How distinct the clusters are, and whether the data suggests another number of them.",
            page.columns(draw_map(clusters), draw_gaps(clusters)),
        ),
    )


def _cluster(clusters: Clusters, cluster: int, unsure: Bools, names: list[str]) -> Html:
    def sheet(rows: Ints, most: int | None = None) -> Html:
        if most and len(rows) > most:
            rows = rows[((np.arange(most) + 0.5) * len(rows) / most).astype(int)]
        hints = [f"{names[n]}, index {clusters.dataset.rows[n]}" for n in rows]
        return page.contact_sheet(clusters.images[rows], hints, unsure[rows])

    rows = np.flatnonzero(clusters.members == cluster)
    rows = rows[np.argsort(clusters.parts.position[rows], kind="stable")]
    content = [tag("p", f"{counted(len(rows), 'image')}, {unsure[rows].sum():,} doubtful")]
    if (apart := clusters.parts.apart[rows]).any():
        advice = "If its two parts differ, leave its name empty, or ask for more --clusters"
        content.append(page.caveat(f"This cluster looks mixed. {advice}"))
        for title, part in {"One part": rows[~apart], "The other": rows[apart]}.items():
            content += [
                tag("div", f"{title}: {counted(len(part), 'image')}"),
                sheet(part, _SAMPLES),
            ]
    else:
        content.append(sheet(rows, _SAMPLES))
    if len(rows) > _SAMPLES:
        content.append(tag("details", tag("summary", f"Show all {len(rows):,}"), sheet(rows)))
    return tag("div", tag("h3", f"Cluster {cluster}"), *content)
