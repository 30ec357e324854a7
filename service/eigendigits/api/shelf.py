"""The models that a worker holds, kept in step with the registry."""

import asyncio
import time
from collections import OrderedDict
from collections.abc import Callable
from threading import Lock
from typing import NamedTuple

import numpy as np

from eigendigits.api.logs import log, printable
from eigendigits.errors import ArtifactError
from eigendigits.intake.ink import read_ink
from eigendigits.model.fitted import Model
from eigendigits.model.registry import Registry

POLL_SECONDS = 1


class Served(NamedTuple):
    model: Model
    seconds: float
    """The CPU time that it takes to classify an image, as measured once it was warm."""


class Shelf:
    """Each name's current version, and a few others that requests have pinned.

    A request takes its `Served` once, so a promotion never changes the model under it.
    """

    def __init__(self, registry: Registry, most_pinned: int, failed: Callable[[], None]) -> None:
        self.registry = registry
        self.current: dict[str, Served] = {}
        self._pinned: OrderedDict[tuple[str, int], Served] = OrderedDict()
        self._most_pinned, self._failed = most_pinned, failed
        self._faults: dict[str, str] = {}
        self._loading = Lock()

    async def get(self, name: str, version: int | None) -> Served:
        served = self.current.get(name)
        if served and version in (None, served.model.version):
            return served
        # A thread may drop an entry at any time, so taking it out is the only safe look.
        if version and (served := self._pinned.pop((name, version), None)):
            self._pinned[name, version] = served
            return served
        try:
            return await asyncio.to_thread(self.fetch, name, version)
        except ArtifactError as error:
            raise ArtifactError(str(error).removeprefix(f"{self.registry.root}/")) from None

    def fetch(self, name: str, version: int | None) -> Served:
        """Load and warm a version, or the current one, unless it is here already."""
        wanted = version or self.registry.current(name)
        self.registry.folder(name, wanted)
        with self._loading:
            if (served := self.current.get(name)) and served.model.version == wanted:
                return served
            served = self._pinned.get((name, wanted)) or _warm(self.registry.load(name, wanted))
            if version is None:
                self.current = {**self.current, name: served}
                log("model_loaded", model=str(served.model.identity), digest=served.model.digest)
            else:
                self._pinned[name, wanted] = served
                while len(self._pinned) > self._most_pinned:
                    self._pinned.popitem(last=False)
            return served

    def refresh(self) -> None:
        """Follow promotions, rollbacks, new names and removals. A bad version changes nothing."""
        names = self.registry.names()
        for name in names:
            try:
                self.fetch(name, None)
                self._faults.pop(name, None)
            except Exception as error:  # whatever is wrong with one name must spare the others
                if self._faults.get(name) != str(error):
                    self._faults[name] = str(error)
                    self._failed()
                    log("model_refused", "error", model=name, message=printable(error))
        with self._loading:
            for name, version in list(self._pinned):
                if version not in self.registry.versions(name):
                    self._pinned.pop((name, version), None)
            self.current = {name: held for name, held in self.current.items() if name in names}

    async def follow(self) -> None:
        while True:
            await asyncio.sleep(POLL_SECONDS)
            try:
                await asyncio.to_thread(self.refresh)
            except Exception as error:  # a registry that is briefly away must not end the watch
                log("registry_unreadable", "error", message=printable(repr(error)))


def _warm(model: Model) -> Served:
    """Run every kernel that a request can reach, so that none is compiled while it waits."""
    log("model_warming", model=str(model.identity), message="a first start takes about a minute")
    if model.recipe.image.intake == "ink":
        page = np.full((400, 400), 255, np.uint8)
        page[150:250, 198:202] = 0
        read_ink(page, model.size)
        read_ink(np.zeros(model.size, np.uint8), model.size)
    batch = model.prepare(np.tile(model.mean.clip(0, 255), (2, 1)), "never")
    model.answer(batch, top=1, neighbors=1)
    model.reconstruct(batch)
    times = []
    for _ in range(3):
        start = time.thread_time()
        model.answer(batch)
        times.append(time.thread_time() - start)
    return Served(model, min(times) / 2)
