"""The task of reading whole numbers."""

from typing import Annotated, ClassVar

from msgspec import UNSET, Meta, UnsetType
from msgspec.structs import replace

from eigendigits.intake.batches import paginate
from eigendigits.intake.pages import Page
from eigendigits.model.artifact import AnyModel
from eigendigits.model.reader import Options, Reader
from eigendigits.model.readings import Reading
from eigendigits.model.registry import expect
from eigendigits.reading.grammar import MAX_CHARACTERS
from eigendigits.serving import results
from eigendigits.serving.costs import Cost, add_pictures, reply_cost
from eigendigits.serving.loaded_model import LoadedModel
from eigendigits.serving.settings import ServiceSettings
from eigendigits.serving.tasks import RESULT_BYTES, Count, Inputs, Job, Results, Task

_ENTRY_BYTES = 80  # of JSON, for a character or an alternative
_USUAL_CHARACTERS = MAX_CHARACTERS // 2
_USUAL_CELLS, _CELL_BYTES, _PREVIEW_BYTES = 200, 500, 150_000
_SECONDS_TO_READ, _SECONDS_FOR_LAYOUT = 2e-3, 0.1
_LAYOUT_BYTES = 48 * 2**20  # the search for rules, which enlarges a small picture
_RENDERING_BYTES = 64 * 2**20  # a small page, which is enlarged, or a page's usual pictures
_NETWORK_BYTES = 64 * 2**20  # the detector's layers, on the largest picture that it searches


class Read(Task[Results], frozen=True):
    kind: ClassVar[type[AnyModel]] = Reader

    format: Annotated[
        str | UnsetType, Meta(description="`digits`, `number`, or a mask such as `99/99/9999`.")
    ] = UNSET
    candidates: Annotated[
        str | UnsetType, Meta(description="The texts that it can be: repeated, or one a line.")
    ] = UNSET
    top: Annotated[Count | UnsetType, Meta(description="Also give the N likeliest texts.")] = UNSET
    boxes: Annotated[Count | UnsetType, Meta(description="Read a row of N boxes.")] = UNSET
    grid: Annotated[
        str | UnsetType, Meta(description="Read a ruled table: `auto`, or such as `9x9`.")
    ] = UNSET
    region: Annotated[
        str | UnsetType, Meta(description="Look only in `left,top,right,bottom`, each 0 to 1.")
    ] = UNSET
    every: Annotated[Count, Meta(description="Read only the first page of each N.")] = 1
    preview: Annotated[bool, Meta(description="Also give a small copy of the picture.")] = False

    def arrange(self, inputs: Inputs, limits: ServiceSettings) -> Inputs:
        paged = paginate(inputs.pictures, self.every, limits.max_batch)
        limits.check_batch(len(paged.items))
        filenames = inputs.filenames and [inputs.filenames[n] for n, _ in paged.origins]
        pages = [page for _, page in paged.origins]
        return replace(inputs, pictures=paged, filenames=filenames, pages=pages)

    def bind(self, inputs: Inputs) -> Task[Results]:
        candidates = inputs.candidates
        if isinstance(self.candidates, str):
            candidates = [*(candidates or ()), *self.candidates.split()]
        format, grid, region = (
            text if isinstance(text, str) else None
            for text in (self.format, self.grid, self.region)
        )
        top, boxes = self.top or 0, self.boxes or None
        options = Options.check(format, candidates, top, boxes, grid, region, self.preview)
        return CheckedRead(errors=self.errors, options=options)


class CheckedRead(Task[Results], frozen=True, kw_only=True):
    """With its candidates indexed, once for all slices of a batch."""

    options: Options

    def cost(self, loaded: LoadedModel, inputs: Inputs, limits: ServiceSettings) -> Cost:
        inputs.refuse_weights()
        each = RESULT_BYTES + _ENTRY_BYTES * (_USUAL_CHARACTERS + self.options.top)
        if grid := self.options.grid:
            each = (_USUAL_CELLS if grid == "auto" else grid[0] * grid[1]) * (
                _CELL_BYTES + _ENTRY_BYTES * self.options.top
            )
        cost = reply_cost(len(inputs) * (each + self.options.preview * _PREVIEW_BYTES), limits)
        cost.held += self.options.grammar.moves.nbytes
        add_pictures(cost, inputs.pictures, limits, self.errors)
        cost.scratch += min(8 * cost.scratch, _NETWORK_BYTES)
        if any(isinstance(item, Page) and item.is_pdf for item in inputs.pictures.items):
            cost.scratch += _RENDERING_BYTES
        has_layout = self.options.boxes or self.options.grid
        cost.scratch += _LAYOUT_BYTES if has_layout else 0
        cost.guess(len(inputs) * (_SECONDS_FOR_LAYOUT if has_layout else _SECONDS_TO_READ))
        return cost

    def run(self, job: Job[Results]) -> Results:
        reader, max_pixels = expect(Reader, job.model), job.limits.max_image_pixels
        found = list(reader.read_each(job.inputs.pictures, self.options, self.errors, max_pixels))
        job.metrics.count_readings(found)
        return [reading.error or self._result(reading) for reading in found]

    def _result(self, reading: Reading) -> results.Reading:
        return results.Reading(**reading.fields(self.options.grammar.format == "number"))
