"""The task of reading a stack for the review screen."""

from collections.abc import Generator

from eigendigits.errors import BadValueError
from eigendigits.model.reader import Reader
from eigendigits.model.registry import expect
from eigendigits.numerics.threads import map_threads, spans
from eigendigits.reading.forms.copies import Copy
from eigendigits.reading.results import Reading
from eigendigits.serving.costs import Cost
from eigendigits.serving.loaded_model import LoadedModel
from eigendigits.serving.reading import Read
from eigendigits.serving.settings import ServiceSettings
from eigendigits.serving.tasks import Inputs, Job
from eigendigits.sheets.duplicates import flag_duplicates
from eigendigits.sheets.review.pictures import PagePicture, picture_of
from eigendigits.sheets.review.records import Records
from eigendigits.sheets.sheet import lay_out
from eigendigits.sheets.stack import Scan, Setup
from eigendigits.sheets.store import file_digest

_WAITING_BYTES, _PICTURE_BYTES = 50_000, 4_000_000  # of a page


class Review(Read, frozen=True):
    def bind(self, inputs: Inputs, limits: ServiceSettings) -> tuple[Read, Inputs]:
        if self.options.form or inputs.form:  # it would show the roster of a stored form
            raise BadValueError("to review a form's copies, use eigendigits read --review")
        if not inputs.filenames:
            raise BadValueError("send the files as a multipart body")
        files = inputs.pictures.items
        digests = [file_digest(file) if isinstance(file, bytes) else None for file in files]
        task, pages = super().bind(inputs, limits)
        pages.digests = [digests[n] for n in pages.origins]
        return task, pages

    def cost(self, loaded: LoadedModel, inputs: Inputs, limits: ServiceSettings) -> Cost:
        """Its readings wait for the sheet, which comes last."""
        cost = super().cost(loaded, inputs, limits)
        cost.held += len(inputs) * _WAITING_BYTES + cost.largest_slice * _PICTURE_BYTES
        return cost


def review_lines(job: Job[list[Reading]]) -> Generator[bytes, None, None]:
    """Yield the screen's records, after each step of the work."""
    task, inputs, pipeline = job.task, job.inputs, expect(Reader, job.model).pipeline
    assert isinstance(task, Review)
    setup, names = Setup(task.options, inputs.opened_roster), inputs.filenames or ()
    records, pictures = Records(setup, inputs.digests), dict[int, PagePicture]()

    def read(number: int) -> Scan:
        most = job.limits.max_image_pixels
        reading, grey = pipeline.read_page(inputs.pictures, number, task.options, None, most)
        if grey:
            pictures[number] = picture_of(grey, reading, None)
        return Scan.of(Copy(reading, [number]), names)

    yield records.start().encode()
    scans: list[Scan] = []
    for span in spans(len(inputs), job.cost.largest_slice):
        scans += (new := list(map_threads(read, range(len(inputs))[span])))
        job.metrics.count_readings(scan.reading for scan in new)
        yield "".join(records.scan(scan, pictures) for scan in new).encode()
    flag_duplicates(scans, setup)
    yield records.sheet(lay_out(scans, setup)).encode()
