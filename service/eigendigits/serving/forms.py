"""Forms in the service: those of its folder, those that a request brings, and proposals for one."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path, PureWindowsPath
from typing import Annotated, ClassVar

from msgspec import UNSET, Meta, Struct, UnsetType
from msgspec.structs import asdict

from eigendigits.datasets.spreadsheet import Upload
from eigendigits.errors import (
    BadValueError,
    EigenDigitsError,
    FormError,
    LimitError,
    UnknownFormError,
)
from eigendigits.intake.batches import paginate
from eigendigits.intake.pictures import Pictures
from eigendigits.model.artifact import AnyModel
from eigendigits.model.reader import Reader
from eigendigits.reading.forms.fields import Kind
from eigendigits.reading.forms.file import MAX_PAGES, parse_form, read_fields
from eigendigits.reading.forms.form import Form
from eigendigits.reading.forms.propose import Proposal, propose
from eigendigits.reading.forms.store import open_form
from eigendigits.reading.forms.template import Template
from eigendigits.reading.picture import load_grey
from eigendigits.serving.costs import Cost, add_pictures, reply_cost
from eigendigits.serving.loaded_model import LoadedModel
from eigendigits.serving.reading import Read
from eigendigits.serving.results import Result
from eigendigits.serving.settings import MIB, ServiceSettings
from eigendigits.serving.tasks import Inputs, Job, SentForm, Task

_SECONDS_A_PAGE = 0.4
_WORK_BYTES, _TEMPLATE_BYTES = 128 * MIB, 16 * MIB  # to prepare or align a page; and kept of each
_BYTES_A_FIELD_PIXEL = 12
_WAITING_BYTES = 25_000  # of each cell, until the whole batch is read
_PROPOSAL_BYTES = 200_000


class FieldDescription(Struct):
    kind: Kind
    page: int


class FormDescription(Struct):
    name: str
    fields: dict[str, FieldDescription]
    error: Annotated[str, Meta(description="The mistake in its file.")] | UnsetType = UNSET


class FormList(Struct):
    forms: list[FormDescription]


class ProposedField(Struct, omit_defaults=True):
    region: Annotated[list[float], Meta(description="Left, top, right, bottom, from 0 to 1.")]
    kind: str | None = None
    boxes: int | None = None
    grid: str | None = None


class ProposedPage(Result):
    preview: Annotated[str, Meta(description="A JPEG, as a data URL.")]
    fields: list[ProposedField]


def list_forms(folder: Path | None) -> FormList:
    described = []
    for name, file in _files(folder).items():
        try:
            with _without_folder(file):
                fields = {n: FieldDescription(f.kind, f.page) for n, f in read_fields(file).items()}
            described.append(FormDescription(name, fields))
        except EigenDigitsError as error:
            described.append(FormDescription(name, {}, str(error)))
    return FormList(described)


class ReadForm(Read, frozen=True, kw_only=True):
    opened: Form

    @property
    def form(self) -> Form:
        return self.opened

    @property
    def work_bytes(self) -> int:
        return _WORK_BYTES

    def cost(self, loaded: LoadedModel, inputs: Inputs, limits: ServiceSettings) -> Cost:
        cost, form = super().cost(loaded, inputs, limits), self.opened
        cells = sum(map(len, form.columns.values()))
        cost.held += len(inputs) * cells * _WAITING_BYTES // len(form.templates)
        if inputs.form:
            cost.held += len(form.templates) * _TEMPLATE_BYTES + form.pixels * _BYTES_A_FIELD_PIXEL
        cost.guess(len(inputs) * _SECONDS_A_PAGE)
        return cost


def form_cost(inputs: Inputs) -> Cost:
    """Estimate the preparing of a form, which for one of the folder is seldom needed."""
    cost = Cost(0, _WORK_BYTES, _SECONDS_A_PAGE)
    cost.scratch += MAX_PAGES * _TEMPLATE_BYTES // 2 if inputs.form else 0
    return cost


def with_form(task: Read, inputs: Inputs, limits: ServiceSettings) -> Read:
    name, sent = task.options.form, inputs.form
    if name and sent:
        raise BadValueError("form is both in the query string and in the body; give one")
    task.options.refuse_field_options()
    if inputs.candidates is not None or inputs.roster:
        raise BadValueError("with a form, candidates is a key of its fields; put it in its file")
    form = _sent(sent, limits) if sent else _named(str(name), limits.forms)
    return ReadForm(**asdict(task), opened=form)


def _named(name: str, folder: Path | None) -> Form:
    if not (file := _files(folder).get(name)):
        advice = "GET /forms lists them" if folder else "set EIGENDIGITS_FORMS to a folder of them"
        raise UnknownFormError(f"there is no form {name[:40]!r}; {advice}")
    with _without_folder(file):
        return open_form(file)


def _sent(sent: SentForm, limits: ServiceSettings) -> Form:
    """Its names lead only to what came with it. Browsers send no folders, so none count."""

    def among_sent(name: str) -> Upload:
        wanted = PureWindowsPath(name).name
        if len(found := [f for f in sent.files if PureWindowsPath(f.name).name == wanted]) != 1:
            raise FormError(f"send one file named {wanted[:100]!r} as form_files")
        return found[0]

    return parse_form(sent.source, among_sent, sent.picture, limits.max_image_pixels)


def _files(folder: Path | None) -> dict[str, Path]:
    files = sorted(folder.glob("*.toml")) if folder else []
    return {file.stem: file for file in files if not file.name.startswith(".")}


@contextmanager
def _without_folder(file: Path) -> Iterator[None]:
    """Where the service keeps its files is no business of a caller's."""
    try:
        yield
    except EigenDigitsError as error:
        raise type(error)(str(error).replace(f"{file.parent}{os.sep}", "")) from None


class Propose(Task[Iterable[ProposedPage]], frozen=True):
    kind: ClassVar[type[AnyModel]] = Reader

    def bind(self, inputs: Inputs, limits: ServiceSettings) -> tuple["Propose", Inputs]:
        super().bind(inputs, limits)
        inputs.refuse_weights()
        pages, origins = paginate(inputs.pictures, most=MAX_PAGES)
        if len(origins) > MAX_PAGES:
            raise LimitError(f"there are more than {MAX_PAGES} pages, the limit for a form")
        return self, Inputs(pages)

    def cost(self, loaded: LoadedModel, inputs: Inputs, limits: ServiceSettings) -> Cost:
        cost = reply_cost(len(inputs) * _PROPOSAL_BYTES, limits)
        add_pictures(cost, inputs.pictures, limits, "raise")
        cost.scratch += _WORK_BYTES
        cost.largest_slice = 1
        cost.guess(len(inputs) * _SECONDS_A_PAGE)
        return cost

    def run(self, job: Job[Iterable[ProposedPage]]) -> list[ProposedPage]:
        pictures = job.inputs.pictures
        return [_proposed(pictures, n, job.limits) for n in range(len(pictures.items))]


def _proposed(pictures: Pictures, index: int, limits: ServiceSettings) -> ProposedPage:
    try:
        grey = load_grey(pictures.items[index], limits.max_image_pixels)
        found: list[Proposal] = propose(Template(grey.image))
    except EigenDigitsError as error:
        raise pictures.blame(index, error) from None
    return ProposedPage(grey.preview(), [ProposedField(list(one[0]), *one[1:]) for one in found])
