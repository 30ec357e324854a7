"""Takes a request from its choice of model to its result, whatever transport it came by."""

import asyncio
import itertools
import re
import secrets
import traceback
from collections.abc import AsyncGenerator, Awaitable, Callable, Generator
from concurrent.futures import ThreadPoolExecutor
from time import perf_counter
from typing import Any, TypeVar, cast

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from eigendigits.arrays import Pixels
from eigendigits.errors import BadValueError, DigestError, EigenDigitsError
from eigendigits.identity import Identity
from eigendigits.model.reader import Reader
from eigendigits.model.registry import READER, Registry, bundled_reader, expect, parse_reference
from eigendigits.numerics.threads import thread_count
from eigendigits.serving.admission import MemoryBudget, Reservation
from eigendigits.serving.batcher import Batcher
from eigendigits.serving.corrections import CorrectionStore
from eigendigits.serving.costs import Cost
from eigendigits.serving.keys import ApiKeys
from eigendigits.serving.loaded_model import LoadedModel
from eigendigits.serving.logs import log, printable
from eigendigits.serving.metrics import Metrics
from eigendigits.serving.model_cache import ModelCache
from eigendigits.serving.queues import INLINE_SECONDS, Disconnect, Queues, Work
from eigendigits.serving.results import ModelIdentity
from eigendigits.serving.settings import ServiceSettings
from eigendigits.serving.slices import SlicedJob
from eigendigits.serving.tasks import Classify, Inputs, Job, Outcome, Task, classification
from eigendigits.serving.trimming import Trimmer

T = TypeVar("T")

_REQUEST_ID = re.compile(r"[\w.:-]{1,64}", re.ASCII)
_WORTH_TRIMMING = 8 * 2**20  # bytes that a request held


class RequestContext(Struct, gc=False):
    """What is known of one request, from `Engine.begin` to `Engine.finish`."""

    id: str
    method: str
    started: float
    reservation: Reservation
    route: str = "other"
    """The route's pattern, never the path: that is the caller's text, of unbounded variety."""
    is_probe: bool = False
    model: Identity | None = None
    disconnect: Disconnect | None = None
    """Lets the work stop when its client leaves. Cancelling the request's task stops it too."""


class Engine:
    """One for each worker.

    A transport calls `begin`, `choose_model`, `run` to parse the request and `plan` its job,
    `execute`, and always `finish`.
    """

    def __init__(self, settings: ServiceSettings) -> None:
        """Load the default model and the default reader, and compile their kernels."""
        thread_count()  # refuses a wrong setting now, not in a request
        self.settings = settings
        self.default = parse_reference(settings.model)
        self.keys = ApiKeys(settings)
        self.metrics = Metrics()
        self.models = ModelCache(Registry(settings.models), settings.pinned_versions, self.metrics)
        folder = settings.corrections
        self.corrections = CorrectionStore(folder, settings) if folder else None
        self._batcher = Batcher()
        self._budget = MemoryBudget(settings.memory_budget_bytes)
        self._trimmer = Trimmer()
        self._queues = Queues(settings.max_queue, self.metrics.queue_depth)
        self._warming = ThreadPoolExecutor()  # apart from the loop's, which `/metrics` needs
        self._id_prefix, self._serial = secrets.token_hex(6), itertools.count(1)
        default = self.models.load(*self.default)
        registry = self.models.registry
        self.default_reader = settings.reader or registry.default_reader(settings.model)
        # A stored digit model may be called as the bundled reader is. Reading still finds that.
        self._hidden = {READER: LoadedModel(bundled_reader())} if registry.hides_reader() else {}
        name, version = parse_reference(self.default_reader)
        reader = self._hidden.get(name) or self.models.load(name, version)
        expect(Reader, reader.model)
        default.warm()
        reader.warm()

    async def check_ready(self) -> None:
        """Raise an error if the default model or reader has gone from the registry."""
        await self.models.get(*self.default)
        await self.models.get(*parse_reference(self.default_reader))

    def begin(self, method: str, request_id: str) -> RequestContext:
        """Open a request, under the caller's id if that is safe to log."""
        if not (request_id and _REQUEST_ID.fullmatch(request_id)):
            request_id = f"{self._id_prefix}-{next(self._serial):x}"
        return RequestContext(request_id, method, perf_counter(), Reservation(self._budget))

    async def choose_model(self, context: RequestContext, task: Task[Any]) -> LoadedModel:
        """Return the model that a task asks for, with the kernels that it needs compiled."""
        named = isinstance(task.model, str)
        reference = task.model if named else task.kind is Reader and self.default_reader
        name, version = parse_reference(str(reference)) if named or reference else self.default
        if task.version and named and version not in (None, task.version):
            raise BadValueError("model and version name different versions; give only one")
        hidden = self._hidden.get(name) if task.kind is Reader else None
        loaded = hidden or await self.models.get(name, task.version or version)
        identity = context.model = loaded.model.identity
        if task.kind:
            expect(task.kind, loaded.model)
        if isinstance(task.digest, str) and task.digest != identity.digest:
            raise DigestError(f"{identity} has another digest: {identity.digest}")
        if not loaded.is_warm:
            await asyncio.get_running_loop().run_in_executor(self._warming, loaded.warm)
        return loaded

    async def choose_for_weights(
        self, context: RequestContext, task: Task[Any], origin: ModelIdentity | None
    ) -> LoadedModel:
        """Return the model that gave some weights, since any other would draw a wrong picture.

        `origin` is the model in /embed's reply. It stands for what the task leaves unsaid.
        """
        has_version = task.version or "@" in (task.model or "")
        if origin and not has_version and task.model in (None, origin.name):
            task = replace(task, model=f"{origin.name}@{origin.version}")
        loaded = await self.choose_model(context, task)
        identity = loaded.model.identity
        if origin and origin.digest != identity.digest:
            raise DigestError(f"the weights are not from {identity}, which has another digest")
        is_bare = not (origin or has_version or task.digest)
        if is_bare and not await self.models.has_one_eigenspace(str(identity.name)):
            raise BadValueError(
                f"the versions of {identity.name} have different eigenspaces, so say which one "
                "gave the weights: send /embed's whole reply, or give version or digest"
            )
        return loaded

    def run(self, context: RequestContext, cost: Cost, work: Callable[[], T]) -> Awaitable[T]:
        """Reserve the memory for some work, and do it on the queue that suits its time."""
        return self._run(context, cost, Work(work))

    def plan(self, task: Task[Outcome], loaded: LoadedModel, inputs: Inputs) -> Job[Outcome]:
        """Estimate a job, or refuse it. This reads every file's header, so call it inside `run`."""
        task, inputs = task.bind(inputs, self.settings)
        cost = task.cost(loaded, inputs, self.settings)
        return Job(task, loaded, inputs, cost, self.settings, self.metrics)

    async def execute(
        self, context: RequestContext, job: Job[Outcome], write: Callable[[Outcome], T]
    ) -> T:
        """Do a job. `write` makes the reply, on the same thread, since that too can take long."""
        self.metrics.count_batch(context.route, len(job.inputs))
        if job.cost.seconds < INLINE_SECONDS and (image := _plain_image(job)) is not None:
            answer = await self._batcher.answer(job.digit_model, image)
            self.metrics.count_answer(answer)
            return write(cast(Outcome, [classification(answer)]))
        return await self._run(context, job.cost, SlicedJob(job, write))

    async def stream(
        self, context: RequestContext, job: Job[Any], steps: Generator[bytes, None, None]
    ) -> AsyncGenerator[bytes, None]:
        """Take a step of a job each time that more is asked for, and yield what it has to say."""
        self.metrics.count_batch(context.route, len(job.inputs))
        context.reservation.reserve(job.cost.held, job.cost.scratch)
        work, is_first = Work(lambda: next(steps, None)), True
        while (said := await self._queues.turn(work, context.disconnect, is_first)) is not None:
            is_first = False
            if said:
                yield said

    def explain(self, context: RequestContext, error: Exception) -> EigenDigitsError:
        """Return what the caller may be told. A fault of the service goes only to the log."""
        if isinstance(error, EigenDigitsError):
            return error
        trace = printable("".join(traceback.format_exception(error)))
        log("failure", "error", request_id=context.id, traceback=trace)
        return EigenDigitsError("the service failed; its log has the cause")

    def finish(self, context: RequestContext, status: int) -> None:
        """Free a request's memory, count it and log it."""
        if context.reservation.held > _WORTH_TRIMMING:
            self._trimmer.trim_soon()
        context.reservation.release()
        context.disconnect = None  # it may refer back to the context
        seconds = perf_counter() - context.started
        self.metrics.count_request(context.route, status, seconds)
        if self.settings.access_log and not context.is_probe:
            log(
                "request",
                request_id=context.id,
                method=context.method,
                route=context.route,
                status=status,
                ms=round(seconds * 1000, 3),
                model=context.model and str(context.model),
            )

    def _run(self, context: RequestContext, cost: Cost, work: Work[T]) -> Awaitable[T]:
        context.reservation.reserve(cost.held, cost.scratch)
        return self._queues.run(cost.seconds, work, context.disconnect)


def _plain_image(job: Job[Any]) -> Pixels | None:
    """Return a job's one image, if it has the model's size and is classified with no options."""
    task, (items, is_single, *_) = job.task, job.inputs.pictures
    if not (is_single and isinstance(task, Classify) and isinstance(items, np.ndarray)):
        return None
    is_plain = task.is_plain and task.threshold is None and task.normalize == "auto"
    return items[0] if is_plain and items.shape[1:] == job.loaded.size else None
