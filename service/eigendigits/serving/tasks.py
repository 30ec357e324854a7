"""What a request can ask of a model. A task holds the options, and knows its cost and its work."""

from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Annotated, Any, ClassVar, Generic, NamedTuple, TypeAlias, TypeVar, cast

import numpy as np
from msgspec import UNSET, Struct

from eigendigits.arrays import Floats
from eigendigits.datasets.spreadsheet import Upload
from eigendigits.errors import BadValueError, EigenDigitsError, LimitError
from eigendigits.intake.pictures import Pictures
from eigendigits.intake.preprocess import Errors, Normalize, Prepared
from eigendigits.model.artifact import AnyModel
from eigendigits.model.fitted import Model, Space
from eigendigits.model.registry import expect
from eigendigits.options import Count, Threshold
from eigendigits.reading.roster import Roster
from eigendigits.serving.costs import Cost, add_pictures, add_reframing, reply_cost
from eigendigits.serving.loaded_model import LoadedModel
from eigendigits.serving.metrics import Metrics
from eigendigits.serving.results import Classification, Embedding, ModelIdentity, Rebuilt, Result
from eigendigits.serving.settings import ServiceSettings
from eigendigits.verdicts import EXPECTED

Outcome = TypeVar("Outcome")
Results: TypeAlias = Iterable[Result | EigenDigitsError]
"""One for each picture; an error where it could not be read."""

# The most JSON that each thing takes, in bytes.
RESULT_BYTES, WEIGHT_BYTES = 100, 22
_PIXEL_BYTES, _ENTRY_BYTES, _PNG_BYTES, _PNG_PIXEL_BYTES = 4, 60, 200, 1.5
_SECONDS_TO_FIND_NEIGHBORS = 2e-3


class SentForm(NamedTuple):
    source: Upload
    picture: Upload
    files: Sequence[Upload]


class Inputs(Struct):
    pictures: Pictures
    filenames: Sequence[str] | None = None
    weights: Floats | None = None
    """Rows of pixel weights, given in place of pictures. NaN where /embed gave an error."""
    embedded_by: ModelIdentity | None = None
    candidates: list[str] | None = None
    form: SentForm | None = None
    origins: Sequence[int] = ()
    """Once documents are split into pages, the file that each picture is from."""
    digests: Sequence[str | None] = ()
    """For a review, that of each page's file."""
    roster: Upload | None = None
    opened_roster: Roster | None = None
    is_streamed: bool = False
    """Whether each result is sent as soon as it is ready."""

    def __len__(self) -> int:
        return len(self.pictures.items if self.weights is None else self.weights)

    def refuse_weights(self) -> None:
        if self.weights is not None:
            raise BadValueError("only /reconstruct takes weights; expected image or images")


class Task(Struct, Generic[Outcome], frozen=True):
    """All that the engine knows of a kind of request."""

    kind: ClassVar[type[AnyModel] | None] = None
    """The kind of model that it needs; None if either will do."""

    model: Annotated[str | None, "NAME or NAME@VERSION."] = None
    version: Annotated[Count | None, "By default, the current one."] = None
    digest: Annotated[str | None, "409 if the model has another."] = None
    errors: Annotated[Errors, "`inline` keeps the rest of a batch."] = "raise"

    def bind(self, inputs: Inputs, limits: ServiceSettings) -> tuple["Task[Outcome]", Inputs]:
        """Return the task and the pictures to work on, given the options and files of a body."""
        if inputs.candidates is not None:
            raise BadValueError("only /read takes candidates; /classify has the option labels")
        if inputs.form or inputs.roster:
            raise BadValueError(f"only /read takes a {'form' if inputs.form else 'roster'}")
        return self, inputs

    def cost(self, loaded: LoadedModel, inputs: Inputs, limits: ServiceSettings) -> Cost:
        """Estimate the work without decoding anything, and refuse what is past a limit."""
        raise NotImplementedError

    def run(self, job: "Job[Outcome]") -> Outcome:
        """Do the work for a job's inputs, which may be one slice of the request's."""
        raise NotImplementedError

    def join(self, parts: list[Outcome]) -> Outcome:
        """Put the outcomes of the slices together. This suits any that are iterable."""
        return cast(Outcome, chain.from_iterable(cast("list[Results]", parts)))


class Job(Struct, Generic[Outcome]):
    """A task with all that it needs, within the limits, and with nothing yet decoded."""

    task: Task[Outcome]
    loaded: LoadedModel
    inputs: Inputs
    cost: Cost
    limits: ServiceSettings
    metrics: Metrics

    @property
    def model(self) -> AnyModel:
        return self.loaded.model

    @property
    def digit_model(self) -> Model:
        return expect(Model, self.model)


class EigenspaceTask(Task[Outcome], frozen=True):
    """A task for a model that brings every picture to one size."""

    kind: ClassVar[type[AnyModel]] = Model

    normalize: Annotated[Normalize, "When to reframe a picture."] = "auto"

    def result_bytes(self, model: Model) -> int:
        """Return the most that one picture adds to the reply."""
        raise NotImplementedError

    def cost(self, loaded: LoadedModel, inputs: Inputs, limits: ServiceSettings) -> Cost:
        if not isinstance(self, Reconstruct):
            inputs.refuse_weights()
        model = expect(Model, loaded.model)
        cost = reply_cost(len(inputs) * self.result_bytes(model), limits)
        items, size = inputs.pictures.items, model.size
        cost.scratch += 2 * len(inputs) * size[0] * size[1]
        cost.seconds += len(inputs) * loaded.seconds
        if not (isinstance(items, np.ndarray) and items.shape[1:] == size):
            add_pictures(cost, inputs.pictures, limits, self.errors)
        elif model.recipe.image.intake == "ink":
            add_reframing(cost, items, always=self.normalize == "always")
        return cost

    def prepare(self, job: Job[Any]) -> Prepared:
        image, max_pixels = job.digit_model.recipe.image, job.limits.max_image_pixels
        batch = image.prepare(job.inputs.pictures, self.normalize, self.errors, max_pixels)
        return batch._replace(single=False)


class Classify(EigenspaceTask[Results], frozen=True):
    labels: Annotated[str | None, "The only answers, as `1,2,3`."] = None
    top: Annotated[Count | None, "Also give the N best labels."] = None
    neighbors: Annotated[Count | None, "The N nearest examples."] = None
    seen: Annotated[bool, "Also give the rows that the model saw."] = False
    threshold: Annotated[Threshold | None, "The confidence from which it is `ok`."] = None
    expected: Annotated[str | None, EXPECTED] = None

    @property
    def is_plain(self) -> bool:
        """Whether it asks only for a label, among all, with its confidence and status."""
        is_bare = not (self.top or self.neighbors or self.seen)
        return is_bare and self.labels is None and self.expected is None

    def result_bytes(self, model: Model) -> int:
        if self.is_plain:
            return RESULT_BYTES
        pixels, has_pictures = len(model.mean), model.recipe.neighbors.pictures
        entry = _ENTRY_BYTES + max(len(label.encode()) for label in model.classes)
        picture = _PNG_BYTES + int(_PNG_PIXEL_BYTES * pixels) if has_pictures else 0
        top = min(self.top or 0, len(model.classes)) * entry
        neighbors = (self.neighbors or 0) * (entry + picture)
        return RESULT_BYTES + top + neighbors + self.seen * _PIXEL_BYTES * pixels

    def cost(self, loaded: LoadedModel, inputs: Inputs, limits: ServiceSettings) -> Cost:
        if (self.neighbors or 0) > limits.max_neighbors:
            raise LimitError(f"neighbors is past the limit of {limits.max_neighbors}")
        cost = super().cost(loaded, inputs, limits)
        if self.neighbors:
            cost.guess(len(inputs) * _SECONDS_TO_FIND_NEIGHBORS)
        return cost

    def run(self, job: Job[Results]) -> Results:
        batch = self.prepare(job)
        is_guarded = self.neighbors and job.limits.neighbor_pictures == "public"
        shown = job.loaded.public_pictures if is_guarded else None
        asked = self.labels, self.top or 0, self.neighbors or 0, self.seen
        answers = job.digit_model.answer(batch, *asked, shown, self.threshold, self.expected)
        job.metrics.count_answers(answers)
        if not self.is_plain:
            return _with_failures(map(classification, answers), batch.failures)
        # NaN, the confidence of a blank, is written as null.
        columns = answers.label.tolist(), answers.confidence.tolist(), answers.status.tolist()
        return _with_failures(map(Classification, *columns), batch.failures)


class Embed(EigenspaceTask[Results], frozen=True):
    components: Annotated[Count | None, "By default, all."] = None
    space: Annotated[Space, "Which eigenspace."] = "pixels"

    def result_bytes(self, model: Model) -> int:
        return RESULT_BYTES + WEIGHT_BYTES * model.width(self.space, self.components)

    def run(self, job: Job[Results]) -> Results:
        batch = self.prepare(job)
        weights = job.digit_model.embed(batch, components=self.components, space=self.space)
        space = UNSET if self.space == "pixels" else self.space
        return _with_failures((Embedding(row.tolist(), space) for row in weights), batch.failures)


class Reconstruct(EigenspaceTask[Results], frozen=True):
    components: Annotated[Count | None, "By default, all."] = None

    def result_bytes(self, model: Model) -> int:
        model.width("pixels", self.components)  # refuses too many before the work
        return RESULT_BYTES + _PIXEL_BYTES * len(model.mean)

    def run(self, job: Job[Results]) -> Results:
        model, inputs = job.digit_model, job.inputs
        if inputs.weights is None:
            batch, weights = self.prepare(job), None
            failures = batch.failures
        else:
            batch, weights = None, np.where(np.isnan(inputs.weights), 0, inputs.weights)
            failures = self._without_weights(inputs.pictures, inputs.weights)
        made = model.reconstruct(batch, weights=weights, components=self.components)
        errors = made.error.tolist() if isinstance(made.error, np.ndarray) else [None] * len(inputs)
        results = (
            Rebuilt(image.tolist(), error, made.explained_variance)
            for image, error in zip(made.image, errors, strict=True)
        )
        return _with_failures(results, failures)

    def _without_weights(self, pictures: Pictures, weights: Floats) -> dict[int, EigenDigitsError]:
        error = BadValueError("has no weights, since /embed could not read it")
        rows = np.flatnonzero(np.isnan(weights).any(axis=1)).tolist()
        if rows and self.errors == "raise":
            raise pictures.blame(rows[0], error)
        return {row: pictures.blame(row, error) for row in rows}


def classification(answer: Any) -> Classification:
    return Classification(
        answer.label,
        answer.confidence,
        answer.status,
        answer.verdict or UNSET,
        UNSET if answer.top is None else answer.top,
        UNSET if answer.neighbors is None else answer.neighbors,
        UNSET if answer.seen is None else answer.seen.tolist(),
    )


def _with_failures(results: Iterable[Result], failures: dict[int, EigenDigitsError]) -> Results:
    if not failures:
        return results
    return (failures.get(n, result) for n, result in enumerate(results))
