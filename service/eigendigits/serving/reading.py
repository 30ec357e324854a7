"""The task of reading whole numbers."""

from collections.abc import Iterable, Mapping
from typing import ClassVar

from msgspec.structs import replace

from eigendigits.intake.batches import paginate
from eigendigits.intake.pages import Page
from eigendigits.model.artifact import AnyModel
from eigendigits.model.reader import Reader
from eigendigits.model.registry import expect
from eigendigits.reading.fields import ReadOptions
from eigendigits.reading.forms.copies import Copy
from eigendigits.reading.forms.form import Form
from eigendigits.reading.recognise.format import Format
from eigendigits.reading.recognise.masks import MAX_CHARACTERS
from eigendigits.reading.results import Reading
from eigendigits.serving.costs import Cost, add_pictures, reply_cost
from eigendigits.serving.loaded_model import LoadedModel
from eigendigits.serving.settings import ServiceSettings
from eigendigits.serving.tasks import RESULT_BYTES, Inputs, Job, Task

_ENTRY_BYTES = 80  # of JSON, for a character or an alternative
_USUAL_CHARACTERS = MAX_CHARACTERS // 2
_USUAL_CELLS, _CELL_BYTES, _FIELD_BYTES, _PREVIEW_BYTES = 200, 500, 1000, 150_000
_SECONDS_TO_READ, _SECONDS_FOR_LAYOUT = 2e-3, 0.1
_LAYOUT_BYTES = 48 * 2**20  # the search for rules, which enlarges a small picture
_RENDERING_BYTES = 64 * 2**20  # a small page, which is enlarged, or a page's usual pictures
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

    def bind(self, inputs: Inputs, limits: ServiceSettings) -> tuple["Read", Inputs]:
        options = (
            self.options if inputs.candidates is None else self.options.among(inputs.candidates)
        )
        pages, origins = paginate(inputs.pictures, options.every, limits.max_batch)
        limits.check_batch(len(origins))
        filenames = inputs.filenames and [inputs.filenames[n] for n in origins]
        inputs = replace(inputs, pictures=pages, filenames=filenames, origins=origins)
        return replace(self, options=options), inputs

    def cost(self, loaded: LoadedModel, inputs: Inputs, limits: ServiceSettings) -> Cost:
        inputs.refuse_weights()
        field, top = self.options.field, _ENTRY_BYTES * (self.options.top or 0)
        each = RESULT_BYTES + _ENTRY_BYTES * _USUAL_CHARACTERS + top
        if field.grid or field.all:
            rows, columns = (field.grid and field.grid.shape) or (1, _USUAL_CELLS)
            each = rows * columns * (_CELL_BYTES + top)
        elif self.form:
            each += sum(map(len, self.form.columns.values())) * (_FIELD_BYTES + top)
        cost = reply_cost(len(inputs) * (each + self.options.preview * _PREVIEW_BYTES), limits)
        cost.held += field.allowed.moves.nbytes
        add_pictures(cost, inputs.pictures, limits, self.errors)
        cost.scratch += min(8 * cost.scratch, _NETWORK_BYTES)
        if pages := [item for item in inputs.pictures.items if isinstance(item, Page)]:
            cost.largest_slice = 1  # since one page's time says little of the next one's
            cost.scratch += _RENDERING_BYTES * any(page.is_pdf for page in pages)
        cost.scratch += _LAYOUT_BYTES if field.has_layout else 0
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
