"""A fitted model, and the three things that it does."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral
from typing import Any, Literal, TypeAlias

import numpy as np

from eigendigits.arrays import Array, Bools, Floats, Ints, Pixels, Size, to_pixels
from eigendigits.encoding import data_url
from eigendigits.errors import BadValueError
from eigendigits.intake.arrays import as_float32
from eigendigits.intake.pictures import gather, picture_or_strokes
from eigendigits.intake.preprocess import Errors, Normalize, Prepared
from eigendigits.model import pipeline
from eigendigits.model.answers import Answer, Answers, Candidate, Neighbor, Reconstruction
from eigendigits.model.base import Fitted
from eigendigits.model.calibration import ERROR, STATUSES, UNCERTAIN, Decision
from eigendigits.model.recipe import Recipe
from eigendigits.numerics.rounding import reported
from eigendigits.numerics.threads import map_rows
from eigendigits.options import check_threshold
from eigendigits.steps import Pca
from eigendigits.verdicts import Verdict, verdict

Space: TypeAlias = Literal["pixels", "classifier"]
Labels: TypeAlias = str | Iterable[str | int]

_LARGEST_WEIGHT = 1e9  # far beyond any image's, and small enough that no sum overflows


@dataclass(frozen=True, eq=False, repr=False)
class Model(Fitted[Recipe]):
    """Its methods take an array, a path, a file's bytes, a Pillow image or strokes; or a list."""

    kind = "classifier"

    def __repr__(self) -> str:
        return f"<Model {self.identity}: {len(self.classes)} classes>"

    @cached_property
    def size(self) -> Size:
        return self.recipe.size

    @cached_property
    def eigenspace(self) -> Pca:
        """The pixel eigenspace."""
        return self.recipe.pixel_space

    @property
    def mean(self) -> Floats:
        """Ψ, the mean training image, row by row."""
        return self.eigenspace.mean

    @property
    def components(self) -> Floats:
        """U, (H×W, K): one eigen-image a column."""
        return self.eigenspace.basis

    @property
    def eigenvalues(self) -> Floats:
        return self.eigenspace.eigenvalues

    def prepare(
        self, images: Any, normalize: Normalize = "auto", errors: Errors = "raise"
    ) -> Prepared:
        """Return what the model would see. Every method accepts the result in place of images."""
        if isinstance(images, Prepared):
            return images.checked(self.size)
        return self.recipe.image.prepare(gather(images, self.size), normalize, errors)

    def classify(
        self,
        images: Any = None,
        *,
        strokes: Any = None,
        normalize: Normalize = "auto",
        errors: Errors = "raise",
        labels: Labels | None = None,
        top: int = 0,
        neighbors: int = 0,
        seen: bool = False,
        threshold: float | None = None,
        expected: str | int | None = None,
    ) -> Answer | Answers:
        """Return the label, confidence and status of one image, or of each in a batch."""
        images = picture_or_strokes(images, strokes)
        is_plain = labels is None and threshold is None and expected is None
        is_plain &= (normalize, errors, top, neighbors, seen) == ("auto", "raise", 0, 0, False)
        if is_plain and (answer := self._if_ready(images)):
            return answer
        batch = self.prepare(images, normalize, errors)
        answers = self.answer(batch, labels, top, neighbors, seen, None, threshold, expected)
        return answers[0] if batch.single else answers

    def answer(
        self,
        batch: Prepared,
        labels: Labels | None = None,
        top: int = 0,
        neighbors: int = 0,
        seen: bool = False,
        shown: int | None = None,
        threshold: float | None = None,
        expected: str | int | None = None,
    ) -> Answers:
        """Classify prepared images, always as a batch.

        With `shown`, only the first so many prototypes have a picture when they are neighbours.
        """
        recipe, allowed = self.recipe, None if labels is None else self._allowed(labels)
        if len(images := batch.checked(self.size).images) == 1:
            evidence = self._lone.weigh(images)
        else:
            evidence = pipeline.weigh(recipe.steps, recipe.classifier, images)
        decision = recipe.trust.decide(
            evidence, batch.findings, allowed, check_threshold(threshold)
        )
        answers = Answers(self.classes, *decision[:3], self.identity, batch.failures)
        if batch.failures:
            answers.codes[list(batch.failures)] = ERROR
        if expected is not None:
            # All classes count, since `labels` draws any writing towards those that it allows.
            free = decision if allowed is None else recipe.trust.decide(evidence, batch.findings)
            answers.verdict = self._verdicts(str(expected), free.shares, answers.codes)
        if top:
            answers.top = self._top(evidence.scores, decision, allowed, _count("top", top))
        if neighbors:
            count = _count("neighbors", neighbors)
            answers.neighbors = self._neighbors(batch.images, decision.choice, count, shown)
        if seen:
            answers.seen = batch.images
        return answers

    def _if_ready(self, image: Any) -> Answer | None:
        """Answer one model-ready image without the cost of making a batch of it."""
        is_fit = type(image) is np.ndarray and image.shape == self.size and image.dtype == np.uint8
        if not (is_fit and (decision := self._lone.decide(image))):
            return None
        choice, confidence, status, _ = decision
        label = self.classes[choice.item()]
        return Answer(label, confidence.item(), STATUSES[status.item()], self.identity)

    @cached_property
    def _lone(self) -> pipeline.LonePipeline:
        return pipeline.LonePipeline(self.recipe)

    def embed(
        self,
        images: Any,
        *,
        normalize: Normalize = "auto",
        errors: Errors = "raise",
        components: int | None = None,
        space: Space = "pixels",
    ) -> Floats:
        """Return float32 weights, (K,) or (N, K). A picture that could not be read gives NaN."""
        count = self.width(space, components)
        batch = self.prepare(images, normalize, errors)
        steps = [self.eigenspace] if space == "pixels" else self.recipe.steps
        weights = np.ascontiguousarray(pipeline.features(steps, batch.images)[:, :count])
        weights[list(batch.failures)] = np.nan
        return weights[0] if batch.single else weights

    def reconstruct(
        self,
        images: Any = None,
        *,
        weights: Any = None,
        normalize: Normalize = "auto",
        errors: Errors = "raise",
        components: int | None = None,
    ) -> Reconstruction:
        """Rebuild images from their leading components, or from the pixel weights given."""
        if (images is None) == (weights is None):
            raise BadValueError("give either images or weights")
        count, error = self.width("pixels", components), None
        if images is None:
            rows, single = self._checked_weights(weights, components)
            rebuilt, count = self.rebuild(rows), rows.shape[1]
        else:
            batch = self.prepare(images, normalize, errors)
            rebuilt = self.rebuild(pipeline.features([self.eigenspace], batch.images)[:, :count])
            gaps = np.subtract(rebuilt, batch.images, dtype=np.int16)
            error = np.sqrt(np.einsum("nij,nij->n", gaps, gaps, dtype=np.int64) / gaps[0].size)
            error[list(batch.failures)], single = np.nan, batch.single
        explained = self.eigenspace.explained_variance(count)
        if single:
            lone_error = None if error is None else float(error[0])
            return Reconstruction(rebuilt[0], lone_error, explained, self.identity)
        return Reconstruction(rebuilt, error, explained, self.identity)

    def read(self, *_: Any, **__: Any) -> Any:
        raise self.wrong_kind()

    def wrong_kind(self) -> BadValueError:
        return BadValueError(
            f"{self.identity} reads one character at a time; use /classify, `eigendigits classify` "
            "or .classify() with it, or choose a reader such as numbers"
        )

    def rebuild(self, weights: Floats) -> Pixels:
        """Return the images (N, H, W) that rows of leading pixel weights stand for."""
        images = map_rows(lambda rows: to_pixels(self.eigenspace.rebuild(rows)), weights)
        return images.reshape(-1, *self.size)

    def inherited_pictures(self, ancestor: "Model") -> int:
        """Count its first prototypes that are another model's: all of those, or none.

        They are all if it is that model, a copy, or taught from it, since teaching only appends.
        """
        ours, theirs = self.recipe.neighbors, ancestor.recipe.neighbors
        if not (ours.pictures and theirs.pictures):
            return 0
        pairs = [
            (self.mean, ancestor.mean),
            (self.components, ancestor.components),
            (ours.steps, theirs.steps),
            (ours.codes[: len(theirs.codes)], theirs.codes),
        ]
        return len(theirs.codes) if all(np.array_equal(*pair) for pair in pairs) else 0

    def width(self, space: Space, components: int | None = None) -> int:
        """Return how many weights `embed` gives, refusing more than the space has."""
        if space not in ("pixels", "classifier"):
            raise BadValueError(f"space is {space!r}; expected pixels or classifier")
        most = len(self.eigenvalues) if space == "pixels" else self._feature_count
        if components is not None and _count("components", components) > most:
            raise BadValueError(f"components is {components}; {self.identity} has 1 to {most}")
        return components or most

    @cached_property
    def _feature_count(self) -> int:
        blank = np.zeros((1, *self.size), np.uint8)
        return int(pipeline.features(self.recipe.steps, blank).shape[1])

    def _checked_weights(self, weights: Any, components: int | None) -> tuple[Floats, bool]:
        most = len(self.eigenvalues)
        expected = f"expected 1 to {most} numbers, or equally long lists of them"
        try:
            given = as_float32(np.asarray(weights))
        except (TypeError, ValueError):
            raise BadValueError(f"weights are not an array; {expected}") from None
        if given.ndim not in (1, 2) or not given.size or given.shape[-1] > most:
            raise BadValueError(f"weights have shape {given.shape}; {expected}")
        if not (np.abs(given) <= _LARGEST_WEIGHT).all():
            raise BadValueError(f"weights must be finite, within ±{_LARGEST_WEIGHT:g}")
        if components and components > given.shape[-1]:
            raise BadValueError(f"components is {components}, but {given.shape[-1]} weights came")
        return np.atleast_2d(given)[:, :components], given.ndim == 1

    def _allowed(self, labels: Labels) -> Bools:
        if isinstance(labels, str):
            labels = [labels] if labels in self.classes else map(str.strip, labels.split(","))
        wanted = {str(label) for label in labels}
        if not wanted or not wanted.issubset(self.classes):
            unknown = min(wanted.difference(self.classes), default="")
            raise BadValueError(
                f"labels names {unknown[:40]!r}; {self.identity} knows {', '.join(self.classes)}"
            )
        return np.array([label in wanted for label in self.classes])

    def _verdicts(self, expected: str, shares: Floats, statuses: Array) -> list[Verdict]:
        if expected not in self.classes:
            raise BadValueError(
                f"expected is {expected[:40]!r}; {self.identity} knows "
                f"{', '.join(self.classes)[:200]}, and /read checks whole numbers"
            )
        shares = np.where(statuses[:, None] > UNCERTAIN, 0, shares)
        own = shares[:, self.classes.index(expected)]
        return list(map(verdict, own.tolist(), (shares.sum(axis=1) - own).tolist()))

    def _top(
        self, scores: Floats, decision: Decision, allowed: Bools | None, count: int
    ) -> list[list[Candidate]]:
        places = np.arange(len(self.classes)) if allowed is None else np.flatnonzero(allowed)
        ranked = places[np.argsort(-scores[:, places], axis=1, kind="stable")[:, :count]]
        return [
            [
                Candidate(self.classes[c], reported(shares.item(c)))
                for c in row.tolist()
                if choice >= 0
            ]
            for row, shares, choice in zip(ranked, decision.shares, decision.choice, strict=True)
        ]

    def _neighbors(
        self, images: Pixels, choices: Ints, count: int, shown: int | None
    ) -> list[list[Neighbor]]:
        classifier, gallery = self.recipe.classifier, self.recipe.neighbors
        shown = len(gallery.rows) if shown is None else shown

        def describe(found: Ints, distances: Array) -> list[Neighbor]:
            pictures = self.rebuild(gallery.weights(found)) if gallery.pictures else None
            return [
                Neighbor(
                    self.classes[classifier.labels[prototype]],
                    distances.item(n),
                    row if (row := gallery.rows.item(prototype)) >= 0 else None,
                    None if pictures is None or prototype >= shown else data_url(pictures[n]),
                )
                for n, prototype in enumerate(found)
            ]

        nearest = classifier.nearest(pipeline.features(self.recipe.steps, images), count)
        rows = zip(*nearest, choices, strict=True)
        return [describe(found, gaps) if choice >= 0 else [] for found, gaps, choice in rows]


def _count(option: str, value: Any) -> int:
    if not isinstance(value, Integral) or int(value) < 1:
        raise BadValueError(f"{option} is {value!r}; expected a whole number from 1")
    return int(value)
