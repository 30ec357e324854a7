"""Lets long work say how far it is, to whoever is listening."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

Item = TypeVar("Item")

listener: ContextVar[Callable[[Iterable[Any], int, str], Iterable[Any]]] = ContextVar(
    "listener", default=lambda items, total, description: items
)


def track(items: Iterable[Item], total: int, description: str) -> Iterable[Item]:
    """Pass the items on, as the stages of one piece of work."""
    return listener.get()(items, total, description)


@contextmanager
def stage(description: str) -> Iterator[None]:
    """Announce work that cannot be counted."""
    for _ in track([None], 1, description):
        yield


@contextmanager
def unreported() -> Iterator[None]:
    """Keep quiet about the stages of something that is itself a stage of larger work."""
    token = listener.set(lambda items, total, description: items)
    try:
        yield
    finally:
        listener.reset(token)
