"""One JSON object a line, on standard error. Never a key, a picture or a query."""

import logging
import sys
import traceback
from datetime import UTC, datetime

from msgspec.json import encode


def log(event: str, level: str = "info", **fields: object) -> None:
    line = encode({"time": datetime.now(UTC), "level": level, "event": event, **fields})
    sys.stderr.write(line.decode() + "\n")


class JsonHandler(logging.Handler):
    """Gives the records of uvicorn and other libraries the same form."""

    def emit(self, record: logging.LogRecord) -> None:
        fields = {"message": printable(record.getMessage())}
        if record.exc_info:
            fields["traceback"] = printable("".join(traceback.format_exception(record.exc_info[1])))
        log(record.name.partition(".")[0], record.levelname.lower(), **fields)


def printable(text: object) -> str:
    """Replace the lone surrogates of an undecodable file name, which JSON cannot carry."""
    return str(text).encode(errors="replace").decode()
