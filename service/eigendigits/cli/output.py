"""Results go to standard output; progress, warnings and errors to standard error."""

import json
import logging
import sys
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from time import monotonic
from typing import Any

from msgspec import to_builtins

from eigendigits.progress import listener

_LONGEST_SILENCE = 10  # seconds, where there is no terminal for a bar


def escape_controls(text: object) -> str:
    """Spell out the control characters of a label or file name, which a terminal would obey."""
    return "".join(
        ascii(mark)[1:-1] if unicodedata.category(mark) in ("Cc", "Cs", "Zl", "Zp") else mark
        for mark in str(text)
    )


def say(line: object = "") -> None:
    print(escape_controls(line))


def complain(kind: str, message: object) -> None:
    print(f"{kind}: {escape_controls(message)}", file=sys.stderr)


def show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    complain("warning", message)


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        complain("note", record.getMessage())


@contextmanager
def showing_notes() -> Iterator[None]:
    """Print what is logged of the datasets that are read."""
    logger, handler = logging.getLogger("eigendigits.datasets"), _Notes()
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)


def print_json(document: object) -> None:
    print(json.dumps(document, indent=2, allow_nan=False, default=to_builtins))


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]], left: int = 1) -> None:
    """Print aligned columns, the first `left` of them flush left. Nothing is cut or wrapped."""
    lines = [
        [escape_controls("-" if cell is None else cell) for cell in row] for row in [header, *rows]
    ]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        cells = enumerate(zip(line, widths, strict=True))
        print("  ".join(c.ljust(w) if n < left else c.rjust(w) for n, (c, w) in cells).rstrip())


def percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.2%}"


@contextmanager
def progress_bars() -> Iterator[None]:
    """Show the work that is tracked inside: as bars on a terminal, and else as lines."""
    from rich.console import Console
    from rich.progress import Progress, TimeElapsedColumn

    console = Console(stderr=True)
    columns = (*Progress.get_default_columns()[:3], TimeElapsedColumn())
    bars = Progress(*columns, console=console, transient=True, redirect_stdout=False)

    def follow(items: Iterable[Any], total: int, description: str) -> Iterable[Any]:
        if not console.is_terminal:
            print(f"{description}…", file=sys.stderr)
            said = monotonic()
            for done, item in enumerate(items, 1):
                yield item
                if done < total and monotonic() - said > _LONGEST_SILENCE:
                    print(f"{description}: {100 * done // total}%", file=sys.stderr)
                    said = monotonic()
            return
        task = bars.add_task(description, total=total if total > 1 else None)
        for item in items:
            yield item
            bars.advance(task)
        bars.remove_task(task)

    token = listener.set(follow)
    if console.is_terminal:
        bars.start()
    try:
        yield
    finally:
        listener.reset(token)
        if console.is_terminal:
            bars.stop()
