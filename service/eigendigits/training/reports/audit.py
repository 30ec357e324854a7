"""The page that `audit --report` writes."""

from pathlib import Path

import numpy as np

from eigendigits.training.audit import Audit, Item
from eigendigits.training.reports import page
from eigendigits.training.reports.page import Html, counted, tag
from eigendigits.training.reports.pictures import gallery


def write_audit(audit: Audit, path: Path) -> None:
    groups = audit.duplicates
    page.write_page(
        path,
        f"Audit of {page.data_name(audit.datasets[0])}",
        f"{counted(len(audit.images), 'picture')}, each read by a model fitted without it.",
        *map(page.caveat, audit.caveats),
        page.headline(
            [
                (f"{len(audit.suspects):,}", "labels to check"),
                (f"{len(groups):,}", "groups of duplicates"),
                (f"{sum(group.conflicting for group in groups):,}", "groups whose labels differ"),
                (f"{sum(group.across_splits for group in groups):,}", "groups in both splits"),
            ]
        ),
        _suspects(audit),
        _duplicates(audit),
    )


def _suspects(audit: Audit) -> Html:
    if not audit.suspects:
        return page.section("Labels to check", "No picture was read as another class.")
    remarks = [
        tag(
            "div",
            "labelled ",
            tag("b", suspect.item.label),
            ", looks like ",
            tag("b", suspect.suggested),
            tag("small", f"{int(100 * suspect.confidence)}% sure"),
        )
        for suspect in audit.suspects
    ]
    return page.section(
        "Labels to check",
        "The likeliest to be wrong come first. Further down, it is more often the model that is "
        "wrong, so stop where the labels begin to look right.",
        _gallery(audit, [suspect.item for suspect in audit.suspects], remarks),
    )


def _duplicates(audit: Audit) -> Html:
    if not audit.duplicates:
        return page.section("Duplicates", "No picture occurs twice.")
    items, remarks = [], []
    for number, group in enumerate(audit.duplicates, 1):
        for item in group.items:
            items.append(item)
            label = tag("b", item.label)
            remarks.append(
                tag("div", f"group {number}, labelled ", label, tag("small", group.kind))
            )
    return page.section(
        "Duplicates",
        "Copies whose labels differ contradict each other, and a copy in both splits flatters the "
        "test figures. Those come first. Keep one picture of each group.",
        _gallery(audit, items, remarks),
    )


def _gallery(audit: Audit, items: list[Item], remarks: list[Html]) -> Html:
    base = page.common_folder(audit.datasets)
    names = [page.name_within(item.source, base) for item in items]
    return gallery(audit.images[np.array([item.place for item in items])], names, remarks)
