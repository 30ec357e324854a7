"""The task of reading whole numbers."""

from collections.abc import Iterable, Iterator, Mapping
from typing import ClassVar

from msgspec.structs import replace

from eigendigits.datasets.spreadsheet import Upload
from eigendigits.errors import BadValueError, DatasetError
from eigendigits.intake.batches import paginate
from eigendigits.intake.pages import Page
from eigendigits.model.artifact import AnyModel
from eigendigits.model.reader import Reader
from eigendigits.model.registry import expect
from eigendigits.numerics.threads import spans, thread_count
from eigendigits.reading.fields import Field, ReadOptions
from eigendigits.reading.forms.copies import Copy, finished_groups
from eigendigits.reading.forms.form import Form
from eigendigits.reading.forms.scoring import score_copy
from eigendigits.reading.recognise.format import Format
from eigendigits.reading.recognise.masks import MAX_CHARACTERS
from eigendigits.reading.results import Reading
from eigendigits.reading.roster import Roster, read_roster
from eigendigits.serving.costs import RENDERING_BYTES, Cost, add_pictures, reply_cost
from eigendigits.serving.loaded_model import LoadedModel
from eigendigits.serving.settings import ServiceSettings
from eigendigits.serving.slices import run_slice
from eigendigits.serving.tasks import RESULT_BYTES, Inputs, Job, Task

_ENTRY_BYTES = 80  # of JSON, for a character or an alternative
_USUAL_CHARACTERS = MAX_CHARACTERS // 2
_USUAL_CELLS, _CELL_BYTES, _FIELD_BYTES, _PREVIEW_BYTES = 200, 500, 1000, 150_000
_SECONDS_TO_READ, _SECONDS_FOR_LAYOUT = 2e-3, 0.1
_LAYOUT_BYTES = 48 * 2**20  # the search for rules, which enlarges a small picture
_SHARE_FOR_PAGES = 0.6  # of the memory budget, for those that a stream reads side by side
_ROSTER_BYTES = 192 * 2**20  # one of the largest size, while it is read
_NETWORK_BYTES = 64 * 2**20  # the detector's layers, on the largest picture that it searches


class Read(Task[list[Reading]], frozen=True):
    kind: ClassVar[type[AnyModel]] = Reader

    options: ReadOptions = ReadOptions()

    @property
    def form(self) -> Form | None:
        return None

    @property
    def formats(self) -> Format | Mapping[str, Format]:
        return self.form.formats if self.form else self.options.field.format

    @property
    def work_bytes(self) -> int:
        """What finding the writing on one page takes."""
        return _LAYOUT_BYTES if self.options.field.has_layout else 0

    def bind(self, inputs: Inputs, limits: ServiceSettings) -> tuple["Read", Inputs]:
        options = (
            self.options if inputs.candidates is None else self.options.among(inputs.candidates)
        )
        if inputs.roster:
            inputs = replace(
                inputs, opened_roster=(roster := _opened(inputs.roster, options.field))
            )
            options = options.among(roster.members)
        pages, origins = paginate(inputs.pictures, options.every, limits.max_batch, options.pages)
        limits.check_batch(len(origins))
        filenames = inputs.filenames and [inputs.filenames[n] for n in origins]
        inputs = replace(inputs, pictures=pages, filenames=filenames, origins=origins)
        return replace(self, options=options), inputs

    def cost(self, loaded: LoadedModel, inputs: Inputs, limits: ServiceSettings) -> Cost:
        inputs.refuse_weights()
        field, top = self.options.field, _ENTRY_BYTES * (self.options.top or 0)
        each = RESULT_BYTES + _ENTRY_BYTES * _USUAL_CHARACTERS + top
        if field.grid or field.all or field.layout:
            rows, columns = (field.grid and field.grid.shape) or (1, _USUAL_CELLS)
            each = rows * columns * (_CELL_BYTES + top)
        elif self.form:
            each += sum(map(len, self.form.columns.values())) * (_FIELD_BYTES + top)
        at_once = min(len(inputs), thread_count()) if inputs.is_streamed else len(inputs)
        cost = reply_cost(at_once * (each + self.options.preview * _PREVIEW_BYTES), limits)
        cost.held += field.allowed.moves.nbytes
        add_pictures(cost, inputs.pictures, limits, self.errors)
        pages = [item for item in inputs.pictures.items if isinstance(item, Page)]
        to_read = min(8 * cost.scratch, _NETWORK_BYTES) + self.work_bytes
        to_read += RENDERING_BYTES * any(page.is_pdf for page in pages)
        if inputs.is_streamed:
            room = int(_SHARE_FOR_PAGES * limits.memory_budget_bytes - cost.scratch)
            cost.largest_slice = max(1, min(at_once, cost.largest_slice, room // max(to_read, 1)))
            to_read *= cost.largest_slice
        elif pages or self.form:
            cost.largest_slice = 1  # since one page's time says little of the next one's
        cost.scratch += to_read
        cost.guess(len(inputs) * (_SECONDS_FOR_LAYOUT if field.has_layout else _SECONDS_TO_READ))
        return cost

    def run(self, job: Job[list[Reading]]) -> list[Reading]:
        pipeline, max_pixels = expect(Reader, job.model).pipeline, job.limits.max_image_pixels
        pictures = job.inputs.pictures
        found = list(
            pipeline.read_pages(pictures, self.options, self.errors, max_pixels, self.form)
        )
        job.metrics.count_readings(() if self.form else found)
        return found

    def copies(self, job: Job[list[Reading]], pages: Iterable[Reading]) -> list[Copy]:
        """Return the results for the pages of all slices. A form's are only now checked."""
        pipeline = expect(Reader, job.model).pipeline
        copies = list(pipeline.copies(pages, job.inputs.origins, self.options, self.form))
        job.metrics.count_readings(copy.reading for copy in copies if self.form)
        return copies

    def copies_by_step(self, job: Job[list[Reading]]) -> Iterator[list[Copy]]:
        """Read a few pages at a time, and yield the results that they complete."""
        job = replace(job, task=replace(self, errors="inline"))
        form, trust = self.form, expect(Reader, job.model).recipe.trust
        waiting: list[Reading] = []
        sent = 0
        for span in spans(len(job.inputs), job.cost.largest_slice):
            pages = run_slice(job, span)
            if not form:
                yield [Copy(page, [n]) for n, page in enumerate(pages, span.start)]
                continue
            if len(form.templates) == 1:  # so no page need be kept
                groups = [{n: page} for n, page in enumerate(pages, span.start)]
            else:
                waiting += pages
                groups = finished_groups(waiting, job.inputs.origins, len(form.templates))[sent:]
                sent += len(groups)
            copies = [score_copy(group, form, trust, self.options) for group in groups]
            job.metrics.count_readings(copy.reading for copy in copies)
            yield copies


def roster_cost(parsing: Cost) -> Cost:
    return Cost(0, parsing.scratch + _ROSTER_BYTES, parsing.seconds + _SECONDS_FOR_LAYOUT)


def _opened(roster: Upload, field: Field) -> Roster:
    try:
        return read_roster(roster, None, field)
    except DatasetError as error:
        raise BadValueError(str(error)) from None
