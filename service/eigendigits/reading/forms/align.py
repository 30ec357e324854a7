"""Lays a page on a form's picture, and tells whether it is that form."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from PIL import Image

from eigendigits.arrays import Floats, Pixels
from eigendigits.intake.morphology import blur
from eigendigits.reading.forms.features import PLAIN, Match, features, match
from eigendigits.reading.forms.form import Form
from eigendigits.reading.forms.patches import softened
from eigendigits.reading.forms.template import PEN_REACH, Template
from eigendigits.reading.forms.twins import evidence, spots
from eigendigits.reading.forms.views import views
from eigendigits.reading.forms.warp import Warp, ink_of
from eigendigits.reading.forms.wording import changed_words, correlation
from eigendigits.reading.layouts import NotFoundError, bounds

_FAR, _NEAR = 20, 7  # of their own pixels, within which coarse and fine patches are sought
_ROUNDS, _MOST, _SETTLED = 4, 90, 0.7  # at most; until this percentile of shifts is so many pixels
_RIVAL = 0.5  # of the best page's inliers: another page of the form may as well be the one
_ATTEMPTS = 3
_FOUND = 0.5  # the correlation from which a patch is there
# Shares of the patches in view. Glare, a sticker or the writing on a filled picture take some.
_LEAST_FOUND, _WELL_FOUND = 0.55, 0.8
_LEAST_SEEN = 0.3  # of all patches
_BENT, _TORN = 0.15, 0.3  # strains: the most that paper has; and from which a part is out of place
_BLURS = 0.1, 0.8, 1.3, 2  # pixels by which a page may be less sharp than the form's picture
_CLEAR_LEAD = 0.25  # the evidence from which a page is told from its twin
_MOST_CHANGED = 7  # letters, as in a serial number


class Alignment(NamedTuple):
    page: int
    """Which of the form's it is, from 1."""
    warp: Warp
    blur: float
    """By how many of the form's pixels it is less sharp than the form's picture."""
    found: float
    """The share of the form's print that it has."""
    changed: Floats
    """The form's words in whose place it has others."""
    strain: float
    """The most by which its shifts stretch the paper anywhere near print, as a share."""
    twin: int | None = None
    """Another page of the form that it may as well be."""

    @property
    def is_plain(self) -> bool:
        return self.found >= _WELL_FOUND and not len(self.changed) and self.strain < _BENT

    @property
    def doubt(self) -> str | None:
        if self.twin:
            return f"its page may as well be page {self.twin} of the form"
        return "its page could not be aligned well" if self.strain > _TORN else None

    @property
    def fits(self) -> bool:
        return bool(self.found >= _LEAST_FOUND and self.changed[:, -1].sum() <= _MOST_CHANGED)


def align(picture: Image.Image, form: Form) -> Alignment:
    """Raise `NotFoundError` if the picture shows no page of the form."""
    for view, window in views(picture, form.templates[0].window.size):
        seen = features(ink_of(view.view(picture, window), PEN_REACH))
        pages = enumerate(form.templates, 1)
        matches = {page: found for page, each in pages if (found := match(each.features, seen))}
        most = max((one.inliers for one in matches.values()), default=0)
        tried = [
            alignment
            for page, one in matches.items()
            if one.inliers >= _RIVAL * most
            for alignment in _attempts(picture, form, page, one, view.homography)
        ]
        if fitting := [one for one in tried if one.fits]:
            return _likeliest(picture, form, fitting)
        if near := [one for one in tried if one.found >= _LEAST_FOUND]:
            longest = near[0].changed[near[0].changed[:, -1].argmax()]
            x, y = near[0].warp(longest[None, :2])[0] / picture.size
            raise NotFoundError(
                f"it is like the form, but other words are printed {x:.0%} across and {y:.0%} down"
            )
        if most >= PLAIN:
            raise NotFoundError("only a part of it is like the form")
    raise NotFoundError("it is not this form")


def _likeliest(picture: Image.Image, form: Form, fitting: list[Alignment]) -> Alignment:
    best, *others = sorted(fitting, key=lambda one: one.strain - one.found)
    for other in {one.page: one for one in others[::-1] if one.page != best.page}.values():
        if (pair := (best.page, other.page)) not in form.differences:
            ours, twin = (form.templates[page - 1] for page in pair)
            warp = _refined(twin.picture, form, best.page, twin.warp).warp
            form.differences[pair] = spots(ours, twin, warp, bounds(form.cells(best.page)))
        lead = evidence(picture, best.warp, best.blur, form.differences[pair])
        winner, loser = (best, other) if lead >= 0 else (other, best)
        best = winner._replace(twin=loser.page) if abs(lead) < _CLEAR_LEAD else winner
    return best


def _attempts(
    picture: Image.Image, form: Form, page: int, rough: Match, to_page: Floats
) -> Iterator[Alignment]:
    """Features from one corner give a poor homography. In the view that it gives, more match."""
    template = form.templates[page - 1]
    _, fine = form.patches[page - 1]
    for _attempt in range(_ATTEMPTS):
        to_page = to_page @ rough.homography
        to_page = to_page @ fine.homography(_ink(picture, Warp(to_page), template), _NEAR)
        yield (alignment := _refined(picture, form, page, Warp(to_page)))
        if alignment.is_plain:
            return
        seen = features(_ink(picture, Warp(to_page), template))
        if not (again := match(template.features, seen)):
            return
        rough = again


def _refined(picture: Image.Image, form: Form, page: int, warp: Warp) -> Alignment:
    template = form.templates[page - 1]
    coarse, fine = form.patches[page - 1]
    for patches, reach in (coarse, _FAR), *[(fine, _NEAR)] * _ROUNDS:
        is_seen = warp.shows(picture, patches.centres)
        step, scores = patches.shifts(ink := _ink(picture, warp, template), reach, is_seen)
        warp = warp._replace(shifts=warp.shifts + step)
        if patches is fine and np.percentile(abs(step), _MOST) < _SETTLED:
            break
    seen = softened(ink)
    blurred = {sigma: blur(fine.ink, sigma) for sigma in _BLURS}
    sigma = max(blurred, key=lambda sigma: correlation(blurred[sigma], seen))
    words = form.fixed_words(page)
    is_whole = warp.shows(picture, words[:, :4].reshape(-1, 2, 2)).all(axis=1)
    found = (scores > _FOUND).sum() / max(is_seen.sum(), _LEAST_SEEN * len(is_seen), 1)

    def either_view() -> Iterator[Floats]:
        """Where print is sparse, the shifts may have gone astray."""
        yield seen
        yield softened(_ink(picture, Warp(warp.homography), template))

    changed = changed_words(words[is_whole], blurred[sigma], either_view())
    return Alignment(page, warp, sigma, found, changed, warp.strain(fine.centres[is_seen]))


def _ink(picture: Image.Image, warp: Warp, template: Template) -> Pixels:
    return ink_of(warp.view(picture, template.window), PEN_REACH)
