"""Scores are written down as they come, so that an interrupted run goes on where it stopped."""

import hashlib
import json
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

from eigendigits.model.recipe import Recipe
from eigendigits.outputs import naming_failures
from eigendigits.training.examples import Examples, fingerprint
from eigendigits.training.tuning.trials import Score


class Journal:
    """One file for each dataset and division into folds, with a line for each recipe and fold."""

    def __init__(self, folder: Path, examples: Examples, folds: int, seed: int) -> None:
        conditions = f"{version('eigendigits')} {folds} {seed}"
        names = [examples.classes[label] for label in examples.labels]
        self._path = folder / f"{fingerprint(examples.images, names, conditions)[:24]}.jsonl"
        self._scores: dict[tuple[str, int], Score] = {}
        folder.mkdir(parents=True, exist_ok=True)
        self._path.touch()
        for line in self._path.read_bytes().splitlines():
            with suppress(ValueError, TypeError):  # a line that was cut short
                key, fold, *figures = json.loads(line)
                self._scores[key, fold] = Score(*figures)

    def recall(self, recipe: Recipe, fold: int) -> Score | None:
        return self._scores.get((_key(recipe), fold))

    def note(self, recipe: Recipe, fold: int, score: Score) -> None:
        with naming_failures(self._path), self._path.open("a") as file:
            file.write("\n" + json.dumps([_key(recipe), fold, *score]))


def _key(recipe: Recipe) -> str:
    return hashlib.sha256(recipe.toml().encode()).hexdigest()[:24]
