"""Reads multipart forms: one `file`, or `files` repeated; and perhaps `candidates`."""

import math
from collections import Counter
from typing import NamedTuple

from python_multipart.exceptions import FormParserError
from python_multipart.multipart import Field, File, FormParser, parse_options_header

from eigendigits.errors import BadValueError, LimitError, UnparsableError
from eigendigits.reading.recognise.format import MAX_CANDIDATES

# The body is in memory already, and within the service's own limits.
_NO_LIMITS = dict.fromkeys(["MAX_MEMORY_FILE_SIZE", "MAX_FIELDS", "MAX_FIELD_SIZE"], math.inf)


class Form(NamedTuple):
    files: list[bytes]
    filenames: list[str]
    single: bool
    """Whether the field was `file`."""
    candidates: list[str] | None


def read_form(body: bytes, content_type: bytes, most: int) -> Form:
    fields, files, names, lists = [], [], [], []
    for part in _parts(body, content_type, most):
        if (name := _text(part.field_name)) not in ("file", "files", "candidates"):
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
        else:
            fields.append(name)
            files.append(content)
            names.append(_text(filename)[:255])
    if not files or ("file" in fields and len(files) > 1):
        raise BadValueError(
            f"the form has {len(files)} files; expected one as `file`, or a batch all as `files`"
        )
    candidates = "\n".join(lists).split(maxsplit=MAX_CANDIDATES) if lists else None
    return Form(files, names, fields == ["file"], candidates)


def _text(content: bytes | None) -> str:
    try:
        return (content or b"").decode("utf-8-sig")
    except UnicodeDecodeError:
        raise UnparsableError("the form has a name or candidates that are not UTF-8") from None


def _parts(body: bytes, content_type: bytes, most: int) -> list[Field | File]:
    parts: list[Field | File] = []
    ended: list[bool] = []
    counts: Counter[bool] = Counter()

    def add(part: Field | File) -> None:
        counts[part.field_name == b"candidates"] += 1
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
