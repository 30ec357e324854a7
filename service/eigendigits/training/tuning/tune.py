"""From a grid and training data to a ranking of its recipes."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from eigendigits.arrays import Ints
from eigendigits.datasets import Split, read_dataset
from eigendigits.errors import DatasetError, EigenDigitsError, RecipeError, warn
from eigendigits.intake.preprocess import ImageSettings
from eigendigits.model.recipe import Recipe
from eigendigits.model.registry import Folder, Registry
from eigendigits.progress import track
from eigendigits.training.examples import Examples, gather_examples, sized
from eigendigits.training.tuning.grid import Variant, read_grid
from eigendigits.training.tuning.journal import Journal
from eigendigits.training.tuning.trials import Score, Trial, deal_folds, families
from eigendigits.training.tuning.workers import Runner, workers


class TrialResult(NamedTuple):
    label: str
    recipe: Recipe
    errors: int
    held_out: int
    seconds_an_image: float
    bytes: int

    @property
    def error_rate(self) -> float:
        return self.errors / self.held_out


class Tuning(NamedTuple):
    ranking: list[TrialResult]
    """The least error first, and among equals the smallest."""
    failures: list[tuple[str, str]]
    """The label of each candidate that failed, and why."""
    resumed: int
    """How many scores, of one candidate on one fold, came from an earlier run."""


def tune(
    data: Path,
    grid: Path,
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
    per_class: int | None = None,
    limit: int | None = None,
    split: Split | None = None,
    seed: int = 0,
    fresh: bool = False,
    models: Folder | None = None,
    skip_unreadable: bool = False,
) -> Tuning:
    """Cross-validate a grid's recipes on the training split. Scores are kept in the registry."""
    search = _Search(read_grid(grid), seed)
    registry = Registry(models)
    registry.check_writable()
    with workers(jobs, scheduler) as run:
        search.load(data, split, limit, per_class, registry.root / ".tuning", skip_unreadable)
        resumed = 0 if fresh else search.resume()
        search.finish(run)
    ranking = sorted(search.results(), key=lambda result: (result.error_rate, result.bytes))
    failures = [(search.labels[n], reason) for n, reason in sorted(search.failures.items())]
    if not ranking:
        raise RecipeError("every candidate failed; {}: {}".format(*failures[0]))
    return Tuning(ranking, failures, resumed)


class _Search:
    """What is known so far of each candidate, by its number."""

    def __init__(self, candidates: list[Variant], seed: int) -> None:
        self.labels, self.seed = [candidate.label for candidate in candidates], seed
        given = dict(enumerate(candidate.recipe for candidate in candidates))
        self.recipes = {n: recipe for n, recipe in given.items() if isinstance(recipe, Recipe)}
        self.failures = {n: str(error) for n, error in given.items() if n not in self.recipes}
        self.scores: dict[int, dict[int, Score]] = {n: {} for n in self.recipes}
        self.examples: dict[ImageSettings, Examples] = {}
        self.folds: dict[ImageSettings, list[Ints]] = {}
        self.journals: dict[ImageSettings, Journal] = {}

    def load(
        self,
        data: Path,
        split: Split | None,
        limit: int | None,
        per_class: int | None,
        journals: Path,
        skip_unreadable: bool,
    ) -> None:
        """Bring the data to each size and intake that a recipe asks for."""
        count = next(iter(self.recipes.values())).trust.folds
        faults = {}
        for image in dict.fromkeys(recipe.image for recipe in self.recipes.values()):
            try:
                dataset = read_dataset(data, "train", split, image.size, limit)
                examples = gather_examples(
                    sized(image, dataset), [dataset], per_class, skip_unreadable=skip_unreadable
                )
                folds = deal_folds(examples, count, self.seed)
                if len(examples.classes) < 2 or not folds:
                    raise DatasetError(
                        f"{data} is too small to hold any of it out; "
                        "give two or more classes, with two or more images in a class"
                    )
            except EigenDigitsError as error:
                faults[image] = error
                continue
            self.examples[image], self.folds[image] = examples, folds
            self.journals[image] = Journal(journals, examples, count, self.seed)
        if not self.examples:
            raise next(iter(faults.values()))
        for number, recipe in list(self.recipes.items()):
            if recipe.image in faults:
                self.failures[number] = str(faults[self.recipes.pop(number).image])

    def resume(self) -> int:
        for number, recipe in self.recipes.items():
            for fold in range(len(self.folds[recipe.image])):
                if score := self.journals[recipe.image].recall(recipe, fold):
                    self.scores[number][fold] = score
        return sum(map(len, self.scores.values()))

    def finish(self, run: Runner) -> None:
        trials, heard = list(self._trials()), set[str]()
        for fold, scores, messages in track(run(trials, self.examples), len(trials), "Validating"):
            for number, score in scores.items():
                if isinstance(score, Score):
                    recipe, self.scores[number][fold] = self.recipes[number], score
                    self.journals[recipe.image].note(recipe, fold, score)
                else:
                    self.failures.setdefault(number, score)
            heard.update(messages)
        for message in sorted(heard):
            warn(message)

    def results(self) -> Iterator[TrialResult]:
        for number, recipe in self.recipes.items():
            if number not in self.failures:
                scores = self.scores[number].values()
                errors, images, seconds, size = map(sum, zip(*scores, strict=True))
                label = self.labels[number]
                yield TrialResult(
                    label, recipe, errors, images, seconds / images, size // len(scores)
                )

    def _trials(self) -> Iterator[Trial]:
        for family in families(self.recipes):
            for fold, held_out in enumerate(self.folds[next(iter(family.values())).image]):
                if left := {n: r for n, r in family.items() if fold not in self.scores[n]}:
                    yield Trial(left, fold, held_out, self.seed)
