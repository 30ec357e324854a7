"""Sorts a stack's pages into copies of a form, so that a missing page does not shift the rest."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, groupby
from typing import NamedTuple, TypeAlias

from eigendigits.reading.forms.page import FormPage
from eigendigits.reading.results import Reading

Group: TypeAlias = dict[int, Reading]
"""Pages by their place in the stack: those of one copy, or one that is not of the form."""


class Copy(NamedTuple):
    reading: Reading
    places: Sequence[int | None]
    """Where in the stack each of its pages is; None for one that is missing."""

    @property
    def first(self) -> int:
        return min(place for place in self.places if place is not None)


class _UnreadError(Exception):
    """The grouping has asked for a page that is not yet read."""


def group_pages(pages: Iterable[Reading], origins: Sequence[int], count: int) -> Iterator[Group]:
    """A copy of `count` pages stays within one document. Files of one page each make a run too."""

    def document(pair: tuple[int, Reading]) -> int | None:
        nearby = origins[max(pair[0] - 1, 0) : pair[0] + 2]
        return origins[pair[0]] if nearby.count(origins[pair[0]]) > 1 else None

    if count == 1:  # so none waits for the next
        yield from ({place: page} for place, page in enumerate(pages))
        return
    for _, run in groupby(enumerate(pages), document):
        yield from _of_run(run, count)


def finished_groups(pages: Sequence[Reading], origins: Sequence[int], count: int) -> list[Group]:
    """Return the groups that the first pages of a stack settle, whatever the later ones are."""

    def so_far() -> Iterator[Reading]:
        yield from pages
        if len(pages) < len(origins):
            raise _UnreadError

    groups: list[Group] = []
    with suppress(_UnreadError):
        for group in group_pages(so_far(), origins, count):
            groups.append(group)
    return groups


def _of_run(run: Iterator[tuple[int, Reading]], count: int) -> Iterator[Group]:
    """A stack that begins with the form's last page may have been scanned from its back."""
    for place, page in run:
        if not isinstance(page, FormPage):
            yield {place: page}
        elif page.form_page == count:
            rest = [(place, page), *run]
            yield from min((list(_in_order(rest, count, step)) for step in (1, -1)), key=len)
        else:
            yield from _in_order(chain([(place, page)], run), count, 1)


def _in_order(run: Iterable[tuple[int, Reading]], count: int, step: int) -> Iterator[Group]:
    """A copy ends at a page that does not follow it, or at enough others to hide a whole turn."""
    copy: Group = {}
    others: list[Group] = []
    last = 0
    for place, page in run:
        is_form = isinstance(page, FormPage)
        number = page.form_page * step if isinstance(page, FormPage) else last + 1
        if copy and (number <= last or len(others) + (not is_form) >= count):
            yield from [copy, *others]
            copy, others = {}, []
        if is_form:
            copy[place], last = page, number
        elif copy:
            others.append({place: page})
        else:
            yield {place: page}
    yield from filter(None, [copy, *others])
