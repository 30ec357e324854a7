"""The models that a worker holds, kept in step with the registry."""

import asyncio
from collections import OrderedDict
from collections.abc import Callable
from functools import cache, partial
from threading import Lock

from eigendigits.errors import ArtifactError
from eigendigits.model.registry import Registry
from eigendigits.serving.loaded_model import LoadedModel
from eigendigits.serving.logs import log, printable
from eigendigits.serving.metrics import Metrics

POLL_SECONDS = 1


class ModelCache:
    """Each name's current version, and a few others that requests have pinned.

    A request takes its model once, so a promotion never changes it midway.
    """

    def __init__(self, registry: Registry, max_pinned: int, metrics: Metrics) -> None:
        self.registry = registry
        self._current: dict[str, LoadedModel] = {}
        self._pinned: OrderedDict[tuple[str, int], LoadedModel] = OrderedDict()
        self._max_pinned, self._metrics = max_pinned, metrics
        self._errors: dict[tuple[str, str], str] = {}
        self._has_all_names = False
        self._loading = Lock()
        self._eigenspace = cache(lambda *version: registry.manifest(*version).eigenspace)

    async def get(self, name: str, version: int | None) -> LoadedModel:
        loaded = self._current.get(name)
        if loaded and version in (None, loaded.model.version):
            return loaded
        # A thread may drop an entry at any time, so it is taken out, not just looked up.
        if version and (loaded := self._pinned.pop((name, version), None)):
            self._pinned[name, version] = loaded
            return loaded
        try:
            return await asyncio.to_thread(self.load, name, version)
        except ArtifactError as error:
            raise ArtifactError(str(error).removeprefix(f"{self.registry.root}/")) from None

    async def get_all(self) -> list[LoadedModel]:
        """Return each name's current version."""
        if not self._has_all_names:
            await asyncio.to_thread(self.refresh)
        return [loaded for _, loaded in sorted(self._current.items())]

    async def has_one_eigenspace(self, name: str) -> bool:
        """Say whether pixel weights mean the same to every version of a name."""

        def compare() -> bool:
            try:
                return len({self._eigenspace(name, n) for n in self.registry.versions(name)}) == 1
            except ArtifactError:
                return False

        return await asyncio.to_thread(compare)

    def load(self, name: str, version: int | None) -> LoadedModel:
        """Load a version, or the current one, unless it is here already."""
        wanted = version or self.registry.current(name)
        self.registry.folder(name, wanted)
        with self._loading:
            if (loaded := self._current.get(name)) and loaded.model.version == wanted:
                return loaded
            loaded = self._pinned.get((name, wanted))
            loaded = loaded or LoadedModel(self.registry.load(name, wanted))
            if version is None:
                if name in self._current:  # the version before serves meanwhile
                    loaded.warm()
                self._current = {**self._current, name: loaded}
                log("model_loaded", model=str(loaded.model.identity), digest=loaded.model.digest)
            else:
                self._pinned[name, wanted] = loaded
                while len(self._pinned) > self._max_pinned:
                    self._pinned.popitem(last=False)
            return loaded

    def refresh(self) -> None:
        """Follow promotions, rollbacks, new names and removals. A bad version changes nothing."""
        names = self.registry.names()
        for name in names:
            self._attempt(name, "load", partial(self.load, name, None))
        with self._loading:
            for name, version in list(self._pinned):
                if version not in self.registry.versions(name):
                    self._pinned.pop((name, version), None)
            self._current = {name: held for name, held in self._current.items() if name in names}
        self._has_all_names = True

    def warm(self) -> None:
        for name, loaded in self._current.items():
            self._attempt(name, "warm", loaded.warm)

    async def follow(self) -> None:
        """Keep all models current, and warm. No promotion waits for another model's kernels."""
        await asyncio.gather(_repeat(self.refresh), _repeat(self.warm))

    def _attempt(self, name: str, stage: str, work: Callable[[], object]) -> None:
        """Whatever is wrong with one name must spare the others, and is logged once."""
        try:
            work()
            self._errors.pop((name, stage), None)
        except Exception as error:
            if self._errors.get((name, stage)) != str(error):
                self._errors[name, stage] = str(error)
                self._metrics.load_failures.inc()
                log("model_refused", "error", model=name, message=printable(error))


async def _repeat(work: Callable[[], None]) -> None:
    while True:
        try:
            await asyncio.to_thread(work)
        except Exception as error:  # a registry that is briefly away must not end the watch
            log("registry_unreadable", "error", message=printable(repr(error)))
        await asyncio.sleep(POLL_SECONDS)
