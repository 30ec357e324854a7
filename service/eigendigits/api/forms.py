"""Reads multipart forms: one `file`, or `files` repeated."""

from dataclasses import dataclass, field

from python_multipart.exceptions import FormParserError
from python_multipart.multipart import MultipartParser, parse_options_header

from eigendigits.errors import BadValueError, LimitError, UnparsableError


@dataclass
class _Part:
    headers: list[tuple[bytearray, bytearray]] = field(default_factory=list)
    pieces: list[bytes] = field(default_factory=list)

    def disposition(self) -> dict[bytes, bytes]:
        values = [value for name, value in self.headers if name.lower() == b"content-disposition"]
        return parse_options_header(bytes(values[0]) if values else None)[1]


def read_form(body: bytes, content_type: bytes, most: int) -> tuple[list[bytes], list[str], bool]:
    """Return the files, their names, and whether the field was `file`."""
    fields, files, names = [], [], []
    for part in _parts(body, content_type, most):
        disposition, content = part.disposition(), b"".join(part.pieces)
        name = disposition.get(b"name", b"").decode(errors="replace")
        if name not in ("file", "files"):
            raise BadValueError(
                f"unknown form field {name[:40]!r}; expected `file`, or `files` repeated, "
                "with options in the query string"
            )
        # Browsers send a field in which no file was chosen as an empty part with no name.
        if (filename := disposition.get(b"filename", b"")) or content:
            fields.append(name)
            files.append(content)
            names.append(filename.decode(errors="replace")[:255])
    if not files or ("file" in fields and len(files) > 1):
        raise BadValueError(
            f"the form has {len(files)} files; expected one as `file`, or a batch all as `files`"
        )
    return files, names, fields == ["file"]


def _parts(body: bytes, content_type: bytes, most: int) -> list[_Part]:
    parts: list[_Part] = []
    ended: list[bool] = []

    def begin_part() -> None:
        if len(parts) == most:
            raise LimitError(f"the form has more than {most:,} files; send smaller batches")
        parts.append(_Part())

    try:
        if not (boundary := parse_options_header(content_type)[1].get(b"boundary")):
            raise UnparsableError("the multipart Content-Type has no boundary")
        parser = MultipartParser(
            boundary,
            {
                "on_part_begin": begin_part,
                "on_header_begin": lambda: parts[-1].headers.append((bytearray(), bytearray())),
                "on_header_field": lambda data, a, b: parts[-1].headers[-1][0].extend(data[a:b]),
                "on_header_value": lambda data, a, b: parts[-1].headers[-1][1].extend(data[a:b]),
                "on_part_data": lambda data, a, b: parts[-1].pieces.append(data[a:b]),
                "on_end": lambda: ended.append(True),
            },
        )
        parser.write(body)
    except FormParserError:
        raise UnparsableError("the multipart body is malformed, or has another boundary") from None
    if not ended:
        raise UnparsableError("the multipart body is cut short: its last boundary is missing")
    return parts
