"""Reads multipart bodies: one `file`, or `files` repeated; and perhaps candidates or a form."""

import math
from collections import Counter
from typing import NamedTuple

from python_multipart.exceptions import FormParserError
from python_multipart.multipart import Field, File, FormParser, parse_options_header

from eigendigits.datasets.spreadsheet import Upload
from eigendigits.errors import BadValueError, LimitError, UnparsableError
from eigendigits.reading.recognise.format import MAX_CANDIDATES
from eigendigits.serving.tasks import SentForm

# The body is in memory already, and within the service's own limits.
_NO_LIMITS = dict.fromkeys(["MAX_MEMORY_FILE_SIZE", "MAX_FIELDS", "MAX_FIELD_SIZE"], math.inf)


_FORM_PARTS = "form", "form_picture", "form_files"
_MOST_FORM_FILES = 50


class Multipart(NamedTuple):
    files: list[bytes]
    filenames: list[str]
    single: bool
    """Whether the field was `file`."""
    candidates: list[str] | None
    form: SentForm | None
    roster: Upload | None


def read_multipart(body: bytes, content_type: bytes, most: int) -> Multipart:
    fields, files, names, lists = [], [], [], []
    uploads: dict[str, list[Upload]] = {name: [] for name in (*_FORM_PARTS, "roster")}
    for part in _parts(body, content_type, most):
        if (name := _text(part.field_name)) not in ("file", "files", "candidates", *uploads):
            raise BadValueError(
                f"unknown form field {name[:40]!r}; expected `file`, or `files` repeated, "
                "with options in the query string"
            )
        if isinstance(part, File):
            part.file_object.seek(0)
            filename, content = part.file_name or b"", part.file_object.read()
        else:
            filename, content = b"", part.value or b""
        if not (filename or content):  # as a browser sends a field that was left empty
            continue
        if name == "candidates":
            lists.append(_text(content))
        elif name in uploads:
            uploads[name].append(Upload(_text(filename)[:255] or name, content))
        else:
            fields.append(name)
            files.append(content)
            names.append(_text(filename)[:255])
    if not files or ("file" in fields and len(files) > 1):
        raise BadValueError(
            f"the form has {len(files)} files; expected one as `file`, or a batch all as `files`"
        )
    candidates = "\n".join(lists).split(maxsplit=MAX_CANDIDATES) if lists else None
    if len(rosters := uploads.pop("roster")) > 1:
        raise BadValueError(f"there are {len(rosters)} rosters; send one")
    form, roster = _form(*uploads.values()), next(iter(rosters), None)
    return Multipart(files, names, fields == ["file"], candidates, form, roster)


def _form(sources: list[Upload], pictures: list[Upload], files: list[Upload]) -> SentForm | None:
    if not (sources or pictures or files):
        return None
    if len(sources) != 1 or len(pictures) != 1:
        raise BadValueError(
            "a form that is sent needs one part `form`, its TOML, and one part `form_picture`; "
            "to use a form of the service, put form=NAME in the query string"
        )
    return SentForm(sources[0], pictures[0], files)


def _text(content: bytes | None) -> str:
    try:
        return (content or b"").decode("utf-8-sig")
    except UnicodeDecodeError:
        raise UnparsableError("the form has a name or candidates that are not UTF-8") from None


def _parts(body: bytes, content_type: bytes, most: int) -> list[Field | File]:
    parts: list[Field | File] = []
    ended: list[bool] = []
    counts: Counter[bool | str] = Counter()

    def add(part: Field | File) -> None:
        name = part.field_name or b""
        counts["form" if name.startswith((b"form", b"roster")) else name == b"candidates"] += 1
        if counts["form"] > _MOST_FORM_FILES + 2:
            raise LimitError(f"there are more than {_MOST_FORM_FILES} form_files, the limit")
        if counts[False] > most:
            raise LimitError(f"the form has more than {most:,} files; send smaller batches")
        if counts[True] > MAX_CANDIDATES:
            raise LimitError(f"the form has more than {MAX_CANDIDATES:,} candidates")
        parts.append(part)

    try:
        if not (boundary := parse_options_header(content_type)[1].get(b"boundary")):
            raise UnparsableError("the multipart Content-Type has no boundary")
        FormParser(
            "multipart/form-data", add, add, lambda: ended.append(True), boundary, config=_NO_LIMITS
        ).write(body)
    except FormParserError:
        raise UnparsableError("the multipart body is malformed, or has another boundary") from None
    if not ended:
        raise UnparsableError("the multipart body is cut short: its last boundary is missing")
    return parts
