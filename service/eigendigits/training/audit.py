"""Finds a dataset's likely wrong labels and its duplicates."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from eigendigits.arrays import Floats, Ints, Pixels
from eigendigits.datasets import Dataset, Split, read_splits
from eigendigits.datasets.spreadsheet import write_rows
from eigendigits.errors import warn
from eigendigits.model.calibration import FEWEST_HELD_OUT, Evidence
from eigendigits.model.pipeline import transform, weigh
from eigendigits.model.recipe import Recipe, RecipeSource, read_recipe
from eigendigits.numerics.threads import one_blas_thread
from eigendigits.progress import stage, track
from eigendigits.training import fitting
from eigendigits.training.duplicates import originals
from eigendigits.training.examples import Examples, gather_examples, joined, listed, sized
from eigendigits.training.generated import generated_digits

_COLUMNS = ["problem", "split", "index", "source", "label", "suggested", "confidence", "group"]


class Item(NamedTuple):
    """A picture of the data."""

    place: int
    """Its row in the audit's `images`."""
    split: str | None
    index_in_split: int
    source: str
    label: str

    def fields(self) -> dict[str, Any]:
        return {
            "index": self.index_in_split,
            "source": self.source,
            "label": self.label,
            "split": self.split,
        }


class Suspect(NamedTuple):
    item: Item
    suggested: str
    confidence: float

    def fields(self) -> dict[str, Any]:
        return self.item.fields() | {"suggested": self.suggested, "confidence": self.confidence}


class Duplicates(NamedTuple):
    items: list[Item]
    identical: bool
    """Whether the model sees the very same image in each."""

    @property
    def conflicting(self) -> bool:
        return len({item.label for item in self.items}) > 1

    @property
    def across_splits(self) -> bool:
        return len({item.split for item in self.items}) > 1

    @property
    def kind(self) -> str:
        likeness = "identical" if self.identical else "nearly identical"
        return (
            likeness
            + ", labels differ" * self.conflicting
            + ", in both splits" * self.across_splits
        )

    def fields(self) -> dict[str, Any]:
        flags = {
            name: getattr(self, name) for name in ("identical", "conflicting", "across_splits")
        }
        return {"pictures": [item.fields() for item in self.items], **flags}


@dataclass(frozen=True, repr=False)
class Audit:
    """Both lists have the worst first."""

    datasets: list[Dataset]
    images: Pixels
    suspects: list[Suspect]
    duplicates: list[Duplicates]
    caveats: list[str]

    def summary(self) -> dict[str, Any]:
        return {
            "total": len(self.images),
            "suspects": [suspect.fields() for suspect in self.suspects],
            "duplicates": [group.fields() for group in self.duplicates],
        }

    def write_table(self, path: Path) -> None:
        rows = [{"problem": "doubtful label", **suspect.fields()} for suspect in self.suspects]
        for number, group in enumerate(self.duplicates, 1):
            problem = {"problem": f"duplicate: {group.kind}", "group": number}
            rows += [item.fields() | problem for item in group.items]
        write_rows(path, _COLUMNS, ([row.get(column) for column in _COLUMNS] for row in rows))


def audit(
    data: Path,
    recipe: RecipeSource = "quick",
    split: Split | None = None,
    limit: int | None = None,
    seed: int = 0,
    skip_unreadable: bool = False,
) -> Audit:
    """Judge each label by a model that has seen neither its picture nor a copy of that."""
    plan = read_recipe(recipe)
    splits = read_splits(data, split, plan.image.size, limit)
    datasets = list(splits.values())
    plan = plan._replace(image=sized(plan.image, datasets[0]))
    examples = gather_examples(plan.image, datasets, skip_unreadable=skip_unreadable)
    items = _items(splits, examples)
    with one_blas_thread():
        with stage("Finding duplicates"):
            firsts = originals(examples.images)
        judged, suspects = _judgeable(examples, firsts), []
        if len(judged):
            evidence = _out_of_fold(plan, examples, firsts, judged, np.random.default_rng(seed))
            suspects = _suspects(plan, examples, [items[n] for n in judged], evidence)

    caveats = []
    if len(items) < FEWEST_HELD_OUT:
        caveats.append(
            f"there are too few pictures ({len(items)}) to judge each other's labels well; "
            "`evaluate --report` shows where a stored model disagrees with them"
        )
    if unjudged := [
        f"{items[n].source} ({items[n].label})" for n in np.delete(np.arange(len(items)), judged)
    ]:
        caveats.append(f"nothing can judge the labels of these, so check them: {listed(unjudged)}")
    for caveat in caveats:
        warn(caveat)
    return Audit(
        datasets, examples.images, suspects, _groups(items, firsts, examples.images), caveats
    )


def _items(splits: dict[Split | None, Dataset], examples: Examples) -> list[Item]:
    found = {
        dataset.first_row + row: (split, index, source)
        for split, dataset in zip(splits, joined(list(splits.values())), strict=True)
        for row, index, source in zip(
            dataset.rows.tolist(), dataset.indices().tolist(), dataset.sources(), strict=True
        )
    }
    pairs = enumerate(zip(examples.rows.tolist(), examples.labels, strict=True))
    return [Item(n, *found[row], examples.classes[label]) for n, (row, label) in pairs]


def _different_pictures(examples: Examples, firsts: Ints) -> Ints:
    """Return for each picture how many its class has, copies aside."""
    labels = examples.labels
    return np.bincount(labels[np.unique(firsts)], minlength=len(examples.classes))[labels]


def _judgeable(examples: Examples, firsts: Ints) -> Ints:
    """The one picture of a class stays in every fold's training, which must know every class."""
    return np.flatnonzero((_different_pictures(examples, firsts) > 1) & (len(examples.classes) > 1))


def _out_of_fold(
    recipe: Recipe, examples: Examples, firsts: Ints, judged: Ints, rng: Generator
) -> Evidence:
    """Return the evidence on each of the `judged` rows. A copy is in its original's fold."""
    given, labels = len(examples.labels), examples.labels
    is_original = firsts == np.arange(given)
    learned_from = is_original | (_different_pictures(examples, firsts) == 0)
    dealt = fitting.dealing_order(labels, is_original, rng)
    folds = np.empty(given, int)
    folds[dealt] = np.arange(len(dealt)) % recipe.trust.folds
    folds = folds[firsts][judged]

    with stage("Finding features"):
        generated, generated_labels = generated_digits(recipe, examples, rng)
        fixed = fitting.fixed_steps(recipe.steps, examples.images, rng)
        batch = transform(fixed, np.concatenate([examples.images, generated]))
    labels = np.append(labels, generated_labels)
    pool = np.flatnonzero(np.append(learned_from, np.ones(len(generated), bool)))
    parts = []
    for fold in track(np.unique(folds), len(np.unique(folds)), "Reading each fold"):
        rest = np.setdiff1d(pool, held_out := judged[folds == fold])
        steps, features = fitting.fit_steps(
            recipe.steps[len(fixed) :], batch[rest], labels[rest], rng
        )
        parts.append(
            weigh(steps, recipe.classifier.fit(features, labels[rest], rng), batch[held_out])
        )
    back = np.argsort(np.argsort(folds, kind="stable"))
    return Evidence(*(np.concatenate(part)[back] for part in zip(*parts, strict=True)))


def _suspects(
    recipe: Recipe, examples: Examples, items: list[Item], evidence: Evidence
) -> list[Suspect]:
    """Rank the pictures that were read as another class by how far their own class fell short."""
    labels = examples.labels[[item.place for item in items]]
    trust = recipe.trust.fit(evidence, labels, examples.odd_classes())
    decision = trust.decide(evidence, np.zeros(len(labels), np.uint8))
    shortfall: Floats = (
        evidence.scores.max(axis=1) - evidence.scores[np.arange(len(labels)), labels]
    )
    return [
        Suspect(items[n], examples.classes[decision.choice[n]], float(decision.confidence[n]))
        for n in np.argsort(-shortfall, kind="stable")[: np.count_nonzero(shortfall)]
    ]


def _groups(items: list[Item], firsts: Ints, images: Pixels) -> list[Duplicates]:
    members = defaultdict(list)
    for n in np.flatnonzero(np.bincount(firsts)[firsts] > 1):
        members[firsts[n]].append(n)
    groups = [
        Duplicates([items[n] for n in rows], bool((images[rows] == images[first]).all()))
        for first, rows in members.items()
    ]
    return sorted(groups, key=lambda g: (not g.conflicting, not g.across_splits, not g.identical))
